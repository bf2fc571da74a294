"""ProbeReadings: errors, files, pictures and merging; and probe_trajectory."""

import copy
import csv
import io
import pickle
from pathlib import Path

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openmmpotmap import FieldProbes, PotentialMap, PotentialMapWarning, ProbeReadings, probe_trajectory
from openmmpotmap.results import merging
from openmmpotmap.trajectory.probing import ProbeJob, ProbeOptions
from openmmpotmap.trajectory.ranks import Share
from probe_support import BOX, CHARGES, LABELS, block_error, bond_by_source, gas, random_frames, read_frames

DATA = Path(__file__).parents[1] / "data" / "probes"
PARTS = "mean", "standard_error", "series", "group_mean", "group_standard_error", "group_series"
GAS = gas()  # The System owns the Force, and so must outlive it.
NAMES = ["=SUM(A1)", "a,b\nc", "$\\bad$", "é"]


@pytest.fixture(scope="module")
def readings():
    return read_frames(random_frames(40), series=FieldProbes.GroupSeries).named(["C=O", "N"], NAMES)


def assert_same(found, expected, parts=PARTS, rtol=0):
    for part in parts:
        for values, wanted in zip(getattr(found, part), getattr(expected, part), strict=True):
            assert_allclose(values, wanted, rtol=rtol, atol=rtol)
    assert (found.probes, found.num_samples) == (expected.probes, expected.num_samples)


def table_of(readings, *arguments):
    readings.save(text := io.StringIO(), *arguments)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def test_errors_cover_the_truth_for_correlated_samples():
    """Each frame is held for four samples, which makes the error twice that of independent ones."""
    rng = np.random.default_rng(5)
    base = np.indices((3, 2, 2)).reshape(3, -1).T * 0.6
    runs = [
        read_frames(np.repeat(base + rng.normal(0, 0.02, (62, 12, 3)), 4, axis=0), periodic=False) for _ in range(12)
    ]
    scatter = np.std([run.group_mean.field for run in runs], axis=0, ddof=1)
    errors = np.mean([run.group_standard_error.field for run in runs], axis=0)
    assert 0.85 < np.mean(errors[scatter > 0] / scatter[scatter > 0]) < 1.3


def test_error_of_allows_for_correlated_groups(readings):
    total = readings.error_of(lambda some: some.group_mean.projection[0].sum())
    assert total == pytest.approx(readings.standard_error.projection[0], rel=1e-9)
    assert_allclose(readings.error_of(lambda some: some.group_mean.field), readings.group_standard_error.field, 1e-6)
    verdict = readings.convergence(0.1 * openmm.unit.volt / openmm.unit.nanometer, probe=0)
    assert verdict.typical_error == pytest.approx(total / 9.6485, rel=1e-4)
    assert verdict.target_error == pytest.approx(1)
    assert verdict.needs_more_sampling


def test_weights():
    frames, weights = random_frames(3), [1e200, 0, 3e200]
    result = read_frames(frames, weights)
    assert_allclose(result.mean.field, np.average(result.series.field, axis=0, weights=[1, 0, 3]))
    assert result.effective_samples == pytest.approx(1.6)
    with pytest.raises(openmm.OpenMMException, match="weight 0"):
        read_frames(frames, [0, 0, 0])


def test_the_samples_after_the_last_whole_block_count_in_the_error():
    """The last of 41 samples ends no block of two, and has as much weight as all the others."""
    weights = np.append(np.ones(40), 40)
    result = read_frames(random_frames(41), weights)
    fields = result.series.field
    means = np.concatenate([fields[:40].reshape(20, 2, 2, 3).mean(axis=1), fields[40:]])
    assert_array_equal(result.block_series.timeline.samples, [2] * 20 + [1])
    assert_allclose(np.array(result.block_series.means)[:, :, 1:4].sum(axis=-1), means, atol=1e-5 * np.abs(means).max())
    # Without that sample the mean moves halfway to that of the others.
    assert (result.standard_error.field > 0.97 * np.abs(fields[40] - fields[:40].mean(axis=0)) / 2).all()
    assert result.convergence().num_samples == 41


def test_npz_and_pickle_keep_everything(readings, tmp_path):
    readings.save(tmp_path / "readings.npz")
    for other in ProbeReadings.load(tmp_path / "readings.npz"), pickle.loads(pickle.dumps(readings)):
        assert_same(other, readings)
        assert_array_equal(other.steps, readings.steps)
        assert (other.group_names, other.settings) == (tuple(NAMES), readings.settings)
    stored = read_frames(random_frames(3), series=FieldProbes.GroupSeries)
    assert_same(ProbeReadings.load(DATA / "readings-v1.npz"), stored, rtol=1e-4)
    assert_same(pickle.loads((DATA / "readings-v1.pickle").read_bytes()), stored, rtol=1e-4)


def test_other_files_are_refused(readings, tmp_path):
    with pytest.raises(ValueError, match="no readings"):
        ProbeReadings.load(DATA.parent / "maps" / "version1.npz")
    with pytest.raises(ValueError, match="ProbeReadings"):
        PotentialMap.load(DATA / "readings-v1.npz")
    (tmp_path / "cut.npz").write_bytes((DATA / "readings-v1.npz").read_bytes()[:-200])
    with pytest.raises(ValueError, match=r"cut\.npz"):
        ProbeReadings.load(tmp_path / "cut.npz")
    with pytest.raises(ValueError, match=r"use \.csv or \.npz"):
        readings.save(tmp_path / "readings.dx")


def test_tables(readings):
    row = table_of(readings)[2 * 7]
    assert (row["step"], row["probe"], row["probe name"]) == ("70", "0", "C=O")
    assert float(row["projection (MV/cm)"]) == pytest.approx(readings.series.projection[7, 0] / 9.648533)
    assert float(row["potential (V)"]) == pytest.approx(readings.series.potential[7, 0] / 96.48533)
    groups = table_of(readings, "groups")
    assert [row["group name"].lstrip("'") for row in groups[:4]] == NAMES
    assert not groups[0]["group name"].startswith("=")
    error = readings.group_standard_error.field[1, 2, 1] / 9.648533
    assert float(groups[6]["standard error of field y (MV/cm)"]) == pytest.approx(error)
    assert [len(table_of(readings, name)) for name in ("mean", "group_series")] == [2, 40 * 2 * 4]
    with pytest.raises(ValueError, match="setSeries"):
        table_of(read_frames(random_frames(1)), "group_series")


def test_pictures(readings, tmp_path):
    pytest.importorskip("matplotlib")
    series, _, groups = readings.plot(tmp_path / "field.png").axes
    assert (tmp_path / "field.png").read_bytes().startswith(b"\x89PNG")
    assert_allclose(series.lines[0].get_ydata(), readings.series.projection[:, 0] / 9.648533, rtol=1e-6)
    assert len(groups.get_yticks()) == 4
    bars = readings.plot_groups(tmp_path / "groups.svg", 1, "z", count=2).patches
    assert len(bars) == 3
    assert sum(bar.get_width() for bar in bars) == pytest.approx(readings.mean.field[1, 2] / 9.648533)
    with pytest.raises(ValueError, match="no bond"):
        readings.plot(probe=1, quantity="projection")


def test_merged_parts_equal_the_whole(readings):
    parts = [read_frames(frames, series=FieldProbes.GroupSeries) for frames in np.split(random_frames(40), [3, 30])]
    merged = ProbeReadings.merge(parts)
    assert_same(merged, readings, ("mean", "group_mean", "group_series"), 1e-12)
    assert (merged.blocks.num_blocks, merged.block_series.timeline.samples.sum()) == (31, 40)
    joined = ProbeReadings.merge(parts, consecutive=True)
    sizes = joined.block_series.timeline.samples
    assert_allclose(joined.standard_error.field, block_error(readings.series.field, sizes), rtol=1e-4)
    with pytest.raises(ValueError, match="the same frames, roughly 40"):
        ProbeReadings.merge([readings, readings])
    with pytest.raises(ValueError, match="setBoundary"):
        ProbeReadings.merge([read_frames(random_frames(1), periodic=periodic) for periodic in (True, False)])


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 41) ** 2], ids=["plain", "weighted"])
def test_without_its_start_a_run_is_its_later_samples(weights):
    frames = random_frames(40)
    later = read_frames(frames[10:], None if weights is None else weights[10:])
    cut = read_frames(frames, weights).without_start(0.25)
    assert_same(cut, later, ("mean", "group_mean", "series"), 1e-4)
    assert cut.effective_samples == pytest.approx(later.effective_samples)
    assert cut.steps.tolist() == list(range(100, 400, 10))


def test_merged_replicas_each_lose_their_start_also_after_a_file(tmp_path):
    runs = [random_frames(12, seed) for seed in (1, 2)]
    ProbeReadings.merge(map(read_frames, runs)).save(tmp_path / "both.npz")
    cut = ProbeReadings.load(tmp_path / "both.npz").without_start(0.5)
    assert_same(cut, read_frames(np.concatenate([run[6:] for run in runs])), ("mean", "series"), 1e-4)


def from_memory(frames, **options):
    return probe_trajectory(frames, **{"charges": CHARGES, "boxes": BOX, "platform": "Reference"} | options)


def open_run(frames, charges=CHARGES, **options):
    return from_memory(frames[:, : len(charges)], charges=charges, boxes=None, atoms=[0], **options)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"charges": CHARGES * ([1] * 11 + [2])}, "different charges; particle 11 has -0.2 and -0.4 e"),
        ({"charges": CHARGES[:9]}, "systems of 12 and 9 particles"),
        ({"weights": [1e-30, 3e-30]}, "only one has weighted samples.*40 and 4e-30"),
        ({"frames": random_frames(44)[37:]}, "the same frames, roughly 3,"),
    ],
    ids=["charges", "particles", "weights", "overlap"],
)
def test_a_wrong_merge_is_refused_unless_insisted_on_and_then_remembered(tmp_path, changes, cause):
    open_run(**{"frames": random_frames(2, seed=1)} | changes).save(tmp_path / "other.npz")
    parts = [open_run(random_frames(40)), ProbeReadings.load(tmp_path / "other.npz")]
    with pytest.raises(ValueError, match=f"readings 2 does not belong with readings 1: .*{cause}.*insist=True"):
        ProbeReadings.merge(parts)
    with pytest.warns(PotentialMapWarning, match=cause) as caught:
        merged = ProbeReadings.merge(parts, insist=True)
    assert merged.warnings == (str(caught[0].message),)


def test_a_run_that_was_read_twice_is_found_without_its_series():
    early, late = (read_frames(random_frames(count), series=FieldProbes.NoSeries) for count in (20, 70))
    other = read_frames(random_frames(20, seed=1), series=FieldProbes.NoSeries)
    with pytest.raises(ValueError, match=r"readings 3 .* the same frames, roughly 20"):
        ProbeReadings.merge([other, early, late])


def test_replicas_may_start_from_one_frame():
    runs = [np.concatenate([random_frames(1), random_frames(24, seed)]) for seed in (1, 2)]
    with pytest.warns(PotentialMapWarning, match="roughly 1,"):
        assert ProbeReadings.merge(map(read_frames, runs)).num_samples == 50


def test_replicas_merge_quietly_and_keep_the_charges_that_any_knows():
    old, first = open_run(random_frames(3, seed=1)), open_run(random_frames(3, seed=2))
    old.charges = None
    merged = ProbeReadings.merge([old, first, open_run(random_frames(3, seed=3), CHARGES + 1e-5)])
    assert merged.warnings == ()
    assert_array_equal(merged.charges, CHARGES)


def test_the_shares_of_one_job_are_not_doubted():
    options = ProbeOptions(charges=CHARGES, atoms=[0], weights=[1, 1, 1, 3], platform="Reference")
    frames = random_frames(3)[[0, 1, 2, 1]]
    merged = merging.merge((ProbeJob.open(frames, [], options, Share(rank, 2)).run() for rank in (0, 1)), trusted=True)
    assert (merged.warnings, merged.weight) == ((), 6)


@pytest.mark.filterwarnings("ignore:.*overlap periodic images")
class TestTrajectories:
    def test_keywords_and_a_force_give_the_same(self):
        frames = random_frames(7)
        expected = read_frames(frames[1::2])
        by_keywords = from_memory(frames, bonds=[(0, 1)], exclude=[2], groups=LABELS, start=1, step=2)
        assert_array_equal(by_keywords.steps, [1, 3, 5])
        assert_allclose(by_keywords.group_mean.field[0], expected.group_mean.field[0], 1e-5)
        _, probes = gas(interval=9)
        assert_same(from_memory(frames, probes=probes, charges=None, start=1, step=2), expected, PARTS[:-1], 1e-4)
        assert probes.getSampleInterval() == 9

    def test_weights(self):
        frames, weights = random_frames(4), [1, 0, 2, 0.5]
        result = from_memory(frames, probes=GAS[1], weights=weights)
        assert (result.steps.tolist(), result.weights.tolist()) == ([0, 2, 3], [1, 2, 0.5])
        assert_allclose(result.mean.field, read_frames(frames, weights).mean.field, rtol=1e-4)

    def test_only_selected_charges_count(self):
        frames = random_frames(1)
        result = from_memory(frames, bonds=[(0, 1)], select=range(6, 12))
        assert result.mean.projection[0] == pytest.approx(
            bond_by_source(frames[0], BOX, CHARGES, 0, 1)[6:, 4].sum(), 1e-4
        )

    def test_a_checkpoint_resumes_past_a_broken_frame(self, tmp_path):
        frames = random_frames(6)
        frames[2, 4] = np.nan
        options = {"atoms": [3], "points": [(1, 1, 1)], "checkpoint": tmp_path / "probes.chk"}
        with pytest.warns(PotentialMapWarning, match="not finite"):
            from_memory(frames, stop=4, **options)
        with pytest.warns(PotentialMapWarning, match="not finite"):
            result = from_memory(frames, **options)
        assert (result.steps.tolist(), result.num_skipped) == ([0, 1, 3, 4, 5], 1)
        assert_same(result, from_memory(frames[result.steps], **options | {"checkpoint": None}), PARTS[:3], 1e-12)

    def test_a_file_with_selections_and_residues(self, tmp_path):
        pytest.importorskip("MDAnalysis")
        positions = random_frames(1)[0].round(3)
        line = "ATOM  {:5d}  {}   GLY A{:4d}    {:8.3f}{:8.3f}{:8.3f} {:7.4f} 1.0\n"
        atoms = [line.format(i + 1, "CON"[i % 3], i // 3 + 5, *10 * positions[i], CHARGES[i]) for i in range(12)]
        (tmp_path / "gas.pqr").write_text("".join(atoms))
        bond = "resid 6 and name C", "resid 6 and name O"
        result = probe_trajectory(tmp_path / "gas.pqr", bonds=[bond], exclude="resid 6", groups="residues")
        expected = bond_by_source(positions, None, CHARGES, 3, 4, [5])[:, 4].reshape(4, 3).sum(axis=1)
        assert_allclose(result.group_mean.projection[0], expected, rtol=1e-4)
        assert result.group_names == ("A GLY 5", "A GLY 6", "A GLY 7", "A GLY 8")
        with pytest.raises(ValueError, match="selects 4"):
            probe_trajectory(tmp_path / "gas.pqr", bonds=[("name C", 1)])

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({}, "no probe"),
            ({"bonds": (0, 1)}, "pairs of atoms"),
            ({"bonds": [(0, 12)]}, "12"),
            ({"atoms": [0], "groups": [0, 1]}, "2 labels"),
            ({"atoms": [0], "series": "all"}, "`series` must be one of"),
            ({"probes": copy.copy(GAS[1]), "exclude": [3]}, "its own exclusions"),
        ],
    )
    def test_bad_options(self, options, words):
        with pytest.raises(ValueError, match=words):
            from_memory(random_frames(1), **options)
