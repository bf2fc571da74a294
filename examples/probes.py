"""The electric field on a backbone C=O bond of a small protein in water, and the residues that make it."""

import argparse
from pathlib import Path

import openmm
from openmm import app, unit
from openmmpotmap import FieldProbes, FieldProbesReporter, fastest_platform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("probes-output"), help="default: %(default)s")
    parser.add_argument("--residue", type=int, default=15, help="its index, from 0 to 33 (default: %(default)s)")
    parser.add_argument("--steps", type=int, default=100_000, help="steps of 4 fs (default: %(default)s)")
    parser.add_argument("--equilibration", type=int, default=10_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=10, help="in steps (default: %(default)s)")
    arguments = parser.parse_args()
    folder = arguments.output_dir
    folder.mkdir(parents=True, exist_ok=True)

    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))  # The villin headpiece in water.
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )

    # The atoms next to the bond are part of the oscillator, not of its surroundings, so they are left out.
    protein = [residue for residue in pdb.topology.residues() if residue.name not in ("HOH", "Cl", "CL")]
    own, following = protein[arguments.residue : arguments.residue + 2]
    atoms = {atom.name: atom.index for atom in own.atoms()}
    excluded = [*atoms.values(), *(atom.index for atom in following.atoms() if atom.name in ("N", "H", "CA", "HA"))]
    probes = FieldProbes()
    probes.addBondProbe(atoms["C"], atoms["O"], excluded)
    # Molecules of solvent trade places, so they form one group.
    probes.setGroups([min(atom.residue.index, len(protein)) for atom in pdb.topology.atoms()])
    probes.setSampleInterval(arguments.sample_interval)
    system.addForce(probes)

    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 4 * unit.femtoseconds)
    simulation = app.Simulation(pdb.topology, system, integrator, fastest_platform())
    simulation.context.setPositions(pdb.positions)
    simulation.context.setVelocitiesToTemperature(300 * unit.kelvin)
    simulation.step(arguments.equilibration)
    probes.resetReadings(simulation.context)
    reporter = FieldProbesReporter(folder / "series.csv", 10_000)
    simulation.reporters.append(reporter)
    simulation.step(arguments.steps)
    reporter.save(simulation)

    names = [f"{residue.name} {residue.id}" for residue in protein]
    readings = probes.getReadings(simulation.context).named([f"{own.name} {own.id} C=O"], [*names, "solvent"])
    print(readings.convergence() or "Too few samples for errors.")
    readings.save(folder / "readings.npz")
    readings.save(folder / "residues.csv", "groups")
    readings.plot(folder / "field.png")
    print(f"See {folder / 'field.png'}.")


if __name__ == "__main__":
    main()
