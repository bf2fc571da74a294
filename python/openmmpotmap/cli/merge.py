"""Average the maps of replicas, weighted by their samples.

The maps must have the same settings and grid; 'potmap map --like' gives a second run the grid of the first.
"""

import argparse
import os

from openmmpotmap.cli import _map_input
from openmmpotmap.cli.arguments import add_output_arguments, check_outputs, save_maps
from openmmpotmap.cli.summary import print_summary
from openmmpotmap.results.map import PotentialMap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("maps", nargs="+", metavar="MAP", help="map files; a single one is converted")
    parser.add_argument("--insist", action="store_true", help="merge even maps that do not belong together")
    _map_input.add_reading_arguments(parser)
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:

    real_paths = [os.path.realpath(path) for path in arguments.maps]
    for index, path in enumerate(real_paths):
        if path in real_paths[:index]:
            raise ValueError(f"{arguments.maps[index]}: named twice, so its samples would count twice")
    check_outputs(arguments)
    # Here --temperature is that of the output alone.
    reading = argparse.Namespace(**vars(arguments) | {"temperature": None})
    maps = (_map_input.read_sampled(path, reading) for path in arguments.maps)
    merged = PotentialMap.merge(maps, arguments.maps, insist=arguments.insist)
    shown = _map_input.shown(merged, arguments)
    # An .npz file keeps what was sampled, from which a report can be made.
    files = {path: merged if path.lower().endswith(".npz") else shown for path in arguments.output}
    written = save_maps(files | ({arguments.error_map: shown.error_map()} if arguments.error_map else {}), arguments)
    if not arguments.quiet:
        print_summary(shown, arguments, written, frames=f"{merged.num_samples}")
