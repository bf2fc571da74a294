"""What the subcommands that pass over frames share: their arguments, MPI, signals and the wording of errors."""

import argparse
import contextlib
import dataclasses
import itertools
import signal
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from openmmpotmap.trajectory._table import declarations, in_flags
from openmmpotmap.trajectory.options import InputOptions, MapOptions

from .arguments import KINDS
from .ranks import Ranks

if TYPE_CHECKING:
    from openmmpotmap.trajectory.feeding import Job, Share

_Options = TypeVar("_Options", bound=InputOptions)
_SECTIONS = ("charges and frames", "potential", "grid", "following the solute", "groups", "long runs", "device")


def add_input_arguments(
    parser: argparse.ArgumentParser, options: type[InputOptions] = InputOptions, also: Iterable[str] = ()
) -> None:
    """Add the files, a flag for each field of `options`, and those of MapOptions that `also` names."""
    parser.add_argument("structure", metavar="STRUCTURE", help="PQR, prmtop, PSF, TPR, LAMMPS data; or PDB or mmCIF")
    parser.add_argument("trajectories", nargs="*", metavar="TRAJECTORY", help="DCD, XTC, TRR, NetCDF, PDB, ...")
    borrowed = set(also) - {name for name, *_ in declarations(options)}
    rows = [*declarations(options), *(row for row in declarations(MapOptions) if row[0] in borrowed)]
    groups: dict[str, Any] = {}
    for section in dict.fromkeys([*_SECTIONS, *(declared.section for *_, declared in rows)]):
        groups[section] = parser.add_argument_group(section)  # The help leaves out those that stay empty.
    for name, default, declared in rows:
        if declared.kind is not None:
            how = {"choices": declared.kind} if isinstance(declared.kind, tuple) else KINDS[declared.kind]
            how = how | ({"metavar": declared.metavar} if declared.metavar else {})
            text = in_flags(declared.help, MapOptions)
            groups[declared.section].add_argument(declared.flag, dest=name, default=default, help=text, **how)
    groups["long runs"].add_argument("--no-mpi", action="store_true", help="work alone even under mpirun or srun")


def options_from(arguments: argparse.Namespace, options: type[_Options], **overrides: Any) -> _Options:
    """The fields of `options` that the parser has."""
    given = vars(arguments)
    values = {field.name: given[field.name] for field in dataclasses.fields(options) if field.name in given}
    values["progress"] = not given.get("quiet")
    return options(**(values | overrides))


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What all the processes did together."""

    result: Any
    job: "Job[Any]"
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
            advice = "; the same command resumes" if self.job.source.options.checkpoint else ""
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
    create: "Callable[[Share], Job[Any]]",
    write: Callable[[Outcome], None],
    options_class: type[InputOptions] = MapOptions,
) -> None:
    """Run the job that each process creates, and have the first `write` the result of all."""
    from openmmpotmap.trajectory.feeding import NO_SAMPLE, Share

    started = time.monotonic()
    ranks = Ranks(allow_mpi=not arguments.no_mpi)
    if ranks.rank > 0:
        warnings.simplefilter("ignore")  # Rank 0 gives the same ones.
        arguments.quiet = True
    share = Share(ranks.rank, ranks.size, *ranks.place_on_machine())
    with ranks.failing_together(), _naming_flags(options_class):
        job = create(share)
    output = getattr(arguments, "output", None)
    identities = ranks.collect((job.identity, sorted(output) if isinstance(output, list) else output))
    with ranks.failing_together():
        if identities.count(identities[0]) != ranks.size:
            raise ValueError("the MPI ranks were given different files; give --no-mpi if each has a job of its own")

    with _deferring_signals() as signals:
        with ranks.aborting_on_failure(), _naming_flags(options_class):
            own = job.run(should_stop=lambda: bool(signals))
        num_done, num_resumed = map(sum, zip(*ranks.collect((job.num_done, job.num_resumed)), strict=True))
        with ranks.aborting_on_failure():
            parts = (part for part in ranks.stream_to_first(own) if part is not None)
            result = next(parts, None)
            if result is not None and ranks.size > 1:
                result = job.merge(itertools.chain([result], parts))
        with ranks.failing_together(), _naming_flags(options_class):
            if result is not None:
                job.conclude(result, num_done)
                write(Outcome(result, job, num_done, num_resumed, ranks.size, started))
            elif ranks.rank == 0:
                raise ValueError(NO_SAMPLE)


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
def _naming_flags(options: type[InputOptions]) -> Iterator[None]:
    """Reword errors and warnings that name Python's keywords or the Force's setters."""
    show = warnings.showwarning

    def reworded(message: Warning | str, *details: Any, **more: Any) -> None:
        show(in_flags(str(message), options), *details, **more)

    warnings.showwarning = reworded
    try:
        yield
    except (ValueError, RuntimeError) as error:
        raise (ValueError if isinstance(error, ValueError) else RuntimeError)(in_flags(str(error), options)) from error
    finally:
        warnings.showwarning = show
