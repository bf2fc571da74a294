"""The errors of a map and of whatever is computed from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis import interpolation
from openmmpotmap.analysis.block_means import BlockMeans, Series
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.analysis.regions import Region


def point_errors(source: MapData) -> Array | None:
    """The standard error of each value, or None below two blocks."""
    blocks = source.blocks
    if blocks is None:
        return None
    return blocks.error() if isinstance(blocks, BlockMeans) else blocks.standard_error(blocks.points)


def block_means_of(source: MapData, purpose: str) -> BlockMeans:
    """The map's block means. Raises ValueError if it has not kept them."""
    if not isinstance(source.blocks, BlockMeans):
        raise ValueError(
            f"{purpose} needs the block means, which only automatic blocks keep, and only in .npz files; sample with "
            "setSamplesPerBlock(AutomaticBlocks)"
        )
    return source.blocks


def changes_of(source: Map, function: Callable[[Map], Any]) -> Callable[[Series], Iterator[Array]]:
    """What `BlockMeans.error` needs: how `function(map)` changes without each block, taken from the groups too."""

    def evaluate(changes: dict[int, Array]) -> Array:
        def shift(item: Map) -> Map:
            return item._replace(values=item.values + changes.get(id(item), 0), blocks=None)

        result = function(source._in_every_channel(shift))
        return np.array(result.values if isinstance(result, MapData) else result, dtype=np.float64)

    whole = evaluate({})

    def changes(series: Series) -> Iterator[Array]:
        streams = {
            id(item): own.changes()
            for item in source.channels()
            if isinstance(item.blocks, BlockMeans)
            for own in item.blocks.series
            if own.timeline.is_same(series.timeline)
        }
        for block in zip(*streams.values(), strict=True):
            result = evaluate(dict(zip(streams, block, strict=True)))
            if result.shape != whole.shape:
                raise ValueError(f"the function must always give one shape, but gave {whole.shape} and {result.shape}")
            yield result - whole

    return changes


def linear_error(source: MapData, function: Callable[[Array], Any], bound: Callable[[Array], Any]) -> Array | None:
    """The error of `function(values)`. Without block means it is `bound(point errors)`; None below two blocks."""
    if isinstance(source.blocks, BlockMeans):
        return source.blocks.error(changes_of(source._replace(groups=None), lambda item: function(item.values)))
    errors = point_errors(source)
    return None if errors is None else np.asarray(bound(errors))


def profile_errors(source: MapData, profile: Profile) -> Array | None:
    """A profile's standard errors. Fixed blocks give only bounds for discs and shells: their points' mean error."""
    blocks = source.blocks
    if blocks is not None and not isinstance(blocks, BlockMeans) and profile.radius is None:
        return blocks.standard_error(blocks.profiles[profile.axis])
    flat = replace(profile, grid=replace(profile.grid, applied_field=None))
    return linear_error(source, flat.means, flat.means)


def region_deviation(blocks: BlockStatistics, region: Region) -> float:
    """An upper bound on the root of the squared deviations of a region's mean: the mean of its parts' roots."""
    flat = replace(region, grid=replace(region.grid, applied_field=None))
    stacks = [np.sqrt(blocks.profiles[axis].squared_deviations)[rows].mean() for axis, rows in region.whole_planes()]
    return float(min([flat.mean(np.sqrt(blocks.points.squared_deviations)), *stacks]))


def field_errors(source: MapData, steps: Array | None) -> Array | None:
    """The standard errors of the field at `steps`, or at every grid point."""
    grid = replace(source.grid, applied_field=None)

    def field(values: Array) -> Array:
        if steps is None:
            return interpolation.field_on_grid(grid, values)
        return interpolation.field_at(grid, values, steps)

    def bound(errors: Array) -> Array:
        where = np.stack(np.meshgrid(*grid.lines(), indexing="ij"), axis=-1) if steps is None else steps
        return interpolation.field_at(grid, errors, where, bound=True)

    return linear_error(source, field, bound)


@dataclass(frozen=True, eq=False)
class Curve:
    """A profile with its errors, ready for a table or a picture. `errors` is None below two blocks."""

    positions: Array
    means: Array
    errors: Array | None
    is_bound: bool

    @classmethod
    def of(cls, source: MapData, profile: Profile) -> Curve:
        """Compute `profile` of a map."""
        is_bound = source.errors_are_bounds or not (profile.radius is None or isinstance(source.blocks, BlockMeans))
        return cls(*profile.average(source.values), profile_errors(source, profile), is_bound)
