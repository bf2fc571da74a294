"""map_trajectory on objects in memory, and on references with other atoms."""

import warnings
from pathlib import Path

import input_files as files
import numpy as np
import openmm
import pytest
from command_support import CHARGES, NAMES, random_frames, write_pqr, write_trajectory
from input_files import OCTAHEDRON, TILTED, TURN, error_of
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMapWarning, map_trajectory

FRAMES = random_frames(4)[0]
CUBE = 1.6 * np.eye(3)
SMALL = {"cutoff": 0.6, "spacing": 0.2, "platform": "Reference"}
GRID = SMALL | {"grid_origin": (-0.31, 0.07, 0.13), "grid_size": (6, 7, 8)}

pytestmark = pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def universe():
    with warnings.catch_warnings(action="ignore"):
        library = pytest.importorskip("MDAnalysis")
        trajectory = write_trajectory(Path("run.dcd"), FRAMES, np.full((4, 3), 1.6))
        return library.Universe(write_pqr(Path("salt.pqr"), FRAMES[:1]), trajectory)


def system_with(charges):
    system, force = openmm.System(), openmm.NonbondedForce()
    for charge in charges:
        system.addParticle(1)
        force.addParticle(charge, 0.3, 0)
    system.addForce(force)
    return system, force


def test_a_universe_is_mapped_with_its_transformations_and_left_as_it_was(universe):
    from MDAnalysis.transformations import translate

    universe.trajectory.add_transformations(translate([1, 2, 3]))
    before = universe.trajectory[2].positions.copy()
    result = map_trajectory(universe, select="around 1.1 name OW", start=1, **GRID)
    assert error_of(result, FRAMES[1:] + np.array([0.1, 0.2, 0.3]), CUBE, CHARGES * [0, 1, 1, 0, 0, 0]) < 1e-4
    assert universe.trajectory.frame == 2
    assert np.array_equal(universe.atoms.positions, before)


def test_an_atom_group_is_the_sources(universe):
    ions = universe.select_atoms("not resname SOL")
    assert error_of(map_trajectory(ions, end=1, **GRID), FRAMES[:2], CUBE, CHARGES * [0, 0, 0, 1, 1, 1]) < 1e-4
    result = map_trajectory(ions, select=universe.atoms[:4], **GRID)
    assert error_of(result, FRAMES, CUBE, CHARGES * [0, 0, 0, 1, 0, 0]) < 1e-4


def test_a_universe_keeps_what_its_reader_loses(universe):
    import MDAnalysis

    with warnings.catch_warnings(action="ignore"):
        universe.load_new(files.write_gromacs("turned.trr", FRAMES, TILTED @ TURN))
        from_tpr = MDAnalysis.Universe(tpr := str(Path(__file__).parents[1] / "data" / "salt.tpr"))
    assert error_of(map_trajectory(universe, **GRID), FRAMES, TILTED @ TURN) < 1e-4
    assert np.array_equal(map_trajectory(from_tpr, **GRID).values, map_trajectory(tpr, **GRID).values)


def test_the_analysis_class_takes_the_frames_of_its_run(universe):
    from openmmpotmap import PotentialMapAnalysis

    analysis = PotentialMapAnalysis(universe.atoms[3:], **GRID)
    charges = CHARGES * [0, 0, 0, 1, 1, 1]
    assert error_of(analysis.run(start=1, step=2).results.map, FRAMES[1::2], CUBE, charges) < 1e-4
    assert error_of(analysis.run(frames=[3, 0, 2]).results.map, FRAMES[[3, 0, 2]], CUBE, charges) < 1e-4


def water_topology():
    topology = app.Topology()
    chain = topology.addChain()
    for _ in range(2):
        residue = topology.addResidue("HOH", chain)
        atoms = [topology.addAtom(name, app.Element.getBySymbol(name[0]), residue) for name in ("O", "H1", "H2")]
        for hydrogen in atoms[1:]:
            topology.addBond(atoms[0], hydrogen)
    return topology


class LikeMDTraj:
    """What is used of mdtraj.Trajectory, which does not install beside this NumPy."""

    xyz = FRAMES.astype(np.float32)
    unitcell_vectors = np.array([TILTED] * 4)
    time = np.arange(4) * 2.0
    topology = type("Topology", (), {"to_openmm": staticmethod(water_topology)})


@pytest.mark.parametrize("is_real", [False, True])
def test_an_mdtraj_trajectory_takes_charges_or_a_system(is_real):
    trajectory = LikeMDTraj()
    if is_real:
        library = pytest.importorskip("mdtraj")
        trajectory = library.Trajectory(FRAMES, library.Topology.from_openmm(water_topology()), LikeMDTraj.time)
        trajectory.unitcell_vectors = LikeMDTraj.unitcell_vectors
    assert error_of(map_trajectory(trajectory, charges=CHARGES, begin=2, **GRID), FRAMES[1:], TILTED) < 1e-4
    system, force = system_with(CHARGES / 2)
    force.setNonbondedMethod(force.PME)
    force.addGlobalParameter("more", 0.5)
    force.addParticleParameterOffset("more", 3, 2, 0, 0)
    result = map_trajectory(trajectory, system=system, select="name O", **GRID)
    assert error_of(result, FRAMES, TILTED, [-0.375, 0, 0, 2, 0, 0]) < 1e-4
    with pytest.raises(ValueError, match="no charges"):
        map_trajectory(trajectory, **GRID)


def test_a_topology_takes_a_force_field_and_positions():
    result = map_trajectory(
        water_topology(), FRAMES[0] * unit.nanometer, forcefield=app.ForceField("tip3p.xml"), **GRID
    )
    assert error_of(result, FRAMES[:1], charges=[-0.834, 0.417, 0.417] * 2) < 1e-6


@pytest.mark.parametrize(
    ("boxes", "vectors"),
    [
        (None, None),
        (TILTED, TILTED),
        ([1.6, 1.6, 1.6], CUBE),
        ([[1.6] * 3 + [109.47122] * 3] * 4, OCTAHEDRON),
        ([CUBE * 10, TILTED * 10] * 2 * unit.angstrom, [CUBE, TILTED] * 2),
    ],
)
def test_arrays_take_charges_and_boxes(boxes, vectors):
    assert error_of(map_trajectory(FRAMES, charges=CHARGES, boxes=boxes, **GRID), FRAMES, vectors) < 1e-5


@pytest.mark.parametrize("selection", [[0, 3], np.array([3, 0], dtype=np.uint8), range(0, 6, 3), np.arange(6) % 3 == 0])
def test_selections_may_be_indices_or_masks(selection):
    result = map_trajectory(list(FRAMES), charges=CHARGES, select=selection, **GRID)
    assert error_of(result, FRAMES, charges=CHARGES * [1, 0, 0, 1, 0, 0]) < 1e-10


def test_lists_of_files_are_read_in_turn():
    snapshots = [write_pqr(Path(f"{i}.pqr"), FRAMES[i : i + 1]) for i in range(4)]
    assert error_of(map_trajectory(snapshots, **GRID), FRAMES) < 1e-10
    assert error_of(map_trajectory("0.pqr", snapshots[1:3], "3.pqr", **GRID), FRAMES[1:]) < 1e-10
    with pytest.raises(ValueError, match="its charges differ"):
        map_trajectory([snapshots[0], write_pqr(Path("other.pqr"), FRAMES[1:2], charges=-CHARGES)], **GRID)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ([FRAMES], {}, "has no charges"),
        ([FRAMES], {"charges": CHARGES[:5]}, "5 `charges`, but the array has 6 atoms"),
        ([FRAMES[..., :2]], {"charges": CHARGES}, "shape"),
        ([FRAMES], {"charges": CHARGES, "boxes": [CUBE] * 2}, "2 `boxes` for 4 frames"),
        ([FRAMES[:3]], {"charges": CHARGES, "boxes": np.full((3, 3), 2)}, "three frames' sides"),
        ([FRAMES], {"charges": CHARGES, "select": [6]}, "the index 6"),
        ([FRAMES], {"charges": CHARGES, "select": [True, False]}, "6 booleans"),
        ([FRAMES], {"system": system_with([0] * 6)[0]}, "all charges of the NonbondedForce are 0"),
        ([FRAMES, []], {"charges": CHARGES}, "list of files is empty"),
    ],
)
def test_unusable_objects_are_refused(arguments, options, words):
    with pytest.raises(ValueError, match=words):
        map_trajectory(*arguments, **options, **GRID)


def test_lengths_that_look_like_angstroms_are_noticed():
    with pytest.warns(PotentialMapWarning, match="smearing=1 is in nm, which is 10 Å"):
        map_trajectory(FRAMES, charges=CHARGES, smearing=1, **GRID)
    map_trajectory(FRAMES, charges=CHARGES, smearing=1 * unit.nanometer, **GRID)
    with pytest.raises(ValueError, match="bonds in Å"):
        map_trajectory(FRAMES[:, :3] * 10, charges=CHARGES[:3], **GRID)


def peptide():
    """Eight residues of N, CA and C, with one more atom at the end of the third."""
    turns = np.arange(24)
    positions = np.column_stack([0.35 * np.cos(turns / 3), 0.3 * np.sin(turns / 3), turns / 16])
    labels = {"names": ["N", "CA", "C"] * 8, "residues": [("GLY", i // 3 + 1) for i in turns]}
    mutant = {
        key: [*values[:9], {"names": "OG", "residues": ("GLY", 3)}[key], *values[9:]] for key, values in labels.items()
    }
    return positions, labels, np.insert(positions, 9, positions[7] + 0.1, axis=0), mutant


@pytest.mark.parametrize("reference", ["wild.pqr", "wild.pdb", "split.pqr", "reordered.pqr", "padded.pqr", "array"])
def test_a_reference_need_only_match_the_fitted_atoms(reference):
    pytest.importorskip("MDAnalysis")
    wild, wild_labels, mutant, labels = peptide()
    charges = np.append(np.sin(np.arange(25)), 0)
    charges[-1] = -charges.sum()
    far = np.array([[2.4, 2.4, 2.4]])
    frames = [np.concatenate([mutant, far]) @ turn + shift for turn, shift in ((TURN, 0.1), (TURN.T, 4.9))]
    solvated = {"names": [*labels["names"], "NA"], "residues": [*labels["residues"], ("NA", 9)]}
    write_pqr(Path("run.pqr"), np.mod(frames, 5), np.full((2, 3), 5), charges, **solvated)

    target = wild + np.array([2.9, 1, 1])
    write_pqr(Path("wild.pqr"), [target], None, np.zeros(24), **wild_labels)
    write_pqr(Path("split.pqr"), [target % [3.1, 9, 9]], np.array([[3.1, 9, 9]]), np.zeros(24), **wild_labels)
    Path("wild.pdb").write_text(files.pdb_atoms(target, **wild_labels))
    order = np.arange(24).reshape(8, 3)[:, ::-1].ravel()
    write_pqr(Path("reordered.pqr"), [target[order]], None, np.zeros(24), ["C", "CA", "N"] * 8, wild_labels["residues"])
    padded = {"names": [*NAMES[3:5], *wild_labels["names"]], "residues": [("X", 0)] * 2 + wild_labels["residues"]}
    write_pqr(Path("padded.pqr"), [np.concatenate([far, far, target])], None, np.zeros(26), **padded)

    result = map_trajectory(
        "run.pqr", align="name N CA C", reference=target if reference == "array" else reference, **SMALL
    )
    expected = mutant + np.array([2.9, 1, 1])
    assert np.all(abs(result.origin - (expected.min(axis=0) - 0.6)) <= 0.101)
    assert max(result.values.shape) <= 15
    assert error_of(result, [expected] * 2, charges=charges[:-1].round(4)) < 5e-3


def test_a_reference_without_the_fitted_atoms_is_refused():
    pytest.importorskip("MDAnalysis")
    wild, wild_labels, mutant, labels = peptide()
    write_pqr(Path("run.pqr"), [mutant], None, np.ones(25), **labels)
    write_pqr(Path("wild.pqr"), [wild], None, np.ones(24), **wild_labels)
    with pytest.raises(ValueError, match=r"wild\.pqr has 24 atoms to fit, but `align` has 25"):
        map_trajectory("run.pqr", align="all", reference="wild.pqr", **SMALL)


def test_a_system_whose_charges_are_all_zero_gives_no_silent_map():
    system, plain, potential = openmm.System(), openmm.NonbondedForce(), CutoffPotentialMap()
    system.addParticle(23)
    plain.addParticle(0, 0.3, 0.1)
    system.addForce(plain)
    with pytest.raises(ValueError, match="all charges of the NonbondedForce are 0"):
        map_trajectory(np.zeros((1, 3)), system=system)
    system.addForce(potential)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions(np.zeros((1, 3)))
    potential.addSample(context)
    with pytest.warns(PotentialMapWarning, match="no source has a charge"):
        potential.getMap(context)
