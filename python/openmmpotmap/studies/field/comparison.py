"""The page and files for the difference of the fields on corresponding bonds."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap._types import Array, Indices
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.formats.csv import write_table
from openmmpotmap.molecules.atoms import to_pairs
from openmmpotmap.molecules.sequences import is_mutated, match_residues
from openmmpotmap.pictures.field import BondField, draw_changes
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict, with_error
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies import comparing, reporting
from openmmpotmap.studies.comparing import Comparison, Side, Test
from openmmpotmap.studies.field import spectrum
from openmmpotmap.studies.field.report import MOST_BONDS_SHOWN, MOST_ROWS, FieldReport, FieldState, describe_field
from openmmpotmap.units import MV_PER_CM

_RESOLUTION = 0.1  # MV/cm; about the error of the Ewald sum
_TITLES = {
    "field": "Change in the field",
    "spread": "Change in the spread",
    "shift": "Change in the frequency",
    "shift_spread": "Change in the frequency's spread",
}


class FieldComparison(Comparison[ProbeReadings, FieldReport]):
    """A source that one side lacks, such as a ligand, counts as 0 there. So the changes add up to the total's.

    The difference is indexed [bond, the total and then each source], and flattened.
    """

    options = ("tuning_rate",)

    def __init__(self, a: Side[ProbeReadings, FieldReport], b: Side[ProbeReadings, FieldReport]) -> None:
        super().__init__(a, b)
        self._states = first, second = FieldState.of(a.result), FieldState.of(b.result)
        ours, theirs = a.report.tuning_rate, b.report.tuning_rate
        self.check_same(
            {
                "the bonds' own residues": [
                    "left out" if state.num_companions else "counted" for state in self._states
                ],
                "the permittivity": [side.result.settings.get("setScreening", "1") for side in self.sides],
                "the tuning rate": [ours or theirs, theirs or ours],
            }
        )
        self._tuning_rate = ours or theirs
        self._residues = first.sources_in(a.result), second.sources_in(b.result)
        self._pairs = match_residues(*self._residues)
        self._bonds = _match_bonds(first, second, self._pairs)
        only_a = np.setdiff1d(np.arange(len(self._residues[0])), self._pairs[:, 0])
        partners = dict(self._pairs[:, ::-1].tolist())
        self._sources = to_pairs(
            [(partners.get(j, -1), j) for j in range(len(self._residues[1]))] + [(i, -1) for i in only_a]
        )
        self._fields = [self._read(side) for side in (0, 1)]
        self._difference = self._fields[1].minus(self._fields[0])
        self._test = Test(self._difference, [self._judge(0), self._judge(1)], _RESOLUTION)

    def _judge(self, side: int) -> Convergence | None:
        """The total's fast noise hides slow side chains. So the sources are judged too, each on its own scale."""
        field = self._fields[side]
        scales = np.fmax(field.errors, _RESOLUTION)
        sources = field.then(lambda values: values / scales).convergence(1, "a source", "")
        judged = filter(None, [self.sides[side].result.convergence(), sources])
        return max(judged, key=lambda item: item.slowness, default=None)

    def _read(self, side: int) -> Estimate:
        def read(item: ProbeReadings) -> Array:
            if item.group_mean is None or item.series is None:
                raise ValueError("a comparison needs the series and the groups that forBonds turned on")
            shares = item.group_mean.projection[self._bonds[:, side]] / MV_PER_CM
            by_source = np.where(self._sources[:, side] >= 0, shares[:, self._sources[:, side]], 0)
            return np.column_stack([shares.sum(axis=1), by_source]).ravel()

        return Estimate.of(self.sides[side].result, read)

    def _by_bond(self, values: Any) -> Any:
        return np.reshape(values, (len(self._bonds), -1))

    def _name_sources(self) -> list[str]:
        (ours, theirs), names = (
            self._residues,
            [state.names_in(s.result) for state, s in zip(self._states, self.sides, strict=True)],
        )
        labels = []
        for i, j in self._sources.tolist():
            if min(i, j) < 0:
                labels.append(f"{names[0][i]} (only A)" if j < 0 else f"{names[1][j]} (only B)")
            else:
                labels.append(names[1][j] + f" ({ours[i].name} in A)" * is_mutated(ours[i], theirs[j]))
        return labels

    def write(self, folder: Path) -> Page:
        values, errors = self._by_bond(self._difference.values), self._by_bond(self._difference.errors)
        marks, words = self._by_bond(self._test.marks()), self._by_bond(self._test.words())
        verdict = self._test.verdict(_finding(marks))
        labels, sources = [self._states[1].bonds[index] for index in self._bonds[:, 1]], self._name_sources()
        orders = [np.argsort(-np.abs(row[1:]), kind="stable") for row in values]
        changes = []
        for label, order, own, own_errors in zip(labels, orders, values, errors, strict=True):
            answer = Answer(label, own[0], own_errors[0], "MV/cm", 1).judged(verdict)
            changes.append(
                BondField(answer, np.empty(0), [sources[i] for i in order], own[1:][order], own_errors[1:][order])
            )
        self._write_table(folder / "residues.csv", labels, orders)

        sides = [(side.title, self._series(index), side.result.weights) for index, side in enumerate(self.sides)]
        shown = changes[:MOST_BONDS_SHOWN]
        png = draw_changes(shown, sides)
        lines = "" if self._difference.blocks is None else f"; lines span {reporting.describe_bands(verdict)}"
        caption = (
            "The electric field along each bond. Left: its distributions in A and B, with dashed lines at the means. "
            f"Right: the sources whose contributions change most{lines}."
        )
        described = self._describe(changes)
        records = [
            {
                "bond": label,
                **reporting.key_numbers(answers),
                "significant": None if self._test.found is None else bool(own[0]),
            }
            for label, answers, own in zip(labels, described, marks, strict=True)
        ]
        rows = [answer for answers in described for answer in answers.values() if not np.isnan(answer.value)]
        texts = [describe_field(side.result, state) for side, state in zip(self.sides, self._states, strict=True)]
        page = Page(
            title="Two electric fields compared",
            introduction=(
                "This is B − A for the field along each bond, from its first atom to its second. It is negative where "
                "B stabilises the dipole of a C→O bond more."
            ),
            numbers=rows,
            key_numbers={"bonds": records, "mutations": comparing.name_mutations(*self._residues, self._pairs)},
            verdict=verdict,
            warnings=self.warnings(),
            pictures=[Picture(png, caption)],
            tables=[self._table(bond, change, orders[bond], words[bond], verdict) for bond, change in enumerate(shown)],
            found=self.describe_sides() | self._facts(),
            methods=(
                f"{comparing.join_methods(*texts)} Residues were matched by sequence. "
                f"{spectrum.describe_rate(self._tuning_rate)}{self._test.describe('MV/cm')}"
            ),
            files={"comparison.png": "the figure above", "residues.csv": "the change in every source's contribution"},
        )
        return reporting.write_files(folder, page, {"comparison.png": png})

    def _series(self, side: int) -> Array:
        series = self.sides[side].result.series
        assert series is not None
        return np.asarray(series.projection[:, self._bonds[:, side]] / MV_PER_CM)

    def _describe(self, changes: list[BondField]) -> list[dict[str, Answer]]:
        """Each bond's numbers, by their keys in the summary."""
        before, after = (spectrum.spread_of(self._series(i), side.result.weights) for i, side in enumerate(self.sides))
        spreads = after.minus(before)
        described = []
        for change, value, error in zip(changes, spreads.values, spreads.errors, strict=True):
            answers = {"field": change.answer, "spread": Answer("", value, error, "MV/cm", 1)}
            answers |= spectrum.frequencies(answers, self._tuning_rate)
            described.append(
                {key: replace(answer, title=f"{_TITLES[key]} of {change.label}") for key, answer in answers.items()}
            )
        return described

    def _facts(self) -> dict[str, str]:
        facts = comparing.describe_sequences(*self._residues, self._pairs)
        ours, theirs = (state.bonds for state in self._states)
        facts["Bonds"] = "; ".join(
            theirs[j] + f" ({ours[i]} in A)" * (ours[i] != theirs[j]) for i, j in self._bonds[:20]
        )
        return facts

    def _write_table(self, path: Path, labels: list[str], orders: list[Indices]) -> None:
        residues = [self._residues[1][j] if j >= 0 else self._residues[0][i] for i, j in self._sources.tolist()]
        rows = np.concatenate([bond * (len(residues) + 1) + 1 + order for bond, order in enumerate(orders)])
        columns = {
            "bond": [label.replace("→", "->") for label in labels for _ in residues],
            **reporting.residue_columns([residues[source] for source in np.concatenate(orders)]),
            "difference (MV/cm)": self._difference.values[rows],
            "standard error (MV/cm)": self._difference.errors[rows],
            "significant": np.array(self._test.words())[rows].tolist(),
            "A (MV/cm)": self._fields[0].values[rows],
            "B (MV/cm)": self._fields[1].values[rows],
        }
        write_table(path, columns)

    def _table(self, bond: int, change: BondField, order: Indices, words: Any, verdict: Verdict) -> Table:
        estimates = [
            (self._by_bond(item.values)[bond], self._by_bond(item.errors)[bond])
            for item in (*self._fields, self._difference)
        ]
        rows = [
            (
                name,
                *(with_error(values[at], errors[at], "", 1, verdict.is_rough) for values, errors in estimates),
                words[at],
            )
            for name, at in zip(["total", *change.sources[:MOST_ROWS]], [0, *(order + 1)], strict=False)
        ]
        note = f"In MV/cm, from the largest change to the smallest. {reporting.describe_column(verdict)}"
        return Table(
            f"What changes the field on {change.label}", ("Source", "A", "B", "B − A", "Significant"), rows, note
        )


def _finding(marks: Any) -> str:
    if marks[:, 0].any():
        return "The field differs significantly." if len(marks) == 1 else comparing.count_found(marks[:, 0], "field")
    return "Only single contributions differ significantly." if marks.any() else "Nothing differs significantly."


def _match_bonds(first: FieldState, second: FieldState, residues: Indices) -> Indices:
    """Those between atoms of the same names in corresponding residues; or else all, in their order."""

    def atoms_of(label: str) -> list[str]:
        return re.findall(r"(\S+)(?:→|$)", label.replace("→", "→ "))

    partners = dict(residues.tolist())
    ours = {
        (frozenset(map(partners.get, groups)), *atoms_of(label)): index
        for index, (label, groups) in enumerate(zip(first.bonds, first.own_groups, strict=True))
    }
    keys = [
        (frozenset(groups), *atoms_of(label)) for label, groups in zip(second.bonds, second.own_groups, strict=True)
    ]
    pairs = [(ours[key], index) for index, key in enumerate(keys) if key in ours]
    if not pairs and len(first.bonds) == len(second.bonds):  # As for a probe at two sites, or in two solvents.
        pairs = [(index, index) for index in range(len(keys))]
    if not pairs:
        bonds = "; ".join(first.bonds[:4]), "; ".join(second.bonds[:4])
        raise ValueError(
            "A and B cannot be compared: they have no bond in common. A has {}, and B has {}".format(*bonds)
        )
    return to_pairs(pairs)
