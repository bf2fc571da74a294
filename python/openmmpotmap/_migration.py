"""All that is kept for what earlier releases stored in pickles, and for their studies.

A pickle names the module of each of its classes. Results and reporters now pickle as records of plain values.
"""

import importlib
import json
import sys
from collections.abc import Callable, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

# By former module, the classes that have moved. None is for one of which only the attributes are needed.
_MOVED: dict[str, dict[str, str | None]] = {
    "_generations": {"Generations": None},
    "blocks": {name: f"analysis.moments.{name}" for name in ("BlockStatistics", "Moments")},
    "convergence": {"Convergence": "analysis.convergence.Convergence"},
    "force": {name: f"forces.map_force.{name}" for name in ("CutoffPotentialMap", "Grid", "SampleTimings")},
    "map": {"PotentialMap": "results.map.PotentialMap"},
    "pqr": {"PQRFile": "readers.pqr.PQRFile"},
    "reporter": {"PotentialMapReporter": "forces.map_reporter.PotentialMapReporter"},
}
# The same for modules that still exist, and that do not import the class under its former name.
_RENAMED: dict[str, dict[str, str | None]] = {
    "analysis.data": {"Weighting": "analysis.average.Weighting"},
    "forces.map_force": {"Grid": "forces.map_force.GridArguments"},
}


def former_names(module: str) -> Callable[[str], object]:
    """The `__getattr__` through which pickle finds the classes that a module once had."""
    table = (_MOVED | _RENAMED)[module.removeprefix(f"{__package__}.")]

    def find(name: str) -> object:
        if name not in table:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if (place := table[name]) is None:
            return SimpleNamespace
        home, _, name = place.rpartition(".")
        return getattr(importlib.import_module(f"{__package__}.{home}"), name)

    return find


def add_former_modules() -> None:
    for name in _MOVED:
        module = sys.modules[f"{__package__}.{name}"] = ModuleType(f"{__package__}.{name}")
        vars(module)["__getattr__"] = former_names(name)


def with_study(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A record or a pickle's attributes, with "study" and "metadata" apart."""
    metadata = stored.get("metadata", "")
    if not stored.get("study") and is_study_state(metadata):
        return {**stored, "metadata": "", "study": metadata}
    return {"study": "", **stored}


def is_study_state(metadata: str) -> bool:
    """Version 1 of a study's state took the place of the user's metadata."""
    try:
        return metadata.startswith('{"study":') and {"found", "version"} <= json.loads(metadata).keys()
    except ValueError:
        return False


def readings_record(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """From the attributes of pickled ProbeReadings."""
    mean = attributes["shares"]
    record = {**attributes, **attributes["table"].to_arrays(), **attributes["rows"].to_record()}
    record |= {f"text/{setter}": text for setter, text in attributes["settings"].items()}
    return record | {"mean": mean, "num_values": mean.shape[1], "num_groups": mean.shape[2] * attributes["has_groups"]}


def reporter_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """From those of a pickled reporter, which held an object for its folder and one for its series."""
    if "_generations" in attributes:
        attributes["_folder"] = attributes.pop("_generations").folder
        attributes["_has_series"] = attributes.pop("_series", None) is not None
    return attributes
