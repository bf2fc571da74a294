"""The chemistry of an organic group that nothing defines, from the lengths and angles of its bonds."""

from collections import Counter
from dataclasses import replace

import networkx
import numpy as np
from rdkit import Chem

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.components import Component, assemble, charge_of, new_atom
from openmmpotmap.molecules.preparation.elements import HALOGENS
from openmmpotmap.molecules.preparation.geometry import shape_of
from openmmpotmap.molecules.preparation.group import Group, Shape
from openmmpotmap.molecules.preparation.matching import bonds_of

SHAPE = "the coordinates"
_VALENCES = {"C": 4, "N": 3, "O": 2, "S": 2, "Se": 2, "P": 3, "B": 3, "Si": 4} | dict.fromkeys(HALOGENS, 1)
# In nm, by the two elements: a shorter bond is not single, and a longer one is not double or aromatic.
_LENGTHS = {"CC": (0.1435, 0.149), "CN": (0.137, 0.142), "CO": (0.130, 0.132), "CS": (0.0, 0.173)}
_LENGTHS |= {"NN": (0.0, 0.136), "NO": (0.0, 0.127)}
_LONGEST_TRIPLE = 0.13
# What a small error in the coordinates could turn into an acid or a base.
_DOUBTFUL = (
    "[#6]([OD1])[OD1]",
    "[SD1,SeD1,B,D0]",
    "[OH]a1aaaa1",
    "[OH]C=C",
    "[C;!$(C=O)](~[#7])~[#7]",
    "[N;!$(NC=O);!$(NS=O);!$(N#C);!$([N+][O-]);!$([NX3]a)]",
)


def perceive(group: Group, positions: Array) -> Component | None:
    """In its neutral form, as far as it has one. None unless the geometry leaves no doubt."""
    skeleton = _Skeleton(group, positions)
    if not all(element in _VALENCES for element in skeleton.elements) or not networkx.is_connected(skeleton.graph):
        return None
    skeleton.find_oxo_and_triple_bonds()
    if not skeleton.find_double_bonds():
        return None
    molecule = assemble(map(skeleton.to_atom, skeleton.graph), skeleton.graph.edges(data="order"))
    component = molecule and Component(molecule, list(group.atoms), SHAPE)
    return component and replace(component, fixed=frozenset(skeleton.anions))


def is_surely_neutral(component: Component) -> bool:
    """Without hydrogens, a shape tells that there is no acid or base more surely than which ones there are."""
    return not any(component.molecule.HasSubstructMatch(Chem.MolFromSmarts(pattern)) for pattern in _DOUBTFUL)


class _Skeleton:
    """The group's heavy atoms as a graph whose edges have a length and an order."""

    def __init__(self, group: Group, positions: Array) -> None:
        names, points = list(group.atoms), positions[list(group.atoms.values())]
        self.elements = [group.elements[name] for name in names]
        self.graph = networkx.empty_graph(len(names))
        for i, j in bonds_of(group, positions):
            self.graph.add_edge(i, j, length=float(np.linalg.norm(points[i] - points[j])), order=1)
        self.links = Counter(names.index(link.atom) for link in group.links if link.atom in names)
        self.hydrogens = [group.count_hydrogens(name) for name in names]
        self.degrees = [self.graph.degree[i] + self.links[i] + self.hydrogens[i] for i in self.graph]
        self.anions: list[int] = []
        self.shapes = []
        for i, name in enumerate(names):
            rows = [link.partner.atoms[link.partner_atom] for link in group.links if link.atom == name and link.partner]
            around = np.vstack([points[list(self.graph[i])], positions[rows + group.hydrogens.get(name, [])]])
            self.shapes.append(shape_of(points[i], around))

    def find_oxo_and_triple_bonds(self) -> None:
        for i, element in enumerate(self.elements):
            ends = sorted(self._free_ends(i), key=lambda j: (self.elements[j] != "O", self.graph[i][j]["length"]))
            if element in ("P", "S", "Se") and self.degrees[i] > 2:
                for j in ends[: self.degrees[i] - _VALENCES[element]]:
                    self.graph[i][j]["order"] = 2
        for i, j, bond in self.graph.edges(data=True):
            is_straight = all(self.shapes[k] == Shape.LINEAR or self.degrees[k] == 1 for k in (i, j))
            if self._pair(i, j) in ("CC", "CN") and is_straight and bond["length"] < _LONGEST_TRIPLE:
                bond["order"] = 3

    def find_double_bonds(self) -> bool:
        """Pair the atoms so that every flat carbon has one. Returns whether that is possible."""
        needy = {i for i in self.graph if self._needs_double_bond(i)}
        candidates = networkx.Graph()
        has_hydrogens = any(
            count and element == "C" for count, element in zip(self.hydrogens, self.elements, strict=True)
        )
        for i, j, bond in self.graph.edges(data=True):
            gains = [self._gain(i, needy), self._gain(j, needy)]
            longest = _LENGTHS.get(self._pair(i, j), (0, 0))[1]
            # Beside all their hydrogens, flat carbons need no proof by length.
            is_short = bond["length"] < longest or (longest and has_hydrogens and not needy.isdisjoint((i, j)))
            if None not in gains and is_short and (weight := sum(filter(None, gains))) > 0:
                candidates.add_edge(i, j, weight=round(1000 * weight + 50_000 * (longest - bond["length"])))
        for i, j in networkx.max_weight_matching(candidates):
            self.graph[i][j]["order"] = 2
        for i, element in enumerate(self.elements):
            if element == "N" and self._valence(i) == 4:  # A nitro group or an N-oxide.
                self.anions += [j for j in self._free_ends(i) if self._valence(j) == 1]
        is_bent = all(
            self.shapes[i] != Shape.LINEAR or self._valence(i) > self.degrees[i] + 1 - self.hydrogens[i]
            for i in self.graph
        )
        return is_bent and all(self._has_multiple_bond(i) for i in needy)

    def to_atom(self, i: int) -> object:
        """A link counts as a hydrogen, which it replaces later."""
        element, valence = self.elements[i], self._valence(i)
        hydrogens = 0 if i in self.anions else max(_VALENCES[element] - valence, 0)
        hydrogens += element == "P" and valence == 4 and self._has_multiple_bond(i)  # As in phosphite.
        charge = charge_of(element, valence + hydrogens)
        return new_atom(element, hydrogens + self.links[i], charge)

    def _needs_double_bond(self, i: int) -> bool:
        if self.elements[i] != "C" or self._has_multiple_bond(i) or self.degrees[i] > 3:
            return False
        if self.shapes[i] is not None:
            return self.shapes[i] != Shape.TETRAHEDRAL
        bonds = self.graph[i].items()
        return any(bond["length"] < _LENGTHS.get(self._pair(i, j), (0, 0))[0] for j, bond in bonds)

    def _gain(self, i: int, needy: set[int]) -> int | None:
        """How much the atom wants a double bond; None if it cannot have one."""
        element, heavy = self.elements[i], self.degrees[i] - self.hydrogens[i]
        if self._has_multiple_bond(i):
            return None
        if element == "C":
            return 20 if i in needy else None
        if element in ("O", "S"):
            return 5 if self.degrees[i] == 1 else None
        if element != "N" or self.degrees[i] > 3 or (heavy == 3 and self.shapes[i] != Shape.PLANAR):
            return None
        if heavy == 3:
            return 0 if self._free_ends(i) else -10
        return -4 if self.degrees[i] == 3 else heavy

    def _free_ends(self, i: int) -> list[int]:
        return [j for j in self.graph[i] if self.elements[j] in ("O", "S") and self.degrees[j] == 1]

    def _valence(self, i: int) -> int:
        """Without the hydrogens."""
        return int(self.graph.degree(i, weight="order")) + self.links[i]

    def _has_multiple_bond(self, i: int) -> bool:
        return any(bond["order"] > 1 for bond in self.graph[i].values())

    def _pair(self, i: int, j: int) -> str:
        return "".join(sorted((self.elements[i], self.elements[j])))
