"""From the record of named arrays that the engine gives to a map."""

from collections.abc import Mapping
from typing import Any

from openmmpotmap.formats.record import from_record
from openmmpotmap.results.map import PotentialMap


def map_from_record(record: Mapping[str, Any]) -> PotentialMap:
    """The map that a record holds, with its groups. The arrays are not copied."""
    return from_record(PotentialMap, record)
