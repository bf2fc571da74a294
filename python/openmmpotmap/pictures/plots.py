"""Slices and profiles, drawn with matplotlib."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import atomic_write, check_writable
from openmmpotmap._optional import require
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.interpolation import interpolate, lattice_planes, to_steps
from openmmpotmap.analysis.profiles import Profile, axis_index
from openmmpotmap.results.transforms import STANDARD_ERROR
from openmmpotmap.units import ANGSTROMS_PER_NM, to_nanometers, unit_label, unit_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from openmmpotmap.results.map import PotentialMap

# Points next to a charge are larger than the rest by orders of magnitude, and must not set the scale.
_PERCENT_IN_RANGE = 98


def check_picture(path: PathLike) -> None:
    """Raise unless a picture can be written to `path`."""
    known = require("matplotlib.backend_bases", "pictures").FigureCanvasBase.get_supported_filetypes()
    if _picture_format(path) not in known:
        raise ValueError(f"{os.fspath(path)}: unknown extension for a picture; use .png, .pdf or .svg, for example")
    check_writable(path)


def check_limit(limit: float) -> None:
    """Raise ValueError unless `limit` can end a colour scale."""
    if not 0 < limit < math.inf:
        raise ValueError(f"the limit of the colour scale must be positive and finite, not {limit:g}")


def plot_slice(
    source: PotentialMap,
    path: PathLike | None,
    axis: str | int,
    position: Any,
    units: str,
    temperature: Any,
    limit: float | None,
    ax: Axes | None,
) -> Axes:
    """See `PotentialMap.plot`."""
    normal = axis_index(axis)
    across = [other for other in range(3) if other != normal]
    height, values = _slice(source, normal, position)
    values /= unit_size(units, temperature)
    if limit is None:
        magnitudes = np.abs(values[values != 0])
        limit = float(np.percentile(magnitudes, _PERCENT_IN_RANGE)) if len(magnitudes) else 1.0
    check_limit(limit)

    ax = _axes(path, ax, (6.4, 5.2))
    # A grid point is the middle of its pixel.
    low = (source.origin - source.spacing / 2)[across] * ANGSTROMS_PER_NM
    high = low + (source.spacing * source.shape)[across] * ANGSTROMS_PER_NM
    extent = (low[0], high[0], low[1], high[1])
    colors, lowest, beyond = ("Blues", 0.0, "max") if _holds_errors(source) else ("RdBu", -limit, "both")
    image = ax.imshow(
        values.T, colors, origin="lower", extent=extent, vmin=lowest, vmax=limit, interpolation="bilinear"
    )
    ax.figure.colorbar(image, ax=ax, extend=beyond, label=_quantity(source, units, temperature))
    ax.set(xlabel=f"{'xyz'[across[0]]} (Å)", ylabel=f"{'xyz'[across[1]]} (Å)")
    ax.set_title(f"{'xyz'[normal]} = {height * ANGSTROMS_PER_NM:.1f} Å{_samples(source)}")
    return _finish(ax, path)


def plot_profile(profile: Profile, path: PathLike | None, units: str, temperature: Any, ax: Axes | None) -> Axes:
    """See `PotentialMap.plot_profile`."""
    size = unit_size(units, temperature)
    positions, means = profile.means()
    positions, means = positions * ANGSTROMS_PER_NM, means / size

    ax = _axes(path, ax, (6.4, 4.2))
    (line,) = ax.plot(positions, means, linewidth=1)
    if (errors := profile.errors()) is not None:
        label = "± 2 standard errors" + ("" if profile.radius is None else " (upper bound)")
        band = 2 * errors / size
        ax.fill_between(positions, means - band, means + band, color=line.get_color(), alpha=0.3, lw=0, label=label)
        ax.legend(frameon=False)
    ax.grid(alpha=0.3)
    ax.margins(x=0)
    ax.set(xlabel=f"{profile.coordinate} (Å)", ylabel=_quantity(profile.source, units, temperature))
    ax.set_title(profile.describe() + _samples(profile.source))
    return _finish(ax, path)


def _slice(source: PotentialMap, normal: int, position: Any) -> tuple[float, Array]:
    """The slice's position along `normal`, and its values indexed by the other two axes."""
    point = source.origin + source.spacing * (np.array(source.shape) // 2)
    if position is not None:
        point[normal] = float(to_nanometers(position, "position"))
    lines = [np.arange(count, dtype=np.float64) for count in source.shape]
    lines[normal] = to_steps(source, point)[[normal]]
    values = interpolate(source, next(lattice_planes(lines, normal)))
    return point[normal], values.reshape(np.delete(source.shape, normal))


def _holds_errors(source: PotentialMap) -> bool:
    return source.history[-1:] == (STANDARD_ERROR,)


def _quantity(source: PotentialMap, units: str, temperature: Any) -> str:
    name = "Standard error" if _holds_errors(source) else "Potential"
    return f"{name} ({unit_label(units, temperature).replace('e/A', 'e/Å')})"


def _samples(source: PotentialMap) -> str:
    return f", {source.num_samples:,} samples" if source.num_samples > 1 else ""


def _axes(path: PathLike | None, ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if path is not None:
        check_picture(path)
    if ax is not None:
        return ax
    # A figure that only goes to a file bypasses pyplot: it then needs no display, and is freed like any object.
    if path is None:
        figure = require("matplotlib.pyplot", "pictures").figure(figsize=inches, layout="compressed")
    else:
        figure = require("matplotlib.figure", "pictures").Figure(figsize=inches, layout="compressed")
    created: Axes = figure.add_subplot()
    return created


def _finish(ax: Axes, path: PathLike | None) -> Axes:
    if path is not None:
        figure: Any = ax.figure.figure  # The whole figure, also if `ax` is in a subfigure.
        with atomic_write(path) as file:
            figure.savefig(file, format=_picture_format(path), dpi=150, bbox_inches="tight")
    return ax


def _picture_format(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()
