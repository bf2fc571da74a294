"""Means of a map over planes, discs and shells."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis.interpolation import EDGE_TOLERANCE, interpolate, lattice_line, lattice_planes, to_steps
from openmmpotmap.units import ANGSTROMS_PER_NM, to_nanometers

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

RADIAL = 3


def axis_index(axis: str | int, letters: str = "xyz") -> int:
    """The index of an axis given as one of `letters`, or as 0, 1 or 2."""
    if isinstance(axis, str) and len(axis) == 1 and axis.lower() in letters:
        return letters.index(axis.lower())
    if isinstance(axis, int | np.integer) and 0 <= axis < 3:
        return int(axis)
    raise ValueError(f"the axis must be one of {', '.join(map(repr, letters))}, 0, 1, 2, not {axis!r}")


@dataclass(frozen=True)
class Profile:
    """A checked request for a profile of one map: over planes if `radius` is None, else over discs or shells."""

    source: PotentialMap
    axis: int
    radius: float | None
    center: Array  # in steps

    @classmethod
    def of(cls, source: PotentialMap, axis: str | int, radius: Any, center: Any) -> Profile:
        """Check the arguments of `PotentialMap.profile`, and fill in their defaults."""
        index = axis_index(axis, "xyzr")
        middle = np.array(source.shape) / 2 if source.is_cell else (np.array(source.shape) - 1) / 2
        if index != RADIAL and radius is None:
            if center is not None:
                raise ValueError("a center has no effect on plane means; give a radius too, for a cylinder")
            return cls(source, index, None, middle)
        if center is not None:
            point = to_nanometers(center, "center")
            if point.shape != (3,):
                raise ValueError(f"center must be x, y and z, but its shape is {point.shape}")
            if index != RADIAL:  # Any point of the cylinder's axis will do, also one beyond the map's ends.
                point[index] = source.origin[index]
            middle = to_steps(source, point, "center")
        largest = _largest_radius(source, index, middle)
        length = largest if radius is None else float(to_nanometers(radius, "radius"))
        if not 0 < length <= largest + EDGE_TOLERANCE * source.spacing.min():
            limit = "meets its own periodic image" if source.is_cell else "leaves the map"
            raise ValueError(f"the radius is {length:g} nm; it must be above 0, and beyond {largest:g} nm it {limit}")
        return cls(source, index, length, middle)

    @property
    def coordinate(self) -> str:
        """The letter that names the positions."""
        return "xyzr"[self.axis]

    def describe(self) -> str:
        """What is averaged, with lengths in Å, for the title of a picture."""
        if self.radius is None:
            return f"Mean over planes across {self.coordinate}"
        point = (self.source.origin + self.center * self.source.spacing) * ANGSTROMS_PER_NM
        where = ", ".join(f"{'xyz'[axis]} = {point[axis]:.1f}" for axis in range(3) if axis != self.axis)
        if self.axis == RADIAL:
            return f"Mean over shells around {where} Å"
        return f"Mean within {self.radius * ANGSTROMS_PER_NM:g} Å of {where} Å"

    def means(self) -> tuple[Array, Array]:
        """Positions in nm, and the mean at each in kJ/mol/e."""
        return self._average(self.source)

    def errors(self) -> Array | None:
        """Standard errors of plane means. For discs and shells, an upper bound: the mean of their points' errors."""
        blocks = self.source.blocks
        if blocks is None or blocks.num_blocks < 2:
            return None
        if self.radius is None:
            return blocks.standard_error(blocks.profiles[self.axis])
        return self._average(self.source.error_map())[1]

    def _average(self, source: PotentialMap) -> tuple[Array, Array]:
        if self.radius is None:
            others = tuple(axis for axis in range(3) if axis != self.axis)
            return source.coordinates()[self.axis], source.values.mean(axis=others)
        reach = self.radius / source.spacing
        lines = [lattice_line(source, axis, *(self.center[axis] + [-1, 1] * reach[[axis]])) for axis in range(3)]
        limit = self.radius + EDGE_TOLERANCE * source.spacing.min()
        if self.axis == RADIAL:
            return self._average_shells(source, lines, limit)
        return self._average_discs(source, lines, limit)

    def _average_discs(self, source: PotentialMap, lines: list[Array], limit: float) -> tuple[Array, Array]:
        lines[self.axis] = self.center[[self.axis]]
        disc = next(lattice_planes(lines, self.axis))
        disc = disc[np.linalg.norm((disc - self.center) * source.spacing, axis=1) <= limit]
        if len(disc) == 0:  # Thinner than the grid: the mean tends to the value on the axis.
            disc = self.center[np.newaxis].copy()
        means = np.empty(source.shape[self.axis])
        for index in range(len(means)):
            disc[:, self.axis] = index
            means[index] = interpolate(source, disc).mean()
        return source.coordinates()[self.axis], means

    def _average_shells(self, source: PotentialMap, lines: list[Array], limit: float) -> tuple[Array, Array]:
        width = source.spacing.max()
        counts, distance_sums, value_sums = np.zeros((3, round(limit / width) + 2))
        for plane in lattice_planes(lines):
            distances = np.linalg.norm((plane - self.center) * source.spacing, axis=1)
            inside = distances <= limit
            shells = np.rint(distances[inside] / width).astype(np.intp)
            counts += np.bincount(shells, minlength=len(counts))
            distance_sums += np.bincount(shells, distances[inside], len(counts))
            value_sums += np.bincount(shells, interpolate(source, plane[inside]), len(counts))
        filled = counts > 0
        if not filled.any():
            raise ValueError(f"no grid point lies within {self.radius:g} nm of the center; use a larger radius")
        return distance_sums[filled] / counts[filled], value_sums[filled] / counts[filled]


def _largest_radius(source: PotentialMap, axis: int, center: Array) -> float:
    """The radius in nm of the largest sphere, or cylinder along `axis`, that holds no part of the map twice."""
    across = [other for other in range(3) if other != axis]
    if not source.is_cell:
        return float((np.minimum(center, np.array(source.shape) - 1 - center) * source.spacing)[across].min())
    if axis != RADIAL or source.box is None:
        return float((source.spacing * source.shape)[across].min() / 2)
    images = np.array([image for image in itertools.product((-1, 0, 1), repeat=3) if any(image)])
    return float(np.linalg.norm(images @ source.box, axis=1).min() / 2)
