"""A run that can be killed at any moment. The same command then goes on, with no sample lost or counted twice."""

import argparse
from pathlib import Path

import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMapReporter
from openmmpotmap.devices import fastest_platform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("restart-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=50_000, help="steps of 2 fs in all (default: %(default)s)")
    parser.add_argument("--save-interval", type=int, default=1000, help="in steps (default: %(default)s)")
    arguments = parser.parse_args()
    arguments.output_dir.mkdir(parents=True, exist_ok=True)

    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip3p.pdb"))  # A 3 nm box of water.
    system = app.ForceField("tip3p.xml").createSystem(pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds)
    potential = CutoffPotentialMap()
    potential.setGridSpacing(0.2 * unit.nanometer)
    potential.setSampleInterval(10)
    system.addForce(potential)
    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 2 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())

    checkpoint = arguments.output_dir / "state.chk"
    reporter = PotentialMapReporter(arguments.output_dir / "water.dx", arguments.save_interval)
    simulation.reporters += [reporter, app.CheckpointReporter(str(checkpoint), arguments.save_interval)]
    if checkpoint.exists():
        simulation.loadCheckpoint(str(checkpoint))
        reporter.resume(simulation)
    else:
        simulation.context.setPositions(pdb.positions)
        simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)

    print(f"Starting at step {simulation.currentStep} with {potential.getNumSamples(simulation.context)} samples")
    simulation.step(arguments.steps - simulation.currentStep)
    reporter.save(simulation)
    print(f"Finished at step {simulation.currentStep} with {potential.getNumSamples(simulation.context)} samples")


if __name__ == "__main__":
    main()
