"""Average the maps of replicas, weighted by their samples.

The maps must have the same settings and grid; 'potmap map --like' gives a second run the grid of the first.
"""

import argparse
import os

from .arguments import add_output_arguments, check_distinct, check_map_outputs, output_paths, save_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("maps", nargs="+", metavar="MAP", help="map files; a single one is converted")
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from openmmpotmap import PotentialMap

    from .summary import print_summary

    real_paths = [os.path.realpath(path) for path in arguments.maps]
    for index, path in enumerate(real_paths):
        if path in real_paths[:index]:
            raise ValueError(f"{arguments.maps[index]}: named twice, so its samples would count twice")
    check_distinct(output_paths(arguments))
    check_map_outputs(arguments)
    merged = PotentialMap.merge(map(PotentialMap.load, arguments.maps), arguments.maps)
    if arguments.error_map:
        save_map(merged.error_map(), arguments.error_map, arguments)
    for path in arguments.output:
        save_map(merged, path, arguments)
    if not arguments.quiet:
        print_summary(merged, arguments, output_paths(arguments), frames=f"{merged.num_samples}")
