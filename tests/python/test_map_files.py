"""Saving and loading maps, checked against other readers."""

import errno
import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import gemmi
import gridData
import mrcfile
import numpy as np
import pytest
from made_up_maps import from_blocks, grid_points, tabulate, with_everything
from numpy.testing import assert_allclose, assert_array_equal
from openmmpotmap import PotentialMap, PotentialMapWarning
from openmmpotmap.formats import EXTENSIONS, check_output

SAMPLES = Path(__file__).parents[1] / "data" / "maps"
CHARGE = np.array([0.33, -0.03, 1.0])
ORIGINS = {"off the lattice": (0.123, -0.456, 0.789), "on the lattice": (0.1, -0.42, 0.77)}
KT = 2.494338785
needs_vmd = pytest.mark.skipif(shutil.which("vmd") is None, reason="vmd is not on the PATH")


def one_charge(origin=ORIGINS["on the lattice"]):
    return tabulate(lambda points: 138.935457644 / np.linalg.norm(points - CHARGE, axis=-1), origin)


def assert_shows_charge(values, origin, spacing):
    """A reader's own geometry, in Å, and its values, in e/Å, must obey Coulomb's law."""
    assert values.shape == (13, 10, 8)
    distances = np.linalg.norm(grid_points(origin, spacing, values.shape) - 10 * CHARGE, axis=-1)
    assert_allclose(values, 1 / distances, rtol=1e-4)


def assert_same_map(loaded, original):
    assert_allclose(loaded.values, original.values, rtol=1e-6)
    for name in ("origin", "spacing", "box", "centering_target", "applied_field"):
        assert_allclose(getattr(loaded, name), getattr(original, name), rtol=1e-6)
    for name in ("num_samples", "num_skipped", "is_cell", "settings", "warnings", "history"):
        assert getattr(loaded, name) == getattr(original, name)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_round_trip(tmp_path, extension):
    path = tmp_path / f"Ärger map{extension.upper()}"
    with_everything().save(path, "kT/e", 310)
    assert_same_map(PotentialMap.load(path), with_everything())
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("extension", [".dx", ".mrc", ".cube", ".npz"])
def test_version_1_still_loads(extension):
    assert_same_map(PotentialMap.load(SAMPLES / f"version1{extension}"), with_everything())


def test_npz_keeps_errors():
    loaded, original = PotentialMap.load(SAMPLES / "version1.npz"), with_everything()
    assert_allclose(loaded.standard_error, original.standard_error, rtol=1e-9)
    for axis in "xyz":
        assert_allclose(loaded.profile_error(axis), original.profile_error(axis), rtol=1e-9)
    assert loaded.convergence().block_correlation == pytest.approx(original.convergence().block_correlation)


def test_npz_of_a_merge_is_exact(tmp_path):
    rng = np.random.default_rng(0)
    merged = PotentialMap.merge(from_blocks(rng.normal(size=(4, 2, 3, 4))) for _ in range(2))
    merged.save(tmp_path / "map.npz")
    loaded = PotentialMap.load(tmp_path / "map.npz")
    assert_array_equal(loaded.values, merged.values)
    assert_array_equal(loaded.standard_error, merged.standard_error)
    assert loaded.convergence() == merged.convergence()


@pytest.mark.parametrize(
    ("units", "temperature", "expected"),
    [
        ("kT/e", 300, 38.6817),
        ("kT/e", 310, 37.4339),
        ("V", 300, 1),
        ("mV", 300, 1000),
        ("kJ/mol/e", 300, 96.4853),
        ("kcal/mol/e", 300, 23.0605),
        ("e/A", 300, 1 / 14.39965),
    ],
)
def test_one_volt_in_each_unit(tmp_path, units, temperature, expected):
    tabulate(lambda points: np.full(points.shape[:3], 96.485332)).save(tmp_path / "map.dx", units, temperature)
    assert_allclose(gridData.Grid(tmp_path / "map.dx").grid, expected, rtol=1e-5)
    assert_allclose(PotentialMap.load(tmp_path / "map.dx").values, 96.485332, rtol=1e-6)


@pytest.mark.parametrize("origin", ORIGINS)
@pytest.mark.parametrize("extension", [".dx", ".dx.gz", ".mrc"])
def test_griddata_finds_the_charge(tmp_path, extension, origin):
    one_charge(ORIGINS[origin]).save(tmp_path / f"map{extension}", "e/A")
    grid = gridData.Grid(str(tmp_path / f"map{extension}"))
    assert_shows_charge(grid.grid, grid.origin, grid.delta)


@pytest.mark.parametrize(("extension", "origin"), [(".ccp4", "on the lattice"), (".mrc", "off the lattice")])
def test_gemmi_finds_the_charge(tmp_path, extension, origin):
    path = str(tmp_path / f"map{extension}")
    one_charge(ORIGINS[origin]).save(path, "e/A")
    assert mrcfile.validate(path)
    file = gemmi.read_ccp4_map(path)
    spacing = np.array(file.grid.unit_cell.parameters[:3]) / [file.header_i32(word) for word in (8, 9, 10)]
    start = np.array([file.header_i32(word) for word in (5, 6, 7)])
    shift = np.array([file.header_float(word) for word in (50, 51, 52)])
    assert start.any() != shift.any()
    assert_shows_charge(file.grid.array, start * spacing + shift, spacing)


def test_ccp4_off_the_lattice_warns(tmp_path):
    with pytest.warns(PotentialMapWarning, match="PyMOL will misplace"):
        one_charge(ORIGINS["off the lattice"]).save(tmp_path / "map.ccp4")


def test_cube_obeys_coulombs_law(tmp_path):
    one_charge(ORIGINS["off the lattice"]).save(tmp_path / "map.cube", "e/A")
    lines = (tmp_path / "map.cube").read_text("utf-8").splitlines()
    table = np.loadtxt(lines[2:6])
    assert [len(line.split()) for line in lines[7:11]] == [6, 2, 6, 2]
    values = np.array(" ".join(lines[7:]).split(), float).reshape(table[1:, 0].astype(int))
    assert_shows_charge(values, table[0, 1:] * 0.529177211, np.diag(table[1:, 1:]) * 0.529177211)


@needs_vmd
def test_vmd_finds_the_charge(tmp_path):
    cases = [(origin, extension) for origin in ORIGINS.values() for extension in ("dx", "mrc", "cube")]
    cases.append((ORIGINS["on the lattice"], "ccp4"))
    shape, probes = np.array([13, 10, 8]), np.array([[1, 2, 1], [10, 7, 5], [4, 6, 2]])
    script, expected = [], []
    for index, (origin, extension) in enumerate(cases):
        source = one_charge(origin)
        source.save(tmp_path / f"{index}.{extension}", "e/A", comment="long " * 1000)
        expected.append(0.1 / np.linalg.norm(source.origin + probes * source.spacing - CHARGE, axis=1))
        # VMD stretches every cube file by half a step at each end.
        steps = probes * shape / (shape - 1) - 0.5 if extension == "cube" else probes
        atoms = " ".join("{{{} {} {}}}".format(*point) for point in 10 * (source.origin + steps * source.spacing))
        script += [
            f"mol new atoms 3; animate dup top; set all [atomselect top all]; $all set {{x y z}} {{{atoms}}}",
            f"mol addfile {index}.{extension} waitfor all",
            'puts "READ [$all get interpvol0]"',
        ]
    (tmp_path / "read.tcl").write_text("\n".join([*script, "quit", ""]))
    command = ["vmd", "-dispdev", "text", "-e", "read.tcl"]
    output = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, encoding="utf-8", timeout=120).stdout
    read = [line.split()[1:] for line in output.splitlines() if line.startswith("READ")]
    assert_allclose(np.array(read, float), expected, rtol=1e-4)


def test_dx_layout_and_comment(tmp_path):
    source = one_charge()
    source.values[0, 0, 0] = 1e-60
    source.save(tmp_path / "map.dx", comment="two\nlines\r; units=V \u2028 Å \udcff")
    lines = (tmp_path / "map.dx").read_text("ascii").splitlines()
    body = [line for line in lines if not line.startswith("#")]
    assert lines[-len(body) :] == body
    assert body[0] == "object 1 class gridpositions counts 13 10 8"
    assert body[6] == "object 3 class array type double rank 0 items 1040 data follows"
    assert [len(line.split(" ")) for line in body[7:-5]] == [3] * 346 + [2]
    assert_allclose(PotentialMap.load(tmp_path / "map.dx").values, source.values, rtol=1e-6, atol=1e-50)
    assert float(body[7].split()[0]) == 0


@pytest.mark.parametrize("extension", [".dx", ".cube"])
def test_text_in_several_chunks(tmp_path, extension):
    source = tabulate(lambda points: np.sin(points @ [3, 50, 700]), shape=(70, 61, 65))
    source.save(tmp_path / f"map{extension}")
    assert_allclose(PotentialMap.load(tmp_path / f"map{extension}").values, source.values, rtol=1e-6)


@pytest.mark.parametrize("extension", [".mrc", ".cube"])
def test_long_notes_are_cut_but_settings_are_not(tmp_path, extension):
    source = with_everything()
    source.warnings, source.history = ("w" * 2000,), ("h" * 2000,)
    source.save(tmp_path / f"map{extension}")
    loaded = PotentialMap.load(tmp_path / f"map{extension}")
    assert loaded.settings == source.settings
    assert loaded.history[0].startswith("hhh")


def foreign_dx(comment, data_type="double", gap=" "):
    return f"""{comment}
object 1 class gridpositions counts 1 2 2
origin -1.0e+01 2 3.5
delta 0.5 0 0
delta 0 1 0
delta 0.000000e+00 0.000000e+00 2.000000e+00
object 2 class gridconnections counts 1 2 2
object 3 class array type {data_type} rank 0 items 4 data follows
1{gap}2.0e+00{gap}-3{gap}
4
"""


APBS = foreign_dx("# Data from APBS 3.4.1\n# \n# POTENTIAL (kT/e)\n# ") + 'attribute "dep" string "positions"\n'


@pytest.mark.parametrize(
    ("contents", "temperature"),
    [
        (APBS.encode(), 300),
        (b"\xef\xbb\xbf" + APBS.replace("\n", "\r\n").encode(), 300),
        (APBS.replace("\n", "\r").encode(), 300),
        (gzip.compress(APBS.encode()), 300),
        (foreign_dx("# PME potential (kT/e, T=310K)", '"double"', "\t").encode() + b'\nobject "x" class field', 310),
    ],
    ids=["APBS", "Windows", "old Mac", "gzipped without the extension", "VMD"],
)
def test_dx_from_other_programs(tmp_path, contents, temperature):
    (tmp_path / "map.dx").write_bytes(contents)
    loaded = PotentialMap.load(tmp_path / "map.dx")
    assert_allclose(loaded.values, np.array([[[1, 2], [-3, 4]]]) * KT * temperature / 300)
    assert_allclose([loaded.origin, loaded.spacing], [[-1, 0.2, 0.35], [0.05, 0.1, 0.2]])


def test_unstated_unit(tmp_path):
    (tmp_path / "map.dx").write_text(foreign_dx("# no word of units"))
    with pytest.warns(PotentialMapWarning, match="assuming kT/e at 300 K"):
        assert PotentialMap.load(tmp_path / "map.dx").values[0, 0, 0] == pytest.approx(KT)
    assert PotentialMap.load(tmp_path / "map.dx", "kcal/mol/e").values[0, 0, 0] == pytest.approx(4.184)


def test_mrc_with_permuted_axes(tmp_path):
    source = one_charge()
    with mrcfile.new(tmp_path / "map.ccp4", source.values.transpose(0, 2, 1).astype(np.float32)) as file:
        head = file.header
        head.mapc, head.mapr, head.maps = 2, 3, 1
        head.nxstart, head.nystart, head.nzstart = -6, 7, 2
        head.mx, head.my, head.mz, head.cella = 20, 20, 20, (10, 14, 22)
    loaded = PotentialMap.load(tmp_path / "map.ccp4", "kJ/mol/e")
    assert_shows_charge(loaded.values / 1389.35457644, 10 * loaded.origin, 10 * loaded.spacing)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\n4\n", "\n", "truncated: it has 3 values"),
        ("\n4\n", "\n4 5\n", "it has 5 values"),
        ("\n4\n", "\n4,5\n", "line 13: '4,5' is not a number"),
        ("\n4\n", "\nnan\n", "not finite"),
        ("delta 0 1 0", "delta 0.2 1 0", "orthogonal"),
        ("delta 0 1 0", "delta 0 -1 0", "spacing must be positive"),
        ("delta 0 1 0\n", "", "three 'delta' lines"),
        ("2 3.5", "2", "line 6: 'origin'"),
        ("positions counts 1 2 2", "positions counts 9999 9999 9999", "outside the limits"),
        ("data follows", "binary data follows", "as text"),
        ("# Data from", "# openmm-potmap=2\n#", "version 2"),
        ("# Data from", "# openmm-potmap=1\n#", "header is damaged"),
    ],
)
def test_bad_dx_is_refused(tmp_path, old, new, cause):
    (tmp_path / "bad.dx").write_text(APBS.replace(old, new))
    with pytest.raises(ValueError, match=f"bad.dx: .*{cause}"):
        PotentialMap.load(tmp_path / "bad.dx")


@pytest.mark.parametrize("extension", [".dx", ".dx.gz", ".mrc", ".cube", ".npz"])
def test_no_truncation_gives_another_map(tmp_path, extension):
    path = tmp_path / f"cut{extension}"
    with_everything().save(path)
    contents = path.read_bytes()
    for length in [*range(0, len(contents), 37), *range(len(contents) - 180, len(contents))]:
        path.write_bytes(contents[:length])
        try:
            loaded = PotentialMap.load(path)
        except ValueError as error:
            assert str(error).startswith(str(path))
        else:
            assert extension in (".dx", ".cube")  # Only the trailer or the last line end is missing.
            assert_same_map(loaded, with_everything())


def test_foreign_newer_and_damaged_npz(tmp_path):
    path = tmp_path / "map.npz"
    np.savez(path, values=np.zeros((2, 2, 2)))
    with pytest.raises(ValueError, match="not written by"):
        PotentialMap.load(path)
    np.savez(path, description=json.dumps({"format": "openmm-potmap", "version": 2}))
    with pytest.raises(ValueError, match="version 2"):
        PotentialMap.load(path)
    one_charge().save(path)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    with pytest.raises(ValueError, match="damaged"):
        PotentialMap.load(path)


@pytest.mark.parametrize("extension", [".dx", ".dx.gz", ".mrc", ".cube", ".npz"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path, extension):
    path, source = tmp_path / f"map{extension}", one_charge()
    path.write_text("old")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            source.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(path))
    assert path.read_text("utf-8") == "old"
    assert os.listdir(tmp_path) == [path.name]


def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real.dx").touch(0o640)
    (tmp_path / "link.dx").symlink_to("real.dx")
    one_charge().save(tmp_path / "link.dx")
    assert (tmp_path / "link.dx").is_symlink()
    assert (tmp_path / "real.dx").stat().st_mode & 0o777 == 0o640
    assert PotentialMap.load(tmp_path / "real.dx").shape == (13, 10, 8)


@pytest.mark.parametrize("action", [check_output, one_charge().save], ids=["check", "save"])
def test_bad_outputs(tmp_path, action):
    (tmp_path / "folder.dx").mkdir()
    with pytest.raises(ValueError, match=r"map\.xyz: unknown extension.*\.dx"):
        action(tmp_path / "map.xyz")
    with pytest.raises(ValueError, match="unknown unit 'volts'"):
        action(tmp_path / "map.dx", "volts")
    with pytest.raises(ValueError, match="temperature"):
        action(tmp_path / "map.dx", "kT/e", 0)
    with pytest.raises(FileNotFoundError, match=r"absent/map\.dx"):
        action(tmp_path / "absent" / "map.dx")
    with pytest.raises(IsADirectoryError):
        action(tmp_path / "folder.dx")
    assert os.listdir(tmp_path) == ["folder.dx"]
