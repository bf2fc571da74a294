"""The field study, against Coulomb's law."""

from pathlib import Path

import numpy as np
import pytest
from command_support import random_frames
from input_files import lammps_dump
from openmm import app
from openmmpotmap import FieldProbes, ProbeReadings, study_field
from probe_support import block_error
from study_support import WATER, K, build, ion, page_text, peptide, read_table, sample, write_pqr

MV_PER_CM = 9.648533212
CARBON, OXYGEN = 7, 8


def jittered(count, names=("LYS", "ALA", "ALA", "ASP")):
    random = np.random.default_rng(0)
    residues, positions = peptide(names)
    topology, charges = build([*residues, WATER, WATER, ion("CL", "Cl", -1), ion("CL", "Cl", -1)])
    positions = np.concatenate([positions, random.uniform(1.5, 2.5, (8, 3))])
    return topology, charges, (positions + random.normal(0, 0.005, (count, *positions.shape))).round(5)


def along_the_bond(charges, frames, sources):
    """The sources' field in each frame, in MV/cm."""
    sources = [index for index in sources if index not in (CARBON, OXYGEN)]
    offsets = frames[:, [CARBON, OXYGEN], None] - frames[:, None, sources]
    field = K * (charges[sources, None] * offsets / np.linalg.norm(offsets, axis=-1, keepdims=True) ** 3).sum(axis=2)
    bond = frames[:, OXYGEN] - frames[:, CARBON]
    return (field.mean(axis=1) * bond).sum(axis=1) / np.linalg.norm(bond, axis=1) / MV_PER_CM


def test_the_report_of_a_run(tmp_path):
    topology, charges, frames = jittered(40, ("@SUM(A1)", "$^$", "<i>", "ASP"))
    atoms = list(topology.atoms())
    force, context = sample(
        FieldProbes.forBonds(topology, [(atoms[CARBON], atoms[OXYGEN])], own_residues=True), topology, charges, frames
    )
    force.getReadings(context).save(tmp_path / "run.npz")
    readings = ProbeReadings.load(tmp_path / "run.npz")
    report = readings.report(folder := tmp_path / "out")
    assert {path.name for path in folder.iterdir()} == {
        "report.html",
        "field.npz",
        "summary.json",
        "series.csv",
        "residues.csv",
        "field.png",
    }
    assert readings._repr_png_() == (folder / "field.png").read_bytes()

    total = along_the_bond(charges, frames, range(28))
    assert read_table(folder / "series.csv")["$^$ 2 C->O (MV/cm)"] == pytest.approx(total, rel=1e-4)
    mean, _, error, _ = report.answers["$^$ 2 C→O"].replace("−", "-").split()
    assert float(mean) == pytest.approx(total.mean(), abs=0.1)
    assert report.numbers[0].error == pytest.approx(block_error(total, [2] * 20), rel=1e-3)
    assert float(error) == pytest.approx(report.numbers[0].error, rel=0.15)  # It is rounded.

    table = read_table(folder / "residues.csv")
    shares = dict(zip(table["residue"], table["field (MV/cm)"], strict=True))
    sources = {"'@SUM(A1)": range(5), "$^$": range(5, 10), "<i>": range(10, 15), "ASP": range(15, 20)}
    sources |= {"water": range(20, 26), "CL ions": range(26, 28)}
    assert shares == pytest.approx({k: along_the_bond(charges, frames, v).mean() for k, v in sources.items()}, rel=1e-4)
    assert (np.diff(np.abs(table["field (MV/cm)"])) <= 0).all()
    assert "&lt;i&gt; 3" in page_text(folder) and "$^$ 2 (own)" in page_text(folder)
    assert "&lt;i&gt; 3 (bonded)" in page_text(folder) and "ASP 4 (" not in page_text(folder)


def test_the_command_takes_the_time_from_the_frames(potmap, tmp_path):
    topology, charges, frames = jittered(5)
    write_pqr(tmp_path / "start.pqr", topology, charges, frames[:1])
    with open(tmp_path / "run.dcd", "wb") as file:
        writer = app.DCDFile(file, topology, 0.002, interval=250)
        for positions in frames:
            writer.writeModel(positions)
    assert potmap("field", "start.pqr", "run.dcd", "-o", "out", "--bond", "index 7", "index 8", "--step", 2).code == 0
    assert read_table(tmp_path / "out" / "series.csv")["time (ps)"] == pytest.approx([0, 1, 2])


def test_the_command_excludes_and_resumes(potmap, tmp_path):
    topology, charges, frames = jittered(6)
    write_pqr(tmp_path / "run.pqr", topology, charges, frames)
    command = ["field", "run.pqr", "-o", "out", "--bond", "resid 2 and name C", "resid 2 and name O"]
    command += ["--own-residues", "--exclude", "resid 2", "--checkpoint", "state"]
    assert potmap(*command, "--stop", 4).code == 0
    outcome = potmap(*command)
    assert "4 of them from the checkpoint" in outcome.out and "ALA 2 C→O" in outcome.out
    table = read_table(tmp_path / "out" / "series.csv")
    assert table["frame"] == tuple("012345")
    expected = along_the_bond(charges, frames, [*range(5), *range(10, 28)])
    assert table["ALA 2 C->O (MV/cm)"] == pytest.approx(expected, rel=1e-4)
    assert "'name O' selects 6: LYS 1 O, ALA 2 O" in potmap.refusal(
        "field", "run.pqr", "-o", "new", "--bond", "index 0", "name O"
    )


@pytest.mark.parametrize("pairs, words", [([], "no bond"), ((7, 8), "list of pairs"), ([(7, 28)], "particle 28")])
def test_bad_pairs(pairs, words):
    with pytest.raises(ValueError, match=words):
        FieldProbes.forBonds(jittered(1)[0], pairs)


def test_the_call_does_what_the_command_does(potmap, tmp_path):
    topology, charges, frames = jittered(5)
    write_pqr(tmp_path / "start.pqr", topology, charges, frames[:1])
    with open("run.dcd", "wb") as file:
        writer = app.DCDFile(file, topology, 0.002, interval=250)
        for positions in frames:
            writer.writeModel(positions)
    options = "--bond", "index 7", "index 8", "--exclude", "resid 2", "--start", 1
    assert potmap("field", "start.pqr", "run.dcd", "-o", "command", *options).code == 0
    study_field("start.pqr", "run.dcd", bonds=[(7, "index 8")], exclude="resid 2", start=1).report("call")
    assert page_text(tmp_path / "call") == page_text(tmp_path / "command")
    assert read_table("call/series.csv")["time (ps)"] == pytest.approx([0.5, 1, 1.5, 2])


def test_each_bond_leaves_out_its_own_residues_whose_share_stands_apart(tmp_path):
    topology, charges, frames = jittered(8)
    probes = FieldProbes.forBonds(topology, [(CARBON, OXYGEN), (18, 19)], excluded=[0])
    assert (probes.getNumProbes(), probes.getProbeParameters(1).particles) == (2, (18, 19))
    probes, context = sample(probes, topology, charges, frames)
    probes.getReadings(context).save(tmp_path / "run.npz")
    readings = ProbeReadings.load(tmp_path / "run.npz")
    environment = along_the_bond(charges, frames, [*range(1, 5), *range(15, 28)])
    assert readings.series.projection.shape == (8, 2) and readings.probes[1].excluded == (0, *range(15, 20))
    assert readings.series.projection[:, 0] / MV_PER_CM == pytest.approx(environment, rel=1e-4)

    own = along_the_bond(charges, frames, range(5, 15))
    for result, kept in (readings.without_start(0.5), slice(4, None)), (readings, slice(None)):
        field, _, apart, *_ = result.report(tmp_path / str(kept.start)).numbers
        assert (field.value, apart.value) == pytest.approx((environment[kept].mean(), own[kept].mean()), rel=1e-4)
        assert apart.title == "Left out: the own residues of ALA 2 C→O"
    assert apart.error == pytest.approx(block_error(own, [1] * 8), rel=1e-3)


def test_a_probe_that_is_added_later_follows_the_bonds():
    topology, charges, frames = jittered(1)
    probes = FieldProbes.forBonds(topology, [(CARBON, OXYGEN)])
    assert probes.addBondProbe(CARBON, OXYGEN) == 1
    probes, context = sample(probes, topology, charges, frames)
    whole = along_the_bond(charges, frames, range(28))[0]
    assert probes.getReadings(context).mean.projection[1] / MV_PER_CM == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("name", ["villin.pdb", "villin.pqr"])
def test_own_residues_follow_the_bonds_or_else_the_distances(potmap, name):
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    modeller.delete(list(pdb.topology.residues())[5:])
    charges = np.tile([0.1, -0.1], 99)[: modeller.topology.getNumAtoms()]
    app.PDBFile.writeFile(modeller.topology, modeller.positions, "villin.pdb")
    write_pqr(Path("villin.pqr"), modeller.topology, charges, [np.array(modeller.positions._value)])
    expected = {("C", "O"): [3, 4], ("N", "H"): [2, 3], ("CA", "HA"): [2, 3, 4], ("CG", "OD1"): [3]}
    bonds = [[f"resid 3 and name {end}" for end in bond] for bond in expected]
    readings = study_field(name, bonds=bonds, charges=charges, boundary="open", platform="Reference")
    numbers = np.array([atom.residue.index + 1 for atom in modeller.topology.atoms()])
    assert [np.unique(numbers[list(probe.excluded)]).tolist() for probe in readings.probes] == list(expected.values())


def test_a_structure_without_residues_is_refused(potmap):
    positions, charges = random_frames(1)[0], [[1, -1, 1, -1, 1, -1]]
    Path("a.dump").write_text(lammps_dump(positions, 1.6 * np.eye(3), np.zeros(3), charges))
    assert "--own-residues" in potmap.refusal("field", "a.dump", "--bond", "index 0", "index 1", "-o", "out")
