"""Putting a solute that a file stores split across the periodic boundary, within or between chains, in one piece."""

import itertools

import numpy as np

from openmmpotmap._cell import image_shifts
from openmmpotmap._optional import require
from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Atoms, Indices

_CONTACT = 0.5  # nm
_IMAGES = np.array(list(itertools.product((0, -1, 1), repeat=3)))


class Joiner:
    """A tree over the atoms: their bonds, and one contact for each further molecule, found in a first frame."""

    def __init__(self, atoms: Atoms, positions: Array, box: Array) -> None:
        # A ligand in a PDB file may have no bonds, so atoms of one residue count as linked.
        inside = np.flatnonzero(np.diff(atoms.residue_indices) == 0)
        is_bonded = np.bincount(atoms.bonds.ravel(), minlength=len(atoms)) > 0
        inside = inside[~(is_bonded[inside] & is_bonded[inside + 1])]
        links = np.concatenate([atoms.bonds, np.column_stack([inside, inside + 1])])
        self._parents, molecules = _forest(len(atoms), links)
        contacts = _contacts(self.join(positions, box), box, molecules)
        self._parents, _ = _forest(len(atoms), np.concatenate([links, contacts]))

    def join(self, positions: Array, box: Array) -> Array:
        """The positions moved by box vectors until no link crosses the boundary. Most atoms stay where they are."""
        shifts = image_shifts(positions - positions[self._parents], box)
        if not shifts.any():
            return positions
        # Each round doubles how far up the tree the shifts have been summed.
        above = self._parents
        while (above != above[above]).any():
            shifts, above = shifts + shifts[above], above[above]
        _, first, counts = np.unique(shifts.round(6), axis=0, return_index=True, return_counts=True)
        joined: Array = positions + shifts - shifts[first[counts.argmax()]]
        return joined


def _forest(count: int, links: Indices) -> tuple[Indices, Indices]:
    """Each atom's parent, which for a root is itself, and the number of its tree."""
    sparse, graphs = require("scipy.sparse", "surfaces"), require("scipy.sparse.csgraph", "surfaces")

    def graph(pairs: Indices, size: int) -> object:
        return sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size))

    _, trees = graphs.connected_components(graph(links, count), directed=False)
    roots = np.unique(trees, return_index=True)[1]
    # One search from a made-up atom that is linked to every root covers all trees.
    to_roots = np.column_stack([np.full(len(roots), count), roots])
    _, parents = graphs.breadth_first_order(graph(np.concatenate([links, to_roots]), count + 1), count, directed=False)
    parents[roots] = roots
    return parents[:count].astype(np.intp), trees


def _contacts(positions: Array, box: Array, molecules: Indices) -> Indices:
    """Pairs of atoms that attach each whole molecule to the largest, or to one already attached.

    A contact as stored comes before any across the boundary, so that a complex in a crystal's cell stays as it is.
    """
    spatial = require("scipy.spatial", "surfaces")
    positions = positions.copy()
    is_placed = molecules == np.bincount(molecules).argmax()
    contacts: list[tuple[int, int]] = []
    while not is_placed.all():
        placed, waiting = np.flatnonzero(is_placed), np.flatnonzero(~is_placed)
        tree = spatial.KDTree(positions[placed])
        shifts = np.zeros((len(waiting), 3))
        distances, nearest = tree.query(positions[waiting], distance_upper_bound=_CONTACT)
        if not np.isfinite(distances).any():
            images = image_shifts(positions[waiting] - positions[placed].mean(axis=0), box)[:, None] + _IMAGES @ box
            distances, nearest = tree.query(positions[waiting, None] + images, distance_upper_bound=_CONTACT)
            if not np.isfinite(distances).any():
                distances, nearest = tree.query(positions[waiting, None] + images)
            best = np.arange(len(waiting)), distances.argmin(axis=1)
            distances, nearest, shifts = distances[best], nearest[best], images[best]
        order = np.argsort(distances)[: np.isfinite(distances).sum()]
        for closest in order[np.unique(molecules[waiting[order]], return_index=True)[1]]:
            members = molecules == molecules[waiting[closest]]
            positions[members] += shifts[closest]
            is_placed |= members
            contacts.append((placed[nearest[closest]], waiting[closest]))
    return np.array(contacts, dtype=np.intp).reshape(-1, 2)
