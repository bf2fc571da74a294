"""Which points of a difference are not 0, with the false discoveries among so many tests under control."""

import numpy as np

from openmmpotmap._optional import require
from openmmpotmap._types import Array
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.jackknife import Flags

# An error that allows for neighbours rests on fewer independent numbers than there are blocks.
_BLOCKS_PER_FREEDOM = 1.5


def significant(source: MapData, fdr: float) -> Flags:
    """See `PotentialMap.significant`."""
    if not 0 < fdr < 1:
        raise ValueError(f"the false discovery rate must be between 0 and 1, not {fdr:g}")
    if source.blocks is None or source.blocks.num_blocks < 2:
        raise ValueError("a test of significance needs errors: two blocks in both maps, which only .npz files keep")
    variance, freedom = _welch(source)
    # A point that is always 0, as beyond every cutoff, is no test.
    tested = (variance > 0) | (source.values != 0)
    with np.errstate(divide="ignore"):
        scores = np.abs(source.values[tested]) / np.sqrt(variance[tested])
    found = np.zeros(source.shape, dtype=np.bool_)
    chances = 2 * require("scipy.special", "tests of significance").stdtr(freedom[tested], -scores)
    found[tested] = benjamini_hochberg(chances, fdr)
    return found


def benjamini_hochberg(chances: Array, fdr: float) -> Flags:
    """Which of these p-values are discoveries."""
    ordered = np.sort(chances)
    passing = ordered[ordered <= fdr * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return chances <= passing.max(initial=-1)


def _welch(source: MapData) -> tuple[Array, Array]:
    """Each value's variance, and its degrees of freedom after Welch and Satterthwaite.

    Among many points some blocks look independent by chance, and those would be the discoveries. So every point is
    given at least the correlation of the whole map.
    """
    blocks = source.blocks
    assert blocks is not None
    if not isinstance(blocks, BlockMeans):
        count = blocks.num_blocks
        inflation = 1 + 2 * max(blocks.block_correlation(), 0)
        variance = blocks.points.squared_deviations * (inflation / (count * (count - 1)))
        return variance, np.full(source.shape, count - 1.0)
    variance, uncertainty = np.zeros(source.shape), np.zeros(source.shape)
    for series, count in zip(blocks.series, blocks.multiplicities, strict=True):
        spread = series.spread(series.changes())
        part = count * np.maximum(spread.variance, spread.plain_variance * (1 + 2 * spread.pooled_correlation))
        variance += part
        uncertainty += part**2 / max((series.timeline.effective_blocks - 1) / _BLOCKS_PER_FREEDOM, 0.5)
    return variance, np.divide(variance**2, uncertainty, out=np.ones(source.shape), where=uncertainty > 0)
