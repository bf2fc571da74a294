"""Making room in a component for its links, and standing in for what lies beyond them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rdkit import Chem

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.components import BOND_TYPES, Component, new_atom
from openmmpotmap.molecules.preparation.group import Group, Link

_BEYOND_OPEN_END = {"N": "C", "C": "N", "P": "O"}
_LONGEST_UNSATURATED = {"O": 0.132, "N": 0.136, "C": 0.143}  # nm, from a carbon


def cap_links(molecule: Any, group: Group, known: Mapping[Group, Component], positions: Array) -> set[int]:
    """Change a copy of the group's component. Returns the atoms that the links replace; the caps are new ones."""
    component, replaced = known[group], set[int]()
    for link in group.links:
        atom = molecule.GetAtomWithIdx(component.names.index(link.atom))
        order = 2 if _is_imine(group, link, known) else 1
        needed = order
        if (leaver := _leaver(group, component, atom, replaced)) is not None:
            needed -= int(molecule.GetBondBetweenAtoms(atom.GetIdx(), leaver).GetBondTypeAsDouble())
            molecule.RemoveBond(atom.GetIdx(), leaver)
            replaced |= set(_branch(molecule, leaver))
        if needed < 0 and not _raise_bond(atom):
            _add_hydrogens(atom, -needed)
        for _ in range(needed):
            _free_valence(atom, component.stated_charge is not None and _is_nucleophile(link))
        _add_cap(molecule, atom, link, order, positions)
    return replaced


def pass_ring_proton(atom: Any) -> int | None:
    """Give an aromatic nitrogen's hydrogen to another of its ring, or take that one's. Returns the other, if any."""
    molecule, step = atom.GetOwningMol(), -1 if atom.GetNumExplicitHs() else 1
    rings = [ring for ring in molecule.GetRingInfo().AtomRings() if atom.GetIdx() in ring and len(ring) == 5]
    for other in (molecule.GetAtomWithIdx(index) for ring in rings for index in ring if index != atom.GetIdx()):
        is_free = other.GetSymbol() == "N" and other.GetIsAromatic() and other.GetDegree() == 2
        if is_free and other.GetNumExplicitHs() == (step > 0):
            _add_hydrogens(atom, step)
            _add_hydrogens(other, -step)
            return int(other.GetIdx())
    return None


def _leaver(group: Group, component: Component, atom: Any, replaced: set[int]) -> int | None:
    """The neighbour that the file lacks because the link has its place."""
    molecule, choices = atom.GetOwningMol(), []
    for bond in atom.GetBonds():
        other = bond.GetOtherAtom(atom)
        index = other.GetIdx()
        if index >= len(component.names) or index in replaced or component.names[index] in group.atoms:
            continue
        branch = _branch(molecule, index, atom.GetIdx())
        is_absent = all(i < len(component.names) and component.names[i] not in group.atoms for i in branch)
        if is_absent and not bond.IsInRing() and (index in component.leaving or other.GetSymbol() != "C"):
            choices.append((index not in component.leaving, bond.GetBondTypeAsDouble(), len(branch), index))
    return min(choices)[-1] if choices else None


def _branch(molecule: Any, start: int, barred: int = -1) -> list[int]:
    found = [start]
    for index in found:
        around = (atom.GetIdx() for atom in molecule.GetAtomWithIdx(index).GetNeighbors())
        found += [other for other in around if other != barred and other not in found]
    return found


def _is_imine(group: Group, link: Link, known: Mapping[Group, Component]) -> bool:
    """Whether an amine has taken the place of an aldehyde's or a ketone's oxygen, as with retinal."""
    if link.partner is None:
        return False
    both = (group, link.atom), (link.partner, link.partner_atom)
    ends = {owner.element_of(name): (owner, name) for owner, name in both}
    if ends.keys() != {"C", "N"} or ends["C"][0] not in known:
        return False
    owner, name = ends["C"]
    component = known[owner]
    carbon = component.atoms[component.names.index(name)]
    others = [atom for atom in carbon.GetNeighbors() if atom.GetSymbol() != "C"]
    if len(others) != 1 or (leaver := _leaver(owner, component, carbon, set())) is None:
        return False
    return bool(component.molecule.GetBondBetweenAtoms(carbon.GetIdx(), leaver).GetBondTypeAsDouble() == 2)


def _free_valence(atom: Any, adds: bool) -> None:
    """By adding across a double bond, by losing a hydrogen, or else by taking a charge."""
    multiple = [bond for bond in atom.GetBonds() if bond.GetBondTypeAsDouble() >= 2]
    if atom.GetSymbol() == "N" and atom.GetIsAromatic() and not atom.GetNumExplicitHs():
        pass_ring_proton(atom)
    # A warhead, such as an aldehyde or an acrylamide.
    is_acceptor = adds and atom.GetSymbol() == "C" and any(not bond.GetOtherAtom(atom).IsInRing() for bond in multiple)
    if atom.GetNumExplicitHs() and not is_acceptor:
        _add_hydrogens(atom, -1)
    elif atom.GetSymbol() == "B":
        atom.SetFormalCharge(-1)
    elif multiple and atom.GetSymbol() != "N":
        other = multiple[0].GetOtherAtom(atom)
        multiple[0].SetBondType(BOND_TYPES[int(multiple[0].GetBondTypeAsDouble()) - 1])
        if not _raise_bond(other):
            _add_hydrogens(other, 1)
    else:
        atom.SetFormalCharge(atom.GetFormalCharge() + 1)


def _is_nucleophile(link: Link) -> bool:
    return link.partner is not None and link.partner_atom != "N" and link.partner.element_of(link.partner_atom) != "C"


def _raise_bond(atom: Any) -> bool:
    """Make one of an acid's or amide's other ends the doubly bonded one. Returns whether it has such an end."""
    for bond in atom.GetBonds():
        end = bond.GetOtherAtom(atom)
        is_free = end.GetSymbol() in ("O", "N") and end.GetDegree() == 1 and end.GetNumExplicitHs()
        if is_free and bond.GetBondType() == Chem.BondType.SINGLE:
            bond.SetBondType(Chem.BondType.DOUBLE)
            _add_hydrogens(end, -1)
            return True
    return False


def _add_hydrogens(atom: Any, count: int) -> None:
    atom.SetNumExplicitHs(atom.GetNumExplicitHs() + count)


def _add_cap(molecule: Any, atom: Any, link: Link, order: int, positions: Array) -> None:
    """A methyl group, or a formyl group where the partner draws electrons, or a methylated N, O or S."""
    if link.partner is None:
        element, is_acyl = _BEYOND_OPEN_END[link.atom], True
    else:
        element = link.partner.element_of(link.partner_atom)
        is_acyl = element == "P" or (
            order == 1 and element == "C" and _is_unsaturated(link.partner, link.partner_atom, positions)
        )
    element = {"N": "N", "O": "O", "S": "S", "Se": "S"}.get(element, "C")
    if element == "C" and not is_acyl:
        cap = molecule.AddAtom(new_atom("C", 4 - order))
    else:
        cap = molecule.AddAtom(new_atom(element, {"C": 1, "N": 2 - order}.get(element, 0)))
        beyond = molecule.AddAtom(new_atom("O") if element == "C" else new_atom("C", 3))
        molecule.AddBond(cap, beyond, BOND_TYPES[2 if element == "C" else 1])
    molecule.AddBond(atom.GetIdx(), cap, BOND_TYPES[order])


def _is_unsaturated(group: Group, carbon: str, positions: Array) -> bool:
    if carbon == "C" and group.is_amino_acid:
        return True
    others = [name for name in group.atoms if name != carbon]
    distances = np.linalg.norm(
        positions[[group.atoms[name] for name in others]] - positions[group.atoms[carbon]], axis=1
    )
    return any(d < _LONGEST_UNSATURATED.get(group.elements[name], 0) for name, d in zip(others, distances, strict=True))
