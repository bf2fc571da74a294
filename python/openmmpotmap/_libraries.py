"""Calling other libraries, so that their failures name the file and their noise stays out."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from openmmpotmap.messages import from_engine, joined, refusal

_Result = TypeVar("_Result")
_SILENCING = threading.RLock()

# What these say is about the reader's code, not about the file.
_INNER = LookupError, AttributeError, TypeError, StopIteration, AssertionError, NameError, UnicodeError, EOFError


def mdanalysis() -> Any:
    """The MDAnalysis module. Its warnings, about masses, time steps and the like, do not concern a map."""
    with warnings.catch_warnings(action="ignore"):
        import MDAnalysis
    warnings.filterwarnings("ignore", module="MDAnalysis")
    return MDAnalysis


def attempt(path: str, task: str, function: Callable[[], _Result], remedy: str = "") -> _Result:
    """Call `function`. Readers raise every kind of exception for a bad file; each becomes a ValueError."""
    try:
        return function()
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        if remedy and (isinstance(error, _INNER) or not cause):
            cause = "it is cut off, damaged or laid out in another way"
        cause = cause or type(error).__name__
        # The error holds a half-built reader, whose destructor fails too. Python would print its traceback.
        _SILENCING.acquire()
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    sys.unraisablehook = hook
    _SILENCING.release()
    raise ValueError(joined("; ", [f"{path}: cannot {task}: {cause}", remedy]))


@contextlib.contextmanager
def blaming_input(prefix: str = "") -> Iterator[None]:
    """For calls in which the Force does nothing but check its settings."""
    import openmm

    try:
        yield
    except openmm.OpenMMException as error:
        raise refusal("{}{}", prefix, from_engine(error)) from None
