"""Maps that do not belong together are merged or subtracted only on request, and those that do at once."""

import functools
import operator
import warnings

import numpy as np
import pytest
from gas import CHARGES, SIDES, Gas, jumping_frames
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning

pytestmark = pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")

FRAMES = jumping_frames(0, 40)
FORMATS = [".npz", ".dx", ".mrc", ".cube"]
SHORT = {"setRange": CutoffPotentialMap.ShortRange, "setErrorTolerance": None, "setCutoffDistance": 0.9}
FIXED = {"setGrid": ((0, 0, 0), 0.4, 3, 4, 5), "setGridSize": None, "setGridCenter": None}
OPEN = FIXED | {"setBoundary": CutoffPotentialMap.Open}


def sample(frames=FRAMES[20:22], charges=CHARGES, **settings):
    return Gas(charges, **SHORT | {"setSamplesPerBlock": 0} | settings).map(frames[:, : len(charges)])


@functools.cache
def first():
    return sample(FRAMES[:20])


def insisted(operation, *arguments, cause):
    """The result of an operation that is refused for this cause, and then done with a warning."""
    with pytest.raises(ValueError, match=f"{cause}.*insist=True"):
        operation(*arguments)
    with pytest.warns(PotentialMapWarning, match=cause):
        return operation(*arguments, insist=True)


def stored(result, path):
    result.save(path)
    return PotentialMap.load(path)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"charges": -CHARGES}, "different charges"),
        ({"charges": CHARGES * 0.75}, "different charges"),
        ({"charges": CHARGES[[1, 0, *range(2, 24)]]}, "different charges"),
        ({"charges": CHARGES[:22]}, "24 and 22 particles"),
        ({"sides": SIDES * (1, 1, 1.15)}, "cells differ"),
        ({"frames": FRAMES[:16]}, "same frames"),
        ({"frames": FRAMES[::2]}, "same frames"),
    ],
    ids=["opposite", "scaled", "swapped", "fewer", "cell", "partial", "every other frame"],
)
def test_a_wrong_merge_is_refused_unless_insisted_on_and_then_remembered(tmp_path, extension, changes, cause):
    other = stored(sample(**changes), tmp_path / f"other{extension}")
    merged = insisted(PotentialMap.merge, [first(), other], ["a", "b"], cause=f"b does not belong with a: .*{cause}")
    assert cause in merged.warnings[0]


@pytest.mark.parametrize("extension", FORMATS)
def test_replicas_merge_quietly(tmp_path, extension):
    other = sample(FRAMES[20:], CHARGES * (1 + 1e-6), sides=SIDES * 1.02)
    assert not PotentialMap.merge([first(), stored(other, tmp_path / f"other{extension}")]).warnings


def test_a_reweighted_map_does_not_vanish_beside_a_plain_one():
    reweighted = Gas(**SHORT, setSamplesPerBlock=0).map(FRAMES[20:22], [1e-30, 3e-30])
    with pytest.raises(ValueError, match=r"only one has weighted samples.*20 and 4e-30"):
        PotentialMap.merge([first(), reweighted])


def test_frames_that_count_twice_are_found_among_many_maps():
    second = sample(FRAMES[20:])
    with pytest.raises(ValueError, match=r"map 3 does not belong with those before it.*roughly 40"):
        PotentialMap.merge([first(), second, PotentialMap.merge([first(), second])])
    with pytest.warns(PotentialMapWarning, match="same frames, roughly 1,"):  # The frame of a restart does no harm.
        PotentialMap.merge([first(), sample(FRAMES[19:])], consecutive=True)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_copy_of_a_long_run_is_found_in_any_format(tmp_path, extension):
    long = sample(jumping_frames(1, 600), **FIXED)
    with pytest.raises(ValueError, match="roughly 600"):
        PotentialMap.merge([long, stored(long, tmp_path / f"copy{extension}")])


@pytest.mark.parametrize("extension", [".npz", ".dx"])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"setRange": CutoffPotentialMap.FullRange}, "setRange"),
        ({"setSmearing": 0.2}, "setSmearing"),
        ({"setCutoffDistance": 0.6}, "setCutoffDistance"),
        ({"setExclusionRadius": 0.1}, "setExclusionRadius"),
        ({"setScreening": 80}, "setScreening"),
        (OPEN, "setBoundary"),
        ({"setCentering": ([0], "z")}, "different frames"),
        ({"setAlignment": (range(3), FRAMES[20] / 9), "frames": FRAMES[20:21] / 9}, "different frames"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_misleading_difference_is_refused(tmp_path, extension, changes, cause):
    other = stored(sample(**FIXED | changes), tmp_path / f"other{extension}")
    assert cause in insisted(sample(**FIXED).minus, other, cause=cause).warnings[-1]
    for operation in operator.add, operator.sub:
        with pytest.raises(ValueError, match=cause):
            operation(sample(**FIXED), other)


def test_other_cells_count_only_where_they_move_the_points_or_the_zero():
    assert not (sample(**FIXED) - sample(**FIXED, sides=SIDES * 1.2)).warnings
    full = FIXED | {"setRange": CutoffPotentialMap.FullRange}
    for settings in {}, full:
        insisted(sample(**settings).plus, sample(**settings, sides=SIDES * 1.2), cause="cells differ")


def test_resampling_does_not_hide_another_cell(potmap):
    wide = stored(sample(sides=SIDES * (1, 1, 1.5)), "wide.npz")
    moved = insisted(wide.resampled, stored(first(), "first.npz"), cause="cells differ")
    assert "cells differ" in (first() - moved).warnings[0]
    assert not sample(sides=SIDES * 1.02).resampled(first()).warnings
    command = "diff", "first.npz", "wide.npz", "--resample", "-o", "out.npz"
    assert "give --insist" in potmap.refusal(*command)
    with warnings.catch_warnings(action="default"):
        outcome = potmap(*command, "--insist")
    assert outcome.code == 0 and outcome.err.count("sides of (20, 24, 72) and (20, 24, 48) Å") == 1


def test_a_plane_average_is_not_taken_for_a_line_of_points():
    line, planes = (
        sample(setGridSize=(1, 1, 12), setRange=CutoffPotentialMap.FullRange, setPlaneAverage=axis)
        for axis in (None, "z")
    )
    with pytest.raises(ValueError, match="differ in setPlaneAverage"):
        line - planes
    assert not (planes - planes).warnings


def test_a_mutant_is_subtracted_quietly_if_it_has_the_same_reference():
    def aligned(count, reference):
        return sample(charges=CHARGES[:count], setAlignment=(range(6), reference[:count]), **OPEN)

    wild = aligned(24, FRAMES[0])
    assert not (aligned(20, FRAMES[0].round(3)) - wild).warnings
    for moved in FRAMES[0][:, [1, 2, 0]], FRAMES[0] + 0.1:
        with pytest.raises(ValueError, match="not aligned to the same reference"):
            aligned(24, moved) - wild


def test_a_difference_of_maps_centred_on_other_places_or_groups_is_refused():
    def centred(particle, z, count=24):
        return sample(charges=CHARGES[:count], setCentering=([particle], "z"), setCenteringTarget=np.array([0, 0, z]))

    with pytest.raises(ValueError, match=r"held.*apart.*setCenteringTarget"):
        centred(0, 0) - centred(0, 1)
    with pytest.raises(ValueError, match=r"different frames.*setCentering"):
        centred(0, 0) - centred(1, 0)
    assert not (centred(0, 0) - centred(1, 0, count=22)).warnings


def test_densities_do_not_depend_on_the_range():
    groups = {"all": (range(24), CutoffPotentialMap.NumberDensity)}
    short, full = (sample(groups=groups, setRange=value).groups["all"].number_density for value in (0, 1))
    assert np.abs((short - full).values).max() < 0.01 * short.values.max()


@pytest.mark.parametrize(
    ("command", "changes", "option"),
    [
        ("merge", {"setSmearing": 0.2}, "--smearing (3.5 Å and 2 Å)"),
        ("merge", {"setSamplesPerBlock": CutoffPotentialMap.AutomaticBlocks}, "--samples-per-block (0 and auto)"),
        ("merge", {"setGridSize": (4, 4, 4)}, "--like"),
        ("merge", FIXED, "--like"),
        ("diff", {"setGridCenter": np.ones(3)}, "--like' and the first map, or give --resample"),
    ],
)
def test_the_command_line_names_its_options(potmap, command, changes, option):
    first().save("a.npz")
    sample(**changes).save("b.npz")
    refusal = potmap.refusal(command, "a.npz", "b.npz", "-o", "out.npz")
    assert option in refusal and "setGrid" not in refusal


@pytest.mark.parametrize(
    ("command", "changes"),
    [("merge a.npz b.npz -o out.npz", {"charges": -CHARGES}), ("info a.npz --minus b.npz", {"setSmearing": 0.2})],
)
def test_a_command_goes_ahead_only_with_insist(potmap, command, changes):
    first().save("a.npz")
    sample(**changes).save("b.npz")
    assert potmap.refusal(*command.split()).endswith("give --insist\n")
    with warnings.catch_warnings(action="default"):
        assert potmap(*command.split(), "--insist").code == 0
