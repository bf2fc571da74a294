"""The one model of atoms, whichever file or library they came from."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.molecules.elements import Texts, are_beads, find_elements

# Bondi's van der Waals radii in nm; for metals, what they take up inside a protein. "" is a particle that is no atom.
_RADII = {"": 0.0, "H": 0.12, "C": 0.17, "N": 0.155, "O": 0.152, "F": 0.147, "P": 0.18, "S": 0.18, "Cl": 0.175}
_RADII |= {"Se": 0.19, "Br": 0.185, "I": 0.198} | dict.fromkeys(("Mg", "Ca", "Mn", "Fe", "Co", "Ni", "Cu", "Zn"), 0.14)
_OTHER_RADIUS = 0.18


class Residue(NamedTuple):
    """As a file names it. `number` is text, since one that overflowed its columns can be anything."""

    name: str
    number: str
    chain: str
    insertion_code: str = ""

    @property
    def id(self) -> str:
        """Such as "24" or "52A"."""
        return self.number + self.insertion_code

    def label(self, with_chain: bool = False) -> str:
        """Such as "LYS 24" or "A:LYS 24"."""
        return f"{self.chain + ':' if with_chain and self.chain else ''}{self.name} {self.id}"


def label_residues(residues: Iterable[Residue]) -> list[str]:
    """Labels that name the chain only if there are several."""
    listed = list(residues)
    several = len({residue.chain for residue in listed if residue.number}) > 1  # Pooled water has no chain.
    return [residue.label(several) for residue in listed]


@dataclass(frozen=True, eq=False)
class Atoms:
    """Every array has one entry per particle, but for `bonds`, which holds pairs."""

    names: Texts
    elements: Texts  # Empty for a virtual site or a Drude particle.
    residue_indices: Indices
    residues: tuple[Residue, ...]
    bonds: Indices
    radii: Array  # In nm.
    is_coarse: bool = False  # Whether the particles are beads, as in Martini.

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def from_topology(cls, topology: Any) -> Atoms:
        """From an OpenMM Topology."""
        if not hasattr(topology, "getNumAtoms"):
            remedy = "; pass its .topology" if hasattr(topology, "topology") else ""
            raise TypeError(f"expected an openmm.app.Topology, not {type(topology).__name__}{remedy}")
        atoms = list(topology.atoms())
        residues = tuple(
            Residue(residue.name, str(residue.id).strip(), str(residue.chain.id).strip(), residue.insertionCode.strip())
            for residue in topology.residues()
        )
        names = np.array([atom.name for atom in atoms], dtype=np.str_)
        residue_indices = np.array([atom.residue.index for atom in atoms], dtype=np.intp)
        elements = [atom.element.symbol if atom.element else "" for atom in atoms]
        bonds = [(first.index, second.index) for first, second in topology.bonds()]
        return cls._completed(names, elements, residue_indices, residues, bonds)

    @classmethod
    def from_columns(
        cls,
        names: Texts,
        residue_columns: Sequence[Texts],
        elements: Iterable[str] = (),
        bonds: npt.ArrayLike = (),
        radii: Array | None = None,
        masses: Array | None = None,
    ) -> Atoms:
        """From a file that repeats the fields of a Residue for each atom. Missing elements and radii are guessed."""
        starts = np.append(True, np.any([column[1:] != column[:-1] for column in residue_columns], axis=0))
        residue_indices = np.cumsum(starts) - 1
        residues = tuple(map(Residue, *(column[starts].tolist() for column in residue_columns)))
        symbols = [symbol.capitalize() for symbol in elements]
        atoms = cls._completed(names, symbols, residue_indices, residues, bonds, masses)
        return atoms if radii is None or not radii.any() else replace(atoms, radii=radii)

    @classmethod
    def _completed(
        cls,
        names: Texts,
        given: list[str],
        residue_indices: Indices,
        residues: tuple[Residue, ...],
        bonds: npt.ArrayLike,
        masses: Array | None = None,
    ) -> Atoms:
        is_coarse = are_beads(names, np.array([residue.name for residue in residues])[residue_indices], masses)
        is_alone = np.bincount(residue_indices)[residue_indices] == 1
        elements = find_elements(given, names, is_alone.tolist(), masses, is_coarse)
        return cls(names, elements, residue_indices, residues, to_pairs(bonds), _radii(elements), is_coarse)

    @functools.cached_property
    def residue_names(self) -> Texts:
        """One per residue, in capitals."""
        return np.array([residue.name.upper() for residue in self.residues], dtype=np.str_)

    @property
    def is_heavy(self) -> Mask:
        return ~np.isin(self.elements, ("", "H"))

    @property
    def has_guessed_radii(self) -> bool:
        """Whether they are those of the elements, and so not the input's own."""
        return np.array_equal(self.radii, _radii(self.elements))

    def with_radii(self, radii: Array) -> Atoms:
        """Those that a user gives, in nm."""
        if radii.shape != (len(self),):
            raise ValueError(f"there are {len(self)} particles, but the radii have the shape {radii.shape}")
        return replace(self, radii=radii)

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
        names, elements, radii = self.names[mask], self.elements[mask], self.radii[mask]
        return Atoms(names, elements, residue_indices, residues, bonds, radii, self.is_coarse)

    def to_record(self) -> dict[str, Any]:
        """What JSON can hold. Bonds are left out."""
        arrays = {name: getattr(self, name).tolist() for name in ("names", "elements", "residue_indices")}
        residues = [(residue.name, residue.id, residue.chain) for residue in self.residues]
        return arrays | {"radii": self.radii.round(5).tolist(), "residues": residues}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Atoms:
        return cls(
            np.array(record["names"], np.str_),
            np.array(record["elements"], np.str_),
            np.array(record["residue_indices"], np.intp),
            tuple(Residue(*row) for row in record["residues"]),
            to_pairs(()),
            np.array(record["radii"], np.float64),
        )


def to_pairs(pairs: npt.ArrayLike) -> Indices:
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)


def _radii(elements: Texts) -> Array:
    return np.array([_RADII.get(element, _OTHER_RADIUS) for element in elements.tolist()])
