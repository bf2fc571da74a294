"""Calling other libraries' file readers, so that their failures name the file and their noise stays out."""

import bz2
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from typing import IO, Any, TypeVar

from openmmpotmap._optional import require
from openmmpotmap._warnings import PotentialMapWarning

_Result = TypeVar("_Result")
_SILENCING = threading.RLock()
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
# What these say is about the reader's code, not about the file.
_INNER_ERRORS = (
    LookupError,
    AttributeError,
    TypeError,
    StopIteration,
    AssertionError,
    NameError,
    UnicodeError,
    EOFError,
)
_INNER_WORDS = re.compile(
    "values to unpack|invalid literal|could not (convert|broadcast)|reshape|inhomogeneous|NoneType"
)


def warn(message: str) -> None:
    warnings.warn(message, PotentialMapWarning, stacklevel=3)


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def mdanalysis() -> Any:
    """The MDAnalysis module. Its warnings, about masses, time steps and the like, do not concern a map."""
    with warnings.catch_warnings(action="ignore"):
        module = require("MDAnalysis", "trajectories, topologies and selections")
    warnings.filterwarnings("ignore", module="MDAnalysis")
    return module


def check_readable(path: str) -> None:
    """Raise the operating system's own error, which is clearer than any reader's."""
    with open(path, "rb") as file:
        if not file.read(1):
            raise ValueError(f"{path}: the file is empty")


def open_bytes(path: str) -> IO[bytes]:
    """The file, decompressed as it is read."""
    file: IO[bytes] = _OPENERS.get(os.path.splitext(path.lower())[1], open)(path, "rb")
    return file


def open_text(path: str) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig", "replace")


def as_stream(text: str, name: str) -> Any:
    """For a reader of MDAnalysis."""
    return mdanalysis().lib.util.NamedStream(io.StringIO(text, newline=None), name)


class PlainFile:
    """For readers that need the name of an uncompressed file. A copy lasts as long as this object."""

    def __init__(self, path: str) -> None:
        self.name = path
        if path.lower().endswith(tuple(_OPENERS)):
            self._copy = tempfile.NamedTemporaryFile(prefix="potmap-")  # noqa: SIM115
            with open_bytes(path) as file:
                attempt(
                    path, f"decompress it into {tempfile.gettempdir()}", lambda: shutil.copyfileobj(file, self._copy)
                )
            self._copy.flush()
            self.name = self._copy.name


def attempt(path: str, task: str, function: Callable[[], _Result], remedy: str = "") -> _Result:
    """Call `function`. Readers raise every kind of exception for a bad file; each becomes a ValueError."""
    try:
        return function()
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        if remedy and (isinstance(error, _INNER_ERRORS) or _INNER_WORDS.search(cause) or not cause):
            cause = "it is cut off, damaged or laid out in another way"
        cause = cause or type(error).__name__
        # The error holds a half-built reader, whose destructor fails too. Python would print its traceback.
        _SILENCING.acquire()
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    sys.unraisablehook = hook
    _SILENCING.release()
    raise ValueError(f"{path}: cannot {task}: {cause}" + (f"; {remedy}" if remedy else ""))


def read_coordinates(path: str, function: Callable[[], _Result], task: str = "read coordinates") -> _Result:
    return attempt(path, task, function, "if its name misleads, give `format`; else convert it to DCD or XTC")
