"""Maps of real systems, against other programs and known values."""

import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from waterbox import COULOMB, charges_of, force_field, relative_l2

OPENMM_DATA = Path(app.__file__).parent / "data"
DHFR = Path(openmm.version.openmm_library_path).parent / "share/openmm/examples/benchmarks/5dfr_solv-cube_equil.pdb"
VOLT = 96.48533212  # kJ/mol/e
KT = 0.00831446261815324 * 300  # kJ/mol


def map_of_one_frame(platform, force, positions, charges, box=None):
    """Leaves out the force field, whose kernels would take longer to set up than the map takes."""
    system = openmm.System()
    for _ in charges:
        system.addParticle(1)
    if box is not None:
        system.setDefaultPeriodicBoxVectors(*box)
        force.setBoundary(force.Periodic)
    force.setCharges(charges)
    system.addForce(force)
    context = platform.context(system)
    context.setPositions(positions)
    force.addSample(context)
    return force.getMap(context)


@pytest.mark.parametrize(
    ("name", "size"), [("watbox.sl40.pqr", 82), pytest.param("watbox.sl100.pqr.gz", 202, marks=pytest.mark.long)]
)
def test_parboil_data_sets(platform, shared_data, name, size, record_property):
    with (gzip.open if name.endswith(".gz") else open)(shared_data / "parboil" / name, "rt") as file:
        atoms = np.array([line[30:].split()[:4] for line in file if line.startswith(("ATOM", "HETATM"))], dtype=float)
    positions = atoms[:, :3] / 10
    force = CutoffPotentialMap()
    force.setGrid(positions.min(axis=0) - 0.05, 0.05, size, size, size)
    force.setExclusionRadius(0.1)
    values = map_of_one_frame(platform, force, positions, atoms[:, 3]).values / (10 * COULOMB)  # e/Å

    reference = np.fromfile(shared_data / "parboil" / (name.split(".pqr")[0] + ".dat"), "<f4")
    sum_error = abs(np.abs(values).sum() / reference[0] - 1)
    plane_error = np.abs(values[:, :, [0, -1]].T - reference[2:].reshape(2, size, size)).max()
    record_property("errors", (float(sum_error), float(plane_error)))
    assert sum_error <= 1e-4
    assert plane_error <= 1e-4


def test_dipole_potential_of_a_popc_bilayer(platform, popc, record_property):
    force = CutoffPotentialMap()
    force.setRange(force.FullRange)
    force.setSmearing(0.1)
    result = map_of_one_frame(platform, force, *popc)
    positions, means = result.profile(2)
    height = result.box[2, 2]
    centre, water = np.interp([3.5507, 3.5507 + height / 2], positions, means, period=height)
    record_property("volts", float(centre - water) / VOLT)
    assert (centre - water) / VOLT == pytest.approx(1.591, abs=0.005)


def load_frame(path, *files):
    pdb = app.PDBFile(str(path))
    system = force_field(*files).createSystem(pdb.topology)
    return pdb.getPositions(asNumpy=True), charges_of(system), pdb.topology.getPeriodicBoxVectors()


@pytest.fixture(scope="module")
def popc():
    return load_frame(OPENMM_DATA / "POPC.pdb", "amber14/lipid17.xml", "amber14/tip3p.xml")


@pytest.fixture(scope="module")
def dhfr_by_pmepot(tmp_path_factory):
    """DHFR's frame, and the origin, spacing and values that VMD computes from it, in nm and kJ/mol/e."""
    if shutil.which("vmd") is None or not DHFR.exists():
        pytest.skip("needs vmd on PATH, and OpenMM's benchmark systems")
    positions, charges, box = load_frame(DHFR, "amber99sb.xml", "tip3p.xml")
    folder = tmp_path_factory.mktemp("pmepot")
    edge = box[0][0].value_in_unit(unit.angstrom)
    (folder / "run.tcl").write_text(f"""
        package require pmepot
        mol new {{{DHFR}}} autobonds off waitfor all
        [atomselect top all] set charge {{{" ".join(map(str, charges))}}}
        pmepot -cell {{{{0 0 0}} {{{edge} 0 0}} {{0 {edge} 0}} {{0 0 {edge}}}}} \\
            -ewaldfactor 0.25 -grid 0.5 -loadmol none -dxfile pmepot.dx
        quit
    """)
    command = ["vmd", "-dispdev", "text", "-e", "run.tcl"]
    subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=300, check=False)
    lines = [line.split() for line in (folder / "pmepot.dx").read_text("utf-8").splitlines() if line.strip()]
    shape = next([int(n) for n in words[-3:]] for words in lines if "gridpositions" in words)
    origin, *deltas = np.array([words[1:] for words in lines if words[0] in ("origin", "delta")], dtype=float) / 10
    values = np.array([word for words in lines if words[0][0] in "-0123456789" for word in words], dtype=float)
    return (positions, charges, box), origin, np.diagonal(deltas), values.reshape(shape) * KT


def test_dhfr_agrees_with_vmds_pmepot(platform, dhfr_by_pmepot, record_property):
    frame, origin, spacing, expected = dhfr_by_pmepot
    force = CutoffPotentialMap()
    force.setRange(force.FullRange)
    force.setSmearing(0.2828)
    force.setGrid(origin, spacing, *expected.shape)
    with pytest.warns(UserWarning, match="net charge"):
        error = relative_l2(map_of_one_frame(platform, force, *frame).values, expected)
    record_property("error", float(error))
    assert error <= 0.006


@pytest.mark.parametrize("platform", ["Reference"], indirect=True)
@pytest.mark.parametrize("shape", ["cube", pytest.param("dodecahedron", marks=pytest.mark.long)])
def test_the_default_grid_holds_a_protein_fresh_from_add_solvent(platform, shape):
    pdb = app.PDBFile(str(OPENMM_DATA / "test.pdb"))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    modeller.delete([residue for residue in modeller.topology.residues() if residue.name.upper() in ("HOH", "CL")])
    protein_size = modeller.topology.getNumAtoms()
    forces = force_field("amber99sbildn.xml", "tip3p.xml")
    modeller.addSolvent(forces, padding=1.0, boxShape=shape)
    system = forces.createSystem(modeller.topology, nonbondedMethod=app.CutoffPeriodic)
    force = CutoffPotentialMap()
    system.addForce(force)
    context = platform.context(system)
    context.setPositions(modeller.positions)
    origin, spacing, *size = force.defineGrid(context)
    protein = np.array(modeller.positions.value_in_unit(unit.nanometer))[:protein_size]
    steps = (protein - origin.value_in_unit(unit.nanometer)) / spacing.value_in_unit(unit.nanometer)
    assert ((steps >= 0) & (steps <= np.subtract(size, 1))).all()
