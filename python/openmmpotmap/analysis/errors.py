"""The errors of a map and of whatever is computed from it, and which of its values lie beyond them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis import interpolation
from openmmpotmap.analysis.average import Average, Result
from openmmpotmap.analysis.block_means import BlockMeans, Series
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.profiles import Profile, Region

# An error that allows for neighbours rests on fewer independent numbers than there are blocks.
_BLOCKS_PER_FREEDOM = 1.5


def point_errors(source: MapData) -> Array | None:
    blocks = source.blocks
    if blocks is None:
        return None
    return blocks.error() if isinstance(blocks, BlockMeans) else blocks.standard_error(blocks.points)


def block_means_of(source: Average, purpose: str) -> BlockMeans:
    """The block means. Raises ValueError if it has not kept them."""
    if not isinstance(source.blocks, BlockMeans):
        raise ValueError(
            f"{purpose} needs the block means, which only automatic blocks keep, and only in .npz files; sample with "
            "setSamplesPerBlock(AutomaticBlocks)"
        )
    return source.blocks


def changes_of(source: Result, function: Callable[[Result], Any]) -> Callable[[Series], Iterator[Array]]:
    """What `BlockMeans.error` needs: how `function(map)` changes without each block, taken from the groups too."""

    def evaluate(changes: dict[int, Array]) -> Array:
        def shift(item: Result) -> Result:
            return item._replace(values=item.values + changes.get(id(item), 0), blocks=None)

        result = function(source._in_every_channel(shift))
        return np.array(result.values if isinstance(result, Average) else result, dtype=np.float64)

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
class ProfileValues:
    """A profile with its errors, ready for a table or a picture. `errors` is None below two blocks."""

    positions: Array
    means: Array
    errors: Array | None
    is_bound: bool

    @classmethod
    def of(cls, source: MapData, profile: Profile) -> ProfileValues:
        is_bound = source.errors_are_bounds or not (profile.radius is None or isinstance(source.blocks, BlockMeans))
        return cls(*profile.average(source.values), profile_errors(source, profile), is_bound)


def significant(source: MapData, fdr: float = 0.05) -> npt.NDArray[np.bool_]:
    """Where a difference of maps is not 0: Welch's test at each point, with Benjamini–Hochberg control.

    Args:
        fdr: The share of the marked points that may be expected to be false.
    """
    if not 0 < fdr < 1:
        raise ValueError(f"the false discovery rate must be between 0 and 1, not {fdr:g}")
    if source.blocks is None or source.blocks.num_blocks < 2:
        raise ValueError("a test of significance needs errors: two blocks in both maps, which only .npz files keep")
    return discoveries(source.values, source.blocks, fdr)


def discoveries(
    values: Array, blocks: BlockMeans | BlockStatistics, fdr: float, slowness: float | Array = 1
) -> npt.NDArray[np.bool_]:
    """The test of `significant`, for any values with at least two blocks. `slowness` successive ones count as one."""
    from scipy import stats

    variance, freedom = _welch(blocks, values.shape, slowness)
    # A point that is always 0, as beyond every cutoff, is no test.
    tested = (variance > 0) | (values != 0)
    with np.errstate(divide="ignore"):
        scores = np.abs(values[tested]) / np.sqrt(variance[tested])
    found = np.zeros(values.shape, dtype=np.bool_)
    chances = 2 * stats.t.sf(scores, freedom[tested])
    found[tested] = stats.false_discovery_control(chances) <= fdr
    return found


def _welch(
    blocks: BlockMeans | BlockStatistics, shape: tuple[int, ...], slowness: float | Array
) -> tuple[Array, Array]:
    """Each value's variance, and its degrees of freedom after Welch and Satterthwaite.

    Among many points some blocks look independent by chance, and those would be the discoveries. So every point is
    given at least the correlation of the whole map.
    """
    if not isinstance(blocks, BlockMeans):
        count = blocks.num_blocks
        inflation = 1 + 2 * max(blocks.block_correlation(), 0)
        variance = blocks.points.squared_deviations * (inflation / (count * (count - 1)))
        return variance, np.full(shape, count - 1.0)
    variance, uncertainty = np.zeros(shape), np.zeros(shape)
    for series, count in zip(blocks.series, blocks.multiplicities, strict=True):
        spread = series.spread(series.changes())
        least = spread.plain_variance * np.maximum(1 + 2 * spread.pooled_correlation, slowness)
        part = count * np.maximum(spread.variance, least)
        variance += part
        freedoms = (series.timeline.effective_blocks - 1) / np.maximum(_BLOCKS_PER_FREEDOM, slowness)
        uncertainty += part**2 / np.maximum(freedoms, 0.5)
    return variance, np.divide(variance**2, uncertainty, out=np.ones(shape), where=uncertainty > 0)
