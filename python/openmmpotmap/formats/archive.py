"""NumPy archives with a description in JSON, which load whole or not at all."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._files import atomic_write
from openmmpotmap._types import PathLike

Arrays = dict[str, npt.NDArray[Any]]


def write_archive(path: PathLike, description: Mapping[str, Any], arrays: Mapping[str, npt.NDArray[Any]]) -> None:
    """Write the arrays, and the description with a list of them. Compression saves little, except on bytes."""
    text = json.dumps({**description, "arrays": list(arrays)}, default=lambda number: number.item())
    members: dict[str, Any] = {"description": text, **arrays}
    has_bytes = any(array.dtype == np.uint8 for array in arrays.values())
    with atomic_write(path) as file:
        (np.savez_compressed if has_bytes else np.savez)(file, **members)


def read_format(path: PathLike) -> str:
    """What the description calls the format; empty if that cannot be read."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return str(json.loads(str(archive["description"]))["format"])
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, RuntimeError, EOFError):
        return ""


def read_archive(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    """The description, empty if there is none, and the arrays. Damage raises what `formats.naming` explains."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip is not None
                # NumPy alone would skip the checksum of an array whose header is damaged.
                if (damaged := archive.zip.testzip()) is not None:
                    raise zipfile.BadZipFile(f"{damaged} is corrupt")
                # A wrong length in the zip's directory turns the entries that follow into a comment.
                if any(member.comment for member in archive.zip.infolist()):
                    raise zipfile.BadZipFile("its directory is corrupt")
                description = json.loads(str(archive["description"])) if "description" in archive else None
                if not isinstance(description, dict):
                    return {}, {}
                arrays = {name: archive[name] for name in archive if name != "description"}
        except (RuntimeError, OSError) as error:  # How zipfile takes corrupt flags and offsets.
            raise zipfile.BadZipFile(error) from None
    if missing := [name for name in description.pop("arrays", ()) if name not in arrays]:
        raise ValueError(f"the archive is incomplete: it lacks {', '.join(missing)}")
    return description, arrays
