"""The convergence of the quantity that is asked of a map."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from openmmpotmap.analysis import errors
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.convergence import Convergence, assess, assess_largest, check_target, diagnosed, typical
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.analysis.profiles import RADIAL, Profile, Region
from openmmpotmap.units import Quantity, Unit, to_potential

# A density has no natural scale, so by default its error is held to this share of its largest value.
_DENSITY_TARGET = 0.05


def judge(
    source: Map,
    target_error: Any,
    unit: Unit,
    profile: Profile | None,
    region: Any,
    function: Callable[[Map], Any] | None,
) -> Convergence | None:
    if sum(choice is not None for choice in (profile, region, function)) > 1:
        raise ValueError("judge one thing at a time: a profile, a region or a function")
    target = _target(source, target_error, unit)
    check_target(target / unit.size)
    if source.blocks is None or source.blocks.num_blocks < 2:
        return None
    if profile is None and region is None and function is None and (axis := source.grid.plane_axis) is not None:
        profile = Profile.of(source.grid, axis, None, None)
    if function is not None:
        summary = _of_function(source, function, target, "the quantity")
    elif profile is not None:
        summary = _of_profile(source, profile, target)
    elif region is not None:
        summary = _of_region(source, _region(source, region), target)
    else:
        summary = _of_points(source, target)
    return replace(
        summary,
        typical_error=summary.typical_error / unit.size,
        profile_errors=tuple(error / unit.size for error in summary.profile_errors),
        target_error=summary.target_error / unit.size,
        unit=unit.label,
    )


def _target(source: MapData, target_error: Any, unit: Unit) -> float:
    """In the unit of the map's values."""
    is_potential = source.quantity is Quantity.POTENTIAL
    if target_error is None:
        return 1.0 if is_potential else _DENSITY_TARGET * float(np.abs(source.values).max()) or 1.0
    if not hasattr(target_error, "value_in_unit"):
        return float(target_error) * unit.size
    if not is_potential:
        raise TypeError(f"the target error of a {source.quantity.words} must be a number, in {unit.label}")
    return to_potential(target_error, "target_error")


def _region(source: MapData, region: Any) -> Region:
    if not isinstance(region, Mapping):
        return Region.of(source.grid, region)
    if not region.keys() <= set("xyz"):
        raise ValueError(f'a region is a mask, or ranges such as {{"z": (0, 1)}}, not one with keys {list(region)}')
    return Region.of(source.grid, None, [region.get(letter) for letter in "xyz"])


def _of_points(source: MapData, target: float) -> Convergence:
    blocks = source.blocks
    if not isinstance(blocks, BlockMeans):
        summary = assess(blocks, source.num_samples, target)
        assert summary is not None
        is_potential = source.quantity is Quantity.POTENTIAL
        return summary if is_potential else replace(summary, typical_error=_typical_error(source))
    planes = [blocks.transformed(Profile(source.grid, axis, None, source.origin).means) for axis in range(3)]
    largest = tuple(float(error.max()) for item in planes if (error := item.error()) is not None)
    summary = Convergence(
        source.num_samples, blocks.num_blocks, _typical_error(source), largest, 0.0, target, is_bound=blocks.is_bound
    )
    return diagnosed(summary, [blocks, *planes])


def _typical_error(source: MapData) -> float:
    """A density is judged where it is above its mean: most of a grid may hold none of a group."""
    found, sizes = errors.point_errors(source), np.abs(source.values)
    assert found is not None
    return typical(found if source.quantity is Quantity.POTENTIAL else found[sizes >= sizes.mean()])


def _of_profile(source: MapData, profile: Profile, target: float) -> Convergence:
    subject = f"the profile along {profile.coordinate} at its worst"
    if isinstance(source.blocks, BlockMeans):
        return assess_largest(source.blocks.transformed(profile.means), source.num_samples, target, subject)
    curve = errors.ProfileValues.of(source, profile)
    assert source.blocks is not None and curve.errors is not None
    correlation = source.blocks.block_correlation(range(3) if profile.axis == RADIAL else [profile.axis])
    summary = Convergence(source.num_samples, source.blocks.num_blocks, curve.errors.max(), (), correlation, target)
    return replace(summary, subject=subject, is_bound=curve.is_bound)


def _of_region(source: MapData, region: Region, target: float) -> Convergence:
    subject = f"the mean over {region.description}"
    blocks = source.blocks
    if isinstance(blocks, BlockMeans):
        return assess_largest(
            blocks.transformed(lambda mean: np.array([region.mean(mean)])), source.num_samples, target, subject
        )
    assert blocks is not None
    error = errors.region_deviation(blocks, region) / np.sqrt(blocks.num_blocks * (blocks.num_blocks - 1))
    summary = Convergence(source.num_samples, blocks.num_blocks, error, (), blocks.block_correlation(), target)
    return replace(summary, subject=subject, is_bound=True)


def _of_function(source: Map, function: Callable[[Map], Any], target: float, subject: str) -> Convergence:
    blocks = errors.block_means_of(source, "judging a function")
    changes = errors.changes_of(source, function)
    derived = BlockMeans(tuple(series.from_changes(changes(series)) for series in blocks.series))
    return assess_largest(derived, source.num_samples, target, subject)
