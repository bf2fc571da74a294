"""What the studies' figures share: one style, and panels of curves with error bands."""

import contextlib
import io
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from openmmpotmap._types import Array, Mask

NEGATIVE, POSITIVE, INK = "#b2182b", "#2166ac", "#222222"
# Okabe and Ito's colours, which readers with colour blindness tell apart.
PART_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#999999")

_STYLE: Any = {
    "text.parse_math": False,  # A name from the user's files may hold $.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}
_DOTS_PER_INCH = 220


@dataclass(frozen=True, eq=False)
class Curve:
    """Errors are standard errors; NaN where unknown."""

    label: str
    values: Array
    errors: Array
    color: str = INK


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    quantity: str
    curves: Sequence[Curve]
    marked: Mask | None = None  # The positions that get a dot below the curves.


@contextlib.contextmanager
def new_figure(width: float, height: float) -> Iterator[Any]:
    """A figure of this many inches, outside pyplot. Draw it and call `to_png` inside the block."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def to_png(figure: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    return buffer.getvalue()


def small_png(draw: Callable[[Any], object]) -> bytes:
    """What `draw` puts in matplotlib's Axes, at a notebook's size."""
    with new_figure(4.6, 3.6) as figure:
        draw(figure.add_subplot())
        return to_png(figure)


def set_title(ax: Any, place: int | None, title: str) -> None:
    ax.set_title(title if place is None else f"({string.ascii_lowercase[place]}) {title}")


def draw_profiles(
    positions: Array, coordinate: str, panels: Sequence[Panel], shaded: Sequence[tuple[float, float]] = ()
) -> bytes:
    """Panels over one coordinate, in two columns, with bands of two standard errors and `shaded` ranges behind."""
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    with new_figure(8.4, 2.6 * rows if columns > 1 else 3.2) as figure:
        for place, panel in enumerate(panels):
            ax = figure.add_subplot(rows, columns, place + 1)
            for low, high in shaded:
                ax.axvspan(low, high, color="#f4efe4", lw=0, zorder=0)
            ax.axhline(0, color="#bbbbbb", lw=0.6)
            lines = []
            for curve in panel.curves:
                lines += ax.plot(positions, curve.values, color=curve.color, lw=1.3)
                band = 2 * np.nan_to_num(curve.errors)
                ax.fill_between(positions, curve.values - band, curve.values + band, fc=curve.color, alpha=0.25, lw=0)
            if panel.marked is not None and panel.marked.any():
                ax.plot(
                    positions[panel.marked], np.full(panel.marked.sum(), ax.get_ylim()[0]), ".", color=NEGATIVE, ms=3
                )
            if any(curve.label for curve in panel.curves):
                labels = [curve.label for curve in panel.curves]
                across = len(labels) if sum(len(label) + 4 for label in labels) <= 48 * 2 // columns else 3
                low, high = ax.get_ylim()
                ax.set_ylim(low, high + 0.12 * (high - low) * -(-len(labels) // across))
                spacing = {"borderaxespad": 0, "handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.9}
                ax.legend(lines, labels, loc="upper center", ncols=across, **spacing)
            ax.set(xlabel=coordinate, ylabel=panel.quantity, xlim=(positions[0], positions[-1]))
            set_title(ax, place if len(panels) > 1 else None, panel.title)
        return to_png(figure)
