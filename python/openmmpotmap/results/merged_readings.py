"""Merging the probes' readings of replicas, or of parts of a run."""

from __future__ import annotations

import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import jackknife
from openmmpotmap.analysis.readings import ReadingsData, Rows
from openmmpotmap.analysis.timeline import Timeline

_Readings = TypeVar("_Readings", bound=ReadingsData)

_MOST_BLOCKS = 31
# These may differ between parts that are merged.
_FREE_SETTINGS = ("setSampleInterval", "setErrorTolerance")
# In e. Files round the charges of one force field by less.
_CHARGE_TOLERANCE = 1e-3


def merge_readings(given: Iterable[_Readings], *, trusted: bool = False) -> _Readings:
    """See `ProbeReadings.merge`. `trusted` parts are the shares of one job, which may differ as its frames do."""
    parts = list(given)
    if not parts:
        raise ValueError("there are no readings to merge")
    _check_alike(parts)
    doubts = [] if trusted else list(_doubts(parts))
    for message in doubts:
        warnings.warn(message, PotentialMapWarning, stacklevel=3)
    weights = np.array([part.weight for part in parts])
    effective = np.array([part.effective_samples for part in parts])
    block_means, timeline = _join_blocks(parts)
    return dataclasses.replace(
        parts[0],
        shares=jackknife.weighted_mean([part.shares for part in parts], weights),
        block_means=block_means,
        block_weights=timeline.weights,
        block_samples=timeline.samples,
        rows=_join_rows([part.rows for part in parts]),
        charges=_known_charges(parts),
        num_samples=sum(part.num_samples for part in parts),
        num_skipped=sum(part.num_skipped for part in parts),
        weight=float(weights.sum()),
        effective_samples=float(1 / ((weights / weights.sum()) ** 2 / effective).sum()),
        warnings=tuple(dict.fromkeys([*(message for part in parts for message in part.warnings), *doubts])),
    )


def _check_alike(parts: Sequence[ReadingsData]) -> None:
    for (i, first), (j, second) in itertools.combinations(enumerate(parts), 2):
        for setter in sorted({*first.settings, *second.settings}.difference(_FREE_SETTINGS)):
            if (ours := first.settings.get(setter, "not set")) != (theirs := second.settings.get(setter, "not set")):
                raise ValueError(f"readings {i} and {j} cannot be merged: {setter} differs ({ours}; {theirs})")
        if np.array_equal(first.steps, second.steps) and np.array_equal(first.shares, second.shares):
            raise ValueError(f"readings {i} and {j} are the same, which would make the errors too small")


def _doubts(parts: Sequence[ReadingsData]) -> Iterator[str]:
    seen: set[int] = set()
    for index, part in enumerate(parts):
        # Equal readings come from equal positions.
        rows = set() if part.rows.values is None else {hash(row.tobytes()) for row in part.rows.values}
        shared = len(rows & seen)
        seen |= rows
        reasons = [_other_charges(_known_charges(parts), part.charges), _other_weights(parts[0], part)]
        if shared or any(_start_alike(earlier, part) for earlier in parts[:index]):
            reasons.append(f"they hold the same samples{f', at least {shared}' * bool(shared)}, which now count twice")
        yield from (f"readings {index} may not belong with those before: {reason}" for reason in reasons if reason)


def _known_charges(parts: Sequence[ReadingsData]) -> Array | None:
    return next((part.charges for part in parts if part.charges is not None), None)


def _other_charges(one: Array | None, other: Array | None) -> str:
    if one is None or other is None:
        return ""
    if len(one) != len(other):
        return f"they come from systems of {len(one)} and {len(other)} particles"
    worst = np.abs(one - other).argmax()
    if abs(one[worst] - other[worst]) <= _CHARGE_TOLERANCE:
        return ""
    return f"they come from different charges; particle {worst} has {one[worst]:.4g} and {other[worst]:.4g} e"


def _other_weights(first: ReadingsData, second: ReadingsData) -> str:
    if math.isclose(first.weight, first.num_samples) == math.isclose(second.weight, second.num_samples):
        return ""
    sums = f"{first.weight:.3g} and {second.weight:.3g}"
    return f"only one has weighted samples, and they count by the sums of their weights, {sums}"


def _start_alike(first: ReadingsData, second: ReadingsData) -> bool:
    """Whether their first blocks are the same, as in one run that is read twice. This needs no series."""
    ends = first.block_samples.cumsum(), second.block_samples.cumsum()
    if len(common := np.intersect1d(*ends)) == 0:
        return False
    means = []
    for part, own in zip((first, second), ends, strict=True):
        weights = part.block_weights * (own <= common[0])
        if not weights.any():
            return False
        means.append(jackknife.weighted_mean(part.block_means, weights))
    return bool(np.linalg.norm(means[0] - means[1]) < 1e-6 * np.linalg.norm(means[0]))


def _join_blocks(parts: Sequence[ReadingsData]) -> tuple[npt.NDArray[np.float32], Timeline]:
    means = [mean for part in parts for mean in part.block_means]
    samples, weights = zip(*((part.block_samples, part.block_weights) for part in parts), strict=True)
    whole = Timeline.of(np.concatenate(samples), np.concatenate(weights))
    timeline, spans = whole.coarsened(_MOST_BLOCKS)
    joined = np.zeros((len(spans), *parts[0].shares.shape), dtype=np.float32)
    for block, span in zip(joined, spans, strict=True):
        if whole.weights[span].any():
            block[...] = jackknife.weighted_mean(means[span], whole.weights[span])
    return joined, timeline


def _join_rows(parts: Sequence[Rows]) -> Rows:
    series = [part.values for part in parts if part.values is not None]
    return Rows(
        sum(part.first for part in parts),
        np.concatenate([part.steps for part in parts]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate(series) if series else None,
        parts[0].by_group,
    )
