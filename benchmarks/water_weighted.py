"""The surface study's water-weighted potential against APBS, which must be on the PATH.

solvate   puts the protein of each PDB file in 150 mM NaCl, and writes NAME.solvated.pdb; it needs no APBS
simulate  runs PDB files, solvated or not, with the protein's heavy atoms restrained, and writes NAME.npz; no APBS
solvated  compares such .npz files with APBS, averaged over their frames; given PDB files, it simulates them first
"""

import argparse
import json
import sys
import time
from pathlib import Path

import _apbs
import numpy as np
import openmm
from apbs import superpose
from numpy.typing import NDArray
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, fastest_platform
from openmmpotmap.analysis.surfaces import accessible_points
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis
from openmmpotmap.units import unit_size
from validation import STEP, advance

Array = NDArray[np.float64]

FORCE_FIELD = ("amber14-all.xml", "amber14/tip3p.xml")
NUM_FRAMES = 8
PADDING = 1.4  # nm between the sphere around the protein and its images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=("solvate", "simulate", "solvated"))
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--output-dir", type=Path, default=Path(), help="default: the working folder")
    parser.add_argument("--figure", type=Path, help="plot the residues' values against APBS's")
    parser.add_argument("--nanoseconds", type=float, default=3, help="to sample (default: %(default)s)")
    parser.add_argument("--equilibration", type=float, default=50, help="ps before those (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=np.inf, help="end a simulation after this long")
    arguments = parser.parse_args()
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    paths = arguments.inputs
    if arguments.kind == "solvate":
        for path in paths:
            modeller = solvate(path)
            output = arguments.output_dir / f"{name_of(path)}.solvated.pdb"
            app.PDBFile.writeFile(modeller.topology, modeller.positions, str(output))
        return
    paths = [path if path.suffix == ".npz" else simulate(path, arguments) for path in paths]
    if arguments.kind == "solvated":
        print("| Input | Potential | Å outside | Mean ± sd (kT/e) | APBS | Correlation by point | By residue |")
        print("|---|---|---|---|---|---|---|")
        pairs = {name_of(path): solvated(path) for path in paths}
        if arguments.figure:
            plot(pairs, arguments.figure)


def name_of(path: Path) -> str:
    return path.name.partition(".")[0]


def solvate(path: Path) -> app.Modeller:
    """A file that holds water is taken as it is."""
    pdb = app.PDBFile(str(path))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    if not any(residue.name == "HOH" for residue in pdb.topology.residues()):
        field = app.ForceField(*FORCE_FIELD)
        modeller.addHydrogens(field, platform=fastest_platform())
        modeller.addSolvent(field, padding=PADDING, boxShape="dodecahedron", ionicStrength=0.15 * unit.molar)
    return modeller


def restrained_system(topology: app.Topology, positions: Array, protein: list[app.Atom]) -> openmm.System:
    system = app.ForceField(*FORCE_FIELD).createSystem(
        topology, app.PME, 0.9, app.HBonds, hydrogenMass=1.5 * unit.amu, removeCMMotion=False
    )
    restraint = openmm.CustomExternalForce("500*periodicdistance(x, y, z, x0, y0, z0)^2")
    for name in "x0", "y0", "z0":
        restraint.addPerParticleParameter(name)
    for atom in protein:
        if atom.element != app.element.hydrogen:
            restraint.addParticle(atom.index, positions[atom.index])
    system.addForce(restraint)
    return system


def simulate(path: Path, arguments: argparse.Namespace) -> Path:
    """Equilibrate at constant pressure, sample at constant volume, and keep what the comparison needs."""
    modeller = solvate(path)
    topology, positions = modeller.topology, np.array(modeller.positions.value_in_unit(unit.nanometer))
    protein = [atom for atom in topology.atoms() if len(atom.residue) > 3]
    indices = [atom.index for atom in protein]
    system = restrained_system(topology, positions, protein)
    system.addForce(barostat := openmm.MonteCarloBarostat(1, 300, 10))
    integrator = openmm.LangevinMiddleIntegrator(300, 1, STEP)
    context = openmm.Context(system, integrator, fastest_platform())
    context.setPositions(positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=100)
    reference = context.getState(positions=True).getPositions()
    context.setVelocitiesToTemperature(300)
    advance(integrator, round(arguments.equilibration / STEP), arguments.seconds / 10)

    barostat.setFrequency(0)
    system.addForce(force := CutoffPotentialMap.forSurface(topology, reference, method="water"))
    context.reinitialize(preserveState=True)
    steps = round(1000 * arguments.nanoseconds / STEP)
    frames, done, deadline = [], 0, time.monotonic() + arguments.seconds
    while done < steps and time.monotonic() < deadline:
        done += advance(integrator, -(-steps // NUM_FRAMES), deadline - time.monotonic())
        frames.append(context.getState(positions=True).getPositions(True).value_in_unit(unit.nanometer)[indices])

    result = force.getMap(context)
    water, screened = (SurfaceAnalysis(result, method) for method in ("water", "screened"))
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    charges = [nonbonded.getParticleParameters(index)[0].value_in_unit(unit.elementary_charge) for index in indices]
    summary = (
        f"{name_of(path)}: {done * STEP / 1000:.2f} ns on {context.getPlatform().getName()}, {len(positions):,} atoms, "
        f"{sum(charges):+.0f} e, about {water.arrangements:,} arrangements of the water, largest error of an exposed "
        f"residue {water.residues.errors[water.residues.is_exposed].max():.2f} kT/e"
    )
    print(summary, flush=True)
    output: Path = arguments.output_dir / f"{name_of(path)}.npz"
    maps = {"water": water.shown.values, "screened": screened.shown.values}
    grid = {"origin": result.origin, "spacing": result.spacing}
    np.savez(output, summary=summary, notes=result.study, frames=frames, charges=charges, **grid, **maps)
    return output


def solvated(path: Path) -> Array:
    run = np.load(path)
    notes = json.loads(str(run["notes"]))
    atoms, positions = Atoms.from_record(notes["atoms"]), np.array(notes["positions"])
    frames = (superpose(frame, positions, np.arange(len(atoms))) for frame in run["frames"])
    maps = [_apbs.solve(_apbs.Molecule(frame, run["charges"], atoms.radii), 0.05) for frame in frames]
    for kind, distance in ("screened", 0.14), ("water", 0.3), ("water", 0.14):
        ours = PotentialMap(values=run[kind], origin=run["origin"], spacing=run["spacing"])
        pairs = compare(f"{name_of(path)} | {kind}", atoms, positions, ours, maps, distance)
    print(run["summary"], file=sys.stderr)
    return pairs


def compare(
    title: str, atoms: Atoms, positions: Array, ours: PotentialMap, maps: list[PotentialMap], distance: float
) -> Array:
    """Print a row of the table, and return APBS's and our value for each residue that has a surface."""
    points = accessible_points(positions, atoms.radii, distance)
    theirs = np.mean([item.values_at(points.positions) for item in maps], axis=0)
    values = np.array([theirs, ours.values_at(points.positions)]) / unit_size("kT/e")
    residues = atoms.residue_indices[points.atoms]
    areas = np.bincount(residues, points.areas)
    by_residue = np.array([np.bincount(residues, points.areas * row)[areas > 0] / areas[areas > 0] for row in values])
    apbs, own = (f"{row.mean():+.2f} ± {row.std():.2f}" for row in values)
    correlations = " | ".join(f"{np.corrcoef(rows)[0, 1]:.2f}" for rows in (values, by_residue))
    print(f"| {title} | {10 * distance:g} | {own} | {apbs} | {correlations} |", flush=True)
    return by_residue


def plot(pairs: dict[str, Array], path: Path) -> None:
    from openmmpotmap.pictures.figures import POSITIVE, new_figure, to_png

    with new_figure(3.2 * len(pairs), 3.1) as figure:
        for ax, (name, rows) in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs.items(), strict=True):
            ax.axline((0, 0), slope=1, color="#999999", lw=0.7)
            ax.scatter(*rows, s=12, color=POSITIVE)
            ax.set(xlabel="APBS (kT/e)", ylabel="Surface study (kT/e)")
            ax.set_title(f"{name}: r = {np.corrcoef(rows)[0, 1]:.2f}")
        path.write_bytes(to_png(figure))


if __name__ == "__main__":
    main()
