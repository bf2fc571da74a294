"""Noticing a cell that no longer fits its atoms, as after a fit that turned the atoms and left the box."""

import itertools

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

# Atoms clash if they are nearer than so many nm in space, and further than so many places in the list. The first pair
# spares only virtual sites and Drude particles; the second spares bonds to hydrogen too, and finds more in a thin gas.
_CLASHES = ((0.09, 8), (0.125, 40))
_SITE_REACH = 0.08  # nm; less than any bond.
_MOST_PROBES = 20_000
_FEWEST_ATOMS = 100


def count_clashes(positions: Array, box: Array) -> int:
    """About how many atoms sit on another's periodic image; 0 if they are too few to blame the cell."""
    count = len(positions)
    if count < _FEWEST_ATOMS:
        return 0
    from scipy.spatial import cKDTree

    reach = _CLASHES[-1][0]
    inverse = np.linalg.inv(box)
    fractions = positions @ inverse % 1
    margins = reach * np.linalg.norm(inverse, axis=0)
    points, owners = fractions, np.arange(count)
    for axis, side in itertools.product(range(3), (0, 1)):
        near = (abs(points[:, axis] - side) < margins[axis]) & (abs(points[:, axis] - 0.5) <= 0.5)
        points = np.concatenate([points, points[near] + (1 - 2 * side) * np.eye(3)[axis]])
        owners = np.concatenate([owners, owners[near]])
    probes = np.arange(0, count, -(-count // _MOST_PROBES))
    tree = cKDTree(points @ box, balanced_tree=False)
    distances, found = tree.query(fractions[probes] @ box, k=6, distance_upper_bound=reach)
    # Atoms in the very same place are the copies of a free-energy run.
    rows, columns = np.nonzero((found < len(points)) & (distances > 0))
    first, second = probes[rows], owners[found[rows, columns]]
    is_image = np.linalg.norm(positions[first] - positions[second], axis=1) > reach
    is_near_site = _find_sites(positions)

    for radius, places in _CLASHES:
        is_clash = (distances[rows, columns] < radius) & (abs(first - second) > places)
        if radius == reach:  # A lone pair of TIP5P comes that close to another molecule's hydrogen.
            is_clash &= ~(is_near_site[first] | is_near_site[second])
        clashes, through_image = np.count_nonzero(is_clash), np.count_nonzero(is_clash & is_image)
        is_turned = through_image >= max(16, len(probes) / 1000) and 2 * through_image > clashes
        # Particles without cores clash anywhere, as in an ideal gas. A turned liquid that was wrapped again does so
        # less, since only a part of it overlaps.
        ideal = len(probes) * count * 4 / 3 * np.pi * radius**3 / np.linalg.det(box)
        is_rewrapped = radius < reach and max(40, len(probes) / 100) <= clashes < 0.5 * ideal
        if is_turned or is_rewrapped:
            return round(clashes * count / len(probes))
    return 0


def _find_sites(positions: Array) -> npt.NDArray[np.bool_]:
    """Which particles are a virtual site, or an atom with one."""
    found = np.zeros(len(positions), dtype=bool)
    for places in range(1, 5):
        is_pair = np.linalg.norm(positions[places:] - positions[:-places], axis=1) < _SITE_REACH
        found[places:] |= is_pair
        found[:-places] |= is_pair
    return found
