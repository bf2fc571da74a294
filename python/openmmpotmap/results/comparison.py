"""Whether two results belong together. Each check gives the reason why not, with its remedy, or an empty text."""

import abc
import itertools
from dataclasses import dataclass
from typing import ClassVar, Generic

import numpy as np

from openmmpotmap.analysis.average import Result
from openmmpotmap.analysis.block_means import Series
from openmmpotmap.analysis.readings import ReadingsData

# These may differ between parts that are merged.
_FREE_SETTINGS = ("setSampleInterval", "setErrorTolerance")
# In e. Files round the charges of one force field by less.
_CHARGE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Comparison(abc.ABC, Generic[Result]):
    """The checks that do not depend on what was sampled."""

    first: Result
    second: Result

    noun: ClassVar[str]  # For one of them, before its number.

    @abc.abstractmethod
    def obstacle(self) -> str:
        """Why they cannot be merged at all."""

    @abc.abstractmethod
    def doubts(self) -> list[str]:
        """The checks that tell whether they are samples of one ensemble."""

    def losses(self) -> str:
        """What a merge drops."""
        return ""

    def weights(self) -> str:
        """Whether their weights are unlikely to be on one scale."""
        if (self.first.weighting is None) == (self.second.weighting is None):
            return ""
        sums = f"{self.first.weight:.3g} and {self.second.weight:.3g}"
        return f"only one has weighted samples, and they count by the sums of their weights, {sums}"


class ReadingsComparison(Comparison[ReadingsData]):
    noun = "readings"

    def obstacle(self) -> str:
        for setter in sorted({*self.first.settings, *self.second.settings}.difference(_FREE_SETTINGS)):
            ours, theirs = (item.settings.get(setter, "not set") for item in (self.first, self.second))
            if ours != theirs:
                return f"{setter} differs ({ours}; {theirs})"
        if np.array_equal(self.first.steps, self.second.steps) and np.array_equal(
            self.first.values, self.second.values
        ):
            return "they are the same, which would make the errors too small"
        return ""

    def doubts(self) -> list[str]:
        return [self.charges(), self.weights(), self.shared_samples()]

    def charges(self) -> str:
        """Whether they come from different systems, if both know."""
        one, other = self.first.charges, self.second.charges
        if one is None or other is None:
            return ""
        if len(one) != len(other):
            return f"they come from systems of {len(one)} and {len(other)} particles"
        worst = np.abs(one - other).argmax()
        if abs(one[worst] - other[worst]) <= _CHARGE_TOLERANCE:
            return ""
        return f"they come from different charges; particle {worst} has {one[worst]:.4g} and {other[worst]:.4g} e"

    def shared_samples(self) -> str:
        """Whether some are in both. Equal readings come from equal positions."""
        one, other = (
            set() if item.rows.values is None else {hash(row.tobytes()) for row in item.rows.values}
            for item in (self.first, self.second)
        )
        shared = len(one & other)
        if not (shared or self._shared_start()):
            return ""
        return f"they hold the same samples{f', at least {shared}' * bool(shared)}, which now count twice"

    def _shared_start(self) -> bool:
        """Whether a run of each begins with the same blocks, as when one run is read twice. This needs no series."""
        return any(
            itertools.starmap(
                _start_alike, itertools.product(self.first.block_series.runs(), self.second.block_series.runs())
            )
        )


def _start_alike(first: Series, second: Series) -> bool:
    ends = first.timeline.samples.cumsum(), second.timeline.samples.cumsum()
    if len(common := np.intersect1d(*ends)) == 0:
        return False
    starts = [series.select(own <= common[0]) for series, own in zip((first, second), ends, strict=True)]
    if not all(start.timeline.weights.any() for start in starts):
        return False
    one, other = (start.mean() for start in starts)
    return bool(np.linalg.norm(one - other) < 1e-6 * np.linalg.norm(one))
