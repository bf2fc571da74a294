"""Subtract map B from map A, and find the points where they differ beyond their errors.

If both are .npz files with reliable errors, a second map holds the difference where it is significant and 0
elsewhere. Two results of a study go to 'potmap compare'. For plain maps of a mutant and its wild type, make both with
the same --align and --reference, and the second with --like.
"""

import argparse

from openmmpotmap.cli import _map_input
from openmmpotmap.cli.arguments import add_output_arguments, check_outputs, save_maps
from openmmpotmap.cli.summary import print_summary
from openmmpotmap.formats import marked
from openmmpotmap.messages import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="A", help=_map_input.MAP_HELP)
    add("second", metavar="B", help="the map to subtract")
    add("--significant", metavar="OUT", help="the map of significant points (default: as in OUT.significant.dx)")
    add("--fdr", type=float, default=0.05, help="the share of those points that may be false (default: 0.05)")
    _map_input.add_reading_arguments(parser)
    _map_input.add_subtracting_arguments(parser)
    add("--zero", type=_map_input.parse_region, metavar="REGION", help=_map_input.ZERO_HELP)
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the difference, and its significant part."""

    if not 0 < arguments.fdr < 1:
        raise ValueError(f"--fdr must be between 0 and 1, not {arguments.fdr:g}")
    significant = arguments.significant or marked(arguments.output[0], ".significant")
    check_outputs(arguments, significant, inputs=[arguments.first, arguments.second])
    maps = (_map_input.read(path, arguments, keep_groups=True) for path in (arguments.first, arguments.second))
    difference = _map_input.zero(_map_input.subtract(next(maps), next(maps), arguments), arguments)
    _map_input.give_warnings(difference)
    files = dict.fromkeys(arguments.output, difference)
    if arguments.error_map:
        files[arguments.error_map] = difference.error_map()
    verdict, finding, reason = difference.convergence(), "", ""
    if verdict is None:
        reason = f"each map must be {_map_input.AUTOMATIC_BLOCKS_NEEDED}"
    elif not verdict.errors_are_reliable and not arguments.insist:
        reason = "the runs are too short or still drift, so points would look significant by chance; --insist tests it"
    if reason and arguments.significant:
        raise ValueError(f"significance cannot be tested: {reason}")
    if verdict is None or reason:
        warn(f"significance cannot be tested: {reason}")
    else:
        found = difference.significant(arguments.fdr)
        rate = f"a false discovery rate of {arguments.fdr:g}"
        files[significant] = difference._replace(
            values=difference.values * found,
            blocks=None,
            groups=None,
            history=(*difference.history, f"0 where not significant at {rate}"),
        )
        finding = f"{found.sum()} of {found.size} points are significant, at {rate}"
        if not verdict.errors_are_reliable:
            message = "the runs are too short or still drift, so points may look significant by chance"
            warn(message)
    save_maps(files, arguments, with_groups=False)
    if not arguments.quiet:
        print_summary(difference, arguments, list(files), differ=finding)
