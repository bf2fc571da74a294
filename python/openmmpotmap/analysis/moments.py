"""The statistics of block means, from which standard errors come."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from openmmpotmap._types import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of an array over blocks, in kJ/mol/e, and the sum of squared deviations from that mean."""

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
    """

    num_blocks: int
    points: Moments
    profiles: tuple[Moments, ...]
    squared_steps: tuple[Array, ...]
    num_runs: int = 1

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

    def pooled_with(self, other: BlockStatistics) -> BlockStatistics:
        """The statistics of both sets of blocks together."""
        total = self.num_blocks + other.num_blocks

        def pool(first: Moments, second: Moments) -> Moments:
            # The pairwise update of Chan, Golub and LeVeque, which does not cancel when the mean is large.
            shift = second.mean - first.mean
            between = shift**2 * (self.num_blocks * other.num_blocks / total)
            return Moments(
                first.mean + shift * (other.num_blocks / total),
                first.squared_deviations + second.squared_deviations + between,
            )

        return BlockStatistics(
            total,
            pool(self.points, other.points),
            tuple(map(pool, self.profiles, other.profiles)),
            tuple(first + second for first, second in zip(self.squared_steps, other.squared_steps, strict=True)),
            self.num_runs + other.num_runs,
        )

    def minus(self, other: BlockStatistics) -> BlockStatistics | None:
        """Statistics for the difference of two independent averages, whose errors add in quadrature.

        They are scaled to the smaller number of blocks, which is what limits how well the errors are known.
        """
        count = min(self.num_blocks, other.num_blocks)
        if count < 2:
            return None
        num_steps = min(self.num_steps, other.num_steps)
        weights = [count * (count - 1) / (side.num_blocks * (side.num_blocks - 1)) for side in (self, other)]
        step_weights = [count * num_steps / (side.num_blocks * max(side.num_steps, 1)) for side in (self, other)]

        def subtract(first: Moments, second: Moments) -> Moments:
            deviations = weights[0] * first.squared_deviations + weights[1] * second.squared_deviations
            return Moments(first.mean - second.mean, deviations)

        steps = zip(self.squared_steps, other.squared_steps, strict=True)
        return BlockStatistics(
            count,
            subtract(self.points, other.points),
            tuple(map(subtract, self.profiles, other.profiles)),
            tuple(step_weights[0] * first + step_weights[1] * second for first, second in steps),
            count - num_steps,
        )

    @property
    def num_steps(self) -> int:
        """The pairs of successive blocks that `squared_steps` sums over."""
        return self.num_blocks - self.num_runs
