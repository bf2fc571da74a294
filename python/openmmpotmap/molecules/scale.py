"""Noticing plain numbers that were meant in Å."""

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.messages import refusal

# In Å.
_FARTHEST_SITE, _TIP5P_SITE = 0.4, 0.7
_SHORTEST_BOND, _LONGEST_BOND_TO_HYDROGEN, _LONGEST_BOND = 0.86, 1.13, 1.6
_BOND_IN_WATER = 0.98
_FEWEST_FOR_ANY_BONDS, _MOST_TRIED = 12, 300
_ADVICE = "divide numbers in Å by 10, or give a Quantity to confirm the unit"


def check_nanometers(given: object, positions: Array) -> None:
    """Refuse the positions of a frame if their distances are those of bonds in Å, unless `given` has a unit."""
    if not _has_unit(given) and _look_like_angstroms(positions[:_MOST_TRIED]):
        raise refusal("the positions count as nm, but their distances are those of bonds in Å; {}", _ADVICE)


def check_box_nanometers(given: object, positions: Array, box: Array) -> None:
    """Refuse a box that is ten times as long as many atoms need along every axis, unless `given` has a unit."""
    filled = np.ptp(positions, axis=0) / np.diag(box)
    if not _has_unit(given) and len(positions) >= 100 and ((filled > 0.095) & (filled < 0.16)).all():
        raise refusal("{boxes} counts as nm, but is ten times too large for the atoms; {}", _ADVICE)


def _has_unit(given: object) -> bool:
    return hasattr(given, "unit") or (isinstance(given, list | tuple) and bool(given) and _has_unit(given[0]))


def _look_like_angstroms(positions: Array) -> bool:
    """Invented charges that lie a nanometre apart must pass: on a lattice, in a gas, or a few by chance."""
    if len(positions) < 3 or np.allclose(20 * positions, np.round(20 * positions)):
        return False
    distances = np.linalg.norm(positions[:, np.newaxis] - positions, axis=2)
    is_site = np.tril((distances < _FARTHEST_SITE) | np.isclose(distances, _TIP5P_SITE, atol=0.005), -1).any(axis=1)
    distances = (distances + np.diag(np.full(len(positions), np.inf)))[np.ix_(~is_site, ~is_site)]
    nearest = distances.min(axis=1)
    if len(nearest) < 3 or nearest.min() < _SHORTEST_BOND:
        return False
    if len(nearest) < _FEWEST_FOR_ANY_BONDS:  # Too few to tell, unless they are water.
        return bool(np.allclose(nearest, _BOND_IN_WATER, atol=0.025) and np.ptp(nearest) < 0.02)
    has_few_neighbours = np.count_nonzero(distances < _LONGEST_BOND) <= 4 * len(nearest)
    are_bonded = np.mean(nearest < _LONGEST_BOND) > 0.9 and np.mean(nearest < _LONGEST_BOND_TO_HYDROGEN) > 0.5
    return bool(are_bonded and has_few_neighbours)
