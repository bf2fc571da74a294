"""A new study or input format is one module and one line, as docs/architecture.md says."""

import re
import sys
import textwrap
from pathlib import Path

import numpy as np
import openmmpotmap.studies
import pytest
from command_support import SMALL, direct_sum, random_frames, relative_error, write_pqr
from openmmpotmap import PotentialMap, registry
from openmmpotmap.readers import registry as readers

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
FRAMES, _ = random_frames(3)


def example(heading):
    return textwrap.dedent(PAGE.partition(f"## {heading}")[2].partition("```py\n")[2].partition("```")[0])


def test_the_manuals_study_gets_a_command_and_a_report(potmap, tmp_path, monkeypatch):
    (tmp_path / "peak.py").write_text(example("Adding a study"), "utf-8")
    monkeypatch.setattr(openmmpotmap.studies, "__path__", [*openmmpotmap.studies.__path__, str(tmp_path)])
    monkeypatch.setitem(registry.STUDIES, "peak", "PeakStudy")
    assert "Where is the potential highest?" in potmap("--help").out
    outcome = potmap("peak", write_pqr(tmp_path / "a.pqr", FRAMES), "--cutoff", 6, "-o", "out", "--platform", "CPU")
    assert outcome.code == 0, outcome.err
    result = PotentialMap.load("out/peak.npz")
    (answer,) = result.report("again").numbers
    assert answer.value == pytest.approx(direct_sum(result, FRAMES).max(), rel=1e-3)
    # Three frames are too few for an error, and the value has only the digits that they support.
    printed = re.search(r"Highest: about (\S+) kJ/mol/e", outcome.out)[1]
    assert float(printed) == pytest.approx(answer.value, rel=0.05, abs=2 * answer.error)
    del sys.modules["openmmpotmap.studies.peak"]


def test_the_manuals_format_is_read(potmap, tmp_path, monkeypatch):
    exec(example("Adding an input format"), module := {})
    monkeypatch.setattr(readers, "FORMATS", (*module["FORMATS"], *readers.FORMATS))
    np.save("frames.npy", FRAMES)
    result = potmap.map(write_pqr(tmp_path / "a.pqr", FRAMES[:1]), "frames.npy", *SMALL)
    assert relative_error(result.values, direct_sum(result, FRAMES)) < 1e-9
