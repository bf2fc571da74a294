"""Membranes as people simulate them: coarse-grained, in two layers, curved, with solutes, and under a field."""

from pathlib import Path

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, PotentialMap, study_membrane
from study_support import VOLT, WATER, K, build, ion, read_table, write_pqr
from test_study_membrane import DEPTHS, DIPOLE_POTENTIAL, HEIGHT, LIPID, SIDE, at, bilayer, study

CHANNEL = ("PRO", [("N", "N", 0.05), ("CA", "C", -0.1), ("C", "C", 0.05)])
DRUG = ("DRG", [(f"C{i}", "C", 0) for i in range(3)])
FIELD = (0, 0, -0.05 * VOLT)


@pytest.fixture(autouse=True)
def without_figures(potmap, monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.membrane.report.draw_profiles", lambda *_: b"")


def numbers(result, **options):
    return {answer.title.partition(":")[0]: answer.value for answer in result.report("out", **options).numbers}


def monolayers(height, signs=(1, -1)):
    """On a slab of water 4 nm thick, which drifts through the box."""
    waters = np.arange(-1.95, 2, 0.08)
    residues = [LIPID] * 4 * len(signs) + [WATER] * len(waters)
    heights = np.concatenate([*(sign * (4 - DEPTHS) for sign in signs for _ in range(4)), np.repeat(waters, 3)])
    frames = np.random.default_rng(0).uniform(0, SIDE, (6, len(heights), 3))
    frames[..., 2] = (heights + np.arange(6)[:, None] * 2.3) % height
    return (*build(residues, (SIDE, SIDE, height)), frames)


@pytest.mark.filterwarnings("ignore:.*ill-defined")
@pytest.mark.parametrize("height", [9.5, 12, 20])
@pytest.mark.parametrize("has_positions", [True, False])
def test_two_monolayers_give_the_air_minus_the_water(height, has_positions):
    topology, charges, frames = monolayers(height)
    page = study(topology, charges, frames, positions=frames[0] if has_positions else None).report("out")
    assert page.numbers[0].title == "Dipole potential: air minus water"
    assert page.numbers[0].value == pytest.approx(DIPOLE_POTENTIAL, rel=5e-3)


def test_one_monolayer_is_refused():
    topology, _, frames = monolayers(14, [1])
    with pytest.raises(ValueError, match="one monolayer"):
        CutoffPotentialMap.forMembrane(topology, frames[0])


@pytest.mark.filterwarnings("ignore:.*ill-defined")
def test_two_bilayers_need_no_positions():
    sheets = [(ion("NA", "Na", 0.02), [z]) for z in (2.2, 5.8)] + [(ion("CL", "Cl", -0.02), [z]) for z in (-2.2, 10.2)]
    voltage = numbers(study(*bilayer(12, sheets, centers=(3.0, 11.0), height=16.0)))["Voltage"]
    assert abs(voltage) == pytest.approx(4000 * np.pi * K * 0.02 * 4.4 / SIDE**2 / VOLT, rel=5e-3)


def shaped(depth):
    """Points that are lipid where `depth` of them, their distance from the midsurface, is below 2 nm."""
    positions = np.random.default_rng(0).uniform(0, 16, (6000, 3))
    lipid, water = ("POPC", [("C1", "C", 0.01)]), ("HOH", [("O", "O", -0.004)])
    topology, charges = build([lipid if abs(item) < 2 else water for item in depth(*positions.T - 8)], (16, 16, 16))
    return topology, charges, positions


SHAPES = {
    "buckled": lambda x, y, z: z - 2 * np.sin(2 * np.pi * y / 16),
    "vesicle": lambda x, y, z: np.sqrt(x**2 + y**2 + z**2) - 5.5,
    "tube": lambda x, y, z: np.hypot(x, z) - 5,
    "disc": lambda x, y, z: np.where(np.hypot(x, y) < 7, z, 9),
}


@pytest.mark.filterwarnings("ignore::openmmpotmap.PotentialMapWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_a_membrane_that_is_not_flat_is_refused(shape):
    topology, charges, positions = shaped(SHAPES[shape])
    with pytest.raises(ValueError, match=r"not flat.*`allow_curved`"):
        CutoffPotentialMap.forMembrane(topology, positions)
    result = study(topology, charges, [positions])
    with pytest.raises(ValueError, match="not flat"):
        result.report("out")
    assert any("not flat" in text for text in result.report("out", allow_curved=True).warnings)


def test_ripples_pass_and_a_bilayer_that_buckles_later_does_not(potmap):
    topology, charges, positions = shaped(lambda x, y, z: y - 0.4 * np.sin(2 * np.pi * x / 16))
    assert CutoffPotentialMap.forMembrane(topology, positions).getPlaneAverage() == "y"
    buckled = positions + np.outer(2 * np.sin(2 * np.pi * positions[:, 2] / 16), [0, 1, 0])
    write_pqr(Path("run.pqr"), topology, charges - charges.mean(), [positions, buckled], (16, 16, 16))
    message = potmap("membrane", "run.pqr", "-o", "out").err
    assert "not flat across y" in message and not Path("out").exists()


def test_martini_needs_its_permittivity(potmap):
    topology, charges, frames = bilayer(extra=[(ion("NA", "Na", 0.01), [z]) for z in (2.6, -2.6)])
    study(topology, charges, frames).report("plain")
    plain = read_table("plain/profiles.csv")
    for atom in topology.atoms():
        atom.name = {"N": "NC3", "C1": "PO4"}.get(atom.name, atom.name)
    with pytest.raises(ValueError, match=r"coarse-grained.*`dielectric`"):
        CutoffPotentialMap.forMembrane(topology)
    write_pqr(Path("beads.pqr"), topology, charges, frames, (SIDE, SIDE, HEIGHT))
    assert "--dielectric" in potmap("membrane", "beads.pqr", "-o", "out").err
    assert "permittivity, 15" in potmap("membrane", "beads.pqr", "-o", "out", "--dielectric", 15).out
    for title in "potential (V)", "NA potential (V)":
        assert 15 * read_table("out/profiles.csv")[title] == pytest.approx(plain[title], abs=2e-3)


def test_a_density_counts_no_drude_particle():
    potassium = ("POT", [("POT", "K", 1.6), ("DPOT", None, -1.6)])
    study(*bilayer(extra=[(potassium, [z, z]) for z in (3, -3)])).report("out")
    table = read_table("out/profiles.csv")
    assert table["POT number density (1/nm^3)"].mean() * SIDE**2 * HEIGHT == pytest.approx(2, rel=1e-3)
    assert abs(table["POT charge density (e/nm^3)"]).max() < 1e-3


@pytest.mark.parametrize(
    ("solute", "heights", "is_pore"),
    [
        (DRUG, [3] * 3, False),
        (CHANNEL, [3] * 3, False),
        (DRUG, [0] * 3, False),
        (DRUG, [-2, 0, 2], True),
        (CHANNEL, [0] * 3, True),
    ],
)
def test_only_what_spans_the_membrane_is_a_pore(solute, heights, is_pore):
    topology, _, frames = bilayer(extra=[(solute, heights), (DRUG, [3.5] * 3)])
    force = CutoffPotentialMap.forMembrane(topology, frames[0], field=FIELD)
    assert (force.getCenteringParticles() == list(range(len(frames[0]) - 6, len(frames[0]) - 3))) == is_pore


def test_a_protein_that_was_taken_for_a_pore_is_checked_by_the_report():
    topology, charges, frames = bilayer(8, [(CHANNEL, [3] * 3)])
    frames[:, -3:, :2] = 0.3
    study(topology, charges, frames[:1], field=FIELD).report("out")
    assert "pore potential (V)" not in read_table("out/profiles.csv")
    frames[:, -3:, 2] += np.linspace(-3, 3, 8)[:, None]
    with pytest.raises(ValueError, match="atoms of the pore"):
        study(topology, charges, frames, field=FIELD).report("other")


def driven(topology, charges, energy):
    system, nonbonded, applied = openmm.System(), openmm.NonbondedForce(), openmm.CustomExternalForce(energy)
    applied.addPerParticleParameter("q")
    for charge in charges:
        applied.addParticle(system.addParticle(1), [charge])
        nonbonded.addParticle(charge, 0.1, 0)
    nonbonded.setNonbondedMethod(nonbonded.CutoffPeriodic)
    nonbonded.setCutoffDistance(0.7)
    system.setDefaultPeriodicBoxVectors(*topology.getPeriodicBoxVectors())
    system.addForce(nonbonded)
    system.addForce(applied)
    return system


def run(platform, energy, **options):
    topology, charges, frames = bilayer(1, [(CHANNEL, [-0.5, 0, 0.5])])
    frames[0, -3:, :2] = 0.3
    system = driven(topology, charges, energy)
    system.addForce(force := CutoffPotentialMap.forMembrane(topology, **options))
    context = platform.context(system)
    context.setPositions(frames[0])
    force.addSample(context)
    return force.getMap(context)


def test_the_study_uses_the_systems_field(platform):
    result = run(platform, f"{-FIELD[2]}*q*z")
    assert numbers(result)["Applied voltage"] == pytest.approx(400)
    assert numbers(result, field=(0, 0, VOLT / 100))["Applied voltage"] == pytest.approx(-80)
    with pytest.raises(ValueError, match="differ in the applied field"):
        PotentialMap.merge([result, run(platform, "0*q")])
    with pytest.raises(openmm.OpenMMException, match="varies in space"):
        run(platform, "q*z^2")
    assert numbers(run(platform, "q*z^2", field=FIELD))["Applied voltage"] == pytest.approx(400)


@pytest.mark.parametrize("platform", ["CPU", "CUDA"], indirect=True)
def test_the_pore_uses_it_too(platform):
    pore = {"pore": range(len(bilayer()[1]), len(bilayer()[1]) + 3)}
    result, rest = (run(platform, energy, **pore) for energy in (f"{-FIELD[2]}*q*z", "0*q"))
    assert "Share dropped at the pore's middle" not in numbers(result)
    assert numbers(result, baseline=rest)["Share dropped at the pore's middle"] == pytest.approx(42, abs=4)
    shares = at(read_table("out/profiles.csv"), "pore share of voltage", [-20, 20])
    assert np.diff(shares) == pytest.approx(4 / HEIGHT, abs=1e-3)


def test_the_field_of_a_system_file_finds_the_pore():
    topology, charges, frames = bilayer(1, [(CHANNEL, [-0.5, 0, 0.5])])
    path = write_pqr(Path("run.pqr"), topology, charges, frames, (SIDE, SIDE, HEIGHT))
    page = study_membrane(path, system=driven(topology, charges, f"{-FIELD[2]}*q*z")).report("out")
    assert page.answers["Applied voltage"] == "+400 mV" and "Pore" in page.found
    with pytest.raises(ValueError, match="not uniform"):
        study_membrane(path, system=driven(topology, charges, "q*z^2"))


def test_water_whose_potential_slopes_is_pointed_out():
    """Counter-ions that a cutoff lets spread evenly through the water."""
    ions = [(ion("NA", "Na", 0.01), [z]) for z in np.linspace(2.5, HEIGHT - 2.5, 20)]
    result = study(*bilayer(12, [*ions, (ion("CL", "Cl", -0.2), [2.0])]))
    with pytest.warns(UserWarning, match=r"changes by \d.\d\d V within the water"):
        result.report("out")
