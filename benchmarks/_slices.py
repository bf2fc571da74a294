"""Timing one Context with and without samples, since identical Contexts differ in speed by several per cent."""

import time

import numpy as np
import openmm
from openmmpotmap import CutoffPotentialMap, FieldProbes
from systems import Array

_EARLIER_SAMPLES = 5000


def grow_blocks(context: openmm.Context, force: CutoffPotentialMap) -> None:
    """Bring automatic blocks to the length that they have early in a real run. The first hold one sample each."""
    if force.getSamplesPerBlock() == force.AutomaticBlocks:
        force.timeSamples(context, _EARLIER_SAMPLES)


def time_slice(context: openmm.Context, force: CutoffPotentialMap | FieldProbes, steps: int, samples: bool) -> float:
    """Seconds a step, until the last sample is done.

    A sample is due only if the step count has risen by one, so holding the count still pauses the Force.
    """
    integrator, before, first = context.getIntegrator(), force.getNumSamples(context), context.getStepCount()
    counts = range(first + 1, first + steps + 1) if samples else [first] * steps
    start = time.perf_counter()
    for count in counts:
        integrator.step(1)
        context.setStepCount(count)
    taken = force.getNumSamples(context) - before
    context.getState(energy=True)
    seconds = time.perf_counter() - start
    if taken != (steps // force.getSampleInterval() if samples else 0):
        raise RuntimeError(f"{steps} steps took {taken} samples")
    return seconds / steps


def describe_cost(pairs: Array) -> str:
    """From rows of seconds without and with samples: µs a step, what sampling adds, and its quartiles."""
    plain, sampled = 1e6 * pairs.T
    step, (low, added, high) = np.median(plain), np.percentile(sampled - plain, [25, 50, 75])
    return f"{step:7.1f} {added:+7.1f} {added / step:+7.1%}  ({low / step:+.1%} to {high / step:+.1%})"
