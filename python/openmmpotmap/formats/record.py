"""A map as one flat record of named values, which is what the engine gives and what an .npz file holds.

Channel 0 is the map itself, and the others belong to its groups. A sum of several runs has a series of block means for
each; the names of all but the first begin with `series/<number>/`.
"""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from openmmpotmap._migration import with_study
from openmmpotmap._types import Array
from openmmpotmap.analysis.average import Weighting, weighting_of
from openmmpotmap.analysis.block_means import BlockMeans, Series, last_mean
from openmmpotmap.analysis.data import Group, Map, MapData
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.analysis.run_log import RunLog
from openmmpotmap.analysis.timeline import Timeline
from openmmpotmap.settings import Settings

Record = Mapping[str, Any]

# The record's name for each attribute that a map shares with its groups.
_SHARED = {name: name for name in ("origin", "spacing", "num_samples", "num_skipped", "is_cell", "centering_target")}
_SHARED |= {name: name for name in ("warnings", "metadata", "study", "mesh_error", "reference", "aligned_particles")}
_SHARED |= {"frames": "frames", "charge_signature": "charges"}
_PER_CHANNEL = ("quantity", "history", "applied_field")


def from_record(kind: type[Map], record: Record) -> Map:
    """The map of a record, with its groups. The arrays are not copied."""
    record = with_study(record)
    text, typed = below(record, "text/"), below(record, "settings/")
    settings = Settings.from_values(typed, text) if typed else Settings.from_text(text)
    shared = {name: record[key] for name, key in _SHARED.items() if key in record}
    shared["box"] = np.reshape(record["box"], (3, 3)) if "box" in record else None
    shared["run"], count = RunLog.from_record(record), record["num_samples"]
    weighting = Weighting(record.get("weight", count), record.get("effective_samples", count))
    shared["weighting"] = weighting_of(count, *weighting)
    timelines = read_timelines(record, weighting)

    def channel(index: int, **fields: Any) -> Map:
        prefix = f"channels/{index}/"
        own_grid = below(record, "group_grid/") if index else {}
        shape = tuple(int(count) for count in own_grid.pop("size", record["size"]))
        values = np.reshape(record[f"{prefix}values"], shape)
        blocks = _read_means(record, prefix, timelines, values) if timelines else _read_moments(record, prefix, shape)
        fields |= {name: record[prefix + name] for name in _PER_CHANNEL if prefix + name in record}
        return kind(values=values, blocks=blocks, **shared | own_grid, **fields)

    names, fingerprints = record.get("group_names", ()), record.get("group_fingerprints", ())
    maps: list[dict[str, Any]] = [{} for _ in names]
    for index in itertools.takewhile(lambda index: f"channels/{index}/values" in record, itertools.count(1)):
        number = names.index(names[record[f"channels/{index}/group"]])  # A name can come twice, for other quantities.
        item = channel(index, group=names[number], **_of_group(settings, fingerprints[number]).as_fields())
        maps[number][item.quantity.value] = item
    rows = zip(names, maps, record.get("group_sizes", ()), fingerprints, strict=True)
    groups = {name: Group(**own, size=int(size), fingerprint=mark) for name, own, size, mark in rows if own}
    return channel(0, groups=groups, group=record.get("group_name"), **settings.as_fields())


def to_record(source: MapData) -> dict[str, Any]:
    """The record from which `from_record` makes this map again."""
    record = {key: getattr(source, name) for name, key in _SHARED.items()}
    record |= {"size": list(source.shape), "box": source.box, "group_name": source.group}
    record |= {"weight": source.weight, "effective_samples": source.effective_samples, **source.run.to_record()}
    record |= {f"text/{setter}": text for setter, text in source.settings.items()}
    record |= {f"settings/{name}": value for name, value in source.method.values().items()}
    record["group_names"] = names = list(source.groups)
    record["group_sizes"] = [group.size for group in source.groups.values()]
    record["group_fingerprints"] = [group.fingerprint for group in source.groups.values()]
    members = [(names.index(name), item) for name, group in source.groups.items() for item in group.maps().values()]
    if members and (first := members[0][1]).shape != source.shape:
        own_grid = {"size": list(first.shape), "origin": first.origin, "spacing": first.spacing}
        record |= {f"group_grid/{name}": value for name, value in own_grid.items()}
    for index, (number, item) in enumerate([(-1, source), *members]):
        prefix = f"channels/{index}/"
        record |= {prefix + name: getattr(item, name) for name in ("values", *_PER_CHANNEL)}
        record[f"{prefix}group"], record[f"{prefix}quantity"] = number, item.quantity.value
        if isinstance(item.blocks, BlockMeans):
            record |= _write_means(item.blocks, prefix)
        elif item.blocks is not None:
            record |= _write_moments(item.blocks, prefix)
    return {name: value for name, value in record.items() if value is not None}


def below(record: Record, prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in record.items() if name.startswith(prefix)}


def _of_group(settings: Settings, fingerprint: str) -> Settings:
    """A group's settings are those of a map whose sources are the group."""
    text = {setter: words for setter, words in settings.text.items() if setter != "addGroup"}
    if settings.group_plane_axis is not None:
        text["setPlaneAverage"] = text.pop("setGroupPlaneAverage")
        settings = replace(settings, plane_axis=settings.group_plane_axis, group_plane_axis=None)
    return replace(settings, sources=fingerprint, text=text | {"setSourceParticles": fingerprint})


def _series_prefix(number: int) -> str:
    return f"series/{number}/" if number else ""


def read_timelines(record: Record, weighting: Weighting) -> list[Timeline]:
    timelines = []
    for prefix in map(_series_prefix, itertools.count()):
        if len(samples := np.asarray(record.get(f"{prefix}block_samples", ()), dtype=np.int64)) == 0:
            break
        effective = np.asarray(record.get(f"{prefix}block_effective_samples", samples), dtype=np.float64)
        runs = np.asarray(record.get(f"{prefix}block_runs", np.zeros_like(samples)))
        frames = record.get(f"{prefix}block_frames", record.get("frames"))
        timelines.append(Timeline(samples, np.asarray(record[f"{prefix}block_weights"]), effective, runs, frames))
    if timelines and "block_runs" not in record:  # The engine lists only complete blocks.
        timelines[0] = timelines[0].completed(record["num_samples"], *weighting)
    return timelines


def write_timeline(timeline: Timeline, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}block_{name}": array for name, array in vars(timeline).items() if array is not None}


def _read_means(record: Record, prefix: str, timelines: list[Timeline], values: Array) -> BlockMeans:
    series = []
    for number, timeline in enumerate(timelines):
        stem = f"{_series_prefix(number)}{prefix}block_means/"
        stored = len(record[f"{_series_prefix(number)}block_samples"])
        means = [np.reshape(record[f"{stem}{block}"], values.shape) for block in range(stored)]
        if stored < len(timeline):
            means.append(last_mean(values, means, timeline.weights))
        series.append(Series(timeline, tuple(means)))
    return BlockMeans(tuple(series))


def _write_means(blocks: BlockMeans, prefix: str) -> dict[str, Any]:
    record: dict[str, Any] = {"num_blocks": len(blocks.series[0].timeline)}
    for number, series in enumerate(blocks.series):
        start = _series_prefix(number)
        record |= write_timeline(series.timeline, start)
        record |= {f"{start}{prefix}block_means/{block}": mean for block, mean in enumerate(series.means)}
    return record


def _read_moments(record: Record, prefix: str, shape: tuple[int, ...]) -> BlockStatistics | None:
    def moments(name: str, shape: tuple[int, ...] = (-1,)) -> Moments:
        return Moments(
            *(np.reshape(record[f"{prefix}{name}_{part}"], shape) for part in ("mean", "squared_deviations"))
        )

    if record.get("num_blocks", 0) == 0:
        return None
    return BlockStatistics(
        record["num_blocks"],
        moments("points", shape),
        tuple(map(moments, "xyz")),
        tuple(record[f"{prefix}{axis}_squared_steps"] for axis in "xyz"),
        record.get("num_runs", 1),
        record.get(f"{prefix}errors_are_bounds", False),
    )


def _write_moments(blocks: BlockStatistics, prefix: str) -> dict[str, Any]:
    record: dict[str, Any] = {"num_blocks": int(blocks.num_blocks), "num_runs": int(blocks.num_runs)}
    record[f"{prefix}errors_are_bounds"] = blocks.is_bound
    for name, moments in zip(("points", *"xyz"), (blocks.points, *blocks.profiles), strict=True):
        record[f"{prefix}{name}_mean"] = moments.mean
        record[f"{prefix}{name}_squared_deviations"] = moments.squared_deviations
    return record | {
        f"{prefix}{axis}_squared_steps": item for axis, item in zip("xyz", blocks.squared_steps, strict=True)
    }
