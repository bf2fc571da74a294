"""Write a map's profile along an axis, inside a cylinder or radially, as CSV.

If the map has errors they fill a third column, and a summary of convergence goes to standard error.
"""

import argparse
import sys

from openmmpotmap._files import check_writable
from openmmpotmap.cli import _map_input
from openmmpotmap.messages import warn
from openmmpotmap.results.map import PotentialMap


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
    unshifted = _map_input.load_unshifted(arguments)
    source = written = _map_input.zero(unshifted, arguments)
    _map_input.give_warnings(source)
    axis = arguments.axis or ("z" if source.grid.plane_axis is None else "xyz"[source.grid.plane_axis])
    if source.errors_are_bounds and not unshifted.errors_are_bounds and axis != "r" and arguments.radius is None:
        written = _with_unshifted_errors(source, unshifted, axis, arguments)
    options = _map_input.profile_options(arguments)
    written.save_profile(arguments.output or sys.stdout, axis, **options)
    if (convergence := source.convergence(profile=axis, **options)) is not None:
        print(convergence, file=sys.stderr)


def _with_unshifted_errors(
    source: PotentialMap, unshifted: PotentialMap, axis: str, arguments: argparse.Namespace
) -> PotentialMap:
    """Scripts read the column of fixed blocks' plane errors by its title, so it stays, with a word on what it lacks."""

    bound, plain = source.profile_error(axis), unshifted.profile_error(axis)
    if bound is not None and plain is not None:
        unit = source.quantity.unit(arguments.units, arguments.temperature)
        message = (
            f"the errors are too small: they leave out that of the zero, which adds up to "
            f"{(bound - plain).max() / unit.size:.2g} {unit.label}; --samples-per-block auto gives exact ones"
        )
        warn(message)
    return source._replace(blocks=unshifted.blocks)
