"""The dipole potential of a POPC bilayer, with error bars. If it is stopped, the same command goes on from there."""

import argparse
import importlib.util
import sys
import time
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapReporter
from openmmpotmap.devices import fastest_platform
from openmmpotmap.units import unit_size

NUM_BLOCKS = 20
TEMPERATURE = 303 * unit.kelvin
BULK_HALF_WIDTH = 0.4  # nm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("membrane-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=1_250_000, help="steps of 4 fs (default: %(default)s, or 5 ns)")
    parser.add_argument("--equilibration", type=int, default=50_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=250, help="in steps (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop at the first block's end after this long")
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    folder = arguments.output_dir
    folder.mkdir(parents=True, exist_ok=True)

    samples_per_block = max(arguments.steps // arguments.sample_interval // NUM_BLOCKS, 1)
    block = samples_per_block * arguments.sample_interval
    simulation, potential = create_simulation(arguments.sample_interval, samples_per_block)
    reporter = PotentialMapReporter(folder / "membrane.npz", block)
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

    progress = app.StateDataReporter(sys.stderr, block, step=True, temperature=True, volume=True, speed=True)
    simulation.reporters += [reporter, app.CheckpointReporter(str(checkpoint), block), progress]
    while simulation.currentStep < arguments.steps:
        simulation.step(min(block, arguments.steps - simulation.currentStep))
        if time.monotonic() > deadline:
            break
    reporter.save(simulation)
    print(f"{simulation.currentStep:,} of {arguments.steps:,} steps on {potential.getBackend(simulation.context)}")
    write_profile(potential.getMap(simulation.context), folder)


def create_simulation(sample_interval: int, samples_per_block: int) -> tuple[app.Simulation, CutoffPotentialMap]:
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "POPC.pdb"))
    system = app.ForceField("amber14/lipid17.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=3 * unit.amu
    )
    barostat = openmm.MonteCarloMembraneBarostat
    system.addForce(barostat(1 * unit.bar, 0, TEMPERATURE, barostat.XYIsotropic, barostat.ZFree, 100))

    # The step across a membrane is long-ranged: a cutoff would show a small part of it.
    potential = CutoffPotentialMap()
    potential.setRange(CutoffPotentialMap.FullRange)
    potential.setSmearing(0.1 * unit.nanometer)
    potential.setGridSpacing(0.1 * unit.nanometer)
    potential.setCentering([atom.index for atom in pdb.topology.atoms() if atom.residue.name != "HOH"], "z")
    potential.setSampleInterval(sample_interval)
    potential.setSamplesPerBlock(samples_per_block)
    system.addForce(potential)

    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    return simulation, potential


def write_profile(result: PotentialMap, folder: Path) -> None:
    """Measure from the bulk water, which lies half a box from the bilayer's centre."""
    assert result.centering_target is not None and result.box is not None
    center, height = result.centering_target[2], result.box[2, 2]
    bulk = center + height / 2 + np.array([-BULK_HALF_WIDTH, BULK_HALF_WIDTH])
    result = result.zeroed(z=bulk)
    result.save_profile(folder / "profile.csv", "z", units="V")

    positions, means = result.profile("z")
    print(result.convergence() or "Too few samples for errors.")
    print(f"Bilayer centre minus bulk water: {np.interp(center, positions, means) / unit_size('V'):.3f} V")
    if importlib.util.find_spec("matplotlib"):
        result.plot_profile(folder / "profile.png", "z", units="V")
    else:
        options = f"--profile z --units V --zero z={10 * bulk[0]:.2f}:{10 * bulk[1]:.2f}"
        print(f"To draw it where matplotlib is installed: potmap plot membrane.npz -o profile.png {options}")


if __name__ == "__main__":
    main()
