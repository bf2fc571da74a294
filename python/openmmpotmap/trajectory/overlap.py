"""Noticing a cell that no longer fits its atoms, as after a fit that turned the atoms and left the box."""

import itertools

import numpy as np

from openmmpotmap._types import Array

_CLASH = 0.09  # nm. Even a bond to hydrogen is longer.
_SAME_MOLECULE = 8  # Virtual sites and Drude particles are this near their atoms in the list, and nearer in space.
_MOST_PROBES = 20_000
_FEWEST_ATOMS = 100


def count_clashes(positions: Array, box: Array) -> int:
    """About how many atoms sit on another's periodic image; 0 if they are too few to blame the cell."""
    count = len(positions)
    if count < _FEWEST_ATOMS:
        return 0
    from scipy.spatial import cKDTree

    inverse = np.linalg.inv(box)
    fractions = positions @ inverse % 1
    margins = _CLASH * np.linalg.norm(inverse, axis=0)
    points, owners = fractions, np.arange(count)
    for axis, side in itertools.product(range(3), (0, 1)):
        near = (abs(points[:, axis] - side) < margins[axis]) & (abs(points[:, axis] - 0.5) <= 0.5)
        points = np.concatenate([points, points[near] + (1 - 2 * side) * np.eye(3)[axis]])
        owners = np.concatenate([owners, owners[near]])
    probes = np.arange(0, count, -(-count // _MOST_PROBES))
    tree = cKDTree(points @ box, balanced_tree=False)
    rows, columns = np.nonzero((found := tree.query(fractions[probes] @ box, 4, 0, 2, _CLASH)[1]) < len(points))
    first, second = probes[rows], owners[found[rows, columns]]
    apart = abs(first - second) > _SAME_MOLECULE
    clashes = np.count_nonzero(apart)
    through_image = np.count_nonzero(apart & (np.linalg.norm(positions[first] - positions[second], axis=1) > _CLASH))

    # Particles without cores clash anywhere, as in an ideal gas. A turned liquid does so only where images overlap,
    # which wrapping it again hides.
    ideal = len(probes) * count * 4 / 3 * np.pi * _CLASH**3 / np.linalg.det(box)
    is_turned = through_image >= max(10, len(probes) / 1000) and 2 * through_image > clashes
    is_rewrapped = max(40, len(probes) / 100) <= clashes < 0.5 * ideal
    return round(clashes * count / len(probes)) if is_turned or is_rewrapped else 0
