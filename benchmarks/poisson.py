"""The time and memory of a Poisson–Boltzmann sample, surface included, each in a new conformation."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import _apbs
import numpy as np
import openmm
import systems
from _apbs import Molecule
from openmmpotmap import CutoffPotentialMap, fastest_platform, read_pqr
from systems import Array

JITTER = 0.02  # nm
TILT = 0.02  # radians


def side_by_side(molecule: Molecule, copies: list[int]) -> Molecule:
    """Copies whose bounding boxes touch."""
    extent = np.ptp(molecule.positions, axis=0)
    positions = np.concatenate([molecule.positions + extent * shift for shift in np.ndindex(*copies)])
    return Molecule(positions, np.tile(molecule.charges, np.prod(copies)), np.tile(molecule.radii, np.prod(copies)))


def count_points(molecule: Molecule, arguments: argparse.Namespace) -> Array:
    if arguments.apbs:
        return _apbs.count_points(molecule, arguments.spacing)
    sides = np.ptp(molecule.positions, axis=0) + 2 * (_apbs.PADDING + molecule.radii.max())
    return np.ceil(sides / arguments.spacing).astype(int) + 1


def peak_memory() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(molecule: Molecule, linear: bool, arguments: argparse.Namespace) -> tuple[float, float, float]:
    """The seconds of a sample; the bytes that the map takes, on the device if there is one; those of the process."""
    before = peak_memory()
    force = CutoffPotentialMap()
    force.setCharges(molecule.charges)
    force.setPoissonBoltzmann(molecule.radii, linear=linear)
    size, center = count_points(molecule, arguments), molecule.positions.mean(axis=0)
    middle = (molecule.positions.min(axis=0) + molecule.positions.max(axis=0)) / 2
    force.setGrid(middle - arguments.spacing * (size - 1) / 2, arguments.spacing, *size)
    system = systems.bare_system(len(molecule.charges), np.ones(3))
    system.addForce(force)
    is_host = arguments.platform == "CPU"
    platform = openmm.Platform.getPlatformByName(arguments.platform)
    properties = {"Threads": str(arguments.threads)} if is_host else {"Precision": "mixed"}
    context = openmm.Context(system, openmm.VerletIntegrator(1), platform, properties)
    clock = time.process_time if is_host and arguments.threads == 1 else time.perf_counter

    random, seconds = np.random.default_rng(0), []
    for _ in range(1 + arguments.samples):
        tilted = molecule.positions + np.cross(random.normal(0, TILT, 3), molecule.positions - center)
        context.setPositions(tilted + random.normal(0, JITTER, tilted.shape))
        start = clock()
        force.addSample(context)
        context.getState(energy=not is_host)  # This waits for the device.
        seconds.append(clock() - start)
    memory = peak_memory() - before if is_host else force.timeSamples(context, 1).memory
    return float(np.median(seconds[1:])), memory, peak_memory()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pqr", type=Path)
    parser.add_argument("--platform", default=fastest_platform().getName())
    parser.add_argument("--threads", type=int, default=1, help="on the CPU (default: %(default)s)")
    parser.add_argument("--spacing", type=float, default=0.05, help="in nm (default: %(default)s)")
    parser.add_argument("--copies", type=int, nargs=3, default=[1, 1, 1], help="of the molecule, along x, y and z")
    parser.add_argument("--samples", type=int, default=9, help="to take the median of (default: %(default)s)")
    parser.add_argument(
        "--apbs",
        action="store_true",
        help="also run APBS on the linear equation; both get the next grid that it allows",
    )
    arguments = parser.parse_args()
    file = read_pqr(arguments.pqr)
    molecule = side_by_side(Molecule(file.positions[0], file.charges, file.radii), arguments.copies)
    size = count_points(molecule, arguments)
    print(f"{len(molecule.charges):,} atoms, {'×'.join(map(str, size))} = {size.prod():,} points, {arguments.platform}")
    for linear in True, False:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, memory, whole = process.submit(measure, molecule, linear, arguments).result()
        row = f"{'linear' if linear else 'nonlinear':9} {1e3 * seconds:9.2f} ms"
        row += f" {memory / 1e6:7.0f} MB, in a process of {whole / 1e6:.0f}"
        if arguments.apbs and linear:
            peer = _apbs.measure(molecule, arguments.spacing, linear)
            row += f"; APBS takes {peer.seconds / seconds:.1f} times as long, in {peer.memory / 1e6:.0f} MB"
        print(row, flush=True)


if __name__ == "__main__":
    main()
