"""Standard errors mean what they say, on samples that are correlated in time and whose mean is known."""

import numpy as np
import openmm
import pytest
from made_up_maps import equal_blocks
from openmmpotmap import CutoffPotentialMap, PotentialMap
from openmmpotmap.analysis.convergence import assess, assess_largest
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from scipy.signal import lfilter

BOX = np.diag([2.4, 2.4, 2.4])
PAIRS = 6


def correlated_run(seed, num_samples, samples_per_block):
    """Opposite charges that diffuse through a periodic box. The mean potential is 0 everywhere, by symmetry."""
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*BOX)
    potential = CutoffPotentialMap()
    potential.setCharges([(-1) ** system.addParticle(1) for _ in range(2 * PAIRS)])
    potential.setBoundary(CutoffPotentialMap.Periodic)
    potential.setCutoffDistance(0.7)
    potential.setSmearing(0.15)
    potential.setGrid((0, 0, 0), (0.3, 0.3, 0.3), 8, 8, 8)
    potential.setSampleInterval(0)
    potential.setSamplesPerBlock(samples_per_block)
    system.addForce(potential)
    context = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatform("Reference"))
    rng = np.random.default_rng(seed)
    walk = rng.uniform(0, 2.4, (2 * PAIRS, 3)) + rng.normal(0, 0.35, (num_samples, 2 * PAIRS, 3)).cumsum(axis=0)
    for positions in walk:
        context.setPositions(positions)
        potential.addSample(context)
    return potential.getMap(context)


def test_about_68_percent_lie_within_one_error(tmp_path):
    points, planes, naive = [], [], []
    for seed in range(12):
        PotentialMap.merge(correlated_run((seed, half), 600, 60) for half in range(2)).save(tmp_path / "map.npz")
        result = PotentialMap.load(tmp_path / "map.npz")
        points.append(np.abs(result.values) < result.standard_error)
        for axis in range(3):
            means = np.abs(result.profile(axis)[1])
            planes.append(means < result.profile_error(axis))
            others = tuple({0, 1, 2} - {axis})
            naive.append(means < np.sqrt((result.standard_error**2).sum(axis=others)) / 64)
    print(f"within one error: {np.mean(points):.3f} of points, {np.mean(planes):.3f} of planes, {np.mean(naive):.3f}")
    assert np.mean(points) == pytest.approx(0.68, abs=0.04)
    assert np.mean(planes) == pytest.approx(0.68, abs=0.08)
    # Treating a plane's points as independent would fail this test.
    assert np.mean(naive) < 0.55


def test_blocks_shorter_than_the_correlation_time_are_reported():
    assert correlated_run(0, 600, 1).convergence().blocks_too_short
    assert not correlated_run(0, 1200, 60).convergence().blocks_too_short


@pytest.mark.parametrize("is_fixed", [False, True], ids=["automatic", "fixed"])
@pytest.mark.parametrize(("correlation", "least", "most"), [(0, 0, 0.1), (0.65, 0.6, 1)])
def test_ten_blocks_are_enough_to_notice_a_harmful_correlation(is_fixed, correlation, least, most):
    """At 0.65 the errors would be about half the true ones. A profile is worth about four independent numbers."""
    random, flags = np.random.default_rng(0), []
    for _ in range(150):
        means = lfilter([1], [1, -correlation], random.normal(size=(30, 4)), axis=0)[20:]
        if is_fixed:
            moments = Moments(means.mean(axis=0), 10 * means.var(axis=0))
            blocks = BlockStatistics(10, moments, (moments,) * 3, ((np.diff(means, axis=0) ** 2).sum(axis=0),) * 3)
            flags.append(assess(blocks, 10, 1e9).blocks_too_short)
        else:
            blocks = equal_blocks(means)
            flags.append(assess_largest(blocks, 10, 1e9, "a test").blocks_too_short)
    assert least <= np.mean(flags) <= most
