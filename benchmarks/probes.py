"""What FieldProbes costs: on a GPU against the MD step, and on one CPU core against a NumPy sum."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable

import numpy as np
import openmm
import systems
from _slices import EVERY_STEP, Case, print_slowdowns
from openmmpotmap import FieldProbes, fastest_platform
from systems import Array, Molecules

COULOMB = 138.935457644


def on_bonds(molecules: Molecules, count: int = 4) -> FieldProbes:
    """Backbone C=O bonds, split by residue. Each water is a residue."""
    probes = FieldProbes()
    for carbon, oxygen in molecules.carbonyls[10::20][:count]:
        probes.addBondProbe(carbon, oxygen)
    probes.setGroups(molecules.residues)
    probes.setSampleInterval(EVERY_STEP)
    return probes


def on_every_atom(molecules: Molecules, series: int = FieldProbes.NoSeries) -> FieldProbes:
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
    probes.setSampleInterval(EVERY_STEP)
    return probes


def on_every_atom_with_series(molecules: Molecules) -> FieldProbes:
    return on_every_atom(molecules, FieldProbes.TotalSeries)


# A short slice lets a median pass over OpenMM's sorting of the atoms, and a long one holds a whole period of that.
CASES = {
    "every step: four bonds split by residue": Case(on_bonds, 50, 120),
    "every step: every atom, means only": Case(on_every_atom, 250),
    "every step: every atom, with the series": Case(on_every_atom_with_series, 250),
}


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
    parser.add_argument("--rounds", type=int, default=30, help="on the CPU (default: %(default)s)")
    arguments = parser.parse_args()
    platform = openmm.Platform.getPlatformByName(arguments.platform) if arguments.platform else fastest_platform()
    if "Precision" in platform.getPropertyNames():
        print_slowdowns(arguments.systems or list(systems.FILES), CASES, platform.getName())
    else:
        for name in arguments.systems or ["DHFR"]:
            against_numpy(systems.load(name), arguments.rounds)


if __name__ == "__main__":
    main()
