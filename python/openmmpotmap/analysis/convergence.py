"""Whether an average needs more sampling."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis import diagnostics
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.timeline import Timeline
from openmmpotmap.units import unit_size

# With fewer, an error is itself uncertain by more than a quarter.
_ENOUGH_BLOCKS = 10
# In fixed blocks, a correlation below this makes errors too small by less than a fifth.
_HARMLESS_CORRELATION = 0.2
# Few blocks correlate by this much by chance now and then. But if it is real the errors are a third too small.
_EXCUSABLE = 0.35
# The correlation that further sampling should bring automatic blocks down to.
_AIMED_CORRELATION = 0.15
# The elements of a quantity that are enough to tell its correlation and drift.
_DIAGNOSED_ELEMENTS = 20_000

POINTS = "a point"


@dataclass(frozen=True)
class Convergence:
    """What the blocks say about an average. `str()` gives it in words. Errors are in `unit`.

    Attributes:
        num_samples: The samples in the average.
        num_blocks: The blocks among them.
        typical_error: The error that is judged: the median over the points that vary, or the largest in a profile.
        profile_errors: When points are judged, the largest standard error of a plane mean along x, y and z.
        block_correlation: The correlation of successive blocks; of the points or the planes, whichever is worst.
        target_error: What `typical_error` should not exceed.
        unit: The label of the errors' unit.
        subject: What is judged, in words.
        correlation_limit: With block means, the highest correlation that leaves the errors right or could be chance.
        effective_blocks: With block means, the number of equally weighted blocks that these are worth.
        drop_fraction: The share of the samples that `without_start` should drop because it drifts; else 0.
        is_bound: Whether the errors are upper bounds.
        least_samples: If the errors are not reliable, what the kind of system is known to need.
    """

    num_samples: int
    num_blocks: int
    typical_error: float
    profile_errors: tuple[float, ...]
    block_correlation: float
    target_error: float
    unit: str = "kJ/mol/e"
    subject: str = POINTS
    correlation_limit: float | None = None
    effective_blocks: float | None = None
    drop_fraction: float = 0.0
    is_bound: bool = False
    least_samples: int = 0

    def __post_init__(self) -> None:
        check_target(self.target_error)

    @property
    def blocks_too_short(self) -> bool:
        """Whether successive blocks resemble each other beyond chance, which makes all the errors too small."""
        if self.correlation_limit is not None:
            return self.block_correlation > self.correlation_limit
        return self.block_correlation > min(max(_HARMLESS_CORRELATION, 2 / math.sqrt(self.num_blocks)), _EXCUSABLE)

    @property
    def errors_are_reliable(self) -> bool:
        """Whether there are ten independent blocks and the start does not drift."""
        return self._worth >= _ENOUGH_BLOCKS and not self.blocks_too_short and self.drop_fraction == 0

    @property
    def needs_more_sampling(self) -> bool:
        """True unless the errors are reliable and the judged one is within the target."""
        return not self.errors_are_reliable or self.typical_error > self.target_error

    @property
    def samples_needed(self) -> int:
        """The samples in all that bring the error to the target; too few if fixed blocks are too short.

        Automatic blocks grow with the run, so for them this is also enough to make the errors reliable.
        """
        factor = (self.typical_error / self.target_error) ** 2
        if self.correlation_limit is not None:
            factor = max(factor, _ENOUGH_BLOCKS / self._worth)
            if self.blocks_too_short:
                factor = max(factor, self.block_correlation / _AIMED_CORRELATION)
        return math.ceil(self.num_samples * factor)

    @property
    def further_time(self) -> float:
        """How much longer to run, as a multiple of the time sampled so far."""
        return max(self.samples_needed / self.num_samples - 1, 0.0)

    @property
    def slowness(self) -> float:
        """At most, how many successive blocks are worth one independent block; infinite if they cannot tell."""
        if self.errors_are_reliable:
            return 1
        highest = self.block_correlation + 1 / math.sqrt(self._worth)
        is_known = self._worth >= _ENOUGH_BLOCKS and self.drop_fraction == 0 and highest < 1
        return (1 + highest) / (1 - highest) if is_known else math.inf

    @property
    def advised_length(self) -> float:
        """The whole run that `advice` asks for, as a multiple of this one."""
        least = 1 if self.errors_are_reliable else max(2, self.least_samples / self.num_samples)
        return max(1 + self.further_time, least)

    @property
    def drop_share(self) -> float:
        """What `advice` says to drop. It is rounded down, so that it takes exactly the blocks that are meant."""
        return math.floor(self.drop_fraction * 1000 + 1e-6) / 1000 * (self.num_samples >= self.least_samples)

    @property
    def _worth(self) -> float:
        return self.num_blocks if self.effective_blocks is None else round(self.effective_blocks, 6)

    def __str__(self) -> str:
        lines = [f"{self.num_samples} samples, {self.num_blocks} blocks."]
        if self.errors_are_reliable and self.profile_errors:
            parts = (f"{error:.2g} along {axis}" for axis, error in zip("xyz", self.profile_errors, strict=True))
            lines.append(f"Largest error of a plane mean, in {self.unit}: {', '.join(parts)}.")
        headline = "More sampling is needed." * (self.drop_share == 0) if self.needs_more_sampling else "Converged."
        return "\n".join([*lines, f"{headline} {self.advice()}".lstrip()])

    def advice(self) -> str:
        """What is known and what to do, in one or two sentences. An error that cannot be trusted is not given."""
        if self.drop_share > 0:
            return f"The start drifts: drop the first {100 * self.drop_share:g}% of the samples, and judge again."
        if self.blocks_too_short and self.correlation_limit is None:
            return "Successive blocks resemble each other, so the errors are too small. Sample in longer blocks."
        if not self.errors_are_reliable:
            why = ""
            if self._worth < _ENOUGH_BLOCKS:
                holds = "it has" if self.num_blocks < _ENOUGH_BLOCKS else "its weights are worth"
                why = f", as {holds} fewer than {_ENOUGH_BLOCKS} blocks"
            return (
                f"The run is too short to tell its errors{why}. Sample at least {times_as_long(self.advised_length)}."
            )
        error = f"{'at most ' * self.is_bound}{self.typical_error:.2g} {self.unit}"
        if self.unit == "kJ/mol/e":
            error += f" ({self.typical_error / unit_size('kT/e'):.2g} kT/e at 300 K)"
        known = f"The {'typical ' * (self.subject == POINTS)}error of {self.subject} is {error}"
        target = f"{self.target_error:.2g} {self.unit}"
        if self.needs_more_sampling:
            return f"{known}. To bring it to {target}, sample about {times_as_long(self.advised_length)}."
        return f"{known}, within the {target} aimed for."


def times_as_long(factor: float) -> str:
    """Rounded up, to the digits that such an estimate has."""
    step = 0.1 if factor < 2 else 10 ** max(math.floor(math.log10(factor / 2)), 0)
    return f"{math.ceil(factor / step - 0.05 * (factor >= 2)) * step:,.{int(factor <= 1.9)}f} times as long"


def check_target(target_error: float) -> None:
    """Raise ValueError unless an error can be held to this."""
    if not 0 < target_error < math.inf:
        raise ValueError(f"the target error must be positive and finite, not {target_error:g}")


def typical(errors: Array) -> float:
    """The median of the errors that are not 0. Points beyond every cutoff never vary, and can be the majority."""
    varying = errors[errors > 0]
    return float(np.median(varying)) if len(varying) else 0.0


def assess(blocks: BlockStatistics | None, num_samples: int, target_error: float) -> Convergence | None:
    """Judge the points of a map with fixed blocks, in the map's own unit; None below two blocks."""
    check_target(target_error)
    if blocks is None or blocks.num_blocks < 2:
        return None
    scale = 1 / (blocks.num_blocks * (blocks.num_blocks - 1))
    return Convergence(
        num_samples=num_samples,
        num_blocks=blocks.num_blocks,
        typical_error=math.sqrt(scale * typical(blocks.points.squared_deviations)),
        profile_errors=tuple(math.sqrt(scale * planes.squared_deviations.max()) for planes in blocks.profiles),
        block_correlation=blocks.block_correlation(),
        target_error=target_error,
        is_bound=blocks.is_bound,
    )


def diagnosed(summary: Convergence, quantities: Iterable[BlockMeans]) -> Convergence:
    """`summary` with the worst that is found in the blocks of any of these quantities."""
    findings, drop_fraction, worth = [], 0.0, math.inf
    for table, timeline in itertools.chain.from_iterable(map(_tables, quantities)):
        findings += diagnostics.correlations(table, timeline)
        drop_fraction = max(drop_fraction, diagnostics.drifting_start(table, timeline))
        worth = min(worth, timeline.effective_blocks)
    found, limit = max(findings, key=lambda finding: finding[0] - finding[1])
    return replace(
        summary, block_correlation=found, correlation_limit=limit, effective_blocks=worth, drop_fraction=drop_fraction
    )


def assess_largest(blocks: BlockMeans, num_samples: int, target_error: float, subject: str) -> Convergence:
    """Judge the largest error of a quantity that has at least two blocks. NaN is ignored."""
    errors = blocks.error()
    assert errors is not None
    largest = float(np.nan_to_num(errors).max(initial=0))
    summary = Convergence(
        num_samples, blocks.num_blocks, largest, (), 0.0, target_error, subject=subject, is_bound=blocks.is_bound
    )
    return diagnosed(summary, [blocks])


def _tables(blocks: BlockMeans) -> list[tuple[Array, Timeline]]:
    size = blocks.series[0].means[0].size
    # Scattered, since a stride could fall in step with the grid and pick a single plane.
    chosen = np.random.default_rng(0).choice(size, min(size, _DIAGNOSED_ELEMENTS), replace=False)
    return [
        (np.nan_to_num(np.array([np.take(mean, chosen) for mean in series.means], dtype=np.float64)), series.timeline)
        for series in blocks.series
    ]
