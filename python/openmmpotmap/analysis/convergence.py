"""Whether a map needs more sampling."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.units import unit_size

# With fewer, an error is itself uncertain by more than a quarter.
_ENOUGH_BLOCKS = 10
# A correlation below this makes errors too small by less than a fifth.
_HARMLESS_CORRELATION = 0.2


@dataclass(frozen=True)
class Convergence:
    """What the blocks say about a map. `str()` gives it in words. Potentials are in kJ/mol/e.

    Attributes:
        num_samples: The samples in the map.
        num_blocks: The complete blocks among them.
        typical_error: The median standard error of the points that vary.
        profile_errors: The largest standard error of a plane mean along x, y and z.
        block_correlation: The correlation of successive blocks' plane means, on the axis where it is highest.
        target_error: What `typical_error` should not exceed.
    """

    num_samples: int
    num_blocks: int
    typical_error: float
    profile_errors: tuple[float, ...]
    block_correlation: float
    target_error: float

    @property
    def blocks_too_short(self) -> bool:
        """Whether successive blocks resemble each other beyond chance, which makes all the errors too small."""
        return self.block_correlation > max(_HARMLESS_CORRELATION, 2 / math.sqrt(self.num_blocks))

    @property
    def needs_more_sampling(self) -> bool:
        """True unless there are ten independent blocks and the typical error is within the target."""
        return self.num_blocks < _ENOUGH_BLOCKS or self.blocks_too_short or self.typical_error > self.target_error

    @property
    def samples_needed(self) -> int:
        """The samples in all that bring the typical error to the target; too few if the blocks are too short."""
        return math.ceil(self.num_samples * (self.typical_error / self.target_error) ** 2)

    def __str__(self) -> str:
        profiles = ", ".join(
            f"{error:.2g} along {axis}" for axis, error in zip("xyz", self.profile_errors, strict=True)
        )
        lines = [
            f"{self.num_samples} samples, {self.num_blocks} blocks.",
            f"Typical error of a point: {self.typical_error:.2g} kJ/mol/e "
            f"({self.typical_error / unit_size('kT/e'):.2g} kT/e at 300 K).",
            f"Largest error of a plane mean, in kJ/mol/e: {profiles}.",
        ]
        if self.num_blocks < _ENOUGH_BLOCKS:
            lines.append(f"More sampling is needed: errors from fewer than {_ENOUGH_BLOCKS} blocks are unreliable.")
        if self.blocks_too_short:
            lines.append(
                f"More sampling is needed, in longer blocks: neighbours correlate by {self.block_correlation:.2f}, "
                "so the errors are too small. A system that still drifts, or replicas that disagree, look the same."
            )
        if self.typical_error > self.target_error:
            lines.append(
                f"More sampling is needed for a typical error of {self.target_error:.2g} kJ/mol/e: "
                f"about {self.samples_needed} samples in all."
            )
        if not self.needs_more_sampling:
            lines.append(f"Converged: the blocks look independent, and the error is within {self.target_error:.2g}.")
        return "\n".join(lines)


def assess(blocks: BlockStatistics | None, num_samples: int, target_error: float) -> Convergence | None:
    """See `PotentialMap.convergence`."""
    if not 0 < target_error < math.inf:
        raise ValueError(f"the target error must be positive and finite, not {target_error:g}")
    if blocks is None or blocks.num_blocks < 2:
        return None
    scale = 1 / (blocks.num_blocks * (blocks.num_blocks - 1))
    deviations = blocks.points.squared_deviations
    # Points beyond every cutoff never vary, and in an open map they can be the majority.
    varying = deviations[deviations > 0]
    return Convergence(
        num_samples=num_samples,
        num_blocks=blocks.num_blocks,
        typical_error=math.sqrt(scale * np.median(varying)) if len(varying) else 0.0,
        profile_errors=tuple(math.sqrt(scale * planes.squared_deviations.max()) for planes in blocks.profiles),
        block_correlation=_block_correlation(blocks),
        target_error=target_error,
    )


def _block_correlation(blocks: BlockStatistics) -> float:
    """Von Neumann's estimate: the mean squared step between blocks is 2 (1 - correlation) times their variance."""
    correlations = [
        1 - (steps.sum() / blocks.num_steps) / (2 * planes.squared_deviations.sum() / (blocks.num_blocks - 1))
        for planes, steps in zip(blocks.profiles, blocks.squared_steps, strict=True)
        if blocks.num_steps > 0 and planes.squared_deviations.any()
    ]
    return float(max(correlations, default=0.0))
