"""The weight of each frame, as for reweighting a biased run."""

import os
import re
from typing import Any

import numpy as np

from openmmpotmap._files import check_readable, is_path, open_text
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array, Indices

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_WORD = re.compile(r'[^\s;,"]+')
_LAYOUT = "each line needs a weight, alone or after a time; any other table needs a column headed 'weight'"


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
    with open_text(path) as file:
        lines = attempt(path, "read weights", file.readlines)
    rows: list[list[str]] = []
    heading: list[str] = []
    column = -1
    has_points = False
    for number, line in enumerate(lines, 1):
        text = re.split("[#@]", line)[0].strip()
        words = _WORD.findall(text)
        if not words or not (rows or _NUMBER.fullmatch(words[0])):
            heading = _WORD.findall(line.lower().removeprefix("#! fields").lstrip("#")) or heading
            continue
        has_points |= "." in text
        if re.search(r"\d,\d", text) and not has_points:
            raise ValueError(f"{path}: line {number}: the comma in '{text:.40}' is ambiguous; use decimal points")
        if not rows and len(heading) == len(words):
            column = next((i for i, word in enumerate(heading) if word in ("weight", "weights")), -1)
        rows.append(words)
        is_plain = len(words) <= 2 and all(map(_NUMBER.fullmatch, words))
        if len(words) != len(rows[0]) or not (is_plain if column < 0 else _NUMBER.fullmatch(words[column])):
            raise ValueError(f"{path}: line {number} is '{text:.40}', but {_LAYOUT}")
        if column < 0 and len(words) == 2 and len(rows) > 1 and not float(words[0]) >= float(rows[-2][0]):
            raise ValueError(f"{path}: line {number}: the first column goes back, but {_LAYOUT}")
    return [float(row[column]) for row in rows]
