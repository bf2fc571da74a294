"""Stored results of each version of the studies still give their reports, and each report its summary."""

import json
from pathlib import Path

import numpy as np
import pytest
from openmmpotmap import PotentialMap, ProbeReadings
from study_support import KT, K, build, page_text, peptide, write_pqr

DATA = Path(__file__).parents[1] / "data" / "studies"


@pytest.mark.parametrize(
    "name, kind, expected",
    [
        ("surface-v1", PotentialMap, K / 78.5 / 0.32 / KT),  # One sodium ion without salt.
        ("membrane-v1", PotentialMap, 0.965),
        ("field-v1", ProbeReadings, -11.345),
        ("surface-v2", PotentialMap, K / 78.5 / 0.32 / KT),
        ("membrane-v2", PotentialMap, 0.241),
        ("field-v2", ProbeReadings, -40),
    ],
)
def test_a_stored_result_gives_its_answer(name, kind, expected, tmp_path):
    result = kind.load(DATA / f"{name}.npz")
    assert result.metadata == ""
    assert result.report(tmp_path).numbers[0].value == pytest.approx(expected, rel=0.02)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert summary["study"] == name[:-3] and summary["answers"][0]["value"] == pytest.approx(expected, rel=0.02)


def test_a_summary_names_its_input_and_settings_but_no_folder(potmap, tmp_path):
    (tmp_path / "private").mkdir()
    residues, positions = peptide()
    path = write_pqr(tmp_path / "private" / "dry.pqr", *build(residues), [positions])
    np.save(tmp_path / "private" / "own.npy", build(residues)[1])
    ends = "resid 1 and name C", "resid 1 and name O"
    outcome = potmap("field", path, "--charges", path.with_name("own.npy"), "--bond", *ends, "-o", "out")
    text = (tmp_path / "out" / "summary.json").read_text("utf-8")
    summary = json.loads(text, parse_constant=pytest.fail)
    assert outcome.code == 0 and "private" not in text and "summary.json" in page_text(tmp_path / "out")
    assert summary["inputs"] == ["dry.pqr"] and summary["samples"] == 1 and not summary["verdict"]["converged"]
    assert summary["settings"]["charges"] == "own.npy" and summary["settings"]["bonds"] == [list(ends)]
    projection = ProbeReadings.load(tmp_path / "out" / "field.npz").mean.projection[0] / 9.6485
    assert summary["answers"][0]["value"] == pytest.approx(projection, rel=1e-4)
    assert (summary["answers"][0]["error"], summary["answers"][0]["unit"]) == (None, "MV/cm")
