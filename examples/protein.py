"""The potential at the surface of a protein that tumbles in water, averaged in the protein's own frame."""

import argparse
from pathlib import Path

import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from openmmpotmap.devices import fastest_platform

NUM_BLOCKS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("protein-output"), help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=500_000, help="steps of 4 fs (default: %(default)s)")
    parser.add_argument("--equilibration", type=int, default=10_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=100, help="in steps (default: %(default)s)")
    arguments = parser.parse_args()
    folder = arguments.output_dir
    folder.mkdir(parents=True, exist_ok=True)

    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))  # The villin headpiece in water.
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )

    # Every charge counts, so the map includes the screening by water and ions.
    potential = CutoffPotentialMap()
    potential.setRange(CutoffPotentialMap.FullRange)
    potential.setSmearing(0.1 * unit.nanometer)
    potential.setGridSpacing(0.1 * unit.nanometer)
    potential.setGridPadding(0.8 * unit.nanometer)
    potential.setAlignment([atom.index for atom in pdb.topology.atoms() if atom.name == "CA"], pdb.positions)
    potential.setSampleInterval(arguments.sample_interval)
    potential.setSamplesPerBlock(max(arguments.steps // arguments.sample_interval // NUM_BLOCKS, 1))
    system.addForce(potential)

    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)
    simulation.step(arguments.equilibration)
    potential.resetMap(simulation.context)
    simulation.step(arguments.steps)

    result = potential.getMap(simulation.context)
    result.save(folder / "protein.npz")
    print(result.convergence() or "Too few samples for errors.")

    # The padding makes the grid's first plane water, the natural zero.
    result = result.zeroed(x=(result.origin[0], result.origin[0]))
    result.plot(folder / "slice.png")
    with open(folder / "reference.pdb", "w") as file:
        app.PDBFile.writeFile(pdb.topology, pdb.positions, file)
    result.save_viewer_scripts(folder, folder / "reference.pdb", limit=10)
    print(f"In {folder}, run 'pymol surface.pml', 'vmd -e surface.tcl' or 'chimerax surface.cxc'.")


if __name__ == "__main__":
    main()
