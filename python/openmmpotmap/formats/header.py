"""What a map records besides its grid, as the text that the formats for viewers have room for.

The text is a list of `key=value` entries, of which the first gives the version. Values are percent-encoded, so an
entry is printable ASCII, stays on its line and holds no semicolon.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

SIGNATURE = "openmm-potmap"
VERSION = 1

_UNESCAPED = " " + string.punctuation.replace("%", "").replace(";", "").replace('"', "")
# Viewers read lines into buffers of 1024 characters or more.
_LONGEST_ENTRY = 900
_VECTORS = {"box": (3, 3), "centering_target": (3,), "applied_field": (3,)}


def check_version(version: object, supported: int) -> None:
    """Refuse a stored format that is not version 1 to `supported`."""
    if str(version) not in map(str, range(1, supported + 1)):
        raise ValueError(f"its format is version {version}, and this openmm-potmap reads up to {supported}; upgrade")


@dataclass(frozen=True)
class Header:
    """The header of a map that is being written in `units`."""

    source: PotentialMap
    units: str
    temperature: float
    comment: str

    def entries(self) -> list[str]:
        """Every entry."""
        return self._needed() + self._optional()

    def line(self, length: int) -> str:
        """The entries on one line of at most `length` characters. The history, comment and warnings may be cut."""
        needed = "; ".join(self._needed())
        # A derived map must stay recognisable, so that it is not merged.
        if len(needed) + (len("; history=...") if self.source.history else 0) > length:
            raise ValueError(
                f"the settings do not fit the {length} characters of this format's header; use .dx or .npz"
            )
        return _cut("; ".join(self.entries()), length, keep=len(needed))

    def _needed(self) -> list[str]:
        source = self.source
        pairs = [(SIGNATURE, str(VERSION)), ("units", self.units), ("temperature", f"{self.temperature:.10g}")]
        pairs += [("samples", str(source.num_samples)), ("skipped", str(source.num_skipped))]
        pairs += [("cell", "yes" if source.is_cell else "no")]
        for name in _VECTORS:
            if (vector := getattr(source, name)) is not None:
                pairs.append((name, " ".join(f"{number:.9g}" for number in vector.flat)))
        return _encode([*pairs, *source.settings.items()])

    def _optional(self) -> list[str]:
        pairs = [("history", step) for step in self.source.history]
        pairs += [("comment", self.comment)] if self.comment else []
        pairs += [("warning", warning) for warning in self.source.warnings]
        return [_cut(entry, _LONGEST_ENTRY) for entry in _encode(pairs)]


def _encode(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{quote(key)}={quote(value, _UNESCAPED, errors='backslashreplace')}" for key, value in pairs]


def _cut(text: str, length: int, keep: int = 0) -> str:
    if len(text) <= length:
        return text
    return text[:keep] if length - keep < len("; history=...") else text[: length - 3] + "..."


def parse(lines: Iterable[str]) -> dict[str, Any]:
    """Arguments for PotentialMap, plus "units" and "temperature", as far as these lines of a header state them."""
    text = ";".join(lines)
    start = text.find(f"{SIGNATURE}=")
    if start < 0:
        return _parse_foreign(text)
    split = (entry.strip().partition("=") for entry in text[start:].split(";"))
    pairs = [(unquote(key), unquote(value)) for key, equals, value in split if equals]
    known = dict(pairs)
    check_version(known[SIGNATURE], VERSION)
    try:
        fields = {
            "units": known["units"],
            "temperature": float(known["temperature"]),
            "num_samples": int(known["samples"]),
            "num_skipped": int(known["skipped"]),
            "is_cell": {"yes": True, "no": False}[known["cell"]],
            "settings": {key: value for key, value in pairs if key.startswith("set")},
            "history": [value for key, value in pairs if key == "history"],
            "warnings": [value for key, value in pairs if key == "warning"],
        }
        for name in _VECTORS.keys() & known.keys():
            fields[name] = np.array(known[name].split(), dtype=np.float64).reshape(_VECTORS[name])
    except (KeyError, ValueError) as error:
        raise ValueError(f"the header is damaged: cannot read {error}") from None
    return fields


def _parse_foreign(text: str) -> dict[str, Any]:
    """APBS writes "POTENTIAL (kT/e)", and VMD "PME potential (kT/e, T=300K)"."""
    found = re.search(r"\(kT/e(?:, *T *= *(\d+\.?\d*) *K)?\)", text, re.IGNORECASE)
    if found is None:
        return {}
    return {"units": "kT/e"} | ({"temperature": float(found[1])} if found[1] else {})
