"""What block means give a map: errors of anything, a start to drop, mirrors, weights and a verdict."""

import functools
import math

import numpy as np
import pytest
from gas import CHARGES, IONS, SHAPE, SIDES, Gas, jumping_frames
from made_up_maps import equal_blocks
from numpy.testing import assert_allclose, assert_array_equal
from openmm import unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning
from openmmpotmap.analysis.convergence import assess_largest

FRAMES = jumping_frames(0, 200)
VOLT = 96.48533212


@functools.cache
def gas():
    return Gas(groups=IONS)


@functools.cache
def whole():
    """Twenty-five blocks of eight samples."""
    return gas().map(FRAMES)


@functools.cache
def single_frames():
    """The potential of each frame, from the running sum of a map without blocks."""
    run = Gas(groups=IONS, setSamplesPerBlock=0)
    return np.diff([count * run.add([frame]).values for count, frame in enumerate(FRAMES, 1)], axis=0, prepend=0)


def textbook_error(means):
    """That of the mean of equal blocks, raised for a positive correlation of neighbours."""
    count, deviations = len(means), means - means.mean(axis=0)
    correlation = (deviations[1:] * deviations[:-1]).mean(axis=0) / (deviations**2).mean(axis=0) + 1 / (count - 1)
    return means.std(axis=0, ddof=1) * np.sqrt((1 + 1.5 * np.clip(correlation, 0, 1)) / count)


def assert_same(found, expected):
    assert_allclose(found, expected, atol=2e-5 * np.abs(expected).max())


def test_errors_are_those_of_the_block_means():
    result, means = whole(), single_frames().reshape(25, 8, *SHAPE).mean(axis=1)
    planes = means.mean(axis=(1, 2))
    assert_same(result.standard_error, textbook_error(means))
    assert_same(result.profile_error("z"), textbook_error(planes))
    zeroed = result.zeroed(z=result.coordinates()[2][[2, 2]])
    assert_same(np.delete(zeroed.profile_error("z"), 2), textbook_error(np.delete(planes - planes[:, [2]], 2, axis=1)))
    assert_same(result.error_of(lambda item: item.values[1, 2, 3]), textbook_error(means[:, 1, 2, 3]))
    assert not zeroed.errors_are_bounds


def test_a_function_that_is_not_linear_and_uses_a_group():
    def square(item):
        return item.groups["cations"].number_density.values ** 2

    result = whole()
    density = result.groups["cations"].number_density
    assert_allclose(result.error_of(square), 2 * density.values * density.standard_error, rtol=0.03)
    assert_allclose(result.derived(square).standard_error, result.error_of(square), rtol=0.01)


def test_a_derived_map_holds_what_the_function_returns():
    result = whole().with_applied_field((0, 0, 5))
    density = result.groups["cations"].number_density
    doubled = result.derived(lambda item: 2 * item.groups["cations"].number_density)
    assert (doubled.quantity, doubled.group, doubled.applied_field) == ("number_density", "cations", None)
    assert doubled.settings == density.settings
    assert_same(doubled.standard_error, 2 * density.standard_error)
    assert_same((doubled - density).values, density.values)
    assert_array_equal(result.derived(lambda item: -item).applied_field, (0, 0, -5))


def test_fixed_blocks_and_none_have_no_means():
    for length in 0, 8:
        result = Gas(setSamplesPerBlock=length).map(FRAMES[:32])
        assert (result.standard_error is None) == (length == 0)
        for call in functools.partial(result.error_of, np.shape), functools.partial(result.without_start, 0.5):
            with pytest.raises(ValueError, match="AutomaticBlocks"):
                call()


def test_with_fixed_blocks_a_derived_error_is_a_labelled_bound(tmp_path):
    result = Gas(setSamplesPerBlock=8).map(FRAMES)
    planes = single_frames().reshape(25, 8, *SHAPE).mean(axis=(1, 2, 3))
    mirrored = planes[:, -np.arange(SHAPE[2])]
    exact = [planes - planes[:, [2]], (planes + mirrored) / 2]
    derived = [result.zeroed(z=result.coordinates()[2][[2, 2]]), result.symmetrized("z", 0)]
    for item, means in zip(derived, exact, strict=True):
        assert item.errors_are_bounds
        assert (item.profile_error("z") > 0.999 * means.std(axis=0, ddof=1) / 5).all()
        item.save_profile(tmp_path / "profile.csv")
        assert "standard error at most" in (tmp_path / "profile.csv").read_text("utf-8")


@pytest.mark.parametrize(("fraction", "first"), [(0, 0), (0.2, 40), (0.21, 48)])
def test_without_start_is_the_map_of_the_later_frames(fraction, first):
    later, expected = whole().without_start(fraction), gas().map(FRAMES[first:])
    assert later.num_samples == expected.num_samples
    for found, wanted in zip(later.channels(), expected.channels(), strict=True):
        assert_same(found.values, wanted.values)


def test_without_start_drops_the_start_of_each_replica_but_only_once_of_a_continued_run():
    parts = [gas().map(frames) for frames in np.split(FRAMES[:24], 2)]
    replicas = PotentialMap.merge(parts).without_start(0.25)
    assert_same(replicas.values, single_frames()[np.r_[3:12, 15:24]].mean(axis=0))
    continued = PotentialMap.merge(parts, consecutive=True).without_start(0.25)
    assert_same(continued.values, single_frames()[6:24].mean(axis=0))


def test_a_replica_that_is_dropped_whole_is_warned_of_once(potmap):
    merged = PotentialMap.merge([gas().map(FRAMES[:12]), gas().map(FRAMES[12:13])])
    with pytest.warns(PotentialMapWarning, match="first 25% took whole replicas.* left 9 of 13 samples"):
        later = merged.without_start(0.25)
    assert_same(later.values, single_frames()[3:12].mean(axis=0))
    assert "whole replicas" in later.groups["anions"].potential.warnings[-1]
    merged.save("merged.npz")
    assert potmap("profile", "merged.npz", "--drop-start", "25%").err.count("whole replicas") == 1


@pytest.mark.parametrize("fraction", [-0.1, 1, math.nan, 0.99])
def test_a_fraction_that_leaves_nothing(fraction):
    with pytest.raises(ValueError, match="drop"):
        whole().without_start(fraction)


def test_symmetrized_is_the_map_of_the_frames_and_their_mirror_images():
    frames = FRAMES[:8].copy()
    frames[:, 0, 2] = 1.2
    centred = Gas(setCentering=([0], "z"), setCenteringTarget=np.array([0, 0, 1.2]), setErrorTolerance=1e-4)
    expected = centred.map([*frames, *(frames * (1, 1, -1) + (0, 0, 2.4))]).values
    assert_allclose(centred.map(frames).symmetrized("z").values, expected, atol=1e-3 * np.abs(expected).max())
    with pytest.raises(ValueError, match="not centred along x"):
        centred.map(frames).symmetrized("x")


def test_memory_does_not_grow_with_the_run():
    """The checkpoint holds all that a Context keeps of its samples."""
    run, points = Gas(), math.prod(SHAPE)
    for count in 31, 31 * 15, 31 * 48:
        result = run.add(np.resize(FRAMES, (count, len(CHARGES), 3)))
        assert sum(mean.nbytes for mean in result.blocks.series[0].means) == 31 * 4 * points
        assert len(run.force.createCheckpoint(run.context)) < (31 * 4 + 16) * points + 8000


def test_any_number_of_replicas_pool_into_a_bounded_number_of_blocks():
    run = Gas(setRange=CutoffPotentialMap.ShortRange, setCutoffDistance=0.8)
    merged, expected = PotentialMap.merge(map(run.map, np.split(FRAMES, 50))), run.map(FRAMES)
    assert merged.blocks.num_blocks == 32
    assert_same(merged.values, expected.values)
    assert np.mean(merged.standard_error) == pytest.approx(np.mean(expected.standard_error), rel=0.1)


def test_a_restart_changes_no_error():
    gas().map(FRAMES[:77])
    resumed = Gas(groups=IONS)
    resumed.force.loadCheckpoint(resumed.context, gas().force.createCheckpoint(gas().context))
    for found, expected in zip(resumed.add(FRAMES[77:]).channels(), whole().channels(), strict=True):
        assert_same(found.standard_error, expected.standard_error)


WEIGHTS = {
    "tiny": 1e-250 * np.linspace(1, 2, 75),
    "huge": 1e250 * np.linspace(1, 2, 75),
    "rising": np.logspace(-150, 150, 75),
    "falling": np.logspace(150, -150, 75),
    "scattered": np.exp(np.random.default_rng(0).normal(0, 20, 75)),
    "mostly 0": np.arange(75) % 20 == 19,
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights_of_any_size(tmp_path, name):
    weights = WEIGHTS[name].astype(float)
    shares = weights / weights.sum()
    gas().map(FRAMES[:40], weights[:40]).save(tmp_path / "first.npz")
    parts = PotentialMap.load(tmp_path / "first.npz"), gas().map(FRAMES[40:75], weights[40:])
    for result in gas().map(FRAMES[:75], weights), PotentialMap.merge(parts):
        assert_same(result.values, np.tensordot(shares, single_frames()[:75], 1))
        assert result.effective_samples == pytest.approx(1 / (shares**2).sum())
        # The truth is 0, so the values show how large the errors are, even if one sample has all the weight.
        assert 0.4 < np.linalg.norm(result.standard_error) / np.linalg.norm(result.values) < 3
        assert result.convergence(1e9).errors_are_reliable == (name in ("tiny", "huge"))


def test_convergence_judges_what_is_asked_in_the_unit_asked():
    result = whole()
    assert result.convergence().typical_error == pytest.approx(np.median(result.standard_error))
    profile = result.convergence(0.01, profile="z", units="V")
    assert profile.typical_error == pytest.approx(result.profile_error("z").max() / VOLT, rel=1e-5)
    assert profile == result.convergence(0.01 * unit.volt, profile="z", units="V")
    assert "profile along z" in str(profile) and "0.01 V" in str(profile)
    mask = np.broadcast_to(np.abs(result.coordinates()[2]) < 0.5, SHAPE)
    expected = result.error_of(lambda item: item.values[mask].mean())
    for asked in {"region": mask}, {"region": {"z": (-0.5, 0.5)}}, {"of": lambda item: item.values[mask].mean()}:
        assert result.convergence(**asked).typical_error == pytest.approx(expected, rel=1e-4)
    density = result.groups["cations"].number_density
    dense = density.standard_error[density.values > density.values.mean()]
    assert density.convergence(units="M").typical_error == pytest.approx(np.median(dense) / 0.60221408)


def test_a_band_that_cannot_be_trusted_says_so(tmp_path):
    for result, is_reliable in (whole(), True), (gas().map(jumping_frames(0, 64, 20)), False):
        (label,) = result.plot_profile(tmp_path / "profile.svg").get_legend().get_texts()
        assert ("unreliable" not in label.get_text()) == is_reliable


def test_the_time_that_is_asked_for_reaches_the_target():
    target = whole().convergence().typical_error / 2
    verdict = whole().convergence(target)
    assert verdict.needs_more_sampling and verdict.further_time == pytest.approx(3, abs=0.01)
    assert "about 4 times as long" in str(verdict)
    longer = gas().map(jumping_frames(1, verdict.samples_needed))
    assert longer.convergence().typical_error == pytest.approx(target, rel=0.15)
    assert not longer.convergence(1.2 * target).needs_more_sampling


@pytest.mark.parametrize("asked", [{}, {"profile": "z"}, {"region": {"z": (0, 1)}}])
def test_a_drifting_start_is_noticed_with_the_share_to_drop(asked):
    frames = FRAMES.copy()
    frames[:40, ::2, 2] /= 2
    result = gas().map(frames)
    verdict = result.convergence(1e9, **asked)
    assert verdict.needs_more_sampling and 0.2 <= verdict.drop_fraction < 0.3
    assert "drop the first 2" in str(verdict)
    assert not result.without_start(verdict.drop_fraction).convergence(1e9, **asked).needs_more_sampling


def test_slow_points_are_noticed_where_every_plane_is_fast():
    """A quadrupole that turns slowly in a plane changes no plane's mean."""
    angles = np.linspace(0, 2 * np.pi, 200)[:, None, None]
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * SIDES / 2 + angles * SIDES / 8
    result = Gas(np.r_[CHARGES, 12 * CHARGES[:4]]).map(np.concatenate([FRAMES, corners], axis=1))
    assert result.convergence(profile="z").errors_are_reliable
    assert not result.convergence().errors_are_reliable


def test_a_vibration_does_not_hide_a_slow_motion():
    """So it is in water: in short blocks the molecules' rocking cancels the neighbours' correlation."""
    rng = np.random.default_rng(0)
    slow = rng.normal(size=(24, 500)).cumsum(axis=0)
    means = slow + 2 * rng.normal(size=500) * np.resize([1, -1], (24, 1))
    assert assess_largest(equal_blocks(means), 24, 1e9, "a test").blocks_too_short


def test_significance_needs_errors_and_a_rate():
    without = Gas(setSamplesPerBlock=0)
    with pytest.raises(ValueError, match="needs errors"):
        (without.map(FRAMES[:4]) - without.map(FRAMES[4:8])).significant()
    with pytest.raises(ValueError, match="between 0 and 1"):
        whole().significant(5)
    assert_array_equal((whole() - whole()).significant(), np.zeros(SHAPE, bool))


def test_significance_of_fixed_blocks_is_welchs_test():
    stats = pytest.importorskip("scipy.stats")
    frames = FRAMES[:80].copy()
    frames[40:, 0] = 0
    run = Gas(setSamplesPerBlock=1, setRange=CutoffPotentialMap.ShortRange)
    values = np.array([run.map([frame]).values.ravel() for frame in frames])
    chances = stats.false_discovery_control(stats.ttest_ind(values[:40], values[40:], equal_var=False).pvalue)
    found = (run.map(frames[:40]) - run.map(frames[40:])).significant().ravel()
    assert found[chances < 0.002].all() and not found[chances > 0.05].any() and found.any()
