"""The mean of a map over a part of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.interpolation import interpolate
from openmmpotmap.grid import Grid, lattice_planes
from openmmpotmap.units import to_nanometers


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
