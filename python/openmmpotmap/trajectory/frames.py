"""Frames, and a sequence of them that spans several files."""

import bisect
import contextlib
import itertools
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from openmmpotmap._types import Array


class Frame(NamedTuple):
    """Positions, and box vectors in reduced form, in nm. A frame that stores no positions has NaN."""

    positions: Array
    box: Array | None


class FrameFile(Protocol):
    path: str
    num_atoms: int
    num_frames: int

    def read(self, indices: range) -> Iterator[Frame]:
        """The frames at `indices`, which ascend and are not empty."""


class Trajectory:
    """Several files as one sequence of frames."""

    def __init__(self, files: Sequence[FrameFile]) -> None:
        self.files = files
        self._starts = list(itertools.accumulate((file.num_frames for file in files), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Frame:
        (frame,) = self.read(range(index, index + 1))
        return frame

    def describe(self, index: int) -> str:
        """Where a frame is, to start a message."""
        which = bisect.bisect_right(self._starts, index) - 1
        file = self.files[which]
        return file.path if file.num_frames == 1 else f"{file.path}: frame {index - self._starts[which]}"

    def read(self, indices: range) -> Generator[Frame, None, None]:
        for file, (start, stop) in zip(self.files, itertools.pairwise(self._starts), strict=True):
            if inside := indices[bisect.bisect_left(indices, start) : bisect.bisect_left(indices, stop)]:
                yield from file.read(range(inside[0] - start, inside[-1] - start + 1, inside.step))

    def read_ahead(self, indices: range) -> Generator[Frame, None, None]:
        """Like `read`, but another thread reads the next frame while the caller works on this one."""
        with contextlib.closing(self.read(indices)) as frames, ThreadPoolExecutor(1) as pool:
            pending = pool.submit(next, frames, None)
            while (frame := pending.result()) is not None:
                pending = pool.submit(next, frames, None)
                yield frame
