"""The field's spread and correlation time, and the frequency shift."""

import numpy as np
import pytest
from openmmpotmap.analysis.autocorrelation import autocorrelate
from scipy.signal import lfilter
from study_support import summary_of, write_pqr
from test_study_field import along_the_bond, jittered


def decaying(seed, count, time):
    return lfilter([1], [1, -np.exp(-1 / time)], np.random.default_rng(seed).normal(size=count + 500))[500:]


def test_the_correlation_time_and_its_error():
    found = [autocorrelate(decaying(seed, 20_000, 8), 5 * np.arange(20_000)) for seed in range(20)]
    times, errors = np.transpose([(item.time, item.error) for item in found])
    assert times.mean() == pytest.approx(40, rel=0.07) and times.std() == pytest.approx(errors.mean(), rel=0.5)


def test_a_time_that_the_samples_cannot_tell_is_a_bound():
    steps = np.arange(300)
    assert [autocorrelate(decaying(0, 300, time), steps).bound for time in (0.1, 3, 300)] == ["under", "", "over"]


def test_replicas_are_not_paired_with_each_other():
    series, steps = decaying(0, 4000, 8), np.tile(np.arange(2000), 2)
    assert autocorrelate(np.roll(series, 2000), steps).values == pytest.approx(autocorrelate(series, steps).values)


def test_a_tuning_rate_gives_the_shift_and_its_spread(potmap, tmp_path, monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.field.report.draw_bonds", lambda *_: b"")
    topology, charges, frames = jittered(40)
    write_pqr(tmp_path / "run.pqr", topology, charges, frames)
    command = "field", "run.pqr", "-o", "out", "--bond", "index 7", "index 8", "--own-residues", "--tuning-rate"
    assert "Frequency shift of ALA 2 C→O" in potmap(*command, 0.7).out
    (bond,), fields = summary_of("out")["bonds"], along_the_bond(charges, frames, range(28))
    assert (bond["shift"], bond["shift_spread"]) == pytest.approx((0.7 * fields.mean(), 0.7 * fields.std()), rel=1e-3)
    assert bond["errors"]["shift"] == pytest.approx(0.7 * bond["errors"]["field"])
    assert bond["errors"]["shift_spread"] == pytest.approx(bond["shift_spread"] / np.sqrt(80), rel=0.5)
    assert (bond["correlation_time"], bond["time_bound"], bond["time_unit"]) == (1, "under", "frames")
    assert "--tuning-rate must be above 0" in potmap.refusal(*command, 0)
