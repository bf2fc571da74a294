"""The atoms and residues of a topology or a structure file, as a plain record."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

Indices = npt.NDArray[np.intp]
Mask = npt.NDArray[np.bool_]
Texts = npt.NDArray[np.str_]

# Bondi's van der Waals radii in nm; for metals, what they take up inside a protein. "" is a particle that is no atom.
_RADII = {"": 0.0, "H": 0.12, "C": 0.17, "N": 0.155, "O": 0.152, "F": 0.147, "P": 0.18, "S": 0.18, "Cl": 0.175}
_RADII |= {"Se": 0.19, "Br": 0.185, "I": 0.198} | dict.fromkeys(("Mg", "Ca", "Mn", "Fe", "Co", "Ni", "Cu", "Zn"), 0.14)
_OTHER_RADIUS = 0.18

_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "RUB": "Rb", "CES": "Cs", "BAR": "Ba"}
_TWO_LETTERS_IN_MOLECULES = ("CL", "BR", "FE", "SE", "ZN", "MG")
_SITE_PREFIXES = ("M", "EP", "LP", "D")  # Virtual sites, lone pairs and Drude particles.


class Residue(NamedTuple):
    """`number` is text, and ends in the insertion code if there is one."""

    name: str
    number: str
    chain: str

    def label(self, with_chain: bool = False) -> str:
        """Such as "LYS 24" or "A:LYS 24"."""
        return f"{self.chain + ':' if with_chain and self.chain else ''}{self.name} {self.number}"


def label_residues(residues: Iterable[Residue]) -> list[str]:
    """Labels that name the chain only if there are several."""
    listed = list(residues)
    several = len({residue.chain for residue in listed}) > 1
    return [residue.label(several) for residue in listed]


@dataclass(frozen=True, eq=False)
class Atoms:
    """Every array has one entry per particle, but for `bonds`, which holds pairs."""

    names: Texts
    elements: Texts
    """Empty for a virtual site or a Drude particle."""
    residue_indices: Indices
    residues: tuple[Residue, ...]
    bonds: Indices
    radii: Array
    """In nm."""

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, topology: Any) -> Atoms:
        """From an OpenMM Topology. Atoms are returned as they are."""
        if isinstance(topology, Atoms):
            return topology
        if not hasattr(topology, "getNumAtoms"):
            remedy = "; pass its .topology" if hasattr(topology, "topology") else ""
            raise TypeError(f"expected an openmm.app.Topology, not {type(topology).__name__}{remedy}")
        atoms = list(topology.atoms())
        elements = [atom.element.symbol if atom.element else "" for atom in atoms]
        residues = tuple(
            Residue(residue.name, f"{residue.id}{residue.insertionCode}".strip(), str(residue.chain.id).strip())
            for residue in topology.residues()
        )
        names = np.array([atom.name for atom in atoms], dtype=np.str_)
        residue_indices = np.array([atom.residue.index for atom in atoms], dtype=np.intp)
        elements = _complete(elements, names, residue_indices)
        bonds = np.array([(first.index, second.index) for first, second in topology.bonds()], dtype=np.intp)
        return cls(
            names, np.array(elements, np.str_), residue_indices, residues, bonds.reshape(-1, 2), _radii(elements)
        )

    @classmethod
    def from_labels(
        cls, labels: Iterable[Texts], elements: Texts, residue_indices: Indices, bonds: Indices, radii: Array | None
    ) -> Atoms:
        """From each atom's name, residue name, chain, residue number and insertion code, as a file holds them."""
        names, *columns = labels
        firsts = np.unique(residue_indices, return_index=True)[1]
        rows = zip(*(column[firsts].tolist() for column in columns), strict=True)
        residues = tuple(Residue(name, f"{number}{code}".strip(), chain) for name, chain, number, code in rows)
        symbols = _complete(np.char.capitalize(elements).tolist(), names, residue_indices)
        if radii is None or not radii.any():
            radii = _radii(symbols)
        return cls(names, np.array(symbols, np.str_), residue_indices, residues, bonds, radii)

    @functools.cached_property
    def residue_names(self) -> Texts:
        """One per residue, in capitals."""
        return np.array([residue.name.upper() for residue in self.residues], dtype=np.str_)

    @property
    def is_heavy(self) -> Mask:
        return ~np.isin(self.elements, ("", "H"))

    def count_by_residue(self, mask: Mask) -> Indices:
        """How many of the marked atoms each residue holds."""
        return np.bincount(self.residue_indices[mask], minlength=len(self.residues))

    def mask(self, indices: npt.ArrayLike, name: str) -> Mask:
        """The particles that a user names by index. Errors call them `name`."""
        chosen = np.asarray(indices)
        if chosen.size and (chosen.dtype.kind not in "iu" or chosen.ndim != 1):
            raise TypeError(f"{name} must be a list of particle indices")
        if chosen.size and not 0 <= chosen.min() <= chosen.max() < len(self):
            worst = chosen.min() if chosen.min() < 0 else chosen.max()
            raise ValueError(f"{name} names particle {worst}, but the topology has particles 0 to {len(self) - 1}")
        mask = np.zeros(len(self), dtype=bool)
        mask[chosen.astype(np.intp)] = True
        return mask

    def subset(self, mask: Mask) -> Atoms:
        """The marked atoms, numbered afresh, with the residues and bonds that they hold."""
        kept, residue_indices = np.unique(self.residue_indices[mask], return_inverse=True)
        bonds = (np.cumsum(mask) - 1)[self.bonds[mask[self.bonds].all(axis=1)]]
        residues = tuple(self.residues[index] for index in kept)
        return Atoms(self.names[mask], self.elements[mask], residue_indices, residues, bonds, self.radii[mask])

    def to_record(self) -> dict[str, Any]:
        """What JSON can hold. Bonds are left out."""
        arrays = {name: getattr(self, name).tolist() for name in ("names", "elements", "residue_indices")}
        return arrays | {"radii": self.radii.round(5).tolist(), "residues": self.residues}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Atoms:
        return cls(
            np.array(record["names"], np.str_),
            np.array(record["elements"], np.str_),
            np.array(record["residue_indices"], np.intp),
            tuple(Residue(*row) for row in record["residues"]),
            np.empty((0, 2), np.intp),
            np.array(record["radii"], np.float64),
        )


def _radii(elements: Iterable[str]) -> Array:
    return np.array([_RADII.get(element, _OTHER_RADIUS) for element in elements])


def _complete(elements: list[str], names: Texts, residue_indices: Indices) -> list[str]:
    """The given elements, or if there are none, those that the names suggest."""
    if any(elements):
        return ["H" if symbol == "D" else symbol for symbol in elements]
    return guess_elements(names, residue_indices)


def guess_elements(names: Texts, residue_indices: Indices) -> list[str]:
    """Symbols such as "Na" from the atoms' names; "" for a particle that is no atom."""
    is_alone = np.bincount(residue_indices)[residue_indices] == 1
    return list(map(_element_named, names.tolist(), is_alone.tolist()))


@functools.lru_cache(maxsize=4096)
def _element_named(name: str, is_alone: bool) -> str:
    """CA is calcium in a residue of its own, and carbon in any other."""
    letters = "".join(filter(str.isalpha, name)).upper()
    if letters in _CHARMM_IONS and (is_alone or letters == name):
        return _CHARMM_IONS[letters]
    if is_alone and not letters.startswith("O"):
        return letters[:2].capitalize()
    if letters in _TWO_LETTERS_IN_MOLECULES and name.upper().startswith(letters):
        return letters.capitalize()
    return "" if letters.startswith(_SITE_PREFIXES) or letters == "OM" else letters[:1]
