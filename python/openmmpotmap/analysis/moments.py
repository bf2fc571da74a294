"""Errors from blocks of a fixed length, of which only the moments are kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from openmmpotmap._types import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of an array over blocks, and the sum of squared deviations from that mean."""

    mean: Array
    squared_deviations: Array


@dataclass(frozen=True, eq=False)
class BlockStatistics:
    """The spread of the means of equally long blocks of samples.

    Attributes:
        num_blocks: The complete blocks; at least one.
        points: Per grid point, indexed [x, y, z].
        profiles: Per plane along x, y and z. Neighbouring points are correlated, so `points` does not imply these.
        squared_steps: Per plane along x, y and z, the sum of squared differences between successive blocks.
        num_runs: The separate runs that the blocks come from. No difference is taken from one run to the next.
        is_bound: Whether the deviations are upper bounds, because the moments did not give a derived map's exactly.
    """

    num_blocks: int
    points: Moments
    profiles: tuple[Moments, ...]
    squared_steps: tuple[Array, ...]
    num_runs: int = 1
    is_bound: bool = False

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError unless these are the statistics of a grid of this shape."""
        lines = [(count,) for count in shape]
        fits = (
            [self.points.mean.shape, self.points.squared_deviations.shape] == [shape, shape]
            and [planes.mean.shape for planes in self.profiles] == lines
            and [planes.squared_deviations.shape for planes in self.profiles] == lines
            and [steps.shape for steps in self.squared_steps] == lines
        )
        if not fits or not 1 <= self.num_runs <= self.num_blocks:
            raise ValueError(f"the statistics of {self.num_blocks} blocks do not fit a grid of shape {shape}")

    def standard_error(self, moments: Moments) -> Array | None:
        """The standard error of each mean in `moments`, or None below two blocks."""
        if self.num_blocks < 2:
            return None
        return np.sqrt(moments.squared_deviations / (self.num_blocks * (self.num_blocks - 1)))

    def pooled_with(self, other: BlockStatistics, share: float | None = None) -> BlockStatistics:
        """The statistics of both sets of blocks together. `share` is the other's part of the weight, if weighted."""
        total = self.num_blocks + other.num_blocks
        part = other.num_blocks / total if share is None else share
        # The squared weight of a block of each set, relative to the mean block: 1 without weights.
        gains = ((1 - part) * total / self.num_blocks) ** 2, (part * total / other.num_blocks) ** 2

        def pool(first: Moments, second: Moments) -> Moments:
            # The pairwise update of Chan, Golub and LeVeque, which does not cancel when the mean is large.
            shift = second.mean - first.mean
            return Moments(
                first.mean + shift * part,
                gains[0] * (first.squared_deviations + self.num_blocks * (part * shift) ** 2)
                + gains[1] * (second.squared_deviations + other.num_blocks * ((1 - part) * shift) ** 2),
            )

        steps = zip(self.squared_steps, other.squared_steps, strict=True)
        return BlockStatistics(
            total,
            pool(self.points, other.points),
            tuple(map(pool, self.profiles, other.profiles)),
            tuple(gains[0] * first + gains[1] * second for first, second in steps),
            self.num_runs + other.num_runs,
        )

    def plus(self, other: BlockStatistics, sign: int, independent: bool) -> BlockStatistics | None:
        """Statistics for a sum or difference. Errors add in quadrature if `independent`, and else plainly, as a bound.

        They are scaled to the smaller number of blocks, which is what limits how well the errors are known.
        """
        count = min(self.num_blocks, other.num_blocks)
        if count < 2:
            return None
        num_steps = min(self.num_steps, other.num_steps)
        weights = [count * (count - 1) / (side.num_blocks * (side.num_blocks - 1)) for side in (self, other)]
        step_weights = [count * num_steps / (side.num_blocks * max(side.num_steps, 1)) for side in (self, other)]

        def add(first: Array, second: Array) -> Array:
            return first + second if independent else (np.sqrt(first) + np.sqrt(second)) ** 2

        def combine(first: Moments, second: Moments) -> Moments:
            deviations = add(weights[0] * first.squared_deviations, weights[1] * second.squared_deviations)
            return Moments(first.mean + sign * second.mean, deviations)

        steps = zip(self.squared_steps, other.squared_steps, strict=True)
        return BlockStatistics(
            count,
            combine(self.points, other.points),
            tuple(map(combine, self.profiles, other.profiles)),
            tuple(add(step_weights[0] * first, step_weights[1] * second) for first, second in steps),
            count - num_steps,
            self.is_bound or other.is_bound or not independent,
        )

    def scaled(self, factor: float) -> BlockStatistics:

        def scale(moments: Moments) -> Moments:
            return Moments(factor * moments.mean, factor**2 * moments.squared_deviations)

        steps = tuple(factor**2 * item for item in self.squared_steps)
        return replace(self, points=scale(self.points), profiles=tuple(map(scale, self.profiles)), squared_steps=steps)

    def bounded(self, points: Moments, profiles: Sequence[Moments]) -> BlockStatistics:
        """Statistics with these moments, whose deviations are upper bounds. The blocks' correlation is kept."""
        steps = []
        for old, new, squared_steps in zip(self.profiles, profiles, self.squared_steps, strict=True):
            total = old.squared_deviations.sum()
            steps.append(new.squared_deviations * (squared_steps.sum() / total if total > 0 else 2))
        return replace(self, points=points, profiles=tuple(profiles), squared_steps=tuple(steps), is_bound=True)

    def block_correlation(self, axes: Sequence[int] = range(3)) -> float:
        """The highest correlation of successive blocks' plane means on any of `axes`.

        Von Neumann's estimate: the mean squared step between blocks is 2 (1 - correlation) times their variance.
        """
        correlations = [
            1 - (self.squared_steps[axis].sum() / self.num_steps) / (2 * deviations / (self.num_blocks - 1))
            for axis in axes
            if self.num_steps > 0 and (deviations := self.profiles[axis].squared_deviations.sum()) > 0
        ]
        return float(max(correlations, default=0.0))

    @property
    def num_steps(self) -> int:
        """The pairs of successive blocks that `squared_steps` sums over."""
        return self.num_blocks - self.num_runs
