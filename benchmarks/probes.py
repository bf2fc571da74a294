"""What FieldProbes costs: on a GPU against the MD step, and on one CPU core against a NumPy sum."""

import argparse
import collections
import contextlib
import functools
import itertools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import openmm
import systems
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


CASES: dict[str, Callable[[Molecules], FieldProbes | None]] = {
    "no probes": lambda molecules: None,
    "four bonds split by residue": lambda molecules: on_bonds(molecules, 4),
    "every atom, means only": lambda molecules: on_every_atom(molecules, FieldProbes.NoSeries),
    "every atom, with the series": lambda molecules: on_every_atom(molecules, FieldProbes.TotalSeries),
}
# OpenMM sorts the atoms this often, so that every multiple of it takes equally long.
REORDER_INTERVAL = 250


class Run:
    """A simulation at constant pressure, with the probes, if any, read at every step."""

    def __init__(self, name: str, case: str, platform_name: str) -> None:
        molecules = systems.load(name)
        barostat = openmm.MonteCarloBarostat(1, 300)
        integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.004)
        for random in barostat, integrator:
            random.setRandomNumberSeed(1)
        molecules.system.addForce(barostat)
        self.probes = CASES[case](molecules)
        if self.probes is not None:
            self.probes.setSampleInterval(1)
            molecules.system.addForce(self.probes)
        platform = openmm.Platform.getPlatformByName(platform_name)
        self.context = openmm.Context(molecules.system, integrator, platform, {"Precision": "mixed"})
        self.context.setPositions(molecules.positions)
        self.context.setVelocitiesToTemperature(300, 1)

    def time_steps(self, steps: int) -> float:
        """Seconds a step, until the last sample has reached the host."""
        start = time.perf_counter()
        self.context.getIntegrator().step(steps)
        self.context.getState(energy=True)
        if self.probes is None:
            return (time.perf_counter() - start) / steps
        self.probes.getNumSamples(self.context)
        seconds = time.perf_counter() - start
        self.probes.discardSeries(self.context)
        return seconds / steps


_run_of = functools.cache(Run)


def time_steps(name: str, case: str, platform: str, steps: int) -> float:
    """In a process that keeps its Run."""
    return _run_of(name, case, platform).time_steps(steps)


def time_costs(name: str, case: str, platform: str, costs: str) -> str:
    run = _run_of(name, case, platform)
    assert run.probes is not None
    os.environ["POTMAP_PROBE_COSTS"] = costs
    run.probes.resetReadings(run.context)
    run.time_steps(2)
    seconds = run.time_steps(REORDER_INTERVAL)
    return f"  {name} {costs}: {1e6 * seconds:.1f} µs, {run.probes._cpp.getReadings(run.context).get('mesh')}"


def in_simulation(names: list[str], platform: str, steps: int, rounds: int, copies: int, costs: list[str]) -> None:
    """Each Context has a process, so that all are set up at once; then they take turns.

    Identical Contexts differ in speed by 1% or more, so the two cases that differ little have several.
    """
    cases = [(name, case) for name in names for i, case in enumerate(CASES) for _ in range(copies if i < 2 else 1)]
    seconds = collections.defaultdict(list)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for _ in cases]
        runs = list(zip(workers, cases, strict=True))
        # These steps compile the kernels, the barostat's too.
        for future in [worker.submit(time_steps, *case, platform, min(steps, 30)) for worker, case in runs]:
            future.result()
        for _ in range(rounds):
            for worker, case in runs:
                seconds[case].append(worker.submit(time_steps, *case, platform, steps).result())
        for name in names:
            print(f"{name} on {platform}, with a barostat and a sample at every step")
            plain = statistics.median(seconds[name, "no probes"])
            for label in CASES:
                times = 1e6 * np.array(seconds[name, label])
                step = np.median(times)
                scatter = f"({times.min():.1f} to {times.max():.1f})"
                print(f"  {label:30} {step:9.1f} µs a step {1e-6 * step / plain - 1:+8.1%}  {scatter}", flush=True)
        for worker, case in runs:
            for trial in costs if case[1] == "every atom, means only" else ():
                print(worker.submit(time_costs, *case, platform, trial).result(), flush=True)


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
    parser.add_argument("--steps", type=int, default=4 * REORDER_INTERVAL, help="in a round (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--copies", type=int, default=2, help="Contexts of the two like cases (default: %(default)s)")
    parser.add_argument("--short", action="store_true", help=f"two rounds of {REORDER_INTERVAL} steps")
    parser.add_argument("--costs", nargs="*", default=[], help="other costs of a neighbour, a stencil and a node")
    arguments = parser.parse_args()
    steps, rounds = (REORDER_INTERVAL, 2) if arguments.short else (arguments.steps, arguments.rounds)
    platform = openmm.Platform.getPlatformByName(arguments.platform) if arguments.platform else fastest_platform()
    if "Precision" in platform.getPropertyNames():
        names = arguments.systems or list(systems.FILES)
        in_simulation(names, platform.getName(), steps, rounds, arguments.copies, arguments.costs)
    else:
        for name in arguments.systems or ["DHFR"]:
            against_numpy(systems.load(name), 5 * rounds)


if __name__ == "__main__":
    main()
