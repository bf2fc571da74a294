"""Map files. The extension chooses the format."""

import os
from typing import Any

from openmmpotmap._files import check_writable
from openmmpotmap._types import PathLike
from openmmpotmap.units import unit_size

EXTENSIONS = (".dx", ".dx.gz", ".mrc", ".ccp4", ".map", ".cube", ".cub", ".npz")


def extension_of(path: PathLike) -> str:
    """The entry of EXTENSIONS that `path` ends in, in any letter case. Raises ValueError if there is none."""
    name = os.fspath(path)
    for extension in EXTENSIONS:
        if name.lower().endswith(extension):
            return extension
    raise ValueError(f"{name}: unknown extension for a map; use one of {', '.join(EXTENSIONS)}")


def check_output(path: PathLike, units: str = "kT/e", temperature: Any = 300) -> None:
    """Raise now what `PotentialMap.save` would raise after the computing, and leave nothing behind.

    Raises:
        ValueError: The extension or the unit is unknown, or the temperature is not positive.
        OSError: The path cannot be written.
    """
    extension_of(path)
    unit_size(units, temperature)
    check_writable(path)
