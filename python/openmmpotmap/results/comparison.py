"""Whether two results belong together. Each check gives the reason why not, with its remedy, or an empty text."""

import abc
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic

import numpy as np

from openmmpotmap import registry
from openmmpotmap.analysis.average import Result
from openmmpotmap.analysis.block_means import Series
from openmmpotmap.analysis.readings import ReadingsData
from openmmpotmap.analysis.run_log import are_other_fields
from openmmpotmap.analysis.sketches import is_overlap
from openmmpotmap.messages import Either, joined, refusal, warn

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
    def systems(self) -> list[str]:
        """The checks that tell whether one system was sampled."""

    @abc.abstractmethod
    def num_shared(self) -> int:
        """About how many samples are in both."""

    def losses(self) -> str:
        """What a merge drops."""
        return ""

    def doubts(self) -> tuple[list[str], list[str]]:
        """Why their merge would be a wrong mean or have wrong errors; and what is harmless, but worth knowing."""
        grave, harmless = [*self.systems(), self.conditions(), self.weights()], [self.losses()]
        if count := self.num_shared():
            is_grave = is_overlap(count, self.first.num_samples, self.second.num_samples)
            (grave if is_grave else harmless).append(f"they hold the same frames, roughly {count}, which count twice")
        return list(filter(None, grave)), list(filter(None, harmless))

    def conditions(self) -> str:
        """Whether they were sampled at different applied fields, if both know."""
        one, other = map(registry.applied_field_of, (self.first, self.second))
        if one is None or other is None or not are_other_fields(one, other):
            return ""
        texts = (", ".join(f"{number:.6g}" for number in field) for field in (one, other))
        return "they differ in the applied field, which is ({}) and ({}) kJ/mol/nm/e".format(*texts)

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
        return ""

    def systems(self) -> list[str]:
        return [self.charges()]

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

    def num_shared(self) -> int:
        """Equal readings come from equal positions. Without a series, a run that was read twice has equal blocks."""
        one, other = (
            set() if item.rows.values is None else {hash(row.tobytes()) for row in item.rows.values}
            for item in (self.first, self.second)
        )
        runs = itertools.product(self.first.block_series.runs(), self.second.block_series.runs())
        return max(len(one & other), *itertools.starmap(_shared_start, runs))


def _shared_start(first: Series, second: Series) -> int:
    """The number of samples up to which two runs have the same mean."""
    ends, shared = (first.timeline.samples.cumsum(), second.timeline.samples.cumsum()), 0
    for end in np.intersect1d(*ends).tolist():
        starts = [series.select(own <= end) for series, own in zip((first, second), ends, strict=True)]
        if all(start.timeline.weights.any() for start in starts):
            one, other = (start.mean() for start in starts)
            if not np.linalg.norm(one - other) < 1e-6 * np.linalg.norm(one):
                break
            shared = end
    return shared


def settle(doubts: Sequence[str], insist: bool, way: str, remarks: Sequence[str] = ()) -> list[str]:
    """Refuse for any doubt, unless the user insists. Warn of all that is left, and return it for the result to keep.

    `way` says how to insist in Python.
    """
    if doubts and not insist:
        raise refusal("{}. To go ahead all the same, {}", joined("; also, ", doubts), Either(way, "give --insist"))
    for message in (kept := [*doubts, *remarks]):
        warn(message, 4)
    return kept
