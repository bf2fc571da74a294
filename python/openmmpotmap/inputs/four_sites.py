"""LAMMPS's TIP4P styles, which store three atoms and put the oxygen's charge on a fourth site."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array, Indices
from openmmpotmap.readers.frames import Frame
from openmmpotmap.readers.structure import Structure

# By a hydrogen's charge in e, the site's distance from the oxygen in nm. The files do not hold it.
_MODELS = {
    0.52: 0.015,  # TIP4P
    0.52422: 0.0125,  # TIP4P-Ew
    0.52587: 0.010527,  # TIP4P-FB
    0.527: 0.0105,  # TIP4P/ε
    0.5564: 0.01546,  # TIP4P/2005
    0.58: 0.01546,  # TIP4P-D
    0.5897: 0.01577,  # TIP4P/Ice
    0.6791: 0.01594,  # OPC
}
_ROUNDING = 1e-4  # e


@dataclass(frozen=True, eq=False)
class FourSiteWater:
    """LAMMPS demands that each oxygen's two hydrogens follow it."""

    oxygens: Indices
    distances: Array

    @classmethod
    def find(cls, structure: Structure) -> Self | None:
        """Where the file names no pair style, the charges tell: no model of three sites has such large ones."""
        style, charges = structure.conditions.pair_style, structure.charges
        if style is None or (style and "tip4p" not in style):
            return None
        oxygen, first, second = charges[:-2], charges[1:-1], charges[2:]
        is_water = (first == second) & (abs(oxygen + 2 * first) < 2 * _ROUNDING)
        distances = sum(distance * (abs(first - charge) < _ROUNDING) for charge, distance in _MODELS.items()) * is_water
        if len(oxygens := np.flatnonzero(distances)):
            return cls(oxygens, distances[oxygens])
        if style:
            raise ValueError(
                f"{structure.path}: a TIP4P pair style puts the oxygen's charge on a site that is not stored, and the "
                "charges are those of no model whose site is known; add the sites, and give arrays of positions"
            )
        return None

    def at_sites(self, frame: Frame) -> Frame:
        """With each oxygen where its charge is."""
        positions = frame.positions.copy()
        bonds = [positions[self.oxygens + place] - positions[self.oxygens] for place in (1, 2)]
        bisectors = sum(bond if frame.box is None else bond + image_shifts(bond, frame.box) for bond in bonds)
        positions[self.oxygens] += bisectors * (self.distances / np.linalg.norm(bisectors, axis=1))[:, np.newaxis]
        return frame._replace(positions=positions)
