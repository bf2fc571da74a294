"""How samples fall into blocks, apart from what was measured in them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis import sketches

Counts = npt.NDArray[np.int64]

# Below this share of the weight, the mean of the samples after the last block is lost in the blocks' rounding.
_LEAST_TAIL = 1e-4


@dataclass(frozen=True, eq=False)
class Timeline:
    """The blocks of a run, or of merged replicas one after another."""

    samples: Counts  # The samples in each block.
    weights: Array  # The sum of their weights, which may be 0.
    effective_samples: Array  # (Σw)²/Σw² of each block.
    runs: Counts  # The replica that each block comes from, as a number that never falls.
    frames: sketches.Sketch | None = None  # The sketch of all the samples, or None if it is unknown.

    def __post_init__(self) -> None:
        shapes = {array.shape for array in (self.samples, self.weights, self.effective_samples, self.runs)}
        if shapes != {(len(self),)} or not np.isfinite(self.weights).all() or (self.weights < 0).any():
            raise ValueError("the blocks' samples and weights do not fit together")

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def effective_blocks(self) -> float:
        """The number of equal blocks that these are worth: (Σw)²/Σw²."""
        return float(1 / ((self.weights / self.weights.sum()) ** 2).sum()) if self.weights.any() else 0.0

    @property
    def total_effective_samples(self) -> float:
        """(Σw)²/Σw² over all the samples."""
        counted = self.weights > 0
        return float(1 / ((self.weights[counted] / self.weights.sum()) ** 2 / self.effective_samples[counted]).sum())

    def is_same(self, other: Timeline) -> bool:
        """Whether both cut the very same samples into the same blocks."""
        if self.frames is None or other.frames is None:
            return self is other
        pairs = (self.frames, other.frames), (self.samples, other.samples), (self.weights, other.weights)
        return all(np.array_equal(*pair) for pair in pairs)

    def overlaps(self, other: Timeline) -> bool:
        """Whether the two are not independent."""
        counts = int(self.samples.sum()), int(other.samples.sum())
        return self is other or sketches.overlap(self.frames, counts[0], other.frames, counts[1])

    def after_start(self, fraction: float) -> Mask:
        """The blocks that are left without those that cover the first `fraction` of each run's samples."""
        kept = np.zeros(len(self), dtype=np.bool_)
        for run in np.unique(self.runs):
            samples = self.samples[self.runs == run]
            # The margin lets a fraction that was computed from a block's end fall on that end.
            kept[self.runs == run] = samples.cumsum() - samples >= fraction * samples.sum() * (1 - 1e-9)
        return kept

    def select(self, kept: Mask) -> Timeline:
        return Timeline(
            self.samples[kept], self.weights[kept], self.effective_samples[kept], self.runs[kept], self.frames
        )

    def followed_by(self, other: Timeline, consecutive: bool) -> Timeline:
        """These blocks and then those of a replica, or of the next part of the same run."""
        return Timeline(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.effective_samples, other.effective_samples]),
            np.concatenate([self.runs, other.runs - other.runs[0] + self.runs[-1] + (0 if consecutive else 1)]),
            sketches.union(self.frames, other.frames),
        )

    def completed(self, num_samples: int, weight: float, effective_samples: float) -> Timeline:
        """These whole blocks of a run with these totals, and a short one for the rest, which may carry any weight."""
        if (left := num_samples - self.samples.sum()) <= 0:
            return self
        share = 1 - self.weights.sum() / weight
        squares = ((self.weights / weight) ** 2 / np.maximum(self.effective_samples, 1)).sum()
        effective = np.clip(share**2 / max(1 / effective_samples - squares, 1e-300), 1, left)
        rest = weight - self.weights.sum() if share > _LEAST_TAIL else 0.0
        tail = Timeline(np.array([left]), np.array([rest]), np.array([effective]), np.array([0]))
        return self.followed_by(tail, consecutive=True)

    def coarsened(self, limit: int) -> tuple[Timeline, list[slice]]:
        """At most `limit` blocks, by joining the shortest neighbours, and the old blocks that each one is made of."""
        starts = np.arange(len(self))
        while len(starts) > limit:
            sizes, runs = np.add.reduceat(self.samples, starts), self.runs[starts]
            is_whole = np.bincount(runs)[runs] == 1
            # A block must not straddle the start of a run, unless it holds whole runs.
            allowed = (runs[1:] == runs[:-1]) | (is_whole[1:] & is_whole[:-1])
            starts = np.delete(starts, 1 + np.argmin(np.where(allowed, sizes[1:] + sizes[:-1], np.inf)))
        spans = [slice(start, end) for start, end in zip(starts, [*starts[1:], len(self)], strict=True)]
        parts = [
            self.select((np.arange(len(self)) >= span.start) & (np.arange(len(self)) < span.stop)) for span in spans
        ]
        joined = replace(
            self,
            samples=np.add.reduceat(self.samples, starts),
            weights=np.add.reduceat(self.weights, starts),
            effective_samples=np.array([part.total_effective_samples if part.weights.any() else 0 for part in parts]),
            runs=self.runs[starts],
        )
        return joined, spans
