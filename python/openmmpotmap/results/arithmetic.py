"""Sums, differences and multiples of maps. The errors allow for samples that the maps share."""

import math
import numbers
from typing import Self

from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.average import unique
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.messages import Either, refusal
from openmmpotmap.results.comparison import settle
from openmmpotmap.results.map_comparison import MapComparison, incomparable


class Arithmetic(MapData):
    # This makes NumPy's scalars leave `x * map` to the map.
    __array_ufunc__ = None

    def plus(self, other: Self, *, insist: bool = False) -> Self:
        """The sum, as `+` gives it. The points must coincide. The errors allow for samples that both maps hold.

        Maps of other methods, frames of reference or cells are refused; with `insist`, they give a warning instead.
        """
        return _add(self, other, 1, insist)

    def minus(self, other: Self, *, insist: bool = False) -> Self:
        """The difference, as `-` gives it. See `plus`."""
        return _add(self, other, -1, insist)

    def __add__(self, other: Self) -> Self:
        return _add(self, other, 1) if isinstance(other, Arithmetic) else NotImplemented

    def __radd__(self, other: int) -> Self:
        """Only 0, with which `sum` starts, can be added."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __sub__(self, other: Self) -> Self:
        return _add(self, other, -1) if isinstance(other, Arithmetic) else NotImplemented

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        return _scale(self, float(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        return _scale(self, 1 / float(divisor))

    def __neg__(self) -> Self:
        return _scale(self, -1)


def _add(first: Map, second: Map, sign: int, insist: bool = False) -> Map:
    """`first + sign * second`, for a sign of 1 or -1."""
    verb = "add" if sign > 0 else "subtract"
    pair = MapComparison(first, second)
    if obstacle := pair.quantities():
        raise ValueError(f"cannot {verb} the maps: {obstacle}")
    if obstacle := pair.grids():
        other_way = Either("resample one on the other's grid", "give --resample")
        raise refusal("cannot {} the maps: {}, or {}", verb, obstacle, other_way)
    reasons = [pair.methods(), pair.frames_of_reference(), pair.targets(), pair.is_shaped_by_cell() and pair.cells()]
    doubts = settle(incomparable(reasons), insist, f"call a.{'plus' if sign > 0 else 'minus'}(b, insist=True)")

    def combine(one: Map, other: Map) -> Map:
        field = one.applied_field
        if other.applied_field is not None:
            field = sign * other.applied_field + (0 if field is None else field)
        poorer = min(one, other, key=lambda item: item.effective_samples)
        return one._replace(
            values=one.values + sign * other.values,
            num_samples=poorer.num_samples,
            weighting=poorer.weighting,
            blocks=_blocks(one, other, sign),
            applied_field=field,
            run=one.run.combined(other.run, 1, sign),
            group=one.group if one.group == other.group else None,
            history=(*one.history, f"{'plus' if sign > 0 else 'minus'} another map"),
            warnings=unique(*one.warnings, *other.warnings, *doubts),
            **one.method.shared_with(other.method).as_fields(),
            **one._joint_facts(other),
        )

    return first._in_shared_channels(second, combine)


def _scale(source: Map, factor: float) -> Map:
    if not math.isfinite(factor):
        raise ValueError(f"a map can be multiplied only by a finite number, not {factor:g}")

    def change(item: Map) -> Map:
        return item._replace(
            values=item.values * factor,
            blocks=item.blocks and item.blocks.scaled(factor),
            applied_field=None if item.applied_field is None else item.applied_field * factor,
            run=item.run.scaled(factor),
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
