"""The example scripts, shortened."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from openmmpotmap import PotentialMap
from study_support import read_table

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, options):
        monkeypatch.setattr(sys, "argv", [name, "--output-dir", str(tmp_path), *options.split()])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr()

    return run


def test_demo(run, tmp_path):
    assert "100%" in run("demo.py", "--steps 20").err
    result = PotentialMap.load(tmp_path / "potential.dx")
    assert (result.num_samples, result.shape) == (2, (50, 46, 39))
    assert (tmp_path / "potential.png").read_bytes().startswith(b"\x89PNG")
    table = read_table(tmp_path / "surface" / "residues.csv")
    values = dict(zip(table["number"], table["potential (kT/e)"], strict=True))
    assert values["5"] < -0.5 and values["24"] > 0.5  # An aspartate and a lysine.


def test_protein(run, tmp_path):
    assert "from 3 samples" in " ".join(
        run("protein.py", "--steps 6 --equilibration 2 --sample-interval 2").out.split()
    )
    assert PotentialMap.load(tmp_path / "surface.npz").settings["setAlignment"] != "none"
    assert (tmp_path / "surface.pml").exists()


def test_membrane(run, tmp_path):
    assert "128 POP" in run("membrane.py", "--steps 2 --equilibration 0 --sample-interval 1").out
    table = read_table(tmp_path / "profiles.csv")
    assert 1.3 < np.interp(0, table["z (A)"], table["potential (V)"]) < 1.8
    assert (table["standard error (V)"] > 0).all()


def test_capacitor(run, tmp_path):
    words = run("capacitor.py", "--volts 1 --steps 4 --equilibration 0 --sample-interval 2").out.split()
    assert float(words[4]) == pytest.approx(1, rel=0.02)
    assert set(PotentialMap.load(tmp_path / "capacitor.npz").groups) == {"Na", "Cl"}
    assert (tmp_path / "capacitor.png").read_bytes().startswith(b"\x89PNG")


def test_restart(run, tmp_path):
    run("restart.py", "--steps 25 --save-interval 20")
    lines = run("restart.py", "--steps 40 --save-interval 20").out.splitlines()
    assert lines == ["Starting at step 20 with 2 samples", "Finished at step 40 with 4 samples"]
    assert PotentialMap.load(tmp_path / "water.dx").num_samples == 4


def test_probes(run, tmp_path):
    run("probes.py", "--steps 4 --equilibration 0 --sample-interval 2")
    projections = np.loadtxt(tmp_path / "series.csv", delimiter=",", skiprows=1, usecols=6)
    assert projections.shape == (2,)
    assert (projections < 0).all()  # The surroundings stabilise a carbonyl's dipole.
    assert (tmp_path / "field.png").read_bytes().startswith(b"\x89PNG")
