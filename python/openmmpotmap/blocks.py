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

    def standard_error(self, moments: Moments) -> Array | None:
        """The standard error of each mean in `moments`, or None below two blocks."""
        if self.num_blocks < 2:
            return None
        return np.sqrt(moments.squared_deviations / (self.num_blocks * (self.num_blocks - 1)))
