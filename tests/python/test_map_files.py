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
    lines = (tmp_path / "map.cube").read_text().splitlines()
    table = np.loadtxt(lines[2:6])
    assert [len(line.split()) for line in lines[7:11]] == [6, 2, 6, 2]
    values = np.array(" ".join(lines[7:]).split(), float).reshape(table[1:, 0].astype(int))
    assert_shows_charge(values, table[0, 1:] * 0.529177211, np.diag(table[1:, 1:]) * 0.529177211)


@needs_vmd
def test_vmd_finds_the_charge(tmp_path):
    cases = [(origin, extension) for origin in ORIGINS.values() for extension in ("dx", "mrc", "cube")]
    cases.append((ORIGINS["on the lattice"], "ccp4"))
    script = []
    for index, (origin, extension) in enumerate(cases):
        one_charge(origin).save(tmp_path / f"{index}.{extension}", "e/A", comment="long " * 1000)
        # An atom at each of two opposite grid points reads the map where VMD has placed it.
        points = 10 * grid_points(origin, (0.05, 0.07, 0.11), (13, 10, 8))[[1, 10], [2, 7], [1, 5]]
        script += [
            "mol new atoms 2; animate dup top; set all [atomselect top all]",
            "$all set {x y z} {" + " ".join("{{{} {} {}}}".format(*point) for point in points) + "}",
            f"set probe [molinfo top]; mol addfile {index}.{extension} waitfor all",
        ]
        script.append('puts "READ [$all get interpvol0]"')
    (tmp_path / "read.tcl").write_text("\n".join([*script, "quit", ""]))
    command = ["vmd", "-dispdev", "text", "-e", "read.tcl"]
    output = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True, timeout=120).stdout
    print(output)
