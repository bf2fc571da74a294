"""Print docs/reference.md, which pydoc makes from the docstrings.

usage: ./run python scripts/reference.py > docs/reference.md
"""

import functools
import inspect
import pydoc
import types
from collections.abc import Callable, Iterator
from typing import Any

import openmmpotmap as potmap
from openmmpotmap.pictures.page import Page
from openmmpotmap.trajectory.probing import ProbeOptions

INTRODUCTION = """\
# Python reference

<!-- To change this page, edit the docstrings and run: ./run python scripts/reference.py > docs/reference.md -->

This page has the docstrings of [the studies](#the-studies), [`PotentialMap`](#potentialmap),
[`ProbeReadings`](#probereadings) and the [calls on trajectories](#trajectories), as `help()` shows them. The Forces'
setters are on the pages for [maps](settings.md#every-setting) and [probes](probes.md#settings), and
[The Python package](python.md) lists the other names.
"""
# The package's own modules call these, and users have no need to.
INTERNAL = {"block_series", "channels", "holds_errors", "is_of_study", "method", "name_probe", "of_group"}


def entry(title: str, text: str, level: int = 3) -> str:
    lines = (line.rstrip() for line in text.strip().splitlines())
    return "\n".join([f"{'#' * level} {title}", "", "```text", *lines, "```", ""])


def call_entry(title: str, function: Callable[..., Any]) -> str:
    """pydoc's text for a call, but without the annotations, which are for type checkers."""

    def stand_in() -> None: ...

    plain = [item.replace(annotation=item.empty) for item in inspect.signature(function).parameters.values()]
    vars(stand_in).update(__signature__=inspect.Signature(plain))
    stand_in.__name__, stand_in.__doc__ = title.split(".")[-1], pydoc.getdoc(function)
    return entry(title, pydoc.plain(pydoc.text.document(stand_in)))


def class_entries(kind: type) -> Iterator[str]:
    yield entry(kind.__name__, pydoc.getdoc(kind), level=2)
    names = [name for name in dir(kind) if not name.startswith("_") and name not in INTERNAL]
    members = {name: inspect.getattr_static(kind, name) for name in names}
    properties = [name for name, member in members.items() if isinstance(member, property | functools.cached_property)]
    texts = (f"{name}\n{pydoc.text.indent(pydoc.getdoc(members[name]))}" for name in properties)
    yield entry(f"Properties of {kind.__name__}", "\n".join(texts))
    for name, member in members.items():
        if inspect.isfunction(member):  # Binding it hides `self`.
            yield call_entry(f"{kind.__name__}.{name}", types.MethodType(member, kind))
        elif isinstance(member, staticmethod | classmethod):
            yield call_entry(f"{kind.__name__}.{name}", getattr(kind, name))


def entries() -> Iterator[str]:
    yield INTRODUCTION
    yield "## The studies\n"
    yield call_entry("CutoffPotentialMap.forSurface", potmap.CutoffPotentialMap.forSurface)
    yield call_entry("CutoffPotentialMap.forMembrane", potmap.CutoffPotentialMap.forMembrane)
    yield call_entry("FieldProbes.forBonds", potmap.FieldProbes.forBonds)
    yield call_entry("study_surface", potmap.study_surface)
    yield "`study_membrane` and `study_field` are called in the same way.\n"
    yield call_entry("compare", potmap.compare)
    yield call_entry("prepare", potmap.prepare)
    yield entry("The page of a report", pydoc.getdoc(Page))
    yield from class_entries(potmap.PotentialMap)
    yield from class_entries(potmap.ProbeReadings)
    yield "## Trajectories\n"
    for function, options in (potmap.map_trajectory, potmap.MapOptions), (potmap.probe_trajectory, ProbeOptions):
        yield call_entry(function.__name__, function)
        yield entry(options.__name__, pydoc.getdoc(options))


if __name__ == "__main__":
    print("\n".join(entries()), end="")
