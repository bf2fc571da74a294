"""Whether a group's atoms are those of a component, and which is which."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rdkit import Chem

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.components import Component, is_sound, new_atom
from openmmpotmap.molecules.preparation.elements import HALOGENS, bond_length, bonds_by_distance, is_metal
from openmmpotmap.molecules.preparation.group import Group

_MOST_WRONG_BONDS = 0.15  # The share of them that a poor model may have broken, or added by a clash.
_LONGEST_BOND = 0.22  # nm; atoms that are two bonds apart are further.
_MOST_MATCHES, _MOST_PARTS = 500, 6
_MOST_SUBSTITUENTS, _FEWEST_ATOMS_OF_ANALOGUE = 2, 8


def match_by_names(group: Group, component: Component, positions: Array, names: Sequence[str]) -> Component | None:
    """`names` are the component's present or former ones. The group may lack any of them."""
    index = {name.replace("*", "'"): place for place, name in enumerate(names)}
    elements = [atom.GetSymbol() for atom in component.atoms]
    if not all(name in index and elements[index[name]] == group.elements[name] for name in group.atoms):
        return None
    places = [index[name] for name in group.atoms]
    found = {frozenset((places[i], places[j])) for i, j in bonds_of(group, positions)}
    defined = {frozenset((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())) for bond in component.molecule.GetBonds()}
    defined = {bond for bond in defined if bond <= set(places)}
    points = dict(zip(places, positions[list(group.atoms.values())], strict=True))
    broken = [bond for bond in defined - found if math.dist(*(points[atom] for atom in bond)) > _LONGEST_BOND]
    if len(found - defined) + len(broken) > _MOST_WRONG_BONDS * len(defined):
        return None
    return component.renamed(dict(zip(places, group.atoms, strict=True)))


def match_by_bonds(group: Group, component: Component, positions: Array) -> Component | None:
    """For atoms with other names. The group may lack only what its links have replaced."""
    spare = len(component.names) - len(group.atoms)
    if not 0 <= spare <= len(group.links):
        return None
    orders = {(b.GetBeginAtomIdx(), b.GetEndAtomIdx()): b.GetBondTypeAsDouble() for b in component.molecule.GetBonds()}
    places = find_places(group, positions, [atom.GetSymbol() for atom in component.atoms], orders)
    if places is None:
        return None
    linked = {place for place, name in zip(places, group.atoms, strict=True) if group.is_linked(name)}
    absent = (atom for atom in component.atoms if atom.GetIdx() not in places)
    if not all(atom.GetDegree() == 1 and atom.GetNeighbors()[0].GetIdx() in linked for atom in absent):
        return None
    return component.renamed(dict(zip(places, group.atoms, strict=True)))


def with_substituents(group: Group, component: Component, positions: Array) -> Component | None:
    """An analogue that has kept its parent's name: a methyl group or a halogen has replaced a hydrogen or an end."""
    own, bonds = list(group.atoms), bonds_of(group, positions)
    extra = [name for name in own if name not in component.names]
    if not 0 < len(extra) <= _MOST_SUBSTITUENTS or len(own) < _FEWEST_ATOMS_OF_ANALOGUE:
        return None
    molecule, names = Chem.RWMol(component.molecule), list(component.names)
    for name in extra:
        bases = [own[j if own[i] == name else i] for i, j in bonds if name in (own[i], own[j])]
        element = group.elements[name]
        if len(bases) != 1 or bases[0] in extra or element not in ("C", *HALOGENS):
            return None
        base, substituent = molecule.GetAtomWithIdx(names.index(bases[0])), new_atom(element, 3 * (element == "C"))
        ends = [
            atom.GetIdx() for atom in base.GetNeighbors() if atom.GetDegree() == 1 and names[atom.GetIdx()] not in own
        ]
        if ends:
            molecule.ReplaceAtom(ends[0], substituent)
            names[ends[0]] = name
        elif base.GetNumExplicitHs():
            base.SetNumExplicitHs(base.GetNumExplicitHs() - 1)
            molecule.AddBond(base.GetIdx(), molecule.AddAtom(substituent), Chem.BondType.SINGLE)
            names.append(name)
    if set(names) != set(own) or not is_sound(molecule):
        return None
    return replace(component, molecule=molecule.GetMol(), names=names, origin=f"{component.origin} with a substituent")


def find_places(
    group: Group, positions: Array, elements: list[str], orders: dict[tuple[int, int], float]
) -> tuple[int, ...] | None:
    """For each of the group's atoms, its place in another molecule with the same bonds, which `orders` holds.

    Of the ways that symmetry allows, this takes the one that puts the higher orders on the shorter bonds.
    """
    own, bonds = [group.elements[name] for name in group.atoms], bonds_of(group, positions)
    points = positions[list(group.atoms.values())]
    excess = [np.linalg.norm(points[i] - points[j]) - bond_length(own[i], own[j]) for i, j in bonds]
    covalent = [bond for bond in orders if not any(is_metal(elements[atom]) for atom in bond)]
    matches = _matches(own, bonds, elements, covalent)
    both_ways = orders | {bond[::-1]: order for bond, order in orders.items()}

    def misfit(match: tuple[int, ...]) -> float:
        return round(sum(both_ways[match[i], match[j]] * float(x) for (i, j), x in zip(bonds, excess, strict=True)), 6)

    whole = (match for match in matches if sum(set(bond) <= set(match) for bond in covalent) == len(bonds))
    return min(whole, key=misfit, default=None)


def bonds_of(group: Group, positions: Array) -> list[tuple[int, int]]:
    return bonds_by_distance([group.elements[name] for name in group.atoms], positions[list(group.atoms.values())])


def _matches(
    own: list[str], bonds: list[tuple[int, int]], elements: list[str], others: list[tuple[int, int]]
) -> Iterator[tuple[int, ...]]:
    """Atoms without a bond, such as a cluster's, take the free places in turn. Searching theirs would never end."""
    bonded = sorted({atom for bond in bonds for atom in bond})
    query = _graph([own[atom] for atom in bonded], [(bonded.index(i), bonded.index(j)) for i, j in bonds])
    if Counter(own) - Counter(elements) or len(Chem.GetMolFrags(query)) > _MOST_PARTS:
        return
    found = _graph(elements, others).GetSubstructMatches(query, uniquify=False, maxMatches=_MOST_MATCHES)
    for match in found if bonded else [()]:
        places = dict(zip(bonded, match, strict=True))
        for atom in sorted(set(range(len(own))) - set(bonded)):
            places[atom] = next(
                i for i, element in enumerate(elements) if element == own[atom] and i not in places.values()
            )
        yield tuple(places[atom] for atom in range(len(own)))


def _graph(elements: list[str], bonds: list[tuple[int, int]]) -> Any:
    graph = Chem.RWMol()
    for element in elements:
        graph.AddAtom(Chem.Atom(0 if element == "X" else element))
    for first, second in bonds:
        graph.AddBond(first, second, Chem.BondType.SINGLE)
    return graph
