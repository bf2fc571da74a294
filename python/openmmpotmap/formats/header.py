"""What a map records besides its grid, as the text that the formats for viewers have room for.

The text is a list of `key=value` entries, of which the first gives the version. Values are percent-encoded, so an
entry is printable ASCII, stays on its line and holds no semicolon.
"""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.average import Weighting
from openmmpotmap.analysis.data import MapData
from openmmpotmap.settings import FREE_SETTERS
from openmmpotmap.units import Quantity

SIGNATURE = "openmm-potmap"
# Version 2 adds densities and weights. Other maps are still written as version 1, whose readers skip unknown keys.
VERSION = 2

_UNESCAPED = " " + string.punctuation.replace("%", "").replace(";", "").replace('"', "")
# Viewers read lines into buffers of 1024 characters or more.
_LONGEST_ENTRY = 900
# Of the sketch of frames a header keeps the largest hashes: enough to notice a large overlap.
_HASHES = 32
_HASHES_IN_A_LINE = 4
_VECTORS = {"box": (3, 3), "centering_target": (3,), "applied_field": (3,)}


def check_version(version: object, supported: int) -> None:
    """Refuse a stored format that is not version 1 to `supported`."""
    if str(version) not in map(str, range(1, supported + 1)):
        raise ValueError(f"its format is version {version}, and this openmm-potmap reads up to {supported}; upgrade")


@dataclass(frozen=True)
class Header:
    """The header of a map that is being written in `units`."""

    source: MapData
    units: str
    temperature: float
    comment: str

    def entries(self) -> list[str]:
        return self._needed() + self._optional(_HASHES)

    def line(self, length: int) -> str:
        """The entries on one line of at most `length` characters. The history, comment and warnings may be cut."""
        needed = "; ".join(self._needed())
        # A derived map must stay recognisable, so that it is not merged.
        if len(needed) + (len("; history=...") if self.source.history else 0) > length:
            raise ValueError(
                f"the settings do not fit the {length} characters of this format's header; use .dx or .npz"
            )
        return _cut("; ".join([needed, *self._optional(_HASHES_IN_A_LINE)]), length, keep=len(needed))

    def _needed(self) -> list[str]:
        source = self.source
        later = [] if source.quantity is Quantity.POTENTIAL else [("quantity", source.quantity.value)]
        if source.weighting is not None:
            later.append(("weights", " ".join(f"{number:.9g}" for number in source.weighting)))
        pairs = [
            (SIGNATURE, "2" if later else "1"),
            *later,
            ("units", self.units),
            ("temperature", f"{self.temperature:.10g}"),
        ]
        pairs += [("samples", str(source.num_samples)), ("skipped", str(source.num_skipped))]
        pairs += [("content", source.content)] if source.content != source.quantity.words else []
        pairs += [("cell", "yes" if source.is_cell else "no")]
        for name in _VECTORS:
            if (vector := getattr(source, name)) is not None:
                pairs.append((name, " ".join(f"{number:.9g}" for number in vector.flat)))
        return _encode([*pairs, *(pair for pair in source.settings.items() if pair[0] not in FREE_SETTERS)])

    def _optional(self, num_hashes: int) -> list[str]:
        source = self.source
        pairs = [("history", step) for step in source.history]
        pairs += [] if source.group is None else [("group", source.group)]
        if source.charge_signature is not None and not source.history:
            pairs.append(("charges", " ".join(f"{number:.9g}" for number in source.charge_signature)))
        if source.frames is not None and not source.history:
            pairs.append(("frames", " ".join(f"{item:x}" for item in np.sort(source.frames)[-num_hashes:] if item)))
        pairs += [pair for pair in source.settings.items() if pair[0] in FREE_SETTERS]
        pairs += [] if source.mesh_error is None else [("mesh_error", f"{source.mesh_error:.2e}")]
        pairs += [("comment", self.comment)] if self.comment else []
        pairs += [("warning", warning) for warning in self.source.warnings]
        return [_cut(entry, _LONGEST_ENTRY) for entry in _encode(pairs)]


def _encode(pairs: Iterable[tuple[str, str]]) -> list[str]:
    entries = (f"{quote(key)}={quote(value, _UNESCAPED, errors='backslashreplace')}" for key, value in pairs)
    return [re.sub(" $", "%20", entry) for entry in entries]  # Reading strips the spaces around an entry.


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
            "settings": {key: value for key, value in pairs if key.startswith(("set", "addGroup"))},
            "history": [value for key, value in pairs if key == "history"],
            "warnings": [value for key, value in pairs if key == "warning"],
        }
        for name in _VECTORS.keys() & known.keys():
            fields[name] = np.array(known[name].split(), dtype=np.float64).reshape(_VECTORS[name])
        fields["quantity"], fields["group"] = Quantity(known.get("quantity", "potential")), known.get("group")
        if "weights" in known:
            fields["weighting"] = Weighting(*map(float, known["weights"].split()))
        whole = {key: value for key, value in pairs if not value.endswith("...")}
        if "charges" in whole:
            fields["charge_signature"] = np.array(whole["charges"].split(), dtype=np.float64)
        if "frames" in whole:
            fields["frames"] = sketches.from_hashes(int(word, 16) for word in whole["frames"].split())
        if "mesh_error" in whole:
            fields["mesh_error"] = float(whole["mesh_error"])
    except (KeyError, ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"the header is damaged: cannot read {error} of version {known[SIGNATURE]}") from None
    return fields


def _parse_foreign(text: str) -> dict[str, Any]:
    """APBS writes "POTENTIAL (kT/e)", and VMD "PME potential (kT/e, T=300K)".

    Psi4 writes "[Eh/e]". Gaussian's cubegen names no unit, but its title is known to mean atomic units.
    """
    if re.search(r"[\[(](Eh|hartree)/e[\])]", text, re.IGNORECASE):
        return {"units": "hartree/e"}
    if re.search(r"Electrostatic potential from .*Density", text):
        return {"usual_units": "hartree/e"}
    found = re.search(r"\(kT/e(?:, *T *= *(\d+\.?\d*) *K)?\)", text, re.IGNORECASE)
    if found is None:
        return {}
    return {"units": "kT/e"} | ({"temperature": float(found[1])} if found[1] else {})
