"""What makes up the potential across a POPC bilayer? If it is stopped, the same command goes on from there."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMapReporter
from openmmpotmap.devices import fastest_platform

SAVE_INTERVAL = 50_000  # steps
TEMPERATURE = 303 * unit.kelvin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("membrane-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=5_000_000, help="steps of 4 fs (default: %(default)s, or 20 ns)")
    parser.add_argument("--equilibration", type=int, default=250_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=250, help="in steps (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop at the first save after this long")
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    folder = arguments.output_dir
    folder.mkdir(parents=True, exist_ok=True)

    simulation, potential = create_simulation(arguments.sample_interval)
    reporter = PotentialMapReporter(folder / "so-far.npz", SAVE_INTERVAL)
    checkpoint = folder / "state.chk"
    if checkpoint.exists():
        simulation.loadCheckpoint(str(checkpoint))
        reporter.resume(simulation)
    elif arguments.equilibration > 0:
        simulation.minimizeEnergy(maxIterations=200)
        simulation.context.setVelocitiesToTemperature(TEMPERATURE)
        simulation.step(arguments.equilibration)
        potential.resetMap(simulation.context)
        simulation.currentStep = 0

    progress = app.StateDataReporter(sys.stderr, SAVE_INTERVAL, step=True, temperature=True, volume=True, speed=True)
    simulation.reporters += [reporter, app.CheckpointReporter(str(checkpoint), SAVE_INTERVAL), progress]
    while simulation.currentStep < arguments.steps:
        simulation.step(min(SAVE_INTERVAL, arguments.steps - simulation.currentStep))
        if time.monotonic() > deadline:
            break
    reporter.save(simulation)
    print(f"{simulation.currentStep:,} of {arguments.steps:,} steps on {potential.getBackend(simulation.context)}")
    print(potential.getMap(simulation.context).report(folder))


def create_simulation(sample_interval: int) -> tuple[app.Simulation, CutoffPotentialMap]:
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "POPC.pdb"))
    system = app.ForceField("amber14/lipid17.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=3 * unit.amu
    )
    barostat = openmm.MonteCarloMembraneBarostat
    system.addForce(barostat(1 * unit.bar, 0, TEMPERATURE, barostat.XYIsotropic, barostat.ZFree, 100))

    potential = CutoffPotentialMap.forMembrane(pdb.topology, pdb.positions)
    potential.setSampleInterval(sample_interval)
    system.addForce(potential)

    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    return simulation, potential


if __name__ == "__main__":
    main()
