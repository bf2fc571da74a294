"""What the three studies' commands share: a folder for the report, and warnings that reach its page."""

import argparse
import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.trajectory._table import in_flags
from openmmpotmap.trajectory.options import MapOptions

from .arguments import check_distinct
from .running import Outcome, run_job

if TYPE_CHECKING:
    from openmmpotmap.molecules.atoms import Atoms
    from openmmpotmap.trajectory.feeding import Job, Share
    from openmmpotmap.trajectory.inputs import Input


def add_study_arguments(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """Returns `add_argument` of the study's own group."""
    add = parser.add_argument_group("study").add_argument
    add("-o", "--output", required=True, metavar="DIR", help="the folder for report.html and the other files")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    add("--water", metavar="SEL", help="the water (default: found by name or by its atoms)")
    return add


def atoms_of(source: "Input") -> "Atoms":
    from openmmpotmap.molecules.atoms import Atoms

    labels = source.structure.labels
    columns = labels.names, labels.residue_names, labels.chains, labels.residue_numbers, labels.insertion_codes
    return Atoms.from_labels(columns, labels.elements, labels.residue_indices(), source.bonds, source.structure.radii)


def selections(source: "Input", arguments: argparse.Namespace, *names: str) -> dict[str, list[int]]:
    """The atoms of each of these options that was given."""
    return {name: source.select(text) for name in names if (text := getattr(arguments, name)) is not None}


def run_study(
    arguments: argparse.Namespace,
    files: Iterable[str],
    create: "Callable[[Share], Job[Any]]",
    options: "Callable[[Input], dict[str, Any]]",
) -> None:
    """`files` are the report's that an input could be named like. `options` gives those of the result's `report`."""
    doubts: list[str] = []

    def prepare(share: "Share") -> "Job[Any]":
        from openmmpotmap.studies.reporting import prepare_folder

        inputs = [arguments.structure, *arguments.trajectories, arguments.system, getattr(arguments, "baseline", None)]
        check_distinct([*(os.path.join(arguments.output, name) for name in files), arguments.checkpoint], inputs)
        with warnings.catch_warnings(record=True) as caught:
            job = create(share)
        for warning in caught:
            warnings.warn(warning.message, stacklevel=1)
            if issubclass(warning.category, PotentialMapWarning):
                doubts.append(in_flags(str(warning.message), MapOptions))
        if share.rank == 0:
            prepare_folder(arguments.output)
        return job

    def write(outcome: Outcome) -> None:
        folder = arguments.output
        if not outcome.is_complete:
            folder = os.path.join(folder, f"partial-{outcome.num_done}-of-{outcome.total}")
            doubts.append(f"the command was stopped after {outcome.num_done} of {outcome.total} frames")
        page = _warning_of(outcome.result, doubts).report(folder, **options(outcome.job.source))
        outcome.stop_if_partial([folder])
        if not arguments.quiet:
            print(page.summarize(**{title.capitalize(): text for title, text in outcome.summary().items()}))

    run_job(arguments, prepare, write)


def _warning_of(result: Any, doubts: list[str]) -> Any:
    result.warnings = tuple(dict.fromkeys([*doubts, *result.warnings]))
    return result
