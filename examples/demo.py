"""Simulate the villin headpiece in water, and colour its surface by the potential. A cutoff map runs alongside."""

import argparse
import math
import sys
import time
from pathlib import Path

import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from openmmpotmap.devices import fastest_platform

STEPS_BETWEEN_UPDATES = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("demo-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=50_000, help="steps of 4 fs (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=30, help="stop sooner after this long (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.steps < 10:
        parser.error("--steps must be at least 10, the interval between samples")
    arguments.output_dir.mkdir(parents=True, exist_ok=True)

    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )

    surface = CutoffPotentialMap.forSurface(pdb.topology, pdb.positions)
    system.addForce(surface)

    # A map set up by hand: what the charges within 1.2 nm contribute at each point of the cell.
    cutoff = CutoffPotentialMap()
    cutoff.setSmearing(0.1 * unit.nanometer)
    cutoff.setGridSpacing(0.1 * unit.nanometer)
    cutoff.setSampleInterval(10)
    cutoff.setCentering([atom.index for atom in pdb.topology.atoms() if atom.name == "CA"])
    system.addForce(cutoff)

    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)
    print(f"Villin in water: {system.getNumParticles():,} atoms on {simulation.context.getPlatform().getName()}")
    seconds = run_with_progress(simulation, arguments.steps, arguments.seconds)

    folder = arguments.output_dir
    result = cutoff.getMap(simulation.context)
    result.save(folder / "potential.dx")
    result.plot(folder / "potential.png")
    print(f"The cutoff map, {result.num_samples:,} samples: {folder / 'potential.dx'}, and a slice in potential.png")
    report = surface.getMap(simulation.context).report(folder / "surface")
    print(report)
    print("Open the report in a browser to see the surface.")
    if (factor := report.verdict.advised_length) > 1:
        steps, minutes = 1000 * math.ceil(factor * simulation.currentStep / 1000), math.ceil(factor * seconds / 60)
        print(f"The longer run takes about {minutes:,} min here: ./run demo --steps {steps} --seconds inf")


def run_with_progress(simulation: app.Simulation, steps: int, seconds: float) -> float:
    """Run until either limit is reached, so that the demo is short on any machine. Returns the seconds it took."""
    start, done, shown = time.monotonic(), 0.0, -1
    percent_a_line, line_end = (1, "\r") if sys.stderr.isatty() else (10, "\n")
    while done < 1:
        simulation.step(min(STEPS_BETWEEN_UPDATES, steps - simulation.currentStep))
        done = min(max(simulation.currentStep / steps, (time.monotonic() - start) / max(seconds, 1e-9)), 1)
        if (line := int(100 * done) // percent_a_line) > shown:
            shown = line
            picoseconds = simulation.context.getTime().value_in_unit(unit.picosecond)
            print(f"{done:4.0%} {picoseconds:6.1f} ps", end=line_end if done < 1 else "\n", file=sys.stderr, flush=True)
    return time.monotonic() - start


if __name__ == "__main__":
    main()
