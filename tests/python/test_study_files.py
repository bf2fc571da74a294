"""Stored results of each version of the studies still give their reports."""

from pathlib import Path

import pytest
from openmmpotmap import PotentialMap, ProbeReadings
from study_support import KT, K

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
