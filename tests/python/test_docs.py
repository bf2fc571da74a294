"""Runs the examples of the README and the manual, compares what they print, and follows their links."""

import re
import runpy
import shlex
import textwrap
from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest
from command_support import write_trajectory
from openmm import app, unit
from study_support import amino_acid, build, read_table
from test_study_membrane import DIPOLE_POTENTIAL, HEIGHT, SIDE, bilayer

ROOT = Path(__file__).resolve().parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(
    r"^(?P<indent> *)```(?P<language>python|shell)\n(?P<code>.*?)^(?P=indent)```\n(\n```text\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"[+−-]?\d[\d,]*(?:\.\d+)?")
MOST_STEPS = 10


@pytest.fixture
def run_page(potmap, capfd, monkeypatch):
    """Runs a page's examples in order, in one folder and one namespace."""
    monkeypatch.setenv("MPLBACKEND", "Agg")
    step = app.Simulation.step

    def few_steps(simulation, steps):
        is_toy = simulation.system.getNumParticles() < 10
        step(simulation, steps if is_toy else min(steps, MOST_STEPS))

    def run_command(line):
        program, *arguments = shlex.split(line)
        assert program == "potmap"
        outcome = potmap(*arguments)
        assert outcome.code == 0, outcome.err
        return outcome.out

    def run(page):
        text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
        for example in EXAMPLE.finditer(text):
            code = textwrap.dedent(example["code"])
            if example["language"] == "shell":
                printed = "".join(map(run_command, code.splitlines()))
            else:
                # Blank lines in front make a traceback show the page's own line numbers.
                exec(compile("\n" * text.count("\n", 0, example.start("code")) + code, page, "exec"), namespace)
                printed = capfd.readouterr().out
            if example["shown"]:
                check_output(rows_of(example["shown"]), rows_of(printed), is_of_run=" samples" in printed)

    monkeypatch.setattr(app.Simulation, "step", few_steps)
    monkeypatch.setattr(app.Simulation, "minimizeEnergy", partialmethod(app.Simulation.minimizeEnergy, maxIterations=1))
    return run


def rows_of(output):
    """By title. A row may go on in indented lines."""
    rows = (line.partition(": ") for line in output.replace("\n  ", " ").splitlines())
    return {title: text for title, _, text in rows if title != "..."}


def numbers_in(text):
    return [float(number.replace("−", "-").replace(",", "")) for number in NUMBER.findall(text)]


def check_output(shown, printed, is_of_run):
    """A page may leave rows out. A run is cut short here, so only its rows' titles can agree."""
    assert not {NUMBER.sub("#", title) for title in shown} - {NUMBER.sub("#", title) for title in printed}, printed
    for title in () if is_of_run else shown:
        assert NUMBER.sub("#", printed[title]) == NUMBER.sub("#", shown[title])
        assert numbers_in(printed[title]) == pytest.approx(numbers_in(shown[title]), rel=0.05, abs=0.05)


def write_psf_and_dcd(name, topology, charges, frames, sides):
    rows = (
        f"{atom.index + 1:8} A    {atom.residue.index + 1:<4} {atom.residue.name:4} {atom.name:4} X    "
        f"{charge:10.6f} {atom.element.mass / unit.dalton:13.4f}           0\n"
        for atom, charge in zip(topology.atoms(), charges, strict=True)
    )
    Path(f"{name}.psf").write_text(f"PSF\n\n       0 !NTITLE\n\n{len(charges):8} !NATOM\n{''.join(rows)}\n")
    write_trajectory(f"{name}.dcd", frames, np.tile(sides, (len(frames), 1)))


def write_readme_inputs():
    """To be quick, the protein is villin without its water, and the trajectories are made up."""
    villin = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(villin.topology, villin.positions)
    model.deleteWater()
    for name in "protein.pdb", "solvated.pdb":
        app.PDBFile.writeFile(model.topology, model.positions, name)
    write_psf_and_dcd("bilayer", *bilayer(), (SIDE, SIDE, HEIGHT))
    topology, charges = build([amino_acid("ALA", 0)] * 12)
    positions = np.indices((1, 12, 5)).reshape(3, -1).T * (1, 0.4, 0.14)
    write_psf_and_dcd("protein", topology, charges, np.array([positions, positions + 0.01]), (6, 6, 6))


def test_the_readme_runs(run_page):
    write_readme_inputs()
    run_page(README)
    for folder in "surface", "run":
        table = read_table(f"{folder}/residues.csv")
        values = dict(zip(table["number"], table["potential (kT/e)"], strict=True))
        assert values["5"] < 0 < values["24"]  # An aspartate and a lysine.
    assert read_table("membrane/profiles.csv")["potential (V)"].max() == pytest.approx(DIPOLE_POTENTIAL, rel=0.1)
    assert Path("field/report.html").exists()


@pytest.mark.long
def test_the_tutorial_runs_and_prints_what_it_shows(run_page):
    run_page(TUTORIAL)
    named = re.findall(r"`(\w+/[\w.]+)`", TUTORIAL.read_text("utf-8"))
    assert named and [name for name in named if not Path(name).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in (README, TUTORIAL) and EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, run_page):
    run_page(page)


def test_the_reference_is_current(capfd):
    runpy.run_path(str(ROOT / "scripts" / "reference.py"), run_name="__main__")
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert page == capfd.readouterr().out, "run: ./run python scripts/reference.py > docs/reference.md"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}".rstrip("#"))
    assert not broken
