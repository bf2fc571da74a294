"""Where two molecules touch, and how well their potentials complement each other there."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.surfaces import PROBE_RADIUS, Mesh, accessible_points, molecular_surface


class Spheres(NamedTuple):
    positions: Array
    radii: Array

    def gaps_to(self, points: Array) -> Array:
        """From each point to the surface of the nearest sphere; negative inside, and infinite if there is none."""
        gaps = np.full(len(points), np.inf)
        for radius in np.unique(self.radii[self.radii > 0]):
            gaps = np.minimum(gaps, KDTree(self.positions[self.radii == radius]).query(points)[0] - radius)
        return gaps

    def cover(self, probes: Array) -> Mask:
        """Whether a water molecule with its centre there would overlap one."""
        return self.gaps_to(probes) < PROBE_RADIUS

    def near(self, other: "Spheres", gap: float) -> "Spheres":
        is_near = other.gaps_to(self.positions) - self.radii < gap
        return Spheres(self.positions[is_near], self.radii[is_near])


class Face(NamedTuple):
    """Points of a molecular surface, with the areas that they stand for."""

    positions: Array
    areas: Array


def is_buried(mesh: Mesh, partner: Spheres) -> Mask:
    """The vertices that the partner keeps water from touching."""
    return partner.cover(mesh.probes)


def buried_face(own: Spheres, partner: Spheres) -> Face:
    """Without the points inside the partner's atoms, where its potential depends on the grid more than on its charges.

    Only the atoms near the partner are meshed, so the mesh is as fine for a large molecule as for a small one.
    """
    mesh = molecular_surface(*own.near(partner, 6 * PROBE_RADIUS))
    first, second, third = mesh.vertices[mesh.triangles.T]
    thirds = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 6
    areas = np.bincount(mesh.triangles.ravel(), np.repeat(thirds, 3), len(mesh.vertices))
    kept = is_buried(mesh, partner) & (partner.gaps_to(mesh.vertices) > 0)
    return Face(mesh.vertices[kept], np.asarray(areas[kept], dtype=np.float64))


def lost_area(own: Spheres, partner: Spheres) -> float:
    """The accessible area in nm² that the partner covers."""
    near = own.near(partner, 6 * PROBE_RADIUS)
    if not near.radii.any():
        return 0.0
    points = accessible_points(*near)
    return float(points.areas[partner.cover(points.positions)].sum())


def correlation(first: Array, second: Array, areas: Array) -> float:
    """Pearson's; NaN if either is constant."""
    (own, both), (_, other) = np.cov(first, second, aweights=areas, ddof=0)
    return float(both / np.sqrt(own * other)) if own * other > 0 else np.nan
