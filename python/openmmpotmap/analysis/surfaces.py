"""The surfaces of a set of spheres: points that a water molecule can reach, and the mesh that it would roll over."""

import warnings
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
from scipy import ndimage, spatial

from openmmpotmap._types import Array, Indices

PROBE_RADIUS = 0.14  # nm, of water
_POINTS_PER_ATOM = 100
_FINEST_STEP = 0.04  # nm
_MOST_VOXELS = 2_000_000
_SHADOW_RANGE = 0.35  # nm


@dataclass(frozen=True, eq=False)
class AccessiblePoints:
    """Evenly spread points, each with the atom that it belongs to and the area in nm² that it stands for."""

    positions: Array
    atoms: Indices
    areas: Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """A closed surface. Every array but `triangles` has one entry per vertex."""

    vertices: Array
    normals: Array  # Unit vectors that point out.
    triangles: Indices
    atoms: Indices  # The nearest atom.
    openness: Array  # From 0 at the bottom of a deep cleft to 1 on a knob.


def accessible_points(positions: Array, radii: Array, distance: float = PROBE_RADIUS) -> AccessiblePoints:
    """The points that lie `distance` outside one atom and no closer to any other, after Shrake and Rupley."""
    atoms = np.flatnonzero(radii > 0)
    reach = radii + distance
    directions = _spread_directions(_POINTS_PER_ATOM)
    neighbours = spatial.KDTree(positions[atoms]).query_ball_point(positions[atoms], reach[atoms] + reach.max())
    is_free = np.empty((len(atoms), len(directions)), dtype=bool)
    for row, atom in enumerate(atoms):
        others = atoms[neighbours[row]]
        offsets = positions[others] - positions[atom]
        # |R u - offset|² < R'², expanded so that all directions u take one product. The margin spares the atom itself.
        bounds = (reach[atom] ** 2 + (offsets**2).sum(axis=1) - reach[others] ** 2) / (2 * reach[atom])
        is_free[row] = (directions @ offsets.T <= bounds + 1e-9).all(axis=1)
    rows, columns = np.nonzero(is_free)
    owners = atoms[rows]
    points = positions[owners] + reach[owners, None] * directions[columns]
    return AccessiblePoints(points, owners, 4 * np.pi * reach[owners] ** 2 / len(directions))


def molecular_surface(positions: Array, radii: Array) -> Mesh:
    """The solvent-excluded surface: what lies one probe radius inside the accessible one. Cavities are filled."""
    from skimage.measure import marching_cubes

    atoms = np.flatnonzero(radii > 0)
    centers, reach = positions[atoms], radii[atoms] + PROBE_RADIUS
    extent = np.ptp(centers, axis=0) + 2 * reach.max()
    step = max(_FINEST_STEP, float(extent.prod() / _MOST_VOXELS) ** (1 / 3))
    origin = centers.min(axis=0) - reach.max() - 3 * step
    is_inside = _fill_spheres((centers - origin) / step, reach / step, np.ceil(extent / step).astype(int) + 7)
    regions, _ = ndimage.label(~is_inside)
    is_inside = regions != regions[0, 0, 0]

    # Distances run to the centre of the nearest outer voxel, which lies about a third of a step beyond the surface.
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(is_inside).astype(np.float32), 1.0)
    level = min(PROBE_RADIUS / step + 1 / 3, float(depth.max()) / 2)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's, about scikit-image's code.
        steps, triangles, normals, _ = marching_cubes(depth, level)  # type: ignore[no-untyped-call]

    body = (depth > level)[::2, ::2, ::2].astype(np.float32)
    crowding = ndimage.gaussian_filter(body, _SHADOW_RANGE / (2 * step), mode="constant")
    around = ndimage.map_coordinates(crowding, (steps + normals * PROBE_RADIUS / step).T / 2, order=1)
    vertices = origin + steps.astype(np.float64) * step
    nearest = atoms[spatial.KDTree(centers).query(vertices)[1]]
    return Mesh(
        vertices, normals.astype(np.float64), triangles.astype(np.intp), nearest, np.clip(1.3 - 1.8 * around, 0, 1)
    )


def principal_frame(positions: Array) -> Array:
    """A rotation whose rows are the longest, middle and shortest axes of the points. It never mirrors."""
    centered = positions - positions.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1].T[::-1]
    return np.array([axes[0], axes[1], np.cross(axes[0], axes[1])])


def _spread_directions(count: int) -> Array:
    """Unit vectors on a golden-angle spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    rings = np.sqrt(1 - heights**2)
    return np.column_stack([rings * np.cos(angles), rings * np.sin(angles), heights])


def _fill_spheres(centers: Array, radii: Array, shape: Indices) -> npt.NDArray[np.bool_]:
    """The voxels inside any sphere. Lengths are in steps."""
    is_inside = np.zeros(shape, dtype=bool)
    lows, highs = np.ceil(centers - radii[:, None]).astype(int), np.floor(centers + radii[:, None]).astype(int) + 1
    for center, radius, low, high in zip(centers, radii, lows, highs, strict=True):
        x, y, z = ((np.arange(low[axis], high[axis]) - center[axis]) ** 2 for axis in range(3))
        is_inside[tuple(map(slice, low, high))] |= x[:, None, None] + y[:, None] + z <= radius**2
    return is_inside
