"""New maps made from one map. Each adds a line to the history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from openmmpotmap.analysis.interpolation import describe_span, interpolate, lattice_line, lattice_planes, to_steps
from openmmpotmap.units import to_field, to_nanometers

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

STANDARD_ERROR = "standard error"


def zeroed(source: PotentialMap, mask: npt.ArrayLike | None, ranges: Sequence[Any]) -> PotentialMap:
    """See `PotentialMap.zeroed`."""
    bounded = any(bounds is not None for bounds in ranges)
    if mask is not None and bounded:
        raise ValueError("give the region of zero potential as a mask or as ranges, not both")
    if mask is not None:
        region, offset = "a mask", _mean_over_mask(source, np.asarray(mask))
    elif bounded:
        region, offset = _mean_over_ranges(source, ranges)
    else:
        region, offset = "the map", float(source.values.mean())
    step = f"minus {offset:.6g} kJ/mol/e, the mean over {region}"
    return source._replace(values=source.values - offset, history=(*source.history, step))


def _mean_over_mask(source: PotentialMap, mask: npt.NDArray[Any]) -> float:
    if mask.dtype != np.bool_ or mask.shape != source.shape:
        raise ValueError(f"the mask must be booleans of shape {source.shape}, not {mask.dtype} of shape {mask.shape}")
    if not mask.any():
        raise ValueError("the mask selects no grid point")
    return float(source.values[mask].mean())


def _mean_over_ranges(source: PotentialMap, ranges: Sequence[Any]) -> tuple[str, float]:
    lines = [np.arange(count, dtype=np.float64) for count in source.shape]
    parts = []
    for axis, letter in enumerate("xyz"):
        if ranges[axis] is None:
            continue
        bounds = to_nanometers(ranges[axis], letter)
        if bounds.shape != (2,) or bounds[0] > bounds[1]:
            raise ValueError(f"the range of {letter} must be (low, high), not {bounds.tolist()} nm")
        parts.append(f"{letter} {bounds[0]:g} to {bounds[1]:g} nm")
        low, high = (bounds - source.origin[axis]) / source.spacing[axis]
        if source.is_cell and high - low > source.shape[axis] + 1:
            raise ValueError(f"the range {parts[-1]} is longer than the cell, which spans {describe_span(source)}")
        lines[axis] = lattice_line(source, axis, low, high)[: source.shape[axis]]
        if len(lines[axis]) == 0:
            raise ValueError(f"the range {parts[-1]} holds no grid point; the map spans {describe_span(source)}")
    return ", ".join(parts), float(np.mean([interpolate(source, plane).mean() for plane in lattice_planes(lines)]))


def with_applied_field(source: PotentialMap, field: Any) -> PotentialMap:
    """See `PotentialMap.with_applied_field`."""
    vector = to_field(field)
    if source.settings.get("setAlignment", "none") != "none":
        raise ValueError("an applied field turns in the frame of an aligned map; sample with setCentering instead")
    x, y, z = ((line - line.mean()) * strength for line, strength in zip(source.coordinates(), vector, strict=True))
    step = f"plus the ramp of a field of ({', '.join(f'{value:.6g}' for value in vector)}) kJ/mol/nm/e"
    return source._replace(
        values=source.values - (x[:, None, None] + y[:, None] + z),
        applied_field=vector if source.applied_field is None else source.applied_field + vector,
        history=(*source.history, step),
    )


def resampled(source: PotentialMap, like: PotentialMap) -> PotentialMap:
    """See `PotentialMap.resampled`."""
    values = np.empty(like.shape)
    for index, plane in enumerate(lattice_planes(like.coordinates())):
        values[index] = interpolate(source, to_steps(source, plane)).reshape(like.shape[1:])
    return source._replace(
        values=values,
        origin=like.origin,
        spacing=like.spacing,
        is_cell=like.is_cell,
        box=like.box,
        blocks=None,
        history=(*source.history, "resampled"),
    )


def error_map(source: PotentialMap) -> PotentialMap:
    """See `PotentialMap.error_map`."""
    errors = source.standard_error
    if errors is None:
        raise ValueError("the map has no errors: they need setSamplesPerBlock and two whole blocks, and an .npz file")
    return source._replace(values=errors, blocks=None, applied_field=None, history=(*source.history, STANDARD_ERROR))
