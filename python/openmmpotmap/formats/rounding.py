"""A study's block means in a byte each. They serve only for errors, and would be nearly all of its file.

At each point, the blocks lie on 63 even steps from the lowest to the highest. That changes an error by under a
hundredth of itself. The values stay exact.
"""

import functools
import re
from collections import defaultdict
from typing import Any

import numpy as np

_BLOCK = re.compile(r"(.*block_)means/\d+")
_NUM_STEPS = 63  # Fewer than a byte holds, so that they compress.
_LEAST_POINTS = 20_000  # A smaller channel is left exact.


def round_blocks(record: dict[str, Any]) -> dict[str, Any]:
    record = dict(record)
    for stem, names in _find_blocks(record).items():
        blocks = [record[name] for name in names]
        if len(blocks) < 3 or blocks[0].size < _LEAST_POINTS:
            continue
        lowest, highest = functools.reduce(np.minimum, blocks), functools.reduce(np.maximum, blocks)
        steps = np.maximum((highest - lowest) / _NUM_STEPS, np.finfo(np.float32).tiny)
        if np.isfinite(steps).all():
            record[f"{stem}lowest"], record[f"{stem}steps"] = lowest, steps
            record |= {name: np.rint((record[name] - lowest) / steps).astype(np.uint8) for name in names}
    return record


def expand_blocks(record: dict[str, Any]) -> dict[str, Any]:
    record = dict(record)
    for stem, names in _find_blocks(record).items():
        if record[names[0]].dtype == np.uint8:
            record |= {name: record[f"{stem}lowest"] + record[name] * record[f"{stem}steps"] for name in names}
    return record


def _find_blocks(record: dict[str, Any]) -> dict[str, list[str]]:
    """The names of the block means of each series and channel."""
    found = defaultdict(list)
    for name in record:
        if match := _BLOCK.fullmatch(name):
            found[match[1]].append(name)
    return found
