"""A molecular surface coloured by a potential: a still for a paper, and one to turn in a browser."""

import base64
import html
import importlib.resources
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from openmmpotmap._types import Array, Indices
from openmmpotmap.analysis.surfaces import Mesh, principal_frame
from openmmpotmap.pictures.figures import INK, NEGATIVE, POSITIVE, new_figure, to_png
from openmmpotmap.units import ANGSTROMS_PER_NM

_COLORS = ("#c8161d", "#f0857a", "#ffffff", "#7fa6e8", "#1547c0")
_LIGHT = np.array([-0.35, 0.45, 0.82])
_HALF_TURN = np.array([-1, 1, -1])
_LABELS_PER_SIGN = 3
_MOST_TICKS = 40
_SCRIPT = """{
  const [plot, labels, residues] = %s;
  plot.data[0].text = residues.map(residue => labels[residue]);
  Plotly.newPlot("surface", plot);
}"""


@dataclass(frozen=True, eq=False)
class ColoredSurface:
    mesh: Mesh
    values: Array  # At each vertex, in `unit`.
    residues: Indices  # Of each vertex.
    labels: Sequence[str]  # Of each residue.
    limit: float
    unit: str


def draw_surface(surface: ColoredSurface) -> bytes:
    """Front and back, with the most negative and most positive residues in view named."""
    from matplotlib import cm, colors

    scale = cm.ScalarMappable(
        colors.Normalize(-surface.limit, surface.limit), colors.LinearSegmentedColormap.from_list("", _COLORS)
    )
    vertices, normals = _turned(surface.mesh)
    width, height = np.abs(vertices[:, :2]).max(axis=0) * 1.03
    with new_figure(8.4, 0.75 + 4.1 * height / width) as figure:
        front, back = figure.subplots(1, 2)
        for ax, turn in (front, 1), (back, _HALF_TURN):
            _paint(ax, surface, vertices * turn, normals * turn, scale.to_rgba(surface.values)[:, :3])
            _name_extremes(ax, surface, vertices * turn, normals * turn, width)
            ax.set(xlim=(-width, width), ylim=(-height, height), aspect="equal")
            ax.set_axis_off()
        front.text(1.02, 0.99, "180°\n↷", transform=front.transAxes, ha="center", va="top", size=10, color="#555555")
        bar = figure.colorbar(scale, ax=[front, back], location="bottom", shrink=0.36, aspect=22, pad=0.02)
        bar.set_ticks(np.linspace(-surface.limit, surface.limit, 5))
        bar.set_label(f"Electrostatic potential ({surface.unit})")
        return to_png(figure)


def draw_residues(labels: Sequence[str], values: Array, errors: Array, unit: str) -> bytes:
    """A bar for each residue in the order of the sequence, with two standard errors. A buried one has none."""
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
        ax.set(xlim=(-1, len(labels)), ylabel=f"Potential ({unit})")
        return to_png(figure)


def turnable_surface(surface: ColoredSurface) -> str:
    """HTML that holds all that it needs, plotly's script included. Its Python side would check each value."""
    x, y, z = (_turned(surface.mesh)[0] * ANGSTROMS_PER_NM).T
    i, j, k = surface.mesh.triangles.T
    arrays = {"x": x, "y": -z, "z": y, "intensity": surface.values}  # plotly's upright axis is z.
    labels = [html.escape(label, quote=False) for label in surface.labels]  # plotly reads tags in its text.
    trace = {
        "type": "mesh3d",
        **{name: {"dtype": "f4", "bdata": _encoded(values, "<f4")} for name, values in arrays.items()},
        **{name: {"dtype": "i4", "bdata": _encoded(ends, "<i4")} for name, ends in zip("ijk", (i, j, k), strict=True)},
        "hovertemplate": f"%{{text}}<br>%{{intensity:+.2f}} {surface.unit}<extra></extra>",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        "colorscale": list(zip(np.linspace(0, 1, len(_COLORS)).tolist(), _COLORS, strict=True)),
        "cmin": -surface.limit,
        "cmax": surface.limit,
        "colorbar": {"title": {"text": surface.unit, "side": "right"}, "len": 0.6, "thickness": 14},
        "lighting": {"ambient": 0.55, "diffuse": 0.55, "specular": 0.12, "roughness": 0.6, "fresnel": 0.05},
        "lightposition": {"x": -30_000, "y": 50_000, "z": 100_000},
    }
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
        "data": [trace],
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


def _encoded(values: Array | Indices, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _turned(mesh: Mesh) -> tuple[Array, Array]:
    """Vertices and normals with the longest axis along x and the shortest towards the viewer, centred."""
    frame = principal_frame(mesh.vertices)
    vertices = mesh.vertices @ frame.T
    return vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2, mesh.normals @ frame.T


def _paint(ax: Any, surface: ColoredSurface, vertices: Array, normals: Array, colors: Array) -> None:
    """The triangles that face the viewer, from the farthest to the nearest."""
    from matplotlib.collections import TriMesh
    from matplotlib.tri import Triangulation

    triangles = surface.mesh.triangles[normals[surface.mesh.triangles, 2].max(axis=1) > -0.1]
    triangles = triangles[np.argsort(vertices[triangles, 2].sum(axis=1))]
    halfway = (_LIGHT + np.array([0, 0, 1])) / np.linalg.norm(_LIGHT + np.array([0, 0, 1]))
    light = (0.56 + 0.47 * np.clip(normals @ _LIGHT, 0, 1)) * (0.6 + 0.4 * np.sqrt(surface.mesh.openness))
    shaded = np.clip(colors * light[:, None] + 0.22 * np.clip(normals @ halfway, 0, 1)[:, None] ** 50, 0, 1)
    mesh = Triangulation(vertices[:, 0], vertices[:, 1], triangles)
    ax.add_collection(TriMesh(mesh, facecolors=shaded), autolim=False)


def _name_extremes(ax: Any, surface: ColoredSurface, vertices: Array, normals: Array, half_width: float) -> None:
    from matplotlib.patheffects import withStroke

    columns, rows = np.floor(vertices[:, :2] / (half_width / 25)).astype(np.intp).T
    cells = (columns - columns.min()) * (np.ptp(rows) + 1) + rows - rows.min()
    nearest = np.full(cells.max() + 1, -np.inf)
    np.maximum.at(nearest, cells, vertices[:, 2])
    seen = (normals[:, 2] > 0.5) & (vertices[:, 2] > nearest[cells] - half_width / 12)
    counts = np.bincount(surface.residues[seen], minlength=len(surface.labels))
    means = np.bincount(surface.residues[seen], surface.values[seen], len(counts)) / np.maximum(counts, 1)
    means[counts < counts.max() / 4] = 0
    outline = [withStroke(linewidth=2.2, foreground="white")]
    taken: list[Array] = []
    for sign in 1, -1:
        for residue in np.argsort(-sign * means)[:_LABELS_PER_SIGN]:
            if sign * means[residue] < surface.limit / 3:
                break
            place = np.median(vertices[seen & (surface.residues == residue), :2], axis=0)
            if all((np.abs(place - other) > half_width * np.array([0.36, 0.1])).any() for other in taken):
                taken.append(place)
                ax.text(*place, surface.labels[residue], ha="center", va="center", size=8, path_effects=outline)
