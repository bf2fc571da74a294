"""From a result to the report and the picture of whichever study set its Force up."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.pictures.figures import new_figure, to_png
from openmmpotmap.pictures.page import Page
from openmmpotmap.studies.field_report import picture_of_field, report_field
from openmmpotmap.studies.membrane_report import picture_of_membrane, report_membrane
from openmmpotmap.studies.notes import read_notes
from openmmpotmap.studies.surface_report import picture_of_surface, report_surface

_REPORTS: dict[str, Any] = {"surface": report_surface, "membrane": report_membrane, "field": report_field}
_PICTURES = {"surface": picture_of_surface, "membrane": picture_of_membrane, "field": picture_of_field}


def write_report(result: Any, folder: PathLike, **options: Any) -> Page:
    notes = _notes_of(result)
    if notes.get("study") not in _REPORTS:
        raise ValueError(
            "a report needs the result of a study, as it was sampled or as an .npz file holds it: make the Force with "
            "CutoffPotentialMap.forSurface, CutoffPotentialMap.forMembrane or FieldProbes.forBonds"
        )
    report = _REPORTS[notes["study"]]
    known = list(inspect.signature(report).parameters)[3:]
    if unknown := set(options) - set(known):
        raise TypeError(
            f"a {notes['study']} report takes {', '.join(known) or 'no options'}, not {', '.join(sorted(unknown))}"
        )
    page: Page = report(result, notes, folder, **options)
    return page


def notebook_picture(result: Any, draw: Callable[[Any], object]) -> bytes | None:
    """A study's figure as a PNG image, or else what `draw` puts in a matplotlib Figure; None without the libraries."""
    notes = _notes_of(result)
    with contextlib.suppress(ImportError):
        # A map that was derived from a study's may no longer suit its figure.
        with contextlib.suppress(ValueError):
            if notes.get("study") in _PICTURES:
                return _PICTURES[notes["study"]](result, notes)
        with new_figure(4.6, 3.6) as figure:
            draw(figure)
            return to_png(figure)
    return None


def _notes_of(result: Any) -> dict[str, Any]:
    """The maps of a study's groups and errors inherit its metadata, but are not its result."""
    is_part = isinstance(result, MapData) and (result.group is not None or result.holds_errors)
    return {} if is_part else read_notes(result.metadata)
