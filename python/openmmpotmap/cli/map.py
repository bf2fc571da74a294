"""Average the potential over a structure's models or a trajectory's frames.

Lengths are in Å. Selections use MDAnalysis's language. Under mpirun or srun, the processes share the frames.
"""

import argparse
import warnings
from typing import TYPE_CHECKING

from openmmpotmap.trajectory.options import MapOptions

from . import arguments as shared
from .running import Outcome, add_input_arguments, options_from, run_job

if TYPE_CHECKING:
    from openmmpotmap.trajectory.job import MapJob, Share


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_output_arguments(parser)
    add_input_arguments(parser, MapOptions)


def run(arguments: argparse.Namespace) -> None:
    run_job(arguments, lambda share: _prepare(arguments, share), lambda outcome: _write(outcome, arguments))


def _prepare(arguments: argparse.Namespace, share: "Share") -> "MapJob":
    from openmmpotmap.trajectory.job import MapJob

    inputs = [arguments.structure, *arguments.trajectories, arguments.system, arguments.reference, arguments.weights]
    shared.check_distinct([*shared.output_paths(arguments), arguments.checkpoint], inputs)
    if share.rank == 0:
        shared.check_map_outputs(arguments)
    if arguments.error_map and not arguments.samples_per_block:
        raise ValueError("--error-map needs --samples-per-block")
    job = MapJob(arguments.structure, arguments.trajectories, options_from(arguments, MapOptions), share)
    block = job.sampler.force.getSamplesPerBlock()
    block = 1 if block == job.sampler.force.AutomaticBlocks else block
    if len(job.all_frames) < 2 * block:
        shortage = f"errors need two blocks of {block} frame{'s' * (block > 1)}, and there are {len(job.all_frames)}"
        if arguments.error_map:
            raise ValueError(shortage)
        warnings.warn(shortage, stacklevel=1)
    return job


def _write(outcome: Outcome, arguments: argparse.Namespace) -> None:
    from openmmpotmap.formats import extension_of

    from .summary import print_summary

    result = outcome.result
    maps = dict.fromkeys(arguments.output, result)
    if arguments.error_map and result.blocks is not None and result.blocks.num_blocks > 1:
        maps[arguments.error_map] = result.error_map()
    elif arguments.error_map:
        warnings.warn(f"{arguments.error_map}: not written, since errors need two blocks", stacklevel=1)
    mark = "" if outcome.is_complete else f".partial-{outcome.num_done}-of-{outcome.total}"
    paths = []
    for path, item in maps.items():
        stem = len(path) - len(extension_of(path))
        paths.append(path[:stem] + mark + path[stem:])
        shared.save_map(item, paths[-1], arguments)
        if item is result:
            paths += result.save_groups(paths[-1], arguments.units, arguments.temperature, comment=arguments.comment)
    outcome.stop_if_partial(paths)
    if not arguments.quiet:
        print_summary(result, arguments, paths, **outcome.summary())
