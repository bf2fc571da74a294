"""The names of atoms in files that MDAnalysis does not read for us, and what follows from them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from openmmpotmap.trajectory._libraries import mdanalysis
from openmmpotmap.trajectory.frames import Frame
from openmmpotmap.trajectory.molecules import Indices, image_shifts

Texts = npt.NDArray[np.str_]

# The last atom of one residue of a polymer, and the first of the next.
_LINKS = ((["C"], ["N"]), (["O3'", "O3*"], ["P"]))
_LONGEST_LINK = 0.2  # nm
_WIDEST_RESIDUE_STEP = 1.5  # nm, between successive atoms


class Labels(NamedTuple):
    """Each field has one entry per atom."""

    names: Texts
    residue_names: Texts
    chains: Texts
    residue_numbers: Texts
    insertion_codes: Texts

    @classmethod
    def from_table(cls, text: bytes) -> Labels:
        """From a line per atom, with tabs between the fields."""
        cells = text.decode(errors="replace").replace("\n", "\t").split("\t")[:-1]
        return cls(*(np.array(cells[column::5]) for column in range(5)))

    @classmethod
    def from_topology(cls, topology: Any) -> Labels:
        rows = [
            (atom.name, residue.name, residue.chain.id.strip(), residue.id, residue.insertionCode.strip())
            for residue in topology.residues()
            for atom in residue.atoms()
        ]
        return cls(*(np.array(column) for column in zip(*rows, strict=True)))

    def _residue_indices(self) -> Indices:
        changes = np.any([field[1:] != field[:-1] for field in self[1:]], axis=0)
        return np.concatenate([[0], np.cumsum(changes)])

    def guess_bonds(self, frame: Frame) -> Indices:
        """Pairs that join each molecule, though not its true bonds: within residues, and along backbones."""
        residues = self._residue_indices()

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

    def to_universe(self) -> Any:
        """An MDAnalysis Universe to make selections in. Chains are its segments too."""
        residues = self._residue_indices()
        first_atoms = np.unique(residues, return_index=True)[1]
        segments, segment_indices = np.unique(self.chains[first_atoms], return_inverse=True)
        universe = mdanalysis().Universe.empty(
            len(residues), len(first_atoms), len(segments), atom_resindex=residues, residue_segindex=segment_indices
        )
        # A number that overflowed its columns can be anything, and is 0 here.
        numbers = [int(text) if text.removeprefix("-").isdecimal() else 0 for text in self.residue_numbers[first_atoms]]
        for attribute, values in (
            ("names", self.names),
            ("chainIDs", self.chains),
            ("resnames", self.residue_names[first_atoms]),
            ("resids", numbers),
            ("resnums", numbers),
            ("icodes", self.insertion_codes[first_atoms]),
            ("segids", segments),
        ):
            universe.add_TopologyAttr(attribute, np.asarray(values).tolist())
        return universe
