"""Which frames an average holds.

A sketch keeps, in bucket `hash % BUCKETS`, the largest hash of any sample's positions; 0 marks an empty bucket.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

Sketch: TypeAlias = npt.NDArray[np.int64]

BUCKETS = 256
# Replicas often share their first frame, which leaves them as good as independent.
_HARMLESS_SHARE = 0.05


def from_hashes(hashes: Iterable[int]) -> Sketch:
    """The sketch of the frames with these hashes."""
    sketch = np.zeros(BUCKETS, dtype=np.int64)
    for value in sorted(hashes):
        sketch[value % BUCKETS] = value
    return sketch


def union(first: Sketch | None, second: Sketch | None) -> Sketch | None:
    """The sketch of all the frames that are known."""
    if first is None or second is None:
        return second if first is None else first
    return np.maximum(first, second)


def num_shared(first: Sketch | None, first_count: int, second: Sketch | None, second_count: int) -> int:
    """An estimate of how many frames two averages have in common. It is above 0 only if they have some."""
    if first is None or second is None or not (equal := np.count_nonzero((first == second) & (first > 0))):
        return 0
    # A header keeps only the largest hashes, so only those that both could have kept are counted.
    least = max(first[first > 0].min(), second[second > 0].min())
    jaccard = equal / np.count_nonzero(np.maximum(first, second) >= least)
    return min(max(round(jaccard / (1 + jaccard) * (first_count + second_count)), 1), first_count, second_count)


def is_overlap(num_shared: int, first_count: int, second_count: int) -> bool:
    """Whether two averages share so many frames that they are not independent."""
    return num_shared > _HARMLESS_SHARE * min(first_count, second_count)


def overlap(first: Sketch | None, first_count: int, second: Sketch | None, second_count: int) -> bool:
    return is_overlap(num_shared(first, first_count, second, second_count), first_count, second_count)
