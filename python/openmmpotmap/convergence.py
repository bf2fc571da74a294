"""A public import path, also found in pickles, for names of `analysis.convergence`."""

from openmmpotmap.analysis.convergence import Convergence, assess

__all__ = ["Convergence", "assess"]
