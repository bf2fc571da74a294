"""A structure as a PDB file, for viewers."""

import re

import numpy as np

from openmmpotmap._files import atomic_write
from openmmpotmap._types import Array, PathLike
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import polymer_residues
from openmmpotmap.units import ANGSTROMS_PER_NM


def write_pdb(path: PathLike, atoms: Atoms, positions: Array, by_residue: Array, remark: str) -> None:
    """`by_residue` fills the column of the B factors. Particles that are no atoms are left out."""
    is_polymer = polymer_residues(atoms)
    factors = np.clip(np.nan_to_num(by_residue), -99.99, 999.99)
    lines = [f"REMARK   1 {remark}"]
    for serial, atom in enumerate(np.flatnonzero(atoms.elements != ""), 1):
        index, element = atoms.residue_indices[atom], _columns(atoms.elements[atom], 2)
        residue = atoms.residues[index]
        name = _columns(atoms.names[atom], 4)
        name = name if len(name) == 4 or len(element) == 2 else f" {name}"
        numbered = re.fullmatch(r"(-?[0-9]{1,9})(.?)", residue.id)
        number, code = (int(numbered[1]), numbered[2]) if numbered else (index + 1, "")
        lines.append(
            f"{'ATOM' if is_polymer[index] else 'HETATM':6}{serial % 100_000:5d} {name:4} "
            f"{_columns(residue.name, 4).rjust(3):4}{_columns(residue.chain, 4)[-1:]:1}"
            f"{number if -1000 < number < 0 else number % 10_000:4d}{_columns(code, 1):1}   "
            + "".join(map(_coordinate, positions[atom] * ANGSTROMS_PER_NM))
            + f"  1.00{factors[index]:6.2f}      {_columns(residue.chain, 4):4}{element.upper():>2}"
        )
    with atomic_write(path) as file:
        file.write("\n".join([*lines, "END", ""]).encode("ascii"))


def _columns(text: str, width: int) -> str:
    return re.sub(r"[^ -~]", "?", text[:width])


def _coordinate(value: float) -> str:
    """Far from the origin, decimals give way."""
    return f"{value:8.3f}"[:8]
