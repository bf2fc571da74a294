"""Times on a machine whose cores are shared."""

import resource
import time
from collections.abc import Callable

CPU_TIME_HELP = "for a busy machine: leave out the time spent waiting for a core, and the runs with several threads"


def children_cpu_time() -> float:
    """In seconds, of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_time() -> float:
    return time.process_time() + children_cpu_time()


def without_waiting(measure: Callable[[], float]) -> float:
    """The wall time that `measure` returns, times the share of the call in which its one thread or child had a core."""
    wall, cpu = time.perf_counter(), _cpu_time()
    seconds = measure()
    return seconds * min(1, (_cpu_time() - cpu) / (time.perf_counter() - wall))
