"""Programs that use the lower layers as release 0.1 had them."""

import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from command_support import CHARGES, direct_sum, random_frames, relative_error, write_pqr, write_trajectory
from openmm.unit import nanometer
from openmmpotmap.devices import choose_device
from openmmpotmap.formats.csv import write_profile
from openmmpotmap.trajectory import MapOptions, map_trajectory, readers
from openmmpotmap.trajectory.frames import Frame, Trajectory
from openmmpotmap.trajectory.job import MapJob
from openmmpotmap.trajectory.labels import Labels
from openmmpotmap.trajectory.preparation import check_atoms, configure, copy_grid, read_defining_frame
from openmmpotmap.trajectory.sampler import Sampler
from openmmpotmap.trajectory.structure import Structure, read_structure
from study_support import build, ion

FRAMES, SIDES = random_frames(4)
OPTIONS = {"cutoff": 0.6, "spacing": 0.3, "platform": "Reference"}


@pytest.mark.parametrize(
    "more", [{}, {"align": "resname SOL"}, {"center": "resname SOL", "select": "name CL"}], ids=str
)
def test_a_map_is_put_together_from_the_parts(tmp_path, more):
    pytest.importorskip("MDAnalysis")
    paths = str(write_pqr(tmp_path / "a.pqr", FRAMES[:1])), str(write_trajectory(tmp_path / "a.xtc", FRAMES, SIDES))
    options = MapOptions(**OPTIONS, **more, start=1)
    force, atoms = options.create_force(), read_structure(paths[0], options)
    assert isinstance(atoms, Structure) and len(atoms.create_universe().atoms) == 6
    trajectory = Trajectory([check_atoms(readers.GromacsFrames(paths[1]), atoms)])
    first = read_defining_frame(trajectory, 1)
    assert copy_grid(force, options, first.box) == {}
    defining, molecules = configure(force, options, atoms, first)
    assert molecules[0] == [0, 1, 2]
    sampler = Sampler(force, atoms.charges, choose_device("Reference"), molecules=molecules)
    sampler.set_frame(defining)
    force.defineGrid(sampler.context)
    for positions, box in trajectory.read_ahead(range(1, 4)):
        sampler.set_frame(Frame(positions, box))
        force.addSample(sampler.context)
    expected = map_trajectory(*paths, **OPTIONS, **more, start=1)
    assert relative_error(force.getMap(sampler.context).values, expected.values) < 1e-12


def test_a_job_is_run_by_hand(tmp_path):
    job = MapJob(write_pqr(tmp_path / "a.pqr", FRAMES), [], MapOptions(**OPTIONS, step=2))
    assert job.all_frames == range(0, 4, 2)
    MapJob.conclude(result := job.run(), job.num_done)
    assert relative_error(result.values, direct_sum(result, FRAMES[::2], charges=CHARGES)) < 1e-9


def test_readers_are_made_directly(tmp_path):
    library = readers.LibraryFrames(str(write_trajectory(tmp_path / "a.dcd", FRAMES, SIDES)), 6)
    stored = readers.StoredFrames("stored", FRAMES * nanometer, None)
    own = SimpleNamespace(path="own", num_atoms=6, num_frames=4, read=stored.read)
    frames = list(Trajectory([library, stored, own]).read_ahead(range(12)))
    np.testing.assert_allclose([frame.positions for frame in frames], np.tile(FRAMES, (3, 1, 1)), atol=1e-6)
    assert ".ent" in readers.PDB_EXTENSIONS


def test_a_frame_keeps_what_it_holds_beyond_its_two_fields():
    frame = pickle.loads(pickle.dumps(Frame(FRAMES[0], None, np.eye(3), CHARGES)))._replace(positions=FRAMES[1])
    np.testing.assert_equal(frame.arrays(), (FRAMES[1], None, np.eye(3), CHARGES))


def test_labels_are_a_tuple_of_five_fields_and_keep_their_elements():
    pytest.importorskip("MDAnalysis")
    topology, _ = build([ion("CA", "C", 0), ion("NA", "N", 0)])
    labels = Labels.from_topology(topology)
    names, residue_names, chains, numbers, codes = labels
    assert np.array(labels).T.tolist() == [["CA", "CA", "A", "1", ""], ["NA", "NA", "A", "2", ""]]
    for made in Labels(names, residue_names, chains, numbers, codes), Labels._make(labels), Labels(**labels._asdict()):
        assert made.to_universe().select_atoms("resid 2").names.tolist() == ["NA"]
        assert made.elements.tolist() == ["Ca", "Na"]
    assert pickle.loads(pickle.dumps(labels))._replace(chains=codes).elements.tolist() == ["C", "N"]


def test_a_profile_is_written():
    means, text = (np.array([0.1]), np.array([2.0])), io.StringIO()
    profile = SimpleNamespace(coordinate="z", radius=1, means=lambda: means, errors=lambda: np.array([0.5]))
    write_profile(profile, text, "kJ/mol/e", 300)
    assert text.getvalue() == "z (A),potential (kJ/mol/e),standard error at most (kJ/mol/e)\n1,2,0.5\n"
