"""The NumPy archive that keeps everything about a map, in nm, e and kJ/mol. Only a study's block means are rounded.

It holds the map's record: arrays as members, the rest in the description. The names of channel 0 have no prefix, which
makes version 1 a subset of the later ones.
"""

from typing import Any

import numpy as np

from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import Map, MapData
from openmmpotmap.formats.archive import read_archive, write_archive
from openmmpotmap.formats.header import SIGNATURE, check_version
from openmmpotmap.formats.record import from_record, to_record
from openmmpotmap.formats.rounding import expand_blocks, round_blocks

VERSION = 3

_OWN = "channels/0/"
_REQUIRED = ("values", "origin", "spacing", "num_samples", "num_skipped", "is_cell", "settings", "warnings", "history")


def write(source: MapData, path: PathLike, comment: str) -> None:
    record = round_blocks(to_record(source)) if source.study else to_record(source)
    record = {name.removeprefix(_OWN): value for name, value in record.items() if name[:5] != "text/"}
    arrays = {name: value for name, value in record.items() if isinstance(value, np.ndarray)}
    description = {"format": SIGNATURE, "version": VERSION, "units": source.quantity.own_unit.name, "lengths": "nm"}
    description |= {"content": source.content, "comment": comment, "settings": source.settings}
    write_archive(path, description | {name: record[name] for name in record if name not in arrays}, arrays)


def read(path: PathLike, kind: type[Map]) -> Map:
    description, arrays = read_archive(path)
    if description.get("format") != SIGNATURE:
        raise ValueError("this NumPy archive was not written by PotentialMap.save; ProbeReadings.load reads probes")
    check_version(description.get("version"), VERSION)
    record: dict[str, Any] = description | arrays
    try:
        if missing := [name for name in _REQUIRED if name not in record]:
            raise KeyError(missing[0])
        record = expand_blocks(record)
        # No name of channel 0 is also that of something shared, so every name may stand for both.
        record |= {_OWN + name: value for name, value in record.items()}
        record |= {f"text/{setter}": text for setter, text in record["settings"].items()}
        result = from_record(kind, {"size": record["values"].shape} | record)
        if description["version"] == 1:
            _check_version_1(result)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        detail = str(error).replace(_OWN, "")
        raise ValueError(f"the archive, of version {description['version']}, is incomplete: {detail}") from None
    return result


def _check_version_1(result: MapData) -> None:
    """That version has no list of its arrays, but its description implies the optional ones."""
    implied = {
        "box": result.is_cell and result.method.boundary == "Periodic" and "resampled" not in result.history,
        "centering_target": "setCenteringTarget" in result.settings,
        "applied_field": not result.holds_errors and any("the ramp of a field" in step for step in result.history),
    }
    for name, is_implied in implied.items():
        if is_implied and getattr(result, name) is None:
            raise KeyError(name)
