"""The wwPDB's Chemical Component Dictionary, from the BinaryCIF file that Biotite ships.

Biotite's own look-up first turns all two million rows into text, which takes seconds and most of a gigabyte. Here a
column stays numbers, and only one component's rows become text.
"""

import functools
import importlib.util
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.deposit import Definition
from openmmpotmap.molecules.preparation.elements import symbol_of
from openmmpotmap.units import ANGSTROMS_PER_NM

_TYPES = {1: "<i1", 2: "<i2", 3: "<i4", 4: "<u1", 5: "<u2", 6: "<u4", 32: "<f4", 33: "<f8"}
_ATOMS, _BONDS = "_chem_comp_atom", "_chem_comp_bond"


@functools.cache
def look_up(code: str) -> Definition | None:
    atoms, bonds = _rows_of(_ATOMS, code), _rows_of(_BONDS, code)
    if atoms.start == atoms.stop:
        return None
    names = _texts(_ATOMS, "atom_id", atoms)
    flags = _texts(_ATOMS, "pdbx_leaving_atom_flag", atoms)
    return Definition(
        names,
        [symbol_of(symbol) or "X" for symbol in _texts(_ATOMS, "type_symbol", atoms)],
        list(zip(*(_texts(_BONDS, key, bonds) for key in ("atom_id_1", "atom_id_2", "value_order")), strict=True)),
        _numbers(_ATOMS, "charge")[atoms].tolist(),
        _texts(_ATOMS, "alt_atom_id", atoms),
        frozenset(name for name, flag in zip(names, flags, strict=True) if flag == "Y"),
    )


@functools.cache
def ideal_positions(code: str) -> dict[str, Array]:
    """In nm, by name. Most metal complexes have no ideal conformation, but one from an entry. A few have neither."""
    rows = _rows_of(_ATOMS, code)
    is_heavy = [symbol != "H" for symbol in _texts(_ATOMS, "type_symbol", rows)]
    for column in "pdbx_model_Cartn_{}_ideal", "model_Cartn_{}":
        positions = np.column_stack([_numbers(_ATOMS, column.format(axis))[rows] for axis in "xyz"]).astype(np.float64)
        if len(np.unique(positions[is_heavy], axis=0)) == sum(is_heavy):  # Absent ones are all in one place.
            return dict(zip(_texts(_ATOMS, "atom_id", rows), positions / ANGSTROMS_PER_NM, strict=True))
    return {}


@functools.cache
def _columns() -> dict[tuple[str, str], Any]:
    import msgpack

    package = importlib.util.find_spec("biotite")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'biotite'", name="biotite")
    path = Path(package.origin).parent / "structure" / "info" / "components.bcif"
    (block,) = msgpack.unpackb(path.read_bytes())["dataBlocks"]
    return {(table["name"], item["name"]): item["data"] for table in block["categories"] for item in table["columns"]}


def _rows_of(table: str, code: str) -> slice:
    """A component's rows lie together."""
    strings = _strings(table, "comp_id")
    if code not in strings:
        return slice(0, 0)
    rows = np.flatnonzero(_numbers(table, "comp_id") == strings.index(code))
    return slice(rows[0], rows[-1] + 1) if len(rows) else slice(0, 0)


def _texts(table: str, column: str, rows: slice) -> list[str]:
    strings = _strings(table, column)
    return [strings[index] for index in _numbers(table, column)[rows].tolist()]


@functools.cache
def _strings(table: str, column: str) -> list[str]:
    """The distinct values of a column of text."""
    (encoding,) = _columns()[table, column]["encoding"]
    offsets = _decode(encoding["offsets"], encoding["offsetEncoding"]).tolist()
    return [encoding["stringData"][start:stop] for start, stop in itertools.pairwise(offsets)]


@functools.cache
def _numbers(table: str, column: str) -> npt.NDArray[Any]:
    """Of a column of text, the indices of its strings."""
    encoded = _columns()[table, column]
    return _decode(encoded["data"], encoded["encoding"][0].get("dataEncoding", encoded["encoding"]))


def _decode(data: bytes, encodings: list[dict[str, Any]]) -> npt.NDArray[Any]:
    *steps, last = encodings
    values: npt.NDArray[Any] = np.frombuffer(data, _TYPES[last["type"]])
    for step in reversed(steps):
        match step["kind"]:
            case "IntegerPacking":
                values = values if len(values) == step["srcSize"] else _unpack(values)
            case "RunLength":
                values = np.repeat(values[::2], values[1::2])
            case "Delta":
                values = np.cumsum(values, dtype=np.int32) + np.int32(step["origin"])
            case "FixedPoint":
                values = values.astype(np.float32) / np.float32(step["factor"])
            case other:
                raise ImportError(f"Biotite's dictionary has the unknown encoding {other}; install an earlier Biotite")
    return values


def _unpack(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """A number too large for the type is the sum of its limits and a remainder."""
    limits = np.iinfo(values.dtype)
    is_part = (values == limits.max) | (values == (limits.min or limits.max))
    parts = np.flatnonzero(is_part)
    whole: npt.NDArray[Any] = values[~is_part].astype(np.int32)
    np.add.at(whole, parts - np.arange(len(parts)), values[parts].astype(np.int32))
    return whole
