"""What the files of GROMACS say beside their charges: numbers, chains, elements and the settings of the run."""

import os
from pathlib import Path

import numpy as np
import pytest
from command_support import random_frames, write_pqr
from input_files import write_gromacs
from openmmpotmap import map_trajectory, probe_trajectory
from openmmpotmap.readers.registry import open_structure

DATA = Path(__file__).parents[1] / "data"
# grompp 2025.4 wrote both from TOP. One has epsilon-r = 15 and 0.05 V/nm along z; the other 3dc and a wave along x.
BEADS, SLAB = DATA / "beads.tpr", DATA / "slab.tpr"
TOP = """[ defaults ]
1 2
[ atomtypes ]
B 72.0 0 A 0.47 4.0
[ moleculetype ]
Protein_chain_A 1
[ atoms ]
1 B 3 LYS BB 1 1
2 B 4 GLY BB 2 0
3 B 4A ASP BB 3 -1
[ bonds ]
1 2 1 0.35 1250
2 3
[ moleculetype ]
Protein_chain_B 1
[ atoms ]
1 B 10 ARG BB 1 1
2 B 11 GLU BB 2 -1
[ bonds ]
1 2 1 0.35 1250
[ moleculetype ]
W 1
[ atoms ]
1 B 1 W W 1 0
[ system ]
beads
[ molecules ]
Protein_chain_A 1
Protein_chain_B 1
W 2
"""
MAP = {"smearing": 0.2, "spacing": 0.4, "platform": "Reference"}
PROBE = {"atoms": [1], "platform": "Reference"}


@pytest.fixture(autouse=True)
def top(potmap):
    Path("beads.top").write_text(TOP)


@pytest.mark.parametrize("path", [BEADS, "beads.top"])
def test_residues_have_the_numbers_and_chains_that_gromacs_shows(path):
    structure = open_structure(path)
    labels = ["A:LYS 3", "A:GLY 4", "A:ASP 4A", "B:ARG 10", "B:GLU 11", "W:W 12", "W:W 13"]
    assert [residue.label(True) for residue in structure.atoms.residues] == labels
    frame = open_structure(BEADS).own_frames().first()
    assert [structure.select(text, frame) for text in ("resid 10", "resid 4A", "chainID B")] == [[3], [2], [3, 4]]


def test_the_permittivity_is_the_runs_or_is_asked_for(potmap):
    import MDAnalysis

    vacuum = map_trajectory(BEADS, dielectric=1, **MAP).values
    for source in BEADS, MDAnalysis.Universe(BEADS.as_posix()):
        assert map_trajectory(source, **MAP).values == pytest.approx(vacuum / 15)
    assert map_trajectory("beads.top", BEADS, dielectric=15, **MAP).values == pytest.approx(vacuum / 15)
    for command in ["map", "-o", "a.dx"], ["field", "--bond", "index 0", "index 1", "-o", "out"]:
        message = potmap.refusal(command[0], "beads.top", BEADS, *command[1:])
        assert "coarse-grained" in message and "--dielectric" in message


def test_the_applied_field_is_the_runs():
    applied = [0, 0, 0.05 * 96.48533]
    assert map_trajectory(BEADS, **MAP).run.applied_field == pytest.approx(applied)
    charges_alone = probe_trajectory(BEADS, dielectric=1, applied_field=(0, 0, 0), **PROBE).mean.field[0]
    assert probe_trajectory(BEADS, **PROBE).mean.field[0] == pytest.approx(charges_alone / 15 + applied)


def test_a_slab_and_a_field_that_changes_are_refused():
    with pytest.raises(ValueError, match=r"3dc.*make `boundary` periodic"):
        map_trajectory(SLAB, **MAP)
    with pytest.raises(ValueError, match="not uniform and constant"):
        probe_trajectory(SLAB, boundary="periodic", **PROBE)
    with pytest.raises(ValueError, match="it was not uniform"):
        map_trajectory(SLAB, boundary="periodic", **MAP).with_applied_field()


@pytest.mark.parametrize("types", ["{} {bonded} {number} {mass}", "{} {number} {mass}", "{} {mass}"])
def test_elements_do_not_come_from_the_names_of_types(types):
    rows = [("CT", 6, 12.011, "C"), ("HC", 1, 1.008, "H1"), ("OH", 8, 15.999, "OA"), ("MW", 0, 0.0, "X")]
    text = "[ atomtypes ]\n"
    for index, (bonded, number, mass, _) in enumerate(rows):
        text += types.format(f"opls_{index}", bonded=bonded, number=number, mass=mass) + " 0 A 0.3 0.1\n"
    text += "[ moleculetype ]\nM 3\n[ atoms ]\n"
    text += "".join(f"{i + 1} opls_{i} 1 M {row[3]} 1 0.1\n" for i, row in enumerate(rows))
    Path("opls.top").write_text(text)
    assert open_structure("opls.top").atoms.elements.tolist() == ["C", "H", "O", ""]


def test_includes_are_found_beside_their_file_and_in_every_folder_of_gmxlib(monkeypatch):
    head, mark, rest = TOP.partition("[ moleculetype ]")
    Path("second/ff").mkdir(parents=True)
    Path("second/ff/main.itp").write_text('#include "types.itp"\n', encoding="utf-16")
    Path("second/ff/types.itp").write_text(head)
    Path("beads.top").write_text(f'#include "ff/main.itp"\n{mark}{rest}')
    monkeypatch.setenv("GMXLIB", os.pathsep.join(["first", "second"]))
    assert open_structure("beads.top").charges.tolist() == [1, 0, -1, 1, -1, 0, 0]


@pytest.mark.parametrize("extension", ["xtc", "trr"])
@pytest.mark.parametrize("counts", [(6, 3000), (60, 3000), (60, 12)])
def test_joined_files_with_other_atoms_are_refused(potmap, extension, counts):
    write_pqr(Path("salt.pqr"), random_frames(1)[0])
    frames = [np.random.default_rng(0).uniform(0, 3, (2, count, 3)) for count in counts]
    parts = [Path(write_gromacs(f"part.{extension}", part, 3 * np.eye(3))).read_bytes() for part in frames]
    Path(name := f"joined.{extension}").write_bytes(b"".join(parts))
    assert f"{name}: frame 2 has {counts[1]} atoms" in potmap.refusal("map", "salt.pqr", name, "-o", "a.dx")
