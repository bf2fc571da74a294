"""Values between and beyond the grid points.

Positions here are in steps: point (i, j, k) of the grid is at (i, j, k). For a periodic cell any position is valid.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.units import to_nanometers

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

# How far outside an open map, in steps, a point still counts as on its face. Files round the origin.
EDGE_TOLERANCE = 1e-4
_POINTS_PER_CHUNK = 1 << 15


def to_steps(source: PotentialMap, points: Any, name: str = "points") -> Array:
    """Points [..., 3] in nm as steps. Raises ValueError if one is outside a map that is not a periodic cell."""
    positions = to_nanometers(points, name)
    if positions.shape[-1:] != (3,):
        raise ValueError(f"{name} must have x, y and z along the last axis, but the shape is {positions.shape}")
    steps: Array = (positions - source.origin) / source.spacing
    if not source.is_cell:
        last = np.array(source.shape) - 1
        outside = ((steps < -EDGE_TOLERANCE) | (steps > last + EDGE_TOLERANCE)).any(axis=-1)
        if outside.any():
            first = ", ".join(f"{value:g}" for value in positions[outside][0])
            others = f" (and {outside.sum() - 1} more)" if outside.sum() > 1 else ""
            raise ValueError(f"the point ({first}) nm{others} is outside the map, which spans {describe_span(source)}")
    return steps


def describe_span(source: PotentialMap) -> str:
    """The positions of the first and last points, for error messages."""
    ranges = (f"{name} {line[0]:g} to {line[-1]:g}" for name, line in zip("xyz", source.coordinates(), strict=True))
    return ", ".join(ranges) + " nm"


def interpolate(source: PotentialMap, steps: Array) -> Array:
    """Trilinear values at `steps` [..., 3], which `to_steps` would accept."""
    flat = steps.reshape(-1, 3)
    values = np.empty(len(flat))
    for start in range(0, len(flat), _POINTS_PER_CHUNK):
        chunk = slice(start, start + _POINTS_PER_CHUNK)
        values[chunk] = _interpolate_axes(source, list(flat[chunk].T), ())
    return values.reshape(steps.shape[:-1])


def _interpolate_axes(source: PotentialMap, steps: list[Array], indices: tuple[npt.NDArray[np.intp], ...]) -> Array:
    """Interpolate along the leading axes that `steps` covers, at fixed `indices` on the others.

    Going z, y, x follows the reduced box: a wrap along one axis shifts only the axes that come later in that order.
    """
    if not steps:
        return source.values[indices]
    axis = len(steps) - 1
    count = source.shape[axis]
    position = steps[axis] if source.is_cell else np.clip(steps[axis], 0, count - 1)
    below = np.floor(position)
    total = np.zeros(len(position))
    for plane, weight in ((below, 1 - (position - below)), (below + 1, position - below)):
        if not weight.any():
            continue
        if source.is_cell:
            vector = _cell_vector(source, axis)
            images, index = np.divmod(plane, count)
            shifted = [steps[other] - images * (vector[other] / source.spacing[other]) for other in range(axis)]
            values = _interpolate_axes(source, shifted, (index.astype(np.intp), *indices))
            if source.applied_field is not None:  # The ramp goes on where the rest repeats.
                values = values - images * (source.applied_field @ vector)
        else:
            values = _interpolate_axes(source, steps[:axis], (np.minimum(plane, count - 1).astype(np.intp), *indices))
        total += weight * values
    return total


def _cell_vector(source: PotentialMap, axis: int) -> Array:
    vector = np.zeros(3) if source.box is None else source.box[axis].copy()
    vector[axis] = source.shape[axis] * source.spacing[axis]
    return vector


def lattice_line(source: PotentialMap, axis: int, low: float, high: float) -> Array:
    """The whole steps from `low` to `high`. A periodic cell's lattice goes on beyond the map."""
    if not source.is_cell:
        low, high = max(low, 0), min(high, source.shape[axis] - 1)
    return np.arange(np.ceil(low - EDGE_TOLERANCE), np.floor(high + EDGE_TOLERANCE) + 1)


def lattice_planes(lines: Sequence[Array], axis: int = 0) -> Iterator[Array]:
    """The lattice that three `lines` span, one plane [n, 3] across `axis` at a time, so that memory stays small."""
    for position in lines[axis]:
        plane = [np.array([position]) if other == axis else lines[other] for other in range(3)]
        yield np.stack(np.meshgrid(*plane, indexing="ij"), axis=-1).reshape(-1, 3)


def field_at(source: PotentialMap, steps: Array) -> Array:
    """Minus the gradient at `steps` [..., 3], by differences over one step each way, cut short at an open face."""
    _check_differentiable(source)
    field = np.empty(steps.shape)
    for axis, step in enumerate(np.eye(3)):
        before, after = steps - step, steps + step
        if not source.is_cell:
            before, after = (np.clip(side, 0, np.array(source.shape) - 1) for side in (before, after))
        distance = (after - before)[..., axis] * source.spacing[axis]
        field[..., axis] = (interpolate(source, before) - interpolate(source, after)) / distance
    return field


def field_on_grid(source: PotentialMap) -> Array:
    """What `field_at` gives at every grid point, indexed [x, y, z, component]."""
    _check_differentiable(source)
    field = np.empty((*source.shape, 3))
    for axis in range(3):
        if source.shape[axis] > 1:
            field[..., axis] = -np.gradient(source.values, source.spacing[axis], axis=axis)
    if source.is_cell:
        for axis in range(3):
            lines = [np.arange(count, dtype=np.float64) for count in source.shape]
            lines[axis] = lines[axis][[0, -1]]
            for face in lattice_planes(lines, axis):
                field[tuple(face.T.astype(np.intp))] = field_at(source, face)
    return field


def _check_differentiable(source: PotentialMap) -> None:
    if not source.is_cell and min(source.shape) < 2:
        raise ValueError(f"a field needs two grid points along every axis, but the map's shape is {source.shape}")
