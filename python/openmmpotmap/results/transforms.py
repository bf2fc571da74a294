"""New maps made from one map, each with the errors that its blocks allow."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import errors, interpolation
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import ERROR_BOUND, STANDARD_ERROR, Map, MapData, Weighting
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.analysis.regions import Region
from openmmpotmap.grid import EDGE_TOLERANCE, Grid, axis_index, other_axes
from openmmpotmap.results.comparison import Comparison
from openmmpotmap.units import Quantity, to_field, to_nanometers


def _linear(
    source: Map,
    step: str,
    operation: Callable[[Grid, Array], Array],
    bound: Callable[[BlockStatistics], BlockStatistics | None],
    **changes: Any,
) -> Map:
    """Do one linear operation to the values and to every block mean. Fixed blocks get their `bound` instead."""
    blocks = source.blocks
    if isinstance(blocks, BlockMeans):
        blocks = blocks.transformed(lambda mean: operation(_level(source), mean))
    elif blocks is not None:
        blocks = bound(blocks)
    values = operation(source.grid, source.values)
    return source._replace(values=values, blocks=blocks, history=(*source.history, step), **changes)


def _level(source: MapData) -> Grid:
    """The grid of the blocks, which hold no ramp."""
    return replace(source.grid, applied_field=None)


def zeroed(source: Map, mask: npt.ArrayLike | None, ranges: Sequence[Any]) -> Map:
    """See `PotentialMap.zeroed`."""
    region = Region.of(source.grid, mask, ranges)

    def shift(grid: Grid, values: Array) -> Array:
        return values - replace(region, grid=grid).mean(values)

    def bound(blocks: BlockStatistics) -> BlockStatistics:
        offset, deviation = region.mean(blocks.points.mean), errors.region_deviation(blocks, region)

        def widen(moments: Moments) -> Moments:
            return Moments(moments.mean - offset, (np.sqrt(moments.squared_deviations) + deviation) ** 2)

        return blocks.bounded(widen(blocks.points), tuple(map(widen, blocks.profiles)))

    def change(item: Map) -> Map:
        if item is not source and item.quantity is not Quantity.POTENTIAL:
            return item
        offset = replace(region, grid=item.grid).mean(item.values)
        step = f"minus {offset:.6g} {item.quantity.own_unit.name}, the mean over {region.description}"
        return _linear(item, step, shift, bound)

    return source._in_every_channel(change)


def symmetrized(source: Map, axis: str | int, center: Any) -> Map:
    """See `PotentialMap.symmetrized`."""
    index, grid = axis_index(axis), source.grid
    grid.check_resolves(index, f"a mirror across {'xyz'[index]}")
    middle = _mirror_position(source, index, center)
    own = grid.lines()[index]
    mirrored = 2 * (middle - grid.origin[index]) / grid.spacing[index] - own
    kept = np.flatnonzero(grid.is_cell | ((mirrored > -EDGE_TOLERANCE) & (mirrored < own[-1] + EDGE_TOLERANCE)))
    if len(kept) == 0:
        raise ValueError(f"the mirror at {middle:g} nm is outside the map, which spans {grid.describe_span()}")
    origin = grid.origin + np.eye(3)[index] * kept[0] * grid.spacing

    def mirror(grid: Grid, values: Array) -> Array:
        return (values.take(kept, index) + interpolation.planes_at(grid, values, index, mirrored[kept])) / 2

    def bound(blocks: BlockStatistics) -> BlockStatistics:
        def apply(grid: Grid, moments: Moments) -> Moments:
            mean, deviation = (item.reshape(grid.shape) for item in (moments.mean, np.sqrt(moments.squared_deviations)))
            return Moments(mirror(grid, mean), mirror(grid, deviation) ** 2)

        points = apply(_level(source), blocks.points)
        line = Grid(grid.origin, grid.spacing, tuple(np.where(np.arange(3) == index, grid.shape, 1)), grid.is_cell)
        along = apply(line, blocks.profiles[index])
        profiles = list(blocks.profiles)
        profiles[index] = Moments(along.mean.ravel(), along.squared_deviations.ravel())
        # In a whole upright cell a mirror leaves the means of the planes that it does not move as they are.
        if not grid.is_cell or grid.cell_vector(index)[:index].any():
            for other in other_axes(index):
                deviation = np.sqrt(points.squared_deviations).mean(axis=other_axes(other))
                profiles[other] = Moments(points.mean.mean(axis=other_axes(other)), deviation**2)
        return blocks.bounded(points, profiles)

    def change(item: Map) -> Map:
        field = None if item.applied_field is None else item.applied_field * (np.arange(3) != index)
        step = f"symmetrized about {'xyz'[index]} = {middle:g} nm"
        return _linear(item, step, mirror, bound, origin=origin, applied_field=field)

    return source._in_every_channel(change)


def _mirror_position(source: MapData, axis: int, center: Any) -> float:
    if center is None:
        if source.centering_target is None or "xyz"[axis] not in (source.method.centering_axes or "xyz"):
            raise ValueError(f"the map is not centred along {'xyz'[axis]}, so the mirror's center must be given")
        return float(source.centering_target[axis])
    position = to_nanometers(center, "center")
    if position.shape not in ((), (3,)):
        raise ValueError(f"center must be one coordinate or a point, but its shape is {position.shape}")
    return float(np.broadcast_to(position, 3)[axis])


def without_start(source: Map, fraction: float) -> Map:
    """See `PotentialMap.without_start`."""
    if not 0 <= fraction < 1:
        raise ValueError(f"the fraction to drop must be at least 0 and below 1, not {fraction:g}")

    def change(item: Map) -> Map:
        blocks, shift = errors.block_means_of(item, "dropping the start").without_start(fraction)
        timeline = min((series.timeline for series in blocks.series), key=lambda line: line.total_effective_samples)
        weighting = item.weighting and Weighting(float(timeline.weights.sum()), timeline.total_effective_samples)
        # What is left is still a plain average, which may be merged: so there is no entry in the history.
        return item._replace(
            values=item.values + shift, blocks=blocks, num_samples=timeline.samples.sum(), weighting=weighting
        )

    result = source._in_every_channel(change)
    before, after = (errors.block_means_of(item, "dropping the start").num_runs for item in (source, result))
    if before == after:
        return result
    return _with_warning(
        result,
        f"dropping the first {100 * fraction:.3g}% took whole replicas, whose blocks are too few to cut, and left "
        f"{result.num_samples} of {source.num_samples} samples; drop the start of each replica before merging",
    )


def _with_warning(source: Map, message: str) -> Map:
    warnings.warn(message, PotentialMapWarning, stacklevel=4)
    return source._in_every_channel(lambda item: item._replace(warnings=dict.fromkeys([*item.warnings, message])))


def with_applied_field(source: Map, field: Any) -> Map:
    """See `PotentialMap.with_applied_field`."""
    vector = to_field(field)
    if source.quantity is not Quantity.POTENTIAL:
        raise ValueError(f"an applied field adds to a potential, not to a {source.quantity.words}")
    if source.method.alignment is not None:
        raise ValueError("an applied field turns in the frame of an aligned map; sample with centring instead")
    x, y, z = ((line - line.mean()) * strength for line, strength in zip(source.coordinates(), vector, strict=True))
    step = f"plus the ramp of a field of ({', '.join(f'{value:.6g}' for value in vector)}) kJ/mol/nm/e"
    return source._replace(
        values=source.values - (x[:, None, None] + y[:, None] + z),
        applied_field=vector if source.applied_field is None else source.applied_field + vector,
        history=(*source.history, step),
        warnings=[message for message in source.warnings if "with_applied_field" not in message],
    )


def resampled(source: Map, like: MapData, *, command_line: bool = False) -> Map:
    """See `PotentialMap.resampled`."""
    target = like.grid
    if target.plane_axis not in (None, source.grid.plane_axis):
        raise ValueError("a map cannot be resampled as a plane average; use its profile")

    def resample(grid: Grid, values: Array) -> Array:
        return interpolation.resample(grid, values, target)

    place = {"origin": like.origin, "spacing": like.spacing, "is_cell": like.is_cell, "box": like.box}
    result = source._in_every_channel(lambda item: _linear(item, "resampled", resample, lambda blocks: None, **place))
    # The result has the other's box, so a later difference cannot tell.
    if reason := Comparison(source, like, command_line).cells():
        return _with_warning(result, f"the resampled map may not be comparable with the other: {reason}")
    return result


def derived(source: Map, function: Callable[[Map], Any], description: str) -> Map:
    """See `PotentialMap.derived`."""
    result = function(source)
    values = result.values if isinstance(result, MapData) else np.asarray(result)
    if values.shape != source.shape:
        raise ValueError(f"the function must give a value for each of the {source.shape} points, not {values.shape}")
    blocks = None
    if isinstance(source.blocks, BlockMeans) and source.blocks.num_blocks >= 2:
        changes = errors.changes_of(source, function)
        blocks = BlockMeans(tuple(series.from_changes(changes(series)) for series in source.blocks.series))
    # A map that the function returns knows what it holds, which may be a group's density.
    own = result if isinstance(result, MapData) else source
    meaning = {"quantity": own.quantity, "group": own.group, "applied_field": own.applied_field, "settings": own.method}
    return source._replace(values=values, blocks=blocks, groups=None, history=(*source.history, description), **meaning)


def error_map(source: Map) -> Map:
    """See `PotentialMap.error_map`."""
    values = errors.point_errors(source)
    if values is None:
        raise ValueError("the map has no errors: they need setSamplesPerBlock and two whole blocks, and an .npz file")
    history = (*source.history, ERROR_BOUND if source.errors_are_bounds else STANDARD_ERROR)
    return source._replace(values=values, blocks=None, applied_field=None, groups=None, history=history)
