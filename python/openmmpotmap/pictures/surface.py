"""A molecular surface coloured by a potential: a still for a paper, and one to turn in a browser."""

import base64
import html
import importlib.resources
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.surfaces import Mesh, principal_frame
from openmmpotmap.pictures.figures import INK, NEGATIVE, PART_COLORS, POSITIVE, new_figure, set_title, to_png
from openmmpotmap.units import ANGSTROMS_PER_NM

_COLORS = ("#c8161d", "#f0857a", "#ffffff", "#7fa6e8", "#1547c0")
_PATCH_COLORS, _UNKNOWN = ("#4a7ad6", "#e04c4a"), "#eee4bf"
_LIGHT = np.array([-0.35, 0.45, 0.82])
_HALF_TURN = np.array([-1, 1, -1])
_LABELS_PER_SIGN = 3
_FEWEST_SEEN = 8  # vertices
_MOST_TICKS, _MOST_DOTS = 40, 2000
_SCRIPT = """{
  const [plot, labels, residues] = %s;
  for (const trace of plot.data) trace.text = residues.map(residue => labels[residue]);
  Plotly.newPlot("surface", plot);
}"""


@dataclass(frozen=True, eq=False)
class ColoredSurface:
    mesh: Mesh
    values: Array  # At each vertex, in `unit`; NaN where there is none.
    residues: Indices  # Of each vertex.
    labels: Sequence[str]  # Of each residue.
    limit: float
    unit: str


@dataclass(frozen=True, eq=False)
class _View:
    """A surface as seen from +z, centred."""

    surface: ColoredSurface
    vertices: Array
    normals: Array

    @classmethod
    def of(cls, surface: ColoredSurface, frame: Array | None = None, center: Array | None = None) -> "_View":
        """The rows of `frame` point right, up and at the viewer. By default the longest axis lies across."""
        frame = principal_frame(surface.mesh.vertices) if frame is None else frame
        vertices = surface.mesh.vertices @ frame.T
        center = (vertices.min(axis=0) + vertices.max(axis=0)) / 2 if center is None else center
        return cls(surface, vertices - center, surface.mesh.normals @ frame.T)

    def from_behind(self) -> "_View":
        return _View(self.surface, self.vertices * _HALF_TURN, self.normals * _HALF_TURN)


def draw_surface(surface: ColoredSurface) -> bytes:
    """Front and back, with the most negative and most positive residues in view named."""
    view = _View.of(surface)
    reach = _reach([view])
    with new_figure(8.4, 0.75 + 4.1 * reach[1] / reach[0]) as figure:
        axes = _front_and_back(figure)
        for ax, side in zip(axes, (view, view.from_behind()), strict=True):
            _paint(ax, side, _colors(surface), reach)
            _name(ax, side, reach[0], _extremes(side, reach[0]))
        _add_scale(figure, axes, surface)
        return to_png(figure)


def draw_patches(surface: ColoredSurface) -> bytes:
    """The same views, coloured only beyond `limit`. `residues` holds each vertex's patch; `labels` names some."""
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    shares = np.clip((np.abs(surface.values) / surface.limit - 0.97) / 0.06, 0, 1)[:, None]
    colors = 1 - shares * (1 - np.where(surface.values[:, None] > 0, *map(to_rgb, _PATCH_COLORS)))
    view = _View.of(surface)
    reach = _reach([view])
    with new_figure(8.4, 0.45 + 4.1 * reach[1] / reach[0]) as figure:
        for ax, side in zip(_front_and_back(figure), (view, view.from_behind()), strict=True):
            _paint(ax, side, colors, reach)
            _name(ax, side, reach[0], range(len(surface.labels)), size=10)
        words = f"above +{surface.limit:g} {surface.unit}", f"below −{surface.limit:g} {surface.unit}"
        handles = [Patch(color=color, label=label) for color, label in zip(_PATCH_COLORS, words, strict=True)]
        figure.legend(handles=handles, loc="outside lower center", ncols=2, fontsize=9)
        return to_png(figure)


def draw_comparison(
    surfaces: Sequence[ColoredSurface], titles: Sequence[str], marked: Sequence[Iterable[int]]
) -> bytes:
    """A column for each superposed surface, with its `marked` residues named. The last's extremes face the front."""
    last = surfaces[-1]
    frame = _facing_extremes(last)
    everything = np.concatenate([surface.mesh.vertices for surface in surfaces]) @ frame.T
    views = [_View.of(surface, frame, (everything.min(axis=0) + everything.max(axis=0)) / 2) for surface in surfaces]
    reach = _reach(views)
    with new_figure(8.4, 1.1 + 5.4 * reach[1] / reach[0]) as figure:
        axes = figure.subplots(2, len(views))
        for place, (column, view, own) in enumerate(zip(axes.T, views, marked, strict=True)):
            set_title(column[0], place, titles[place])
            for ax, side in zip(column, (view, view.from_behind()), strict=True):
                _paint(ax, side, _colors(view.surface), reach)
                extremes = _extremes(side, reach[0]) if view.surface is last else []
                _name(ax, side, 1.5 * reach[0], [*own, *extremes])
        axes[1, 0].text(0, 1, "↷ 180°", transform=axes[1, 0].transAxes, va="top", color="#555555")
        _add_scale(figure, axes.ravel(), last)
        return to_png(figure)


def draw_interface(surfaces: Sequence[ColoredSurface], potentials: Sequence[Array]) -> bytes:
    """Two partners, each seen from the other. `potentials` holds those of both on each buried surface."""
    first, second = (surface.mesh.normals[np.isfinite(surface.values)].mean(axis=0) for surface in surfaces)
    frame = _facing(np.concatenate([surface.mesh.vertices for surface in surfaces]), first - second)
    upright = np.array([-frame[1], frame[0], frame[2]])
    views = [_View.of(surfaces[0], upright), _View.of(surfaces[1], upright).from_behind()]
    reach = _reach(views)
    with new_figure(8.4, 1.0 + min(2.8 * reach[1] / reach[0], 3.4)) as figure:
        *axes, cloud = figure.subplots(1, 3, width_ratios=(1, 1, 0.85))
        for place, (ax, view, pair) in enumerate(zip(axes, views, potentials, strict=True)):
            _paint(ax, view, _colors(view.surface), reach)
            _name(ax, view, 1.5 * reach[0], _extremes(view, reach[0]))
            set_title(ax, place, f"Partner {place + 1}")
            dots = pair[:, :: max(pair.shape[1] // _MOST_DOTS, 1)]
            cloud.scatter(*dots, 2, PART_COLORS[1 + place], lw=0, alpha=0.6, label=f"on partner {place + 1}")
        cloud.axhline(0, color="#bbbbbb", lw=0.6)
        cloud.axvline(0, color="#bbbbbb", lw=0.6)
        unit, ends = surfaces[0].unit, 1.15 * np.percentile(np.hstack(potentials), (0.5, 99.5), axis=1).T
        cloud.set(xlim=ends[0], ylim=ends[1])
        cloud.set(xlabel=f"Potential of partner 1 ({unit})", ylabel=f"Potential of partner 2 ({unit})", box_aspect=1)
        cloud.legend(markerscale=4, handletextpad=0, loc="upper right", borderaxespad=0)
        set_title(cloud, 2, "Both potentials")
        _add_scale(figure, axes, surfaces[0], 0.5)
        return to_png(figure)


def draw_residues(
    labels: Sequence[str], values: Array, errors: Array, quantity: str, marks: Sequence[tuple[str, str, Mask]] = ()
) -> bytes:
    """A bar for each residue in the order of the sequence, with two standard errors. A buried one has none.

    Each of `marks` is a legend's words, matplotlib's marker, and the residues that get it.
    """
    places = np.arange(len(labels))
    with new_figure(8.4, 2.8) as figure:
        ax = figure.add_subplot()
        shown = np.isfinite(values)
        colors = np.where(values[shown] < 0, NEGATIVE, POSITIVE)
        ax.vlines(places[shown], 0, values[shown], colors=colors, lw=min(440 / len(labels), 12), capstyle="butt")
        if len(labels) <= 400:
            ax.vlines(places, values - 2 * errors, values + 2 * errors, colors=INK, lw=0.7)
        ax.axhline(0, color=INK, lw=0.6)
        stride = -(-len(labels) // _MOST_TICKS)
        ax.set_xticks(places[::stride], labels[::stride], rotation=90, size=7.5)
        ax.set(xlim=(-1, len(labels)), ylabel=quantity)
        used = [mark for mark in marks if mark[2].any()]
        low, high = ax.get_ylim()
        for row, (words, marker, mask) in enumerate(used):
            heights = np.full(np.count_nonzero(mask), high + 0.07 * row * (high - low))
            ax.plot(places[mask], heights, marker, color=INK, ms=4, label=words)
        if used:
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(used), borderaxespad=0, handletextpad=0)
        return to_png(figure)


def turnable_surface(surface: ColoredSurface, title: str = "", face_extremes: bool = False) -> str:
    """HTML that holds all that it needs, plotly's script included. Its Python side would check each value."""
    x, y, z = (_View.of(surface, _facing_extremes(surface) if face_extremes else None).vertices * ANGSTROMS_PER_NM).T
    is_known = np.isfinite(surface.values)[surface.mesh.triangles].all(axis=1)
    arrays = {"x": x, "y": -z, "z": y, "intensity": np.nan_to_num(surface.values)}  # plotly's upright axis is z.
    labels = [html.escape(label, quote=False) for label in surface.labels]  # plotly reads tags in its text.
    trace = {
        "type": "mesh3d",
        **{name: {"dtype": "f4", "bdata": _encoded(values, "<f4")} for name, values in arrays.items()},
        **_corners(surface.mesh.triangles[is_known]),
        "hovertemplate": f"%{{text}}<br>%{{intensity:+.2f}} {surface.unit}<extra></extra>",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        "colorscale": list(zip(np.linspace(0, 1, len(_COLORS)).tolist(), _COLORS, strict=True)),
        "cmin": -surface.limit,
        "cmax": surface.limit,
        "colorbar": {
            "title": {"text": f"{title} ({surface.unit})" if title else surface.unit, "side": "right"},
            "len": 0.6,
            "thickness": 14,
        },
        "lighting": {"ambient": 0.55, "diffuse": 0.55, "specular": 0.12, "roughness": 0.6, "fresnel": 0.05},
        "lightposition": {"x": -30_000, "y": 50_000, "z": 100_000},
    }
    traces = [trace]
    if not is_known.all():  # White would say 0.
        blank = {key: trace[key] for key in ("type", *"xyz", "hoverlabel", "lighting", "lightposition")}
        blank |= {"color": _UNKNOWN, "hovertemplate": "%{text}<br>no value<extra></extra>"}
        traces.append(blank | _corners(surface.mesh.triangles[~is_known]))
    scene: dict[str, Any] = {f"{axis}axis": {"visible": False, "showspikes": False} for axis in "xyz"}
    sides = np.ptp([x, z, y], axis=1)
    scene |= {
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", (sides / max(sides[0] / 1.4, sides[2])).tolist(), strict=True)),
        "dragmode": "orbit",
        "camera": {"eye": {"x": 0, "y": -1.6, "z": 0}},
    }
    buttons = [["toImage", "resetCameraDefault3d"]]
    plot = {
        "data": traces,
        "layout": {"scene": scene, "margin": dict.fromkeys("lrtb", 0)},
        "config": {
            "displaylogo": False,
            "modeBarButtons": buttons,
            "responsive": True,
            "toImageButtonOptions": {"scale": 3},
        },
    }
    data = json.dumps([plot, labels, surface.residues.tolist()], separators=(",", ":")).replace("<", "\\u003c")
    library = (importlib.resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    return f'<div id="surface" style="height: 520px"></div><script>{library}</script><script>{_SCRIPT % data}</script>'


def _corners(triangles: Indices) -> dict[str, Any]:
    return {
        name: {"dtype": "i4", "bdata": _encoded(ends, "<i4")} for name, ends in zip("ijk", triangles.T, strict=True)
    }


def _encoded(values: Array | Indices, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _facing(vertices: Array, direction: Array) -> Array:
    """A frame in which `direction` points at the viewer, and the outline is widest across."""
    if not np.linalg.norm(direction) > 0:
        return principal_frame(vertices)
    toward = direction / np.linalg.norm(direction)
    across = principal_frame(vertices - np.outer(vertices @ toward, toward))[0]
    return np.array([across, np.cross(toward, across), toward])


def _facing_extremes(surface: ColoredSurface) -> Array:
    return _facing(surface.mesh.vertices, np.nan_to_num(surface.values) ** 4 @ surface.mesh.normals)


def _reach(views: Sequence[_View]) -> Array:
    """Half the width and half the height that hold each of them."""
    return np.asarray(1.03 * np.max([np.abs(view.vertices[:, :2]).max(axis=0) for view in views], axis=0))


def _front_and_back(figure: Any) -> Any:
    front, back = figure.subplots(1, 2)
    front.text(1.02, 0.99, "180°\n↷", transform=front.transAxes, ha="center", va="top", size=10, color="#555555")
    return front, back


def _scale_of(surface: ColoredSurface) -> Any:
    from matplotlib import cm, colors

    shades = colors.LinearSegmentedColormap.from_list("", _COLORS).with_extremes(bad=_UNKNOWN)
    return cm.ScalarMappable(colors.Normalize(-surface.limit, surface.limit), shades)


def _colors(surface: ColoredSurface) -> Array:
    return np.asarray(_scale_of(surface).to_rgba(surface.values)[:, :3])


def _add_scale(figure: Any, axes: Iterable[Any], surface: ColoredSurface, share: float = 0.36) -> None:
    bar = figure.colorbar(_scale_of(surface), ax=list(axes), location="bottom", shrink=share, aspect=22, pad=0.02)
    bar.set_ticks(np.linspace(-surface.limit, surface.limit, 5))
    bar.set_label(f"Electrostatic potential ({surface.unit})")


def _paint(ax: Any, view: _View, colors: Array, reach: Array) -> None:
    """The triangles that face the viewer, from the farthest to the nearest."""
    from matplotlib.collections import TriMesh
    from matplotlib.tri import Triangulation

    mesh, vertices, normals = view.surface.mesh, view.vertices, view.normals
    triangles = mesh.triangles[normals[mesh.triangles, 2].max(axis=1) > -0.1]
    triangles = triangles[np.argsort(vertices[triangles, 2].sum(axis=1))]
    halfway = (_LIGHT + np.array([0, 0, 1])) / np.linalg.norm(_LIGHT + np.array([0, 0, 1]))
    light = (0.56 + 0.47 * np.clip(normals @ _LIGHT, 0, 1)) * (0.6 + 0.4 * np.sqrt(mesh.openness))
    shaded = np.clip(colors * light[:, None] + 0.22 * np.clip(normals @ halfway, 0, 1)[:, None] ** 50, 0, 1)
    ax.add_collection(
        TriMesh(Triangulation(vertices[:, 0], vertices[:, 1], triangles), facecolors=shaded), autolim=False
    )
    ax.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]), aspect="equal")
    ax.set_axis_off()


def _in_sight(view: _View, half_width: float) -> Mask:
    """The vertices that face the viewer, and that nothing hides."""
    columns, rows = np.floor(view.vertices[:, :2] / (half_width / 25)).astype(np.intp).T
    cells = (columns - columns.min()) * (np.ptp(rows) + 1) + rows - rows.min()
    nearest = np.full(cells.max() + 1, -np.inf)
    np.maximum.at(nearest, cells, view.vertices[:, 2])
    return np.asarray((view.normals[:, 2] > 0.5) & (view.vertices[:, 2] > nearest[cells] - half_width / 12))


def _extremes(view: _View, half_width: float) -> list[int]:
    """The most positive and the most negative residues in sight."""
    surface = view.surface
    seen = _in_sight(view, half_width) & np.isfinite(surface.values)
    counts = np.bincount(surface.residues[seen], minlength=len(surface.labels))
    means = np.bincount(surface.residues[seen], surface.values[seen], len(counts)) / np.maximum(counts, 1)
    means[counts < counts.max() / 4] = 0
    ranked = ((sign, residue) for sign in (1, -1) for residue in np.argsort(-sign * means)[:_LABELS_PER_SIGN].tolist())
    return [residue for sign, residue in ranked if sign * means[residue] >= surface.limit / 3]


def _name(ax: Any, view: _View, half_width: float, residues: Iterable[int], size: float = 8) -> None:
    """Those that are in sight, as long as there is room."""
    from matplotlib.patheffects import withStroke

    seen, outline = _in_sight(view, half_width), [withStroke(linewidth=2.2, foreground="white")]
    taken: list[Array] = []
    for residue in residues:
        own, label = view.vertices[seen & (view.surface.residues == residue), :2], view.surface.labels[residue]
        if len(own) < _FEWEST_SEEN:
            continue
        place = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
        room = half_width * np.array([0.045 * (len(label) + 1), 0.1])
        if all((np.abs(place - other) > room).any() for other in taken):
            taken.append(place)
            ax.text(*place, label, ha="center", va="center", size=size, path_effects=outline)
