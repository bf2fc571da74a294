"""The field along bonds: its course in time, its distribution, and the residues that make it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.pictures.figures import INK, NEGATIVE, POSITIVE, new_figure, set_title, to_png
from openmmpotmap.pictures.page import Answer

_QUANTITY = "Field along the bond (MV/cm)"
_MOST_POINTS = 5000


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


def draw_bonds(
    bonds: Sequence[BondField], times: npt.NDArray[Any], clock: str, weights: Array, most_sources: int = 10
) -> bytes:
    """A row of panels for each bond. `clock` names the unit of `times`."""
    with new_figure(8.4, 2.7 * len(bonds)) as figure:
        rows = figure.subplots(len(bonds), 3, squeeze=False, width_ratios=(3.2, 1, 2.4))
        for place, (bond, (course, histogram, ranking)) in enumerate(zip(bonds, rows, strict=True)):
            _draw_series(course, histogram, bond, times, weights)
            course.set(xlabel=clock, ylabel=_QUANTITY)
            set_title(course, 2 * place, f"{bond.label}: {bond.answer}")
            course.title.set_in_layout(False)
            shares, errors = bond.shares[:most_sources], np.nan_to_num(bond.share_errors[:most_sources])
            places = np.arange(len(shares))
            colors = np.where(shares < 0, NEGATIVE, POSITIVE)
            ranking.barh(places, shares, color=colors, xerr=2 * errors, error_kw={"lw": 0.8, "ecolor": INK})
            ranking.axvline(0, color=INK, lw=0.6)
            ranking.set_yticks(places, bond.sources[:most_sources], size=8)
            ranking.set(xlabel="Contribution (MV/cm)", ylim=(max(len(shares), 4) - 0.4, -0.6))
            set_title(ranking, 2 * place + 1, "Largest sources")
        return to_png(figure)


def _draw_series(course: Any, histogram: Any, bond: BondField, times: npt.NDArray[Any], weights: Array) -> None:
    stride = max(len(times) // _MOST_POINTS, 1)
    course.plot(times[::stride], bond.series[::stride], color="#9db8d2", lw=0.5, marker="o" if len(times) < 30 else "")
    if (window := len(times) // 40) > 2:
        ends = len(times) // window * window
        course.plot(*(line[:ends].reshape(-1, window).mean(axis=1) for line in (times, bond.series)), POSITIVE, lw=1.2)
    course.margins(x=0.01)
    histogram.sharey(course)
    if len(times) > 1:
        bins = int(np.clip(np.sqrt(len(times)), 5, 40))
        histogram.hist(bond.series, bins, weights=weights / weights.mean(), orientation="horizontal", color="#9db8d2")
    histogram.tick_params(labelleft=False)
    histogram.set_xlabel("Samples")
    for ax in course, histogram:
        ax.axhline(bond.answer.value, color=INK, lw=0.8, ls="--")
