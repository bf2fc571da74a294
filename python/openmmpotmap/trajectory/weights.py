"""The weight of each frame, as for reweighting a biased run."""

import os
import re
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.trajectory._libraries import attempt, check_readable, is_path, open_text
from openmmpotmap.trajectory.frames import Indices

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_LAYOUT = "each line needs a weight, or a time or frame number and a weight"


def find_weights(given: Any, num_stored: int, used: Indices) -> Array:
    """One for each stored frame, from a file or numbers that have one for each frame stored or for each used."""
    name = os.fspath(given) if is_path(given) else "`weights`"
    values = _read(name) if is_path(given) else given
    values = attempt(name, "take it for numbers", lambda: np.array(values, dtype=np.float64))
    if values.shape not in ((num_stored,), used.shape):
        found = f"{len(values)} weights" if values.ndim == 1 else f"numbers of the shape {values.shape}"
        or_used = f", or for each of the {len(used)} used" if len(used) != num_stored else ""
        raise ValueError(f"{name}: there are {found}; give one for each of the {num_stored} frames{or_used}")
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise ValueError(
            f"{name}: weight {wrong[0] + 1} is {values[wrong[0]]:g}, but each must be finite and not negative; "
            "of logarithms, subtract the largest and take the exponential"
        )
    weights = np.zeros(num_stored)
    weights[used] = values[used] if len(values) == num_stored else values
    if not weights.any():
        raise ValueError(f"{name}: every frame used has a weight of 0")
    return weights


def _read(path: str) -> Any:
    check_readable(path)
    if path.lower().endswith(".npy"):
        return attempt(path, "read weights", lambda: np.load(path))
    rows: list[list[float]] = []
    has_points = False
    with open_text(path) as file:
        for number, line in enumerate(attempt(path, "read weights", file.readlines), 1):
            text = re.split("[#@]", line)[0].replace('"', "").strip()
            words = re.findall(r"[^\s;,]+", text)
            if not words or not (rows or _NUMBER.fullmatch(words[0])):  # A heading.
                continue
            if re.search(r"\d,\d", text) and "." not in text and not has_points:
                raise ValueError(f"{path}: line {number}: the comma in '{text:.40}' is ambiguous; use decimal points")
            has_points |= "." in text
            if not all(map(_NUMBER.fullmatch, words)) or len(words) > 2 or (rows and len(words) != len(rows[0])):
                raise ValueError(f"{path}: line {number} is '{text:.40}', but {_LAYOUT}")
            rows.append([float(word) for word in words])
            if len(words) == 2 and len(rows) > 1 and not rows[-1][0] >= rows[-2][0]:
                raise ValueError(f"{path}: line {number}: the first column goes back; {_LAYOUT}, in the frames' order")
    return [row[-1] for row in rows]
