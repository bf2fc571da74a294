"""Merging the maps of replicas, or of parts of a run."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from openmmpotmap._types import Array
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import Group, Map, MapData, Weighting
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.results.comparison import Comparison
from openmmpotmap.settings import DEFAULT_MAX_BLOCKS

# A run shorter than a fixed block adds nothing to the errors, which is harmless only while it weighs little.
_LARGEST_SHARE_WITHOUT_BLOCKS = 0.5


def merge(
    maps: Iterable[Map],
    names: Sequence[str] | None,
    *,
    consecutive: bool = False,
    command_line: bool = False,
    trusted: bool = False,
) -> Map:
    """See `PotentialMap.merge`. `trusted` maps are the shares of one job, which may differ as its frames do."""
    total = None
    lacking_blocks = []
    doubts: list[str] = []

    def name(index: int) -> str:
        return f"map {index + 1}" if names is None else names[index]

    for index, item in enumerate(maps):
        if item.history:
            raise ValueError(f"cannot merge {name(index)}, which is derived ({item.history[0]}); merge the originals")
        if _has_lost_blocks(item):
            lacking_blocks.append(name(index))
        if total is None:
            total = item._in_every_channel(lambda part: part._replace(values=part.values.copy()))
            continue
        pair = Comparison(total, item, command_line)
        # Grid and target at once: finding out about the second would cost another set of runs.
        obstacle = pair.quantities() or pair.settings() or "; also, ".join(filter(None, [pair.grids(), pair.targets()]))
        if obstacle:
            raise ValueError(f"cannot merge {name(0)} and {name(index)}: {obstacle}")
        reasons = [] if trusted else [pair.charges(), pair.cells(), pair.weights(), pair.shared_frames()]
        earlier = name(0) if index == 1 else "the maps before it"
        doubts += [f"{name(index)} may not belong with {earlier}: {reason}" for reason in reasons if reason]
        if lost := _channel_names(total) ^ _channel_names(item):
            doubts.append(f"the merged map lacks what only some maps hold: {', '.join(sorted(lost))}")
        total = _merge_pair(total, item, consecutive)
    if total is None:
        raise ValueError("there are no maps to merge")
    if lacking_blocks and total.blocks is not None:
        message = f"the merged map has no errors, since {lacking_blocks[0]} has none; only .npz files keep them"
        warnings.warn(message, PotentialMapWarning, stacklevel=3)
        total = total._in_every_channel(lambda part: part._replace(blocks=None))
    for message in dict.fromkeys(doubts):
        warnings.warn(message, PotentialMapWarning, stacklevel=3)
    return total._in_every_channel(lambda part: part._replace(warnings=dict.fromkeys([*part.warnings, *doubts])))


def shared_facts(first: MapData, second: MapData) -> dict[str, object]:
    """What a map made of two knows about its samples."""
    measured = [item.mesh_error for item in (first, second) if item.mesh_error is not None]
    return {
        "warnings": dict.fromkeys(first.warnings + second.warnings),
        "frames": sketches.union(first.frames, second.frames),
        "mesh_error": max(measured, default=None),
    }


def _channel_names(source: MapData) -> set[str]:
    return {f"the {key.words} of {name!r}" for name, group in source.groups.items() for key in group.maps()}


def _merge_pair(first: Map, second: Map, consecutive: bool) -> Map:
    weight = first.weight + second.weight
    share, rest = second.weight / weight, first.weight / weight
    weighting = None
    if first.weighting or second.weighting:
        weighting = Weighting(weight, 1 / (rest**2 / first.effective_samples + share**2 / second.effective_samples))

    def mean(one: Array | None, other: Array | None) -> Array | None:
        return None if one is None or other is None else one + (other - one) * share

    plan = None
    if isinstance(first.blocks, BlockMeans) and isinstance(second.blocks, BlockMeans):
        joined = first.blocks.series[0].timeline.followed_by(second.blocks.series[0].timeline, consecutive)
        plan = joined.coarsened(max(item.method.max_blocks or DEFAULT_MAX_BLOCKS for item in (first, second)))

    def pool(one: MapData, other: MapData) -> BlockMeans | BlockStatistics | None:
        if isinstance(one.blocks, BlockMeans) and isinstance(other.blocks, BlockMeans) and plan is not None:
            return one.blocks.pooled_with(other.blocks, *plan)
        if isinstance(one.blocks, BlockStatistics) and isinstance(other.blocks, BlockStatistics):
            return one.blocks.pooled_with(other.blocks, share if weighting else None)
        if weighting and (rest if one.blocks is None else share) > _LARGEST_SHARE_WITHOUT_BLOCKS:
            return None
        return one.blocks or other.blocks

    def channel(one: Map, other: Map) -> Map:
        known = ("reference", "aligned_particles", "charge_signature")
        return one._replace(
            values=mean(one.values, other.values),
            origin=mean(one.origin, other.origin),
            spacing=mean(one.spacing, other.spacing),
            box=mean(one.box, other.box),
            centering_target=mean(one.centering_target, other.centering_target),
            num_samples=one.num_samples + other.num_samples,
            num_skipped=one.num_skipped + other.num_skipped,
            weighting=weighting,
            blocks=pool(one, other),
            metadata=one.metadata or other.metadata,
            **{name: getattr(other, name) for name in known if getattr(one, name) is None},
            **shared_facts(one, other),
        )

    return in_shared_channels(first, second, channel)


def in_shared_channels(first: Map, second: Map, combine: Callable[[Map, Map], Map]) -> Map:
    """`combine` of two maps, and of each map of a group that both have."""

    def group(one: Group[Map], other: Group[Map]) -> Group[Map]:
        partners = other.maps()
        both = one.changed(lambda item: combine(item, partners[item.quantity]) if item.quantity in partners else None)
        return both if one.fingerprint == other.fingerprint else replace(both, fingerprint="")

    groups = {name: group(own, second.groups[name]) for name, own in first.groups.items() if name in second.groups}
    return combine(first, second)._replace(groups={name: item for name, item in groups.items() if item.maps()})


def _has_lost_blocks(item: MapData) -> bool:
    length = item.method.samples_per_block or 0
    return item.blocks is None and length != 0 and length <= item.num_samples
