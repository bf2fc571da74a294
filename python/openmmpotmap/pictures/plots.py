"""Slices and profiles, drawn with matplotlib."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import atomic_write, check_writable
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.errors import ProfileValues
from openmmpotmap.analysis.interpolation import interpolate
from openmmpotmap.analysis.judging import judge
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.grid import axis_index, lattice_planes
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity, Unit, to_nanometers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Points next to a charge are larger than the rest by orders of magnitude, and must not set the scale.
_PERCENT_IN_RANGE = 98


def check_picture(path: PathLike) -> None:
    """Raise unless a picture can be written to `path`."""
    from matplotlib.backend_bases import FigureCanvasBase

    known = FigureCanvasBase.get_supported_filetypes()
    if _picture_format(path) not in known:
        raise ValueError(f"{os.fspath(path)}: unknown extension for a picture; use .png, .pdf or .svg, for example")
    check_writable(path)


def check_limit(limit: float) -> None:
    """Raise ValueError unless `limit` can end a colour scale."""
    if not 0 < limit < math.inf:
        raise ValueError(f"the limit of the colour scale must be positive and finite, not {limit:g}")


def plot_slice(
    source: MapData,
    path: PathLike | None = None,
    axis: str | int = "z",
    position: Any = None,
    *,
    units: str = "kT/e",
    temperature: Any = 300,
    limit: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a slice, red where negative and blue where positive, with lengths in Å; of a plane average, its profile.

    Args:
        path: The picture to write, such as a .png, .pdf or .svg file. Without it, pyplot holds the figure.
        axis: The axis that the slice cuts across.
        position: Where it cuts that axis. By default at the middle plane.
        units, temperature: As for `save`.
        limit: The colours run from -limit to limit, in `units`. By default 2% of the points lie beyond.
        ax: Draw here instead of in a new figure.
    """
    if (kept := source.grid.plane_axis) is not None:
        if position is not None or limit is not None:
            raise ValueError("a plane average is drawn as its profile, which takes no position and no limit")
        return plot_profile(source, path, kept, units=units, temperature=temperature, ax=ax)
    normal, unit = axis_index(axis), source._shown_unit(units, temperature)
    across = [other for other in range(3) if other != normal]
    height, values = _slice(source, normal, position)
    values /= unit.size
    if limit is None:
        magnitudes = np.abs(values[values != 0])
        limit = float(np.percentile(magnitudes, _PERCENT_IN_RANGE)) if len(magnitudes) else 1.0
    check_limit(limit)

    ax = new_axes(path, ax, (6.4, 5.2))
    # A grid point is the middle of its pixel.
    low = (source.origin - source.spacing / 2)[across] * ANGSTROMS_PER_NM
    high = low + (source.spacing * source.shape)[across] * ANGSTROMS_PER_NM
    extent = (low[0], high[0], low[1], high[1])
    is_positive = source.holds_errors or (source.quantity is Quantity.NUMBER_DENSITY and values.min() > -0.02 * limit)
    colors, lowest, beyond = ("Blues", 0.0, "max") if is_positive else ("RdBu", -limit, "both")
    image = ax.imshow(
        values.T, colors, origin="lower", extent=extent, vmin=lowest, vmax=limit, interpolation="bilinear"
    )
    ax.figure.colorbar(image, ax=ax, extend=beyond, label=_quantity(source, unit))
    ax.set(xlabel=f"{'xyz'[across[0]]} (Å)", ylabel=f"{'xyz'[across[1]]} (Å)")
    ax.set_title(f"{'xyz'[normal]} = {height * ANGSTROMS_PER_NM:.1f} Å{_samples(source)}")
    return finish(ax, path)


def plot_profile(
    source: MapData,
    path: PathLike | None = None,
    axis: str | int = "z",
    *,
    radius: Any = None,
    center: Any = None,
    units: str = "kT/e",
    temperature: Any = 300,
    ax: Axes | None = None,
) -> Axes:
    """Draw `profile` with a band of two standard errors each way. The other arguments are those of `plot`."""
    profile, unit = Profile.of(source.grid, axis, radius, center), source._shown_unit(units, temperature)
    curve = ProfileValues.of(source, profile)
    ax = new_axes(path, ax, (6.4, 4.2))
    errors = None if curve.errors is None else curve.errors / unit.size
    band = "± 2 standard errors" + " (upper bound)" * curve.is_bound
    if (verdict := judge(source, None, unit, profile, None, None)) and not verdict.errors_are_reliable:
        band += "; unreliable, since the run is too short"
    draw_curve(ax, curve.positions * ANGSTROMS_PER_NM, curve.means / unit.size, errors, band_label=band)
    if errors is not None:
        ax.legend(frameon=False)
    ax.grid(alpha=0.3)
    ax.margins(x=0)
    ax.set(xlabel=f"{profile.coordinate} (Å)", ylabel=_quantity(source, unit))
    ax.set_title(profile.describe() + _samples(source))
    return finish(ax, path)


def draw_curve(ax: Axes, x: Array, y: Array, errors: Array | None, label: str = "", band_label: str = "") -> None:
    """Draw a line with a band of two standard errors each way."""
    (line,) = ax.plot(x, y, linewidth=1, label=literal(label))
    if errors is not None:
        ax.fill_between(x, y - 2 * errors, y + 2 * errors, color=line.get_color(), alpha=0.3, lw=0, label=band_label)


def literal(text: str) -> str:
    """A user's text as a label that matplotlib shows as it is, and not as mathematics."""
    return "".join(letter if letter.isprintable() else " " for letter in text).replace("$", r"\$")


def _slice(source: MapData, normal: int, position: Any) -> tuple[float, Array]:
    """The slice's position along `normal`, and its values indexed by the other two axes."""
    grid = source.grid
    point = source.origin + source.spacing * (np.array(source.shape) // 2)
    if position is not None:
        point[normal] = float(to_nanometers(position, "position"))
    lines = grid.lines()
    lines[normal] = grid.to_steps(point)[[normal]]
    values = interpolate(grid, source.values, next(lattice_planes(lines, normal)))
    return point[normal], values.reshape(np.delete(source.shape, normal))


def _quantity(source: MapData, unit: Unit) -> str:
    name = source.content + ("" if source.group is None else f" of {literal(source.group)}")
    if source.holds_errors:
        name = source.history[-1] + f", {name}" * (name != "potential")
    return f"{name[0].upper()}{name[1:]} ({unit.typeset})"


def _samples(source: MapData) -> str:
    return f", {source.num_samples:,} samples" if source.num_samples > 1 else ""


def new_axes(path: PathLike | None, ax: Axes | None, inches: tuple[float, float]) -> Axes:
    """`ax`, or else the axes of a new figure, once it is certain that `path` can be written."""
    if path is not None:
        check_picture(path)
    if ax is not None:
        return ax
    # A figure that only goes to a file bypasses pyplot: it then needs no display, and is freed like any object.
    if path is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=inches, layout="compressed")
    else:
        from matplotlib.figure import Figure

        figure = Figure(figsize=inches, layout="compressed")
    created: Axes = figure.add_subplot()
    return created


def finish(ax: Axes, path: PathLike | None) -> Axes:
    """Write the figure of `ax`, if there is a path."""
    if path is not None:
        figure: Any = ax.figure.figure  # The whole figure, also if `ax` is in a subfigure.
        with atomic_write(path) as file:
            figure.savefig(file, format=_picture_format(path), dpi=150, bbox_inches="tight")
    return ax


def _picture_format(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()
