"""The field along bonds: its course in time, its distribution, and the residues that make it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.autocorrelation import Autocorrelation
from openmmpotmap.pictures.figures import INK, NEGATIVE, PART_COLORS, POSITIVE, new_figure, set_title, to_png
from openmmpotmap.pictures.page import Answer

_QUANTITY = "Field along the bond (MV/cm)"
_MOST_POINTS, _MOST_SOURCES = 5000, 10


@dataclass(frozen=True, eq=False)
class BondField:
    """Fields are in MV/cm, and errors NaN where unknown. The sources are ranked, the largest first."""

    answer: Answer  # The mean, under the bond's label.
    series: Array
    sources: Sequence[str]
    shares: Array
    share_errors: Array

    @property
    def label(self) -> str:
        return self.answer.title


def draw_bonds(bonds: Sequence[BondField], times: npt.NDArray[Any], clock: str, weights: Array) -> bytes:
    """A row of panels for each bond. `clock` names the unit of `times`."""
    with new_figure(8.4, 2.7 * len(bonds)) as figure:
        rows = figure.subplots(len(bonds), 3, squeeze=False, width_ratios=(3.2, 1, 2.4))
        for place, (bond, (course, histogram, ranking)) in enumerate(zip(bonds, rows, strict=True)):
            _draw_series(course, histogram, bond, times, weights)
            course.set(xlabel=clock, ylabel=_QUANTITY)
            set_title(course, 2 * place, f"{bond.label}: {bond.answer}")
            course.title.set_in_layout(False)
            _draw_ranking(ranking, bond.sources, bond.shares, bond.share_errors, "Contribution (MV/cm)")
            set_title(ranking, 2 * place + 1, "Largest sources")
        return to_png(figure)


def draw_spectra(
    bonds: Sequence[BondField],
    correlations: Sequence[Autocorrelation],
    unit: str,
    weights: Array,
    tuning_rate: float | None,
) -> bytes:
    """Each bond's autocorrelation over lags in `unit`; and with a tuning rate, the distribution of its frequency."""
    with new_figure(8.4, 2.9) as figure:
        decay, *others = figure.subplots(1, 2 if tuning_rate else 1, squeeze=False)[0]
        for bond, found, color in zip(bonds, correlations, (*PART_COLORS, INK), strict=False):
            decay.plot(
                found.lags,
                found.values,
                "o-" if len(found.lags) < 30 else "-",
                color=color,
                lw=1.3,
                ms=3,
                label=bond.label,
            )
            for ax in others:
                _draw_distribution(ax, bond.series * (tuning_rate or 0), weights, color, bond.label)
        decay.axhline(0, color="#bbbbbb", lw=0.6)
        decay.set(xlabel=f"Lag ({unit})", ylabel="Autocorrelation of the field", xlim=(0, None))
        decay.legend()
        for ax in others:
            ax.set(xlabel="Frequency shift (cm⁻¹)", ylabel="Probability density (cm)")
            set_title(decay, 0, "Autocorrelation")
            set_title(ax, 1, "Frequency")
        return to_png(figure)


def draw_changes(changes: Sequence[BondField], sides: Sequence[tuple[str, Array, Array]]) -> bytes:
    """A row for each bond's B − A. A side is its name, its series indexed [sample, bond], and its weights."""
    with new_figure(8.4, 2.7 * len(changes)) as figure:
        for place, (change, (left, right)) in enumerate(
            zip(changes, figure.subplots(len(changes), 2, squeeze=False), strict=True)
        ):
            both = np.concatenate([series[:, place] for _, series, _ in sides])
            for (name, series, weights), color in zip(sides, PART_COLORS, strict=False):
                _draw_distribution(left, series[:, place], weights, color, name, (both.min(), both.max()))
            left.set(xlabel=_QUANTITY, ylabel="Probability density (cm/MV)", ylim=(0, 1.25 * left.get_ylim()[1]))
            left.legend(loc="upper center", ncols=2, frameon=True, edgecolor="none", framealpha=1, borderaxespad=0)
            set_title(left, 2 * place, f"{change.label}: B − A is {change.answer}")
            left.title.set_in_layout(False)
            _draw_ranking(right, change.sources, change.shares, change.share_errors, "Change in contribution (MV/cm)")
            set_title(right, 2 * place + 1, "Largest changes")
        return to_png(figure)


def _count_bins(values: Array) -> int:
    return int(np.clip(np.sqrt(len(values)), 5, 40))


def _draw_distribution(
    ax: Any, values: Array, weights: Array, color: str, label: str, ends: tuple[float, float] | None = None
) -> None:
    """With a dashed line at the mean. `ends` are those of the bins."""
    if np.ptp(values) > 0:
        heights, edges = np.histogram(values, _count_bins(values), ends, weights=weights, density=True)
        ax.stairs(heights, edges, fill=True, color=color, alpha=0.3, lw=0)
        ax.stairs(heights, edges, color=color, lw=1)
    ax.axvline(np.average(values, weights=weights), color=color, lw=1.3, ls="--", label=label)


def _draw_ranking(ax: Any, sources: Sequence[str], shares: Array, errors: Array, quantity: str) -> None:
    shares, errors = shares[:_MOST_SOURCES], np.nan_to_num(errors[:_MOST_SOURCES])
    places, colors = np.arange(len(shares)), np.where(shares < 0, NEGATIVE, POSITIVE)
    ax.barh(places, shares, color=colors, xerr=2 * errors, error_kw={"lw": 0.8, "ecolor": INK})
    ax.axvline(0, color=INK, lw=0.6)
    ax.set_yticks(places, sources[:_MOST_SOURCES], size=8)
    ax.set(xlabel=quantity, ylim=(max(len(shares), 4) - 0.4, -0.6))


def _draw_series(course: Any, histogram: Any, bond: BondField, times: npt.NDArray[Any], weights: Array) -> None:
    stride = max(len(times) // _MOST_POINTS, 1)
    course.plot(times[::stride], bond.series[::stride], color="#9db8d2", lw=0.5, marker="o" if len(times) < 30 else "")
    if (window := len(times) // 40) > 2:
        ends = len(times) // window * window
        course.plot(*(line[:ends].reshape(-1, window).mean(axis=1) for line in (times, bond.series)), POSITIVE, lw=1.2)
    course.margins(x=0.01)
    histogram.sharey(course)
    if len(times) > 1:
        bins = _count_bins(bond.series)
        histogram.hist(bond.series, bins, weights=weights / weights.mean(), orientation="horizontal", color="#9db8d2")
    histogram.tick_params(labelleft=False)
    histogram.set_xlabel("Samples")
    for ax in course, histogram:
        ax.axhline(bond.answer.value, color=INK, lw=0.8, ls="--")
