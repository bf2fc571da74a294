"""potmap map: inputs, options and refusals."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import openmm
import pytest
from command_support import (
    CHARGES,
    NAMES,
    RESIDUES,
    SMALL,
    direct_sum,
    random_frames,
    relative_error,
    write_pqr,
    write_trajectory,
)
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, map_trajectory

FRAMES, SIDES = random_frames(8)


@pytest.fixture
def salt(tmp_path):
    """One frame without a box, as the structure for trajectories."""
    return write_pqr(tmp_path / "salt.pqr", FRAMES[:1]).name


@pytest.fixture
def models(tmp_path):
    return write_pqr(tmp_path / "models.pqr", FRAMES, SIDES).name


@pytest.fixture
def selections():
    pytest.importorskip("MDAnalysis")


def test_each_model_counts_with_its_own_box(potmap, models, platform):
    result = potmap.map(models, *SMALL, "--platform", platform.name)
    assert (result.num_samples, result.is_cell) == (8, True)
    assert relative_error(result.values, direct_sum(result, FRAMES, SIDES)) < 1e-4
    assert f" s on {platform.name}" in potmap.last.out


def test_a_structure_without_a_box_is_open(potmap, salt):
    result = potmap.map(salt, *SMALL, "-o", "out.dx", "--units", "mV", "--padding", "3")
    assert relative_error(result.values, direct_sum(result, FRAMES[:1])) < 1e-10
    assert np.all((FRAMES[0].min(axis=0) - result.origin >= 0.3) & (FRAMES[0].min(axis=0) - result.origin < 0.5))
    assert relative_error(PotentialMap.load("out.dx").values, result.values) < 1e-6
    grid = "{} x {} x {} points, spacing 2 x 2 x 2 Å".format(*result.values.shape)
    for words in grid, "open boundary", "long-range part is left out", " mV\n", "frames: 1\n", " s on Reference":
        assert words in potmap.last.out


def test_the_function_gives_the_commands_map(potmap, models):
    expected = potmap.map(models, "--range", "full", "--smearing", "2.7", "--spacing", "2", "--start", "-2")
    assert "left out" not in potmap.last.out
    result = map_trajectory(Path(models), range="full", smearing=0.27, spacing=2 * unit.angstrom, start=6)
    assert result.settings == expected.settings
    assert relative_error(result.values, expected.values) < 1e-6


@pytest.mark.parametrize("extension", ["dcd", "xtc", "trr", "nc"])
def test_trajectories_are_sliced_together(potmap, salt, tmp_path, extension):
    parts = [write_trajectory(tmp_path / f"{i}.{extension}", FRAMES[i : i + 4], SIDES[i : i + 4]) for i in (0, 4)]
    result = potmap.map(salt, *parts, *SMALL, "--start", "1", "--stop", "-1", "--step", "2")
    assert (result.num_samples, potmap.last.err) == (3, "")
    assert relative_error(result.values, direct_sum(result, FRAMES[1:-1:2], SIDES[1:-1:2])) < 1e-4


@pytest.mark.parametrize("extension", ["dcd", "xtc", "trr", "nc"])
@pytest.mark.parametrize("count", [2, 8])
def test_a_cut_trajectory_is_used_up_to_the_cut(potmap, salt, tmp_path, extension, count):
    path = write_trajectory(tmp_path / f"cut.{extension}", FRAMES[:count], SIDES)
    os.truncate(path, path.stat().st_size - 30)
    result = potmap.map(salt, path.name, *SMALL)
    assert (
        potmap.last.err == f"potmap: warning: {path.name}: the last frame is cut off; using the {count - 1} before it\n"
    )
    assert relative_error(result.values, direct_sum(result, FRAMES[: count - 1], SIDES)) < 1e-4


def test_frames_that_are_not_finite_are_left_out(potmap, salt, tmp_path):
    frames = FRAMES[:3].copy()
    frames[1, 2, 0] = np.nan
    result = potmap.map(salt, write_trajectory(tmp_path / "run.dcd", frames), *SMALL)
    assert (result.num_samples, result.num_skipped) == (2, 1)
    assert "not finite: 1" in potmap.last.err
    assert relative_error(result.values, direct_sum(result, frames[::2])) < 1e-4


def psf_text():
    atoms = [
        f"{i + 1:8} ION  {number:<4} {residue:4} {name:4} X    {charge:10.6f}       1.0000           0\n"
        for i, (name, (residue, number), charge) in enumerate(zip(NAMES, RESIDUES, CHARGES, strict=True))
    ]
    return f"PSF\n\n       1 !NTITLE\n REMARKS salt\n\n       6 !NATOM\n{''.join(atoms)}\n"


def prmtop_text():
    sections = {
        "TITLE": ("20a4", "salt"),
        "POINTERS": (
            "10I8",
            "".join(f"{n:8}" + "\n" * (i % 10 == 9) for i, n in enumerate([6, 0, 1, 1] + [0] * 7 + [4] + [0] * 19)),
        ),
        "ATOM_NAME": ("20a4", "".join(f"{name:4}" for name in NAMES)),
        "CHARGE": ("5E16.8", "".join(f"{q * 18.2223:16.8E}" + "\n" * (i == 4) for i, q in enumerate(CHARGES))),
        "BONDS_INC_HYDROGEN": ("10I8", "".join(f"{n:8}" for n in (0, 3, 1))),
        "BONDS_WITHOUT_HYDROGEN": ("10I8", "".join(f"{n:8}" for n in (0, 6, 1))),
        **{f"{term}_{kind}_HYDROGEN": ("10I8", "") for term in ("ANGLES", "DIHEDRALS") for kind in ("INC", "WITHOUT")},
        "RESIDUE_LABEL": ("20a4", "SOL NA  CL  CL  "),
        "RESIDUE_POINTER": ("10I8", "".join(f"{n:8}" for n in (1, 4, 5, 6))),
    }
    return "%VERSION\n" + "".join(f"%FLAG {name}\n%FORMAT({form})\n{text}\n" for name, (form, text) in sections.items())


@pytest.mark.parametrize("name", ["salt.psf", "salt.prmtop", "salt.pqr"])
def test_selections_choose_among_a_topologys_charges(potmap, salt, tmp_path, name):
    Path("salt.psf").write_text(psf_text())
    Path("salt.prmtop").write_text(prmtop_text())
    trajectory = write_trajectory(tmp_path / "run.dcd", FRAMES[:2], SIDES)
    result = potmap.map(name, trajectory, *SMALL, "--select", "name OW or (resname CL and resid 4)")
    assert potmap.last.err == ""
    assert relative_error(result.values, direct_sum(result, FRAMES[:2], SIDES, CHARGES * [1, 0, 0, 0, 0, 1])) < 1e-4


def test_an_amber_restart_file_keeps_its_box(potmap, salt):
    rows = [*(FRAMES[1] * 10).reshape(3, 6), [*SIDES[1] * 10, 90, 90, 90]]
    Path("run.rst7").write_text("salt\n     6\n" + "".join("".join(f"{x:12.7f}" for x in row) + "\n" for row in rows))
    result = potmap.map(salt, "run.rst7", *SMALL)
    assert relative_error(result.values, direct_sum(result, FRAMES[1:2], SIDES[1:2])) < 1e-8


@pytest.fixture(scope="module")
def water(tmp_path_factory):
    """A run at constant pressure in a triclinic box: its folder, and the map averaged while it ran."""
    folder = tmp_path_factory.mktemp("water")
    field = app.ForceField("tip3p.xml")
    modeller = app.Modeller(app.Topology(), [])
    modeller.addSolvent(field, boxVectors=[openmm.Vec3(1.5, 0, 0), openmm.Vec3(0, 1.6, 0), openmm.Vec3(0.5, 0.4, 1.4)])
    system = field.createSystem(modeller.topology, app.CutoffPeriodic, nonbondedCutoff=0.55)
    system.addForce(openmm.MonteCarloBarostat(1, 300, 2))
    (folder / "system.xml").write_text(openmm.XmlSerializer.serialize(system))
    potential = CutoffPotentialMap()
    potential.setCutoffDistance(0.6)
    potential.setGridSpacing(0.2)
    potential.setSmearing(0.07)
    potential.setSampleInterval(10)
    system.addForce(potential)
    integrator = openmm.LangevinMiddleIntegrator(300, 50, 0.0005)
    simulation = app.Simulation(modeller.topology, system, integrator, openmm.Platform.getPlatformByName("Reference"))
    simulation.context.setPositions(modeller.positions)
    for writer, name in (app.PDBFile, "water.pdb"), (app.PDBxFile, "water.cif"):
        with open(folder / name, "w") as file:
            writer.writeFile(modeller.topology, modeller.positions, file)
    simulation.reporters.append(app.DCDReporter(str(folder / "run.dcd"), 10, enforcePeriodicBox=False))
    simulation.reporters.append(app.DCDReporter(str(folder / "wrapped.dcd"), 10))
    simulation.step(60)
    simulation.reporters.clear()
    result = potential.getMap(simulation.context)
    result.save(folder / "simulated.npz")
    assert abs(result.box[0, 0] - 1.5) > 1e-4
    return folder, result


@pytest.mark.parametrize(
    "arguments",
    [
        "water.pdb run.dcd --forcefield tip3p.xml",
        "water.cif run.dcd --system system.xml",
        "water.pdb wrapped.dcd --system system.xml --like simulated.npz",
    ],
)
def test_a_runs_trajectory_gives_the_map_averaged_during_it(potmap, water, arguments, selections):
    folder, expected = water
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    spacing = [] if "--like" in arguments else ["--spacing", "2"]
    result = potmap.map(*arguments.split(), *spacing, "--cutoff", "6", "--smearing", "0.7")
    assert relative_error(result.values, expected.values) < 1e-4
    np.testing.assert_allclose([result.origin, result.spacing], [expected.origin, expected.spacing], atol=1e-6)
    assert PotentialMap.merge([result, expected], consecutive=True, insist=True).num_samples == 12


def test_a_pdb_file_gives_its_own_frames(potmap, water, selections):
    pdb = app.PDBFile(str(water[0] / "water.pdb"))
    with gzip.open("two.pdb.gz", "wt") as file:
        app.PDBFile.writeHeader(pdb.topology, file)
        for index, shift in enumerate([0, 0.1]):
            app.PDBFile.writeModel(pdb.topology, pdb.getPositions(True) + shift * unit.nanometer, file, index + 1)
    first = pdb.getPositions(True).value_in_unit(unit.nanometer)
    charges = np.array([-0.834, 0.417, 0.417] + [0] * (len(first) - 3))
    for name, frames in (water[0] / "water.cif", [first]), ("two.pdb.gz", [first, first + 0.1]):
        result = potmap.map(name, *SMALL, "--forcefield", "tip3p.xml", "--select", "index 0:2", "--boundary", "open")
        assert "the input is periodic" in potmap.last.err
        assert relative_error(result.values, direct_sum(result, frames, charges=charges)) < 2e-3


def helix(count):
    """A chain of residues with the atoms N, CA and C, 2 nm long and centred on 0."""
    turns = np.arange(3 * count)
    positions = np.column_stack([0.5 * np.cos(turns / 4), 0.4 * np.sin(turns / 4), 2 * turns / len(turns)])
    labels = {"names": ["N", "CA", "C"] * count, "residues": [("GLY", i // 3 + 1) for i in turns]}
    return positions - positions.mean(axis=0), np.tile([-0.4, 0.1, 0.3], count), labels


def test_the_brick_is_centred_on_a_solute_even_if_it_is_split(potmap, tmp_path):
    chain, charges, labels = helix(101)
    sides = np.array([[3.2, 3.2, 3.2]])
    center = np.array([0.2, 1.4, 0.6])
    solvent = np.full((200, 3), 2.5)
    positions = np.concatenate([(chain + center) % sides, solvent])
    labels = {"names": labels["names"] + ["X"] * 200, "residues": labels["residues"] + [("X", i) for i in range(200)]}
    write_pqr(tmp_path / "split.pqr", [positions], sides, np.append(charges, np.zeros(200)), **labels)
    result = potmap.map("split.pqr", *SMALL)
    np.testing.assert_allclose(result.origin + sides[0] / 2, center, atol=0.01)


@pytest.mark.parametrize("reference", [[], ["--reference", "reference.pqr"]])
def test_alignment_follows_a_tumbling_dimer_across_the_boundary(potmap, tmp_path, selections, reference):
    chain, charges, labels = helix(8)
    chain[12:] += [0, 0, 0.3]  # A gap in the backbone makes two molecules.
    sides = np.full((3, 3), 4.5)
    turn = np.array([[0.6, 0.8, 0], [-0.48, 0.36, 0.8], [0.64, -0.48, 0.6]])
    frames = np.array([chain + np.array([0.1, 2, -0.2]), chain @ turn + 1, chain @ turn.T - 0.3])
    write_pqr(tmp_path / "run.pqr", frames % 4.5, sides, charges, **labels)
    write_pqr(tmp_path / "reference.pqr", [chain + 7], None, charges, **labels)
    result = potmap.map("run.pqr", *SMALL, "--align", "name CA", *reference)
    solute = chain + 7
    if not reference:
        middle = result.origin + result.spacing * result.values.shape / 2
        solute = frames[0] + 4.5 * np.round((middle - frames[0].mean(axis=0)) / 4.5)
    assert max(result.values.shape) <= 19
    assert relative_error(result.values, direct_sum(result, [solute], charges=charges)) < 1e-3


def test_centring_removes_a_drift_along_its_axes_only(potmap, tmp_path, selections):
    frames = FRAMES[0] + np.array([[0, 0, 0], [0.3, 0, 0.45]])[:, np.newaxis]
    write_pqr(tmp_path / "drift.pqr", frames, SIDES[[0, 0]])
    options = ["--cutoff", "6", "--center", "resname SOL", "--center-axes", "z"]
    result = potmap.map("drift.pqr", *options, "--spacing", "2", output="first.npz")
    held = frames - np.array([[0, 0, 0], [0, 0, 0.45]])[:, np.newaxis]
    assert relative_error(result.values, direct_sum(result, held, SIDES[[0, 0]])) < 1e-4

    write_pqr(tmp_path / "replica.pqr", frames * 1.1 + 0.2, SIDES[[0, 0]] * 1.1)
    potmap.map("replica.pqr", *options, "--like", "first.npz", output="second.npz")
    assert potmap("merge", "first.npz", "second.npz", "-o", "both.npz").err == ""


def test_errors_come_from_blocks_of_frames(potmap, models):
    result = potmap.map(models, *SMALL, "--samples-per-block", "2", "--error-map", "errors.dx")
    blocks = [direct_sum(result, FRAMES[i : i + 2], SIDES[i : i + 2]) for i in range(0, 8, 2)]
    assert relative_error(PotentialMap.load("errors.dx").values, np.std(blocks, axis=0, ddof=1) / 2) < 1e-6
    assert "More sampling is needed" in potmap.last.out


def test_an_explicit_grid_can_be_reused(potmap, salt, models):
    first = potmap.map(salt, *SMALL, "--grid-origin", "-1.3", "2", "3.1", "--grid-size", "4", "5", "6", output="a.dx")
    second = potmap.map(models, "--cutoff", "6", "--like", "a.dx")
    for result in first, second:
        assert result.values.shape == (4, 5, 6)
        np.testing.assert_allclose([result.origin, result.spacing], [[-0.13, 0.2, 0.31], [0.2] * 3])
    assert relative_error(second.values, direct_sum(second, FRAMES, SIDES)) < 1e-4


def test_merge_weights_by_samples(potmap, models):
    whole = potmap.map(models, *SMALL)
    potmap.map(models, *SMALL, "--stop", "2", output="a.npz")
    potmap.map(models, "--cutoff", "6", "--platform", "Reference", "--start", "2", "--like", "a.npz", output="b.dx")
    assert "frames: 8" in potmap("merge", "a.npz", "b.dx", "-o", "merged.npz").out
    assert relative_error(PotentialMap.load("merged.npz").values, whole.values) < 1e-6

    potmap.map(models, *SMALL, "--cutoff", "5", output="c.npz")
    assert "a.npz and c.npz: they differ in --cutoff (6 Å and 5 Å)" in potmap.refusal(
        "merge", "a.npz", "c.npz", "-o", "b.dx"
    )
    assert "named twice" in potmap.refusal("merge", "a.npz", "./a.npz", "-o", "b.dx")
    assert "absent.dx: No such file" in potmap.refusal("merge", "a.npz", "absent.dx", "-o", "b.dx")


REFUSED = {
    "absent.pqr": "absent.pqr: No such file",
    "salt.pqr absent.dcd": "absent.dcd: No such file",
    "salt.pqr empty.dcd": "empty.dcd: the file is empty",
    "salt.pqr junk.dcd": "junk.dcd: cannot read coordinates",
    "salt.pqr junk.xtc": "junk.xtc: cannot read coordinates",
    "salt.pqr junk.nc": "junk.nc: cannot read coordinates",
    "salt.pqr junk.abc": "junk.abc: unknown extension",
    "junk.abc": "junk.abc: unknown extension",
    "junk.psf": "junk.psf: cannot read a structure",
    "junk.pdb": "junk.pdb: there is no ATOM or HETATM record",
    "junk.pdb five.dcd": "junk.pdb: the structure has no charges; give --forcefield or --system",
    "junk.pdb --forcefield tip3p.xml": "junk.pdb: cannot read a structure",
    "zero.pqr": "zero.pqr: the structure has no charges",
    "salt.psf": "salt.psf: a topology needs coordinates",
    "salt.pqr --system junk.xml": "junk.xml: cannot read a System",
    "salt.pqr five.dcd": "five.dcd has 5 atoms, but salt.pqr has 6",
    "salt.pqr five.nc": "five.nc has 5 atoms, but salt.pqr has 6",
    "salt.pqr models.pqr salt.pqr": "salt.pqr: there is no box",
    "salt.pqr --select protein": "salt.pqr: the selection 'protein' is empty",
    "salt.pqr --select nonsense": "salt.pqr: cannot select 'nonsense'",
    "salt.pqr --boundary periodic": "salt.pqr: there is no box",
    "salt.pqr --start 1": "--start and --stop leave none of the 1 frames",
    "salt.pqr --spacing 0.0001": "the limit is 1000000000 points",
    "salt.pqr --spacing nan": "--spacing: 'nan' is not a finite number",
    "salt.pqr --units furlong": "unknown unit 'furlong'",
    "salt.pqr --platform Abacus": "unknown platform 'Abacus'",
    "salt.pqr --platform Reference --device 3": "no device 3",
    "salt.pqr --range full --exclusion 1": "--exclusion needs the short range",
    "salt.pqr --like old.dx --spacing 1": "--like and --spacing exclude each other",
    "salt.pqr --like old.dx": "old.dx: ",
    "salt.pqr --align protein --center protein": "--align and --center exclude each other",
    "salt.pqr --align resname\tCL": "three",
    "salt.pqr --center all --center-axes w": "--center: the axes must be",
    "models.pqr --samples-per-block 5 --error-map e.dx": "two blocks of 5 frames, and there are 8",
    "salt.pqr --checkpoint junk.abc": "junk.abc: not a checkpoint",
    "salt.pqr --checkpoint salt.pqr": "salt.pqr: named for two purposes",
    "absent.pqr -o out.png": "out.png: unknown extension",
    "absent.pqr -o nowhere/out.dx": "nowhere/out.dx: No such file",
}


@pytest.mark.parametrize("arguments", REFUSED)
def test_bad_input_is_refused_in_one_line(potmap, salt, models, tmp_path, arguments):
    for name in "junk.dcd", "junk.xtc", "junk.nc", "junk.abc", "junk.psf", "junk.pdb", "junk.xml", "old.dx":
        Path(name).write_text("nothing of use\n" * 20)
    Path("empty.dcd").touch()
    Path("salt.psf").write_text(psf_text())
    write_pqr(tmp_path / "zero.pqr", FRAMES[:1], charges=np.zeros(6))
    for name in "five.dcd", "five.nc":
        write_trajectory(tmp_path / name, FRAMES[:2, :5])
    assert REFUSED[arguments] in potmap.refusal("map", "-o", "old.dx", *arguments.split(" "))
