"""Directions around an atom. Each comes from its neighbours alone, so that none depends on the axes."""

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.group import Shape

_FLAT = np.radians(347)  # The sum of three angles, which is 328° at a tetrahedral atom.
_STRAIGHT = np.radians(155)


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    units: Array = vectors / np.maximum(lengths, 1e-12)
    return units


def shape_of(center: Array, neighbours: Array) -> Shape | None:
    """None if there are too few neighbours to tell."""
    bonds = unit(neighbours - center)
    angles = np.arccos(np.clip((bonds * np.roll(bonds, 1, axis=0)).sum(axis=1), -1, 1))
    if len(bonds) < 3:
        return Shape.LINEAR if len(bonds) == 2 and angles[0] > _STRAIGHT else None
    return Shape.PLANAR if len(bonds) == 3 and angles.sum() > _FLAT else Shape.TETRAHEDRAL


def opposite(centers: Array, neighbours: Array) -> Array:
    """The direction that is left at each center, whose neighbours have the shape [center, neighbour, 3]."""
    bonds = unit(neighbours - centers[:, None])
    away = -bonds.sum(axis=1)
    if bonds.shape[1] == 3:  # The normal also serves where the three lie flat.
        normals = np.cross(bonds[:, 1] - bonds[:, 0], bonds[:, 2] - bonds[:, 0])
        away = np.where((normals * away).sum(axis=1, keepdims=True) < 0, -normals, normals)
    return unit(away)


def on_cone(centers: Array, bases: Array, references: Array, angle: float, torsions: Array) -> Array:
    """Directions [center, torsion, 3] at `angle` to the bond to the base. A torsion of 0 faces the reference."""
    axes = unit(centers - bases)
    offsets = references - bases
    across = unit(offsets - axes * (offsets * axes).sum(axis=1, keepdims=True))
    radial = np.cos(torsions)[:, None] * across[:, None] + np.sin(torsions)[:, None] * np.cross(axes, across)[:, None]
    directions: Array = unit(np.sin(angle) * radial - np.cos(angle) * axes[:, None])
    return directions


def turned(points: Array, origin: Array, axis: Array, angles: Array) -> Array:
    """The points [angle, point, 3], turned about a unit vector through `origin`."""
    offsets = points - origin
    along = np.outer(offsets @ axis, axis)
    cosines, sines = np.cos(angles)[:, None, None], np.sin(angles)[:, None, None]
    result: Array = origin + along + cosines * (offsets - along) + sines * np.cross(axis, offsets)
    return result


def superposed(points: Array, anchors: Array, targets: Array) -> Array:
    """The points, moved so that the first anchor meets its target and the others come closest to theirs."""
    left, _, right = np.linalg.svd((anchors - anchors[0]).T @ (targets - targets[0]))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    moved: Array = (points - anchors[0]) @ left @ right + targets[0]
    return moved
