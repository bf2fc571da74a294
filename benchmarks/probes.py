"""What FieldProbes costs: on a GPU against the MD step, and on one CPU core against a NumPy sum."""

import argparse
import contextlib
import functools
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import openmm
import systems
from _slices import describe_cost, time_slice
from openmmpotmap import FieldProbes, fastest_platform
from systems import Array, Molecules

COULOMB = 138.935457644


def on_bonds(molecules: Molecules, count: int) -> FieldProbes:
    """Backbone C=O bonds, split by residue. Each water is a residue."""
    probes = FieldProbes()
    for carbon, oxygen in molecules.carbonyls[10::20][:count]:
        probes.addBondProbe(carbon, oxygen)
    probes.setGroups(molecules.residues)
    return probes


def on_every_atom(molecules: Molecules, series: int) -> FieldProbes:
    """With each atom's exceptions excluded, so that the field is its force over its charge."""
    nonbonded = next(force for force in molecules.system.getForces() if isinstance(force, openmm.NonbondedForce))
    excluded: list[list[int]] = [[] for _ in molecules.charges]
    for index in range(nonbonded.getNumExceptions()):
        first, second, *_ = nonbonded.getExceptionParameters(index)
        excluded[first].append(second)
        excluded[second].append(first)
    probes = FieldProbes()
    for atom, others in enumerate(excluded):
        probes.addParticleProbe(atom, others)
    probes.setSeries(series)
    return probes


# For each case its probes, the steps in a slice, and the pairs of slices in a round. A slice holds whole periods of the
# barostat. A short one lets a median pass over OpenMM's sorting of the atoms; a long one holds a whole period of that.
CASES: dict[str, tuple[Callable[[Molecules], FieldProbes], int, int]] = {
    "four bonds split by residue": (lambda molecules: on_bonds(molecules, 4), 50, 15),
    "every atom, means only": (lambda molecules: on_every_atom(molecules, FieldProbes.NoSeries), 250, 1),
    "every atom, with the series": (lambda molecules: on_every_atom(molecules, FieldProbes.TotalSeries), 250, 1),
}


class Run:
    """A simulation at constant pressure that samples at every step or at none."""

    def __init__(self, name: str, case: str, platform_name: str) -> None:
        molecules = systems.load(name)
        molecules.system.addForce(openmm.MonteCarloBarostat(1, 300))
        self.probes = CASES[case][0](molecules)
        self.probes.setSampleInterval(1)
        molecules.system.addForce(self.probes)
        self.integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.004)
        platform = openmm.Platform.getPlatformByName(platform_name)
        self.context = openmm.Context(molecules.system, self.integrator, platform, {"Precision": "mixed"})
        self.context.setPositions(molecules.positions)
        self.context.setVelocitiesToTemperature(300, 1)

    def time_steps(self, steps: int, samples: bool) -> float:
        seconds = time_slice(self.context, self.probes, steps, samples)
        self.probes.discardSeries(self.context)
        return seconds


_run_of = functools.cache(Run)


def time_pairs(name: str, case: str, platform: str, steps: int, pairs: int) -> Array:
    """Seconds a step without and with samples, for each pair of slices, in a process that keeps its Run."""
    run = _run_of(name, case, platform)
    return np.array([[run.time_steps(steps, samples) for samples in (False, True)] for _ in range(pairs)])


def in_simulation(names: list[str], platform: str, rounds: int) -> None:
    """Each Context has a process, so that all are set up at once; then they take turns."""
    with contextlib.ExitStack() as stack:
        workers = {
            key: stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            for key in itertools.product(names, CASES)
        }
        # These steps compile the kernels, the barostat's too.
        for future in [worker.submit(time_pairs, *key, platform, 25, 1) for key, worker in workers.items()]:
            future.result()
        print(f"{platform}, with a barostat: µs a step; what a sample at every step adds; its quartiles")
        for (name, case), worker in workers.items():
            _, steps, pairs = CASES[case]
            figures = describe_cost(worker.submit(time_pairs, name, case, platform, steps, rounds * pairs).result())
            print(f"  {name:6} {case:28} {figures}", flush=True)


def numpy_bond(coordinates: Array, molecules: Molecules, residues: Array, bond: tuple[int, int]) -> Array:
    """The potential and field by residue from the nearest images alone. Rows of x, y and z are NumPy's best layout."""
    box = molecules.box[:, None]
    terms = np.zeros((4, len(residues)))
    for atom in bond:
        apart = coordinates[:, atom, None] - coordinates
        apart -= box * np.rint(apart * (1 / box))
        squared = np.einsum("ij,ij->j", apart, apart)
        squared[list(bond)] = np.inf
        potential = molecules.charges / np.sqrt(squared)
        terms[0] += potential
        terms[1:] += apart * (potential / squared)
    return COULOMB / 2 * np.array([np.bincount(residues, row) for row in terms])


def against_numpy(molecules: Molecules, rounds: int) -> None:
    """One core. A trajectory at constant pressure has a new box in each frame."""
    probes = on_bonds(molecules, 1)
    probes.setCharges(molecules.charges)
    probes.setBoundary(probes.Periodic)
    system = systems.bare_system(len(molecules.charges), molecules.box)
    system.addForce(probes)
    platform = openmm.Platform.getPlatformByName("CPU")
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": "1"})
    context.setPositions(molecules.positions)
    first, second = probes.getProbeParameters(0).particles
    coordinates, residues = np.ascontiguousarray(molecules.positions.T), np.array(molecules.residues)
    scales = np.random.default_rng(1).uniform(0.999, 1.001, (50, 3))
    boxes = itertools.cycle([np.diag(molecules.box * scale).tolist() for scale in scales])

    def sample() -> None:
        context.setPeriodicBoxVectors(*next(boxes))
        probes.addSample(context)

    actions: dict[str, Callable[[], object]] = {
        "FieldProbes, a new box": sample,
        "FieldProbes, the same box": lambda: probes.addSample(context),
        "NumPy, nearest images": lambda: numpy_bond(coordinates, molecules, residues, (first, second)),
    }
    seconds: dict[str, list[float]] = {label: [] for label in actions}
    for _ in range(rounds + 1):
        for label, action in actions.items():
            start = time.process_time()
            for _ in range(50):
                action()
            seconds[label].append((time.process_time() - start) / 50)
    print(f"{molecules.name}, one bond split by residue, one core")
    theirs = np.array(seconds["NumPy, nearest images"][1:])
    for label, times in seconds.items():
        ratio = np.median(times[1:] / theirs)
        print(f"  {label:30} {1e3 * statistics.median(times[1:]):9.2f} ms {ratio:6.2f} of NumPy's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=systems.FILES, help="default: DHFR, and on a GPU also ApoA1")
    parser.add_argument("--platform", help="CPU compares with NumPy, a GPU with the MD step (default: the fastest)")
    parser.add_argument("--rounds", type=int, default=10, help="default: %(default)s")
    parser.add_argument("--short", dest="rounds", action="store_const", const=2, help="two rounds")
    arguments = parser.parse_args()
    platform = openmm.Platform.getPlatformByName(arguments.platform) if arguments.platform else fastest_platform()
    if "Precision" in platform.getPropertyNames():
        in_simulation(arguments.systems or list(systems.FILES), platform.getName(), arguments.rounds)
    else:
        for name in arguments.systems or ["DHFR"]:
            against_numpy(systems.load(name), 3 * arguments.rounds)


if __name__ == "__main__":
    main()
