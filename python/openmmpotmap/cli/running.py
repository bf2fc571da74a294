"""What the subcommands that pass over frames share: their arguments, MPI and signals."""

import argparse
import contextlib
import dataclasses
import itertools
import signal
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

from openmmpotmap.analysis.average import Result
from openmmpotmap.cli import errors
from openmmpotmap.cli.arguments import add_declared
from openmmpotmap.options import declarations
from openmmpotmap.results.merging import merge
from openmmpotmap.trajectory.job import NO_SAMPLE, Job
from openmmpotmap.trajectory.options import SECTIONS, JobOptions
from openmmpotmap.trajectory.ranks import Ranks, Share
from openmmpotmap.trajectory.sampler import Force


def add_input_arguments(parser: argparse.ArgumentParser, options: type[JobOptions] = JobOptions) -> None:
    """Add the files, and a flag for each field of `options`."""
    parser.add_argument("structure", metavar="STRUCTURE", help="PQR, prmtop, PSF, TPR, LAMMPS data; or PDB or mmCIF")
    parser.add_argument("trajectories", nargs="*", metavar="TRAJECTORY", help="DCD, XTC, TRR, NetCDF, PDB, ...")
    groups = {section: parser.add_argument_group(section) for section in SECTIONS}  # The help leaves out empty ones.
    add_declared(groups, options)
    groups["long runs"].add_argument("--no-mpi", action="store_true", help="work alone even under mpirun or srun")


def given_for(options: type, arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `options` that the command line has."""
    given = vars(arguments) | {"progress": not arguments.quiet}
    return {name: given[name] for name, *_ in declarations(options) if name in given}


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[Force, Result]):
    """What all the processes did together."""

    result: Result
    job: Job[Force, Result]
    num_done: int
    num_resumed: int
    num_ranks: int
    started: float

    @property
    def total(self) -> int:
        return len(self.job.all_frames)

    @property
    def is_complete(self) -> bool:
        return self.num_done == self.total

    def stop_if_partial(self, paths: Iterable[str]) -> None:
        """End an interrupted command, saying where its frames were saved."""
        if not self.is_complete:
            advice = "; the same command resumes" if self.job.options.checkpoint else ""
            done = f"{self.num_done} of {self.total} frames done"
            raise KeyboardInterrupt(f"saved the {done} as {', '.join(paths)}{advice}")

    def summary(self) -> dict[str, str]:
        """Rows of the closing summary, by title."""
        resumed = f", {self.num_resumed} of them from the checkpoint" if self.num_resumed else ""
        where = self.job.sampler.describe() + (f", as rank 0 of {self.num_ranks}" if self.num_ranks > 1 else "")
        seconds = time.monotonic() - self.started
        return {"frames": f"{self.result.num_samples}{resumed}", "time": f"{seconds:.1f} s on {where}"}


def run_job(
    arguments: argparse.Namespace,
    create: Callable[[Share], Job[Force, Result]],
    write: Callable[[Outcome[Force, Result]], None],
    keep: Callable[[Job[Force, Result]], None],
) -> None:
    """Run the job that each process creates, and have the first `write` the result of all.

    A job with a checkpoint is meant to be submitted again, so if it starts afresh it first has to `keep` old outputs.
    """

    started = time.monotonic()
    ranks = Ranks(allow_mpi=not arguments.no_mpi)
    if ranks.rank > 0:
        warnings.simplefilter("ignore")  # Rank 0 gives the same ones.
        arguments.quiet = True
    share = ranks.share()
    with failing_together(ranks):
        job = create(share)
    output = arguments.output
    identities = ranks.collect((job.identity, sorted(output) if isinstance(output, list) else output))
    num_resumed = sum(ranks.collect(job.num_resumed))
    with failing_together(ranks):
        if identities.count(identities[0]) != ranks.size:
            raise ValueError("the MPI ranks were given different files; give --no-mpi if each has a job of its own")
        if ranks.rank == 0 and job.options.checkpoint is not None and num_resumed == 0:
            keep(job)

    with deferring_signals() as signals:
        with aborting_on_failure(ranks):
            own = job.run(should_stop=lambda: bool(signals))
        num_done = sum(ranks.collect(job.num_done))
        with aborting_on_failure(ranks):
            parts = (part for part in ranks.stream_to_first(own) if part is not None)
            result = next(parts, None)
            if result is not None and ranks.size > 1:
                result = merge(itertools.chain([result], parts), consecutive=True, trusted=True)
        with failing_together(ranks):
            if result is not None:
                job.conclude(result, num_done)
                write(Outcome(result, job, num_done, num_resumed, ranks.size, started))
            elif ranks.rank == 0:
                raise ValueError(NO_SAMPLE)


@contextlib.contextmanager
def deferring_signals() -> Iterator[list[int]]:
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
def failing_together(ranks: Ranks) -> Iterator[None]:
    """If the block fails on any rank it fails on all, and only the first of those that failed says why."""
    failure = None
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        failure = error
    codes = ranks.collect(0 if failure is None else errors.exit_code(failure))
    first = next((rank for rank, code in enumerate(codes) if code), None)
    if first is None:
        return
    if failure is not None and ranks.rank == first:
        errors.report(failure, "" if first == 0 else f"rank {first}: ")
    ranks.collect(None)  # A launcher may kill the other ranks once one has failed, so the message goes first.
    raise SystemExit(codes[first])


@contextlib.contextmanager
def aborting_on_failure(ranks: Ranks) -> Iterator[None]:
    """A rank that fails in the block ends the job at once, or the others would wait for it for ever."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        if ranks.size == 1:
            raise
        ranks.abort(errors.report(error, f"rank {ranks.rank}: "))
