"""Average the maps of replicas, weighted by their samples.

The maps must have the same settings and grid; 'potmap map --like' gives a second run the grid of the first.
"""

import argparse
import os

from . import _map_input
from .arguments import add_output_arguments, check_distinct, output_paths, save_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("maps", nargs="+", metavar="MAP", help="map files; a single one is converted")
    _map_input.add_reading_arguments(parser)
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from openmmpotmap.formats import check_output
    from openmmpotmap.results.combining import merge
    from openmmpotmap.units import check_units

    from .summary import print_summary

    real_paths = [os.path.realpath(path) for path in arguments.maps]
    for index, path in enumerate(real_paths):
        if path in real_paths[:index]:
            raise ValueError(f"{arguments.maps[index]}: named twice, so its samples would count twice")
    check_distinct(output_paths(arguments))
    check_units(arguments.units, arguments.temperature)
    for path in output_paths(arguments):
        check_output(path)
    # Here --temperature is that of the output alone.
    reading = argparse.Namespace(**vars(arguments) | {"temperature": None})
    maps = (_map_input.read(path, reading, keep_groups=True) for path in arguments.maps)
    merged = merge(maps, arguments.maps, command_line=True)
    if arguments.error_map:
        save_map(_map_input.error_map(merged), arguments.error_map, arguments)
    written = output_paths(arguments)
    for path in arguments.output:
        save_map(merged, path, arguments)
        written += merged.save_groups(path, arguments.units, arguments.temperature, comment=arguments.comment)
    if not arguments.quiet:
        print_summary(merged, arguments, written, frames=f"{merged.num_samples}")
