"""From the record of named arrays that the engine gives to a map."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.results.map import PotentialMap


def map_from_record(record: Mapping[str, Any]) -> PotentialMap:
    """The map that a record holds. Its arrays are not copied."""
    shape = tuple(int(count) for count in record["size"])

    def moments(name: str, shape: tuple[int, ...] = (-1,)) -> Moments:
        parts = (record[f"channels/0/{name}_{part}"] for part in ("mean", "squared_deviations"))
        return Moments(*(np.reshape(part, shape) for part in parts))

    blocks = None
    if record.get("num_blocks", 0) > 0 and "channels/0/points_mean" in record:
        steps = tuple(record[f"channels/0/{axis}_squared_steps"] for axis in "xyz")
        blocks = BlockStatistics(record["num_blocks"], moments("points", shape), tuple(map(moments, "xyz")), steps)
    return PotentialMap(
        values=np.reshape(record["channels/0/values"], shape),
        origin=record["origin"],
        spacing=record["spacing"],
        num_samples=record["num_samples"],
        num_skipped=record["num_skipped"],
        is_cell=record["is_cell"],
        box=np.reshape(record["box"], (3, 3)) if "box" in record else None,
        centering_target=record.get("centering_target"),
        blocks=blocks,
        settings={name.removeprefix("text/"): text for name, text in record.items() if name.startswith("text/")},
        warnings=record.get("warnings", ()),
    )
