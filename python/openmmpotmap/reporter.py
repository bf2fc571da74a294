"""A public import path, also found in pickles, for names of `forces.map_reporter`."""

from openmmpotmap.forces.map_reporter import PotentialMapReporter

__all__ = ["PotentialMapReporter"]
