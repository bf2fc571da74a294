"""What a report says of its own worth: the verdict, the digits, and the sources in its methods."""

import re

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, FieldProbes, study_field
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.pictures.page import Answer, with_error
from openmmpotmap.studies.reporting import verdict_of
from solved_support import amoeba_water
from study_support import build, peptide, write_pqr


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.field.report.draw_bonds", lambda *_: b"")


def judged(error=0.1, blocks=20, correlation=0.0, **more):
    return Convergence(1000, blocks, error, (), correlation, 0.3, "kT/e", "the residue", 0.3, **more)


@pytest.mark.parametrize(
    "convergence, words",
    [
        (judged(), "is 0.1 kT/e, within the 0.3"),
        (judged(0.6), "is 0.6 kT/e. To bring it to 0.3 kT/e, sample about 4 times as long."),
        (judged(0.33), "about 1.3 times as long"),
        (judged(10.5), "about 1,300 times as long"),
        (
            judged(0.123, 5, 0.9),
            "as it has fewer than 10 blocks. Sample at least 6 times",
        ),
        (judged(0.123, drop_fraction=0.25), "drop the first 25% of the samples, and judge again. The result's without"),
        (judged(0.123, drop_fraction=0.25, least_samples=50_000), "Sample at least 50 times"),
    ],
)
def test_a_verdict_is_at_most_two_sentences_and_quotes_no_error_that_is_too_small(convergence, words):
    verdict = verdict_of(convergence, 1000)
    assert words in verdict.reason and len(re.findall(r"\.( |$)", verdict.reason)) <= 2
    assert verdict.is_rough == (convergence.typical_error == 0.123)
    assert "0.12" not in f"{verdict} {convergence}" and str(convergence).count("More sampling") <= 1


def test_digits_follow_the_error():
    assert [with_error(1234.567, error) for error in (0.012, 0.04, 0.4, 56, 130, 456)] == [
        "+1234.567 ± 0.012",
        "+1234.57 ± 0.04",
        "+1234.6 ± 0.4",
        "+1230 ± 60",
        "+1230 ± 130",
        "+1200 ± 500",
    ]
    rough = [str(Answer("", -1.23456, error, "V", is_rough=True)) for error in (1e-5, 0.05, 0.4, np.nan)]
    assert rough == ["about −1.2 V", "about −1.2 V", "about −1 V", "−1.23 V"]


def simulated(system, force, positions, steps):
    system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(0.0005), openmm.Platform.getPlatform("CPU"))
    context.setPositions(positions)
    force.addSample(context) if steps == 0 else context.getIntegrator().step(steps)
    return context


def test_samples_that_share_one_solve_have_not_converged(tmp_path):
    residues, positions = peptide()
    topology, charges = build(residues)
    system, force = openmm.System(), CutoffPotentialMap.forSurface(topology, positions)
    for _ in charges:
        system.addParticle(12)
    force.setCharges(charges)
    force.setSampleInterval(10)
    report = force.getMap(simulated(system, force, positions, 200)).report(tmp_path)
    assert report.verdict.is_rough and report.verdict.advised_length == pytest.approx(200, rel=0.1)
    assert "±" not in str(report)
    assert "given as numbers" in report.methods and "took the potential of the nearest solvent" in report.methods


def test_the_methods_name_amoeba_in_a_run_and_in_frames(tmp_path):
    system, modeller = amoeba_water()
    (path := tmp_path / "polarised.xml").write_text(openmm.XmlSerializer.serialize(system))
    frames = study_field(modeller.topology, modeller.positions, system=path, bonds=[(0, 1)], platform="CPU")
    assert "quadrupoles from polarised.xml, with the dipoles induced" in frames.report(tmp_path / "frames").methods
    probes = FieldProbes.forBonds(modeller.topology, [(0, 1)])
    readings = probes.getReadings(simulated(system, probes, modeller.positions, 0))
    assert "AMOEBA's permanent charges" in readings.report(tmp_path / "run").methods


def test_the_methods_name_the_file_of_the_charges(tmp_path):
    residues, positions = peptide()
    path = write_pqr(tmp_path / "mine.pqr", *build(residues), [positions])
    assert "sources were the point charges of mine.pqr." in study_field(path, bonds=[(7, 8)]).report(tmp_path).methods
