"""Merging and subtracting maps, and the checks that they fit together."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis.moments import BlockStatistics

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

# In steps. Points this close coincide; the margin is for MRC's single-precision header.
_POINT_TOLERANCE = 1e-3
# In steps. Centring targets come from the atoms and never agree exactly; a mismatch this small blurs nothing.
_TARGET_TOLERANCE = 0.05


def merge(maps: Iterable[PotentialMap], names: Sequence[str] | None) -> PotentialMap:
    """See `PotentialMap.merge`."""
    total = None
    lacking_blocks = []

    def name(index: int) -> str:
        return f"map {index + 1}" if names is None else names[index]

    for index, item in enumerate(maps):
        if item.history:
            raise ValueError(f"cannot merge {name(index)}, which is derived ({item.history[0]}); merge the originals")
        if _has_lost_blocks(item):
            lacking_blocks.append(name(index))
        if total is None:
            total = item._replace(values=item.values.copy())
            continue
        obstacle = _settings_mismatch(total, item)
        # Both at once: finding out about the second would cost another set of runs.
        obstacle = obstacle or "; also, ".join(
            filter(None, [_grid_mismatch(total, item), _target_mismatch(total, item)])
        )
        if obstacle:
            raise ValueError(f"cannot merge {name(0)} and {name(index)}: {obstacle}")
        total = _merge_pair(total, item)
    if total is None:
        raise ValueError("there are no maps to merge")
    if lacking_blocks and total.blocks is not None:
        message = f"the merged map has no errors, since {lacking_blocks[0]} has none; only .npz files keep them"
        warnings.warn(message, PotentialMapWarning, stacklevel=3)
        total.blocks = None
    return total


def subtract(first: PotentialMap, second: PotentialMap) -> PotentialMap:
    """See `PotentialMap.__sub__`."""
    if obstacle := _grid_mismatch(first, second):
        raise ValueError(f"cannot subtract the maps: {obstacle}, or resample one on the other's grid")
    if obstacle := _target_mismatch(first, second):
        warnings.warn(f"the maps are offset: {obstacle}", PotentialMapWarning, stacklevel=3)
    field = first.applied_field
    if second.applied_field is not None:
        field = -second.applied_field if field is None else field - second.applied_field
    return first._replace(
        values=first.values - second.values,
        num_samples=min(first.num_samples, second.num_samples),
        blocks=first.blocks.minus(second.blocks) if first.blocks and second.blocks else None,
        settings={key: value for key, value in first.settings.items() if second.settings.get(key) == value},
        warnings=dict.fromkeys(first.warnings + second.warnings),
        applied_field=field,
        history=(*first.history, "minus another map"),
    )


def _merge_pair(first: PotentialMap, second: PotentialMap) -> PotentialMap:
    num_samples = first.num_samples + second.num_samples

    def mean(one: Array | None, other: Array | None) -> Array | None:
        return None if one is None or other is None else one + (other - one) * (second.num_samples / num_samples)

    blocks: BlockStatistics | None = first.blocks or second.blocks
    if first.blocks and second.blocks:
        blocks = first.blocks.pooled_with(second.blocks)
    return first._replace(
        values=mean(first.values, second.values),
        origin=mean(first.origin, second.origin),
        spacing=mean(first.spacing, second.spacing),
        box=mean(first.box, second.box),
        centering_target=mean(first.centering_target, second.centering_target),
        num_samples=num_samples,
        num_skipped=first.num_skipped + second.num_skipped,
        blocks=blocks,
        warnings=dict.fromkeys(first.warnings + second.warnings),
    )


def _has_lost_blocks(item: PotentialMap) -> bool:
    return item.blocks is None and 0 < int(item.settings.get("setSamplesPerBlock", "0")) <= item.num_samples


def _settings_mismatch(first: PotentialMap, second: PotentialMap) -> str:
    if bool(first.settings) != bool(second.settings):
        return "one records its settings and the other, from another program, does not"
    differences = [
        f"{key} ({first.settings.get(key, 'unused')} and {second.settings.get(key, 'unused')})"
        for key in sorted(first.settings.keys() | second.settings.keys())
        if first.settings.get(key) != second.settings.get(key)
    ]
    return "they differ in " + ", ".join(differences) if differences else ""


def _grid_mismatch(first: PotentialMap, second: PotentialMap) -> str:
    """Why the points do not coincide, and how to make the second map's those of the first; empty if they do."""
    shape = np.array(first.shape)
    cells = first.is_cell and second.is_cell
    if first.is_cell != second.is_cell:
        return "only one is a periodic cell that stretches with the box; use the same setGrid for both, or for neither"
    if first.shape != second.shape:
        cause = f"they have {_join(shape, '×')} and {_join(np.array(second.shape), '×')} points"
    elif cells:
        origins = first.origin / first.spacing, second.origin / second.spacing
        if np.abs(origins[0] - origins[1]).max() <= _POINT_TOLERANCE:
            return ""
        cause = f"their origins are ({_join(origins[0].round(3))}) and ({_join(origins[1].round(3))}) steps"
    elif (np.abs(first.spacing - second.spacing) * shape > _POINT_TOLERANCE * first.spacing).any():
        cause = f"their spacings are ({_join(first.spacing)}) and ({_join(second.spacing)}) nm"
    elif (np.abs(first.origin - second.origin) > _POINT_TOLERANCE * first.spacing).any():
        cause = f"their origins are ({_join(first.origin)}) and ({_join(second.origin)}) nm"
    else:
        return ""
    if cells:
        center = first.origin + first.spacing * shape / 2
        remedy = f"sample both with setGridSize({_join(shape)}) and setGridCenter(({_join(center)}))"
        # The centre is rounded to each run's own steps, so one length may not serve two unlike boxes.
        stretched = center * (second.spacing * second.shape) / (first.spacing * shape)
        if (np.abs(stretched - center) > 0.4 * first.spacing).any():
            remedy += f", but give the second's different box the centre ({_join(stretched)})"
        return f"{cause}; {remedy}"
    return f"{cause}; sample both with setGrid(({_join(first.origin)}), ({_join(first.spacing)}), {_join(shape)})"


def _target_mismatch(first: PotentialMap, second: PotentialMap) -> str:
    if first.centering_target is None or second.centering_target is None:
        return ""
    asked = first.settings.get("setCenteringTarget", "first sample")
    if asked != "first sample" and asked == second.settings.get("setCenteringTarget"):
        return ""  # A brick scales even an explicit target with each run's own first box, and no setting can help that.
    if first.is_cell and first.shape == second.shape:
        offset = first.centering_target / first.spacing - second.centering_target / second.spacing
    else:
        offset = (first.centering_target - second.centering_target) / first.spacing
    centered = first.settings.get("setCentering", "xyz").partition(",")[0]
    apart = [
        f"{abs(steps):.3g} steps apart along {letter}"
        for letter, steps in zip("xyz", offset, strict=True)
        if letter in centered and abs(steps) > _TARGET_TOLERANCE
    ]
    if not apart:
        return ""
    remedy = f"sample both with setCenteringTarget(({_join(first.centering_target)}))"
    return f"their centred groups are held {' and '.join(apart)}; {remedy}"


def _join(numbers: Array, separator: str = ", ") -> str:
    return separator.join(f"{number + 0:.9g}" for number in numbers)
