"""The processes that share the frames: those that an MPI launcher started, or this one alone."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from . import errors

# Where Open MPI, MPICH and its kin, and srun state the number of processes.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


class Ranks:
    """With one process, every method does the obvious without MPI."""

    def __init__(self, allow_mpi: bool) -> None:
        launched = int(next(filter(None, map(os.environ.get, _SIZE_VARIABLES)), 1))
        self._world: Any = _connect(launched) if allow_mpi and launched > 1 else None
        self.rank: int = self._world.rank if self._world else 0
        self.size: int = self._world.size if self._world else 1

    def collect(self, value: Any) -> list[Any]:
        """Every rank's value, on every rank."""
        return list(self._world.allgather(value)) if self._world else [value]

    def stream_to_first(self, value: Any) -> Iterator[Any]:
        """On rank 0, every rank's value, one in memory at a time. Elsewhere, nothing."""
        if self.rank > 0:
            self._world.send(value, dest=0)
            return
        yield value
        for source in range(1, self.size):
            yield self._world.recv(source=source)

    def place_on_machine(self) -> tuple[int, int | None]:
        """This rank's number on its machine, and its part of the cores that it shares with others there."""
        if not self._world:
            return 0, None
        cores = os.sched_getaffinity(0)
        places = self.collect((os.uname().nodename, cores))
        local_rank = sum(machine == places[self.rank][0] for machine, _ in places[: self.rank])
        threads = max(1, len(cores) // places.count(places[self.rank]))
        return local_rank, None if "OPENMM_CPU_THREADS" in os.environ else threads

    @contextlib.contextmanager
    def failing_together(self) -> Iterator[None]:
        """If the block fails on any rank it fails on all, and only the first of those that failed says why."""
        failure = None
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            failure = error
        codes = self.collect(0 if failure is None else errors.exit_code(failure))
        first = next((rank for rank, code in enumerate(codes) if code), None)
        if first is None:
            return
        if failure is not None and self.rank == first:
            errors.report(failure, "" if first == 0 else f"rank {first}: ")
        self.collect(None)  # A launcher may kill the other ranks once one has failed, so the message goes first.
        raise errors.AlreadyReported(codes[first])

    @contextlib.contextmanager
    def aborting_on_failure(self) -> Iterator[None]:
        """A rank that fails in the block ends the job at once, or the others would wait for it for ever."""
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            if not self._world:
                raise
            code = errors.report(error, f"rank {self.rank}: ")
            sys.stdout.flush()
            sys.stderr.flush()
            time.sleep(1)  # On an abort, a launcher drops the output that it has not yet forwarded.
            self._world.Abort(code)


def _connect(launched: int) -> Any:
    remedy = "or give --no-mpi if each has a job of its own"
    try:
        from mpi4py import MPI
        from mpi4py.util import pkl5  # Unlike MPI's own communicator, it sends maps of over 2 GB.
    except (ImportError, RuntimeError) as error:
        raise ValueError(
            f"{launched} processes were started, but mpi4py is unusable ({error}); install it, {remedy}"
        ) from None
    if MPI.COMM_WORLD.size != launched:
        raise ValueError(
            f"{launched} processes were started, but MPI sees {MPI.COMM_WORLD.size}; "
            f"use the launcher of the MPI library that mpi4py was built with, {remedy}"
        )
    return pkl5.Intracomm(MPI.COMM_WORLD)
