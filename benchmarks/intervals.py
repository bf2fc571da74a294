"""How much more simulation each study needs, for the same error, than with a sample at every step.

One run is sampled at all the intervals. A figure is the ratio of the squared errors, summed over the study's answers.
"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import openmm
import systems
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMap, PotentialMapWarning, fastest_platform
from openmmpotmap.studies.membrane.analysis import MembraneAnalysis
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis
from systems import Array, Molecules

INTERVALS = (1, 5, 10, 20, 40, 80)
NUM_BLOCKS = 16
STEP = 0.004  # ps


def water_errors(result: PotentialMap) -> Array:
    """Of the water-weighted potential of each exposed residue."""
    residues = SurfaceAnalysis(result).residues
    return residues.errors[residues.is_exposed]


def membrane_errors(result: PotentialMap) -> Array:
    """Of the profile."""
    return np.asarray(result.error_of(MembraneAnalysis(result).potential))


def run(molecules: Molecules, forces: list[openmm.Force], arguments: argparse.Namespace) -> openmm.Context:
    """Every interval gets the same `NUM_BLOCKS` blocks, since the length is a power of 2 times the longest."""
    molecules.system.addForce(openmm.MonteCarloBarostat(1, 300))
    context = systems.start(molecules, arguments.platform)
    context.getIntegrator().step(arguments.steps // 8)
    context.setStepCount(0)
    for force in forces:
        molecules.system.addForce(force)
    context.reinitialize(preserveState=True)
    context.getIntegrator().step(arguments.steps)
    return context


def of_maps(
    molecules: Molecules,
    make: Callable[[], CutoffPotentialMap],
    find_errors: Callable[[PotentialMap], Array],
    arguments: argparse.Namespace,
) -> list[float]:
    forces = [make() for _ in INTERVALS]
    for force, interval in zip(forces, INTERVALS, strict=True):
        force.setSampleInterval(interval)
    context = run(molecules, forces, arguments)
    return [float(np.sum(find_errors(force.getMap(context)) ** 2)) for force in forces]


def surface(arguments: argparse.Namespace) -> list[float]:
    molecules = systems.load(arguments.system)
    topology, positions = molecules.topology, molecules.positions
    return of_maps(
        molecules, lambda: CutoffPotentialMap.forSurface(topology, positions, method="water"), water_errors, arguments
    )


def membrane(arguments: argparse.Namespace) -> list[float]:
    molecules = systems.load(systems.BILAYER)
    return of_maps(molecules, lambda: CutoffPotentialMap.forMembrane(molecules.topology), membrane_errors, arguments)


def field(arguments: argparse.Namespace) -> list[float]:
    """Of the field along every tenth backbone C=O bond."""
    molecules = systems.load(arguments.system)
    probes = FieldProbes.forBonds(molecules.topology, molecules.carbonyls[5::10])
    probes.setSampleInterval(1)
    probes.setSeries(probes.TotalSeries)
    series = probes.getReadings(run(molecules, [probes], arguments)).series.projection
    blocks = series.reshape(NUM_BLOCKS, -1, series.shape[1])
    return [blocks[:, interval - 1 :: interval].mean(axis=1).var(axis=0).sum() for interval in INTERVALS]


def main() -> None:
    studies = {"surface": surface, "membrane": membrane, "field": field}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", choices=studies, help="default: all")
    parser.add_argument("--system", choices=list(systems.FILES), default="DHFR", help="for a surface and a field")
    parser.add_argument("--platform", default=fastest_platform().getName())
    parser.add_argument("--steps", type=int, default=40_960, help="of 4 fs (default: %(default)s)")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PotentialMapWarning)
    print(f"| {arguments.steps * STEP:.0f} ps, a sample every | {' | '.join(map(str, INTERVALS))} |")
    for name in arguments.studies or studies:
        variances = studies[name](arguments)
        print(f"| {name} | {' | '.join(f'{value / variances[0]:.2f}' for value in variances)} |", flush=True)


if __name__ == "__main__":
    main()
