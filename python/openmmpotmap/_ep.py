"""Starts the potmap-ep program that is installed inside this package."""

import json
import os
import signal
import subprocess
import sys
from typing import Any, NoReturn

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "potmap-ep")


def environment() -> dict[str, str]:
    """Return this process's environment, with the libraries of the OpenMM that Python imports on the search path."""
    from openmm.version import openmm_library_path

    folders = [openmm_library_path, os.path.join(openmm_library_path, "plugins"), os.environ.get("LD_LIBRARY_PATH")]
    return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def query(*arguments: str) -> dict[str, Any]:
    """Run potmap-ep and return its JSON object, verified or not. Raise RuntimeError if it gives none."""
    try:
        process = subprocess.run(
            [PROGRAM, *arguments, "--json"], env=environment(), capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise RuntimeError(f"potmap-ep cannot start: {error}") from error
    if process.returncode not in (0, 1) or not process.stdout:
        raise RuntimeError(process.stderr.strip() or f"potmap-ep ended with code {process.returncode}")
    report: dict[str, Any] = json.loads(process.stdout)
    return report


def main() -> NoReturn:
    """Become potmap-ep."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    try:
        os.execve(PROGRAM, ["potmap-ep", *sys.argv[1:]], environment())
    except OSError as error:
        sys.exit(f"potmap-ep: cannot start {PROGRAM}: {error.strerror}; reinstall openmm-potmap")
