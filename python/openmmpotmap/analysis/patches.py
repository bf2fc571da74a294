"""Connected parts of the accessible surface: its cavities, and the patches beyond a level of the potential."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.surfaces import AccessiblePoints

# In the points' own spacings. With less, the seams between atoms break a surface up; with more, a patch jumps a row.
_LINK = 1.5
_SMALLEST_BODY = 0.01  # nm³; the probe's own volume
_RAMP = 0.2  # Of the level.


def find_links(points: AccessiblePoints) -> Indices:
    """The pairs of neighbouring points."""
    reach = _LINK * np.sqrt(points.areas)
    pairs = KDTree(points.positions).query_pairs(reach.max(), output_type="ndarray")
    lengths = np.linalg.norm(points.positions[pairs[:, 0]] - points.positions[pairs[:, 1]], axis=1)
    links: Indices = pairs[lengths <= reach[pairs].max(axis=1)]
    return links


def _connect(links: Indices, count: int) -> Indices:
    graph = coo_array((np.ones(len(links), dtype=bool), tuple(links.T)), shape=(count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], dtype=np.intp)


def without_cavities(points: AccessiblePoints, atom_positions: Array) -> AccessiblePoints:
    """The outside of each body. A cavity's wall faces inward, so the volume that it encloses is negative."""
    parts = _connect(find_links(points), len(points.areas))
    centers = np.column_stack([np.bincount(parts, axis) for axis in points.positions.T]) / np.bincount(parts)[:, None]
    normals = points.positions - atom_positions[points.atoms]
    heights = ((points.positions - centers[parts]) * normals).sum(axis=1) / np.linalg.norm(normals, axis=1)
    is_outside = (np.bincount(parts, points.areas * heights / 3) > _SMALLEST_BODY)[parts]
    return AccessiblePoints(points.positions[is_outside], points.atoms[is_outside], points.areas[is_outside])


@dataclass(frozen=True, eq=False)
class Patches:
    """One entry for each patch, the largest first. Areas are in nm², and errors NaN where unknown.

    Attributes:
        labels: For each point of the surface, its patch; -1 if it is in none.
        totals, total_errors: The area of all positive patches, and that of all negative ones.
    """

    labels: Indices
    signs: Indices
    areas: Array
    area_errors: Array
    means: Array
    mean_errors: Array
    totals: Array
    total_errors: Array


def find_patches(points: AccessiblePoints, potential: Estimate, level: float) -> Patches:
    """Where the potential at the points is beyond ±`level`. Errors do not allow for patches that join or split."""
    links = find_links(points)
    sides = (np.sign(potential.values) * (np.abs(potential.values) > level)).astype(np.intp)
    labels = _label_by_area(_connect(links[sides[links[:, 0]] == sides[links[:, 1]]], len(sides)), sides != 0, points)
    signs = np.zeros(labels.max() + 1, dtype=np.intp)
    signs[labels[sides != 0]] = sides[sides != 0]

    def sum_by(owners: Indices, values: Array) -> Array:
        return np.bincount(owners + 1, points.areas * values, len(signs) + 1)[1:].astype(np.float64)

    def share_beyond(values: Array) -> Array:
        """A step would give the jackknife only the few points that happen to cross it."""
        return np.asarray(np.clip((values - level) / (_RAMP * level) + 0.5, 0, 1))

    areas, owners = sum_by(labels, np.ones(len(labels))), _with_rims(labels, links)
    directions = np.append(signs, 0)[owners]
    soft_areas = potential.then(lambda values: sum_by(owners, share_beyond(directions * values)))
    soft_totals = potential.then(lambda values: [points.areas @ share_beyond(sign * values) for sign in (1, -1)])
    means = potential.then(lambda values: sum_by(labels, values) / areas)
    totals = np.array([areas[signs == sign].sum() for sign in (1, -1)])
    return Patches(labels, signs, areas, soft_areas.errors, means.values, means.errors, totals, soft_totals.errors)


def _label_by_area(parts: Indices, is_inside: Mask, points: AccessiblePoints) -> Indices:
    ranks = np.argsort(np.argsort(-np.bincount(parts, points.areas * is_inside), kind="stable"))
    return np.where(is_inside, ranks[parts], -1)


def _with_rims(labels: Indices, links: Indices) -> Indices:
    """The points next to a patch, into which it may grow, get its label."""
    owners = labels.copy()
    for inner, outer in links.T, links.T[::-1]:
        is_rim = (labels[inner] >= 0) & (labels[outer] < 0)
        owners[outer[is_rim]] = labels[inner[is_rim]]
    return owners
