"""How a membrane lies in one frame: its normal, its layers, and a channel through it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.membranes import check_layers, find_gap, find_slabs, sides_of, why_not_flat
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import Composition, polymer_residues
from openmmpotmap.molecules.joining import Joiner

_BIN = 0.1  # nm
_CORE = 0.6  # nm from the middle of a bilayer
_SHORTEST_CHANNEL = 2.0  # nm; anything but a polymer must reach so far across.


@dataclass(frozen=True, eq=False)
class Layout:
    """The planes across one axis."""

    normal: int
    step: float
    planes: Indices  # Of each particle.
    lipids: Array  # How many particles each plane holds.
    water: Array

    @classmethod
    def across(cls, normal: int, parts: Composition, positions: Array, box: Array) -> Self:
        count = max(round(box[normal, normal] / _BIN), 1)
        planes = np.floor((positions @ np.linalg.inv(box))[:, normal] * count).astype(np.intp) % count
        lipids, water = (
            np.bincount(planes[mask], minlength=count).astype(np.float64) for mask in (parts.lipids, parts.water)
        )
        return cls(normal, box[normal, normal] / count, planes, lipids, water)

    @classmethod
    def find(cls, parts: Composition, positions: Array, box: Array) -> Self:
        """Across the axis along which the lipids are flat; else that along which they vary most."""
        layouts = [cls.across(normal, parts, positions, box) for normal in (2, 0, 1)]
        flat = (item for item in layouts if not why_not_flat(item.lipids, item.water, item.step))
        return next(flat, None) or max(layouts, key=lambda item: item.lipids.std() / item.lipids.mean())

    @property
    def slabs(self) -> list[Indices]:
        return find_slabs(self.lipids, self.water, self.step)

    def check(self) -> None:
        check_layers(self.lipids, self.water, self.step, "xyz"[self.normal])

    def first_layer(self, atoms: Atoms, lipids: Mask) -> Mask:
        """All lipids; or those of one bilayer or monolayer of several, whose common centroid could lie on any side."""
        if not (slabs := self.slabs):
            return lipids
        layer = min(slabs, key=lambda slab: slab[len(slab) // 2])
        if len(gap := find_gap(layer, self.lipids, self.step)):
            layer = sides_of(layer, gap)[0]
        elif len(slabs) == 1:
            return lipids
        inside = lipids & np.isin(self.planes, layer)
        return lipids & (atoms.count_by_residue(inside) > 0)[atoms.residue_indices]

    def find_channel(self, atoms: Atoms, rest: Mask) -> Mask:
        """The molecules that reach a bilayer's middle, and are polymers or span most of it."""
        of_atom, reach = atoms.residue_indices, round(_CORE / self.step)
        molecules = Joiner(len(atoms.residues), of_atom[atoms.bonds]).molecules[of_atom]
        is_polymer, channel = polymer_residues(atoms)[of_atom], np.zeros_like(rest)
        for slab in self.slabs[:1]:
            count = len(self.lipids)
            depths = (self.planes - slab[len(slab) // 2] + count // 2) % count - count // 2
            for molecule in np.unique(molecules[rest & (abs(depths) <= reach)]):
                members = rest & (molecules == molecule)
                if is_polymer[members].any() or np.ptp(depths[members]) * self.step >= _SHORTEST_CHANNEL:
                    channel |= members
        return channel
