"""OpenDX scalar grids, in the dialect that APBS, VMD, PyMOL and ChimeraX share. Lengths are in Å."""

import gzip
import re
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from openmmpotmap._files import atomic_write, open_text
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.formats import header, text
from openmmpotmap.units import ANGSTROMS_PER_NM

_TRAILER = b"""attribute "dep" string "positions"
object "potential" class field
component "positions" value 1
component "connections" value 2
component "data" value 3
"""


def write(source: MapData, path: PathLike, scale: float, description: header.Header) -> None:
    """Write `source.values * scale`."""
    with atomic_write(path) as file:
        file.writelines(_chunks(source, scale, description))


def write_gzipped(source: MapData, path: PathLike, scale: float, description: header.Header) -> None:
    """Write `source.values * scale`, compressed."""
    # Digits are nearly random: higher levels take longer and save little.
    with atomic_write(path) as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as compressed:
        compressed.writelines(_chunks(source, scale, description))


def _chunks(source: MapData, scale: float, description: header.Header) -> Iterator[bytes]:
    def vector(nanometers: Array) -> str:
        return " ".join(f"{length:.12e}" for length in nanometers * ANGSTROMS_PER_NM)

    counts = " ".join(map(str, source.shape))
    lines = [
        *(f"# {entry}" for entry in description.entries()),
        f"object 1 class gridpositions counts {counts}",
        f"origin {vector(source.origin)}",
        *(f"delta {vector(row)}" for row in np.diag(source.spacing)),
        f"object 2 class gridconnections counts {counts}",
        f"object 3 class array type double rank 0 items {source.values.size} data follows",
    ]
    yield "".join(f"{line}\n" for line in lines).encode("ascii")
    yield from text.format_values(source.values, scale, per_line=3)
    yield _TRAILER


def read(path: PathLike) -> dict[str, Any]:
    """The map's fields, with values in the file's unit."""
    with open_text(path) as file:
        return _read(file)


def _read(file: TextIO) -> dict[str, Any]:
    comments, geometry, num_lines = _read_header(file)
    if [len(rows) for rows in geometry.values()] != [1, 1, 3]:
        raise ValueError("a DX header needs one 'gridpositions counts' line, one 'origin' and three 'delta' lines")
    shape = [int(count) for count in geometry["counts"][0]]
    text.check_shape(shape)
    fields = header.parse(comments)
    fields["origin"] = np.array(geometry["origin"][0]) / ANGSTROMS_PER_NM
    fields["spacing"] = text.spacing_of(np.array(geometry["delta"])) / ANGSTROMS_PER_NM
    fields["values"] = text.parse_values(_without_trailer(file.read()), shape, num_lines + 1)
    return fields


def _read_header(file: TextIO) -> tuple[list[str], dict[str, list[list[float]]], int]:
    """The comments, the numbers of each line of geometry, and the count of lines up to the first value."""
    comments = []
    geometry: dict[str, list[list[float]]] = {"counts": [], "origin": [], "delta": []}
    for number, raw in enumerate(iter(lambda: file.readline(text.LONGEST_LINE), ""), 1):
        line = raw.strip()
        words = line.lower().split()
        if line.startswith("#"):
            comments.append(line[1:])
        elif words[-2:] == ["data", "follows"]:
            if {"binary", "ieee", "msb", "lsb"} & set(words) or re.search(r"\brank\s+[1-9]", line):
                raise ValueError(f"line {number}: only scalar values written as text can be read")
            return comments, geometry, number
        elif found := re.match(r"(?:object.*\bgridpositions\s+(counts)|(origin|delta))\b(.*)", line.lower()):
            kind = found[1] or found[2]
            try:
                x, y, z = map(int if kind == "counts" else float, found[3].split())
            except ValueError:
                raise ValueError(f"line {number}: '{kind}' must be followed by three numbers") from None
            geometry[kind].append([x, y, z])
        elif words and words[0] not in ("object", "attribute"):
            raise ValueError(f"line {number}: {line[:40]!r} does not belong in a DX header")
    raise ValueError("the file is empty or truncated: its header does not end in 'data follows'")


def _without_trailer(body: str) -> str:
    # The trailer is a few short lines, so only the end is searched.
    trailer = re.compile(r"^[ \t]*(attribute|object|component|end|#)", re.MULTILINE | re.IGNORECASE)
    found = trailer.search(body, max(len(body) - text.LONGEST_LINE, 0))
    return body if found is None else body[: found.start()]
