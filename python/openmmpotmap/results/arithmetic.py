"""Sums, differences and multiples of maps. The errors allow for samples that the maps share."""

from __future__ import annotations

import math
import warnings

from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.results.combining import in_shared_channels, shared_facts
from openmmpotmap.results.comparison import Comparison


def add(first: Map, second: Map, sign: int, *, command_line: bool = False) -> Map:
    """`first + sign * second`, for a sign of 1 or -1."""
    verb = "add" if sign > 0 else "subtract"
    pair = Comparison(first, second, command_line)
    if obstacle := pair.quantities():
        raise ValueError(f"cannot {verb} the maps: {obstacle}")
    if obstacle := pair.grids():
        other_way = "give --resample" if command_line else "resample one on the other's grid"
        raise ValueError(f"cannot {verb} the maps: {obstacle}, or {other_way}")
    reasons = [pair.methods(), pair.frames_of_reference(), pair.cells()]
    doubts = [f"the maps may not be comparable: {reason}" for reason in reasons if reason]
    if offset := pair.targets():
        doubts.append(f"the maps are offset: {offset}")
    for message in doubts:
        warnings.warn(message, PotentialMapWarning, stacklevel=3)

    def combine(one: Map, other: Map) -> Map:
        field = one.applied_field
        if other.applied_field is not None:
            field = sign * other.applied_field + (0 if field is None else field)
        poorer = min(one, other, key=lambda item: item.effective_samples)
        facts = shared_facts(one, other) | {"warnings": dict.fromkeys([*one.warnings, *other.warnings, *doubts])}
        return one._replace(
            values=one.values + sign * other.values,
            num_samples=poorer.num_samples,
            weighting=poorer.weighting,
            blocks=_blocks(one, other, sign),
            settings=one.method.shared_with(other.method),
            applied_field=field,
            group=one.group if one.group == other.group else None,
            history=(*one.history, f"{'plus' if sign > 0 else 'minus'} another map"),
            **facts,
        )

    return in_shared_channels(first, second, combine)


def scale(source: Map, factor: float) -> Map:
    """`source * factor`."""
    if not math.isfinite(factor):
        raise ValueError(f"a map can be multiplied only by a finite number, not {factor:g}")

    def change(item: Map) -> Map:
        blocks = item.blocks
        if blocks is not None:
            blocks = (
                blocks.transformed(lambda mean: mean * factor)
                if isinstance(blocks, BlockMeans)
                else blocks.scaled(factor)
            )
        return item._replace(
            values=item.values * factor,
            blocks=blocks,
            applied_field=None if item.applied_field is None else item.applied_field * factor,
            history=(*item.history, f"times {factor:.6g}"),
        )

    return source._in_every_channel(change)


def _blocks(first: MapData, second: MapData, sign: int) -> BlockMeans | BlockStatistics | None:
    if isinstance(first.blocks, BlockMeans) and isinstance(second.blocks, BlockMeans):
        return first.blocks.plus(second.blocks, sign)
    one, other = (item.to_moments() if isinstance(item, BlockMeans) else item for item in (first.blocks, second.blocks))
    if one is None or other is None:
        return None
    # Maps that do not know their frames count as independent, but a map is never independent of itself.
    related = first.blocks is second.blocks
    related = related or sketches.overlap(first.frames, first.num_samples, second.frames, second.num_samples)
    return one.plus(other, sign, independent=not related)
