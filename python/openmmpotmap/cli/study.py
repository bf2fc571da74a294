"""The command of any study: its flags come from its options, and the warnings reach its page."""

import argparse
import os
from pathlib import Path
from typing import Any

from openmmpotmap import registry
from openmmpotmap._files import back_up
from openmmpotmap.analysis.average import unique
from openmmpotmap.cli.arguments import add_declared, check_distinct
from openmmpotmap.cli.errors import in_flags
from openmmpotmap.cli.running import Outcome, add_input_arguments, given_for, run_job
from openmmpotmap.options import declarations
from openmmpotmap.studies.folder import check_replaceable, prepare_folder
from openmmpotmap.studies.reporting import STUDY, Reported
from openmmpotmap.studies.study import Force, Study
from openmmpotmap.trajectory.job import Job
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.ranks import Share

_EACH = "every file is a structure of its own, with a folder in DIR, a row in summary.csv and one colour scale"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kind: type[Study[Any, Any]] = registry.find(parser.get_default("command"))
    group = parser.add_argument_group(STUDY)
    group.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder for report.html and its files")
    group.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")
    if kind.name == "surface":
        group.add_argument("--each", action="store_true", help=_EACH)
    for options in kind, kind.report_type:
        add_declared({STUDY: group}, options)
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    kind = registry.find(arguments.command)
    if getattr(arguments, "each", False):
        from openmmpotmap.cli import _each  # It imports the surface study, which the others do not need.

        _each.run(arguments)
    else:
        _run(kind(**given_for(kind, arguments)), arguments)


def _run(study: Study[Force, Reported], arguments: argparse.Namespace) -> None:
    report_options = given_for(study.report_type, arguments)
    study.check(study.report_type(**report_options))
    output = Path(arguments.output)
    doubts: list[str] = []

    def prepare(share: Share) -> Job[Force, Reported]:
        inputs = [arguments.structure, *arguments.trajectories, arguments.system]
        inputs += [report_options[name] for name, _, row in declarations(study.report_type) if row.kind == "file"]
        check_distinct([*map(str, study.files_in(output)), arguments.checkpoint], inputs)
        check_replaceable(output, study.files_in(output))
        options = JobOptions(**given_for(JobOptions, arguments))
        job, doubts[:] = study.open_job(arguments.structure, arguments.trajectories, options, share, in_flags)
        study.check(study.report_type(**report_options), job.source)
        if share.rank == 0:
            prepare_folder(arguments.output)
        return job

    def write(outcome: Outcome[Force, Reported]) -> None:
        folder, result = arguments.output, outcome.result
        if not outcome.is_complete:
            folder = os.path.join(folder, f"partial-{outcome.num_done}-of-{outcome.total}")
            doubts.append(f"the command was stopped after {outcome.num_done} of {outcome.total} frames")
        result.warnings = unique(*doubts, *result.warnings)
        page = study.report(result, folder, **report_options)
        outcome.stop_if_partial([folder])
        if not arguments.quiet:
            print(page.summarize(**{title.capitalize(): text for title, text in outcome.summary().items()}))

    run_job(arguments, prepare, write, lambda _: back_up(study.files_in(output), output / "backup"))
