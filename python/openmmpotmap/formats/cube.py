"""Gaussian cube files. Lengths are in Bohr."""

from typing import Any, TextIO

import numpy as np

from openmmpotmap._files import atomic_write, open_text
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.formats import header, text
from openmmpotmap.units import ANGSTROMS_PER_NM, BOHRS_PER_NM

# VMD misreads the file if the second line does not fit its buffer.
_HEADER_LENGTH = 1000


def write(source: MapData, path: PathLike, scale: float, description: header.Header) -> None:
    """Write `source.values * scale`."""

    def vector(nanometers: Array) -> str:
        return "".join(f" {length:16.10f}" for length in nanometers * BOHRS_PER_NM)

    title = source.content.replace("potential", "electrostatic potential").capitalize()
    lines = [
        f"{title} in {source.quantity.unit(description.units, description.temperature).label}",
        description.line(_HEADER_LENGTH),
        f"{1:5d}{vector(source.origin)}",
        *(f"{count:5d}{vector(row)}" for count, row in zip(source.shape, np.diag(source.spacing), strict=True)),
        # VMD and PyMOL refuse a file without atoms, so a dummy sits at the origin.
        f"{0:5d} {0:11.6f}{vector(source.origin)}",
    ]
    with atomic_write(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode("ascii"))
        file.writelines(text.format_values(source.values, scale, per_line=6, row_length=source.shape[2]))


def read(path: PathLike) -> dict[str, Any]:
    """The map's fields, with values in the file's unit."""
    with open_text(path) as file:
        fields = header.parse(file.readline(text.LONGEST_LINE) for _ in range(2))
        counts, vectors = zip(*(_read_row(file, number) for number in range(3, 7)), strict=True)
        num_atoms, shape = counts[0], [abs(count) for count in counts[1:]]
        text.check_shape(shape)
        if num_atoms < 0:
            raise ValueError("line 3: a negative number of atoms marks orbitals, not a potential")
        for number in range(7, 7 + num_atoms):
            _read_row(file, number)
        per_nm = ANGSTROMS_PER_NM if counts[1] < 0 else BOHRS_PER_NM  # A negative count is the format's mark for Å.
        fields["origin"] = np.array(vectors[0]) / per_nm
        fields["spacing"] = text.spacing_of(np.array(vectors[1:])) / per_nm
        fields["values"] = text.parse_values(file.read(), shape, 7 + num_atoms)
    return fields


def _read_row(file: TextIO, number: int) -> tuple[int, list[float]]:
    line = file.readline(text.LONGEST_LINE)
    if not line:
        raise ValueError(f"the file is empty or truncated: line {number} of its header is missing")
    try:
        count, x, y, z = line.split()[:4]
        return int(count), [float(x), float(y), float(z)]
    except ValueError:
        raise ValueError(f"line {number}: a cube header needs a whole number and three numbers here") from None
