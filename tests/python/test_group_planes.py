"""Groups that are plane averages beside a whole total, as in the study of a pore."""

import pickle

import numpy as np
import openmm
import pytest
from gas import CHARGES, IONS, SHAPE, SIDES, Gas, jumping_frames
from numpy.testing import assert_allclose
from openmmpotmap import CutoffPotentialMap, PotentialMap
from test_membrane_shapes import CHANNEL
from test_study_membrane import bilayer, sample

FRAMES = jumping_frames(0, 43)
WEIGHTS = np.linspace(1, 2, len(FRAMES))
EXACT = {"groups": IONS, "setErrorTolerance": 1e-3, "setGridSize": (9, 10, 12), "setCentering": ([0], "xyz")}


def assert_same(result, expected, tolerance=1e-4):
    for one, other in zip(result.channels(), expected.channels(), strict=True):
        for found, wanted in (one.values, other.values), (one.profile_error("z"), other.profile_error("z")):
            assert_allclose(found, wanted, atol=tolerance * abs(wanted).max())


def test_the_total_is_whole_and_the_groups_are_planes(platform):
    gas = Gas(**EXACT, setGroupPlaneAverage="z")
    gas.context = platform.context(gas.system)
    gas.map(FRAMES[:2])
    gas.map(FRAMES[:1])
    with pytest.raises(openmm.OpenMMException, match="skipped"):
        gas.add(FRAMES[:1] * np.nan)
    result = gas.add(FRAMES[1:], WEIGHTS[1:])
    whole, planes = (Gas(**EXACT, setPlaneAverage=axis).map(FRAMES, WEIGHTS) for axis in (None, "z"))
    assert_same(result, whole._replace(groups=planes.groups), 5e-3)
    assert (result.num_samples, result.num_skipped, len(result.warnings)) == (43, 1, 1)
    assert result.groups["anions"].potential.settings == planes.groups["anions"].potential.settings


@pytest.mark.parametrize("earlier", ["z", None])
def test_a_checkpoint_goes_on_even_if_its_groups_were_whole(platform, earlier):
    first, second = (Gas(**EXACT, setGroupPlaneAverage=axis) for axis in (earlier, "z"))
    first.add(FRAMES[:35], WEIGHTS)
    expected = second.map(FRAMES, WEIGHTS)
    second.context = platform.context(second.system)
    second.force.loadCheckpoint(second.context, first.force.createCheckpoint(first.context))
    assert_same(second.add(FRAMES[35:], WEIGHTS[35:]), expected, 5e-3)


def test_the_planes_follow_the_charges():
    gas = Gas(groups=IONS, setGroupPlaneAverage="z")
    before = gas.map(FRAMES[:4])
    gas.force.setCharges(2 * CHARGES)
    gas.force.updateParametersInContext(gas.context)
    after = gas.map(FRAMES[:4])
    assert_allclose(after.groups["anions"].potential.values, 2 * before.groups["anions"].potential.values, atol=1e-3)


def test_the_planes_survive_files_and_arithmetic(tmp_path):
    gas = Gas(groups=IONS, setGroupPlaneAverage="z")
    first, second, both = gas.map(FRAMES[:8]), gas.map(FRAMES[8:16]), gas.map(FRAMES[:16])
    both.save(tmp_path / "a.npz")
    for result in PotentialMap.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(both)), both.resampled(both):
        assert_same(result, both)
        assert result.groups["anions"].potential.grid.plane_axis == 2
    merged = PotentialMap.merge([first, second])
    assert_allclose(merged.groups["anions"].potential.values, both.groups["anions"].potential.values, atol=1e-3)
    assert (first - second).groups["anions"].potential.shape == (1, 1, SHAPE[2])
    assert not (both - Gas(groups=IONS).map(FRAMES[:2])).groups

    own = both.groups["anions"].potential
    for change in (lambda item: item.zeroed(z=(0, 1)), lambda item: item.symmetrized("z", 0)):
        assert_same(change(both).groups["anions"].potential, change(own))
    assert not both.zeroed(x=(0, SIDES[0] / 2)).groups


def test_a_pore_takes_little_more_than_its_total(tmp_path):
    topology, charges, frames = bilayer(31, [(CHANNEL, [-0.5, 0, 0.5])])
    frames[:, -3:, :2] = 0.3
    force = CutoffPotentialMap.forMembrane(topology, pore=range(len(charges) - 3, len(charges)))
    assert 'version="3"' in openmm.XmlSerializer.serialize(force)
    force, context = sample(force, topology, charges, frames)
    result = force.getMap(context)
    result.save(tmp_path / "a.npz")
    # A box of 1,000 cubic nm, or 100,000 atoms, has 450,000 points.
    for size in len(force.createCheckpoint(context)), (tmp_path / "a.npz").stat().st_size:
        assert size / result.values.size * 450_000 < 100e6
