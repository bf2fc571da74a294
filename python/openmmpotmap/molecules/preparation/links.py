"""Bonds between groups: covalent ones, and those to metals."""

import itertools
import math

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.deposit import Site
from openmmpotmap.molecules.preparation.elements import HALOGENS, binds_tightly, bond_length, is_metal
from openmmpotmap.molecules.preparation.group import Contact, Group, HeavyAtoms, Link
from openmmpotmap.molecules.preparation.naming import CAPS

BACKBONE = (("C", "N"), ("O3'", "P"))  # From one residue to the next.
_BEFORE = {"C": "CA", "N": "CA", "O3'": "C3'", "P": "O5'"}

# In nm.
_LONGEST_BACKBONE_BOND, _BOND_STEP = 0.22, 0.09
_LONGEST_DISULFIDE = 0.3
_SLACK, _DECLARED_SLACK = 0.03, 0.08  # Beyond a bond's usual length.
_METAL_REACH, _LARGE_METAL_REACH = 0.3, 0.33

_LARGE_METALS = ("K", "Rb", "Cs", "Ba", "Tl", "Pb")
_DONORS = ("N", "O", "S", "Se", *HALOGENS)
# The atoms of standard residues that form bonds. Any other that comes as close to a ligand only clashes with it.
_REACTIVE = {
    "N",
    "C",
    "SG",
    "OG",
    "OG1",
    "OH",
    "NZ",
    "ND1",
    "ND2",
    "NE2",
    "OD1",
    "OD2",
    "OE1",
    "OE2",
    "P",
    "O3'",
    "O5'",
}
_ACYL = {("ASP", "CG"), ("ASN", "CG"), ("GLU", "CD"), ("GLN", "CD")}


def find_contacts(groups: list[Group], positions: Array) -> None:
    """Note on each donor atom the metal of another group that it binds."""
    atoms = HeavyAtoms(groups, positions)
    is_donor = np.isin(atoms.elements, _DONORS)
    for metal in np.flatnonzero(np.isin(atoms.elements, list(filter(is_metal, set(atoms.elements.tolist()))))):
        element, partner = str(atoms.elements[metal]), atoms.groups[metal]
        reach = _LARGE_METAL_REACH if element in _LARGE_METALS else _METAL_REACH
        for donor in atoms.tree.query_ball_point(atoms.positions[metal], reach):
            group, name = atoms.groups[donor], atoms.names[donor]
            distance = float(np.linalg.norm(atoms.positions[donor] - atoms.positions[metal]))
            is_nearest = name not in group.contacts or distance < group.contacts[name].distance
            if is_donor[donor] and group is not partner and is_nearest:
                group.contacts[name] = Contact(element, distance, partner)


def find_links(groups: list[Group], positions: Array, declared: frozenset[frozenset[Site]]) -> None:
    """The backbone first, and then the shortest. An atom gets one, unless the file declares more."""
    for first, second in itertools.pairwise(groups):
        for tail, head in BACKBONE:
            if _are_of_one_chain(first, second) and _are_successive(first, tail, second, head, positions):
                _join(first, tail, second, head)

    atoms = HeavyAtoms(groups, positions)
    for distance, i, j in atoms.pairs_between_groups(_LONGEST_DISULFIDE):
        (first, one), (second, other) = ends = (atoms.groups[i], atoms.names[i]), (atoms.groups[j], atoms.names[j])
        elements = first.elements[one], second.elements[other]
        excess = distance - bond_length(*elements)
        if any(map(is_metal, elements)) or Link(one, second, other) in first.links:
            continue
        if frozenset((group.residue.chain, group.residue.id, name) for group, name in ends) in declared:
            is_bond = excess < _DECLARED_SLACK and (excess < _SLACK or "C" in elements or "O" not in elements)
            is_bond &= excess < _SLACK or not (first.is_linked(one) or second.is_linked(other))
        elif first.is_linked(one) or second.is_linked(other):
            is_bond = False
        elif elements == ("S", "S"):
            is_bond = not any(
                _binds_metal(*end) or (excess > _SLACK and end[0].count_hydrogens(end[1])) for end in ends
            )
        else:
            is_bond = excess < _SLACK and _can_react(first, one, second, other)
        if is_bond:
            _join(first, one, second, other)


def _are_of_one_chain(first: Group, second: Group) -> bool:
    return first.residue.chain == second.residue.chain and (first.part == second.part or "OXT" not in first.atoms)


def _are_successive(first: Group, tail: str, second: Group, head: str, positions: Array) -> bool:
    """Where a standard residue lacks the bond's atom, the one before it tells."""
    ends = (first, tail), (second, head)
    names = [
        atom if atom in group.atoms or not (first.standard and second.standard) else _BEFORE[atom]
        for group, atom in ends
    ]
    if (
        names[0] not in first.atoms
        or names[1] not in second.atoms
        or first.standard in CAPS[1:]
        or second.standard == "ACE"
    ):
        return False
    limit = _LONGEST_BACKBONE_BOND + _BOND_STEP * ((names[0] != tail) + (names[1] != head))
    return math.dist(positions[first.atoms[names[0]]], positions[second.atoms[names[1]]]) < limit


def _binds_metal(group: Group, atom: str) -> bool:
    return atom in group.contacts and binds_tightly(group.contacts[atom].metal)


def _can_react(first: Group, one: str, second: Group, other: str) -> bool:
    """Whether two atoms that the file does not call bonded can be so."""
    elements = {first.elements[one], second.elements[other]}
    if elements <= {"N", "O"} or not elements.isdisjoint(HALOGENS):
        return False
    ends = (first, one), (second, other)
    reactive = [not group.standard or atom in _REACTIVE or (group.standard, atom) in _ACYL for group, atom in ends]
    if first.standard and second.standard:  # Only as in a ring or an isopeptide.
        return all(reactive) and (elements == {"C", "N"} or {one, other} == {"O3'", "P"})
    return all(reactive)


def _join(first: Group, one: str, second: Group, other: str) -> None:
    first.links.append(Link(one, second, other))
    second.links.append(Link(other, first, one))
