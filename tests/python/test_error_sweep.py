"""With automatic blocks and no tuning, errors cover known truths, short runs are flagged, and tests are fair.

Run with --long -s to see the table of coverage.
"""

import collections
import functools
import itertools

import numpy as np
import pytest
from gas import ANIONS, CATIONS, CHARGES, SIDES, Gas, density_along_z, jumping_frames
from openmmpotmap import CutoffPotentialMap, PotentialMap

BIAS = 0.2
DEBYE_LENGTH = 0.15
SITES = np.random.default_rng(0).uniform(0, SIDES, (30, 3))
# The correlation time in samples, given the length of the run.
TIMES = {"1 sample": lambda count: 1, "run/300": lambda count: count / 300, "run/100": lambda count: count / 100}


@functools.cache
def gas(number=0):
    """Salt makes distant points independent, so that one run is many trials."""
    both = CutoffPotentialMap.Potential | CutoffPotentialMap.NumberDensity
    return Gas(
        groups={"cations": (CATIONS, both), "anions": (ANIONS, both)}, setSmearing=0.25, setScreening=(1, DEBYE_LENGTH)
    )


def length_of(seed):
    """Over this range the run ends at every stage between two joinings of its blocks."""
    return int(np.random.default_rng(seed).integers(512, 1024))


def unbroken(seed, count, time):
    return gas().map(jumping_frames(seed, count, time))


def restarted(seed, count, time):
    before, after = np.split(jumping_frames(seed, count, time), [count // 3])
    first, second = gas(), gas(1)
    first.map(before)
    second.force.loadCheckpoint(second.context, first.force.createCheckpoint(first.context))
    return second.add(after)


def merged(seed, count, time):
    return PotentialMap.merge(unbroken([*seed, part], count * part // 6, time) for part in (1, 2, 3))


def reweighted(seed, count, time):
    frames = jumping_frames(seed, count, time, BIAS)
    return gas().map(frames, 1e-40 / density_along_z(frames, BIAS).prod(axis=1))


def deviations(result):
    """For each kind of quantity, its distance from the truth and its standard error."""
    cations, anions = result.groups["cations"], result.groups["anions"]
    alone = result._replace(groups=None)
    density = cations.number_density + anions.number_density

    def profile(source, *axis, **shape):
        return source.profile(*axis, **shape)[1], source.profile_error(*axis, **shape)

    yield "points", result.values, result.standard_error
    yield "planes", *profile(alone)
    yield "zeroed", *profile(alone.zeroed(z=(-0.4, 0.4)))
    yield "symmetrized", *profile(alone.symmetrized("z", 0))
    yield "cylinders", *profile(alone, "z", radius=0.6)
    for z in 0, 1.6, 3.2:
        yield "shells", *profile(alone, "r", center=(0, 0, z), radius=0.9)
    yield "fields", alone.electric_field(SITES), alone.electric_field_error(SITES)
    rest = result - 0.5 * anions.potential  # Far from independent parts.
    truth = 0.5 * CHARGES[CATIONS].sum() * 4 * np.pi * 138.935457644 * DEBYE_LENGTH**2 / SIDES.prod()
    yield "group sums", rest.values - truth, rest.standard_error
    yield "densities", density.values - len(CHARGES) / SIDES.prod(), density.standard_error


def coverage(trials, times):
    """The share within two errors, by (quantity, time) and by (kind of run, time)."""
    hits = collections.defaultdict(list)
    runs = unbroken, restarted, merged, reweighted
    for number, (run, time, _) in enumerate(itertools.product(runs, times, range(trials))):
        count = length_of(number)
        for name, distance, error in deviations(run([1, number], count, TIMES[time](count))):
            for row in name, run.__name__:
                hits[row, time].append(np.mean(np.abs(distance) < 2 * error))
    return {key: np.mean(hits[key]) for key in sorted(hits, key=lambda key: key[0] in [run.__name__ for run in runs])}


def test_two_errors_cover_the_truth():
    """So few runs fix the overall share to about 2%, and that of one quantity to about 6%."""
    found = coverage(2, ["run/300"])
    assert 0.90 < np.mean(list(found.values())) < 0.98
    assert min(found.values()) > 0.8, found


@pytest.mark.long
def test_two_errors_cover_the_truth_of_every_quantity():
    found = coverage(50, TIMES)
    print(f"\n{'':12}", *(f"{time:>9}" for time in TIMES))
    for row in dict.fromkeys(row for row, _ in found):
        print(f"{row:12}", *(f"{found[row, time]:9.1%}" for time in TIMES))
    assert all(0.90 <= share <= 0.98 for share in found.values())


@pytest.mark.parametrize("trials", [2, pytest.param(50, marks=pytest.mark.long)])
@pytest.mark.parametrize(("times_in_run", "least", "most"), [(500, 0, 0.1), (100, 0, 0.25), (20, 0.9, 1), (5, 0.9, 1)])
def test_runs_that_are_too_short_are_flagged(trials, times_in_run, least, most):
    flags = []
    for seed in range(trials):
        result = unbroken([2, seed], length_of(seed), length_of(seed) / times_in_run)
        flags.append([not result.convergence(**asked).errors_are_reliable for asked in ({}, {"profile": "z"})])
    print(f"\n{times_in_run} correlation times: flagged by points and by the profile {np.mean(flags, axis=0)}")
    assert all(least <= share <= most for share in np.mean(flags, axis=0))


@pytest.mark.parametrize(
    ("trials", "time"), [(10, "run/100"), *(pytest.param(100, time, marks=pytest.mark.long) for time in TIMES)]
)
def test_two_halves_of_a_run_do_not_differ(trials, time):
    quiet = 0
    for seed in range(trials):
        count = length_of(seed)
        first, second = map(gas().map, np.array_split(jumping_frames([3, seed], count, TIMES[time](count)), 2))
        quiet += not (first - second).significant().any()
    print(f"\n{time}: no significant point in {quiet} of {trials} trials")
    assert quiet >= 0.9 * trials


@pytest.mark.parametrize("seed", range(2))
def test_a_planted_change_is_found_in_its_place(seed):
    first, second = np.split(jumping_frames([4, seed], 800, 4), 2)
    second[:, [0, 2]] = site = (0.4, -0.8, 1.2)
    difference = gas().map(second) - gas().map(first)
    found = difference.significant()
    offsets = np.stack(np.meshgrid(*difference.coordinates(), indexing="ij"), axis=-1) - site
    distances = np.linalg.norm(offsets - SIDES * np.rint(offsets / SIDES), axis=-1)
    assert found[distances < 0.3].all()
    assert found[distances > 1.5].mean() < 0.02
