"""Amber's files. Its topologies, chamber's included, come from the tables that OpenMM's or ParmEd's reader gives."""

import functools
import math
import tempfile
from typing import Any

import numpy as np

from openmmpotmap._files import open_text
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.elements import symbols_of
from openmmpotmap.readers.amber_frames import MdcrdFrames, NetCdfFrames, read_restart
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.libraries import PlainFile
from openmmpotmap.readers.structure import Structure, to_universe
from openmmpotmap.units import ANGSTROMS_PER_NM

# A file holds each charge times the root of its program's Coulomb constant, in kcal Å/mol.
_AMBER_SCALE = 18.2223
_CHARMM_SCALE = math.sqrt(332.0716)
_BOX_POINTER = 27

_PRMTOP = "prmtop parm7 parm prm7 top itp"
_NETCDF = "ncdf nc netcdf cdf"
TEXT = "mdcrd crd cor trj crds crdbox x"
RESTART = "restart inpcrd rst7 restrt rst ncrst ncrestrt rs res"


def _read_old_prmtop(path: str) -> Structure:
    plain = PlainFile(path)
    remedy = "cpptraj's parmwrite converts the old format to the present one"
    try:
        from parmed.amber import AmberFormat
    except ImportError:
        raise ValueError(
            f"{path}: topologies in Amber's old format need parmed; install it, or convert it: {remedy}"
        ) from None
    task = "read a structure in Amber's old format"
    return attempt(path, task, lambda: _build(path, AmberFormat(plain.name).parm_data, 1.0), remedy)


def _read_prmtop(path: str) -> Structure:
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
        raise refusal(
            "{}: Amber's AMOEBA topologies cannot be read; give a PDB file, with {system} or {forcefield}", path
        )
    scale = _CHARMM_SCALE if "CTITLE" in tables else _AMBER_SCALE
    return attempt(path, "read a structure", lambda: _build(path, tables, scale), remedy)


def _build(path: str, tables: dict[str, Any], scale: float) -> Structure:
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
    chains = np.array(tables["RESIDUE_CHAINID"], dtype=str)[residues] if has_chains else np.full(count, "")
    atoms = Atoms.from_columns(
        per_atom("ATOM_NAME", str),
        (residue_names, (residues + 1).astype(str), chains),
        () if numbers is None else symbols_of(numbers),
        bonds,
        None if radii is None else radii / ANGSTROMS_PER_NM,
        per_atom("MASS", float),
    )
    more = {"types": per_atom("AMBER_ATOM_TYPE", str), "masses": per_atom("MASS", float), "bonds": bonds}
    more = {name: values for name, values in more.items() if values is not None}
    universe = functools.partial(to_universe, atoms, "" if has_chains else "SYSTEM", **more)
    return Structure(path, count, charges, lambda: atoms, None, universe, stated_cell=_cell(tables))


def _cell(tables: dict[str, Any]) -> Array | None:
    """The file has one angle. Amber takes it for all three."""
    if len(tables.get("BOX_DIMENSIONS", ())) < 4 or int(tables["POINTERS"][_BOX_POINTER]) == 0:
        return None
    angle, *sides = map(float, tables["BOX_DIMENSIONS"][:4])
    if int(tables["POINTERS"][_BOX_POINTER]) == 2 and abs(angle - 109.47) < 0.01:
        angle = math.degrees(math.acos(-1 / 3))  # Some programs round it.
    return np.array([*sides, angle, angle, angle])


FORMATS = (
    Format(
        "",
        signature=rb"(?s)%(VERSION|FLAG).*ATOMIC_COORDS",
        refusal="the restart file of an AMOEBA run cannot be read; convert it to PDB",
    ),
    Format(_PRMTOP, _read_prmtop, fits=rb"(?s).*%FLAG", signature=rb"%(VERSION|FLAG)"),
    Format(_PRMTOP, _read_old_prmtop),
    Format(
        f"{_NETCDF} {RESTART}",
        fits=rb"\x89HDF",
        refusal="NetCDF 4 cannot be read; 'nccopy -k 2' converts it to Amber's usual kind",
    ),
    Format(RESTART, None, read_restart, signature=rb"(?s)CDF.*AMBERRESTART"),
    Format(_NETCDF, None, lambda path, _: NetCdfFrames(path), signature=rb"CDF"),
    Format(TEXT, None, read_restart, fits=rb".*\n *\d+( +\S+)*? *\r?\n"),
    Format(TEXT, None, MdcrdFrames),
)
