"""Average the potential over a structure's models or a trajectory's frames.

Lengths are in Å. Selections use MDAnalysis's language. Under mpirun or srun, the processes share the frames.
"""

import argparse
import contextlib
import dataclasses
import re
import signal
import time
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import arguments as shared
from .arguments import coordinate, count, length, positive_length
from .ranks import Ranks

if TYPE_CHECKING:
    from openmmpotmap.map import PotentialMap
    from openmmpotmap.trajectory.job import MapJob

# The Force's refusals name its setters.
_FLAGS = {
    "setAlgorithm": "--algorithm",
    "setAlignment": "--align",
    "setBoundary": "--boundary",
    "setCentering": "--center",
    "setCenteringTarget": "--center-target",
    "setCutoffDistance": "--cutoff",
    "setErrorTolerance": "--tolerance",
    "setExclusionRadius": "--exclusion",
    "setGrid": "--grid-origin and --grid-size",
    "setGridCenter": "--grid-center",
    "setGridPadding": "--padding",
    "setGridSize": "--grid-size",
    "setGridSpacing": "--spacing",
    "setRange": "--range",
    "setSamplesPerBlock": "--samples-per-block",
    "setSmearing": "--smearing",
    "setSourceParticles": "--select",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    xyz = ("X", "Y", "Z")
    parser.add_argument("structure", metavar="STRUCTURE", help="PQR, prmtop, PSF or TPR; or PDB or mmCIF")
    parser.add_argument("trajectories", nargs="*", metavar="TRAJECTORY", help="DCD, XTC, TRR, NetCDF, PDB, ...")
    shared.add_output_arguments(parser)

    add = parser.add_argument_group("charges and frames").add_argument
    add("--forcefield", nargs="+", action="extend", metavar="XML", help="OpenMM force field for a PDB or mmCIF file")
    add("--system", metavar="XML", help="take the charges from a serialized OpenMM System")
    add("--select", metavar="SEL", help="the atoms whose charges count (default: all)")
    add("--start", type=int, metavar="N", help="the first frame, counted from 0; negative counts from the end")
    add("--stop", type=int, metavar="N", help="the frame to stop before")
    add("--step", type=count, default=1, metavar="N", help="use every Nth frame")

    add = parser.add_argument_group("potential").add_argument
    add("--range", choices=("short", "full"), default="short", help="up to a cutoff (default), or at any distance")
    add("--cutoff", type=positive_length, metavar="Å", help="of the short range (default: 12)")
    add("--smearing", type=length, metavar="Å", help="standard deviation of Gaussian charges (default: 0, points)")
    add("--boundary", choices=("auto", "open", "periodic"), default="auto", help="auto: periodic if there is a box")
    add("--exclusion", type=length, metavar="Å", help="points this close to a charge are 0 in that frame")
    add("--algorithm", choices=("auto", "direct", "mesh"), default="auto", help="auto: mesh only for the full range")
    add("--tolerance", type=float, metavar="E", help="the mesh's relative L2 error (default: 0.001)")

    add = parser.add_argument_group("grid").add_argument
    add("--spacing", type=positive_length, metavar="Å", help="between points (default: 0.5)")
    add("--padding", type=length, metavar="Å", help="around the atoms of an open or aligned map (default: 5)")
    add("--grid-center", type=coordinate, nargs=3, metavar=xyz, help="the centre of the automatic grid")
    add("--grid-size", type=count, nargs=3, metavar=("NX", "NY", "NZ"), help="the numbers of points")
    add("--grid-origin", type=coordinate, nargs=3, metavar=xyz, help="with --grid-size, a grid fixed in space")
    add("--like", metavar="MAP", help="use this map's grid, so that the two can be merged or subtracted")

    add = parser.add_argument_group("following the solute").add_argument
    add("--align", metavar="SEL", help="average in the frame of these atoms, fitted to the reference")
    add("--reference", metavar="FILE", help="coordinates to fit to (default: the first frame used)")
    add("--center", metavar="SEL", help="follow the centroid of these atoms without rotating")
    add("--center-axes", metavar="AXES", help="z for a membrane (default: xyz)")
    add("--center-target", type=coordinate, nargs=3, metavar=xyz, help="where to hold it (default: where it starts)")

    add = parser.add_argument_group("long runs").add_argument
    add("--samples-per-block", type=count, metavar="N", help="estimate errors from blocks of N frames")
    add("--checkpoint", metavar="FILE", help="record progress here, and resume from it if it exists")
    add("--checkpoint-interval", type=count, default=300, metavar="SECONDS", help="(default: 300)")
    add("--no-mpi", action="store_true", help="work alone even if started by mpirun or srun")
    shared.add_device_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    started = time.monotonic()
    ranks = Ranks(allow_mpi=not arguments.no_mpi)
    if ranks.rank > 0:
        warnings.simplefilter("ignore")  # Rank 0 gives the same ones.
    place = ranks.place_on_machine()
    with ranks.failing_together(), _naming_flags():
        job = _prepare(arguments, ranks, *place)
    identities = ranks.collect((job.identity, sorted(arguments.output)))
    with ranks.failing_together():
        if identities.count(identities[0]) != ranks.size:
            raise ValueError("the MPI ranks were given different files; give --no-mpi if each has a job of its own")

    with _deferring_signals() as signals:
        with ranks.aborting_on_failure(), _naming_flags():
            own = job.run(should_stop=lambda: bool(signals))
        num_done, num_resumed = map(sum, zip(*ranks.collect((job.num_done, job.num_resumed)), strict=True))
        with ranks.aborting_on_failure():
            result = _gather(own, ranks)
        with ranks.failing_together():
            if result is not None:
                job.conclude(result, num_done)
                _write(result, arguments, job, num_done, num_resumed, ranks.size, started)


def _prepare(arguments: argparse.Namespace, ranks: Ranks, local_rank: int, threads: int | None) -> "MapJob":
    from openmmpotmap.trajectory.job import MapJob, Share
    from openmmpotmap.trajectory.options import MapOptions

    inputs = [arguments.structure, *arguments.trajectories, arguments.system, arguments.reference]
    shared.check_distinct([*shared.output_paths(arguments), arguments.checkpoint], inputs)
    if ranks.rank == 0:
        shared.check_map_outputs(arguments)
    if arguments.error_map and not arguments.samples_per_block:
        raise ValueError("--error-map needs --samples-per-block")
    given: dict[str, Any] = vars(arguments) | {"progress": ranks.rank == 0 and not arguments.quiet}
    options = MapOptions(**{field.name: given[field.name] for field in dataclasses.fields(MapOptions)})
    job = MapJob(
        arguments.structure, arguments.trajectories, options, Share(ranks.rank, ranks.size, local_rank, threads)
    )
    if options.samples_per_block and len(job.all_frames) < 2 * options.samples_per_block:
        shortage = f"errors need two blocks of {options.samples_per_block} frames, and there are {len(job.all_frames)}"
        if arguments.error_map:
            raise ValueError(shortage)
        warnings.warn(shortage, stacklevel=1)
    return job


def _gather(own: "PotentialMap | None", ranks: Ranks) -> "PotentialMap | None":
    """The map of all ranks on rank 0, which always has the first frame; None elsewhere."""
    from openmmpotmap import PotentialMap

    parts = (part for part in ranks.stream_to_first(own) if part is not None)
    if ranks.rank > 0 or ranks.size == 1:
        return next(parts, None)
    return PotentialMap.merge(parts)


def _write(
    result: "PotentialMap",
    arguments: argparse.Namespace,
    job: "MapJob",
    num_done: int,
    num_resumed: int,
    num_ranks: int,
    started: float,
) -> None:
    from openmmpotmap.formats import extension_of

    from .summary import print_summary

    total = len(job.all_frames)
    maps = dict.fromkeys(arguments.output, result)
    if arguments.error_map and result.blocks is not None and result.blocks.num_blocks > 1:
        maps[arguments.error_map] = result.error_map()
    elif arguments.error_map:
        warnings.warn(f"{arguments.error_map}: not written, since errors need two blocks", stacklevel=1)
    paths = []
    for path, item in maps.items():
        stem = len(path) - len(extension_of(path))
        paths.append(path if num_done == total else f"{path[:stem]}.partial-{num_done}-of-{total}{path[stem:]}")
        shared.save_map(item, paths[-1], arguments)
    if num_done < total:
        advice = "; the same command resumes" if arguments.checkpoint else ""
        raise KeyboardInterrupt(f"saved the {num_done} of {total} frames done as {', '.join(paths)}{advice}")
    if not arguments.quiet:
        frames = f"{result.num_samples}" + (f", {num_resumed} of them from the checkpoint" if num_resumed else "")
        where = job.sampler.describe() + (f", as rank 0 of {num_ranks}" if num_ranks > 1 else "")
        print_summary(result, arguments, paths, frames=frames, time=f"{time.monotonic() - started:.1f} s on {where}")


@contextlib.contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Only note Ctrl-C, and the SIGTERM of a queue's time limit. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt("stopped by a second Ctrl-C")
        received.append(number)

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _naming_flags() -> Iterator[None]:
    """Reword errors that name Python's keywords (in backquotes) or the Force's setters."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        message = re.sub(r"`([a-z_]+)`", lambda match: "--" + match[1].replace("_", "-"), str(error))
        message = re.sub(r"\bset[A-Z]\w+", lambda match: _FLAGS.get(match[0], match[0]), message)
        raise (ValueError if isinstance(error, ValueError) else RuntimeError)(message) from error
