"""Where a map's points lie, apart from what they hold.

A position in steps is one in which point (i, j, k) is at (i, j, k). For a periodic cell any position is valid.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Mask
from openmmpotmap.units import to_nanometers

# How far outside an open map, in steps, a point still counts as on its face. Files round the origin.
EDGE_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Grid:
    """An orthogonal lattice in nm, and how values go on beyond it.

    Attributes:
        origin: The position of point (0, 0, 0).
        spacing: The step along each axis.
        shape: The number of points along each axis.
        is_cell: Whether the grid is one whole periodic cell.
        box: The box vectors as rows, or None if the boundary is open.
        plane_axis: The one axis that is left if each point stands for a whole plane; otherwise None.
        applied_field: The field whose ramp makes the values differ from one cell to the next, or None.
    """

    origin: Array
    spacing: Array
    shape: tuple[int, ...]
    is_cell: bool = False
    box: Array | None = None
    plane_axis: int | None = None
    applied_field: Array | None = None

    @property
    def averaged_axes(self) -> tuple[int, ...]:
        """The axes that a plane average has lost. Its values hold anywhere along them."""
        return () if self.plane_axis is None else other_axes(self.plane_axis)

    def coordinates(self) -> tuple[Array, ...]:
        """The positions of the planes: three arrays, for x, y and z."""
        return tuple(self.origin[axis] + self.spacing[axis] * np.arange(self.shape[axis]) for axis in range(3))

    def points(self, margins: npt.ArrayLike = 0) -> Array:
        """The positions [x, y, z, 3] of all points, and of so many more beyond each face."""
        steps = np.moveaxis(np.indices(np.add(self.shape, np.multiply(2, margins)).tolist()), 0, -1) - margins
        points: Array = self.origin + self.spacing * steps
        return points

    def lines(self) -> list[Array]:
        """The same in steps."""
        return [np.arange(count, dtype=np.float64) for count in self.shape]

    def describe_span(self) -> str:
        """The positions of the first and last points, for error messages."""
        ranges = (f"{name} {line[0]:g} to {line[-1]:g}" for name, line in zip("xyz", self.coordinates(), strict=True))
        return ", ".join(ranges) + " nm"

    def to_steps(self, points: Any, name: str = "points") -> Array:
        """Points [..., 3] in nm as steps. Raises ValueError if one is outside a grid that is not a periodic cell."""
        positions = to_nanometers(points, name)
        if positions.shape[-1:] != (3,):
            raise ValueError(f"{name} must have x, y and z along the last axis, but the shape is {positions.shape}")
        steps: Array = (positions - self.origin) / self.spacing
        if not self.is_cell:
            steps[..., list(self.averaged_axes)] = 0
            outside = ((steps < -EDGE_TOLERANCE) | (steps > np.array(self.shape) - 1 + EDGE_TOLERANCE)).any(axis=-1)
            if outside.any():
                first = ", ".join(f"{value:g}" for value in positions[outside][0])
                others = f" (and {outside.sum() - 1} more)" if outside.sum() > 1 else ""
                span = self.describe_span()
                raise ValueError(f"the point ({first}) nm{others} is outside the map, which spans {span}")
        return steps

    def holds(self, points: Array) -> Mask:
        """Which of the points [..., 3] lie between the first and the last grid point."""
        steps = (points - self.origin) / self.spacing
        return np.asarray(((steps >= 0) & (steps <= np.array(self.shape) - 1)).all(axis=-1))

    def cell_vector(self, axis: int) -> Array:
        """The translation that takes a periodic cell to its next image along `axis`."""
        vector = np.zeros(3) if self.box is None else self.box[axis].copy()
        vector[axis] = self.shape[axis] * self.spacing[axis]
        return vector

    def lattice_line(self, axis: int, low: float, high: float) -> Array:
        """The whole steps from `low` to `high`. A periodic cell's lattice goes on beyond the map."""
        if not self.is_cell:
            low, high = max(low, 0), min(high, self.shape[axis] - 1)
        return np.arange(np.ceil(low - EDGE_TOLERANCE), np.floor(high + EDGE_TOLERANCE) + 1)

    def check_resolves(self, axis: int, purpose: str) -> None:
        """Raise ValueError if the map is a plane average that has lost `axis`."""
        if self.plane_axis not in (None, axis):
            kept = "xyz"[self.plane_axis or 0]
            raise ValueError(f"{purpose} needs more than this map holds: it has only plane means along {kept}")


def axis_index(axis: str | int, letters: str = "xyz") -> int:
    """The index of an axis given as one of `letters`, or as 0, 1 or 2."""
    if isinstance(axis, str) and len(axis) == 1 and axis.lower() in letters:
        return letters.index(axis.lower())
    if isinstance(axis, int | np.integer) and 0 <= axis < 3:
        return int(axis)
    raise ValueError(f"the axis must be one of {', '.join(map(repr, letters))}, 0, 1, 2, not {axis!r}")


def other_axes(axis: int) -> tuple[int, ...]:
    """The axes that lie in a plane across `axis`."""
    return tuple(other for other in range(3) if other != axis)


def lattice_planes(lines: Sequence[Array], axis: int = 0) -> Iterator[Array]:
    """The lattice that three `lines` span, one plane [n, 3] across `axis` at a time, so that memory stays small."""
    for position in lines[axis]:
        plane = [np.array([position]) if other == axis else lines[other] for other in range(3)]
        yield np.stack(np.meshgrid(*plane, indexing="ij"), axis=-1).reshape(-1, 3)
