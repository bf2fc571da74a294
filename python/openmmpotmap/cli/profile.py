"""Write a map's profile along an axis, inside a cylinder or radially, as CSV.

If the map has errors they fill a third column, and a summary of convergence goes to standard error.
"""

import argparse
import sys

from . import _map_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's options."""
    parser.add_argument("-o", "--output", metavar="OUT", help="a .csv or .txt file (default: standard output)")
    parser.add_argument("--axis", choices=list("xyzr"), default="z", help="r averages over shells (default: z)")
    _map_input.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the profile."""
    from openmmpotmap._files import check_writable

    if arguments.output is not None:
        # This also keeps a slip of the hand from replacing a map.
        if not arguments.output.lower().endswith((".csv", ".txt")):
            raise ValueError(f"{arguments.output}: unknown extension for a profile; use .csv or .txt")
        check_writable(arguments.output)
    source = _map_input.load(arguments)
    source.save_profile(arguments.output or sys.stdout, arguments.axis, **_map_input.profile_options(arguments))
    if (convergence := source.convergence()) is not None:
        print(convergence, file=sys.stderr)
