"""A public import path, also found in pickles, for names of `analysis.moments`."""

from openmmpotmap.analysis.moments import BlockStatistics, Moments

__all__ = ["BlockStatistics", "Moments"]
