"""Shows whether memory grows with the number of samples, or with the number of Contexts made and dropped.

Each row gives the growth after a warm-up of a tenth of the work, beside the same work without a map. Linux only.
"""

import argparse
import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openmm
from openmmpotmap import CutoffPotentialMap

KINDS = {"no map": [], "Direct and Mesh": [CutoffPotentialMap.Direct, CutoffPotentialMap.Mesh]}
POSITIONS = np.array([[0.11, 0.23, 0.31], [0.47, 0.19, 0.05]])


def host_bytes() -> int:
    """The resident size, after malloc has returned what it can."""
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def cuda_bytes() -> int:
    """What is in use on the first CUDA device, by any process."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    if (
        driver.cuInit(0)
        or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or driver.cuCtxPushCurrent_v2(context)
        or driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        or driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    ):
        raise RuntimeError("the CUDA driver would not report its memory")
    return total.value - free.value


def make_system(kind: str, points_per_edge: int) -> openmm.System:
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*np.eye(3))
    for _ in POSITIONS:
        system.addParticle(1)
    for algorithm in KINDS[kind]:
        force = CutoffPotentialMap()
        force.setCharges([1, -1])
        force.setBoundary(force.Periodic)
        force.setAlgorithm(algorithm)
        force.setCutoffDistance(0.45)
        force.setErrorTolerance(1e-2)
        force.setGridSpacing(1 / points_per_edge)
        force.setSampleInterval(1)
        force.setSamplesPerBlock(1000)
        system.addForce(force)
    return system


def make_context(system: openmm.System, platform: str) -> openmm.Context:
    properties = {"Threads": "1"} if platform == "CPU" else {}
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform(platform), properties)
    context.setPositions(POSITIONS)
    return context


def use_contexts(system: openmm.System, platform: str, count: int) -> None:
    for _ in range(count):
        context = make_context(system, platform)
        context.getIntegrator().step(2)
        del context  # before the next is made, so that there is never more than one


def report_growth(label: str, work: Callable[[int], None], count: int, platform: str) -> None:
    # The device's gauge comes first, since its first use takes memory on the host.
    gauges = {"device": cuda_bytes, "host": host_bytes} if platform == "CUDA" else {"host": host_bytes}
    work(max(count // 10, 1))
    before = {name: gauge() for name, gauge in gauges.items()}
    work(count)
    growth = [f"{name} {(gauge() - before[name]) / 1000:+9.0f} kB" for name, gauge in gauges.items()]
    print(f"{label:34}", *growth, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="CPU", choices=["Reference", "CPU", "OpenCL", "CUDA"])
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--contexts", type=int, default=1000)
    options = parser.parse_args()
    for kind in KINDS:
        context = make_context(make_system(kind, 6), options.platform)
        step = context.getIntegrator().step
        report_growth(f"{options.samples} samples, {kind}", step, options.samples, options.platform)
    for kind in KINDS:
        work = functools.partial(use_contexts, make_system(kind, 32), options.platform)
        report_growth(f"{options.contexts} Contexts, {kind}", work, options.contexts, options.platform)


if __name__ == "__main__":
    main()
