"""How much more simulation each study needs, for the same error, than with a sample at every step.

One run is sampled at all the intervals, and cut into blocks. A figure is 1 plus the variance that an interval adds to
the study's answers in a block, over the variance that they have with a sample at every step.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import openmm
import systems
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMap, PotentialMapWarning, fastest_platform
from openmmpotmap.studies.membrane.analysis import MembraneAnalysis
from openmmpotmap.studies.surface.analysis import WIDTH, SurfaceAnalysis
from systems import Array, Molecules

INTERVALS = (1, 5, 10, 25, 100)


def start(molecules: Molecules, forces: Sequence[openmm.Force], arguments: argparse.Namespace) -> openmm.Context:
    """At constant pressure, after one block's time to settle."""
    molecules.system.addForce(openmm.MonteCarloBarostat(1, 300))
    context = systems.start(molecules, arguments.platform)
    context.getIntegrator().step(arguments.steps)
    context.setStepCount(0)
    for force in forces:
        molecules.system.addForce(force)
    context.reinitialize(preserveState=True)
    return context


def map_blocks(
    molecules: Molecules, make: Callable[[], CutoffPotentialMap], arguments: argparse.Namespace
) -> list[list[PotentialMap]]:
    forces = [make() for _ in INTERVALS]
    for force, interval in zip(forces, INTERVALS, strict=True):
        force.setSampleInterval(interval)
        force.setSamplesPerBlock(0)
    context, blocks = start(molecules, forces, arguments), []
    for _ in range(arguments.blocks):
        context.getIntegrator().step(arguments.steps)
        blocks.append([force.getMap(context) for force in forces])
        for force in forces:
            force.resetMap(context)
    return blocks


def surface(arguments: argparse.Namespace) -> Array:
    """The water-weighted potential of each exposed residue. Like the next two, by block, interval and answer."""
    molecules = systems.load(arguments.system)
    topology, positions = molecules.topology, molecules.positions
    blocks = map_blocks(
        molecules, lambda: CutoffPotentialMap.forSurface(topology, positions, method="water"), arguments
    )
    study = SurfaceAnalysis(blocks[0][0])
    is_exposed = study.residues.is_exposed[study.residues.areas > 0]
    return np.array(
        [[study.exposed_means(item.solvent_potential(WIDTH))[is_exposed] for item in row] for row in blocks]
    )


def membrane(arguments: argparse.Namespace) -> Array:
    """The profile of a POPC bilayer."""
    molecules = systems.load(systems.BILAYER)
    blocks = map_blocks(molecules, lambda: CutoffPotentialMap.forMembrane(molecules.topology), arguments)
    study = MembraneAnalysis(blocks[0][0])
    return np.array([[study.potential(item) for item in row] for row in blocks])


def field(arguments: argparse.Namespace) -> Array:
    """The field along every tenth backbone C=O bond."""
    molecules = systems.load(arguments.system)
    probes = FieldProbes.forBonds(molecules.topology, molecules.carbonyls[5::10])
    probes.setSampleInterval(1)
    probes.setSeries(probes.TotalSeries)
    context = start(molecules, [probes], arguments)
    context.getIntegrator().step(arguments.blocks * arguments.steps)
    blocks = probes.getReadings(context).series.projection.reshape(arguments.blocks, arguments.steps, -1)
    return np.stack([blocks[:, interval - 1 :: interval].mean(axis=1) for interval in INTERVALS], axis=1)


def main() -> None:
    studies = {"surface": surface, "membrane": membrane, "field": field}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", choices=studies, help="default: all")
    parser.add_argument("--system", choices=list(systems.FILES), default="DHFR", help="for a surface and a field")
    parser.add_argument("--platform", default=fastest_platform().getName())
    parser.add_argument("--blocks", type=int, default=12, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=2000, help="of 4 fs in a block (default: %(default)s)")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PotentialMapWarning)
    print(f"| A sample every | {' | '.join(map(str, INTERVALS))} |")
    for name in arguments.studies or studies:
        answers = studies[name](arguments)
        added = (answers - answers[:, :1]).var(axis=0).sum(axis=1) / answers[:, 0].var(axis=0).sum()
        print(f"| {name} | {' | '.join(f'{1 + share:.3f}' for share in added)} |", flush=True)


if __name__ == "__main__":
    main()
