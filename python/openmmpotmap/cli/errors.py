"""Turns exceptions and warnings into single lines on standard error, and chooses the exit code."""

import errno
import functools
import os
import sys
import traceback
import warnings
from collections.abc import Callable

from openmmpotmap.messages import Either, EngineName, Keyword, Message, message_of
from openmmpotmap.options import declarations, flag_of
from openmmpotmap.trajectory.options import MapOptions

DONE = 0
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130  # What a shell reports for Ctrl-C.

_BAD_PATH_ERRORS = (
    *(errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL),
    *(errno.EACCES, errno.EPERM, errno.EROFS),
)


_CONSTANTS = {f"{word.title()}Range": f"--range {word}" for word in ("full", "short")}
_CONSTANTS |= {word.title(): f"--algorithm {word}" for word in ("direct", "mesh")}


def in_flags(text: str) -> str:
    return text.spelled(_spell) if isinstance(text, Message) else text


def _spell(part: object) -> object:
    if isinstance(part, Either):
        return part.command
    if isinstance(part, Keyword):
        return next((row.flag for name, _, row in declarations(MapOptions) if name == part.name), flag_of(part.name))
    if isinstance(part, EngineName):
        flags = [str(row.flag) for *_, row in declarations(MapOptions) if part.name in (row.setter, row.stands_for)]
        if words := " or ".join(flags) or _CONSTANTS.get(part.name):
            return "give " * part.is_advised + words
    return part


def _say(kind: str, message: object) -> None:
    # One write, so that the lines of MPI ranks do not interleave.
    sys.stderr.write(f"potmap: {kind}: {' '.join(str(message).splitlines())}\n")
    sys.stderr.flush()


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory; a coarser or smaller grid needs less"
    return in_flags(message_of(error)) or type(error).__name__


def exit_code(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    is_bad_path = isinstance(error, OSError) and error.errno in _BAD_PATH_ERRORS
    return BAD_INPUT if is_bad_path or isinstance(error, ValueError) else FAILED


def report(error: BaseException, prefix: str = "") -> int:
    """Print the error's line and return its exit code. POTMAP_TRACEBACK=1 adds the traceback."""
    if os.environ.get("POTMAP_TRACEBACK") == "1":
        traceback.print_exception(error)
    if isinstance(error, KeyboardInterrupt):
        _say("interrupted", prefix + (str(error) or "nothing was written"))
    else:
        _say("error", prefix + describe(error))
    return exit_code(error)


def run_reporting(command: Callable[[], object]) -> int:
    """Run a subcommand. ValueError and a path that cannot be used are bad input; any other exception is a failure."""
    # A result keeps the warnings that were given while it was made, and gives them again when it is shown.
    warn_once = functools.cache(functools.partial(_say, "warning"))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn_once(in_flags(message_of(message)))
        try:
            command()
        except SystemExit as stop:  # All has been said.
            return int(stop.code or 0)
        except (Exception, KeyboardInterrupt) as error:
            return report(error)
    return DONE
