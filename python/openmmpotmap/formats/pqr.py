"""A structure with its charges and radii as a PQR file."""

import re

import numpy as np

from openmmpotmap._files import atomic_write
from openmmpotmap._types import Array, PathLike
from openmmpotmap.molecules.atoms import Atoms, Residue
from openmmpotmap.molecules.composition import polymer_residues
from openmmpotmap.units import ANGSTROMS_PER_NM

_NUMBERS = "{:7.3f} {:7.3f} {:7.3f} {:z8.5f} {:6.4f}"


def write_pqr(path: PathLike, atoms: Atoms, positions: Array, charges: Array) -> None:
    """With a space between any two fields, as APBS needs."""
    records = ["ATOM  " if is_polymer else "HETATM" for is_polymer in polymer_residues(atoms)]
    residues = [_residue_fields(residue, index) for index, residue in enumerate(atoms.residues)]
    names = [_word(name).rjust(min(len(name) + 1, 4)) for name in atoms.names.tolist()]
    numbers = np.column_stack([positions * ANGSTROMS_PER_NM, charges, atoms.radii * ANGSTROMS_PER_NM]).tolist()
    lines = [
        f"{records[index]} {serial:4} {name:4} {residues[index]}    {_NUMBERS.format(*row)}\n"
        for serial, (name, index, row) in enumerate(zip(names, atoms.residue_indices, numbers, strict=True), 1)
    ]
    with atomic_write(path) as file:
        file.write("".join([*lines, "END\n"]).encode("ascii"))


def _residue_fields(residue: Residue, index: int) -> str:
    """APBS tells a chain from a number only if it is one letter."""
    chain = residue.chain if re.fullmatch("[A-Za-z]", residue.chain) else " "
    numbered = re.fullmatch("(-?[0-9]{1,9})([A-Za-z]?)", residue.id)
    number, code = numbered.groups() if numbered else (str(index + 1), "")
    return f"{_word(residue.name):>3} {chain} {number:>3}{code:1}"


def _word(text: str) -> str:
    return re.sub(r"[^!-~]|#", "_", text) or "X"
