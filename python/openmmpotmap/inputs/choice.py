"""Which frames count: each once, within the times and the slice asked for."""

import itertools
import math
from typing import Any

import numpy as np

from openmmpotmap._types import Array, Indices
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.messages import refusal, warn
from openmmpotmap.readers.frames import Frame, Trajectory
from openmmpotmap.units import strip_units

_TIME_ROUNDING = 2e-7  # Relative: files keep times in single precision.
# A file whose clock goes back more often than this was sorted or sampled, not restarted.
_MOST_RESTARTS = 1000


def choose_frames(trajectory: Trajectory, options: InputOptions) -> Indices:
    """Repeats go first, then frames outside the times; the slice counts those that remain."""
    frames = _without_repeats(trajectory)
    if options.begin is not None or options.end is not None:
        times = read_times(trajectory)
        if times is None:
            path = next(file.path for file in trajectory.files if file.times() is None)
            raise refusal("{}: stores no times, which {begin} and {end} need; use {start} and {stop}", path)
        begin, end = _to_picoseconds(options.begin, "begin", -math.inf), _to_picoseconds(options.end, "end", math.inf)
        slack = _TIME_ROUNDING * abs(times[frames])
        frames = frames[(times[frames] + slack >= begin) & (times[frames] - slack <= end)]
        if len(frames) == 0:
            raise refusal("{begin} and {end} leave no frame: the times are {:g} to {:g} ps", times.min(), times.max())
    chosen = options.frames_of(len(frames))
    return frames[chosen.start : chosen.stop : chosen.step]


def read_times(trajectory: Trajectory) -> Array | None:
    """In ps; None unless every file has them."""
    times = [file.times() for file in trajectory.files]
    known = [part for part in times if part is not None]
    return np.concatenate(known) if len(known) == len(times) else None


def _to_picoseconds(time: Any, name: str, default: float) -> float:
    return default if time is None else float(strip_units(time, name, "picosecond"))


def _without_repeats(trajectory: Trajectory) -> Indices:
    """Times alone prove nothing, since replicas share them: a frame repeats only if its positions do."""
    clock = np.full(len(trajectory), np.nan)
    parts: list[Indices] = []
    for file, start in zip(trajectory.files, trajectory.starts, strict=False):
        frames = np.arange(start, start + file.num_frames)
        if (own := file.clock()) is not None:
            clock[frames] = own
        restarts = np.flatnonzero(np.diff(clock[frames]) <= 0) + 1
        parts += np.split(frames, restarts) if len(restarts) <= min(_MOST_RESTARTS, len(frames) // 2) else [frames]

    kept = parts[:1]
    repeats, overlaps = [], []
    for part in parts[1:]:
        earlier, first = kept[-1], trajectory[part[0]]
        same_time = earlier[np.isclose(clock[earlier], clock[part[0]], rtol=_TIME_ROUNDING, atol=0)][:1]
        candidates = dict.fromkeys([*same_time, earlier[-1], earlier[0]])
        twin = next((index for index in candidates if _are_same(trajectory[index], first)), None)
        if twin is None:
            if len(same_time) and same_time[0] > earlier[0] and clock[part[-1]] > clock[earlier[-1]]:
                overlaps.append(part[0])
        elif twin > earlier[0] and len(part) >= np.count_nonzero(earlier >= twin):
            # A restart. What the earlier part wrote beyond it is a dead end, even where the two then differ.
            kept[-1] = earlier[earlier < twin]
            repeats.append(part[0])
        else:  # A copy, or a replica from the same start.
            pairs = zip(trajectory.read(earlier[earlier >= twin]), trajectory.read(part), strict=False)
            repeats.append(part[0])
            part = part[sum(1 for _ in itertools.takewhile(lambda pair: _are_same(*pair), pairs)) :]
        if len(part):
            kept.append(part)

    frames = np.concatenate(kept)
    if repeats:
        count = len(trajectory) - len(frames)
        warn(f"{trajectory.describe(repeats[0])} repeats an earlier frame; frames left out as repeats in all: {count}")
    if overlaps:
        warn(
            f"{trajectory.describe(overlaps[0])} overlaps the frames before it in time but not in positions, so all "
            "count; if the run was restarted there, join its parts first, as gmx trjcat does"
        )
    return frames


def _are_same(first: Frame, second: Frame) -> bool:
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))  # type: ignore[arg-type]
