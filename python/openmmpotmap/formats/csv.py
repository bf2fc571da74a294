"""Profiles as CSV. The one header row carries the units, so that any CSV reader takes the file as it is."""

import os
from typing import Any, TextIO

from openmmpotmap._files import atomic_write
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.units import ANGSTROMS_PER_NM, unit_label, unit_size


def _format(profile: Profile, units: str, temperature: Any) -> str:
    """The whole file. The column of errors is absent below two blocks."""
    size, label = unit_size(units, temperature), unit_label(units, temperature)
    positions, means = profile.means()
    columns = {f"{profile.coordinate} (A)": positions * ANGSTROMS_PER_NM, f"potential ({label})": means / size}
    if (errors := profile.errors()) is not None:
        columns[f"standard error{'' if profile.radius is None else ' at most'} ({label})"] = errors / size
    rows = (",".join(f"{number:.9g}" for number in row) for row in zip(*columns.values(), strict=True))
    return "\n".join([",".join(columns), *rows, ""])


def write_profile(profile: Profile, path: PathLike | TextIO, units: str, temperature: Any) -> None:
    """See `PotentialMap.save_profile`."""
    contents = _format(profile, units, temperature)
    if isinstance(path, str | os.PathLike):
        with atomic_write(path) as file:
            file.write(contents.encode("ascii"))
    else:
        path.write(contents)
