"""What is the potential on the surface of a protein that tumbles in water?"""

import argparse
from pathlib import Path

import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from openmmpotmap.devices import fastest_platform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("protein-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=1_000_000, help="steps of 4 fs (default: %(default)s)")
    parser.add_argument("--equilibration", type=int, default=10_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=5, help="in steps (default: %(default)s)")
    arguments = parser.parse_args()

    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))  # The villin headpiece in water.
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )

    potential = CutoffPotentialMap.forSurface(pdb.topology, pdb.positions)
    potential.setSampleInterval(arguments.sample_interval)
    system.addForce(potential)

    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)
    simulation.step(arguments.equilibration)
    potential.resetMap(simulation.context)
    simulation.step(arguments.steps)

    print(potential.getMap(simulation.context).report(arguments.output_dir))


if __name__ == "__main__":
    main()
