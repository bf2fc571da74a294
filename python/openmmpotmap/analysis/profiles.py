"""Means of a map over planes, discs, shells and regions."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.interpolation import interpolate
from openmmpotmap.grid import EDGE_TOLERANCE, Grid, axis_index, lattice_planes, other_axes
from openmmpotmap.units import ANGSTROMS_PER_NM, to_nanometers

RADIAL = 3


@dataclass(frozen=True)
class Profile:
    """A checked request for a profile on one grid: over planes if `radius` is None, else over discs or shells."""

    grid: Grid
    axis: int
    radius: float | None
    center: Array  # in steps

    @classmethod
    def of(cls, grid: Grid, axis: str | int, radius: Any, center: Any) -> Profile:
        """Check the arguments of `PotentialMap.profile`, and fill in their defaults."""
        index = axis_index(axis, "xyzr")
        is_plain = index != RADIAL and radius is None
        grid.check_resolves(index if is_plain else RADIAL, f"a profile along {axis}" if is_plain else "such a profile")
        middle = np.array(grid.shape) / 2 if grid.is_cell else (np.array(grid.shape) - 1) / 2
        if is_plain:
            if center is not None:
                raise ValueError("a center has no effect on plane means; give a radius too, for a cylinder")
            return cls(grid, index, None, middle)
        if center is not None:
            point = to_nanometers(center, "center")
            if point.shape != (3,):
                raise ValueError(f"center must be x, y and z, but its shape is {point.shape}")
            if index != RADIAL:  # Any point of the cylinder's axis will do, also one beyond the map's ends.
                point[index] = grid.origin[index]
            middle = grid.to_steps(point, "center")
        largest = _largest_radius(grid, index, middle)
        length = largest if radius is None else float(to_nanometers(radius, "radius"))
        if not 0 < length <= largest + EDGE_TOLERANCE * grid.spacing.min():
            limit = "meets its own periodic image" if grid.is_cell else "leaves the map"
            raise ValueError(f"the radius is {length:g} nm; it must be above 0, and beyond {largest:g} nm it {limit}")
        return cls(grid, index, length, middle)

    @property
    def coordinate(self) -> str:
        """The letter that names the positions."""
        return "xyzr"[self.axis]

    def describe(self) -> str:
        """What is averaged, with lengths in Å, for the title of a picture."""
        if self.radius is None:
            return f"Mean over planes across {self.coordinate}"
        point = (self.grid.origin + self.center * self.grid.spacing) * ANGSTROMS_PER_NM
        where = ", ".join(f"{'xyz'[axis]} = {point[axis]:.1f}" for axis in range(3) if axis != self.axis)
        if self.axis == RADIAL:
            return f"Mean over shells around {where} Å"
        return f"Mean within {self.radius * ANGSTROMS_PER_NM:g} Å of {where} Å"

    def average(self, values: Array) -> tuple[Array, Array]:
        """Positions in nm, and the mean of `values` at each."""
        grid = self.grid
        if self.radius is None:
            return grid.coordinates()[self.axis], values.mean(axis=other_axes(self.axis))
        reach = self.radius / grid.spacing
        lines = [grid.lattice_line(axis, *(self.center[axis] + [-1, 1] * reach[[axis]])) for axis in range(3)]
        limit = self.radius + EDGE_TOLERANCE * grid.spacing.min()
        if self.axis == RADIAL:
            return self._average_shells(values, lines, limit)
        return self._average_discs(values, lines, limit)

    def means(self, values: Array) -> Array:
        return self.average(values)[1]

    def _average_discs(self, values: Array, lines: list[Array], limit: float) -> tuple[Array, Array]:
        grid = self.grid
        lines[self.axis] = self.center[[self.axis]]
        disc = next(lattice_planes(lines, self.axis))
        disc = disc[np.linalg.norm((disc - self.center) * grid.spacing, axis=1) <= limit]
        if len(disc) == 0:  # Thinner than the grid: the mean tends to the value on the axis.
            disc = self.center[np.newaxis].copy()
        means = np.empty(grid.shape[self.axis])
        for index in range(len(means)):
            disc[:, self.axis] = index
            means[index] = interpolate(grid, values, disc).mean()
        return grid.coordinates()[self.axis], means

    def _average_shells(self, values: Array, lines: list[Array], limit: float) -> tuple[Array, Array]:
        grid = self.grid
        width = grid.spacing.max()
        counts, distance_sums, value_sums = np.zeros((3, round(limit / width) + 2))
        for plane in lattice_planes(lines):
            distances = np.linalg.norm((plane - self.center) * grid.spacing, axis=1)
            inside = distances <= limit
            shells = np.rint(distances[inside] / width).astype(np.intp)
            counts += np.bincount(shells, minlength=len(counts))
            distance_sums += np.bincount(shells, distances[inside], len(counts))
            value_sums += np.bincount(shells, interpolate(grid, values, plane[inside]), len(counts))
        filled = counts > 0
        if not filled.any():
            raise ValueError(f"no grid point lies within {self.radius:g} nm of the center; use a larger radius")
        return distance_sums[filled] / counts[filled], value_sums[filled] / counts[filled]


def _largest_radius(grid: Grid, axis: int, center: Array) -> float:
    """The radius in nm of the largest sphere, or cylinder along `axis`, that holds no part of the map twice."""
    across = list(other_axes(axis))
    if not grid.is_cell:
        return float((np.minimum(center, np.array(grid.shape) - 1 - center) * grid.spacing)[across].min())
    if axis != RADIAL or grid.box is None:
        return float((grid.spacing * grid.shape)[across].min() / 2)
    images = np.array([image for image in itertools.product((-1, 0, 1), repeat=3) if any(image)])
    return float(np.linalg.norm(images @ grid.box, axis=1).min() / 2)


@dataclass(frozen=True, eq=False)
class Region:
    """A checked part of a grid: the points of a mask, or a brick whose sides along some axes are `lines`, in steps."""

    grid: Grid
    description: str
    mask: npt.NDArray[np.bool_] | None
    lines: dict[int, Array]

    @classmethod
    def of(cls, grid: Grid, mask: npt.ArrayLike | None, ranges: Sequence[Any] = (None, None, None)) -> Region:
        """From a mask, or from (low, high) or None for each axis. With neither it is the whole map."""
        given = {axis: bounds for axis, bounds in enumerate(ranges) if bounds is not None}
        if mask is None:
            sides = {axis: _side(grid, axis, bounds) for axis, bounds in given.items()}
            description = ", ".join(words for words, _ in sides.values()) or "the map"
            return cls(grid, description, None, {axis: line for axis, (_, line) in sides.items()})
        if given:
            raise ValueError("give the region as a mask or as ranges, not both")
        chosen = np.asarray(mask)
        if chosen.dtype != np.bool_ or chosen.shape != grid.shape:
            found = f"{chosen.dtype} of shape {chosen.shape}"
            raise ValueError(f"the mask must be booleans of shape {grid.shape}, not {found}")
        if not chosen.any():
            raise ValueError("the mask selects no grid point")
        return cls(grid, "a mask", chosen, {})

    def mean(self, values: Array) -> float:
        """The mean of `values` over the region."""
        if self.mask is not None:
            return float(values[self.mask].mean())
        if not self.lines:
            return float(values.mean())
        lines = [self.lines.get(axis, line) for axis, line in enumerate(self.grid.lines())]
        if all(line[0] >= 0 and line[-1] < count for line, count in zip(lines, self.grid.shape, strict=True)):
            return float(values[tuple(slice(int(line[0]), int(line[-1]) + 1) for line in lines)].mean())
        shortest = int(np.argmin([len(line) for line in lines]))
        return float(np.mean([interpolate(self.grid, values, part).mean() for part in lattice_planes(lines, shortest)]))

    def whole_planes(self) -> list[tuple[int, npt.NDArray[np.intp]]]:
        """Each axis along which the region is a stack of whole planes, with their indices."""
        return [
            (axis, self.lines.get(axis, line).astype(np.intp) % len(line))
            for axis, line in enumerate(self.grid.lines())
            if self.mask is None and self.lines.keys() <= {axis}
        ]


def _side(grid: Grid, axis: int, given: Any) -> tuple[str, Array]:
    letter = "xyz"[axis]
    grid.check_resolves(axis, f"a range of {letter}")
    bounds = to_nanometers(given, letter)
    if bounds.shape != (2,) or bounds[0] > bounds[1]:
        raise ValueError(f"the range of {letter} must be (low, high), not {bounds.tolist()} nm")
    words = f"{letter} {bounds[0]:g} to {bounds[1]:g} nm"
    low, high = (bounds - grid.origin[axis]) / grid.spacing[axis]
    if grid.is_cell and high - low > grid.shape[axis] + 1:
        raise ValueError(f"the range {words} is longer than the cell, which spans {grid.describe_span()}")
    line = grid.lattice_line(axis, low, high)[: grid.shape[axis]]
    if len(line) == 0:
        raise ValueError(f"the range {words} holds no grid point; the map spans {grid.describe_span()}")
    return words, line
