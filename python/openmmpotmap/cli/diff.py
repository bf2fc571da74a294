"""Subtract map B from map A, and find the points where they differ beyond their errors.

If both are .npz files with errors, a second map holds the difference where it is significant and 0 elsewhere. To
compare a mutant with its wild type, make both with the same --align and --reference, and the second with --like.
"""

import argparse
import warnings

from . import _map_input
from .arguments import add_output_arguments, check_distinct, output_paths, save_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's options."""
    parser.add_argument("first", metavar="A", help=_map_input.MAP_HELP)
    parser.add_argument("second", metavar="B", help="the map to subtract")
    parser.add_argument(
        "--significant", metavar="OUT", help="the map of significant points (default: as in OUT.significant.dx)"
    )
    parser.add_argument(
        "--fdr", type=float, default=0.05, help="the share of those points that may be false (default: 0.05)"
    )
    _map_input.add_reading_arguments(parser)
    _map_input.add_resample_argument(parser)
    _map_input.add_zero_argument(parser)
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the difference, and its significant part."""
    from openmmpotmap._warnings import PotentialMapWarning
    from openmmpotmap.formats import check_output, extension_of
    from openmmpotmap.units import check_units

    from .summary import print_summary

    if not 0 < arguments.fdr < 1:
        raise ValueError(f"--fdr must be between 0 and 1, not {arguments.fdr:g}")
    check_units(arguments.units, arguments.temperature)
    output = arguments.output[0]
    cut = len(output) - len(extension_of(output))
    marked = arguments.significant or f"{output[:cut]}.significant{output[cut:]}"
    for path in [*output_paths(arguments), marked]:
        check_output(path)
    check_distinct([*output_paths(arguments), marked], [arguments.first, arguments.second])

    maps = (_map_input.read(path, arguments, keep_groups=True) for path in (arguments.first, arguments.second))
    difference = _map_input.zero(_map_input.subtract(next(maps), next(maps), arguments), arguments)
    _map_input.warn(difference)
    files = dict.fromkeys(arguments.output, difference)
    if arguments.error_map:
        files[arguments.error_map] = _map_input.error_map(difference)
    verdict, finding = difference.convergence(), ""
    if verdict is None:
        reason = f"significance cannot be tested: each map must be {_map_input.AUTOMATIC_BLOCKS_NEEDED}"
        if arguments.significant:
            raise ValueError(reason)
        warnings.warn(reason, PotentialMapWarning, stacklevel=1)
    else:
        found = difference.significant(arguments.fdr)
        step = f"0 where not significant at a false discovery rate of {arguments.fdr:g}"
        files[marked] = difference._replace(
            values=difference.values * found, blocks=None, groups=None, history=(*difference.history, step)
        )
        finding = (
            f"{found.sum()} of {found.size} points are significant, at a false discovery rate of {arguments.fdr:g}"
        )
        if not verdict.errors_are_reliable:
            message = "the runs are too short or still drift, so points may look significant by chance"
            warnings.warn(message, PotentialMapWarning, stacklevel=1)
    for path, result in files.items():
        save_map(result, path, arguments)
    if not arguments.quiet:
        print_summary(difference, arguments, list(files), differ=finding)
