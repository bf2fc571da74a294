"""The methods of `PotentialMap` that make a new map from one, each with the errors that its blocks allow."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis import errors, interpolation
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.analysis.profiles import Region
from openmmpotmap.grid import EDGE_TOLERANCE, Grid, axis_index, other_axes
from openmmpotmap.messages import refusal
from openmmpotmap.results.comparison import settle
from openmmpotmap.results.map_comparison import MapComparison, incomparable
from openmmpotmap.results.uncertainty import MapWithErrors
from openmmpotmap.units import Quantity, to_field, to_nanometers


class Transforms(MapWithErrors):
    def zeroed(self, mask: npt.ArrayLike | None = None, *, x: Any = None, y: Any = None, z: Any = None) -> Self:
        """This map shifted so that its mean over a region is 0; by default, over the whole map.

        The groups' potentials are shifted likewise. The errors include that of the shift: exactly with automatic
        blocks, and as an upper bound with fixed ones.

        Args:
            mask: The region as booleans indexed [x, y, z].
            x, y, z: The region as (low, high) along some axes. In a periodic cell a range may cross the boundary.
        """
        region = Region.of(self.grid, mask, (x, y, z))

        def shift(grid: Grid, values: Array) -> Array:
            return values - replace(region, grid=grid).mean(values)

        def bound(blocks: BlockStatistics) -> BlockStatistics:
            offset, deviation = region.mean(blocks.points.mean), errors.region_deviation(blocks, region)

            def widen(moments: Moments) -> Moments:
                return Moments(moments.mean - offset, (np.sqrt(moments.squared_deviations) + deviation) ** 2)

            return blocks.bounded(widen(blocks.points), tuple(map(widen, blocks.profiles)))

        def change(item: Self) -> Self:
            if item is not self and item.quantity is not Quantity.POTENTIAL:
                return item
            offset = replace(region, grid=item.grid).mean(item.values)
            step = f"minus {offset:.6g} {item.quantity.own_unit.name}, the mean over {region.description}"
            return _linear(item, step, shift, bound)

        def change_planes(item: Self) -> Self:
            return item.zeroed(mask, x=x, y=y, z=z) if item.quantity is Quantity.POTENTIAL else item

        return _with_groups(self, change, change_planes)

    def symmetrized(self, axis: str | int, center: Any = None) -> Self:
        """The mean of the map and its mirror image. An open map is cut to the part that has an image.

        Args:
            axis: The axis that the mirror reverses.
            center: The mirror's position on that axis, or a point in it. By default the centring target.
        """
        index, grid = axis_index(axis), self.grid
        grid.check_resolves(index, f"a mirror across {'xyz'[index]}")
        middle = _mirror_position(self, index, center)
        own = grid.lines()[index]
        mirrored = 2 * (middle - grid.origin[index]) / grid.spacing[index] - own
        kept = np.flatnonzero(grid.is_cell | ((mirrored > -EDGE_TOLERANCE) & (mirrored < own[-1] + EDGE_TOLERANCE)))
        if len(kept) == 0:
            raise ValueError(f"the mirror at {middle:g} nm is outside the map, which spans {grid.describe_span()}")
        origin = grid.origin + np.eye(3)[index] * kept[0] * grid.spacing

        def mirror(grid: Grid, values: Array) -> Array:
            return (values.take(kept, index) + interpolation.planes_at(grid, values, index, mirrored[kept])) / 2

        def bound(blocks: BlockStatistics) -> BlockStatistics:
            def apply(grid: Grid, moments: Moments) -> Moments:
                mean, deviation = moments.mean.reshape(grid.shape), np.sqrt(moments.squared_deviations)
                return Moments(mirror(grid, mean), mirror(grid, deviation.reshape(grid.shape)) ** 2)

            points = apply(_level(self), blocks.points)
            line = Grid(grid.origin, grid.spacing, tuple(np.where(np.arange(3) == index, grid.shape, 1)), grid.is_cell)
            along = apply(line, blocks.profiles[index])
            profiles = list(blocks.profiles)
            profiles[index] = Moments(along.mean.ravel(), along.squared_deviations.ravel())
            # In a whole upright cell a mirror leaves the means of the planes that it does not move as they are.
            if not grid.is_cell or grid.cell_vector(index)[:index].any():
                for other in other_axes(index):
                    deviation = np.sqrt(points.squared_deviations).mean(axis=other_axes(other))
                    profiles[other] = Moments(points.mean.mean(axis=other_axes(other)), deviation**2)
            return blocks.bounded(points, profiles)

        def change(item: Self) -> Self:
            field = None if item.applied_field is None else item.applied_field * (np.arange(3) != index)
            run = item.run.scaled(np.float64(1) * (np.arange(3) != index))
            step = f"symmetrized about {'xyz'[index]} = {middle:g} nm"
            return _linear(item, step, mirror, bound, origin=origin, applied_field=field, run=run)

        return _with_groups(self, change, lambda item: item.symmetrized(axis, center))

    def with_applied_field(self, field: Any = None) -> Self:
        """This map plus the ramp -E·r of the uniform field E that acted in the run, 0 at the middle of the grid.

        Args:
            field: The vector E, in kJ/mol/nm/e or as a Quantity such as `Vec3(0, 0, 0.05) * volt / nanometer`.
                By default it is the System's.
        """
        if field is None and self.applied_field is not None:
            raise ValueError("the map already holds the ramp of an applied field")
        if field is None and (field := self.run.known_field) is None:
            cause = "the map does not record it" if self.run.applied_field is None else "it was not uniform"
            raise refusal("the run's applied field is unknown, since {}; give it as {field}", cause)
        vector = to_field(field)
        if self.quantity is not Quantity.POTENTIAL:
            raise ValueError(f"an applied field adds to a potential, not to a {self.quantity.words}")
        if self.method.alignment is not None:
            raise ValueError("an applied field turns in the frame of an aligned map; sample with centring instead")
        x, y, z = ((line - line.mean()) * strength for line, strength in zip(self.coordinates(), vector, strict=True))
        step = f"plus the ramp of a field of ({', '.join(f'{value:.6g}' for value in vector)}) kJ/mol/nm/e"
        return self._replace(
            values=self.values - (x[:, None, None] + y[:, None] + z),
            applied_field=vector if self.applied_field is None else self.applied_field + vector,
            history=(*self.history, step),
        )

    def resampled(self, like: MapData, *, insist: bool = False) -> Self:
        """This map interpolated on `like`'s grid. Only automatic blocks give it errors.

        Unlike periodic cells are refused; with `insist`, they give a warning instead.
        """
        target = like.grid
        if target.plane_axis not in (None, self.grid.plane_axis):
            raise ValueError("a map cannot be resampled as a plane average; use its profile")

        # The result has the other's box, so a later difference could not tell.
        pair = MapComparison(self, like)
        doubts = settle(incomparable([pair.is_shaped_by_cell() and pair.cells()]), insist, "pass insist=True")

        def resample(grid: Grid, values: Array) -> Array:
            return interpolation.resample(grid, values, target)

        place = {"origin": like.origin, "spacing": like.spacing, "is_cell": like.is_cell, "box": like.box}
        result = _with_groups(
            self,
            lambda item: _linear(item, "resampled", resample, lambda blocks: None, **place),
            lambda item: item.resampled([*like.channels()][-1], insist=insist),
        )
        return result._with_warnings(doubts)

    def solvent_potential(self, width: Any = 0.25) -> Self:
        """The potential that the water feels: G∗(ρφ) / G∗ρ, measured from the bulk, and 0 where no water comes.

        ρ is the number density of the group "water", and G a Gaussian with the standard deviation `width`. The map
        must be FullRange, and its grid must reach the bulk.
        In a Poisson–Boltzmann map, φ is that of the group "system".
        """
        from openmmpotmap.analysis.solvent import find_bulk, water_weighted  # SciPy is slow to import.

        width = float(to_nanometers(width, "width"))
        if not 0 < width <= 2:
            raise ValueError(f"the width must be above 0 and at most 2 nm, not {width:g}")
        if "water" not in self.groups or self.groups["water"].number_density is None:
            raise ValueError(
                'the solvent potential needs the number density of a group "water": use forSurface, or '
                'addGroup("water", oxygens, NumberDensity)'
            )
        if self.method.range != "FullRange":
            raise ValueError("the solvent potential needs a FullRange map")
        if self.method.equation and ("system" not in self.groups or self.groups["system"].potential is None):
            raise ValueError(
                'beside a Poisson–Boltzmann potential, the solvent potential needs a group "system" of all particles: '
                'use forSurface, or addGroup("system", particles, CoulombPotential)'
            )
        # A tilted cell does not wrap along the grid's axes, so it is continued by a margin instead.
        is_tilted = self.is_cell and self.box is not None and np.tril(self.box, -1).any()
        margins = np.ceil(4 * width / self.spacing).astype(int) * is_tilted
        inner = tuple(slice(margin, margin + count) for margin, count in zip(margins, self.shape, strict=True))
        grid = self.grid
        steps = grid.to_steps(grid.points(margins)) if is_tilted else None

        def values_of(item: MapData) -> Array:
            return item.values if steps is None else interpolation.interpolate(item.grid, item.values, steps)

        wraps = self.is_cell and not is_tilted
        bulk = find_bulk(values_of(self.of_group("water", Quantity.NUMBER_DENSITY)), self.spacing, wraps)

        def weigh(item: MapData) -> Array:
            water = values_of(item.of_group("water", Quantity.NUMBER_DENSITY))
            potential = item.of_group("system", Quantity.POTENTIAL) if self.method.equation else item
            return water_weighted(values_of(potential), water, bulk, self.spacing, width, wraps)[inner]

        result = self.derived(weigh, f"weighted by water over {width:g} nm, and zeroed in the bulk")
        return result._replace(**self.method.without_solver().as_fields())


def _with_groups(source: Map, change: Callable[[Map], Map], change_planes: Callable[[Map], Map]) -> Map:
    """Groups that alone are plane averages need a change of their own. They are dropped if planes cannot tell it."""
    if all(item.shape == source.shape for item in source.channels()):
        return source._in_every_channel(change)
    try:
        groups = {name: group.changed(change_planes) for name, group in source.groups.items()}
    except ValueError:
        groups = {}
    return change(source)._replace(groups=groups)


def _linear(
    source: Map,
    step: str,
    operation: Callable[[Grid, Array], Array],
    bound: Callable[[BlockStatistics], BlockStatistics | None],
    **changes: Any,
) -> Map:
    """Do one linear operation to the values and to every block mean. Fixed blocks get their `bound` instead."""
    blocks = source.blocks
    if isinstance(blocks, BlockMeans):
        blocks = blocks.transformed(lambda mean: operation(_level(source), mean))
    elif blocks is not None:
        blocks = bound(blocks)
    values = operation(source.grid, source.values)
    return source._replace(values=values, blocks=blocks, history=(*source.history, step), **changes)


def _level(source: MapData) -> Grid:
    """The grid of the blocks, which hold no ramp."""
    return replace(source.grid, applied_field=None)


def _mirror_position(source: MapData, axis: int, center: Any) -> float:
    if center is None:
        if source.centering_target is None or "xyz"[axis] not in (source.method.centering_axes or "xyz"):
            raise ValueError(f"the map is not centred along {'xyz'[axis]}, so the mirror's center must be given")
        return float(source.centering_target[axis])
    position = to_nanometers(center, "center")
    if position.shape not in ((), (3,)):
        raise ValueError(f"center must be one coordinate or a point, but its shape is {position.shape}")
    return float(np.broadcast_to(position, 3)[axis])
