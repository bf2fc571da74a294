"""The ``potmap`` command.

Each subcommand is a module here with ``add_arguments(parser)`` and ``run(arguments)``, or else a study. The first line
of the module's docstring is its summary in ``potmap --help``, and the whole docstring its description. Only the one
that was asked for is imported. It reports a fault by raising: see ``errors``.
"""

import argparse
import ast
import importlib
import importlib.util
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from openmmpotmap.cli.errors import BAD_INPUT, run_reporting
from openmmpotmap.registry import STUDIES

# In the order that --help lists them, after the studies.
_SUBCOMMANDS = ("compare", "map", "merge", "diff", "info", "plot", "profile", "devices", "cutcp")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message} (see '{self.prog} --help')\n")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("potmap", version("openmm-potmap"))
        parser.exit()


def _docstring(module: str) -> str:
    """Without importing it, which would load NumPy and OpenMM."""
    spec = importlib.util.find_spec(module)
    assert spec is not None and spec.origin is not None
    return ast.get_docstring(ast.parse(Path(spec.origin).read_bytes())) or ""


def _build_parser(chosen: str | None) -> argparse.ArgumentParser:
    # Without abbreviations, a new option can never break a script that shortened an old one.
    parser = _Parser(prog="potmap", description="Time-averaged electrostatic potential maps.", allow_abbrev=False)
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in (*STUDIES, *_SUBCOMMANDS):
        description = _docstring(f"openmmpotmap.{'studies' if name in STUDIES else 'cli'}.{name}")
        summary = description.partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=description, allow_abbrev=False)
        subparser.set_defaults(command=name)
        if name == chosen:
            module = importlib.import_module(f"{__name__}.{'study' if name in STUDIES else name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Some terminals have no Å.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else list(argv)

    def run() -> None:
        arguments = _build_parser(words[0] if words else None).parse_args(words)
        arguments.run(arguments)

    return run_reporting(run)
