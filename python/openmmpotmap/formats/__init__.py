"""Map files. The extension chooses the format."""

from __future__ import annotations

import contextlib
import gzip
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import check_writable
from openmmpotmap._types import PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.formats import cube, dx, mrc, npz
from openmmpotmap.formats.header import Header
from openmmpotmap.units import to_kelvins, unit_label, unit_size

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

_VIEWER_FORMATS = {
    ".dx": (dx.read, dx.write),
    ".dx.gz": (dx.read, dx.write_gzipped),
    ".mrc": (mrc.read, mrc.write),
    ".ccp4": (mrc.read, mrc.write),
    ".map": (mrc.read, mrc.write),
    ".cube": (cube.read, cube.write),
    ".cub": (cube.read, cube.write),
}
EXTENSIONS = (*_VIEWER_FORMATS, ".npz")


def extension_of(path: PathLike) -> str:
    """The entry of EXTENSIONS that `path` ends in, in any letter case. Raises ValueError if there is none."""
    with naming(path):
        return _extension_of(path)


def check_output(path: PathLike, units: str = "kT/e", temperature: Any = 300) -> None:
    """Raise now what `PotentialMap.save` would raise after the computing, and leave nothing behind.

    Raises:
        ValueError: The extension or the unit is unknown, or the temperature is not positive.
        OSError: The path cannot be written.
        ImportError: The format's library is not installed.
    """
    if _VIEWER_FORMATS.get(extension_of(path)) == (mrc.read, mrc.write):
        mrc.library()
    unit_size(units, temperature)
    check_writable(path)


def write(source: PotentialMap, path: PathLike, units: str, temperature: Any, comment: str) -> None:
    """See `PotentialMap.save`."""
    scale = 1 / unit_size(units, temperature)
    with naming(path):
        extension = _extension_of(path)
        _check_finite(source.values)
        if extension == ".npz":
            npz.write(source, path, comment)
        else:
            _VIEWER_FORMATS[extension][1](source, path, scale, Header(source, units, to_kelvins(temperature), comment))


def read(path: PathLike, units: str | None, temperature: Any) -> dict[str, Any]:
    """The arguments of the map that a file holds. See `PotentialMap.load`; errors name the file inside `naming`."""
    extension = _extension_of(path)
    if extension == ".npz":
        fields = npz.read(path)
    else:
        fields = _VIEWER_FORMATS[extension][0](path)
        kelvins = fields.pop("temperature", 300 if temperature is None else temperature)
        units = fields.pop("units", units)
        if units is None:
            units = "kT/e"
            message = f"{os.fspath(path)} does not state its unit; assuming {unit_label(units, kelvins)}"
            warnings.warn(message, PotentialMapWarning, stacklevel=3)
        fields["values"] *= unit_size(units, kelvins)
    _check_finite(fields["values"])
    return fields


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Turn a complaint about a file's contents into a ValueError that names the file."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise ValueError(f"{os.fspath(path)}: the file is truncated or damaged ({error})") from None
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _extension_of(path: PathLike) -> str:
    for extension in EXTENSIONS:
        if os.fspath(path).lower().endswith(extension):
            return extension
    raise ValueError(f"unknown extension for a map; use one of {', '.join(EXTENSIONS)}")


def _check_finite(values: Any) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{np.count_nonzero(~np.isfinite(values))} of the map's values are not finite")
