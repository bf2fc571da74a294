"""Average the potential over a structure's models or a trajectory's frames.

Lengths are in Å. Selections use MDAnalysis's language. Under mpirun or srun, the processes share the frames.
"""

import argparse
import warnings
from pathlib import Path

from openmmpotmap._files import back_up
from openmmpotmap.cli.arguments import add_output_arguments, check_outputs, save_maps
from openmmpotmap.cli.running import Outcome, add_input_arguments, given_for, run_job
from openmmpotmap.cli.summary import print_facts, print_summary
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.formats import group_paths, marked
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.trajectory.job import Job
from openmmpotmap.trajectory.mapping import MapJob
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.ranks import Share
from openmmpotmap.units import unit_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser)
    add_input_arguments(parser, MapOptions)


def run(arguments: argparse.Namespace) -> None:
    def keep(job: Job[CutoffPotentialMap, PotentialMap]) -> None:
        channels = job.sampler.force._group_channels()
        paths = [name for path in arguments.output for name in (path, *group_paths(path, channels))]
        back_up(map(Path, filter(None, [*paths, arguments.error_map])), Path(f"{arguments.output[0]}.backup"))

    run_job(arguments, lambda share: _prepare(arguments, share), lambda outcome: _write(outcome, arguments), keep)


def _prepare(arguments: argparse.Namespace, share: Share) -> MapJob:

    inputs = [arguments.structure, *arguments.trajectories, arguments.system, arguments.reference, arguments.weights]
    check_outputs(arguments, inputs=inputs)
    unit_size(arguments.units, arguments.temperature)  # A map that is sampled is a potential.
    if arguments.error_map and not arguments.samples_per_block:
        raise ValueError("--error-map needs --samples-per-block")
    options = MapOptions(**given_for(MapOptions, arguments))
    job = MapJob.open(arguments.structure, arguments.trajectories, options, share)
    block = job.sampler.force.getSamplesPerBlock()
    block = 1 if block == job.sampler.force.AutomaticBlocks else block
    if len(job.all_frames) < 2 * block:
        shortage = f"errors need two blocks of {block} frame{'s' * (block > 1)}, and there are {len(job.all_frames)}"
        if arguments.error_map:
            raise ValueError(shortage)
        warnings.warn(shortage, stacklevel=1)
    return job


def _write(outcome: Outcome[CutoffPotentialMap, PotentialMap], arguments: argparse.Namespace) -> None:

    result = outcome.result
    maps = dict.fromkeys(arguments.output, result)
    if arguments.error_map and result.blocks is not None and result.blocks.num_blocks > 1:
        maps[arguments.error_map] = result.error_map()
    elif arguments.error_map:
        warnings.warn(f"{arguments.error_map}: not written, since errors need two blocks", stacklevel=1)
    mark = "" if outcome.is_complete else f".partial-{outcome.num_done}-of-{outcome.total}"
    paths = save_maps({marked(path, mark): item for path, item in maps.items()}, arguments)
    outcome.stop_if_partial(paths)
    if not arguments.quiet:
        print_facts(outcome.job.source.structure.account)
        print_summary(result, arguments, paths, **outcome.summary())
