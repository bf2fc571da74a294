"""A few numbers that follow from an average, with their blocks. Whatever follows from them in turn has errors too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis import errors
from openmmpotmap.analysis.average import Result
from openmmpotmap.analysis.block_means import BlockMeans, Series
from openmmpotmap.analysis.convergence import Convergence, assess_largest
from openmmpotmap.analysis.timeline import Timeline

_NUM_BLOCKS = 20
_HIGHEST_CORRELATION = 0.95


@dataclass(frozen=True, eq=False)
class Estimate:
    """`blocks` is None where there are too few. That leaves the errors unknown, but those of one structure are 0."""

    values: Array
    blocks: BlockMeans | None
    num_samples: int

    @classmethod
    def of(cls, result: Result, function: Callable[[Result], npt.ArrayLike]) -> Estimate:
        """The function is called for the result, and then without each block."""
        blocks = result.blocks if isinstance(result.blocks, BlockMeans) and result.blocks.num_blocks >= 2 else None
        values = np.asarray(function(result), dtype=np.float64)
        return cls(values, blocks and _from_changes(blocks, errors.changes_of(result, function)), result.num_samples)

    @classmethod
    def of_series(cls, series: Array, weights: Array) -> Estimate:
        """The weighted mean over the first axis, which counts successive samples."""
        spans = np.array_split(np.arange(len(weights)), min(_NUM_BLOCKS, len(weights)))
        counts, totals = np.array([len(span) for span in spans]), np.array([weights[span].sum() for span in spans])
        timeline = Timeline(counts, totals, counts.astype(np.float64), np.zeros_like(counts))
        means = [np.tensordot(weights[span] / (weights[span].sum() or 1), series[span], 1) for span in spans]
        blocks = BlockMeans((Series(timeline, tuple(means)),))
        return cls(np.average(series, 0, weights), blocks if blocks.num_blocks >= 2 else None, len(weights))

    def then(self, function: Callable[[Array], npt.ArrayLike]) -> Estimate:
        """A function of these values. It need not be linear, but must be smooth."""
        values = np.asarray(function(self.values), dtype=np.float64)

        def changes(series: Series) -> Iterator[Array]:
            return (np.asarray(function(self.values + change)) - values for change in series.changes())

        return Estimate(values, _from_changes(self.blocks, changes), self.num_samples)

    def minus(self, other: Estimate) -> Estimate:
        """The errors allow for samples that both hold."""
        own, others = self.blocks, other.blocks and other.blocks.scaled(-1)
        blocks = own.plus(others, 1) if own and others else own or others
        if any(side.blocks is None and side.num_samples > 1 for side in (self, other)):
            blocks = None
        return Estimate(self.values - other.values, blocks, max(self.num_samples, other.num_samples))

    @property
    def errors(self) -> Array:
        """Standard errors; NaN if there are no blocks."""
        found = None if self.blocks is None else self.blocks.error()
        return np.full(self.values.shape, np.nan) if found is None else found

    def convergence(self, target_error: float, subject: str, unit: str) -> Convergence | None:
        """Of the largest error."""
        if self.blocks is None:
            return None
        return replace(assess_largest(self.blocks, self.num_samples, target_error, subject), unit=unit)

    def significant(self, fdr: float, slowness: float = 1) -> Mask:
        """Which of the values are not 0, by `errors.discoveries`. There must be blocks.

        `slowness` is that of the whole. One value may be slower, as a side chain's field is beside that of water.
        """
        assert self.blocks is not None
        own = np.max([series.spread(series.changes()).correlation for series in self.blocks.series], axis=0)
        own = np.clip(own, 0, _HIGHEST_CORRELATION)
        return errors.discoveries(self.values, self.blocks, fdr, np.maximum(slowness, (1 + own) / (1 - own)))


def _from_changes(blocks: BlockMeans | None, changes: Callable[[Series], Iterator[Array]]) -> BlockMeans | None:
    return blocks and BlockMeans(tuple(series.from_changes(changes(series)) for series in blocks.series))
