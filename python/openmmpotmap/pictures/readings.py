"""One probe's series, its distribution and the groups that make it, drawn with matplotlib."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.readings import Reading, ReadingsData
from openmmpotmap.pictures.figures import NEGATIVE, POSITIVE
from openmmpotmap.pictures.plots import finish, literal, new_axes
from openmmpotmap.units import MV_PER_CM, unit_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LABELS = {
    "projection": "Field along the bond (MV/cm)",
    "potential": "Potential (V)",
    **{axis: f"Field along {axis} (MV/cm)" for axis in "xyz"},
}
_MINUS = "\N{MINUS SIGN}"
_OTHERS = "0.6"


@dataclass(frozen=True)
class Trace:
    """One number of one probe, in the units of its label."""

    readings: ReadingsData
    probe: int
    quantity: str

    @classmethod
    def choose(cls, readings: ReadingsData, probe: int, quantity: str | None) -> Trace:
        """By default a bond's projection, and another probe's potential."""
        if not 0 <= operator.index(probe) < len(readings.values):
            raise ValueError(f"there is no probe {probe}; the {len(readings.values)} probes count from 0")
        is_bond = readings.table.is_bond[probe]
        quantity = quantity or ("projection" if is_bond else "potential")
        if quantity not in _LABELS:
            raise ValueError(f"unknown quantity {quantity!r}; use one of {', '.join(_LABELS)}")
        if quantity == "projection" and not is_bond:
            raise ValueError(f"probe {probe} is no bond, so it has no projection")
        return cls(readings, probe, quantity)

    def of(self, reading: Reading) -> Array:
        if self.quantity == "potential":
            return reading.potential / unit_size("V")
        is_along_bond = self.quantity == "projection"
        return (reading.projection if is_along_bond else reading.field[..., "xyz".index(self.quantity)]) / MV_PER_CM

    @property
    def title(self) -> str:
        mean, error = (self.of(reading)[self.probe] for reading in (self.readings.mean, self.readings.standard_error))
        value = f"{mean:.4g}"
        if 1e-6 * abs(mean) < error < np.inf:
            digits = max(0, 1 - math.floor(math.log10(error)))
            value = f"{mean:.{digits}f} ± {error:.{digits}f}"
        unit = "V" if self.quantity == "potential" else "MV/cm"
        count = self.readings.num_samples
        samples = f"{count} sample{'s' * (count != 1)}"
        return f"{literal(self.readings.name_probe(self.probe))}: mean {value.replace('-', _MINUS)} {unit}, {samples}"


def plot_series(
    readings: ReadingsData,
    path: PathLike | None = None,
    probe: int = 0,
    quantity: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the series alone, into `ax` if that is given. The other arguments are those of `plot`."""
    trace = Trace.choose(readings, probe, quantity)
    if readings.series is None:
        raise ValueError("no series was kept; see FieldProbes.setSeries")
    ax = new_axes(path, ax, (6.4, 4.2))
    values = trace.of(readings.series)[:, trace.probe]
    # Samples that were added by hand, or merged runs, need not have increasing steps.
    has_steps = (np.diff(readings.steps) > 0).all()
    positions = readings.steps if has_steps else np.arange(len(values))
    ax.plot(positions, values, linewidth=0.6, marker="." if len(values) < 100 else None)
    ax.axhline(trace.of(readings.mean)[trace.probe], color="black", linewidth=1)
    ax.grid(alpha=0.3)
    ax.set(xlabel="Step" if has_steps else "Sample", ylabel=_LABELS[trace.quantity], title=trace.title)
    return finish(ax, path)


def plot_groups(
    readings: ReadingsData,
    path: PathLike | None = None,
    probe: int = 0,
    quantity: str | None = None,
    count: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `count` largest shares as bars, and the sum of the others. See `plot_series`."""
    trace = Trace.choose(readings, probe, quantity)
    if readings.group_mean is None or readings.group_standard_error is None:
        raise ValueError("the readings have no groups; see FieldProbes.setGroups")
    if operator.index(count) < 1:
        raise ValueError(f"the count of groups must be at least 1, not {count}")
    shares = trace.of(readings.group_mean)[trace.probe]
    largest, others = np.split(np.argsort(-np.abs(shares), kind="stable"), [count])
    names = [literal(readings.group_names[i]) if readings.group_names else f"group {i}" for i in largest]
    errors = 2 * trace.of(readings.group_standard_error)[trace.probe, largest]

    ax = new_axes(path, ax, (6.4, 1.4 + 0.25 * len(names)))
    colors = [POSITIVE if share > 0 else NEGATIVE for share in shares[largest]]
    has_errors = np.isfinite(errors).all()
    ax.barh(range(len(names)), shares[largest], xerr=errors if has_errors else None, color=colors)
    if len(others) > 0:
        ax.barh(len(names), shares[others].sum(), color=_OTHERS)
        names.append(f"{len(others)} other{'s' * (len(others) > 1)}")
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel=_LABELS[trace.quantity] + (", ± 2 standard errors" if has_errors else ""), title=trace.title)
    return finish(ax, path)


def plot_all(
    readings: ReadingsData, path: PathLike | None = None, probe: int = 0, quantity: str | None = None
) -> Figure:
    """Draw one probe's series, its distribution and its largest groups, as far as they were kept.

    Args:
        path: A picture file to write, such as PNG or PDF.
        probe: Its index.
        quantity: "projection" (the default for a bond), "potential" (for others), or "x", "y" or "z" of the field.
    """
    trace = Trace.choose(readings, probe, quantity)
    widths = ([3, 0.8] if readings.series is not None else []) + ([2.6] if readings.has_groups else [])
    if not widths:
        raise ValueError("there is nothing to plot but the mean; see FieldProbes.setSeries and setGroups")
    frame = new_axes(path, None, (1.7 * sum(widths), 4.6))
    figure = frame.figure.figure
    frame.remove()
    panels = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    if readings.series is not None:
        plot_series(readings, None, probe, quantity, panels[0]).set_title("")
        values = trace.of(readings.series)[:, trace.probe]
        bins = min(60, 1 + int(len(values) ** 0.5))
        panels[1].hist(values, bins, weights=readings.weights, orientation="horizontal")
        panels[1].set(ylim=panels[0].get_ylim(), xticks=[], yticklabels=[], xlabel="Distribution")
    if readings.has_groups:
        plot_groups(readings, None, probe, quantity, ax=panels[-1]).set_title("")
    figure.suptitle(trace.title)
    finish(panels[0], path)
    return figure
