"""Write a map's profile along an axis, inside a cylinder or radially, as CSV.

If the map has errors they fill a third column, and a summary of convergence goes to standard error.
"""

import argparse
import sys

from openmmpotmap._files import check_writable
from openmmpotmap.cli import _map_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="a .csv or .txt file (default: standard output)")
    add("--axis", choices=list("xyzr"), help="r averages over shells (default: z, or the axis of a plane average)")
    _map_input.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output is not None:
        # This also keeps a slip of the hand from replacing a map.
        if not arguments.output.lower().endswith((".csv", ".txt")):
            raise ValueError(f"{arguments.output}: unknown extension for a profile; use .csv or .txt")
        check_writable(arguments.output)
    source = _map_input.load(arguments)
    axis = arguments.axis or ("z" if source.grid.plane_axis is None else "xyz"[source.grid.plane_axis])
    options = _map_input.profile_options(arguments)
    source.save_profile(arguments.output or sys.stdout, axis, **options)
    if (convergence := source.convergence(profile=axis, **options)) is not None:
        print(convergence, file=sys.stderr)
