"""Drude particles and virtual sites, each of which is a part of one atom: its host."""

from collections import defaultdict

import numpy as np
import numpy.typing as npt

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.molecules.atoms import Atoms

_BETWEEN_RESIDUES = 1000  # nm, along a fourth axis that keeps a search within one residue


def find_extras(atoms: Atoms) -> Mask:
    """Where no element is known, as for plain positions, every particle counts as an atom."""
    is_atom = atoms.elements != ""
    extras: Mask = ~is_atom & (atoms.count_by_residue(is_atom) > 0)[atoms.residue_indices]
    return extras


def nearest_hosts(atoms: Atoms, positions: Array, box: Array | None) -> Indices:
    """For each particle, the nearest atom of its residue. An atom is its own host."""
    hosts, is_extra = np.arange(len(atoms)), find_extras(atoms)
    if is_extra.any():
        from scipy.spatial import KDTree

        offsets = positions - positions[np.searchsorted(atoms.residue_indices, atoms.residue_indices)]
        offsets += 0 if box is None else image_shifts(offsets, box)
        points = np.column_stack([offsets, _BETWEEN_RESIDUES * atoms.residue_indices])
        hosts[is_extra] = hosts[~is_extra][KDTree(points[~is_extra]).query(points[is_extra])[1]]
    return hosts


def stated_hosts(atoms: Atoms) -> Indices:
    """As far as bonds and names tell them. A particle whose host they do not tell is its own."""
    hosts, is_extra, of_atom = np.arange(len(atoms)), find_extras(atoms), atoms.residue_indices
    only_heavy = np.full(len(atoms.residues), -1)
    only_heavy[of_atom[atoms.is_heavy]] = hosts[atoms.is_heavy]
    in_simple = is_extra & (atoms.count_by_residue(atoms.is_heavy) == 1)[of_atom]
    hosts[in_simple] = only_heavy[of_atom[in_simple]]
    for extra, other in atoms.bonds.T, atoms.bonds.T[::-1]:
        is_link = is_extra[extra] & ~is_extra[other]
        hosts[extra[is_link]] = other[is_link]
    for extra in np.flatnonzero(is_extra & (hosts == np.arange(len(atoms)))):
        start, stop = np.searchsorted(of_atom, [of_atom[extra], of_atom[extra] + 1])
        if len(named := np.flatnonzero(atoms.names[start:stop] == atoms.names[extra].removeprefix("D"))):
            hosts[extra] = start + named[0]
    return hosts


def with_extras(chosen: npt.ArrayLike, hosts: Indices) -> list[int]:
    """The particles in their order, and then those that they host."""
    indices = np.asarray(chosen, dtype=np.intp)
    return [*indices.tolist(), *np.setdiff1d(np.flatnonzero(np.isin(hosts, indices)), indices).tolist()]


def extras_by_host(hosts: Indices) -> defaultdict[int, list[int]]:
    extras = defaultdict(list)
    for particle in np.flatnonzero(hosts != np.arange(len(hosts))).tolist():
        extras[int(hosts[particle])].append(particle)
    return extras
