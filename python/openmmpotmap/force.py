"""A public import path, also found in pickles, for names of `forces.map_force`."""

from openmmpotmap.forces.map_force import CutoffPotentialMap, Grid, SampleTimings
from openmmpotmap.forces.sampling import Number, Numbers

__all__ = ["CutoffPotentialMap", "Grid", "Number", "Numbers", "SampleTimings"]
