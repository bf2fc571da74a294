"""Amber's topologies, chamber's included, from the tables that OpenMM's or ParmEd's reader gives."""

import math
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from openmmpotmap._optional import require
from openmmpotmap._types import Array
from openmmpotmap.trajectory._libraries import PlainFile, attempt, open_text
from openmmpotmap.trajectory.atoms import Structure
from openmmpotmap.trajectory.frames import FrameFile
from openmmpotmap.trajectory.labels import Labels
from openmmpotmap.units import ANGSTROMS_PER_NM

# A file holds each charge times the root of its program's Coulomb constant, in kcal Å/mol.
_AMBER_SCALE = 18.2223
_CHARMM_SCALE = math.sqrt(332.0716)
_BOX_POINTER = 27


def read_prmtop(path: str, is_old: bool, open_frames: Callable[[], FrameFile]) -> Structure:
    if is_old:
        plain = PlainFile(path)
        remedy = "cpptraj's parmwrite converts the old format to the present one"
        try:
            reader = require("parmed.amber", f"{path}: topologies in Amber's old format").AmberFormat
        except ImportError as error:
            raise ValueError(f"{error}, or convert it: {remedy}") from None
        task = "read a structure in Amber's old format"
        return attempt(path, task, lambda: _build(path, reader(plain.name).parm_data, 1.0, open_frames), remedy)

    def read() -> dict[str, Any]:
        from openmm.app.internal.amber_file_parser import PrmtopLoader

        # The public class wants every force-field table, and refuses some kinds of force field.
        with open_text(path) as file, tempfile.NamedTemporaryFile("w", prefix="potmap-", errors="replace") as copy:
            copy.writelines(line for line in file if not line.startswith("%VERSION"))  # It fails on one without a date.
            copy.flush()
            return dict(PrmtopLoader(copy.name)._raw_data)

    remedy = "write it again with tleap or ParmEd"
    tables = attempt(path, "read a structure", read, remedy)
    if "AMOEBA_FORCEFIELD" in tables:
        raise ValueError(
            f"{path}: Amber's AMOEBA topologies cannot be read; give a PDB file, with `system` or `forcefield`"
        )
    scale = _CHARMM_SCALE if "CTITLE" in tables else _AMBER_SCALE
    return attempt(path, "read a structure", lambda: _build(path, tables, scale, open_frames), remedy)


def _build(path: str, tables: dict[str, Any], scale: float, open_frames: Callable[[], FrameFile]) -> Structure:
    count = int(tables["POINTERS"][0])
    for flag in "ATOM_NAME", "CHARGE":
        if len(tables.get(flag, ())) != count:
            raise ValueError(f"it has {count} atoms, but {len(tables.get(flag, ()))} entries under {flag}")

    def per_atom(flag: str, kind: Any) -> Any:
        return np.array(tables[flag]).astype(kind) if len(tables.get(flag, ())) == count else None

    residues = np.searchsorted(np.array(tables["RESIDUE_POINTER"]).astype(int) - 1, np.arange(count), "right") - 1
    residue_names = np.array(tables["RESIDUE_LABEL"], dtype=str)[residues]
    has_chains = len(tables.get("RESIDUE_CHAINID", ())) == len(tables["RESIDUE_LABEL"])
    triples = [*tables["BONDS_WITHOUT_HYDROGEN"], *tables["BONDS_INC_HYDROGEN"]]
    bonds = np.array(triples).astype(np.intp).reshape(-1, 3)[:, :2] // 3
    # Single precision, since checkpoints of version 1 know the charges by a checksum of these very numbers.
    charges = (per_atom("CHARGE", float).astype(np.float32) / scale).astype(np.float64)
    numbers, radii = per_atom("ATOMIC_NUMBER", int), per_atom("RADII", float)
    more = {"types": per_atom("AMBER_ATOM_TYPE", str), "masses": per_atom("MASS", float), "bonds": bonds}
    more |= {} if has_chains else {"segids": np.full(count, "SYSTEM")}
    chains = np.array(tables["RESIDUE_CHAINID"], dtype=str)[residues] if has_chains else np.full(count, "")
    elements = None if numbers is None else _symbols(numbers)
    labels = Labels(
        per_atom("ATOM_NAME", str), residue_names, chains, (residues + 1).astype(str), np.full(count, ""), elements
    )
    cell = _cell(tables)
    return Structure(
        path,
        count,
        charges,
        lambda: labels,
        open_frames,
        lambda: bonds,
        lambda: labels.to_universe(**{name: values for name, values in more.items() if values is not None}),
        find_cell=lambda: cell,
        radii=None if radii is None or not radii.any() else radii / ANGSTROMS_PER_NM,
    )


def _cell(tables: dict[str, Any]) -> Array | None:
    """The file has one angle. Amber takes it for all three."""
    if len(tables.get("BOX_DIMENSIONS", ())) < 4 or int(tables["POINTERS"][_BOX_POINTER]) == 0:
        return None
    angle, *sides = map(float, tables["BOX_DIMENSIONS"][:4])
    if int(tables["POINTERS"][_BOX_POINTER]) == 2 and abs(angle - 109.47) < 0.01:
        angle = math.degrees(math.acos(-1 / 3))  # Some programs round it.
    return np.array([*sides, angle, angle, angle])


def _symbols(atomic_numbers: Any) -> Any:
    from openmm.app import Element

    known = {element.atomic_number: element.symbol for element in reversed(Element._elements_by_symbol.values())}
    return np.array([known.get(number, "") for number in atomic_numbers.tolist()])
