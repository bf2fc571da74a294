"""The NumPy archive that keeps everything about a map, exactly, in nm and kJ/mol/e."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import atomic_write
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.formats.header import SIGNATURE, check_version

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

VERSION = 1

_ARRAYS = ("values", "origin", "spacing")
_OPTIONAL_ARRAYS = ("box", "centering_target", "applied_field")
_DESCRIPTION = ("num_samples", "num_skipped", "is_cell", "settings", "warnings", "history")


def write(source: PotentialMap, path: PathLike, comment: str) -> None:
    """Write the archive. It is not compressed, which would take long and save little."""
    description = {"format": SIGNATURE, "version": VERSION, "units": "kJ/mol/e", "lengths": "nm", "comment": comment}
    description |= {name: getattr(source, name) for name in _DESCRIPTION}
    arrays = {name: array for name in _ARRAYS + _OPTIONAL_ARRAYS if (array := getattr(source, name)) is not None}
    if (blocks := source.blocks) is not None:
        description |= {"num_blocks": int(blocks.num_blocks), "num_runs": int(blocks.num_runs)}
        for name, moments in zip(("points", *"xyz"), (blocks.points, *blocks.profiles), strict=True):
            arrays[f"{name}_mean"] = moments.mean
            arrays[f"{name}_squared_deviations"] = moments.squared_deviations
        arrays |= {f"{name}_squared_steps": steps for name, steps in zip("xyz", blocks.squared_steps, strict=True)}
    with atomic_write(path) as file:
        np.savez(file, description=json.dumps(description), **arrays)


def read(path: PathLike) -> dict[str, Any]:
    """The map's fields."""
    with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        description = json.loads(str(archive["description"])) if "description" in archive else None
        if not isinstance(description, dict) or description.get("format") != SIGNATURE:
            raise ValueError("this NumPy archive was not written by PotentialMap.save")
        check_version(description.get("version"), VERSION)
        try:
            fields = {name: description[name] for name in _DESCRIPTION} | {name: archive[name] for name in _ARRAYS}
            fields["blocks"] = _read_blocks(archive, description) if "num_blocks" in description else None
        except KeyError as error:
            raise ValueError(f"the archive is incomplete: {error}") from None
        return fields | {name: archive[name] for name in _OPTIONAL_ARRAYS if name in archive}


def _read_blocks(archive: Mapping[str, Array], description: Mapping[str, Any]) -> BlockStatistics:
    def moments(name: str) -> Moments:
        return Moments(archive[f"{name}_mean"], archive[f"{name}_squared_deviations"])

    steps = tuple(archive[f"{name}_squared_steps"] for name in "xyz")
    profiles = tuple(map(moments, "xyz"))
    return BlockStatistics(description["num_blocks"], moments("points"), profiles, steps, description["num_runs"])
