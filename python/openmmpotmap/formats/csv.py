"""Tables as CSV. The one header row carries the units, so that any CSV reader takes the file as it is."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from openmmpotmap._files import atomic_write
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.errors import ProfileValues
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.units import ANGSTROMS_PER_NM


def write_table(path: PathLike | TextIO, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write equally long columns of numbers or text under their titles, to a path or an open text file."""
    contents = io.StringIO()
    rows = [columns.keys(), *zip(*columns.values(), strict=True)]
    csv.writer(contents, lineterminator="\n").writerows([_cell(item) for item in row] for row in rows)
    if isinstance(path, str | os.PathLike):
        with atomic_write(path) as file:
            file.write(contents.getvalue().encode("utf-8", "backslashreplace"))
    else:
        path.write(contents.getvalue())


def _cell(item: Any) -> str:
    if not isinstance(item, str):
        return str(item) if hasattr(type(item), "__index__") else f"{item:.9g}"
    # A spreadsheet would run text that starts like a formula.
    return f"'{item}" if item.lstrip().startswith(("=", "+", "-", "@")) or item.startswith(("\t", "\r")) else item


def write_curve(
    source: MapData,
    path: PathLike | TextIO,
    axis: str | int = "z",
    *,
    radius: Any = None,
    center: Any = None,
    units: str = "kT/e",
    temperature: Any = 300,
) -> None:
    """Write `profile` and its errors as CSV, in Å and `units`, to a path or an open text file."""
    profile, unit = Profile.of(source.grid, axis, radius, center), source._shown_unit(units, temperature)
    curve = ProfileValues.of(source, profile)
    name = source.content + ("" if source.group is None else f" of {source.group}")
    columns = {
        f"{profile.coordinate} (A)": curve.positions * ANGSTROMS_PER_NM,
        f"{name} ({unit.label})": curve.means / unit.size,
    }
    if curve.errors is not None:
        columns[f"standard error{' at most' * curve.is_bound} ({unit.label})"] = curve.errors / unit.size
    write_table(path, columns)
