"""Whether blocks can be trusted: correlation between neighbours, and a start that differs from the rest.

A quantity's blocks come as a table [block, element]. The elements count by their variance.
"""

import math

import numpy as np

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.block_means import leave_one_out, spread, weighted_mean
from openmmpotmap.analysis.timeline import Timeline

# The jackknife's correction holds up to here: two errors still cover the truth nine times in ten.
_CORRECTABLE = 0.25
# How far beyond that, in its own standard errors, a correlation must lie to be believed.
_CORRELATION_MARGIN = 1.25
_PAIRS_MARGIN = 2.0
# With few blocks that margin would excuse almost anything. A false alarm costs a longer run, and a miss a wrong error.
_EXCUSABLE = 0.4
# A start is called different if chance would make it so this seldom, and if its variance is this many times too high.
_DRIFT_CHANCE = 1e-3
_DRIFT_RATIO = 2.0
_LEAST_BLOCKS_LEFT = 5


def correlations(table: Array, timeline: Timeline) -> list[tuple[float, float]]:
    """The correlation of successive blocks, and then of pairs of them; each with the most that is harmless or chance.

    Pairs show a slow motion that fast noise or a vibration hides from single blocks.
    """
    single, limit = _correlation(table, timeline, _CORRELATION_MARGIN)
    found = [(single, min(limit, _EXCUSABLE))]
    paired, spans = timeline.coarsened((len(timeline) + 1) // 2)
    if np.count_nonzero(paired.weights) >= _LEAST_BLOCKS_LEFT:
        means = [
            weighted_mean(table[span], timeline.weights[span]) if weight > 0 else table[span.start]
            for span, weight in zip(spans, paired.weights, strict=True)
        ]
        found.append(_correlation(np.array(means), paired, _PAIRS_MARGIN))
    return found


def _correlation(table: Array, timeline: Timeline, margin: float) -> tuple[float, float]:
    changes = np.array(list(leave_one_out(table, timeline.weights)))
    noise = 1 / math.sqrt(timeline.effective_blocks * _independent_elements(changes))
    return spread(changes, timeline.weights, timeline.runs).pooled_correlation, _CORRECTABLE + margin * noise


def drifting_start(table: Array, timeline: Timeline) -> float:
    """The share of each run to drop, up to a half; 0 unless the start differs beyond chance.

    The cut is the one that leaves the smallest error, which is White's marginal standard error rule.
    """
    longest = timeline.samples[timeline.runs == np.bincount(timeline.runs, timeline.samples).argmax()]
    ends = longest.cumsum() / longest.sum()
    counted = timeline.weights > 0
    cuts = {float(end): timeline.after_start(end) & counted for end in [0, *ends[ends <= 0.5]]}
    cuts = {end: kept for end, kept in cuts.items() if kept.sum() >= _LEAST_BLOCKS_LEFT}
    if not cuts:
        return 0.0
    sizes = np.maximum(timeline.effective_samples, 1)

    def mean(chosen: Mask) -> Array:
        return np.asarray(timeline.weights[chosen] / timeline.weights[chosen].sum() @ table[chosen])

    def deviations(chosen: Mask) -> Array:
        """Scaled to one sample, so that long and short blocks vary alike."""
        return np.asarray((table[chosen] - mean(chosen)) * np.sqrt(sizes[chosen, np.newaxis]))

    def variance_of_mean(chosen: Mask, rest: Array) -> float:
        return float((rest**2).sum() / (len(rest) - 1) / timeline.select(chosen).total_effective_samples)

    fraction = min(cuts, key=lambda end: variance_of_mean(cuts[end], deviations(cuts[end])))
    kept = cuts[fraction]
    dropped = counted & ~kept
    if not dropped.any():
        return 0.0
    from scipy.special import fdtri  # Slow to import, and most runs do not come this far.

    rest = deviations(kept)
    neighbors = spread(rest, np.ones(len(rest)), timeline.runs[kept]).pooled_correlation
    expected = (variance_of_mean(kept, rest) + variance_of_mean(dropped, rest)) * (1 + 2 * max(neighbors, 0))
    elements = _independent_elements(rest)
    limit = fdtri(elements, elements * (len(rest) - 1), 1 - _DRIFT_CHANCE)
    return fraction if ((mean(dropped) - mean(kept)) ** 2).sum() > max(limit, _DRIFT_RATIO) * expected else 0.0


def _independent_elements(deviations: Array) -> float:
    """How many independent elements the table is worth: blocks of n such elements overlap by 1/√n at random."""
    gram = deviations @ deviations.T
    norms = np.diag(gram)
    apart = ~np.eye(len(gram), dtype=np.bool_)
    scale = np.outer(norms, norms)[apart].sum()
    return float(scale / (gram[apart] ** 2).sum()) if scale > 0 and gram[apart].any() else 1.0
