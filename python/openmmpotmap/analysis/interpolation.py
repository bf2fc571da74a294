"""Values between and beyond the grid points. Positions are in steps."""

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.grid import Grid, lattice_planes, other_axes

_POINTS_PER_CHUNK = 1 << 15


def interpolate(grid: Grid, values: Array, steps: Array) -> Array:
    """Trilinear values at `steps` [..., 3], which `Grid.to_steps` would accept."""
    flat = steps.reshape(-1, 3)
    found = np.empty(len(flat))
    for start in range(0, len(flat), _POINTS_PER_CHUNK):
        chunk = slice(start, start + _POINTS_PER_CHUNK)
        found[chunk] = _interpolate_axes(grid, values, list(flat[chunk].T), ())
    return found.reshape(steps.shape[:-1])


def _interpolate_axes(
    grid: Grid, values: Array, steps: list[Array], indices: tuple[npt.NDArray[np.intp], ...]
) -> Array:
    """Interpolate along the leading axes that `steps` covers, at fixed `indices` on the others.

    Going z, y, x follows the reduced box: a wrap along one axis shifts only the axes that come later in that order.
    """
    if not steps:
        return values[indices]
    axis = len(steps) - 1
    count = grid.shape[axis]
    position = steps[axis] if grid.is_cell else np.clip(steps[axis], 0, count - 1)
    below = np.floor(position)
    total = np.zeros(len(position))
    for plane, weight in ((below, 1 - (position - below)), (below + 1, position - below)):
        if not weight.any():
            continue
        if grid.is_cell:
            vector = grid.cell_vector(axis)
            images, index = np.divmod(plane, count)
            shifted = [steps[other] - images * (vector[other] / grid.spacing[other]) for other in range(axis)]
            found = _interpolate_axes(grid, values, shifted, (index.astype(np.intp), *indices))
            if grid.applied_field is not None:  # The ramp goes on where the rest repeats.
                found = found - images * (grid.applied_field @ vector)
        else:
            found = _interpolate_axes(
                grid, values, steps[:axis], (np.minimum(plane, count - 1).astype(np.intp), *indices)
            )
        total += weight * found
    return total


def resample(grid: Grid, values: Array, like: Grid) -> Array:
    """The values at the points of another grid."""
    found = np.empty(like.shape)
    for index, plane in enumerate(lattice_planes(like.coordinates())):
        found[index] = interpolate(grid, values, grid.to_steps(plane)).reshape(like.shape[1:])
    return found


def planes_at(grid: Grid, values: Array, axis: int, positions: Array) -> Array:
    """The map with its planes across `axis` taken at `positions`, in steps."""
    count = grid.shape[axis]
    if not grid.is_cell:
        positions = np.clip(positions, 0, count - 1)
    below = np.floor(positions).astype(np.intp)
    share = np.expand_dims(positions - below, other_axes(axis))
    found: Array = (1 - share) * values.take(below, axis, mode="wrap")
    found += share * values.take(below + 1, axis, mode="wrap")
    # The next image of a skewed or sloping cell is no plain copy.
    if grid.is_cell and (grid.cell_vector(axis)[:axis].any() or grid.applied_field is not None):
        lines = grid.lines()
        beyond = np.flatnonzero((below < 0) | (below + 1 >= count))
        lines[axis] = positions[beyond]
        planes = np.moveaxis(found, axis, 0)
        for index, plane in zip(beyond, lattice_planes(lines, axis), strict=True):
            planes[index] = interpolate(grid, values, plane).reshape(planes.shape[1:])
    return found


def field_at(grid: Grid, values: Array, steps: Array, *, bound: bool = False) -> Array:
    """Minus the gradient at `steps` [..., 3], by differences over one step each way, cut short at an open face.

    With `bound`, `values` are standard errors, and the result is the most that the field's error can be.
    """
    _check_differentiable(grid)
    field = _applied_field(grid, steps.shape)
    for axis, step in enumerate(np.eye(3)):
        if axis in grid.averaged_axes:
            continue
        before, after = steps - step, steps + step
        if not grid.is_cell:
            before, after = (np.clip(side, 0, np.array(grid.shape) - 1) for side in (before, after))
        distance = (after - before)[..., axis] * grid.spacing[axis]
        low, high = interpolate(grid, values, before), interpolate(grid, values, after)
        field[..., axis] = (low + high if bound else low - high) / distance
    return field


def field_on_grid(grid: Grid, values: Array) -> Array:
    """What `field_at` gives at every grid point, indexed [x, y, z, component]."""
    _check_differentiable(grid)
    field = _applied_field(grid, (*grid.shape, 3))
    for axis in range(3):
        if grid.shape[axis] > 1:
            field[..., axis] = -np.gradient(values, grid.spacing[axis], axis=axis)
    if grid.is_cell:
        for axis in range(3):
            lines = grid.lines()
            lines[axis] = lines[axis][[0, -1]]
            for face in lattice_planes(lines, axis):
                field[tuple(face.T.astype(np.intp))] = field_at(grid, values, face)
    return field


def _applied_field(grid: Grid, shape: tuple[int, ...]) -> Array:
    """All the field that there is within the planes of a plane average."""
    return np.full(shape, 0.0 if grid.applied_field is None else grid.applied_field)


def _check_differentiable(grid: Grid) -> None:
    if not grid.is_cell and np.delete(grid.shape, list(grid.averaged_axes)).min() < 2:
        raise ValueError(f"a field needs two grid points along every axis, but the map's shape is {grid.shape}")
