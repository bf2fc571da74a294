"""Merging, differences and the convergence summary."""

import ast
import re

import numpy as np
import openmm
import pytest
from made_up_maps import SETTINGS, TRICLINIC, from_blocks, tabulate, tabulate_cell
from numpy.testing import assert_allclose
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning

CENTERED = SETTINGS | {"setCentering": "z, 100 particles, checksum 12ab", "setCenteringTarget": "first sample"}


def noise(num_blocks, seed=0, correlation=0.0, shape=(5, 4, 6)):
    blocks = np.random.default_rng(seed).normal(size=(num_blocks, *shape))
    for index in range(1, num_blocks):
        blocks[index] = correlation * blocks[index - 1] + np.sqrt(1 - correlation**2) * blocks[index]
    return blocks


def constant(value):
    return lambda points: np.full(points.shape[:3], value)


def cell(scale=1.0, **fields):
    return tabulate_cell(constant(scale), TRICLINIC * scale, **({"shape": (6, 5, 4), "settings": SETTINGS} | fields))


def test_merged_parts_equal_the_whole():
    blocks = 1e6 + noise(12)
    whole = from_blocks(blocks)
    parts = [from_blocks(part) for part in np.split(blocks, [1, 4])]
    merged = PotentialMap.merge(iter(parts))
    assert (merged.num_samples, merged.blocks.num_blocks) == (60, 12)
    assert_allclose(merged.values, whole.values, rtol=1e-14)
    assert_allclose(merged.standard_error, whole.standard_error, rtol=1e-8)
    for axis in "xyz":
        assert_allclose(merged.profile_error(axis), whole.profile_error(axis), rtol=1e-7)
    assert_allclose(parts[0].values, blocks[0], rtol=0)
    assert not np.shares_memory(PotentialMap.merge([whole]).values, whole.values)


def test_stretching_bricks_merge_to_the_weighted_mean():
    merged = PotentialMap.merge([cell(1.0, num_samples=30, num_skipped=1), cell(1.04, num_samples=10, num_skipped=2)])
    assert (merged.num_samples, merged.num_skipped, merged.is_cell) == (40, 3, True)
    for name in ("values", "origin", "spacing", "box"):
        assert_allclose(getattr(merged, name), getattr(cell(1.01), name))


@pytest.mark.parametrize(
    ("first", "second", "remedy"),
    [
        (cell(), cell(settings=SETTINGS | {"setSmearing": "0.1"}), r"setSmearing \(0 and 0.1\)"),
        (cell(), cell(settings={}), "another program"),
        (cell(), cell(shape=(6, 5, 5)), r"setGridSize\(6, 5, 4\) and setGridCenter\(\(-2, 3.08, -11.7\)\)"),
        (cell(), cell(1.1, first=(-7, 3, -19)), r"different box the centre \(-2.2, 3.388, -12.87\)"),
        (cell(), cell(first=(-7, 3, -19)), "origins.*setGridCenter"),
        (cell(), tabulate(constant(0), settings=SETTINGS), "setGrid for both"),
        (tabulate(constant(0)), tabulate(constant(0), origin=(0, 0, 0)), r"setGrid\(\(0.123, -0.456, 0.789\), "),
        (tabulate(constant(0)), tabulate(constant(0), spacing=(0.05, 0.07, 0.1101)), r"spacings.*, 13, 10, 8\)"),
        (
            cell(settings=CENTERED, centering_target=(0, 0, 1.3)),
            cell(1.1, settings=CENTERED, centering_target=(0, 0, 1.3)),
            r"along z.*setCenteringTarget\(\(0, 0, 1.3\)\)",
        ),
    ],
)
def test_a_refusal_names_the_remedy(first, second, remedy):
    with pytest.raises(ValueError, match=f"cannot merge a and c: .*{remedy}"):
        PotentialMap.merge([first, first, second], names=["a", "b", "c"])


def test_centring_targets_that_do_merge():
    in_step = [cell(scale, settings=CENTERED, centering_target=(9 * scale**9, 0, 1.3 * scale)) for scale in (1, 1.1)]
    assert PotentialMap.merge(in_step).centering_target[2] == pytest.approx(1.365)
    explicit = CENTERED | {"setCenteringTarget": "0 0 1.3"}
    as_asked = [cell(scale, settings=explicit, centering_target=(0, 0, 1.3)) for scale in (1, 1.1)]
    assert PotentialMap.merge(as_asked).num_samples == 2


def test_nothing_and_derived_maps_do_not_merge():
    with pytest.raises(ValueError, match="nothing to merge"):
        PotentialMap.merge([])
    with pytest.raises(ValueError, match="map 2, which is derived"):
        PotentialMap.merge([cell(), cell().zeroed()])


@pytest.mark.parametrize("extension", [".dx", ".mrc", ".cube"])
def test_viewer_files_merge_but_lose_the_errors(tmp_path, extension):
    first, second = from_blocks(noise(3)), from_blocks(noise(9, seed=1))
    second.save(tmp_path / f"map{extension}")
    with pytest.warns(PotentialMapWarning, match="map 2 has none"):
        merged = PotentialMap.merge([first, PotentialMap.load(tmp_path / f"map{extension}")])
    assert_allclose(merged.values, 0.25 * first.values + 0.75 * second.values, atol=1e-6)
    assert merged.standard_error is None


def test_a_run_shorter_than_a_block_keeps_the_others_errors():
    long = from_blocks(noise(4))
    merged = PotentialMap.merge([from_blocks(noise(1), blocks=None, num_samples=2), long])
    assert_allclose(merged.standard_error, long.standard_error)


def test_errors_of_a_difference_add_in_quadrature():
    first, second = from_blocks(noise(200)), from_blocks(3 * noise(70, seed=1))
    difference = first - second
    assert_allclose(difference.values, first.values - second.values)
    assert_allclose(difference.standard_error, np.hypot(first.standard_error, second.standard_error))
    assert_allclose(difference.profile_error("y"), np.hypot(first.profile_error("y"), second.profile_error("y")))
    assert abs(difference.convergence().block_correlation) < 0.2
    assert (first - from_blocks(3 * noise(70, correlation=0.8))).convergence().blocks_too_short
    assert (first - from_blocks(noise(1))).standard_error is None
    with pytest.raises(ValueError, match="resample"):
        first - cell()


def test_convergence_of_independent_blocks():
    source = from_blocks(4 * noise(100))
    summary = source.convergence()
    assert summary.typical_error == pytest.approx(0.4, rel=0.05)
    assert not summary.needs_more_sampling
    assert "Converged" in str(summary)
    strict = source.convergence(target_error=0.2)
    assert strict.needs_more_sampling
    assert strict.samples_needed == pytest.approx(2000, rel=0.1)
    assert "about 4 times as long" in str(strict)


def test_correlated_blocks_are_noticed():
    summary = from_blocks(noise(300, correlation=0.6)).convergence()
    assert summary.block_correlation == pytest.approx(0.6, abs=0.08)
    assert summary.blocks_too_short
    assert "longer blocks" in str(summary)


def test_merged_replicas_are_correlated_only_if_they_disagree():
    assert not PotentialMap.merge(from_blocks(noise(2, seed)) for seed in range(50)).convergence().blocks_too_short
    assert PotentialMap.merge(from_blocks(noise(20, seed) + seed) for seed in range(2)).convergence().blocks_too_short


def test_few_blocks():
    assert from_blocks(noise(1)).convergence() is None
    assert "fewer than 10 blocks" in str(from_blocks(noise(3)).convergence(target_error=100))
    assert from_blocks(np.ones((12, 2, 2, 2))).convergence().typical_error == 0
    with pytest.raises(ValueError, match="two whole blocks"):
        from_blocks(noise(1)).error_map()


@pytest.mark.parametrize("boundary", [CutoffPotentialMap.Periodic, CutoffPotentialMap.Open])
@pytest.mark.parametrize("seed", range(4))
def test_following_the_refusals_makes_replicas_merge(boundary, seed):
    def replica(index, calls):
        rng = np.random.default_rng([seed, index])
        system = openmm.System()
        system.setDefaultPeriodicBoxVectors(*TRICLINIC * rng.uniform(0.99, 1.01))
        potential = CutoffPotentialMap()
        potential.setCharges([(-1) ** system.addParticle(1) for _ in range(4)])
        potential.setBoundary(boundary)
        potential.setGridSpacing(0.2)
        potential.setCentering([0, 1], "z")
        for name, arguments in calls:
            getattr(potential, name)(*ast.literal_eval(f"({arguments},)"))
        system.addForce(potential)
        context = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatform("Reference"))
        context.setPositions(rng.uniform(0, 2, (4, 3)))
        potential.addSample(context)
        return potential.getMap(context)

    with pytest.raises(ValueError, match="sample both with") as refusal:
        PotentialMap.merge(replica(index, []) for index in range(2))
    calls = re.findall(r"(set\w+)\(([-+\d.e(), ]*)\)", str(refusal.value))
    assert PotentialMap.merge(replica(index, calls) for index in range(2)).num_samples == 2
