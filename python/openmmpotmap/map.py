"""A public import path, also found in pickles, for names of `results.map`."""

from openmmpotmap.results.map import PotentialMap, PotentialMapWarning

__all__ = ["PotentialMap", "PotentialMapWarning"]
