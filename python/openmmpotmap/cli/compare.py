"""Compare two results of one study, and report B minus A.

Give the folders of two reports, or their .npz files. Surfaces are matched by sequence and superposed, so a mutant, a
turned copy or another run will do. Where there are frames, the report says which differences are significant.
"""

import argparse
from typing import Any

from openmmpotmap import registry
from openmmpotmap.cli.arguments import add_declared
from openmmpotmap.studies.comparing import compare
from openmmpotmap.studies.reporting import STUDY

_ALL: list[Any] = list(map(registry.find, registry.STUDIES))
_STUDIES = [study for study in _ALL if study.comparison_type]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="A", help="a report's folder or its .npz file, such as the wild type's")
    add("second", metavar="B", help="the one from which A is subtracted")
    add("-o", "--output", required=True, metavar="DIR", help="the folder for report.html and its files")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    for study in _STUDIES:
        group, names = parser.add_argument_group(f"{study.name} studies"), study.comparison_type.options
        add_declared({STUDY: group}, study.report_type, names)
        parser.set_defaults(**dict.fromkeys(names))  # What is not given stays as each report had it.
        if "method" in names:
            group.add_argument("--method", metavar="M", help="water or screened, which a run in water holds as well")


def run(arguments: argparse.Namespace) -> None:
    names = [name for study in _STUDIES for name in study.comparison_type.options]
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    page = compare(arguments.first, arguments.second, **options).report(arguments.output)
    if not arguments.quiet:
        print(page)
