"""Surfaces of spheres and the solvent's potential, against closed forms."""

from pathlib import Path

import numpy as np
import pytest
from openmm import app
from openmmpotmap.analysis.solvent import Screening, debye_length, find_bulk, water_weighted
from openmmpotmap.analysis.surfaces import accessible_points, molecular_surface
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import erfc
from study_support import K

PAIR, RADII = np.array([[1.0, 2, 3], [1.3, 2, 3], [1.15, 2.2, 3]]), np.array([0.2, 0.2, 0])


def test_accessible_area_of_two_overlapping_spheres():
    points = accessible_points(PAIR, RADII)
    assert points.areas.sum() == pytest.approx(4 * np.pi * 0.34 * (0.34 + 0.15), rel=0.02)
    assert np.linalg.norm(points.positions[:, None] - PAIR[:2], axis=2).min(axis=1) == pytest.approx(0.34)


def test_accessible_points_are_all_the_free_ones_and_turn_with_the_atoms():
    rng = np.random.default_rng(0)
    positions, radii = rng.uniform(0, 3, (1500, 3)), rng.choice([0, 0.06, 0.19], 1500)
    points = accessible_points(positions, radii)
    gaps = cdist(points.positions, positions[radii > 0]) - radii[radii > 0] - 0.14
    assert np.abs(gaps.min(axis=1)).max() < 1e-5
    directions = rng.normal(size=(1500, 12, 3))
    trials = (
        positions[:, None] + (radii + 0.14)[:, None, None] * directions / np.linalg.norm(directions, axis=2)[..., None]
    )
    is_free = (cdist(trials.reshape(-1, 3), positions[radii > 0]) > radii[radii > 0] + 0.13999).all(axis=1)
    area = 4 * np.pi * (radii + 0.14) ** 2 * (radii > 0) @ is_free.reshape(1500, 12).mean(axis=1)
    assert points.areas.sum() == pytest.approx(area, rel=0.08)

    turn = Rotation.random(rng=1).as_matrix()
    turned = accessible_points(positions @ turn.T + 7, radii)
    np.testing.assert_allclose(turned.positions, points.positions @ turn.T + 7, atol=1e-9)


def test_a_probe_on_the_molecular_surface_touches_the_atoms():
    mesh = molecular_surface(PAIR, RADII)
    probes = mesh.vertices + 0.14 * mesh.normals
    gaps = np.abs(np.linalg.norm(probes[:, None] - PAIR[:2], axis=2).min(axis=1) - 0.34)
    assert np.median(gaps) < 0.005 and gaps.max() < 0.03
    assert np.array_equal(mesh.atoms, mesh.vertices[:, 0] > 1.15)
    assert len(mesh.vertices) - len(mesh.triangles) / 2 == 2  # Closed, and without a handle.


@pytest.mark.parametrize("salt", [0, 0.15, 1])
def test_screening_of_a_gaussian_charge(salt):
    shape, spacing, sigma = (24, 20, 30), np.full(3, 0.1), 0.1
    r = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) * spacing - [0.63, 0.71, 0.68], axis=-1)
    length = debye_length(salt)
    kappa = 1 / length if salt else 0
    assert length == pytest.approx(0.305 / np.sqrt(salt) if salt else 0, rel=0.005)
    terms = [np.exp(sign * kappa * r) * erfc((kappa * sigma + sign * r / sigma) / np.sqrt(2)) for sign in (-1, 1)]
    exact = K / 78.5 * np.exp((kappa * sigma) ** 2 / 2) * (terms[0] - terms[1]) / (2 * r)
    density = np.exp(-(r**2) / (2 * sigma**2)) / (2 * np.pi * sigma**2) ** 1.5
    assert Screening(shape, spacing, length)(density) == pytest.approx(exact, abs=2e-3 * exact.max())


def test_water_weighting_ignores_the_potential_where_there_is_no_water():
    spacing = np.full(3, 0.1)
    r = np.linalg.norm((np.moveaxis(np.indices((50, 50, 50)), 0, -1) - 25) * spacing, axis=-1)
    water = 33.0 * (r > 1.2)
    potential = np.where(r > 1.2, -70 - 5 * (r < 2), 1000)
    weighted = water_weighted(potential, water, find_bulk(water, spacing, False), spacing, 0.15, False)
    assert weighted[(r > 1.1) & (r < 1.3)] == pytest.approx(-5, abs=0.01)
    assert weighted[(r > 2.7) | (r < 0.4)] == pytest.approx(0, abs=0.01)
    with pytest.raises(ValueError, match="does not reach bulk water"):
        find_bulk(water[16:34, 16:34, 16:34], spacing, False)


def test_the_grain_of_the_water_counts_independent_frames():
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip3p.pdb"))
    offsets = (np.arange(30) * 0.1 - pdb.getPositions(True)._value[::3, :, None] + 1.5) % 3 - 1.5
    weights = np.exp(-(offsets**2) / 0.02) / np.sqrt(0.02 * np.pi)
    frame = np.einsum("ai,aj,ak->ijk", *weights.swapaxes(0, 1), optimize=True)
    shifts = np.random.default_rng(0).integers(0, 30, (100, 3))
    for count in 1, 100:
        mean = np.mean([np.roll(frame, shift, (0, 1, 2)) for shift in shifts[:count]], axis=0)
        assert find_bulk(mean, np.full(3, 0.1), True).arrangements == pytest.approx(count, rel=0.25)
