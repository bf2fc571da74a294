"""Map files. The extension chooses the format."""

from __future__ import annotations

import collections
import contextlib
import gzip
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from openmmpotmap._files import check_writable
from openmmpotmap._types import PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis.data import MapData
from openmmpotmap.formats import cube, dx, mrc, npz
from openmmpotmap.formats.header import Header
from openmmpotmap.units import Quantity, check_units, to_kelvins, unit_label, unit_size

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
# The characters of a group's name that go into a file's name.
_LONGEST_NAME = 40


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


def write(source: MapData, path: PathLike, units: str, temperature: Any, comment: str) -> None:
    """See `PotentialMap.save`."""
    unit = source.quantity.unit(units, temperature)
    with naming(path):
        extension = _extension_of(path)
        _check_finite(source.values)
        if extension == ".npz":
            npz.write(source, path, comment)
        else:
            header = Header(source, unit.name, to_kelvins(temperature), comment)
            _VIEWER_FORMATS[extension][1](source, path, 1 / unit.size, header)


def group_paths(path: PathLike, channels: Sequence[tuple[str, str]]) -> list[str]:
    """Where the maps of these (group, quantity) go beside `path`, as in map.water.potential.dx; none for .npz."""
    extension, whole = extension_of(path), os.fspath(path)
    stem, ending = whole[: -len(extension)], whole[-len(extension) :]
    safe = {name: re.sub(r"[^\w+-]", "_", name)[:_LONGEST_NAME] for name, _ in channels}
    # Some file systems do not tell Ca from CA.
    uses = collections.Counter(word.casefold() for word in safe.values())
    for number, (name, word) in enumerate(safe.items(), 1):
        safe[name] = word if uses[word.casefold()] == 1 else f"{word}.{number}"
    return [] if extension == ".npz" else [f"{stem}.{safe[name]}.{quantity}{ending}" for name, quantity in channels]


def write_groups(source: MapData, path: PathLike, units: str, temperature: Any, comment: str) -> list[str]:
    """See `PotentialMap.save_groups`."""
    check_units(units, temperature)
    maps = {(name, str(key)): item for name, group in source.groups.items() for key, item in group.maps().items()}
    paths = group_paths(path, list(maps))
    for item, target in zip(maps.values(), paths, strict=False):
        write(item, target, units if units in item.quantity.unit_names else "kT/e", temperature, comment)
    return paths


def read(path: PathLike, units: str | None, temperature: Any, kind: type[MapData] = MapData) -> dict[str, Any]:
    """Arguments for a map of the class `kind`. See `PotentialMap.load`; errors name the file inside `naming`."""
    extension = _extension_of(path)
    if extension == ".npz":
        fields = npz.read(path, kind)
    else:
        fields = _VIEWER_FORMATS[extension][0](path)
        kelvins = fields.pop("temperature", 300 if temperature is None else temperature)
        usual = fields.pop("usual_units", None)
        units = fields.pop("units", units)
        if units is None:
            units = usual or "kT/e"
            message = f"{os.fspath(path)} does not state its unit; assuming {unit_label(units, kelvins)}"
            if usual is None and extension in (".cube", ".cub"):
                message += ", though quantum chemistry programs write hartree/e"
            warnings.warn(message, PotentialMapWarning, stacklevel=3)
        fields["values"] *= fields.get("quantity", Quantity.POTENTIAL).unit(units, kelvins).size
    _check_finite(fields["values"])
    for group in fields.get("groups", {}).values():
        for item in group.maps().values():
            _check_finite(item.values)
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
