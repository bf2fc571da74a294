"""potmap surface --each: many structures, a bad one among them, a second call, and MPI."""

import csv
from pathlib import Path

import pytest
from deposits import compound, villin, write
from openmmpotmap.studies.surface.batch import name_files
from study_support import page_text, summary_of, write_spheres

QUICK = "-o", "out", "--method", "screened", "--platform", "CPU"
CHARGES = {"plus": 6, "minus": -2, "=weak": 1}
FILES = [f"{name}.pqr" for name in CHARGES]


@pytest.fixture(autouse=True)
def balls(tmp_path):
    for name, charge in CHARGES.items():
        write_spheres(tmp_path / f"{name}.pqr", [("A", (0, 0, 0), charge, 5)])


def rows():
    with open("out/summary.csv", newline="", encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def test_a_bad_file_gets_its_row_and_a_second_call_does_what_is_missing(potmap, tmp_path):
    def done(*files, more=()):
        outcome = potmap("surface", "--each", *files, *QUICK, "--no-pictures", *more)
        return outcome.code, [line.partition(":")[0] for line in outcome.out.splitlines() if "net charge" in line]

    (tmp_path / "bad.pdb").write_text("no atoms")
    assert done(FILES[0], "bad.pdb", "absent.pdb", *FILES[1:]) == (2, list(CHARGES))
    table = rows()
    assert list(table) == ["plus", "bad", "absent", "minus", "'=weak"]
    assert "bad.pdb" in table["bad"]["error"] and table["absent"]["error"] and not table["plus"]["error"]
    assert float(table["minus"]["net_charge (e)"]) == -2
    assert float(table["plus"]["mean (kT/e)"]) == pytest.approx(summary_of("out/plus")["mean"], rel=1e-4)

    assert done(*FILES) == (0, [])
    write_spheres(tmp_path / "minus.pqr", [("A", (0, 0, 0), -3, 5)])
    (tmp_path / "out" / "plus" / "patches.csv").unlink()
    assert done(*FILES[:2]) == (0, ["plus", "minus"])
    assert [float(row["net_charge (e)"]) for row in rows().values()] == [6, -3, 1]
    assert done(FILES[0], more=["--salt", 0.05]) == (0, ["plus"]) and list(rows()) == ["plus"]


def test_pictures_come_later_without_another_solve_and_share_a_scale(potmap, monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.surface.report.draw_surface", lambda *_: b"")
    monkeypatch.setattr("openmmpotmap.studies.surface.report.draw_residues", lambda *_: b"")
    command = "surface", "--each", *FILES[::2], *QUICK, "--patch-level", 50
    assert potmap(*command, "--no-pictures").code == 0
    monkeypatch.delattr("openmmpotmap.studies.study.Study.open_job")
    assert potmap(*command).code == 0
    assert all("from −3 kT/e (red)" in page_text(Path("out", name)) for name in ("plus", "=weak"))


def test_an_option_may_name_a_group_that_only_some_files_have(potmap):
    files = write(villin(30, 33), name="dry.pdb"), write(villin(30, 33) + compound("ACT"), name="wet.pdb")
    outcome = potmap("surface", "--each", *files, *QUICK, "--no-pictures", "--leave-out", "ACT", "GOL")
    assert outcome.code == 0 and "no file has GOL, which" in outcome.err
    assert rows()["dry"]["net_charge (e)"] == rows()["wet"]["net_charge (e)"] == "1"


def test_what_would_fail_for_every_file_is_refused_at_once(potmap, tmp_path):
    assert "--patch-level" in potmap.refusal("surface", "--each", *FILES, *QUICK, "--patch-level", -1)
    assert "--checkpoint" in potmap.refusal("surface", "--each", *FILES, *QUICK, "--checkpoint", "state")
    (tmp_path / "summary.csv").write_text("mine")
    assert "no batch wrote this file" in potmap.refusal("surface", "--each", *FILES, "-o", ".")


def test_files_of_one_name_get_folders_of_their_own():
    paths = ["a/x.pdb", "b/x.pdb", "a/x.pdb", "a/y.cif.gz", "a/z.pdb", "a/z.cif", "a/summary.csv.pdb"]
    names = [entry.name for entry in name_files(paths)]
    assert names == ["a-x", "b-x", "y", "a-z.pdb", "a-z.cif", "a-summary.csv"]


def test_ranks_share_the_files(mpirun, in_scratch):
    process = mpirun("--each", *FILES, *QUICK, "--no-pictures", command="surface")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.count("net charge") == 3 and process.stdout.count("3 of 3 done") == 1
    assert [float(row["net_charge (e)"]) for row in rows().values()] == list(CHARGES.values())
