"""potmap map on the files of Amber, CHARMM, NAMD, GROMACS and LAMMPS: formats, cells and frames."""

import bz2
import gzip
import io
import itertools
import shutil
import struct
import sys
from pathlib import Path

import input_files as files
import numpy as np
import pytest
from command_support import CHARGES, SMALL, random_frames, write_pqr, write_trajectory
from input_files import OCTAHEDRON, TILTED, TURN, error_of, write_gromacs
from openmmpotmap.cli import main
from openmmpotmap.inputs.overlap import count_clashes
from openmmpotmap.readers.frames import Trajectory
from openmmpotmap.readers.gromacs import GromacsFrames
from openmmpotmap.readers.registry import open_structure

FRAMES = random_frames(6)[0]
LOW = np.array([-0.7, 0.3, -1.1])
GRID = [*SMALL, "--grid-origin", "-0.9", "0.7", "1.3", "--grid-size", "7", "6", "8"]
TPR = Path(__file__).parents[1] / "data" / "salt.tpr"  # From grompp 2025.4, with the box TILTED and:
TPR_FRAME = np.array([[5, 6, 7], [6, 6, 7], [5, 7, 7], [11, 3, 14], [2, 15, 1], [13, 12, 9]]) / 10
CUBE = 1.6 * np.eye(3)
CRYST1 = "CRYST1   16.000   16.000   16.000  90.00  90.00  90.00 P 1           1\n"
RESTART = "salt\n    6\n" + files.rows([*FRAMES[0].flat, 1.6, 1.6, 1.6, 9, 9, 9] * np.array(10), "{:12.7f}", 6)
CARD = "* salt\n*\n    6\n" + "".join(
    f"{i + 1:5d}    1 SOL  OW  {x:10.5f}{y:10.5f}{z:10.5f} SALT 1      0.00000\n"
    for i, (x, y, z) in enumerate(FRAMES[0] * 10)
)


@pytest.fixture(autouse=True)
def structures(potmap):
    pytest.importorskip("MDAnalysis")
    write_pqr(Path("salt.pqr"), FRAMES[:1] + 1)
    for name, text in {
        "open.prmtop": files.prmtop(),
        "cube.prmtop": files.prmtop(90),
        "octahedron.parm7": files.prmtop(109.4712206),
        "chamber.parm7": files.prmtop(title="CTITLE", scale=332.0716**0.5),
        "amber.top": files.prmtop(),
        "salt.topo": files.prmtop(90),
        "topol.top": files.GROMACS_TOP,
        "types.itp": "[ defaults ]\n1 2\n[ atomtypes ]\nX 12.0 0.0 A 0.3 0.1\n",
        "full.data": files.lammps_data(FRAMES[0], TILTED, LOW),
    }.items():
        Path(name).write_text(text)


# The structure, the coordinate file and its text, and the frames and box in it.
TEXTS = [
    ("open.prmtop", "run.crd", files.mdcrd(FRAMES[:2]), 2, None),
    ("chamber.parm7", "mdcrd", files.mdcrd(FRAMES[:1]), 1, None),
    ("amber.top", "rem.crd.001", files.mdcrd(FRAMES[:2], remark="REMD  1 1 1   300.0\n"), 2, None),
    ("octahedron.parm7", "run.mdcrd", files.mdcrd(FRAMES[:2], [16] * 3), 2, OCTAHEDRON),
    ("cube.prmtop", "run.trj", files.mdcrd(FRAMES[:2], [16] * 3 + [109.471] * 3), 2, OCTAHEDRON),
    ("cube.prmtop", "run.rst", RESTART, 1, CUBE),
    ("cube.prmtop", "run.crd", RESTART, 1, CUBE),
    ("salt.pqr", "charmm.crd", CARD, 1, None),
    ("salt.pqr", "namd.coor", files.pdb_atoms(FRAMES[0]), 1, None),
    ("topol.top", "run.gro", files.gro(FRAMES[:3], TILTED), 3, TILTED),
    ("salt.pqr", "turned.gro", files.gro(FRAMES[:2], TILTED @ TURN), 2, TILTED @ TURN),
    ("salt.pqr", "vmd.pdb", CRYST1 + "".join(files.pdb_atoms(x) + "END\n" for x in FRAMES[:3]), 3, CUBE),
    ("salt.pqr", "chains.pdb", files.pdb_atoms(FRAMES[0]).replace("\n", "\nEND\n"), 1, None),
    ("full.data", "run.lammpstrj", files.lammps_dump(FRAMES[:2], TILTED, LOW), 2, TILTED),
    ("full.data", "dump.scaled", files.lammps_dump(FRAMES[:2], TILTED, LOW, scaled=True), 2, TILTED),
    (None, "run.dump", files.lammps_dump(FRAMES[:2], TILTED, LOW, [CHARGES] * 2, sides="ff ff fm"), 2, None),
    (None, "data.salt", files.lammps_data(FRAMES[0], TILTED, LOW), 1, TILTED),
    (None, "salt.lmp", files.lammps_data(FRAMES[0], TILTED, LOW, "charge"), 1, TILTED),
    (None, "bare.data", files.lammps_data(FRAMES[0], TILTED, LOW, "charge", note=""), 1, TILTED),
    (None, "salt.mol2", files.mol2(FRAMES[:2], "USER_CHARGES"), 2, None),
    (None, "boxed.mol2", files.mol2(FRAMES[:2], "GASTEIGER", "16 16 16 90 90 90 1 1"), 2, CUBE),
    ("salt.topo", "salt.crds", RESTART, 1, CUBE),
]


@pytest.mark.parametrize(("structure", "name", "text", "count", "box"), TEXTS, ids=[f"{t[0]} {t[1]}" for t in TEXTS])
def test_text_files_give_their_frames_and_cell(potmap, structure, name, text, count, box):
    Path(name).write_text(text)
    result = potmap.map(*filter(None, [structure, name]), *GRID)
    assert potmap.last.err == ""
    assert error_of(result, FRAMES[:count], box) < 1e-4

    # As Windows saves it, and gzipped.
    packed = [f"{path}.gz" for path in filter(None, [structure, name])]
    for path in packed:
        Path(path).write_bytes(gzip.compress(Path(path[:-3]).read_bytes().replace(b"\n", b"\r\n")))
    assert np.array_equal(potmap.map(*packed, *GRID).values, result.values)


@pytest.mark.parametrize("name", ["run.dcd.gz", "run.xtc.gz", "run.trr.bz2", "run.nc.gz"])
def test_binary_trajectories_may_be_compressed(potmap, name):
    plain = write_trajectory(Path(name).with_suffix(""), FRAMES[:2], np.full((2, 3), 1.6))
    Path(name).write_bytes((gzip if name.endswith("gz") else bz2).compress(plain.read_bytes()))
    assert error_of(potmap.map("salt.pqr", name, *GRID), FRAMES[:2], CUBE) < 1e-4


def test_formats_can_be_named(potmap):
    Path("frames.txt").write_text(files.mdcrd(FRAMES[:2]))
    shutil.copy("salt.pqr", "atoms.txt")
    assert "--structure-format" in potmap.refusal("map", "atoms.txt", "frames.txt", "-o", "a.dx")
    assert "--format" in potmap.refusal("map", "open.prmtop", "frames.txt", "-o", "a.dx")
    result = potmap.map("atoms.txt", "frames.txt", "--structure-format", "pqr", "--format", "MDCRD", *GRID)
    assert error_of(result, FRAMES[:2]) < 1e-4


def test_ambers_old_format_is_read_by_parmed(potmap, monkeypatch):
    Path("old.prmtop").write_text(files.old_prmtop())
    with monkeypatch.context() as patch:
        for module in "parmed", "parmed.amber":
            patch.setitem(sys.modules, module, None)
        assert "old format need parmed" in potmap.refusal("map", "old.prmtop", "salt.pqr", "-o", "a.dx")
    pytest.importorskip("parmed")
    assert error_of(potmap.map("old.prmtop", write_pqr(Path("run.pqr"), FRAMES[:1]), *GRID), FRAMES[:1]) < 1e-4


def test_a_tpr_file_has_charges_bonds_coordinates_and_a_box(potmap):
    assert error_of(potmap.map(TPR, *GRID), [TPR_FRAME], TILTED) < 1e-4
    write_gromacs("run.xtc", FRAMES[:2], TILTED)
    result = potmap.map(TPR, "run.xtc", "--select", "bonded name OW", *GRID)
    assert error_of(result, FRAMES[:2], TILTED, CHARGES * [0, 1, 1, 0, 0, 0]) < 1e-4
    write_pqr(Path("turned.pqr"), [TPR_FRAME @ TURN + 3])
    assert error_of(potmap.map("turned.pqr", "--align", "all", "--reference", TPR, *GRID), [TPR_FRAME]) < 1e-3


def test_a_dumps_charges_count_in_each_frame_and_across_a_checkpoint(potmap):
    charges = CHARGES * np.array([[1.6], [0.5], [-1]])
    Path("run.lammpstrj").write_text(files.lammps_dump(FRAMES[:3], TILTED, LOW, charges))
    arguments = ["full.data", "run.lammpstrj", *GRID, "--checkpoint", "run.chk"]
    potmap.map(*arguments, "--stop", "2")
    assert error_of(potmap.map(*arguments), FRAMES[:3], TILTED, charges) < 1e-6


REFUSED = [
    (
        "future.tpr",
        TPR.read_bytes().replace(struct.pack(">2i", 4, 137), struct.pack(">2i", 4, 999), 1),
        "upgrade MDAnalysis",
    ),
    ("junk.tpr", b"nothing of use" * 9, "not a TPR file"),
    ("lonely.top", files.GROMACS_TOP.replace("types.itp", "absent.itp"), "absent.itp is neither beside lonely.top"),
    (
        "cut.prmtop",
        files.prmtop().partition("%FLAG CHARGE")[0],
        "cut.prmtop: cannot read a structure: it has 6 atoms, but",
    ),
    ("neutral.data", files.lammps_data(FRAMES[0], TILTED, LOW, "molecular"), "has no charges"),
    ("lj.data", files.lammps_data(FRAMES[0], TILTED, LOW, title="LAMMPS data, units = lj"), "'lj' units"),
    ("cut.data", files.lammps_data(FRAMES[0], TILTED, LOW).rsplit("\n", 2)[0], "declares 6 atoms, but lists 5"),
    ("tilt.data", files.lammps_data(FRAMES[0], TILTED, LOW).replace("xy xz", "xy\xa0xz"), "must end in 'xy xz yz'"),
    ("run.mdcrd", files.mdcrd(FRAMES), "holds only coordinates; name a structure"),
    ("salt.pqr other.mdcrd", files.mdcrd(FRAMES[:, :4]), "Amber's text for 6 atoms"),
    ("salt.pqr charmm.rst", "REST    39     1\n\n       1 !NTITLE\n", "CHARMM restart file cannot be read; have"),
    ("salt.pqr run.xsc", "# NAMD extended system configuration\n", "a_x to c_z as --box"),
    ("salt.pqr new.nc", b"\x89HDF\r\n", "nccopy"),
    ("salt.pqr junk.gro", "nothing\nof use\n", "must be its number of atoms"),
    ("salt.pqr cut.gro.gz", gzip.compress(files.gro(FRAMES, CUBE).encode())[:-20], "cannot decompress it"),
]


@pytest.mark.parametrize(("arguments", "content", "words"), REFUSED, ids=[row[0] for row in REFUSED])
def test_an_unreadable_file_gets_the_cause_and_a_way_out(potmap, arguments, content, words):
    Path(arguments.split()[-1]).write_bytes(content.encode() if isinstance(content, str) else content)
    assert words in potmap.refusal("map", *arguments.split(), "-o", "a.dx")


def test_a_card_file_may_end_in_blank_lines():
    Path("a.crd").write_text(CARD + " \n\n")
    assert list(open_structure("a.crd").atoms.names) == ["OW"] * 6


@pytest.mark.parametrize("row", [0, 3, 9, 11, 13], ids=lambda row: TEXTS[row][1])
def test_a_cut_text_trajectory_is_used_up_to_the_cut(potmap, row):
    structure, name, text, count, box = TEXTS[row]
    Path(name).write_text(text[:-45])
    assert error_of(potmap.map(structure, name, *GRID), FRAMES[: count - 1], box) < 1e-4
    assert "the last frame is cut off" in potmap.last.err


@pytest.mark.parametrize("angles", [(109.4712,) * 3, (60, 60, 60), (90, 90, 120), (90, 90, 89), (90, 90, 90)])
def test_charmms_symmetric_cell_keeps_its_orientation(potmap, angles):
    alpha, beta, gamma = np.cos(np.radians(angles))
    values, vectors = np.linalg.eigh(1.8**2 * np.array([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]]))
    matrix = vectors * values**0.5 @ vectors.T
    files.write_charmm_dcd("run.dcd", FRAMES[:2], matrix)
    assert error_of(potmap.map("salt.pqr", "run.dcd", *SMALL), FRAMES[:2], matrix) < 1e-4
    assert potmap.last.err == ""


def test_a_cell_that_turns_with_the_atoms_is_followed(potmap, platform):
    boxes = np.array([TILTED, TILTED @ TURN, TILTED[[1, 0, 2]] @ TURN.T])
    write_gromacs("run.trr", FRAMES[:3], boxes)
    assert error_of(potmap.map("salt.pqr", "run.trr", *GRID, "--platform", platform.name), FRAMES[:3], boxes) < 1e-3


def test_a_turned_cell_is_aligned_in_the_files_axes_and_centred_with_a_warning(potmap):
    write_gromacs("run.trr", [FRAMES[0] @ TURN, FRAMES[0]], [TILTED @ TURN, TILTED])
    result = potmap.map("salt.pqr", "run.trr", *GRID, "--align", "resname SOL")
    assert error_of(result, [FRAMES[0] @ TURN] * 2, TILTED @ TURN) < 1e-3
    assert potmap.last.err == ""
    result = potmap.map("salt.pqr", "run.trr", *GRID, "--center", "resname SOL")
    assert "not in the file's axes" in potmap.last.err


def test_a_box_that_did_not_turn_with_a_fit_is_refused(potmap):
    lattice = 0.25 * np.array(list(itertools.product(range(12), repeat=3)))
    liquid = lattice + np.random.default_rng(0).uniform(-0.04, 0.04, lattice.shape)
    box, count = 3 * np.eye(3), len(liquid)
    write_pqr(Path("liquid.pqr"), [liquid], None, (-1.0) ** np.arange(count), ["X"] * count, [("X", 1)] * count)
    write_gromacs("fitted.xtc", [liquid, liquid @ TURN], box)
    message = potmap.refusal("map", "liquid.pqr", "fitted.xtc", *GRID, "-o", "out.npz")
    assert all(words in message for words in ("fitted.xtc: frame 1: about", "overlap periodic images", "--align"))
    assert potmap.map("liquid.pqr", "fitted.xtc", *GRID, "--allow-overlap").num_samples == 2

    assert count_clashes(liquid @ TURN % 3, box) > 0
    unwrapped = liquid + 3 * np.random.default_rng(1).integers(-2, 3, liquid.shape)
    with_sites = np.stack([liquid - 0.005, liquid + 0.005], axis=1).reshape(-1, 3) % 3
    for innocent in unwrapped, with_sites, np.random.default_rng(2).uniform(0, 3, (3000, 3)):
        assert count_clashes(innocent, box) == 0


def test_a_mol2_files_charges_outweigh_its_heading(potmap):
    Path("salt.mol2").write_text(files.mol2(FRAMES[:1], "NO_CHARGES"))
    assert error_of(potmap.map("salt.mol2", *GRID), FRAMES[:1]) < 1e-4
    assert "says NO_CHARGES" in potmap.last.err


def test_an_extended_xyz_files_cell_is_not_dropped_in_silence(potmap):
    atoms = "".join(f"C {x} {y} {z}\n" for x, y, z in FRAMES[0] * 10)
    Path("run.xyz").write_text(f'6\nLattice="16 0 0 0 16 0 0 0 16"\n{atoms}')
    assert "its nine numbers as --box" in potmap.refusal("map", "salt.pqr", "run.xyz", "-o", "out.npz")
    assert error_of(potmap.map("salt.pqr", "run.xyz", *GRID, "--box", 16, 16, 16), FRAMES[:1], CUBE) < 1e-4


def test_lone_pairs_near_hydrogens_and_copies_of_atoms_are_no_overlap():
    """In unwrapped TIP5P water, most such neighbours are periodic images."""
    sites = 0.4 * np.indices((6, 6, 6)).reshape(3, -1).T
    box = 2.4 * np.eye(3)
    with_pairs = np.stack([sites - [0.07, 0, 0], sites], axis=1).reshape(-1, 3)
    hydrogens = sites + box[0] + [0.11, 0, 0]
    assert count_clashes(np.concatenate([with_pairs, hydrogens]), box) == 0
    assert count_clashes(np.concatenate([sites, hydrogens]), box) > 200
    assert count_clashes(np.concatenate([sites, sites[:30]]), box) == 0


def test_a_periodic_topology_with_boxless_frames_is_refused(potmap):
    write_trajectory(Path("run.dcd"), FRAMES[:2])
    message = potmap.refusal("map", "octahedron.parm7", "run.dcd", "-o", "out.npz")
    assert "has one (16 16 16 109.4712 109.4712 109.4712, in Å and degrees); give the run's as --box" in message
    assert error_of(potmap.map("octahedron.parm7", "run.dcd", *GRID, "--boundary", "open"), FRAMES[:2]) < 1e-4
    result = potmap.map(
        "octahedron.parm7", "run.dcd", *GRID, "--box", *["16", "16", "16", "109.4712", "109.4712", "109.4712"]
    )
    assert error_of(result, FRAMES[:2], OCTAHEDRON) < 1e-4
    result = potmap.map("octahedron.parm7", "run.dcd", *GRID, "--box", *(TILTED @ TURN * 10).flat)
    assert error_of(result, FRAMES[:2], TILTED @ TURN) < 1e-4
    assert potmap.last.err == ""


# The frames and times of each file, the frames that count, and the warning.
PARTS = {
    "restart": ([([0, 1, 2, 3], [0, 1, 2, 3]), ([2, 3, 4, 5], [2, 3, 4, 5])], range(6), "repeats in all: 2"),
    "dead end": ([([0, 1, 5], [0, 1, 2]), ([1, 2, 3], [1, 2, 3])], range(4), "repeats in all: 2"),
    "appended": ([([0, 1, 2, 1, 2, 3], [0, 1, 2, 1, 2, 3])], range(4), "0.xtc: frame 3 repeats"),
    "clock reset": ([([0, 1], [0, 1]), ([1, 2], [0, 1])], range(3), "repeats in all: 1"),
    "copy": ([([0, 1, 2], [0, 1, 2])] * 2, range(3), "repeats in all: 3"),
    "same start": ([([0, 1, 2], [0, 1, 2]), ([0, 3, 4], [0, 1, 2])], range(5), "repeats in all: 1"),
    "replicas": ([([0, 1, 2], [0, 1, 2]), ([3, 4, 5], [0, 1, 2])], range(6), ""),
    "diverged": ([([0, 1, 2], [0, 1, 2]), ([3, 4, 5], [2, 3, 4])], range(6), "in time but not in positions"),
}


@pytest.mark.parametrize("case", PARTS)
def test_each_frame_counts_once(potmap, case):
    parts, kept, words = PARTS[case]
    names = [write_gromacs(f"{i}.xtc", FRAMES[frames], CUBE, times) for i, (frames, times) in enumerate(parts)]
    assert error_of(potmap.map("salt.pqr", *names, *GRID), FRAMES[kept], CUBE) < 1e-4
    assert words in potmap.last.err
    assert bool(words) == bool(potmap.last.err)


@pytest.mark.parametrize("extension", ["xtc", "trr", "nc", "dcd", "gro"])
def test_times_choose_frames(potmap, extension):
    name, step = f"run.{extension}", 0.1
    if extension == "gro":
        Path(name).write_text(files.gro(FRAMES, CUBE))
        step = 2
    elif extension == "dcd":
        write_trajectory(Path(name), FRAMES, np.full((6, 3), 1.6))
        step = 1
    elif extension == "nc":
        from scipy.io import netcdf_file

        with netcdf_file(write_trajectory(Path(name), FRAMES, np.full((6, 3), 1.6)), "a", version=2) as file:
            file.variables["time"][:] = step * np.arange(6)
    else:
        write_gromacs(name, FRAMES, CUBE, list(step * np.arange(6)))
    result = potmap.map("salt.pqr", name, *GRID, "--begin", f"{step:g}", "--end", f"{3 * step:g}", "--step", "2")
    assert error_of(result, FRAMES[[1, 3]], CUBE) < 1e-4
    assert "leave no frame: the times are 0 to" in potmap.refusal(
        "map", "salt.pqr", name, "--begin", "99", "-o", "a.dx"
    )
    assert "stores no times" in potmap.refusal("map", "salt.pqr", "--end", "1", "-o", "a.dx")


@pytest.mark.parametrize(
    ("selection", "atoms"),
    [
        ("segid WATA", [0, 1, 2]),
        ("segid B", [3, 4, 5]),
        ("element O and id 4", [3]),
        ("not type H", [0, 3]),
        ("resname SOL and name OW", [0, 3]),
        ("resname HOH and name H1", [1, 4]),
        ("not name HW*", [0, 3]),
    ],
)
def test_a_pdb_file_is_selected_in_by_its_own_names_or_openmms(potmap, selection, atoms):
    frame = np.concatenate([FRAMES[0, :3], FRAMES[0, :3] + 0.5])
    names = ["OW", "HW1", "HW2"] * 2
    first = files.pdb_atoms(frame, names, [("SOL", 1)] * 6, "WATA", "A").splitlines(True)[:3]
    second = files.pdb_atoms(frame, names, [("SOL", 2)] * 6, "WATB", "B").splitlines(True)[3:]
    Path("water.pdb").write_text("".join(first + second))
    result = potmap.map("water.pdb", "--forcefield", "tip3p.xml", "--select", selection, *GRID)
    assert error_of(result, [frame], charges=np.tile([-0.834, 0.417, 0.417], 2) * np.isin(range(6), atoms)) < 1e-6


def test_a_terminal_without_the_angstrom_sign_gets_an_escape(monkeypatch):
    for arguments in ["map", "salt.pqr", *SMALL, "-o", "a.dx"], ["map", "--help"]:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "ascii", write_through=True))
        assert main(arguments) == 0
        assert b"\\xc5" in output.getvalue()


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_decode_compressed_frames_in_order(monkeypatch, threads):
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    monkeypatch.setattr("openmmpotmap.readers.frames._ATOMS_IN_A_TASK", 100)
    write_gromacs("run.xtc", np.random.default_rng(0).uniform(0, 2, (20, 40, 3)), TILTED)
    with XTCFile("run.xtc") as file:
        expected, offsets = [frame.x.copy() for frame in file], file.offsets
    trajectory = Trajectory([GromacsFrames("run.xtc", is_xtc=True)] * 2)
    wanted = [*range(1, 17, 3), 17, 18, *range(22, 40)]
    found = list(trajectory.read_ahead(wanted, lambda frame: frame.positions, threads))
    assert np.array_equal(found, [expected[index % 20] for index in wanted])

    with open("run.xtc", "r+b") as file:
        file.seek(offsets[7])
        file.write(b"junk")
    with pytest.raises(ValueError, match=r"run\.xtc: cannot read frame 7: the data is damaged"):
        list(trajectory.read_ahead(wanted, len, threads))
