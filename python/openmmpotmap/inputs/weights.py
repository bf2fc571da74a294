"""The weight of each frame, as for reweighting a biased run. A table's headings and times say what its numbers are."""

import os
import re
from typing import Any

import numpy as np

from openmmpotmap._files import check_readable, is_path
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array, Indices
from openmmpotmap.inputs.choice import read_times
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.messages import refusal
from openmmpotmap.readers.frames import Trajectory
from openmmpotmap.readers.tables import Table, read_table

# Each is searched for in a heading's words.
_WEIGHT = re.compile(r"\bweights?\b")
_NO_WEIGHT = re.compile(r"\b(log\w*|ln\w*|r?bias|rct|energy|kj|kcal|kt|molecular|error|std)\b")
_TIME = re.compile(r"^(time|t)\b")
_FRAME = re.compile(r"^frames?( (index|number|no))?$")
_STEP = re.compile(r"^(time ?)?steps?\b")
_PICOSECONDS = {"fs": 1e-3, "ps": 1.0, "ns": 1e3, "us": 1e6, "µs": 1e6, "ms": 1e9}
_EXPONENTIAL = "of logarithms, or of a bias over kT, subtract the largest and take the exponential"


def find_weights(options: InputOptions, trajectory: Trajectory, used: Indices) -> Array:
    """One for each stored frame."""
    given = options.weights
    name = os.fspath(given) if is_path(given) else "`weights`"
    if is_path(given):
        check_readable(name)
    if is_path(given) and not name.lower().endswith(".npy"):
        values = _from_table(read_table(name), options.weights_column, trajectory, used)
    else:
        numbers = attempt(name, "read weights", lambda: np.load(name)) if is_path(given) else given
        values = attempt(name, "take it for numbers", lambda: np.array(numbers, dtype=np.float64))
    values = values[_rows_in_order(name, values.shape, len(trajectory), used)]
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        fact = f"the weight of frame {used[wrong[0]]} is {values[wrong[0]]:g}"
        raise ValueError(f"{name}: {fact}, but each must be finite and not negative; {_EXPONENTIAL}")
    if not values.any():
        raise ValueError(f"{name}: every frame used has a weight of 0")
    weights = np.zeros(len(trajectory))
    weights[used] = values
    return weights


def _rows_in_order(name: str, shape: tuple[int, ...], num_stored: int, used: Indices) -> Indices:
    """The row of each frame used, if there is one for each frame stored or for each used."""
    if shape not in ((num_stored,), used.shape):
        found = f"{shape[0]} weights" if len(shape) == 1 else f"numbers of the shape {shape}"
        or_used = f", or for each of the {len(used)} used" if len(used) != num_stored else ""
        raise ValueError(f"{name}: there are {found}; give one for each of the {num_stored} frames{or_used}")
    return used if shape == (num_stored,) else np.arange(len(used))


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading).lower()))


def _from_table(table: Table, asked: str | None, trajectory: Trajectory, used: Indices) -> Array:
    """A weight for each frame stored, or for each used."""
    width, times = len(table.rows[0]), read_times(trajectory)
    headings = table.headings or _headings_in(table.remark, width, asked)
    if not any(headings[-1:]) and width <= 2 and asked is None:
        values = table.column(width - 1)
        if width == 1 and times is not None and len(values) > 2 and _are_equal(values, times):
            raise ValueError(f"{table.path}: holds the frames' times, and no weights")
        if width == 2 and not headings:
            return values[_rows_by_first_column(table, times, len(trajectory), used)]
    else:
        values = table.column(_weight_column(table.path, headings, asked))

    def find(pattern: re.Pattern[str]) -> int | None:
        return next((i for i, heading in enumerate(headings) if pattern.search(_words(heading))), None)

    if (column := find(_FRAME)) is not None:
        numbers = table.column(column)
        if (np.diff(numbers) <= 0).any() or len(numbers) not in (len(trajectory), len(used)):
            # They count from 0, unless there is no frame 0.
            frames = np.arange(len(trajectory), dtype=np.float64) + (numbers.min() > 0)
            return values[_rows_at(table, numbers, frames, used, "frame")]
    elif (column := find(_TIME)) is not None and column != find(_STEP) and times is not None:
        unit = next((_PICOSECONDS[word] for word in _words(headings[column]).split() if word in _PICOSECONDS), 1.0)
        return values[_rows_at(table, table.column(column) * unit, times, used, "time")]
    elif (column := find(_TIME) if find(_STEP) is None else find(_STEP)) is not None:
        # Runs that follow each other start their clocks again. Rows that were merged or sorted have uneven steps.
        steps = np.diff(clock := table.column(column))
        if not np.allclose(forward := steps[steps >= 0], forward[:1], rtol=0.05) and (steps <= 0).any():
            _check_rises(table, clock, "times")
    return values


def _headings_in(remark: list[str], width: int, asked: str | None) -> list[str]:
    """A comment gives the headings if it names something that a table of weights may hold."""
    cells = [" ".join(remark)] if width == 1 and len(remark) <= 3 else remark
    patterns = _WEIGHT, _NO_WEIGHT, _TIME, _FRAME, _STEP
    is_known = asked in cells or any(pattern.search(_words(cell)) for cell in cells for pattern in patterns)
    if len(cells) != width and any(map(_NO_WEIGHT.search, map(_words, remark))) and "exp" not in " ".join(remark):
        return [""] * (width - 1) + [" ".join(remark)]
    return cells if len(cells) == width and is_known else []


def _weight_column(path: str, headings: list[str], asked: str | None) -> int:
    listed = ", ".join(f"'{heading:.40}'" for heading in headings[:12])
    if asked is not None:
        if headings.count(asked) != 1:
            raise refusal("{}: {weights_column} must be one of its headings: {}", path, listed or "it has none")
        return headings.index(asked)
    words = list(map(_words, headings))
    found = [i for i, text in enumerate(words) if _WEIGHT.search(text) and not _NO_WEIGHT.search(text)]
    found = [i for i in found if _WEIGHT.fullmatch(words[i])] or found
    if len(found) == 1:
        return found[0]
    if not headings:
        raise ValueError(f"{path}: of more than two columns, one must be headed 'weight'")
    fact = f"{'several are' if found else 'none is'} headed as weights: {listed}"
    raise refusal("{}: of its columns, {}. Name one as {weights_column}; but {}", path, fact, _EXPONENTIAL)


def _rows_by_first_column(table: Table, times: Array | None, num_stored: int, used: Indices) -> Indices:
    """Without a heading, it holds the frames' times, or counts frames or steps."""
    first = table.column(0)
    counts = np.array_equal(first, first.round()) and len(first) in (num_stored, len(used))
    is_even = len(np.unique(np.diff(first))) <= 1 or np.array_equal(first - first[0], used - used[0])
    if times is not None and not (counts and is_even and (np.diff(first) > 0).all()):
        return _rows_at(table, first, times, used, "time")
    _check_rises(table, first, "times or frames")
    return _rows_in_order(table.path, first.shape, num_stored, used)


def _check_rises(table: Table, clock: Array, what: str) -> None:
    if len(wrong := np.flatnonzero(~(np.diff(clock) > 0))):
        raise ValueError(
            f"{table.path}: line {table.line_numbers[wrong[0] + 1]}: its {what} do not rise, so the rows may not be "
            "in the order of the frames; give the weights alone, in that order"
        )


def _slack(clock: Array) -> Any:
    """Tables round their times, and trajectories keep them in single precision."""
    steps = np.diff(np.unique(clock))
    return 2e-7 * abs(clock) + (0.02 * np.median(steps) if len(steps) else 1e-3)


def _are_equal(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool((abs(first - second) <= _slack(second)).all())


def _rows_at(table: Table, stated: Array, clock: Array, used: Indices, what: str) -> Indices:
    """The row of each frame used, by what the table states and the frames' own clock."""
    if _are_equal(stated, clock) or _are_equal(stated, clock[used]):
        return _rows_in_order(table.path, stated.shape, len(clock), used)
    order, wanted = np.argsort(stated, kind="stable"), clock[used]
    slack = np.minimum(_slack(clock)[used], _slack(stated).max())
    low, high = np.searchsorted(stated[order], wanted - slack), np.searchsorted(stated[order], wanted + slack, "right")
    if len(wrong := np.flatnonzero(high - low != 1)) or len(np.unique(wanted)) < len(wanted):
        problem = f"several frames have the same {what}"
        if len(wrong):
            problem = (
                f"{high[wrong[0]] - low[wrong[0]]} rows have the {what} {wanted[wrong[0]]:g}{' ps' * (what == 'time')}"
            )
        raise ValueError(
            f"{table.path}: the rows cannot be matched to the frames, since {problem}; give the weights alone, one "
            "for each frame in order"
        )
    rows: Indices = order[low]
    return rows
