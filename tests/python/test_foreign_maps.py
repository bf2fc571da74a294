"""Maps from and for other programs: their units, their numbers and their headers."""

import struct

import mrcfile
import numpy as np
import pytest
from numpy.testing import assert_allclose
from openmmpotmap import PotentialMap, PotentialMapWarning

HARTREE = 2625.49964  # kJ/mol
VALUES = np.arange(120, dtype=np.float32).reshape(4, 5, 6)


def write_cube(path, title, numbers):
    rows = ["1 0.0 0.0 0.0", "1 1.0 0.0 0.0", "2 0.0 1.0 0.0", "3 0.0 0.0 1.0", "8 8.0 0.0 0.0 0.0"]
    path.write_text("\n".join(["water", title, *rows, numbers, ""]))
    return path


def write_mrc(path, patches=(), dtype="<f4"):
    """A map with steps of 1 Å, whose header then has bytes replaced, by the number of their first word."""
    with mrcfile.new(path, VALUES.T.astype(dtype)) as file:
        file.voxel_size = 1.0
    contents = bytearray(path.read_bytes())
    for word, data in dict(patches).items():
        contents[4 * (word - 1) : 4 * (word - 1) + len(data)] = data
    path.write_bytes(contents)
    return path


def test_cubes_in_atomic_units(tmp_path):
    path, numbers = tmp_path / "esp.cube", " 1.00000E-02" * 6
    assert_allclose(PotentialMap.load(write_cube(path, "", numbers), "hartree/e").values, HARTREE / 100)
    with pytest.warns(PotentialMapWarning, match="assuming kT/e.*quantum chemistry programs write hartree/e"):
        PotentialMap.load(path)
    assert_allclose(PotentialMap.load(write_cube(path, "Property: ESP [Eh/e]", numbers)).values, HARTREE / 100)
    write_cube(path, " Electrostatic potential from Total SCF Density", numbers)
    with pytest.warns(PotentialMapWarning, match="assuming hartree/e"):
        assert_allclose(PotentialMap.load(path).values, HARTREE / 100)


@pytest.mark.parametrize(
    "numbers",
    [
        "  0.10000E+01  0.25000E+00  0.41000-101 -0.27000-120  0.50000E+00 -0.20000E+01",
        "  0.10000D+01  0.25000d+00  0.41000-101 -0.27000-120  0.5D0 -.2D+01",
        " 1.00000E+00 2.50000E-01 4.10000-102-2.70000-121 5.00000E-01-2.00000E+00",
    ],
    ids=["no letter", "double precision", "touching columns"],
)
def test_fortran_numbers(tmp_path, numbers):
    loaded = PotentialMap.load(write_cube(tmp_path / "a.cube", "", numbers), "kJ/mol/e")
    assert_allclose(loaded.values.ravel(), [1, 0.25, 4.1e-102, -2.7e-121, 0.5, -2])


def test_a_cube_with_several_values_at_a_point_is_refused(tmp_path):
    with pytest.raises(ValueError, match="12 values for 1×2×3"):
        PotentialMap.load(write_cube(tmp_path / "a.cube", "", " 1.0" * 12), "V")


@pytest.mark.parametrize(
    ("patches", "origin"),
    [
        ({5: struct.pack("<3i", 3, -4, 5)}, (3, -4, 5)),
        ({50: struct.pack("<3f", 1.5, 2.5, -3.5)}, (1.5, 2.5, -3.5)),
        ({5: struct.pack("<3i", 3, -4, 5), 50: struct.pack("<3f", 3, -4, 5)}, (3, -4, 5)),
        ({25: struct.pack("<i12f", 1, *np.eye(3).flat, 12, -7, 31)}, (12, -7, 31)),
        ({25: struct.pack("<i12f", 0, *np.eye(3).flat, 12, -7, 31)}, (0, 0, 0)),
        ({53: bytes(8)}, (0, 0, 0)),
        ({14: bytes(12)}, (0, 0, 0)),
    ],
    ids=["start", "origin", "both", "PyMOL's translation", "unused translation", "no mark or stamp", "no angles"],
)
def test_headers_of_mrc_and_ccp4(tmp_path, patches, origin):
    loaded = PotentialMap.load(write_mrc(tmp_path / "a.ccp4", patches), "kJ/mol/e")
    assert_allclose(loaded.values, VALUES)
    assert_allclose([10 * loaded.origin, 10 * loaded.spacing], [origin, (1, 1, 1)])


@pytest.mark.parametrize("dtype", [">f4", "<i2", "<i1", "<f2"])
def test_other_kinds_of_number(tmp_path, dtype):
    assert_allclose(PotentialMap.load(write_mrc(tmp_path / "a.map", dtype=dtype), "kJ/mol/e").values, VALUES)


@pytest.mark.parametrize(
    ("patches", "cause"),
    [
        ({25: struct.pack("<i12f", 1, 0, 1, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0)}, "turns the map"),
        ({14: struct.pack("<3f", 90, 90, 120)}, "angles"),
        ({11: bytes(12)}, "no size"),
        ({17: struct.pack("<3i", 1, 1, 3)}, "not one real-valued volume"),
    ],
)
def test_headers_that_give_no_upright_grid(tmp_path, patches, cause):
    with pytest.raises(ValueError, match=rf"a\.ccp4: .*{cause}"):
        PotentialMap.load(write_mrc(tmp_path / "a.ccp4", patches), "V")


@pytest.mark.parametrize("origin", [(6, 6, 12), (-90, 0, 0.025), (0.1, 0.1, 0.1)])
def test_a_small_map_far_away_keeps_a_start_that_chimerax_believes(tmp_path, origin):
    PotentialMap(values=VALUES, origin=origin, spacing=[0.025] * 3).save(tmp_path / "a.ccp4")
    with mrcfile.open(tmp_path / "a.ccp4") as file:
        start, head = np.array(file.nstart.item()), file.header
        assert np.abs(start).max() < 10 * max(head.nx, head.ny, head.nz, head.mx, head.my, head.mz)
        assert_allclose(start * file.voxel_size.item(), 10 * np.array(origin), rtol=1e-6)
    assert_allclose(PotentialMap.load(tmp_path / "a.ccp4").origin, origin, rtol=1e-6)
