"""The studies, by name. Results and Forces lie below them, and reach them through here."""

from __future__ import annotations

import contextlib
import importlib
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from openmmpotmap._types import Array, PathLike
    from openmmpotmap.analysis.average import Average
    from openmmpotmap.pictures.page import Page

_Force = TypeVar("_Force")
_Result = TypeVar("_Result", bound="Average")

# A line gives the class in `studies/NAME/`, the command `potmap NAME`, and the call `study_NAME`.
STUDIES = {
    "surface": "SurfaceStudy",
    "membrane": "MembraneStudy",
    "field": "FieldStudy",
}


class Reporting(Protocol):
    """What a result needs of its study. `studies.study.Study` describes it."""

    @classmethod
    def report(cls, result: Average, folder: PathLike, **options: object) -> Page: ...

    @classmethod
    def picture(cls, result: Average) -> bytes: ...

    @classmethod
    def shown(cls, result: _Result) -> _Result: ...

    @classmethod
    def applied_field_of(cls, result: Average) -> Array | None: ...


def find(name: str) -> type:
    """A study's class."""
    found: type = getattr(importlib.import_module(f"{__package__}.studies.{name}"), STUDIES[name])
    return found


def set_up(name: str, force: _Force, topology: Any, positions: Any = None, **options: object) -> _Force:
    """Make a new Force that of a study."""
    find(name)(**options).set_up_for_topology(force, topology, positions)
    return force


def name_of(result: Average) -> str | None:
    """That of the study whose result this is."""
    return json.loads(result.study)["study"] if result.is_of_study else None


def study_of(result: Average) -> type[Reporting]:
    if (name := name_of(result)) is None:
        raise ValueError(
            "a report needs the result of a study, as it was sampled or as an .npz file holds it: make the Force with "
            "CutoffPotentialMap.forSurface, CutoffPotentialMap.forMembrane or FieldProbes.forBonds"
        )
    if name not in STUDIES:
        raise ValueError(f"the result is of a study {name!r}; update openmm-potmap to report it")
    return find(name)


def applied_field_of(result: Average) -> Array | None:
    """That of its run, if it is known. An earlier release's membrane study kept it in its state."""
    name = json.loads(result.study)["study"] if result.study else None
    study: type[Reporting] | None = find(name) if name in STUDIES else None
    return result.run.applied_field if study is None else study.applied_field_of(result)


def with_run_facts(state: str, **finders: Callable[[], Any]) -> str:
    """A run's study is set up before there is a Context. Its state lists the fields that these must give, and the
    particles whose charges it awaits."""
    if '"awaits":["' not in state:
        return state
    record = json.loads(state)
    record |= {name: finders[name]() for name in record.pop("awaits")}
    if (particles := record.pop("awaits_charges", None)) is not None:
        record["charges"] = finders["charges"]()[particles].tolist()
    return json.dumps(record, separators=(",", ":"))


def shown_by(result: _Result) -> _Result:
    """The values that its study shows, if it is a study's result as it was sampled."""
    return study_of(result).shown(result) if name_of(result) in STUDIES and not result.history else result


def picture_of(result: Average) -> bytes | None:
    """Its study's figure; None if it has no study, or was derived so that it no longer suits the figure."""
    with contextlib.suppress(ValueError):
        return study_of(result).picture(result)
    return None
