"""Run the cutcp benchmark of Parboil and SPEC ACCEL on a PQR file.

The lattice has a spacing of 0.5 Å and starts 0.5 Å below the atoms. The cutoff is 12 Å, the boundary is open, and
points within 1 Å of an atom are 0. Values are in e/Å.
"""

import argparse
import contextlib
import os
import struct
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from openmmpotmap._files import atomic_write, check_writable
from openmmpotmap._io import format_values
from openmmpotmap._libraries import blaming_input
from openmmpotmap._types import Array
from openmmpotmap.cli import devices
from openmmpotmap.cli.arguments import add_declared, check_distinct, count
from openmmpotmap.devices import working_device
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.readers.frames import Frame
from openmmpotmap.readers.pqr import read_pqr
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.sampler import Sampler
from openmmpotmap.units import ANGSTROMS_PER_NM, unit_size

# Parboil's constants, in nm.
_SPACING = 0.05
_PADDING = 0.05
_CUTOFF = 1.2
_EXCLUSION = 0.1

_STATUS_LINES = 10
_STAGES = ("input", "setup", "binning", "kernel", "transfer", "output")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-i", "--input", required=True, metavar="IN.pqr", help="the atoms")
    add("-o", "--output", metavar="OUT.dat", help="Parboil's binary summary: the sum of |V| and two planes")
    add("--values", metavar="OUT.txt", help="write every point's value as text, one a line, x fastest")
    add("--repeat", type=count, default=1, metavar="N", help="compute the lattice N times from scratch, and average")
    add("--log", default="cutcp.out", metavar="FILE", help="devices, status and times (default: cutcp.out)")
    add("-q", "--quiet", action="store_true", help="do not copy the log to standard output")
    add_declared({"device": parser.add_argument_group("device")}, JobOptions)


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started


def run(arguments: argparse.Namespace) -> None:

    check_distinct([arguments.output, arguments.values, arguments.log], [arguments.input])
    for path in filter(None, [arguments.output, arguments.values]):
        check_writable(path)
    device = working_device(arguments.platform, arguments.device)
    timing = _Stopwatch()
    with timing("input"):
        atoms = read_pqr(arguments.input)
    if len(atoms.positions) > 1:
        raise ValueError(f"{arguments.input}: has {len(atoms.positions)} models; use 'potmap map' to average them")
    with blaming_input(f"{arguments.input}: "):
        force = _create_force(atoms.positions[0])

    with open(arguments.log, "w", encoding="utf-8", buffering=1) as file:

        def log(line: str) -> None:
            print(line, file=file)
            if not arguments.quiet:
                print(line, flush=True)

        log("available devices:\n" + "\n".join(f"  {line}" for line in devices.describe(devices.survey())))
        log(f"read {len(atoms.charges)} atoms from {os.path.basename(arguments.input)}")
        try:
            with timing("setup"):
                sampler = Sampler(force, atoms.charges, device, arguments.threads)
            log(f"chosen device: {sampler.describe()}")
            with timing("transfer"):
                sampler.set_frame(Frame(atoms.positions[0], None))
            result = _compute(sampler, arguments.repeat, timing, log)
            with timing("output"):
                log(f"sum of |V|: {_write(result, arguments):.8g} e/Å")
        except (Exception, KeyboardInterrupt) as error:
            print(f"status: failed: {error!r}", file=file)
            raise
        log(f"times in seconds, for {arguments.repeat} repeats:")
        for stage in _STAGES:
            each = f"  ({timing.seconds[stage] / arguments.repeat * 1e3:.4f} ms a repeat)"
            log(f"  {stage:9}{timing.seconds[stage]:12.6f}{each if stage in ('binning', 'kernel') else ''}")
        log(f"  {'total':9}{sum(timing.seconds.values()):12.6f}\nstatus: done")


def _create_force(positions: Array) -> CutoffPotentialMap:

    # Parboil counts in single precision and Å, which decides the count when the extent is a multiple of the spacing.
    low, high, padding, spacing = (
        np.float32(length * ANGSTROMS_PER_NM) for length in (positions.min(0), positions.max(0), _PADDING, _SPACING)
    )
    nx, ny, nz = (np.floor(((high + padding) - (low - padding)) / spacing).astype(int) + 1).tolist()
    force = CutoffPotentialMap()
    force.setGrid(positions.min(0) - _PADDING, _SPACING, nx, ny, nz)
    force.setCutoffDistance(_CUTOFF)
    force.setExclusionRadius(_EXCLUSION)
    force.setBoundary(force.Open)
    force.setAlgorithm(force.Direct)
    return force


def _compute(
    sampler: Sampler[CutoffPotentialMap], repeats: int, timing: _Stopwatch, log: Callable[[str], None]
) -> PotentialMap:
    force, context = sampler.force, sampler.context
    with timing("setup"):
        log("lattice: {} x {} x {} points".format(*force.defineGrid(context)[2:]))
        if force.getBackend(context) not in ("CPU", "Reference"):
            force.addSample(context)  # The first sample compiles the kernels.
            force.resetMap(context)
    log("status: computing")
    batch = -(-repeats // _STATUS_LINES)
    for done in range(0, repeats, batch):
        size = min(batch, repeats - done)
        measured = force.timeSamples(context, size)
        timing.seconds["binning"] += size * measured.binning
        timing.seconds["kernel"] += size * (measured.total - measured.binning)
        log(f"status: {done + size} of {repeats} repeats done")
    with timing("transfer"):
        return force.getMap(context)


def _write(result: PotentialMap, arguments: argparse.Namespace) -> float:
    """Write the files asked for, and return the sum of |V|."""

    planes = result.values.T / unit_size("e/A")  # [z, y, x]
    total = float(np.abs(planes).sum())
    if arguments.output:
        with atomic_write(arguments.output) as file:
            file.write(struct.pack("<fI", total, planes[0].size) + planes[[0, -1]].astype("<f4").tobytes())
    if arguments.values:
        header = "# e/A at {} x {} x {} points, x fastest; origin {:.9g} {:.9g} {:.9g} A; spacing {:g} A; short-range\n"
        lengths = np.append(result.origin, _SPACING) * ANGSTROMS_PER_NM
        with atomic_write(arguments.values) as file:
            file.write(header.format(*result.values.shape, *lengths).encode())
            file.writelines(format_values(plane.ravel(), 1.0, 1, 0) for plane in planes)
    return total
