"""A bond's own residues: those with an atom within two bonds of it."""

import numpy as np

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Indices, Mask
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.studies.study import Subject

# Covalent radii in nm. Metals bind their neighbours, but are no part of their molecules.
_RADII = {"H": 0.031, "B": 0.084, "C": 0.076, "N": 0.071, "O": 0.066, "F": 0.057, "Si": 0.111, "P": 0.107, "S": 0.105}
_RADII |= {"Cl": 0.102, "Se": 0.12, "Br": 0.12, "I": 0.139}
_STRETCH = 0.03  # nm
_LARGEST_RESIDUE = 600  # particles


class Neighbours:
    """By the structure's own bonds, since a System's can be restraints or angle terms; else by distance."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._bonds = subject.atoms.bonds if subject.source is None else subject.source.structure.find_atoms().bonds
        self._radii = np.array([_RADII.get(element, -np.inf) for element in subject.atoms.elements.tolist()])

    def own_residues(self, bond: tuple[int, int]) -> Mask:
        """Their particles."""
        atoms, near = self._subject.atoms, np.array(bond)
        for _ in range(2):
            near = np.unique(np.concatenate([near, *map(self._bonded_to, near)]))
        return np.isin(atoms.residue_indices, atoms.residue_indices[near])

    def _bonded_to(self, atom: int) -> Indices:
        stated: Indices = self._bonds[(self._bonds == atom).any(axis=1)].ravel()
        positions, box = self._subject.positions, self._subject.box
        if len(stated) or positions is None:
            return stated
        offsets = positions - positions[atom]
        offsets += 0 if box is None else image_shifts(offsets, box)
        return np.flatnonzero(np.linalg.norm(offsets, axis=1) < self._radii + self._radii[atom] + _STRETCH)


def check_are_residues(atoms: Atoms, own: Mask) -> None:
    """LAMMPS's files have whole molecules in their place, or nothing."""
    is_all = len(atoms.residues) == 1 and not atoms.residues[0].name
    if is_all or atoms.count_by_residue(own).max() > _LARGEST_RESIDUE:
        raise refusal(
            "the structure has no residues, so a bond's own cannot be left out; give {own_residues}, and name what is "
            "to be left out with {exclude}"
        )
