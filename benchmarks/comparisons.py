"""Checks of `compare` and `--interface` on real molecules.

interface: the complementarity of two chains of a PDB file, against that of APBS, which must be on the PATH.
halves: simulates a peptide with each seed. It compares the halves of the run, and then the first half with the second
    after one lysine has lost 1 e.
"""

import argparse
import tempfile
from pathlib import Path

import _apbs
import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import compare, study_field, study_surface
from openmmpotmap.analysis.interfaces import Spheres, buried_face, correlation
from openmmpotmap.studies.summary import read_summary
from openmmpotmap.studies.surface.analysis import SurfaceState
from systems import Array

APBS_SPACING = 0.03  # nm
FRAMES = 160  # In each half, 2 ps apart.
CPU = {"platform": "CPU", "threads": 1}


def interface(path: Path, chains: list[str], folder: Path) -> None:
    selections = [f"chainID {chain}" for chain in chains]
    result = study_surface(path, solute=" or ".join(selections), interface=selections)
    result.report(folder, pictures=False)
    state = SurfaceState.of(result)
    spheres = [Spheres(state.positions[own], state.atoms.radii[own]) for own in state.partners]
    maps = [
        _apbs.solve(_apbs.Molecule(partner.positions, np.array(state.charges)[own], partner.radii), APBS_SPACING, False)
        for partner, own in zip(spheres, state.partners, strict=True)
    ]
    faces = buried_face(*spheres), buried_face(*spheres[::-1])
    theirs = -np.mean([correlation(*(item.values_at(face.positions) for item in maps), face.areas) for face in faces])
    print(f"{path.name}, {' with '.join(chains)}: {read_summary(folder)['complementarity']:.3f}; APBS {theirs:.3f}")


def peptide() -> tuple[app.Modeller, openmm.System, Array]:
    """Villin's last helix and its charges. For the dynamics alone they are scaled down, in the place of a solvent."""
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    modeller, force_field = app.Modeller(pdb.topology, pdb.positions), app.ForceField("amber14-all.xml")
    modeller.delete([residue for residue in pdb.topology.residues() if not 22 <= residue.index < 35])
    modeller.delete([atom for atom in modeller.topology.atoms() if atom.element.symbol == "H"])
    modeller.addHydrogens(force_field, platform=openmm.Platform.getPlatform("CPU"))
    system = force_field.createSystem(modeller.topology, constraints=app.HBonds, hydrogenMass=3 * unit.amu)
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    charges = []
    for index in range(nonbonded.getNumParticles()):
        charge, *rest = nonbonded.getParticleParameters(index)
        charges.append(charge.value_in_unit(unit.elementary_charge))
        nonbonded.setParticleParameters(index, 0.4 * charge, *rest)
    for index in range(nonbonded.getNumExceptions()):
        first, second, product, *rest = nonbonded.getExceptionParameters(index)
        nonbonded.setExceptionParameters(index, first, second, 0.4**2 * product, *rest)
    springs = openmm.CustomExternalForce("100*((x-a)^2+(y-b)^2+(z-c)^2)")
    for name in "abc":
        springs.addPerParticleParameter(name)
    for atom in modeller.topology.atoms():
        if atom.name == "CA":
            springs.addParticle(atom.index, modeller.positions[atom.index])
    system.addForce(springs)
    return modeller, system, np.array(charges)


def simulate(modeller: app.Modeller, system: openmm.System, seed: int) -> Array:
    integrator = openmm.LangevinMiddleIntegrator(400, 1, 0.004)
    integrator.setRandomNumberSeed(seed)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatform("CPU"), {"Threads": "1"})
    context.setPositions(modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=200)
    frames = []
    for _ in range(20 + 2 * FRAMES):
        integrator.step(500)
        frames.append(context.getState(getPositions=True).getPositions(asNumpy=True).value_in_unit(unit.nanometer))
    return np.array(frames[20:])


def halves(seeds: list[int], folder: Path) -> None:
    modeller, system, charges = peptide()
    topology = modeller.topology
    topology.setPeriodicBoxVectors(None)
    atoms = {(atom.residue.index + 23, atom.name): atom.index for atom in topology.atoms()}
    planted = charges - (np.arange(len(charges)) == atoms[29, "NZ"])
    studies = {"surface": (study_surface, {}), "field": (study_field, {"bonds": [(atoms[25, "C"], atoms[25, "O"])]})}
    for seed in seeds:
        frames = simulate(modeller, system, seed)
        runs = (frames[:FRAMES], charges), (frames[FRAMES:], charges), (frames[FRAMES:], planted)
        for name, (study, options) in studies.items():
            first, *others = (study(topology, half, charges=own, **options, **CPU) for half, own in runs)
            for title, other in zip(("halves", "planted"), others, strict=True):
                page = compare(first, other).report(folder / f"{name}-{title}")
                rows = (folder / f"{name}-{title}" / "residues.csv").read_text().splitlines()
                marked = [" ".join(row.split(",")[1 + (name == "field") :][:2]) for row in rows if ",yes," in row]
                print(f"{seed} {name} {title}: {page.verdict.headline} {', '.join(marked)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    kinds = parser.add_subparsers(dest="kind", required=True)
    kind = kinds.add_parser("interface")
    kind.add_argument("file", type=Path)
    kind.add_argument("chains", nargs=2)
    kinds.add_parser("halves").add_argument("--seeds", type=int, nargs="+", default=range(11, 21))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.kind == "interface":
            interface(arguments.file, arguments.chains, Path(folder))
        else:
            halves(arguments.seeds, Path(folder))


if __name__ == "__main__":
    main()
