"""B − A for two results of one study: what the comparisons of all the studies share."""

import abc
import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from openmmpotmap import registry
from openmmpotmap._files import check_readable, is_path
from openmmpotmap._types import Indices, Mask, PathLike
from openmmpotmap.analysis.convergence import Convergence, times_as_long
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.formats.readings import holds_readings
from openmmpotmap.messages import Keyword, refusal
from openmmpotmap.molecules.atoms import Residue, label_residues
from openmmpotmap.molecules.preparation.account import listed
from openmmpotmap.molecules.sequences import is_mutated
from openmmpotmap.pictures.page import Page, Verdict
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies.folder import PAGE, drafting, prepare_folder
from openmmpotmap.studies.reporting import SOFTWARE, Report, Reported, count_samples
from openmmpotmap.studies.summary import facts_of, read_summary, write_summary

FDR = 0.05
LETTERS = ("A", "B")
SEQUENCE = "Differences in sequence"
Reporter = TypeVar("Reporter", bound=Report[Any])
_LONGEST_NAME = 24  # characters


@dataclass(frozen=True)
class Side(Generic[Reported, Reporter]):
    """A or B, with the options of its report."""

    result: Reported
    report: Reporter
    letter: str
    name: str

    @property
    def title(self) -> str:
        """For a figure."""
        name = self.name if len(self.name) <= _LONGEST_NAME else f"…{self.name[1 - _LONGEST_NAME :]}"
        return f"{self.letter}: {name}" if name else self.letter


class Comparison(abc.ABC, Generic[Reported, Reporter]):
    """What `compare` returns. Creating one refuses results that cannot be compared."""

    options: ClassVar[tuple[str, ...]] = ()  # Those of the study's report that `compare` takes.

    def __init__(self, a: Side[Reported, Reporter], b: Side[Reported, Reporter]) -> None:
        self.sides = a, b

    @abc.abstractmethod
    def write(self, folder: Path) -> Page:
        """The page and its files, in an empty draft of the folder."""

    def report(self, folder: PathLike) -> Page:
        """Write report.html and its files, for B − A. Printing what it returns gives the gist."""
        if held := _results_in(folder):
            name = held[0].stem
            raise ValueError(f"{os.fspath(folder)} holds a {name} study, whose report would be lost; choose another")
        with drafting(folder := prepare_folder(folder)) as draft:
            page = self.write(draft)
            study = registry.name_of(self.sides[0].result)
            facts = {side.letter: facts_of(side.result, side.report.choices()) for side in self.sides}
            write_summary(draft, f"{study} comparison", page, SOFTWARE, **facts)
        return replace(page, path=str(folder / PAGE))

    def check_same(self, settings: Mapping[str, Sequence[object]]) -> None:
        """Refuse unless A and B agree in each of these, which are keyed by their words."""
        if unequal := [f"{words} ({a} and {b})" for words, (a, b) in settings.items() if a != b]:
            raise ValueError(f"A and B cannot be compared: they differ in {', and in '.join(unequal)}")

    def describe_sides(self) -> dict[str, str]:
        """The first rows of what was found."""
        rows = {}
        for side in self.sides:
            inputs = ", ".join(facts_of(side.result, {})["inputs"])
            rows[side.letter] = (
                f"{side.name}: " * bool(side.name) + count_samples(side.result) + f" of {inputs}" * bool(inputs)
            )
        return rows

    def warnings(self, doubts: Sequence[Sequence[str]] = ((), ())) -> list[str]:
        """Those of the two results, and the `doubts` of each."""
        pairs = zip(self.sides, doubts, strict=True)
        return [f"{side.letter}: {text}" for side, own in pairs for text in (*side.result.warnings, *own)]


def compare(a: Any, b: Any, **options: Any) -> Comparison[Any, Any]:
    """Compare two results of one kind of study. `report(folder)` of what this returns writes B − A.

    Args:
        a, b: Results, their .npz files, or the folders of their reports. A folder is taken as its report shows it.
        options: These apply to both. For surfaces, `method`, `limit`, `patch_level` and `cavities`; for membranes,
            `symmetrize`; for fields, `tuning_rate`.

    Raises:
        ValueError: They cannot be compared, as when their methods or salt differ.
    """
    opened = [_open(item) for item in (a, b)]
    first, second = (registry.name_of(result) for result, *_ in opened)
    if first != second:
        raise ValueError(f"A and B cannot be compared: A is a {first} study, and B a {second} study")
    study: Any = registry.study_of(opened[0][0])
    if (kind := study.comparison_type) is None:
        raise ValueError(f"results of the {first} study cannot be compared")
    if unknown := sorted(options.keys() - set(kind.options)):
        raise refusal("{} does not apply to a comparison of {} studies", Keyword(unknown[0]), first)
    known = {field.name for field in dataclasses.fields(study.report_type)}
    sides = []
    for letter, (result, name, choices) in zip(LETTERS, opened, strict=True):
        report = study.report_type(**{key: value for key, value in choices.items() if key in known} | options)
        sides.append(Side(result, report, letter, name * (opened[0][1] != opened[1][1])))
    comparison: Comparison[Any, Any] = kind(*sides)
    return comparison


def _results_in(folder: PathLike) -> list[Path]:
    """Those that studies' reports have written there."""
    return [file for name in registry.STUDIES if (file := Path(folder, f"{name}.npz")).is_file()]


def _open(item: Any) -> tuple[PotentialMap | ProbeReadings, str, dict[str, Any]]:
    """The result, a short name for it, and the choices of its report."""
    if not is_path(item):
        if not isinstance(item, PotentialMap | ProbeReadings):
            raise TypeError(f"expected a study's result, its .npz file or its folder, not {type(item).__name__}")
        registry.study_of(item)
        return item, "".join(facts_of(item, {})["inputs"][-1:]).partition(".")[0], {}
    path, choices = Path(item), {}
    if path.is_dir():
        held = _results_in(path)
        if len(held) != 1:
            fact = "several studies' results; name one .npz file" if held else "no study's result, such as surface.npz"
            raise ValueError(f"{path}: it holds {fact}")
        path, choices = held[0], read_summary(path).get("report", {})
    check_readable(os.fspath(path))
    is_npz = path.suffix.lower() == ".npz"
    result = (ProbeReadings if holds_readings(path) else PotentialMap).load(path) if is_npz else None
    if result is None or not result.is_of_study:
        raise ValueError(f"{path}: this is no study's result; 'potmap diff' subtracts plain maps")
    return result, path.resolve().parent.name if path.stem in registry.STUDIES else path.stem, choices


class Test:
    """Which elements of a difference are beyond chance, and beyond what the numerical method resolves.

    Attributes:
        found: Those elements; None if the errors cannot tell.
    """

    def __init__(self, difference: Estimate, convergences: Sequence[Convergence | None], resolution: float) -> None:
        self._difference, self._resolution = difference, resolution
        judged = [(letter, item) for letter, item in zip(LETTERS, convergences, strict=True) if item]
        self._slowest = max(judged, key=lambda pair: pair[1].slowness, default=None)
        self._slowness = self._slowest[1].slowness if self._slowest else math.inf
        self.found: Mask | None = None
        if difference.blocks is not None and self._slowness < math.inf:
            self.found = difference.significant(FDR, self._slowness) & (np.abs(difference.values) > resolution)
            # With less than two independent blocks, to find nothing means nothing.
            if not self.found.any() and any(item.slowness > item.num_blocks / 2 for _, item in judged):
                self.found = None

    def marks(self) -> Mask:
        return np.zeros(self._difference.values.shape, dtype=bool) if self.found is None else self.found

    def words(self) -> list[str]:
        """For a table's column."""
        if self.found is None:
            return ["unknown"] * len(self._difference.values)
        return ["yes" if is_found else "no" for is_found in self.found]

    def verdict(self, finding: str) -> Verdict:
        """`finding` is the headline if there was a test."""
        if self._difference.num_samples == 1:
            return Verdict(False, "Two structures, so no errors.", "Runs would show which differences are significant.")
        if self._slowest is None or self._difference.blocks is None:
            return Verdict(False, "Significance is unknown.", "Errors need automatic blocks, and at least two of them.")
        letter, convergence = self._slowest
        if self.found is None:
            return Verdict(False, "Significance is unknown.", f"{letter}: {convergence.advice()}", is_rough=True)
        if self._slowness > 1:
            known = f"{letter} is a short run, so the test finds only large differences."
            advice = f"For errors, sample at least {times_as_long(convergence.advised_length)}."
            return Verdict(False, finding, f"{known} {advice}", is_rough=True)
        return Verdict(True, finding, "A motion slower than the runs would not show in the errors.")

    def describe(self, unit: str) -> str:
        """For the methods."""
        if self.found is None:
            return "Significance could not be tested."
        return (
            "Standard errors are jackknife estimates over blocks of successive samples. A difference was called "
            f"significant if it exceeded {self._resolution:g} {unit} and passed Welch's test at a Benjamini–Hochberg "
            f"false discovery rate of {FDR:g}. Correlated blocks counted as fewer independent ones."
        )


def count_found(marks: Mask, noun: str) -> str:
    """Such as "3 of 30 residues differ significantly."."""
    if not (count := int(marks.sum())):
        return f"No {noun} differs significantly."
    return f"{count:,} of {len(marks):,} {noun}s differ{'s' * (count == 1)} significantly."


def describe_sequences(first: Sequence[Residue], second: Sequence[Residue], pairs: Indices) -> dict[str, str]:
    """The rows on the residues that differ, or that one side lacks."""
    labels = label_residues(first), label_residues(second)
    rows = {SEQUENCE: listed(name_mutations(first, second, pairs)) or "none"}
    for side, letter in enumerate(LETTERS):
        alone = np.setdiff1d(np.arange(len(labels[side])), pairs[:, side])
        chains = np.array([residue.chain for residue in (first, second)[side]])[alone]
        is_break = (np.diff(alone) > 1) | (chains[1:] != chains[:-1])
        stretches = np.split(alone, np.flatnonzero(is_break) + 1) if len(alone) else []
        parts = [[labels[side][index].strip() for index in stretch] for stretch in stretches]
        if parts:
            rows[f"Only in {letter}"] = listed([f"{p[0]} to {p[-1]}" if len(p) > 3 else ", ".join(p) for p in parts])
    return rows


def name_mutations(first: Sequence[Residue], second: Sequence[Residue], pairs: Indices) -> list[str]:
    """Such as "ASP 52 → ASN 52"."""
    ours, theirs = label_residues(first), label_residues(second)
    return [f"{ours[i]} → {theirs[j]}" for i, j in pairs.tolist() if is_mutated(first[i], second[j])]


def join_methods(first: str, second: str) -> str:
    """The methods of A, and then those sentences of B's that differ."""
    ours, theirs = (text.strip().removesuffix(".").split(". ") for text in (first, second))
    others = [sentence for sentence in theirs if sentence not in ours]
    return (
        f"For A: {first.strip()} For B: {'. '.join([*others, 'The rest was as for A'])}." if others else first.strip()
    )
