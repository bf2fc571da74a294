"""Values, fields, profiles and the choice of zero, against functions known in closed form."""

import pickle

import numpy as np
import pytest
from made_up_maps import TRICLINIC, from_blocks, grid_points, tabulate, tabulate_cell, with_everything
from numpy.testing import assert_allclose, assert_array_equal
from openmm import Vec3, unit
from openmmpotmap import PotentialMap

SLOPE = np.array([2.0, -3.0, 5.0])
WAVES = 2 * np.pi * np.linalg.inv(TRICLINIC).T
ANYWHERE = np.random.default_rng(0).uniform(-9, 9, (40_000, 3))


def linear(points):
    return points @ SLOPE + 1


def waves(points):
    """Periodic in the triclinic box, but not in its brick."""
    return np.sin(points @ WAVES.T + [0.3, 1.1, 2.0]).sum(axis=-1)


def waves_field(points):
    return -np.cos(points @ WAVES.T + [0.3, 1.1, 2.0]) @ WAVES


def bump_at(center):
    images = (np.moveaxis(np.indices((3, 3, 3)), 0, -1).reshape(-1, 3) - 1) @ TRICLINIC + center
    return lambda points: sum(np.exp(-4 * ((points - image) ** 2).sum(axis=-1)) for image in images)


def test_open_map_is_exact_for_a_linear_potential():
    source = tabulate(linear)
    last = source.origin + source.spacing * (12, 9, 7)
    points = np.vstack([np.random.default_rng(0).uniform(source.origin, last, (50, 3)), source.origin, last])
    assert_allclose(source.values_at(points), linear(points))
    assert_allclose(source.electric_field(points), np.tile(-SLOPE, (52, 1)))
    assert_allclose(source.electric_field(), np.broadcast_to(-SLOPE, (13, 10, 8, 3)))
    assert source.values_at(last).shape == ()
    assert source.values_at(np.empty((0, 3))).shape == (0,)


def test_points_may_be_quantities():
    source = tabulate(linear)
    for points in ([Vec3(2, 0, 10)] * unit.angstrom, [Vec3(2, 0, 10) * unit.angstrom]):
        assert_allclose(source.values_at(points), [6.4])
    with pytest.raises(TypeError, match="picosecond"):
        source.values_at(Vec3(0.2, 0, 1) * unit.picosecond)


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ((0.12, 0, 1), "outside the map"),
        ((0.2, 0, 1.56), "z 0.789 to 1.559 nm"),
        ((0.2, np.nan, 1), "finite"),
        ((1, 2), "x, y"),
    ],
)
def test_bad_points(point, cause):
    for method in (tabulate(linear).values_at, tabulate(linear).electric_field):
        with pytest.raises(ValueError, match=cause):
            method(point)


def test_only_a_whole_cell_repeats():
    with pytest.raises(ValueError, match="outside"):
        tabulate(linear, box=TRICLINIC).values_at((3.2, 0, 1))


def test_triclinic_cell_repeats_with_its_shift():
    source = tabulate_cell(waves)
    assert_allclose(source.values_at(ANYWHERE), waves(ANYWHERE), atol=0.008)
    assert_allclose(source.electric_field(ANYWHERE[:3000]), waves_field(ANYWHERE[:3000]), atol=0.05)
    points = grid_points(source.origin, source.spacing, source.shape)
    assert_allclose(source.electric_field(), waves_field(points), atol=0.04)


def test_plane_profiles():
    source = tabulate(linear)
    middle = source.origin + source.spacing * (6, 4.5, 3.5)
    for index, axis in enumerate("xyZ"):
        positions, means = source.profile(axis)
        assert_allclose(positions, source.origin[index] + source.spacing[index] * np.arange(source.shape[index]))
        assert_allclose(means, linear(middle) + SLOPE[index] * (positions - middle[index]))
        assert_array_equal(source.profile(index)[1], means)
    assert source.profile_error("z") is None


@pytest.mark.parametrize("axis", range(3))
def test_cylinder_and_shells_across_a_triclinic_corner(axis):
    center = np.array([-0.31, 0.21, -0.97])
    source = tabulate_cell(bump_at(center))
    positions, means = source.profile(axis, radius=0.5, center=center)
    near = np.abs(positions - center[axis]) < 0.7
    assert_allclose(means[near], np.exp(-4 * (positions[near] - center[axis]) ** 2) * (1 - np.exp(-1)), atol=0.012)
    distances, means = source.profile("r", center=center + TRICLINIC[axis])
    assert distances[-1] == pytest.approx(2.95 / 2, abs=0.03)
    assert_allclose(means, np.exp(-4 * distances**2), atol=0.008)


def test_thin_cylinder_is_the_line():
    positions, means = tabulate(linear).profile("z", radius=1e-3, center=(0.3, -0.2, 99))
    assert_allclose(means, 0.6 + 0.6 + 1 + 5 * positions)


@pytest.mark.parametrize(
    ("axis", "options", "cause"),
    [
        ("w", {}, "axis must be"),
        ("xy", {}, "axis must be"),
        (3, {}, "axis must be"),
        ("z", {"center": (0.3, 0, 1)}, "give a radius"),
        ("z", {"radius": 0}, "above 0"),
        ("z", {"radius": 0.31}, "beyond 0.3 nm it leaves the map"),
        ("r", {"center": (9, 9, 9)}, "outside the map"),
        ("r", {"radius": 1e-3}, "no grid point"),
    ],
)
def test_bad_profiles(axis, options, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(linear).profile(axis, **options)


def test_cylinder_error_is_an_upper_bound():
    blocks = np.random.default_rng(1).normal(size=(30, 9, 9, 4)) + np.random.default_rng(2).normal(size=(30, 1, 1, 4))
    per_block = [from_blocks(block[np.newaxis]).profile("z", radius=0.3)[1] for block in blocks]
    ratio = from_blocks(blocks).profile_error("z", radius=0.3) / (np.std(per_block, axis=0, ddof=1) / np.sqrt(30))
    assert ((ratio > 1) & (ratio < 2)).all()


def test_choice_of_zero():
    source = tabulate(linear)
    assert_allclose(source.zeroed().values, source.values - source.values.mean(), atol=1e-12)
    assert_allclose(source.zeroed(z=(0.7, 0.9)).values, source.values - source.values[:, :, :2].mean(), atol=1e-12)
    assert_allclose(
        source.zeroed(x=(0, 0.2), z=(0.7, 0.9)).values, source.values - source.values[:2, :, :2].mean(), atol=1e-12
    )
    mask = source.values > 7
    assert_allclose(source.zeroed(mask).values, source.values - source.values[mask].mean(), atol=1e-12)
    for options, cause in [
        ({"z": (5, 6)}, "no grid point"),
        ({"z": (1, 0.9)}, "low, high"),
        ({"mask": mask & False}, "no grid point"),
        ({"mask": mask[0]}, "shape"),
        ({"mask": mask, "z": (0, 1)}, "not both"),
    ]:
        with pytest.raises(ValueError, match=cause):
            source.zeroed(**options)


def test_bulk_across_the_boundary():
    source = tabulate_cell(waves)
    bulk = source.values[:, :, [-2, -1, 0, 1]].mean()
    assert_allclose(source.zeroed(z=(-1.1, -0.95)).values, source.values - bulk, atol=1e-9)


def test_applied_field_drops_a_voltage_over_each_cell():
    field = np.array([0.01, -0.02, 0.1])
    source = tabulate_cell(waves).with_applied_field(Vec3(*field) * unit.volt / unit.nanometer)
    middle = [line.mean() for line in source.coordinates()]
    points = ANYWHERE[:3000]
    assert_allclose(source.values_at(points), waves(points) - (points - middle) @ field * 96.485332, atol=0.008)
    assert_allclose(source.electric_field().mean(axis=(0, 1, 2)), field * 96.485332, atol=1e-3)
    molar = unit.kilojoule_per_mole / unit.angstrom / unit.elementary_charge
    assert_allclose(
        source.with_applied_field(Vec3(*field) * -9.6485332 * molar).values_at(points), waves(points), atol=0.008
    )
    with pytest.raises(ValueError, match="aligned"):
        tabulate(linear, settings={"setAlignment": "3 particles"}).with_applied_field(field)


def test_resampling():
    like = tabulate(linear)
    assert_allclose(tabulate_cell(waves).resampled(like).values, tabulate(waves).values, atol=0.008)
    with pytest.raises(ValueError, match="outside"):
        like.resampled(tabulate_cell(waves))


def test_pickle():
    copy = pickle.loads(pickle.dumps(with_everything()))
    assert_array_equal(copy.standard_error, with_everything().standard_error)


@pytest.mark.parametrize(
    "fault",
    [
        {"values": np.zeros((2, 2))},
        {"spacing": (1, 0, 1)},
        {"origin": (0, 0)},
        {"num_samples": 0},
        {"box": TRICLINIC.T},
    ],
)
def test_bad_maps(fault):
    with pytest.raises(ValueError, match=next(iter(fault)).removeprefix("num_")[:6]):
        PotentialMap(**({"values": np.zeros((2, 2, 2)), "origin": (0, 0, 0), "spacing": (1, 1, 1)} | fault))
