"""Timing one Context with and without samples, since identical Contexts differ in speed by several per cent."""

import contextlib
import functools
import itertools
import multiprocessing
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import openmm
import systems
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMapWarning
from systems import Array, Molecules

Force = CutoffPotentialMap | FieldProbes

EVERY_STEP = 1_000_000
"""A sample interval that stands for 1: `time_slice` skips the counts in between. With 1 it could not pause."""
_EARLIER_SAMPLES = 5000


def grow_blocks(context: openmm.Context, force: Force) -> None:
    """Bring automatic blocks to the length that they have early in a real run. The first hold one sample each."""
    if isinstance(force, CutoffPotentialMap) and force.getSamplesPerBlock() == force.AutomaticBlocks:
        force.timeSamples(context, _EARLIER_SAMPLES)


def time_slice(context: openmm.Context, force: Force, steps: int, samples: bool) -> float:
    """Seconds a step, until the last sample is done. Without `samples`, the step count never reaches the next one."""
    integrator, interval, before = context.getIntegrator(), force.getSampleInterval(), force.getNumSamples(context)
    latest = context.getStepCount()
    stride = 1 if interval == EVERY_STEP else interval if samples else interval - 1
    num_strides = max(steps // stride, 1)
    start = time.perf_counter()
    for _ in range(num_strides):
        if samples and interval == EVERY_STEP:
            context.setStepCount(context.getStepCount() + interval - 1)
        integrator.step(stride)
        if not samples:
            context.setStepCount(latest)
    taken = force.getNumSamples(context) - before
    context.getState(energy=True)
    seconds = time.perf_counter() - start
    if taken != (num_strides if samples else 0):
        raise RuntimeError(f"{steps} steps took {taken} samples")
    return seconds / (num_strides * stride)


def describe_cost(pairs: Array) -> str:
    """From rows of seconds without and with samples: µs a step, what sampling adds, and its quartiles."""
    plain, sampled = 1e6 * pairs.T
    step, (low, added, high) = np.median(plain), np.percentile(sampled - plain, [25, 50, 75])
    return f"{step:7.1f} {added:+7.1f} {added / step:+7.1%}  ({low / step:+.1%} to {high / step:+.1%})"


class Case(NamedTuple):
    """`make_force` must be a module's own function, since another process calls it."""

    make_force: Callable[[Molecules], Force]
    steps: int = 500  # In a slice. It should hold whole periods of the barostat and of OpenMM's reordering, 250 steps.
    pairs: int = 24  # Of slices.
    has_barostat: bool = True


class _Run:
    def __init__(self, name: str, case: Case, platform_name: str) -> None:
        warnings.simplefilter("ignore", PotentialMapWarning)
        molecules = systems.load(name)
        self.force = case.make_force(molecules)
        if case.has_barostat:
            molecules.system.addForce(openmm.MonteCarloBarostat(1, 300))
        molecules.system.addForce(self.force)
        self.context = systems.start(molecules, platform_name)
        if platform_name == "CUDA":
            grow_blocks(self.context, self.force)

    def time_steps(self, steps: int, samples: bool) -> float:
        seconds = time_slice(self.context, self.force, steps, samples)
        if isinstance(self.force, FieldProbes):
            self.force.discardSeries(self.context)
        return seconds


_run_of = functools.cache(_Run)


def _time_pairs(name: str, case: Case, platform: str, steps: int, pairs: int) -> Array:
    run = _run_of(name, case, platform)
    return np.array([[run.time_steps(steps, samples) for samples in (False, True)] for _ in range(pairs)])


def print_slowdowns(names: Sequence[str], cases: Mapping[str, Case], platform: str) -> None:
    """Each Context has a process, so that all are set up at once. Then they take turns."""
    with contextlib.ExitStack() as stack:
        workers = {
            key: stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            for key in itertools.product(names, cases)
        }
        # These steps compile the kernels, the barostat's too.
        starts = [
            worker.submit(_time_pairs, name, cases[label], platform, min(cases[label].steps, 25), 1)
            for (name, label), worker in workers.items()
        ]
        for start in starts:
            start.result()
        print(f"{platform}: µs a step; what the samples add; its quartiles")
        for (name, label), worker in workers.items():
            case = cases[label]
            seconds = worker.submit(_time_pairs, name, case, platform, case.steps, case.pairs).result()
            print(f"  {name:6} {label:48} {describe_cost(seconds)}", flush=True)
