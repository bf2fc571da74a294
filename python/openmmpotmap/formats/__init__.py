"""Map files. The extension chooses the format."""

import collections
import contextlib
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from openmmpotmap._files import check_writable
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.formats import cube, dx, mrc, npz
from openmmpotmap.formats.header import Header
from openmmpotmap.messages import warn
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
    for extension in EXTENSIONS:
        if os.fspath(path).lower().endswith(extension):
            return extension
    raise ValueError(f"{os.fspath(path)}: unknown extension for a map; use one of {', '.join(EXTENSIONS)}")


def marked(path: str, mark: str) -> str:
    """With the mark before the extension."""
    stem = len(path) - len(extension_of(path))
    return path[:stem] + mark + path[stem:]


def check_output(path: PathLike, units: str = "kT/e", temperature: Any = 300) -> None:
    """Raise now what `PotentialMap.save` would raise after the computing, and leave nothing behind.

    Raises:
        ValueError: The extension or the unit is unknown, or the temperature is not positive.
        OSError: The path cannot be written.
    """
    extension_of(path)
    unit_size(units, temperature)
    check_writable(path)


def write(source: MapData, path: PathLike, units: str = "kT/e", temperature: Any = 300, *, comment: str = "") -> None:
    """Write the map. If this fails, an existing file is untouched.

    Args:
        path: Ends in .dx, .dx.gz, .mrc, .ccp4, .map, .cube, .cub or .npz. Only .npz keeps errors and groups.
        units: "kT/e", "V", "mV", "kJ/mol/e", "kcal/mol/e", "e/A" or "hartree/e". A density is in "e/A^3" or
            "1/A^3" unless "e/nm^3", "1/nm^3" or "M" is given. An .npz file is always in the map's own unit.
        temperature: The T of kT/e, in K.
        comment: Text for the header.
    """
    unit, extension = source.quantity.unit(units, temperature), extension_of(path)
    with naming(path):
        _check_finite(source.values)
        if extension == ".npz":
            npz.write(source, path, comment)
        else:
            header = Header(source, unit.name, to_kelvins(temperature), comment)
            _VIEWER_FORMATS[extension][1](source, path, 1 / unit.size, header)


def group_paths(path: PathLike, channels: Sequence[tuple[str, str]]) -> list[str]:
    """Where the maps of these (group, quantity) go beside `path`, as in map.water.potential.dx; none for .npz."""
    if extension_of(path) == ".npz":
        return []
    safe = {name: re.sub(r"[^\w+-]", "_", name)[:_LONGEST_NAME] for name, _ in channels}
    # Some file systems do not tell Ca from CA.
    uses = collections.Counter(word.casefold() for word in safe.values())
    for number, (name, word) in enumerate(safe.items(), 1):
        safe[name] = word if uses[word.casefold()] == 1 else f"{word}.{number}"
    return [marked(os.fspath(path), f".{safe[name]}.{quantity}") for name, quantity in channels]


def write_groups(
    source: MapData, path: PathLike, units: str = "kT/e", temperature: Any = 300, *, comment: str = ""
) -> list[str]:
    """Write each map of each group beside `path`, as in map.water.potential.dx, and return the paths.

    For an .npz file, which holds the groups itself, this writes nothing. The arguments are those of `save`; maps
    that `units` does not suit are written in their default unit.
    """
    check_units(units, temperature)
    maps = {(name, str(key)): item for name, group in source.groups.items() for key, item in group.maps().items()}
    paths = group_paths(path, list(maps))
    for item, target in zip(maps.values(), paths, strict=False):
        write(item, target, units if units in item.quantity.unit_names else "kT/e", temperature, comment=comment)
    return paths


def read(kind: type[Map], path: PathLike, units: str | None, temperature: Any) -> Map:
    extension = extension_of(path)
    with naming(path):
        result = npz.read(path, kind) if extension == ".npz" else kind(**_read_fields(path, units, temperature))
        for item in result.channels():
            _check_finite(item.values)
    return result


def _read_fields(path: PathLike, units: str | None, temperature: Any) -> dict[str, Any]:
    fields = _VIEWER_FORMATS[extension := extension_of(path)][0](path)
    kelvins = fields.pop("temperature", 300 if temperature is None else temperature)
    usual = fields.pop("usual_units", None)
    units = fields.pop("units", units)
    if units is None:
        units = usual or "kT/e"
        message = f"{os.fspath(path)} does not state its unit; assuming {unit_label(units, kelvins)}"
        if usual is None and extension in (".cube", ".cub"):
            message += ", though quantum chemistry programs write hartree/e"
        warn(message, 4)
    fields["values"] *= fields.get("quantity", Quantity.POTENTIAL).unit(units, kelvins).size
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


def _check_finite(values: Any) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{np.count_nonzero(~np.isfinite(values))} of the map's values are not finite")
