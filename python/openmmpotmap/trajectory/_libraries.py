"""Calling other libraries' file readers, so that their failures name the file and their noise stays out."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from openmmpotmap._optional import require

_Result = TypeVar("_Result")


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


def extension_of(path: str) -> str:
    """The extension in lower case, without that of a compression."""
    return os.path.splitext(path.lower().removesuffix(".gz").removesuffix(".bz2"))[1]


@contextlib.contextmanager
def _ignoring_destructors() -> Iterator[None]:
    """The destructor of a half-built reader fails too, and Python would print its traceback."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        yield
    finally:
        sys.unraisablehook = hook


def attempt(path: str, task: str, function: Callable[[], _Result]) -> _Result:
    """Call `function`. Readers raise every kind of exception for a bad file; each becomes a ValueError."""
    with _ignoring_destructors():
        try:
            return function()
        except (MemoryError, ImportError):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:300] or type(error).__name__
    raise ValueError(f"{path}: cannot {task}: {cause}")
