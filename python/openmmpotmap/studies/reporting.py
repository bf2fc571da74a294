"""What the reports share: the state that they start from, values with errors, the verdict, and the files."""

import abc
import dataclasses
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from openmmpotmap import _build
from openmmpotmap._files import atomic_write
from openmmpotmap._types import Array
from openmmpotmap.analysis.average import Average
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.formats.header import check_version
from openmmpotmap.messages import warn
from openmmpotmap.molecules.atoms import Residue
from openmmpotmap.pictures.page import Answer, Page, Verdict, render
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies.folder import PAGE
from openmmpotmap.studies.summary import SUMMARY
from openmmpotmap.units import ANGSTROMS_PER_NM

SOFTWARE = f"openmm-potmap {_build.VERSION}"
_SUMMARY = {SUMMARY: "the answers, the verdict and the settings, for a program to read"}
_MOST_TEMPERATURES = 16  # A longer list has gaps.


# Of a State. Version 2 adds the inputs, options and sources, the surface's charges and partners, the field study's
# time step and companions, and what a membrane may be.
VERSION = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class State:
    """What a study's set-up leaves for its report. It travels with the Force and its results, as JSON.

    A study adds its own fields. One that comes later needs a default, for the results that lack it.
    """

    found: dict[str, str]  # For a reader: what the study took each part of the system to be.
    inputs: list[str] = dataclasses.field(default_factory=list)  # The base names of the files that were sampled.
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # Of the study and of its input.
    sources: str = ""  # What makes the potential, in words. A result of the first release does not know.
    awaits: list[str] = dataclasses.field(default_factory=list)  # The fields that a run's Context has yet to give.

    def to_record(self) -> dict[str, Any]:
        """The fields as JSON can hold them."""
        return dict(vars(self))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(**record)

    def to_text(self, study: str) -> str:
        return json.dumps({"study": study, **self.to_record(), "version": VERSION}, separators=(",", ":"))

    @classmethod
    def of(cls, result: Average) -> Self:
        record = json.loads(result.study)
        del record["study"]
        check_version(record.pop("version"), VERSION)
        return cls.from_record(record)

    def describe_sources(self) -> str:
        """The methods' sentence, with a space after it."""
        return f"The sources were {self.sources}. " if self.sources else ""

    def facts_about(self, result: Average) -> dict[str, str]:
        """What was found, what was sampled, and what was done to the result since."""
        run = result.run
        stages = "; ".join(f"{first:,} to {last:,}" for first, last in run.steps)
        temperatures = ", ".join(f"{kelvins:g}" for kelvins in run.temperatures)
        if len(run.temperatures) >= _MOST_TEMPERATURES:
            temperatures = f"{run.temperatures[0]:g} to {run.temperatures[-1]:g}"
        facts = {
            "Steps averaged": stages and stages + ", less the start that was dropped" * run.is_cut,
            "Thermostat": stages and (f"{temperatures} K" if temperatures else "none found"),
            "Changed after sampling": "; ".join(result.history),
        }
        return self.found | {title: text for title, text in facts.items() if text}


Reported = TypeVar("Reported", bound=PotentialMap | ProbeReadings)
STUDY = "study"
"""The section of a command's help."""


@dataclass(frozen=True, kw_only=True)
class Report(abc.ABC, Generic[Reported]):
    """The fields are the keywords of a result's `report`. Those that `option` declares are the command's too."""

    def labelled(self, result: Reported) -> Reported:
        """The result as it is to be saved."""
        return result

    def choices(self) -> dict[str, Any]:
        """The options that decide what the numbers mean, as plain values. A comparison takes them over."""
        return {}

    @abc.abstractmethod
    def write(self, result: Reported, folder: Path) -> Page:
        """The page and its files. The folder is an empty draft of the report's, and the result is already saved."""

    @abc.abstractmethod
    def picture(self, result: Reported) -> bytes:
        """The main figure, as a PNG image."""


def write_files(folder: Path, page: Page, files: Mapping[str, bytes], doubts: Sequence[str] = ()) -> Page:
    """The page and these files. `doubts` are the study's warnings."""
    page = conclude(page, doubts)
    for name, contents in {**files, PAGE: render(page).encode("utf-8", "replace")}.items():
        with atomic_write(folder / name) as file:
            file.write(contents)
    return page


def conclude(page: Page, doubts: Sequence[str] = ()) -> Page:
    """What `write_files` does to a page, without writing it."""
    for doubt in doubts:
        warn(doubt, 6)
    numbers = [answer.judged(page.verdict) for answer in page.numbers]
    files = {**page.files, **_SUMMARY}
    return dataclasses.replace(page, numbers=numbers, warnings=[*page.warnings, *doubts], files=files)


def key_numbers(answers: Mapping[str, Answer]) -> dict[str, Any]:
    """For the top level of a summary."""
    errors = {key: answer.error for key, answer in answers.items()}
    return {**{key: answer.value for key, answer in answers.items()}, "errors": errors}


def mean_and_error(result: PotentialMap, function: Callable[[PotentialMap], Array]) -> tuple[Array, Array]:
    """`function(result)` and its standard error, which is NaN if there are too few blocks."""
    found = Estimate.of(result, function)
    return found.values, found.errors


def residue_columns(residues: Sequence[Residue]) -> dict[str, Sequence[int | str]]:
    """For a table, in which the text "-1" would be marked as no formula."""
    numbers = [int(item.id) if re.fullmatch(r"-?[0-9]{1,18}", item.id) else item.id for item in residues]
    return {"chain": [item.chain for item in residues], "residue": [item.name for item in residues], "number": numbers}


def angstroms(length: float) -> str:
    return f"{length * ANGSTROMS_PER_NM:.3g} Å"


def count_samples(result: Average) -> str:
    if result.num_samples == 1:
        return "one structure"
    effective = result.effective_samples
    weighted = f" (weighted; {effective:,.0f} effective)" if effective < result.num_samples - 0.5 else ""
    return f"{result.num_samples:,} samples{weighted}"


def describe_errors(convergence: Convergence | None) -> str:
    """The methods' sentence on errors."""
    if convergence is None:
        return "No statistical error could be estimated."
    text = f"Standard errors are jackknife estimates over {convergence.num_blocks} blocks of successive samples"
    return text + ("." if convergence.errors_are_reliable else ", which were too few or too alike to be trusted.")


def describe_bands(verdict: Verdict) -> str:
    """What the lines or bands of a figure span."""
    return "two standard errors each way" + ", which this run underestimates" * verdict.is_rough


def describe_column(verdict: Verdict) -> str:
    """Why a table has no errors, if it could have."""
    return "The run is too short for errors." * verdict.is_rough


def verdict_of(convergence: Convergence | None, num_samples: int) -> Verdict:
    if convergence is not None and convergence.needs_more_sampling:
        is_rough = not convergence.errors_are_reliable
        if share := convergence.drop_share:
            how = f"The result's without_start({share:g}) does that, and so does a later --start."
            return Verdict(False, "Not converged.", f"{convergence.advice()} {how}", is_rough)
        return Verdict(False, "Not converged.", convergence.advice(), is_rough, convergence.advised_length)
    if convergence is not None:
        return Verdict(True, "Converged.", f"{convergence.advice()} A motion slower than the run would not show.")
    if num_samples == 1:
        return Verdict(False, "One structure, so no errors.", "A trajectory would show how much the values vary.")
    return Verdict(False, "Convergence is unknown.", "Errors need automatic blocks, and at least two of them.")
