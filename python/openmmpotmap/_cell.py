"""From the unit cell of a file to OpenMM's box vectors."""

import math
import re

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.units import ANGSTROMS_PER_NM

# In a dodecahedron a tilt is exactly half a side. Rounding in the file must not flip it from frame to frame.
_TILT_TOLERANCE = 2e-6


def reduced_box(cell: npt.ArrayLike) -> Array | None:
    """Box vectors as rows, in nm and OpenMM's reduced form, from three lengths in Å and three angles in degrees.

    Sides of 0 or 1 Å are what programs write for no box, and give None.
    """
    a, b, c, *angles = np.asarray(cell, dtype=np.float64).tolist()
    if a == b == c and a in (0, 1):
        return None
    if not (all(0 < x < math.inf for x in (a, b, c, *angles)) and 2 * max(angles) < sum(angles) < 360):
        raise ValueError(f"no box has the sides {a:g}, {b:g}, {c:g} Å and angles {', '.join(f'{x:g}' for x in angles)}")
    cos_alpha, cos_beta, cos_gamma = (math.sin(math.radians(90 - angle)) for angle in angles)  # Exactly 0 at 90°.
    sin_gamma = math.sqrt(1 - cos_gamma**2)
    cos_y = (cos_alpha - cos_beta * cos_gamma) / (sin_gamma or math.nan)
    cos_z_squared = 1 - cos_beta**2 - cos_y**2
    if not cos_z_squared > 0:
        raise ValueError("the box is flat")
    rows = [[a, 0, 0], [b * cos_gamma, b * sin_gamma, 0], [c * cos_beta, c * cos_y, c * math.sqrt(cos_z_squared)]]
    return reduce_vectors(np.array(rows) / ANGSTROMS_PER_NM)


def has_symmetry(space_group: str) -> bool:
    """Whether it is not P 1, so that the atoms listed are only a part of the cell. A CRYST1 record's Z may follow."""
    text = space_group.strip().upper()
    return bool(re.match(r"[ABCFHIPR]\s*-?\d", text)) and not re.fullmatch(r"P\s*1(\s+\d+)?", text)


def reduce_vectors(vectors: npt.ArrayLike) -> Array:
    """The same lattice in OpenMM's reduced form."""
    box = np.array(vectors, dtype=np.float64)
    if not np.isfinite(box).all() or np.triu(box, 1).any() or (np.diag(box) <= 0).any():
        raise ValueError(f"the box vectors {box.tolist()} are not lower triangular with a positive diagonal")
    for row, axis in (2, 1), (2, 0), (1, 0):
        side = box[axis, axis]
        if abs(box[row, axis]) > (0.5 + _TILT_TOLERANCE) * side:
            box[row] -= round(box[row, axis] / side) * box[axis]
        box[row, axis] = min(max(box[row, axis], -side / 2), side / 2)
    return box


def image_shifts(displacements: Array, box: Array) -> Array:
    """The lattice vectors that bring displacements into the brick around 0. A short one gets its nearest image."""
    shifts = np.zeros_like(displacements)
    for axis in 2, 1, 0:
        shifts -= np.outer(np.round((displacements + shifts)[:, axis] / box[axis, axis]), box[axis])
    return shifts
