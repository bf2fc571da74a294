"""The page and files for the difference of two membranes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.formats.csv import write_table
from openmmpotmap.pictures.figures import INK, PART_COLORS, Curve, Panel, draw_profiles
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import comparing, reporting
from openmmpotmap.studies.comparing import Comparison, Side, Test
from openmmpotmap.studies.membrane.analysis import MembraneAnalysis
from openmmpotmap.studies.membrane.report import MembraneReport, describe_profiles
from openmmpotmap.studies.reporting import angstroms
from openmmpotmap.units import ANGSTROMS_PER_NM

_RESOLUTION = 0.002  # V. The planes of two runs lie at other heights, and interpolation errs by up to about this much.


class MembraneComparison(Comparison[PotentialMap, MembraneReport]):
    """Profiles are compared at those of B's heights that A reaches. The test covers them and the two numbers."""

    options = ("symmetrize",)

    def __init__(self, a: Side[PotentialMap, MembraneReport], b: Side[PotentialMap, MembraneReport]) -> None:
        super().__init__(a, b)
        self._studies = first, second = a.report.analyse(a.result), b.report.analyse(b.result)
        methods = a.result.method, b.result.method
        self.check_same(
            {
                "the smearing, which a pore widens": [angstroms(method.smearing or 0) for method in methods],
                "the permittivity": [f"{method.dielectric or 1:g}" for method in methods],
                "their layers": ["monolayers" if study.are_monolayers else "a bilayer" for study in self._studies],
                "whether the leaflets are averaged": [
                    "yes" if study.is_symmetrized else "no" for study in self._studies
                ],
            }
        )
        self._heights: Array = second.heights[
            (second.heights >= first.heights[0]) & (second.heights <= first.heights[-1])
        ]
        self._totals = [self._read_total(study) for study in self._studies]
        self._difference = self._totals[1].minus(self._totals[0])
        self._test = Test(self._difference, [first.convergence(), second.convergence()], _RESOLUTION)

    def _at_heights(self, study: MembraneAnalysis, profile: Array) -> Array:
        return np.interp(self._heights, study.heights, profile)

    def _read_total(self, study: MembraneAnalysis) -> Estimate:
        """The dipole potential, the voltage, and then the profile."""

        def read(item: PotentialMap) -> Array:
            return np.append(study.numbers(item), self._at_heights(study, study.potential(item)))

        return Estimate.of(study.result._replace(groups={}), read)

    def _read_parts(self, study: MembraneAnalysis, names: list[str]) -> Estimate:
        """Indexed [the potential or the number density, part, height]. A part that it lacks gives 0."""

        def read(item: PotentialMap) -> Array:
            profiles = dict(zip(study.parts, study.profiles(item)[1:], strict=True))
            absent = np.zeros((4, len(study.heights)))
            return np.array(
                [[self._at_heights(study, profiles.get(name, absent)[row]) for name in names] for row in (0, 3)]
            )

        return Estimate.of(study.result, read)

    def write(self, folder: Path) -> Page:
        (a, b), difference, marks = self._studies, self._difference, self._test.marks()
        finding = comparing.count_found(marks[2:], "plane")
        if marks[:2].any() and not marks[2:].any():
            finding = f"Only the {'dipole potential' if marks[0] else 'voltage'} differs significantly."
        verdict = self._test.verdict(finding)
        names = list(dict.fromkeys([*a.parts, *b.parts]))
        parts = self._read_parts(b, names).minus(self._read_parts(a, names))
        (potentials, numbers), (potential_errors, number_errors) = parts.values, parts.errors
        columns: dict[str, Any] = {
            f"{b.axis} (A)": self._heights * ANGSTROMS_PER_NM,
            "difference (V)": difference.values[2:],
            "standard error (V)": difference.errors[2:],
            "significant": self._test.words()[2:],
            "A (V)": self._totals[0].values[2:],
            "B (V)": self._totals[1].values[2:],
        }
        for name, values, errors in zip(names, potentials, potential_errors, strict=True):
            columns[f"{name} difference (V)"], columns[f"{name} standard error (V)"] = values, errors

        def by_part(values: Array, errors: Array) -> list[Curve]:
            return [Curve(name, values[i], errors[i], PART_COLORS[i % 7]) for i, name in enumerate(names)]

        both = [
            Curve(side.title, total.values[2:], total.errors[2:], color)
            for side, total, color in zip(self.sides, self._totals, PART_COLORS, strict=False)
        ]
        panels = [
            Panel("Potential", "Potential (V)", both),
            Panel("Difference", "B − A (V)", [Curve("", difference.values[2:], difference.errors[2:], INK)], marks[2:]),
            Panel("Difference by part", "B − A (V)", by_part(potentials, potential_errors)),
            Panel("Difference in number density", "B − A (atoms per nm³)", by_part(numbers, number_errors)),
        ]
        if a.pore_radius is not None and a.pore_radius == b.pore_radius:
            panels += self._compare_pores(columns)
        write_table(folder / "profiles.csv", columns)
        ranges = (b.lipid_ranges() * ANGSTROMS_PER_NM).tolist()
        png = draw_profiles(self._heights * ANGSTROMS_PER_NM, f"{b.axis} (Å)", panels, ranges)
        caption = (
            "The two membranes, each measured from its centre and its bulk water. B's lipids lie in the tinted range."
        )
        caption += "" if difference.blocks is None else f" Bands span {reporting.describe_bands(verdict)}."
        caption += " Dots below the difference mark the planes where it is significant." * bool(marks[2:].any())

        answers = self._answers(difference)
        worst = 2 + int(np.abs(difference.values[2:]).argmax())
        title = f"Largest change, at {self._heights[worst - 2] * ANGSTROMS_PER_NM:z.0f} Å".replace("-", "−")
        keyed = {key: replace(item, title=f"Change in the {key.replace('_', ' ')}") for key, item in answers.items()}
        keyed["largest"] = Answer(title, difference.values[worst], difference.errors[worst], "V", 3)
        significant = [key for key, is_found in zip(answers, marks, strict=False) if is_found]
        significant += ["profile"] if marks[2:].any() else []
        facts = self.describe_sides()
        for side, study in zip(self.sides, self._studies, strict=True):
            if lipids := study.state.found.get("Lipids"):
                facts[f"Lipids of {side.letter}"] = lipids
        page = Page(
            title="Two membranes compared",
            introduction="This is B − A for the mean potential across the membrane.",
            numbers=list(keyed.values()),
            key_numbers=reporting.key_numbers(keyed)
            | {"significant": None if self._test.found is None else significant},
            verdict=verdict,
            warnings=self.warnings([a.doubts, b.doubts]),
            pictures=[Picture(png, caption)],
            tables=[self._table(verdict)],
            found=facts,
            methods=(
                f"{comparing.join_methods(describe_profiles(a), describe_profiles(b))} A's profiles were interpolated "
                f"at B's planes. {self._test.describe('V')}"
            ),
            files={"comparison.png": "the figure above", "profiles.csv": "the differences, with their errors"},
        )
        return reporting.write_files(folder, page, {"comparison.png": png})

    def _compare_pores(self, columns: dict[str, Any]) -> list[Panel]:
        """Also adds to the `columns`."""

        def read(study: MembraneAnalysis) -> Estimate:
            return Estimate.of(study.result, lambda item: self._at_heights(study, study.pore_potential(item)))

        pores = list(map(read, self._studies))
        change = pores[1].minus(pores[0])
        columns["pore difference (V)"], columns["pore standard error (V)"] = change.values, change.errors
        both = [Curve(self.sides[i].title, pore.values, pore.errors, PART_COLORS[i]) for i, pore in enumerate(pores)]
        return [
            Panel("Along the pore", "Potential (V)", both),
            Panel("Difference along the pore", "B − A (V)", [Curve("", change.values, change.errors)]),
        ]

    def _answers(self, total: Estimate) -> dict[str, Answer]:
        values, errors = total.values, total.errors
        answers = {"dipole_potential": Answer("Dipole potential", values[0], errors[0], "V", 3)}
        if not self._studies[0].is_symmetrized:
            answers["voltage"] = Answer("Voltage: upper side minus lower", 1000 * values[1], 1000 * errors[1], "mV", 0)
        return answers

    def _table(self, verdict: Verdict) -> Table:
        columns = [self._answers(total).values() for total in (*self._totals, self._difference)]
        rows = [
            (answers[0].title, *(str(answer.judged(verdict)) for answer in answers), word)
            for *answers, word in zip(*columns, self._test.words(), strict=False)
        ]
        return Table("Both membranes", ("", "A", "B", "B − A", "Significant"), rows, reporting.describe_column(verdict))
