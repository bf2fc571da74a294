"""The names of atoms, whichever library read them, and what follows from them."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import guess_elements
from openmmpotmap.trajectory._libraries import mdanalysis
from openmmpotmap.trajectory.frames import Frame, Indices

Texts = npt.NDArray[np.str_]

# The last atom of one residue of a polymer, and the first of the next.
_LINKS = ((["C"], ["N"]), (["O3'", "O3*"], ["P"]))
_LONGEST_LINK = 0.2  # nm
_WIDEST_RESIDUE_STEP = 1.5  # nm, between successive atoms


class _Names(NamedTuple):
    names: Texts
    residue_names: Texts
    chains: Texts
    residue_numbers: Texts
    insertion_codes: Texts


class Labels(_Names):
    """Each field has one entry per atom. It unpacks as the five names and numbers, without the elements."""

    stated_elements: Texts | None = None

    def __new__(
        cls,
        names: Texts,
        residue_names: Texts,
        chains: Texts,
        residue_numbers: Texts,
        insertion_codes: Texts,
        stated_elements: Texts | None = None,
    ) -> Self:
        labels = super().__new__(cls, names, residue_names, chains, residue_numbers, insertion_codes)
        labels.stated_elements = stated_elements
        return labels

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**(self._asdict() | vars(self) | changes))

    @classmethod
    def from_table(cls, text: bytes) -> Labels:
        """From a line per atom, with tabs between the fields."""
        cells = text.decode(errors="replace").replace("\n", "\t").split("\t")[:-1]
        return cls(*(np.array(cells[column::5]) for column in range(5)))

    @classmethod
    def from_topology(cls, topology: Any) -> Labels:
        rows = [
            (atom.name, residue.name, str(residue.chain.id).strip(), str(residue.id), residue.insertionCode.strip())
            for atom in topology.atoms()
            for residue in [atom.residue]
        ]
        elements = [atom.element.symbol if atom.element else "" for atom in topology.atoms()]
        names, residue_names, chains, numbers, codes = (np.array(column) for column in zip(*rows, strict=True))
        return cls(names, residue_names, chains, numbers, codes, np.array(elements))

    @classmethod
    def from_atoms(cls, atoms: Any) -> Labels:
        """From an AtomGroup."""

        def first_of(*attributes: str) -> Texts:
            columns = (np.array(getattr(atoms, name), dtype=str) for name in attributes if hasattr(atoms, name))
            return next((column for column in columns if (column != "").any()), np.full(len(atoms), ""))

        elements = np.char.capitalize(first_of("elements"))
        fields = ("names", "types"), ("resnames",), ("chainIDs", "segids"), ("resids",), ("icodes",)
        names, residue_names, chains, numbers, codes = (first_of(*field) for field in fields)
        return cls(names, residue_names, chains, numbers, codes, elements if (elements != "").any() else None)

    @classmethod
    def unnamed(cls, count: int) -> Labels:
        blank = np.full(count, "")
        return cls(blank, blank, blank, np.arange(1, count + 1).astype(str), blank)

    @property
    def elements(self) -> Texts:
        """Symbols such as "Na", or "" for none. Where the file states none, the names suggest them."""
        if self.stated_elements is not None:
            return self.stated_elements
        return np.array(guess_elements(self.names, self.residue_indices()))

    def residue_indices(self) -> Indices:
        """From 0 up."""
        fields = self.residue_names, self.chains, self.residue_numbers, self.insertion_codes
        return np.concatenate([[0], np.cumsum(np.any([field[1:] != field[:-1] for field in fields], axis=0))])

    def guess_bonds(self, frame: Frame) -> Indices:
        """Pairs that join each molecule, though not its true bonds: within residues, and along backbones."""
        residues = self.residue_indices()

        def close(first: Indices, second: Indices, limit: float) -> Indices:
            steps = frame.positions[second] - frame.positions[first]
            if frame.box is not None:
                steps += image_shifts(steps, frame.box)
            pairs: Indices = np.column_stack([first, second])[np.linalg.norm(steps, axis=1) < limit]
            return pairs

        inside = np.flatnonzero(np.diff(residues) == 0)
        bonds = [close(inside, inside + 1, _WIDEST_RESIDUE_STEP)]
        for link in _LINKS:
            tails, heads = (np.flatnonzero(np.isin(np.char.upper(self.names), names)) for names in link)
            _, i, j = np.intersect1d(residues[tails] + 1, residues[heads], return_indices=True)
            bonds.append(close(tails[i], heads[j], _LONGEST_LINK))
        return np.concatenate(bonds)

    def to_universe(self, **more: Any) -> Any:
        """An MDAnalysis Universe to make selections in. Chains are its segments too. `more` adds or replaces fields."""
        residues = self.residue_indices()
        first_atoms = np.unique(residues, return_index=True)[1]
        segments, segment_indices = np.unique(more.pop("segids", self.chains)[first_atoms], return_inverse=True)
        universe = mdanalysis().Universe.empty(
            len(residues), len(first_atoms), len(segments), atom_resindex=residues, residue_segindex=segment_indices
        )
        numbers = to_numbers(self.residue_numbers[first_atoms])
        elements = self.elements
        fields = {
            "names": self.names,
            "chainIDs": self.chains,
            "resnames": self.residue_names[first_atoms],
            "resids": numbers,
            "resnums": numbers,
            "icodes": self.insertion_codes[first_atoms],
            "segids": segments,
            "elements": elements,
            "types": np.char.upper(elements),
            "ids": np.arange(len(residues)) + 1,
        }
        for attribute, values in (fields | more).items():
            rows = np.asarray(values).tolist()
            universe.add_TopologyAttr(attribute, list(map(tuple, rows)) if attribute == "bonds" else rows)
        return universe

    def to_topology(self, bonds: Indices, box: Array | None) -> Any:
        """OpenMM's Topology."""
        from openmm import Vec3, app

        topology = app.Topology()
        elements = self.elements.tolist()
        known = {symbol: _find_element(symbol) for symbol in set(elements)}
        starts = np.diff(self.residue_indices(), prepend=-1).astype(bool).tolist()
        fields = self.residue_names, self.residue_numbers, self.insertion_codes
        atoms = []
        chain: Any = None
        for index, is_start in enumerate(starts):
            if chain is None or self.chains[index] != self.chains[index - 1]:
                chain = topology.addChain(str(self.chains[index]) or " ")
            if is_start:
                name, number, code = (str(field[index]) for field in fields)
                residue = topology.addResidue(name, chain, number, code)
            atoms.append(topology.addAtom(str(self.names[index]), known[elements[index]], residue))
        for first, second in bonds.tolist():
            topology.addBond(atoms[first], atoms[second])
        if box is not None:
            topology.setPeriodicBoxVectors([Vec3(*row) for row in box.tolist()])
        return topology


def to_numbers(texts: Any) -> list[int]:
    """A number that overflowed its columns can be anything, and is 0 here."""
    return [int(text) if text.removeprefix("-").isdecimal() else 0 for text in texts]


def _find_element(symbol: str) -> Any:
    from openmm.app import Element

    try:
        return Element.getBySymbol(symbol)
    except KeyError:
        return None
