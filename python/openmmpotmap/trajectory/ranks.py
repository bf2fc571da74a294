"""The processes that share the frames: those that an MPI launcher started, or this one alone."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from openmmpotmap._types import Indices

_Value = TypeVar("_Value")

# Where Open MPI, MPICH and its kin, and srun state the number of processes.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


@dataclass(frozen=True)
class Share:
    """A process's place among those that split the frames."""

    rank: int = 0
    num_ranks: int = 1
    local_rank: int = 0  # Among the processes of this machine.
    threads: int | None = None  # Its part of the cores, unless the options say.

    def frames_of(self, frames: Indices, block: int) -> Indices:
        """A run of successive frames. Cuts fall between blocks, which are then those of a single process."""
        num_blocks = -(-len(frames) // block)
        begin, end = (-(-num_blocks * rank // self.num_ranks) * block for rank in (self.rank, self.rank + 1))
        return frames[begin:end]


ALONE = Share()


class Ranks:
    """With one process, every method does the obvious without MPI."""

    def __init__(self, allow_mpi: bool) -> None:
        launched = int(next(filter(None, map(os.environ.get, _SIZE_VARIABLES)), 1))
        self._world: Any = _connect(launched) if allow_mpi and launched > 1 else None
        self.rank: int = self._world.rank if self._world else 0
        self.size: int = self._world.size if self._world else 1

    def collect(self, value: _Value) -> list[_Value]:
        """Every rank's value, on every rank."""
        return list(self._world.allgather(value)) if self._world else [value]

    def stream_to_first(self, value: _Value) -> Iterator[_Value]:
        """On rank 0, every rank's value, one in memory at a time. Elsewhere, nothing."""
        if self.rank > 0:
            self._world.send(value, dest=0)
            return
        yield value
        for source in range(1, self.size):
            yield self._world.recv(source=source)

    def abort(self, code: int) -> None:
        """End every rank at once."""
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(1)  # On an abort, a launcher drops the output that it has not yet forwarded.
        self._world.Abort(code)

    def share(self) -> Share:
        """This rank's. It gets a part of the cores that it shares with others on its machine."""
        if not self._world:
            return Share()
        cores = os.sched_getaffinity(0)
        places = self.collect((os.uname().nodename, cores))
        local_rank = sum(machine == places[self.rank][0] for machine, _ in places[: self.rank])
        threads = max(1, len(cores) // places.count(places[self.rank]))
        return Share(self.rank, self.size, local_rank, None if "OPENMM_CPU_THREADS" in os.environ else threads)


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
