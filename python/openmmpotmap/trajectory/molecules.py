"""Finding molecules, and mending those that a trajectory stores split across the periodic boundary."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array
from openmmpotmap.trajectory.frames import Indices

_NEIGHBOURS = np.array(list(itertools.product((0, -1, 1), repeat=3)))
_MOST_PAIRS = 1_000_000


class Molecule(NamedTuple):
    """Atoms in an order in which each but the first is bonded to an earlier one, at `parents` in `atoms`."""

    atoms: list[int]
    parents: list[int]


def find_molecules(num_atoms: int, bonds: Indices) -> list[Molecule]:
    """The connected sets of atoms, ordered by their lowest atom as OpenMM's are."""
    partners: list[list[int]] = [[] for _ in range(num_atoms)]
    for first, second in bonds.tolist():
        partners[first].append(second)
        partners[second].append(first)
    molecules = []
    seen = bytearray(num_atoms)
    for root in range(num_atoms):
        if seen[root]:
            continue
        seen[root] = True
        molecule = Molecule([root], [0])
        for place, atom in enumerate(molecule.atoms):  # The list grows while it is walked.
            for partner in partners[atom]:
                if not seen[partner]:
                    seen[partner] = True
                    molecule.atoms.append(partner)
                    molecule.parents.append(place)
        molecules.append(molecule)
    return molecules


def make_whole(positions: Array, box: Array, molecule: Molecule) -> None:
    """Move atoms by box vectors until no bond crosses the boundary. Most of the atoms stay where they are."""
    own = positions[molecule.atoms]
    shifts = image_shifts(own - own[molecule.parents], box)
    if not shifts.any():
        return
    for place, parent in enumerate(molecule.parents):
        shifts[place] += shifts[parent]
    _, first, counts = np.unique(shifts.round(6), axis=0, return_index=True, return_counts=True)
    positions[molecule.atoms] = own + (shifts - shifts[first[counts.argmax()]])


class Joiner:
    """Makes all molecules whole at once, for frame after frame. The first atom of each stays where it is."""

    def __init__(self, num_atoms: int, bonds: Indices) -> None:
        self._parents = np.arange(num_atoms)
        for molecule in find_molecules(num_atoms, bonds):
            self._parents[molecule.atoms] = np.take(molecule.atoms, molecule.parents)

    def joined(self, positions: Array, box: Array) -> Array:
        shifts = image_shifts(positions - positions[self._parents], box)
        ancestors = self._parents
        # Each round doubles the number of bonds that an atom's shift covers.
        while shifts.any() and (ancestors != ancestors[ancestors]).any():
            shifts, ancestors = shifts + shifts[ancestors], ancestors[ancestors]
        return positions + shifts


def bring_together(positions: Array, box: Array, molecules: Sequence[Molecule]) -> None:
    """Move whole molecules by box vectors, each next to its nearest neighbour. The largest stays."""
    centers = np.array([positions[molecule.atoms].mean(axis=0) for molecule in molecules])
    waiting = np.ones(len(molecules), dtype=bool)
    distances = np.full(len(molecules), np.inf)
    shifts = np.zeros_like(centers)
    latest = int(np.argmax([len(molecule.atoms) for molecule in molecules]))
    # A fit to thousands of molecules has no one right shape, so the pairs compared are capped.
    for _ in range(min(len(molecules) - 1, 1 + _MOST_PAIRS // len(molecules))):
        waiting[latest] = False
        offsets = centers - (centers[latest] + shifts[latest])
        candidates = image_shifts(offsets, box)[:, np.newaxis] + _NEIGHBOURS @ box
        lengths = np.linalg.norm(offsets[:, np.newaxis] + candidates, axis=2)
        closer = waiting & (lengths.min(axis=1) < distances)
        distances[closer] = lengths.min(axis=1)[closer]
        shifts[closer] = candidates[closer, lengths.argmin(axis=1)[closer]]
        latest = int(np.where(waiting, distances, np.inf).argmin())
    for molecule, shift in zip(molecules, shifts, strict=True):
        positions[molecule.atoms] += shift
