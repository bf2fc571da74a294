"""Maps that earlier versions stored open whole and merge with new ones. A damaged one never loses a part."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gas import CATIONS, Gas, jumping_frames
from made_up_maps import with_everything
from numpy.testing import assert_allclose
from openmmpotmap import CutoffPotentialMap, PotentialMap
from openmmpotmap.formats.record import to_record

pytestmark = pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")

DATA = Path(__file__).parents[1] / "data"
FRAMES = jumping_frames(0, 12)
SMALL = {"setGridSize": (3, 4, 5), "setErrorTolerance": 1e-4}
# What the Force of version 1 was given for the samples `run-NAME-v1`, which hold the first six frames.
RUNS = {
    "centred": SMALL | {"setCentering": ([0], "z"), "setCenteringTarget": np.array([0, 0, 1.0])},
    "aligned": {
        "setRange": CutoffPotentialMap.ShortRange,
        "setBoundary": CutoffPotentialMap.Open,
        "setSourceParticles": range(8),
        "setAlignment": (range(4), FRAMES[0]),
        "setGrid": ((0, 0, 0), 0.5, 3, 4, 5),
        "setGridSize": None,
        "setGridCenter": None,
    },
}


def version_2(frames=FRAMES[:5]):
    """The samples of version 2 hold this map; those for viewers, its density."""
    groups = {"K⁺; free": (CATIONS, CutoffPotentialMap.NumberDensity)}
    return Gas(groups=groups, setMaxBlocks=4, **SMALL).map(frames, np.arange(1.0, 6))


def assert_close(found, expected):
    assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def assert_same(found, expected):
    for one, other in zip(found.channels(), expected.channels(), strict=True):
        assert_close(one.values, other.values)
        assert_close(one.standard_error, other.standard_error)
        for name in "group", "quantity", "settings", "num_samples", "history":
            assert getattr(one, name) == getattr(other, name)
        assert one.effective_samples == pytest.approx(other.effective_samples)


@pytest.mark.parametrize("name", ["centred-v1.npz", "centred-v1.dx", "centred-v1.mrc", "aligned-v1.cube"])
def test_a_map_of_version_1_merges_with_a_new_one(name):
    has_errors = name.endswith(".npz")
    run = Gas(**RUNS[name.split("-")[0]], setSamplesPerBlock=2 * has_errors)
    old, new, whole = PotentialMap.load(DATA / "maps" / f"run-{name}"), run.map(FRAMES[6:]), run.map(FRAMES)
    for merged in PotentialMap.merge([old, new]), PotentialMap.merge([new, old]):
        assert_close(merged.values, whole.values)
        if has_errors:
            assert_same(merged, whole)
    assert_close((old - new).values, 2 * (whole - new).values)


def test_a_pickle_of_version_1():
    stored = pickle.loads((DATA / "pickles" / "version1.pickle").read_bytes())
    assert_same(stored["map"], with_everything())
    assert_same(stored["map"].zeroed(), with_everything().zeroed())
    assert str(stored["convergence"]) == str(with_everything().convergence())
    assert stored["force"].getGrid()[2:] == (2, 3, 4)


@pytest.mark.parametrize("name", ["maps/version2.npz", "pickles/version2.pickle"])
def test_a_map_of_version_2_with_its_groups_and_block_means(name):
    path = DATA / name
    stored = PotentialMap.load(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())
    expected, later = version_2(), version_2(FRAMES[5:10])
    assert_same(stored, expected)
    assert_same(PotentialMap.merge([stored, later]), PotentialMap.merge([expected, later]))
    # The stored sketch must still recognise the same frames.
    assert_close((stored + expected).standard_error, 2 * expected.standard_error)


def test_a_difference_of_version_2_keeps_both_runs_blocks():
    first, second = version_2(), version_2(FRAMES[5:10])
    stored = PotentialMap.load(DATA / "maps" / "version2-difference.npz")
    assert_same(stored, first - second)
    assert_close((stored + second).standard_error, first.standard_error)


@pytest.mark.parametrize("extension", [".dx", ".mrc", ".cube"])
def test_a_header_of_version_2(extension):
    stored, (_, expected) = PotentialMap.load(DATA / "maps" / f"version2{extension}"), version_2().channels()
    assert_close(stored.values, expected.values)
    assert (stored.group, stored.quantity, stored.settings) == ("K⁺; free", "number_density", expected.settings)
    assert (stored.weight, stored.effective_samples) == pytest.approx((15, 225 / 55))


@pytest.mark.parametrize("name", ["run-centred-v1.npz", "version2.npz"])
def test_an_archive_without_one_of_its_members_is_refused(tmp_path, name):
    with zipfile.ZipFile(DATA / "maps" / name) as whole:
        for lost in whole.namelist():
            with zipfile.ZipFile(tmp_path / name, "w") as rest:
                for member in set(whole.namelist()) - {lost}:
                    rest.writestr(member, whole.read(member))
            with pytest.raises(ValueError, match=f"{name}: .*(incomplete|not written by)"):
                PotentialMap.load(tmp_path / name)


@pytest.mark.parametrize("name", ["version1.npz", "version2.npz"])
@pytest.mark.parametrize("stride", [61, pytest.param(1, marks=pytest.mark.long)])
def test_no_changed_byte_gives_another_map(tmp_path, name, stride):
    contents = (DATA / "maps" / name).read_bytes()
    expected = to_record(PotentialMap.load(DATA / "maps" / name))
    for position in range(0, len(contents), stride):
        damaged = bytearray(contents)
        damaged[position] ^= 1 << position % 8
        (tmp_path / name).write_bytes(damaged)
        try:
            loaded = PotentialMap.load(tmp_path / name)
        except ValueError as error:
            assert name in str(error)
        else:
            np.testing.assert_equal(to_record(loaded), expected)
