"""The block means that an average keeps, and the one estimator of errors from them: a jackknife that allows for
correlated neighbours.

Blocks come one at a time, so that no temporary array is larger than one block. A block of weight 0 does not count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.analysis.timeline import Timeline
from openmmpotmap.grid import other_axes

Block: TypeAlias = npt.NDArray[np.floating[Any]]
Means: TypeAlias = Sequence[npt.NDArray[Any]] | npt.NDArray[Any]

# A correlation r between neighbours multiplies the variance of the mean by 1 + 2r. But the r of one quantity is noisy,
# and only its positive part is used, so that no error shrinks by chance. With this gain the errors of 16 to 31 blocks
# are 0.97 to 1.08 of the truth, from independent samples to a correlation time of a hundredth of the run.
_CORRELATION_GAIN = 1.5
# Fewer pairs of neighbours say nothing about their correlation.
_LEAST_PAIRS = 4


@dataclass(frozen=True, eq=False)
class Spread:
    """How much a quantity changes when one block is left out."""

    plain_variance: Array  # The jackknife's variance of the quantity, which is right for independent blocks.
    correlation: Array  # That of successive blocks, for each element of the quantity.

    @property
    def variance(self) -> Array:
        """The squared standard error."""
        return self.plain_variance * (1 + _CORRELATION_GAIN * np.clip(self.correlation, 0, 1))

    @property
    def pooled_correlation(self) -> float:
        """The correlation of all elements together, each weighted by its variance."""
        total = np.nansum(self.plain_variance)
        return float(np.nansum(self.correlation * self.plain_variance) / total) if total > 0 else 0.0


def weighted_mean(means: Means, weights: Array) -> Array:
    """The mean of the blocks, in double precision."""
    shares = weights / weights.sum()
    total = np.zeros(np.shape(means[0]))
    for index in np.flatnonzero(shares).tolist():
        total += np.multiply(means[index], shares[index], dtype=np.float64)
    return total


def last_mean(whole: Array, means: Means, weights: Array) -> npt.NDArray[np.float32]:
    """The mean of the last block, from the `means` of the others and that of the `whole`."""
    if weights[-1] > 0 and weights[:-1].any():
        whole = whole + (whole - weighted_mean(means, weights[:-1])) * (weights[:-1].sum() / weights[-1])
    return whole.astype(np.float32)


def leave_one_out(means: Means, weights: Array) -> Iterator[Array]:
    """For each block that counts, how the mean changes without it. At least two must count."""
    mean, shares = weighted_mean(means, weights), weights / weights.sum()
    for index in np.flatnonzero(weights).tolist():
        if shares[index] > 0.5:  # The usual form would cancel.
            yield weighted_mean(means, np.where(np.arange(len(weights)) == index, 0, weights)) - mean
        else:
            yield (mean - means[index]) * (shares[index] / (1 - shares[index]))


def spread(changes: Iterable[npt.ArrayLike], weights: Array, runs: npt.ArrayLike | None = None) -> Spread:
    """Sum up the change of a quantity without each block that counts. Only blocks of one run are neighbours."""
    labels = (np.zeros(len(weights)) if runs is None else np.asarray(runs))[weights > 0]
    follows = np.concatenate([[False], labels[1:] == labels[:-1]])
    squares: Any = 0.0
    products: Any = 0.0
    previous: Any = None
    for item, has_neighbor in zip(changes, follows, strict=True):
        change = np.asarray(item, dtype=np.float64)
        squares += change**2
        if has_neighbor:
            products += change * previous
        previous = change
    count, pairs = len(labels), int(follows.sum())
    correlation = np.zeros(np.shape(squares))
    if pairs >= _LEAST_PAIRS:
        np.divide(products * (count / pairs), squares, out=correlation, where=squares > 0)
        correlation += 1 / (count - 1)  # Deviations from their own mean are anticorrelated by this much.
    return Spread(np.asarray(squares * ((count - 1) / count)), correlation)


@dataclass(frozen=True, eq=False)
class Series:
    """One mean for each block of a timeline. Only their differences matter, so they may lack a constant."""

    timeline: Timeline
    means: tuple[Block, ...]

    def __post_init__(self) -> None:
        if len(self.means) != len(self.timeline):
            raise ValueError(f"there are {len(self.means)} means for {len(self.timeline)} blocks")

    def mean(self) -> Array:
        return weighted_mean(self.means, self.timeline.weights)

    def select(self, kept: Mask) -> Series:
        return Series(self.timeline.select(kept), tuple(self.means[at] for at in np.flatnonzero(kept)))

    def runs(self) -> list[Series]:
        """The blocks of each replica."""
        return [self.select(self.timeline.runs == run) for run in np.unique(self.timeline.runs)]

    def changes(self) -> Iterator[Array]:
        """How the mean changes without each block that counts."""
        return leave_one_out(self.means, self.timeline.weights)

    def spread(self, changes: Iterator[Array]) -> Spread:
        """Sum up what `changes` did to some quantity."""
        return spread(changes, self.timeline.weights, self.timeline.runs)

    def from_changes(self, changes: Iterator[Array]) -> Series:
        """The series whose `changes` are these: the jackknife's pseudo-values of a quantity, less the quantity."""
        shares = self.timeline.weights / self.timeline.weights.sum()
        counted = np.flatnonzero(self.timeline.weights).tolist()
        # A block of hardly any weight changes the quantity by rounding alone, which must not be magnified.
        means = {
            index: (change * (-(1 - shares[index]) / max(shares[index], 1e-9))).astype(self.means[0].dtype)
            for index, change in zip(counted, changes, strict=True)
        }
        nothing = np.zeros_like(means[counted[0]])
        return Series(self.timeline, tuple(means.get(index, nothing) for index in range(len(shares))))


@dataclass(frozen=True, eq=False)
class BlockMeans:
    """One series for each run that the average is a sum of. Parts of one run share one series."""

    series: tuple[Series, ...]

    @property
    def num_blocks(self) -> int:
        """The blocks that count, in the series that has fewest."""
        return min(np.count_nonzero(item.timeline.weights) for item in self.series).__index__()

    @property
    def num_runs(self) -> int:
        """The replicas in all the series. Those that share a block count as one."""
        return sum(len(np.unique(item.timeline.runs)) for item in self.series)

    @property
    def multiplicities(self) -> list[int]:
        """For each series, how many share frames with it, itself included.

        Their covariance is unknown, but at most the mean of their variances, so each variance counts this often.
        """
        return [sum(item.timeline.overlaps(other.timeline) for other in self.series) for item in self.series]

    @property
    def is_bound(self) -> bool:
        """Whether the errors are upper bounds."""
        return max(self.multiplicities) > 1

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError unless these are blocks of a grid of this shape."""
        if any(mean.shape != shape for item in self.series for mean in item.means):
            raise ValueError(f"the block means do not fit a grid of shape {shape}")

    def error(self, changes_of: Callable[[Series], Iterator[Array]] = Series.changes) -> Array | None:
        """The standard error of a quantity, given its changes in each series; None below two blocks."""
        if self.num_blocks < 2:
            return None
        variances = (item.spread(changes_of(item)).variance for item in self.series)
        total = sum(count * variance for count, variance in zip(self.multiplicities, variances, strict=True))
        return np.asarray(np.sqrt(total))

    def transformed(self, operation: Callable[[Array], Array]) -> BlockMeans:
        """The blocks after a linear operation on each."""

        def apply(mean: Block) -> Block:
            return operation(mean.astype(np.float64)).astype(mean.dtype)

        return BlockMeans(tuple(Series(item.timeline, tuple(map(apply, item.means))) for item in self.series))

    def scaled(self, factor: float) -> BlockMeans:
        return self.transformed(lambda mean: mean * factor)

    def plus(self, other: BlockMeans, sign: int) -> BlockMeans:
        """The blocks of a sum or difference. Those of the same samples combine block by block."""
        series = list(self.series)
        for added in other.series:
            same = [index for index, item in enumerate(series) if item.timeline.is_same(added.timeline)]
            if same:
                pairs = zip(series[same[0]].means, added.means, strict=True)
                series[same[0]] = Series(series[same[0]].timeline, tuple(one + sign * two for one, two in pairs))
            else:
                series.append(added if sign > 0 else Series(added.timeline, tuple(-mean for mean in added.means)))
        return BlockMeans(tuple(series))

    def pooled_with(self, other: BlockMeans, timeline: Timeline, spans: list[slice]) -> BlockMeans:
        """The blocks of two sampled averages in a row, joined as `Timeline.coarsened` has planned."""
        (first,), (second,) = self.series, other.series
        means = first.means + second.means
        weights = np.concatenate([first.timeline.weights, second.timeline.weights])

        def join(span: slice) -> Block:
            if len(means[span]) == 1 or not weights[span].any():
                return means[span][0]
            return weighted_mean(means[span], weights[span]).astype(means[0].dtype)

        return BlockMeans((Series(timeline, tuple(map(join, spans))),))

    def without_start(self, fraction: float) -> tuple[BlockMeans, Array]:
        """The later blocks of each run, and how the values change."""
        series, change = [], np.zeros(self.series[0].means[0].shape)
        for item in self.series:
            kept = item.timeline.after_start(fraction)
            if not item.timeline.weights[kept].any():
                raise ValueError(
                    f"no block is left after the first {fraction:.0%} of the samples; drop less, or drop the start "
                    "of each replica before merging many"
                )
            series.append(item.select(kept))
            change += series[-1].mean() - item.mean()
        return BlockMeans(tuple(series)), change

    def to_moments(self) -> BlockStatistics | None:
        """The same errors of points and planes, to combine with a map of fixed blocks."""
        count = self.num_blocks

        def moments(axes: tuple[int, ...]) -> Moments:
            errors = self.error(lambda item: (change.mean(axis=axes) for change in item.changes()))
            assert errors is not None
            return Moments(np.zeros(errors.shape), errors**2 * (count * (count - 1)))

        if count < 2:
            return None
        planes = tuple(moments(other_axes(axis)) for axis in range(3))
        # These are the steps of independent blocks: the errors already allow for the correlation.
        steps = tuple(2 * item.squared_deviations for item in planes)
        return BlockStatistics(count, moments(()), planes, steps, is_bound=self.is_bound)
