"""A residue or ligand as the steps find out about it, and the template that it ends up with."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Residue


class Shape(enum.IntEnum):
    """How an atom's bonds lie, by the most that it can have."""

    LINEAR = 2
    PLANAR = 3
    TETRAHEDRAL = 4


@dataclass(frozen=True, eq=False)
class Template:
    """Every atom that a group is to have.

    Attributes:
        formal_charge: What the group adds to the net charge. Amber's terminal nucleotides share theirs.
        source: Of the charges, in words.
        find_ideal: Gives positions of the heavy atoms by name, for those that the file lacks.
    """

    names: list[str]
    elements: list[str]
    bonds: list[tuple[int, int]]
    shapes: list[Shape]
    charges: Array
    radii: Array
    formal_charge: int
    source: str
    find_ideal: Callable[[], Mapping[str, Array]] = dict

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @functools.cached_property
    def hydrogens(self) -> dict[str, list[int]]:
        """By the name of each heavy atom."""
        found: dict[str, list[int]] = {name: [] for name, e in zip(self.names, self.elements, strict=True) if e != "H"}
        for bond in self.bonds:
            for atom, carrier in bond, bond[::-1]:
                if self.elements[atom] == "H":
                    found[self.names[carrier]].append(atom)
        return found


class Link(NamedTuple):
    """A covalent bond from an atom to another group. At an open end, that group is not in the file."""

    atom: str
    partner: Group | None = None
    partner_atom: str = ""


class Contact(NamedTuple):
    """The nearest metal of another group that an atom binds."""

    metal: str
    distance: float
    partner: Group


@dataclass(eq=False)
class Group:
    """Its atoms are indices into the rows of the file's first model.

    Attributes:
        label: As messages name it.
        atoms, elements: Of the heavy atoms, by name.
        hydrogens: Those of the file, by the atom that carries them.
        stated_charge: The sum of the file's formal charges.
        standard: The amino acid, cap or nucleotide that it is, if Amber has that.
        code: Its name in the dictionary.
        named_state: The protonation that its name asks for.
    """

    residue: Residue
    atoms: dict[str, int]
    elements: dict[str, str]
    is_hetero: bool = False
    part: int = 0
    occupancy: float = 1.0
    stated_charge: int = 0
    label: str = ""
    hydrogens: dict[str, list[int]] = field(default_factory=dict)
    standard: str = ""
    code: str = ""
    named_state: str = ""
    links: list[Link] = field(default_factory=list)
    contacts: dict[str, Contact] = field(default_factory=dict)

    @property
    def is_amino_acid(self) -> bool:
        return len(self.standard) == 3 or {"N", "CA", "C"} <= self.atoms.keys()

    @property
    def is_nucleotide(self) -> bool:
        return len(self.standard) in (1, 2) or {"C1'", "C3'", "C4'"} <= self.atoms.keys()

    def is_linked(self, atom: str) -> bool:
        return any(link.atom == atom for link in self.links)

    def element_of(self, atom: str) -> str:
        """Also of a standard residue's atom that the file lacks."""
        return self.elements.get(atom, atom[0])

    def count_hydrogens(self, *atoms: str) -> int:
        return sum(len(self.hydrogens.get(atom, ())) for atom in atoms)

    def rename(self, names: Mapping[str, str]) -> None:
        """Give some atoms other names."""
        self.atoms = {names.get(name, name): row for name, row in self.atoms.items()}
        self.elements = {names.get(name, name): element for name, element in self.elements.items()}
        self.hydrogens = {names.get(name, name): rows for name, rows in self.hydrogens.items()}


class HeavyAtoms:
    """Those of all the groups in a row, for searches by distance."""

    def __init__(self, groups: list[Group], positions: Array) -> None:
        from scipy.spatial import KDTree

        self.groups = [group for group in groups for _ in group.atoms]
        self.names = [name for group in groups for name in group.atoms]
        self.elements = np.array([group.elements[name] for group in groups for name in group.atoms])
        self.owners = np.repeat(np.arange(len(groups)), [len(group.atoms) for group in groups])
        self.positions = positions[[row for group in groups for row in group.atoms.values()]]
        self.tree = KDTree(self.positions)

    def pairs_between_groups(self, reach: float) -> list[tuple[float, int, int]]:
        """Each distance with its two atoms, the shortest first."""
        pairs = self.tree.query_pairs(reach, output_type="ndarray")
        first, second = pairs[self.owners[pairs[:, 0]] != self.owners[pairs[:, 1]]].T
        distances = np.linalg.norm(self.positions[first] - self.positions[second], axis=1)
        return sorted(zip(distances.tolist(), first.tolist(), second.tolist(), strict=True))
