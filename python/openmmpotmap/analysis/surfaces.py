"""The surfaces of a set of spheres: points that a water molecule can reach, and the mesh that it would roll over."""

import warnings
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
from scipy import ndimage, spatial

from openmmpotmap._types import Array, Indices

PROBE_RADIUS = 0.14  # nm, of water
_POINTS_PER_ATOM, _FEWEST_POINTS = (100, 4000), 100_000  # A few spheres get more each, to resolve their patches.
_POINTS_IN_BATCH = 20_000
_VOXELS_IN_BATCH = 1_000_000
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

    @property
    def probes(self) -> Array:
        """The centre of a water molecule that touches each vertex."""
        return self.vertices + PROBE_RADIUS * self.normals


def accessible_points(positions: Array, radii: Array, distance: float = PROBE_RADIUS) -> AccessiblePoints:
    """The points that lie `distance` outside one atom and no closer to any other, after Shrake and Rupley.

    They turn with the atoms.
    """
    atoms = np.flatnonzero(radii > 0)
    centers, reach = positions[atoms], radii[atoms] + distance
    count = int(np.clip(_FEWEST_POINTS // len(atoms), *_POINTS_PER_ATOM))
    directions = _spread_directions(count) @ _own_axes(centers)
    tree = spatial.KDTree(centers)
    is_free = np.empty((len(atoms), count), dtype=bool)
    # Batches in the tree's order are compact, which makes the search for their neighbours quick.
    for batch in np.array_split(tree.indices, -(-len(atoms) * count // _POINTS_IN_BATCH)):
        pairs = spatial.KDTree(centers[batch]).sparse_distance_matrix(
            tree, reach[batch].max() + reach.max(), output_type="ndarray"
        )
        pairs = pairs[pairs["v"] < reach[batch][pairs["i"]] + reach[pairs["j"]]]
        pairs = pairs[np.argsort(pairs["i"].astype(np.uint16), kind="stable")]
        own, other = batch[pairs["i"]], pairs["j"]
        # |R u - offset|² < R'², expanded so that all directions u take one product. The margin spares the atom itself.
        bounds = (reach[own] ** 2 + pairs["v"] ** 2 - reach[other] ** 2) / (2 * reach[own]) + 1e-6
        planes = np.column_stack([centers[other] - centers[own], bounds]).astype(np.float32)
        is_buried = planes @ np.vstack([directions.T, -np.ones(count)]).astype(np.float32) > 0
        firsts = np.searchsorted(pairs["i"], np.arange(len(batch)))
        is_free[batch] = ~np.unpackbits(np.bitwise_or.reduceat(np.packbits(is_buried, 1), firsts), 1, count).view(bool)
    rows, columns = np.nonzero(is_free)
    points = centers[rows] + reach[rows, None] * directions[columns]
    return AccessiblePoints(points, atoms[rows], 4 * np.pi * reach[rows] ** 2 / count)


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
    depth = ndimage.gaussian_filter(_depths(is_inside), 1.0)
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


def _depths(is_inside: npt.NDArray[np.bool_]) -> npt.NDArray[np.float32]:
    """From each voxel to the nearest outer one. SciPy's own distances take several times the memory."""
    nearest = ndimage.distance_transform_edt(is_inside, return_distances=False, return_indices=True)
    for axis in range(3):
        nearest[axis] -= np.indices(is_inside.shape, np.int32, sparse=True)[axis]
    depths: npt.NDArray[np.float32] = np.sqrt(np.einsum("a...,a...->...", nearest, nearest), dtype=np.float32)
    return depths


def _own_axes(positions: Array) -> Array:
    """Orthogonal unit vectors as rows, which the first, the middle and the last of the points fix."""
    marks = positions[[0, len(positions) // 2, -1]] - positions.mean(axis=0)
    axes, sizes = np.linalg.qr(marks.T)
    first, second = axes.T[:2] * np.where(sizes.diagonal()[:2, None] < 0, -1, 1)
    return np.array([first, second, np.cross(first, second)])


def _spread_directions(count: int) -> Array:
    """Unit vectors on a golden-angle spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    rings = np.sqrt(1 - heights**2)
    return np.column_stack([rings * np.cos(angles), rings * np.sin(angles), heights])


def _fill_spheres(centers: Array, radii: Array, shape: Indices) -> npt.NDArray[np.bool_]:
    """The voxels inside any sphere. Lengths are in steps."""
    is_inside = np.zeros(shape, dtype=bool)
    lows = np.ceil(centers - radii[:, None]).astype(int)
    widths = (2 * radii).astype(int) + 1
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    for width in np.unique(widths).tolist():
        members, steps = np.flatnonzero(widths == width), np.arange(width)
        cube = (np.indices((width,) * 3).reshape(3, -1).T @ strides).astype(np.int32)
        for batch in np.array_split(members, min(-(-len(members) * width**3 // _VOXELS_IN_BATCH), len(members))):
            x, y, z = ((lows[batch] - centers[batch]).T[:, :, None] + steps).astype(np.float32) ** 2
            is_in = (x[:, :, None] + y[:, None])[..., None] <= (radii[batch, None] ** 2 - z)[:, None, None]
            voxels = (lows[batch] @ strides).astype(np.int32)[:, None] + cube
            is_inside.reshape(-1)[voxels[is_in.reshape(len(batch), -1)]] = True
    return is_inside
