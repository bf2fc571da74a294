"""What a study leaves in its Force's metadata for its report."""

import json
from collections.abc import Mapping
from typing import Any

_VERSION = 1


def write_notes(force: Any, study: str, found: Mapping[str, str], **more: Any) -> None:
    """`found` says, for a reader, what the study took each part of the system to be."""
    force.setMetadata(json.dumps({"study": study, "found": found, **more, "version": _VERSION}, separators=(",", ":")))


def read_notes(metadata: str) -> dict[str, Any]:
    """Empty unless a study wrote `metadata`, which is otherwise the user's own text."""
    if not metadata.startswith('{"study":'):
        return {}
    notes: dict[str, Any] = json.loads(metadata)
    if notes.get("version", _VERSION) > _VERSION:
        raise ValueError(f"the result is of a study of version {notes['version']}; update openmm-potmap to report it")
    return notes
