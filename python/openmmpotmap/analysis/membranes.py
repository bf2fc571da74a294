"""Profiles across a membrane. Every array here holds one value per plane of a periodic cell, in order."""

from dataclasses import dataclass

import numpy as np

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.messages import Message, refusal
from openmmpotmap.units import ANGSTROMS_PER_NM, unit_size

_INVERSE_PERMITTIVITY = 4 * np.pi * unit_size("e/A") / ANGSTROMS_PER_NM  # kJ nm/mol/e²
_EVENING_WIDTH = 0.15  # nm
_LEAST_SHARE_OF_LIPIDS = 0.2
# In nm, from a quarter of lipid to three quarters. Flat bilayers have 0.6 to 0.75, and 1.35 with waves 1 nm high.
_WIDEST_INTERFACE = 1.3
_WETTEST_CORE = 0.2  # Of the bulk water's density.
_THINNEST_AIR = 0.8  # nm


@dataclass(frozen=True, eq=False)
class Bath:
    """Bulk water on one side: its planes, and their distances from the bilayer's centre, not wrapped."""

    planes: Indices
    heights: Array


@dataclass(frozen=True, eq=False)
class Baths:
    lower: Bath
    upper: Bath
    are_one: bool  # Whether the two meet across the periodic boundary, as they do around a single bilayer.
    are_bulk: bool  # False if there is no bulk water, so that the wettest planes stand in for it.


def wrapped(heights: Array, length: float) -> Array:
    """Into [-length/2, length/2). A plane at the boundary goes to the lower end however it was rounded."""
    result: Array = heights - length * np.floor(heights / length + 0.5 + 1e-9)
    return result


def find_slabs(lipids: Array, water: Array, step: float) -> list[Indices]:
    """The planes of each bilayer: a stretch with little water that holds a good part of the lipids."""
    water = _evened(water, step)
    dry = _runs(water < water.max() / 2)
    return [run for run in dry if lipids[run].sum() >= _LEAST_SHARE_OF_LIPIDS * lipids.sum()]


def why_not_flat(lipids: Array, water: Array, step: float) -> str:
    """Empty if the lipids form flat layers, whose planes are alike throughout."""
    slabs = find_slabs(lipids, water, step)
    lipids, water = (_evened(values, step) for values in (lipids, water))
    lipids, water = lipids / lipids.max(), water / water.max()
    if not slabs or max(water[slab].min() for slab in slabs) > _WETTEST_CORE:
        return "water reaches through the lipids' planes"
    is_mixed = (3 * lipids > water) & (3 * water > lipids) & (lipids + water > 0.2)
    width = step * np.count_nonzero(is_mixed) / (2 * len(slabs))
    if width > _WIDEST_INTERFACE:
        return f"lipids and water share {width * ANGSTROMS_PER_NM:.0f} Å of planes on each side"
    return ""


def find_gap(slab: Indices, matter: Array, step: float) -> Indices:
    """The longest stretch of a slab that holds none of the `matter`, as between two monolayers; else no planes."""
    matter = _evened(matter, step)
    is_empty = np.isin(np.arange(len(matter)), slab) & (matter < 0.03 * matter.max())
    gap = max(_runs(is_empty), key=len, default=slab[:0])
    return gap if len(gap) * step >= _THINNEST_AIR else slab[:0]


def sides_of(slab: Indices, gap: Indices) -> tuple[Indices, Indices]:
    """The planes of the slab below and above the gap in it."""
    start = int(np.flatnonzero(slab == gap[0])[0])
    return slab[:start], slab[start + len(gap) :]


def check_layers(lipids: Array, water: Array, step: float, axis: str) -> None:
    """Refuse lipids that have no profile across the axis."""
    if reason := why_not_flat(lipids, water, step):
        advice = Message(
            "If its normal is another axis, give {axis}. For the planes' means all the same, give {allow_curved}"
        )
        fact = f"the membrane is not flat across {axis}, as when it is buckled, a vesicle or a disc: {reason}"
        raise refusal("{}. {}", fact, advice)
    for slab in find_slabs(lipids, water, step):
        if len(gap := find_gap(slab, lipids, step)):
            amounts = [lipids[side].sum() for side in sides_of(slab, gap)]
            if min(amounts) < 0.1 * max(amounts):
                raise ValueError(
                    "there is one monolayer, which makes a field in the air of a periodic box, so the potential there "
                    "has no one value; use two monolayers, or 'potmap map --plane-average' for the profile"
                )


def slab_center(slab: Indices, lipids: Array, heights: Array, step: float) -> float:
    """The centroid of the lipids in and next to a slab."""
    margin = min(round(0.5 / step), (len(lipids) - len(slab)) // 2)
    places = np.arange(-margin, len(slab) + margin)
    return float(heights[slab[0]] + step * np.average(places, weights=lipids[(slab[0] + places) % len(lipids)]))


def find_baths(heights: Array, lipids: Array, water: Array, step: float) -> Baths:
    """The nearest bulk water below and above the height 0. Its outer fifths are left out, where the surface is felt."""
    length = step * len(heights)
    lipids, water = _evened(lipids, step), _evened(water, step)
    is_bulk = (lipids < 0.02 * lipids.max()) & (water > 0.7 * water.max())
    are_bulk = bool(is_bulk.sum() >= 2)
    if not are_bulk:
        wetness = water / water.max() - lipids / lipids.max()
        is_bulk = wetness >= np.quantile(wetness, 0.9)
    runs = _runs(is_bulk)
    runs = [run for run in runs if 4 * len(run) >= max(map(len, runs))]
    runs = [run[len(run) // 5 : len(run) - len(run) // 5] for run in runs]
    runs.sort(key=lambda run: heights[run[0]] % length)
    upper, lower = runs[0], runs[-1]
    if len(runs) == 1:
        upper, lower = upper[: (len(upper) + 1) // 2], upper[len(upper) // 2 :]
    below, above = Bath(lower, heights[lower] % length - length), Bath(upper, heights[upper] % length)
    return Baths(below, above, len(runs) == 1, are_bulk)


def background(charge_density: Array, heights: Array, step: float) -> tuple[Array, Array]:
    """The potential and the field of the uniform charge that neutralises a part, symmetric about the height 0."""
    curvature = _INVERSE_PERMITTIVITY * charge_density.mean()
    return curvature * (heights**2 - (step * len(heights)) ** 2 / 12) / 2, -curvature * heights


def field_of(potential: Array, step: float) -> Array:
    """Minus the slope, exact for a profile that the planes resolve."""
    waves = 2 * np.pi * np.fft.rfftfreq(len(potential), step)
    return np.fft.irfft(-1j * waves * np.fft.rfft(potential), len(potential))


def mirrored(values: Array, heights: Array, step: float) -> Array:
    """The profile reflected in the height 0, which need not be a plane."""
    waves = 2 * np.pi * np.fft.rfftfreq(len(values), step)
    return np.fft.irfft(np.fft.rfft(values).conj() * np.exp(2j * waves * heights[0]), len(values))


def _evened(values: Array, step: float) -> Array:
    waves = 2 * np.pi * np.fft.rfftfreq(len(values), step)
    return np.fft.irfft(np.fft.rfft(values) * np.exp(-((waves * _EVENING_WIDTH) ** 2) / 2), len(values))


def _runs(mask: Mask) -> list[Indices]:
    """The stretches of marked planes, each in order; one may cross the boundary."""
    order = np.roll(np.arange(len(mask)), -int(mask.argmin()))
    pieces = np.split(order, np.flatnonzero(np.diff(mask[order])) + 1)
    return [piece for piece in pieces if mask[piece[0]]]
