"""Joining the molecules of a simulation's snapshot, which its periodic box may have split."""

import itertools

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Atoms, to_pairs
from openmmpotmap.molecules.joining import Joiner, guess_links
from openmmpotmap.molecules.preparation.group import Group


def unwrapped(groups: list[Group], positions: Array, box: Array | None) -> Array:
    """The positions with the groups as one complex."""
    if box is None:
        return positions
    members = [
        [*group.atoms.items(), *(("H", row) for row in itertools.chain(*group.hydrogens.values()))] for group in groups
    ]
    listed = [(name, row, index) for index, own in enumerate(members) for name, row in own]
    names, rows, owners = map(
        np.array, zip(*(item for item in listed if not np.isnan(positions[item[1], 0])), strict=True)
    )
    atoms = Atoms(names, names, owners, tuple(group.residue for group in groups), to_pairs(()), np.zeros(len(names)))
    atoms = Atoms(names, names, owners, atoms.residues, guess_links(atoms, positions[rows], box), atoms.radii)
    joined = positions.copy()
    joined[rows] = Joiner.of_complex(atoms, positions[rows], box).join(positions[rows], box)
    return joined
