"""What maps and probe readings have in common: a weighted mean over samples, and the blocks behind its errors."""

import abc
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

from openmmpotmap._types import Array
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.run_log import RunLog

Result = TypeVar("Result", bound="Average")


class Weighting(NamedTuple):
    """Σw and (Σw)²/Σw² over the samples of a weighted mean."""

    weight: float
    effective_samples: float


def weighting_of(num_samples: int, weight: float, effective_samples: float) -> Weighting | None:
    """None if every sample weighs 1."""
    weighting = Weighting(weight, effective_samples)
    return None if all(math.isclose(number, num_samples) for number in weighting) else weighting


@dataclass(eq=False, repr=False, kw_only=True)
class Average(abc.ABC):
    """Errors, merging and dropping the start need no more than this. `PotentialMap` describes the fields."""

    values: Array
    num_samples: int = 1
    num_skipped: int = 0
    weighting: Weighting | None = None
    blocks: BlockStatistics | BlockMeans | None = None
    settings: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    metadata: str = ""
    study: str = ""
    run: RunLog = field(default_factory=RunLog)

    @property
    def weight(self) -> float:
        """The sum of the samples' weights."""
        return float(self.num_samples) if self.weighting is None else self.weighting.weight

    @property
    def effective_samples(self) -> float:
        """(Σw)²/Σw²: the number of equally weighted samples that these are worth."""
        return float(self.num_samples) if self.weighting is None else self.weighting.effective_samples

    @property
    def is_of_study(self) -> bool:
        """Whether a study can report it."""
        return bool(self.study)

    def channels(self) -> Iterator[Self]:
        """This average, and then any that it holds of the same samples."""
        yield self

    def _in_every_channel(self, change: Callable[[Self], Self]) -> Self:
        """With `change` made to each of the `channels`."""
        return change(self)

    def _in_shared_channels(self, other: Self, combine: Callable[[Self, Self], Self]) -> Self:
        """`combine` of each channel that both have."""
        return combine(self, other)

    def _with_warnings(self, messages: Sequence[str]) -> Self:
        return self._in_every_channel(lambda item: item._replace(warnings=unique(*item.warnings, *messages)))

    def _replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @abc.abstractmethod
    def _merged_fields(self, other: Self, share: float) -> dict[str, Any]:
        """The further arguments for a merge with `other`, which has this share of the weight."""

    @property
    @abc.abstractmethod
    def _most_blocks(self) -> int:
        """How many automatic blocks a merge keeps."""


def unique(*messages: str) -> tuple[str, ...]:
    """Each once, in order."""
    return tuple(dict.fromkeys(messages))


def mean_of(one: Array | None, other: Array | None, share: float) -> Array | None:
    """`share` is the other's part of the weight."""
    return None if one is None or other is None else one + (other - one) * share
