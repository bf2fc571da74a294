"""Putting molecules that a file stores split across the periodic boundary in one piece."""

from __future__ import annotations

import itertools

import numpy as np
import numpy.typing as npt

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.molecules.atoms import Atoms

_CONTACT = 0.5  # nm
_IMAGES = np.array(list(itertools.product((0, -1, 1), repeat=3)))
_MOST_PAIRS = 1_000_000

# The last atom of one residue of a polymer, and the first of the next.
_LINKS = ((["C"], ["N"]), (["O3'", "O3*"], ["P"]))
_LONGEST_LINK = 0.2  # nm
_WIDEST_RESIDUE_STEP = 1.5  # nm, between successive atoms


class Joiner:
    """The molecules that links between atoms make, each as a tree whose root is its first atom.

    Stored maps and checkpoints know their reference by a checksum, so joined positions must not change in any digit.

    Attributes:
        molecules: For each atom, the number of its molecule. They are in the order of their roots, as OpenMM's are.
    """

    def __init__(self, count: int, links: Indices) -> None:
        from scipy.sparse import csgraph, csr_matrix

        def graph(pairs: Indices, size: int) -> object:
            return csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size))

        self.molecules: Indices = csgraph.connected_components(graph(links, count), directed=False)[1]
        roots = np.unique(self.molecules, return_index=True)[1]
        # One search from a made-up atom that is linked to every root covers all trees.
        whole = graph(np.concatenate([links, np.column_stack([np.full(len(roots), count), roots])]), count + 1)
        self._parents: Indices = csgraph.breadth_first_order(whole, count, directed=False)[1][:count]
        self._parents[roots] = roots

    @classmethod
    def of_complex(cls, atoms: Atoms, positions: Array, box: Array) -> Joiner:
        """All the atoms as one molecule: their bonds, and one contact for each further chain, found in this frame."""
        # A ligand in a PDB file may have no bonds, so atoms of one residue count as linked.
        inside = np.flatnonzero(np.diff(atoms.residue_indices) == 0)
        is_bonded = np.bincount(atoms.bonds.ravel(), minlength=len(atoms)) > 0
        inside = inside[~(is_bonded[inside] & is_bonded[inside + 1])]
        links = np.concatenate([atoms.bonds, np.column_stack([inside, inside + 1])])
        chains = cls(len(atoms), links)
        return cls(len(atoms), np.concatenate([links, _contacts(chains.join(positions, box), box, chains.molecules)]))

    def holding(self, atoms: npt.ArrayLike) -> Mask:
        """The atoms of the molecules that hold any of these."""
        return np.isin(self.molecules, self.molecules[np.asarray(atoms, dtype=np.intp)])

    @property
    def largest(self) -> Indices:
        """The atoms of the largest molecule."""
        return np.flatnonzero(self.molecules == np.bincount(self.molecules).argmax())

    def shifts(self, positions: Array, box: Array) -> Array:
        """The box vectors to add so that no link crosses the boundary. The roots stay where they are."""
        shifts, above = image_shifts(positions - positions[self._parents], box), self._parents
        # Each round doubles how far up the tree the shifts have been summed.
        while shifts.any() and (above != above[above]).any():
            shifts, above = shifts + shifts[above], above[above]
        return shifts

    def join(self, positions: Array, box: Array) -> Array:
        """Every molecule in one piece. Most of all the atoms stay where they are."""
        shifts = self.shifts(positions, box)
        return positions + shifts - _commonest(shifts) if shifts.any() else positions

    def gather(self, positions: Array, box: Array, atoms: npt.ArrayLike) -> Array:
        """Only the molecules that hold `atoms` in one piece, each next to its nearest neighbour. The largest stays."""
        held = np.flatnonzero(self.holding(atoms))
        held = held[np.argsort(self.molecules[held], kind="stable")]
        molecules = np.split(held, np.flatnonzero(np.diff(self.molecules[held])) + 1)
        shifts, positions = self.shifts(positions, box), positions.copy()
        for members in molecules:
            if shifts[members].any():
                positions[members] += shifts[members] - _commonest(shifts[members])
        centers = np.array([positions[members].mean(axis=0) for members in molecules])
        largest = int(np.argmax(list(map(len, molecules))))
        for members, shift in zip(molecules, _shifts_to_neighbours(centers, box, largest), strict=True):
            positions[members] += shift
        return positions


def guess_links(atoms: Atoms, positions: Array, box: Array | None) -> Indices:
    """Pairs that join each molecule, though not its true bonds: within residues, and along backbones."""
    residues = atoms.residue_indices

    def close(first: Indices, second: Indices, limit: float) -> Indices:
        steps = positions[second] - positions[first]
        if box is not None:
            steps += image_shifts(steps, box)
        pairs: Indices = np.column_stack([first, second])[np.linalg.norm(steps, axis=1) < limit]
        return pairs

    inside = np.flatnonzero(np.diff(residues) == 0)
    links = [close(inside, inside + 1, _WIDEST_RESIDUE_STEP)]
    for link in _LINKS:
        tails, heads = (np.flatnonzero(np.isin(np.char.upper(atoms.names), names)) for names in link)
        _, i, j = np.intersect1d(residues[tails] + 1, residues[heads], return_indices=True)
        links.append(close(tails[i], heads[j], _LONGEST_LINK))
    return np.concatenate(links)


def _commonest(shifts: Array) -> Array:
    _, first, counts = np.unique(shifts.round(6), axis=0, return_index=True, return_counts=True)
    shift: Array = shifts[first[counts.argmax()]]
    return shift


def _shifts_to_neighbours(centers: Array, box: Array, latest: int) -> Array:
    """The box vectors that put each centre next to the nearest of those already placed, starting from `latest`."""
    waiting = np.ones(len(centers), dtype=bool)
    distances = np.full(len(centers), np.inf)
    shifts = np.zeros_like(centers)
    # A fit to thousands of molecules has no one right shape, so the pairs compared are capped.
    for _ in range(min(len(centers) - 1, 1 + _MOST_PAIRS // len(centers))):
        waiting[latest] = False
        offsets = centers - (centers[latest] + shifts[latest])
        candidates = image_shifts(offsets, box)[:, np.newaxis] + _IMAGES @ box
        lengths = np.linalg.norm(offsets[:, np.newaxis] + candidates, axis=2)
        closer = waiting & (lengths.min(axis=1) < distances)
        distances[closer] = lengths.min(axis=1)[closer]
        shifts[closer] = candidates[closer, lengths.argmin(axis=1)[closer]]
        latest = int(np.where(waiting, distances, np.inf).argmin())
    return shifts


def _contacts(positions: Array, box: Array, molecules: Indices) -> Indices:
    """Pairs of atoms that attach each whole molecule to the largest, or to one already attached.

    A contact as stored comes before any across the boundary, so that a complex in a crystal's cell stays as it is.
    """
    from scipy.spatial import KDTree

    positions = positions.copy()
    is_placed = molecules == np.bincount(molecules).argmax()
    contacts: list[tuple[int, int]] = []
    while not is_placed.all():
        placed, waiting = np.flatnonzero(is_placed), np.flatnonzero(~is_placed)
        tree = KDTree(positions[placed])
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
