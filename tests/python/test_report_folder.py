"""A report loses nothing that was in its folder, and holds no folder of its input."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMap, PotentialMapWarning, ProbeReadings
from stored_objects import studies
from study_support import WATER, build, ion, peptide, sample, write_pqr


@pytest.fixture(autouse=True)
def without_figures(potmap, monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.field.report.draw_bonds", lambda *_: b"figure")
    monkeypatch.setattr("openmmpotmap.studies.membrane.report.draw_profiles", lambda *_: b"figure")


def field(count=8):
    residues, positions = peptide()
    topology, charges = build(residues)
    frames = positions + np.random.default_rng(0).normal(0, 0.005, (count, *positions.shape))
    write_pqr(Path("run.pqr"), topology, charges, frames)
    return sample(FieldProbes.forBonds(topology, [(7, 8)]), topology, charges, frames)


def readings(count=8):
    force, context = field(count)
    return force.getReadings(context)


def membrane(seed, count):
    _, topology, charges, frames = studies()["membrane"]
    frames = frames + np.random.default_rng(seed).normal(0, 0.005, (count, *frames.shape[1:]))
    force, context = sample(CutoffPotentialMap.forMembrane(topology), topology, charges, frames)
    return force.getMap(context)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["series.csv", "field.png", "report.html"])
def test_a_file_of_the_users_is_not_replaced(potmap, name):
    result = readings()
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in potmap.refusal("field", "run.pqr", "--bond", "index 7", "index 8", "-o", "out")
    assert contents("out") == {name: b"mine"}
    with pytest.raises(ValueError, match=f"would replace {name}.*The result is out/field.npz"):
        result.report("out")
    assert sorted(path.name for path in Path("out").iterdir()) == sorted([name, "field.npz"])
    assert Path("out", name).read_text() == "mine" and ProbeReadings.load("out/field.npz").num_samples == 8


def test_a_report_replaces_its_own_files_until_they_are_changed():
    readings(4).report("first")
    shutil.copytree("first", "out", copy_function=shutil.copyfile)
    assert readings(8).report("out").path == "out/report.html"
    assert len(Path("out/series.csv").read_text().splitlines()) == 9 and not Path("out/backup-1").exists()
    Path("out/residues.csv").write_text("with my notes")
    with pytest.raises(ValueError, match=r"would replace residues\.csv"):
        readings(8).report("out")


def test_a_report_of_the_first_release_is_replaced():
    readings(4).report("out")
    page = Path("out/report.html")
    page.write_bytes(page.read_bytes().rpartition(b"<link")[0])
    readings(8).report("out")
    assert ProbeReadings.load("out/field.npz").num_samples == 8 and not Path("out/backup-1").exists()


def test_a_result_with_other_samples_is_kept():
    membrane(0, 4).report("out")
    membrane(0, 8).report("out")
    assert not Path("out/backup-1").exists()
    for number, result in enumerate([membrane(1, 8), membrane(1, 8).without_start(0.5)], 1):
        before = Path("out/membrane.npz").read_bytes()
        with pytest.warns(PotentialMapWarning, match=f"moved to out/backup-{number}"):
            result.report("out")
        assert Path(f"out/backup-{number}/membrane.npz").read_bytes() == before
    assert PotentialMap.load("out/membrane.npz").num_samples == 4


def test_a_series_that_has_left_the_memory_is_kept():
    force, context = field()
    force.getReadings(context).report("out")
    force.discardSeries(context, 6)
    with pytest.warns(PotentialMapWarning, match="backup-1"):
        force.getReadings(context).report("out")
    assert len(ProbeReadings.load("out/backup-1/field.npz").steps) == 8


def test_no_output_holds_the_folders_of_its_input(potmap):
    home = Path("private home").absolute()
    home.mkdir()
    residues, positions = peptide()
    topology, charges = build(residues)
    frames = positions + np.random.default_rng(0).normal(0, 0.005, (3, *positions.shape))
    first = write_pqr(home / "first.pqr", topology, charges + 0.011, frames)
    Path("out").mkdir()
    for command in (
        ["field", first, first, first, "--bond", "index 7", "index 8", "-o", "out/field"],
        ["map", first, "--spacing", 3, "-o", home / "a.npz", "--checkpoint", "out/checkpoint"],
        ["map", first, "--spacing", 3, "-o", home / "b.npz"],
        ["merge", home / "a.npz", home / "b.npz", "--insist", "-o", "out/both.dx", "-o", "out/both.npz"],
        ["diff", home / "a.npz", home / "b.npz", "-o", "out/change.npz"],
        ["cutcp", "-i", write_pqr(home / "b.pqr", topology, charges, frames[:1]), "--log", "out/log"],
    ):
        assert potmap(*command).code == 0
    texts = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    texts |= {path: zipfile.ZipFile(path).read("description.npy") for path in texts if path.suffix == ".npz"}
    assert [path for path, text in texts.items() if b"private" in text.replace(b"\0", b"")] == []
    assert b"first.pqr: the net charge" in texts[Path("out/field/report.html")]


def test_viewer_scripts_draw_ligands_and_replace_no_structure_of_the_users():
    ligand, lipid = (("LIG", [("C1", "C", 0), ("O1", "O", 0)])), ("POPC", [("P", "P", 0), ("C1", "C", 0)])
    topology, charges = build([*peptide()[0], ligand, ion("ZN", "Zn", 2), ion("Na+", "Na", 1), WATER, *[lipid] * 16])
    path = write_pqr(Path("a.pqr"), topology, charges, np.zeros((1, len(charges), 3)))
    result = PotentialMap(values=np.zeros((2, 2, 2)), origin=(0, 0, 0), spacing=(1, 1, 1))
    for _ in range(2):
        result.save_viewer_scripts("view", path)
    assert "remove not (not resn HOH+Na\\++POPC)\nset surface_mode, 1" in Path("view/surface.pml").read_text()
    assert "not resname 'HOH' 'Na+' 'POPC'" in Path("view/surface.tcl").read_text()
    assert " enclose #1 & ~(" in Path("view/surface.cxc").read_text()
    Path("surface.pqr").write_text("mine")
    with pytest.raises(ValueError, match="would be replaced"):
        result.save_viewer_scripts(".", path)
