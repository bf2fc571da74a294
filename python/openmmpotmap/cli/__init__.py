"""The ``potmap`` command.

Each subcommand is a module with ``add_arguments(parser)`` and ``run(arguments)``. The first line of its docstring is
its summary in ``potmap --help``, and the whole docstring its description. All of them are imported to build the
parser, so they import NumPy, OpenMM and the rest of the package inside ``run``. They report a fault by raising: see
``errors``.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import errors

_SUBCOMMANDS: tuple[str, ...] = (
    # One a line, in the order that --help lists them.
    "surface",
    "membrane",
    "field",
    "map",
    "merge",
    "diff",
    "info",
    "plot",
    "profile",
    "devices",
    "cutcp",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(errors.BAD_INPUT, f"{self.prog}: error: {message} (see '{self.prog} --help')\n")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("potmap", version("openmm-potmap"))
        parser.exit()


def _build_parser() -> argparse.ArgumentParser:
    # Without abbreviations, a new option can never break a script that shortened an old one.
    parser = _Parser(prog="potmap", description="Time-averaged electrostatic potential maps.", allow_abbrev=False)
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _SUBCOMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        description = module.__doc__ or name
        summary = description.splitlines()[0]
        subparser = subparsers.add_parser(name, help=summary, description=description, allow_abbrev=False)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Some terminals have no Å.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    return errors.run_reporting(lambda: arguments.run(arguments))
