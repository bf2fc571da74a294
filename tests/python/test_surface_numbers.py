"""Patches, cavities and the complementarity of an interface."""

import numpy as np
import pytest
from openmmpotmap import CutoffPotentialMap, study_surface
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.patches import find_patches, without_cavities
from openmmpotmap.analysis.surfaces import accessible_points
from spheres import kirkwood
from study_support import build, page_text, peptide, read_table, sample, summary_of, write_spheres

TABLES = {"summary.json", "surface.npz", "residues.csv", "patches.csv", "structure.pqr"}


@pytest.mark.parametrize("salt, level", [(0.15, 2), pytest.param(0, 3, marks=pytest.mark.long)])
def test_the_patches_of_kirkwoods_sphere(potmap, tmp_path, salt, level):
    """Two positive patches and a negative one, each over a charge."""
    positions, charges = np.array([[6.0, 0, 1], [-5, 3, 0], [0, -3, -5]]), np.array([5, 4, -6])
    rows = [("A", (0, 0, 0), 0, 10), *(("A", *row, 0) for row in zip(positions, charges, strict=True))]
    write_spheres(tmp_path / "ball.pqr", rows)
    options = "--salt", salt, "--patch-level", level, "--linear", "--no-pictures"
    assert potmap("surface", "ball.pqr", "-o", "out", *options).code == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == TABLES

    # Rings of equal area, far finer than the program's points.
    heights, angles = np.meshgrid((np.arange(120) + 0.5) / 60 - 1, np.arange(150) * 2 * np.pi / 150)
    rings = np.sqrt(1 - heights**2)
    points = 1.14 * np.stack([rings * np.cos(angles), rings * np.sin(angles), heights], axis=-1).reshape(-1, 3)
    exact = kirkwood(points, positions / 10, charges, 1.0, salt)
    across = points @ (positions[0] - positions[1])
    is_first = (across > 0) | (exact[np.abs(across) < 0.2] > level).any()  # Without salt the two are joined.
    masks = [exact < -level, (exact > level) & is_first, (exact > level) & ~is_first]
    masks = sorted(filter(np.any, masks), key=lambda mask: -mask.sum())
    table, summary = read_table(tmp_path / "out" / "patches.csv"), summary_of(tmp_path / "out")
    areas = np.array([4 * np.pi * 11.4**2 * mask.mean() for mask in masks])
    print(f"areas in Å²: {table['area (A^2)'].round(1)}, exactly {areas.round(1)}")
    assert table["area (A^2)"] == pytest.approx(areas, rel=0.05)
    assert table["mean (kT/e)"] == pytest.approx([exact[mask].mean() for mask in masks], rel=0.03)
    for sign in "positive", "negative":
        own = table["area (A^2)"][np.array(table["sign"]) == sign]
        assert (summary[f"{sign}_area"], summary[f"largest_{sign}_patch"]) == pytest.approx((own.sum(), own.max()))
    assert [patch["area"] for patch in summary["patches"]] == pytest.approx(table["area (A^2)"])


def test_the_error_of_a_patch_is_its_scatter_between_runs():
    points, random = accessible_points(np.zeros((1, 3)), np.ones(1)), np.random.default_rng(0)
    found = []
    for _ in range(40):
        series = 4 * points.positions[:, 2] + random.normal(0, 0.5, (20, 1))
        patches = find_patches(points, Estimate.of_series(series, np.ones(20)), 2)
        found.append((patches.areas[patches.signs > 0][0], patches.area_errors[patches.signs > 0][0]))
    areas, errors = np.transpose(found)
    # A cap of height h has the area 2πRh, and the shift of the level moves h by a quarter of itself.
    assert errors.mean() == pytest.approx(2 * np.pi * 1.14 * 0.5 / 4 / np.sqrt(20), rel=0.15)
    assert areas.std() == pytest.approx(errors.mean(), rel=0.3)


def test_a_closed_cavity_is_no_surface_but_a_second_body_is():
    shell = accessible_points(np.zeros((1, 3)), np.array([0.56])).positions[::25]
    positions = np.concatenate([shell, [[3, 0, 0]]])
    points = accessible_points(positions, np.full(len(positions), 0.17))
    outside = without_cavities(points, positions)
    is_inner = np.linalg.norm(points.positions, axis=1) < 0.7
    assert points.areas[is_inner].sum() > 1 and np.array_equal(outside.positions, points.positions[~is_inner])


def test_the_highest_residue_of_an_enzyme_is_not_in_a_cavity(shared_data, tmp_path):
    result = study_surface(shared_data / "structures" / "5h73.pdb.gz", platform="CPU")
    for cavities in False, True:
        assert ("Highest: THR 360" in result.report(tmp_path, pictures=False, cavities=cavities).answers) == cavities


def test_trastuzumab_has_the_patches_of_pep_patch(shared_data, tmp_path):
    with open(shared_data / "structures" / "trastuzumab-apbs-patches.csv") as file:
        theirs = [line.split(",") for line in file][1:3]
    path = shared_data / "structures" / "trastuzumab.pdb.gz"
    study_surface(path, salt=0.1, linear=True, temperature=298.15, platform="CPU").report(tmp_path, pictures=False)
    for patch, row in zip(summary_of(tmp_path)["patches"], theirs, strict=False):
        assert patch["area"] == pytest.approx(100 * float(row[3]), rel=0.15)
        assert patch["residues"][0].replace(" ", "") == row[-1].strip()


def test_tables_alone_replace_a_page_and_a_page_replaces_them(potmap, tmp_path):
    write_spheres(tmp_path / "ball.pqr", [("A", (0, 0, 0), 4, 5)])
    command = "surface", "ball.pqr", "-o", "out", "--method", "screened", "--salt", 0
    assert potmap(*command, "--no-pictures").code == potmap(*command).code == 0
    assert "numbered by their area" in page_text(tmp_path / "out")
    (tmp_path / "out" / "surface.pml").write_text("mine")
    study_surface("ball.pqr", method="screened", salt=0).report("out", pictures=False)
    assert {path.name for path in (tmp_path / "out").iterdir()} == TABLES | {"surface.pml"}
    (tmp_path / "out" / "patches.csv").write_text("mine")
    assert "patches.csv" in potmap.refusal(*command, "--no-pictures")
    assert "--patch-level" in potmap.refusal(*command, "--patch-level", 0)


def slabs(sign):
    """Two plates that face each other, with stripes of charge. The second's are the first's times `sign`."""
    places = [(3.0 * x, 3.0 * y) for x in range(4) for y in range(3)]
    plates = ("A", 0.0, 1), ("B", 4.4, sign)
    return [(chain, (x, y, z), factor * (0.5 - (x > 4)), 2) for chain, z, factor in plates for x, y in places]


def test_opposite_charges_are_complementary_and_like_ones_are_not(potmap, tmp_path):
    for sign, more in (-1, ()), (1, ["--no-pictures"]):
        write_spheres(tmp_path / "a.pqr", slabs(sign))
        options = "--solute", "all", "--interface", "index 0:11", "index 12:23"
        assert potmap("surface", "a.pqr", "-o", sign, *options, *more).code == 0
        summary = summary_of(tmp_path / str(sign))
        assert -sign * summary["complementarity"] > 0.85 and 150 < summary["buried_area"] < 500
    assert (tmp_path / "-1" / "interface.png").exists() and "McCoy" in page_text(tmp_path / "-1")


def test_an_interface_in_a_run_has_an_error(tmp_path):
    residues, one = peptide()
    topology, charges = build(residues * 2)
    positions = np.concatenate([one, one * [-1, 1, -1] + [3.3, 0, 1.6]])
    frames = positions + np.random.default_rng(0).normal(0, 0.01, (4, 40, 3))
    force = CutoffPotentialMap.forSurface(topology, positions, interface=(range(20), range(20, 40)))
    force, context = sample(force, topology, charges, frames)
    force.getMap(context).report(tmp_path, pictures=False)
    summary = summary_of(tmp_path)
    assert summary["complementarity"] > 0.5 and 0 < summary["errors"]["complementarity"] < 0.1


@pytest.mark.parametrize(
    "options, words",
    [
        (["index 0:12", "index 12:23"], "1 atoms in common"),
        (["index 0", "index 23"], "7.7 Å apart"),
        (["index 0", "index 23", "--method", "screened"], "Poisson–Boltzmann"),
        (["index 0", "index 23", "--solute", "index 0:11"], "second partner of --interface has no atom"),
    ],
)
def test_bad_partners(potmap, tmp_path, options, words):
    write_spheres(tmp_path / "a.pqr", slabs(1))
    assert words in potmap.refusal("surface", "a.pqr", "-o", "out", "--solute", "all", "--interface", *options)
