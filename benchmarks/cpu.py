"""Times the CPU platform beside Parboil's serial cutcp and VMD's pmepot, in alternating runs.

The peers' times leave out reading and writing files. Direct's time is one whole sample. Mesh's is that of all frames
and of reading the map, which convolves, divided by the number of frames; planning comes before, and is listed apart.
"""

from __future__ import annotations

import argparse
import gzip
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import openmm
import systems
from _clock import CPU_TIME_HELP, without_waiting
from openmmpotmap import CutoffPotentialMap, PotentialMapWarning, read_pqr
from systems import Array

PMEPOT_SMEARING = 0.2828
"""In nm; what pmepot's default ewaldfactor of 0.25 / Angstrom means."""

PMEPOT_SCRIPT = """
package require pmepot
set atoms {%s}
set cell {{0 0 0} {%f 0 0} {0 %f 0} {0 0 %f}}
set pme [pmepot_create [::PMEPot::make_grid_from_cell $cell 0.5] 0.25]
pmepot_add $pme $cell $atoms
puts "one frame: [time {pmepot_add $pme $cell $atoms} 5]"
quit
"""


class Sampler:
    """A Context whose only force is a map, which has taken its first sample."""

    def __init__(self, force: CutoffPotentialMap, positions: Array, charges: Array, box: Array, threads: int) -> None:
        self.force, self.positions, self.box = force, positions, box
        force.setCharges(charges)
        force.setSampleInterval(0)
        system = systems.bare_system(len(charges), box)
        system.addForce(force)
        self.context = openmm.Context(
            system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CPU"), {"Threads": str(threads)}
        )
        self.context.setPositions(positions)
        if (backend := force.getBackend(self.context)) != "CPU":
            raise RuntimeError(f"the map runs on {backend}, not on CPU")
        start = time.perf_counter()
        force.addSample(self.context)
        self.first_sample = time.perf_counter() - start

    def time_sample(self) -> float:
        return self.force.timeSamples(self.context, 1).total

    def time_frames(self, count: int, strain: float = 0) -> float:
        """The mean time of frames that all differ, in boxes that differ by up to `strain`."""
        random = np.random.default_rng(1)
        seconds = 0.0
        for _ in range(count):
            scale = 1 + strain * random.uniform(-1, 1)
            self.context.setPeriodicBoxVectors(*np.diag(scale * self.box))
            self.context.setPositions(scale * self.positions + random.normal(0, 0.01, self.positions.shape))
            seconds -= time.perf_counter()
            self.force.addSample(self.context)
            seconds += time.perf_counter()
        seconds -= time.perf_counter()
        self.force.getMap(self.context)
        return (seconds + time.perf_counter()) / count


def on_lattice(positions: Array, charges: Array, threads: int, mesh: bool = False) -> Sampler:
    """Parboil's problem. Mesh has no exclusion radius."""
    force = CutoffPotentialMap()
    systems.use_parboil_lattice(force, positions)
    if mesh:
        force.setAlgorithm(CutoffPotentialMap.Mesh)
    else:
        force.setExclusionRadius(0.1)
    return Sampler(force, positions, charges, np.ones(3), threads)


def full_range(molecules: systems.Molecules, smearing: float, threads: int = 1, aligned: bool = False) -> Sampler:
    force = CutoffPotentialMap()
    force.setBoundary(CutoffPotentialMap.Periodic)
    force.setRange(CutoffPotentialMap.FullRange)
    force.setSmearing(smearing)
    if aligned:
        force.setAlignment(molecules.alpha_carbons, molecules.positions)
    return Sampler(force, molecules.positions, molecules.charges, molecules.box, threads)


def read_time(command: list[str | Path], pattern: str) -> float:
    output = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout
    found = re.search(pattern, output)
    if not found:
        raise RuntimeError(f"{command[0]} printed no time")
    return float(found[1])


def compare(title: str, contenders: dict[str, Callable[[], float]], arguments: argparse.Namespace) -> None:
    """Print the times and their ratios to the first contender's."""
    times: dict[str, list[float]] = {label: [] for label in contenders}
    for _ in range(arguments.repeats):
        for label, measure in contenders.items():
            times[label].append(without_waiting(measure) if arguments.cpu_time else measure())
    medians = {label: statistics.median(values) for label, values in times.items()}
    baseline = next(iter(medians.values()))
    print(f"\n{title}\n{'':<44}{'median ms':>11}{'least':>10}{'most':>10}{'speed-up':>10}")
    for label, values in times.items():
        print(f"{label:<44}{1e3 * medians[label]:11.2f}{1e3 * min(values):10.2f}{1e3 * max(values):10.2f}", end="")
        print(f"{baseline / medians[label]:10.2f}", flush=True)


def compare_cutoff(name: str, positions: Array, charges: Array, pqr: Path, arguments: argparse.Namespace) -> None:
    contenders: dict[str, Callable[[], float]] = {}
    if arguments.parboil:
        command = [arguments.parboil.resolve(), "-i", pqr]
        contenders["Parboil base"] = partial(read_time, command, r"Compute\s*:\s*([\d.]+)")
    direct = on_lattice(positions, charges, 1)
    mesh = on_lattice(positions, charges, 1, mesh=True)
    contenders["Direct, 1 thread"] = direct.time_sample
    contenders["Mesh, 1 thread"] = partial(mesh.time_frames, arguments.frames)
    if not arguments.cpu_time:
        contenders["Direct, 2 threads"] = on_lattice(positions, charges, 2).time_sample
        shared = on_lattice(positions, charges, 2, mesh=True)
        contenders["Mesh, 2 threads"] = partial(shared.time_frames, arguments.frames)
    compare(f"{name}, ShortRange on Parboil's lattice", contenders, arguments)
    points = int(np.prod(systems.parboil_lattice(positions)[1]))
    memory = direct.force.timeSamples(direct.context, 1).memory
    limit = 16 * points + 100 * len(charges)
    print(f"Direct's memory: {memory / 1e6:.1f} MB; 16 bytes a point and 100 an atom are {limit / 1e6:.1f} MB")
    print(f"Mesh's planning and first sample: {1e3 * mesh.first_sample:.0f} ms")


def compare_full_range(molecules: systems.Molecules, folder: Path, arguments: argparse.Namespace) -> None:
    contenders: dict[str, Callable[[], float]] = {}
    if arguments.vmd:
        rows = np.column_stack([10 * molecules.positions, molecules.charges])
        atoms = "\n".join("{" + " ".join(f"{value:.4f}" for value in row) + "}" for row in rows)
        script, starter = folder / "pmepot.tcl", folder / "start.tcl"
        script.write_text(PMEPOT_SCRIPT % (atoms, *(10 * molecules.box)))
        starter.write_text(f"source {{{script}}}\n")  # VMD reads its own script line by line, which is slow.
        command = [arguments.vmd, "-dispdev", "text", "-e", starter]
        contenders["VMD pmepot"] = lambda: 1e-6 * read_time(command, r"one frame: ([\d.]+) microseconds")
    for smearing in (PMEPOT_SMEARING, 0.1, 0):
        sampler = full_range(molecules, smearing)
        contenders[f"Smearing {smearing} nm, fixed box"] = partial(sampler.time_frames, arguments.frames)
    for threads in (1,) if arguments.cpu_time else (1, 2):
        sampler = full_range(molecules, 0.1, threads)
        sampler.time_frames(6, strain=0.002)  # The first few changes of box bring a new plan.
        measure = partial(sampler.time_frames, arguments.frames, 0.002)
        contenders[f"Smearing 0.1 nm, changing box, {threads} thread(s)"] = measure
    # This convolves after every frame, so fewer frames are enough.
    contenders["Smearing 0.1 nm, aligned"] = partial(full_range(molecules, 0.1, aligned=True).time_frames, 20)
    compare(f"{molecules.name}, periodic FullRange, on 1 thread unless stated", contenders, arguments)


def run(arguments: argparse.Namespace, folder: Path) -> None:
    dhfr = systems.load("DHFR")
    pqr = folder / "input.pqr"
    systems.write_pqr(pqr, dhfr.positions, dhfr.charges)
    compare_cutoff(dhfr.name, dhfr.positions, dhfr.charges, pqr, arguments)
    if arguments.watbox:
        data = arguments.watbox.read_bytes()
        pqr.write_bytes(gzip.decompress(data) if arguments.watbox.suffix == ".gz" else data)
        water = read_pqr(pqr)
        compare_cutoff(arguments.watbox.name, water.positions[0], water.charges, pqr, arguments)
    compare_full_range(dhfr, folder, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parboil", type=Path, metavar="PATH", help="the `base` program of Parboil's cutcp")
    parser.add_argument("--vmd", type=Path, metavar="PATH", help="VMD")
    parser.add_argument("--watbox", type=Path, metavar="PATH", help="Parboil's watbox.sl100.pqr, gzipped or not")
    parser.add_argument("--frames", type=int, default=200, metavar="N", help="for Mesh (default: 200)")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--cpu-time", action="store_true", help=CPU_TIME_HELP)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PotentialMapWarning)  # DHFR has a net charge.
    if min(arguments.frames, arguments.repeats) < 1:
        parser.error("--frames and --repeats must be at least 1")
    try:
        with tempfile.TemporaryDirectory() as folder:
            run(arguments, Path(folder))
    except (OSError, RuntimeError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"cpu.py: {error}")


if __name__ == "__main__":
    main()
