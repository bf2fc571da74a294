"""Sources that differ from frame to frame of a trajectory."""

from pathlib import Path

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from openmm import app
from openmmpotmap import map_trajectory, probe_trajectory
from openmmpotmap.molecules.joining import Joiner
from scipy.spatial.transform import Rotation
from solved_support import (
    TRICLINIC,
    Cloud,
    amoeba_water,
    capacitor,
    cloud_of,
    plain,
    points_of,
    potential_at,
    reading_at,
)
from waterbox import relative_l2

pytestmark = pytest.mark.usefixtures("solvers")
FULL = {"range": "full", "smearing": 0.1, "spacing": 0.45}
COMMAND = ["--range", "full", "--smearing", "1", "--spacing", "4.5", "--platform", "CPU"]


def shaken(positions, moving=slice(None)):
    frames = np.array([positions] * 3)
    frames[:, moving] += np.random.default_rng(0).normal(0, 0.005, frames[:, moving].shape)
    return frames


def wrapped(frames, box):
    """Atom by atom, and so that some molecules are split."""
    return frames - np.floor((frames - frames[0, :2].mean(axis=0)) @ np.linalg.inv(box)) @ box


def assert_mean_of(result, clouds, box, bound=1e-3):
    expected = np.mean([potential_at(points_of(result), cloud, box, 0.1) for cloud in clouds], axis=0)
    assert relative_l2(result.values.ravel(), expected) < bound


def test_amoeba_is_solved_in_each_frame_though_its_molecules_are_split(platform):
    system, modeller = amoeba_water(TRICLINIC)
    frames = shaken(plain(modeller.positions))
    given = {"system": system, "boxes": TRICLINIC, "platform": platform.name}
    clouds = [cloud_of(system, frame) for frame in frames]
    assert_mean_of(map_trajectory(modeller.topology, wrapped(frames, TRICLINIC), **given, **FULL), clouds, TRICLINIC)
    readings = probe_trajectory(modeller.topology, wrapped(frames, TRICLINIC), atoms=[0], exclude=[1, 2], **given)
    expected = [reading_at(frame[0], cloud, TRICLINIC, [0, 1, 2]) for frame, cloud in zip(frames, clouds, strict=True)]
    assert relative_l2(readings.series.field[:, 0], np.array(expected)[:, 1:]) < 3e-4


def test_an_open_map_keeps_the_dipoles_of_the_periodic_system():
    system, modeller = amoeba_water(TRICLINIC)
    frames, boxes = shaken(plain(modeller.positions)), np.multiply.outer([1, 0.9, 0.8], TRICLINIC)
    with pytest.warns(UserWarning, match="open boundary|boundary is Open"):
        result = map_trajectory(
            frames, system=system, boxes=boxes, boundary="open", tolerance=1e-5, platform="Reference", **FULL
        )
    assert_mean_of(result, map(cloud_of, [system] * 3, frames, boxes), None, 2e-5)


@pytest.mark.parametrize("box", [None, TRICLINIC], ids=["open", "periodic"])
def test_amoeba_as_a_force_field(potmap, box):
    system, modeller = amoeba_water(box)
    positions = plain(modeller.positions).round(4)
    modeller.topology.setPeriodicBoxVectors(box)
    app.PDBFile.writeFile(modeller.topology, 10 * positions, "water.pdb")
    result = potmap.map("water.pdb", "--forcefield", "amoeba2018.xml", *COMMAND)
    assert_mean_of(result, [cloud_of(system, positions)], result.box)
    short = "--forcefield", "amoeba2018.xml", "--range", "short", "-o", "short.dx"
    assert "--range full" in potmap.refusal("map", "water.pdb", *short)


@pytest.mark.parametrize("method", ["CG", "Matrix"])
def test_electrodes_are_solved_in_each_frame_and_resume(tmp_path, method):
    system, positions = capacitor(has_field=False, method=method)
    frames, box = (
        shaken(positions, slice(50)),
        np.array([plain(side) for side in system.getDefaultPeriodicBoxVectors()]),
    )
    (tmp_path / "system.xml").write_text(openmm.XmlSerializer.serialize(system))
    given = {"boxes": box, "checkpoint": tmp_path / "run.chk", "platform": "CPU", **FULL}
    map_trajectory(frames, system=system, stop=2, **given)
    result = map_trajectory(frames, system=tmp_path / "system.xml", **given)
    assert_mean_of(result, [cloud_of(system, frame) for frame in frames], box)
    with pytest.raises(ValueError, match="ConstantPotentialForce"):
        map_trajectory(frames, system=capacitor(2, has_field=False, method=method)[0], **given)


def test_what_a_solver_cannot_take_is_refused():
    system, modeller = amoeba_water(TRICLINIC)
    frames, turn = plain(modeller.positions)[None], Rotation.random(rng=0)
    with pytest.raises(ValueError, match="no box, which the periodic AmoebaMultipoleForce needs"):
        map_trajectory(frames, system=system, **FULL)
    with pytest.raises(ValueError, match="cell is rotated"):
        map_trajectory(turn.apply(frames[0])[None], system=system, boxes=turn.apply(TRICLINIC), **FULL)
    with pytest.raises(ValueError, match="AmoebaMultipoleForce cannot be chosen with `select`"):
        probe_trajectory(frames, system=system, boxes=TRICLINIC, atoms=[0], select=[3, 4, 5])


FRAMES = np.random.default_rng(1).uniform(0, 2, (5, 4, 3))
ROWS = np.outer(np.arange(5), [0.3, -0.1, 0.4, -0.6])  # A voltage that rises from 0.


def test_a_row_of_charges_for_each_frame(potmap):
    clouds = [Cloud(frame, row, np.zeros(4), np.arange(4)) for frame, row in zip(FRAMES, ROWS, strict=True)]
    result = map_trajectory(FRAMES[:2], FRAMES[:1], FRAMES[1:], charges=ROWS, step=2, boxes=TRICLINIC, **FULL)
    assert_mean_of(result, clouds[::2], TRICLINIC)
    readings = probe_trajectory(FRAMES, charges=ROWS, points=[(1, 1, 3)])
    assert_allclose(readings.series.potential, [potential_at([(1, 1, 3)], cloud) for cloud in clouds], rtol=1e-4)

    atom = "ATOM  {0:5d}  C   UNK  {0:4d}    {1:8.3f}{2:8.3f}{3:8.3f}  1.00  0.00\n"
    models = ("".join(atom.format(i, *at) for i, at in enumerate(10 * frame, 1)) for frame in FRAMES)
    Path("run.pdb").write_text("".join(f"MODEL {i:8d}\n{model}ENDMDL\n" for i, model in enumerate(models, 1)))
    np.save("charges.npy", ROWS.astype(np.float32))
    assert_mean_of(potmap.map("run.pdb", "--charges", "charges.npy", "--start", "3", *COMMAND), clouds[3:], None)
    assert "NumPy array" in potmap.refusal("map", "run.pdb", "--charges", "run.pdb", "-o", "out.dx")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[:4], "4 rows of `charges`, but 5 frames"),
        (ROWS[:, :3], "3 `charges`, but .* 4 atoms"),
        (np.where(ROWS > 1.5, np.nan, ROWS), "row 4 of `charges` .* not finite"),
    ],
)
def test_rows_that_do_not_fit(rows, cause):
    with pytest.raises(ValueError, match=cause):
        map_trajectory(FRAMES, charges=rows)


@pytest.mark.parametrize("seed", range(5))
def test_random_trees_are_joined(seed):
    random = np.random.default_rng(seed)
    order, positions = random.permutation(200), random.uniform(0, 2, (200, 3))
    bonds = [(order[i], order[i - random.integers(1, min(i % 70, 3) + 1)]) for i in range(200) if i % 70]
    for atom, parent in bonds:
        positions[atom] = positions[parent] + random.uniform(-0.2, 0.2, 3)
    joined = Joiner(200, np.array(bonds)).join(positions + random.integers(-2, 3, (200, 3)) @ TRICLINIC, TRICLINIC)
    assert_allclose(*(np.diff(item[np.array(bonds)], axis=1) for item in (joined, positions)), atol=1e-12)
