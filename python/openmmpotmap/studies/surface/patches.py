"""A surface's patches, as numbers, tables and a figure."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap.analysis.patches import find_patches
from openmmpotmap.formats.csv import write_table
from openmmpotmap.pictures.page import Answer, Picture, Table, Verdict, with_error
from openmmpotmap.pictures.surface import ColoredSurface, draw_patches
from openmmpotmap.studies.reporting import describe_column
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis
from openmmpotmap.units import ANGSTROMS_PER_NM

_SIGNS = {1: "positive", -1: "negative"}
_SMALLEST_SHOWN = 20  # Å²
_MOST_SHOWN, _MOST_NAMED = 12, 3


class SurfacePatches:
    """Areas are in Å² here."""

    def __init__(self, study: SurfaceAnalysis, level: float) -> None:
        self._study, self._level = study, level
        self._found = found = find_patches(study.points, study.potential, level)
        self._areas, self._area_errors = found.areas * ANGSTROMS_PER_NM**2, found.area_errors * ANGSTROMS_PER_NM**2
        self.num_shown = min(int(np.count_nonzero(self._areas >= _SMALLEST_SHOWN)), _MOST_SHOWN)

    def answers(self) -> dict[str, Answer]:
        """By their keys in the summary."""
        found, answers = self._found, {}
        for side, (name, words) in enumerate([("positive", "above +"), ("negative", "below −")]):
            area, error = (numbers[side] * ANGSTROMS_PER_NM**2 for numbers in (found.totals, found.total_errors))
            answers[f"{name}_area"] = area_answer(f"Area {words}{self._level:g} kT/e", area, error)
        for sign, name in _SIGNS.items():
            own = np.flatnonzero(found.signs == sign)
            area, error = (self._areas[own[0]], self._area_errors[own[0]]) if len(own) else (0, np.nan)
            answers[f"largest_{name}_patch"] = area_answer(f"Largest {name} patch", area, error)
        return answers

    def _residues(self, patch: int) -> list[str]:
        """The one that gives the most area comes first."""
        study, is_inside = self._study, self._found.labels == patch
        shares = np.bincount(study.point_residues[is_inside], study.points.areas[is_inside])
        return [study.labels[index] for index in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]]

    def records(self) -> list[dict[str, Any]]:
        found = self._found
        keys = "area", "area_error", "mean", "mean_error"
        rows = np.column_stack([self._areas, self._area_errors, found.means, found.mean_errors]).tolist()
        return [
            {"sign": _SIGNS[found.signs[patch]], **dict(zip(keys, row, strict=True)), "residues": self._residues(patch)}
            for patch, row in enumerate(rows)
        ]

    def write(self, folder: Path) -> dict[str, str]:
        found, patches = self._found, range(len(self._areas))
        columns: dict[str, Any] = {
            "patch": [patch + 1 for patch in patches],
            "sign": [_SIGNS[sign] for sign in found.signs],
            "area (A^2)": self._areas,
            "mean (kT/e)": found.means,
            "area standard error (A^2)": self._area_errors,
            "mean standard error (kT/e)": found.mean_errors,
            "residues": ["; ".join(self._residues(patch)) for patch in patches],
        }
        write_table(folder / "patches.csv", columns)
        return {"patches.csv": "every patch, the largest first, with its residues"}

    def table(self, verdict: Verdict) -> Table:
        rows = []
        for number, patch in enumerate(self.records()[: self.num_shown], 1):
            area = with_error(patch["area"], patch["area_error"], "", 0, verdict.is_rough).removeprefix("+")
            mean = with_error(patch["mean"], patch["mean_error"], "", 1, verdict.is_rough)
            rows.append((f"{number}: {', '.join(patch['residues'][:_MOST_NAMED])}", area, mean))
        note = f"The largest {len(rows)} of {len(self._areas)}, with their main residues. {describe_column(verdict)}"
        return Table("Patches", ("Patch", "Area (Å²)", "Mean (kT/e)"), rows, note)

    def picture(self, surface: ColoredSurface) -> Picture:
        labels = self._found.labels[KDTree(self._study.points.positions).query(surface.mesh.probes)[1]]
        names = [str(patch + 1) for patch in range(self.num_shown)]
        png = draw_patches(replace(surface, residues=labels, labels=names, limit=self._level))
        return Picture(
            png,
            f"The patches: connected parts of the accessible surface above +{self._level:g} kT/e (blue) or below "
            f"−{self._level:g} kT/e (red). The largest are numbered by their area.",
        )

    def describe(self) -> str:
        """For the methods."""
        return f"A patch is a connected part of that surface beyond ±{self._level:g} kT/e."


def area_answer(title: str, area: float, error: float) -> Answer:
    return Answer(title, area, error, "Å²", decimals=0, is_signed=False)
