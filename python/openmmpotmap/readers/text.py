"""Coordinate files in text. Libraries read one frame of each well; this finds the frames and hands them over."""

import functools
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from openmmpotmap._files import open_bytes
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.libraries import read_coordinates

_TIME = re.compile(rb"\bt= *([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)")


class Span(NamedTuple):
    """Where a frame is in a file, in bytes."""

    start: int
    stop: int
    num_atoms: int
    time: float | None = None
    cell: bytes = b""  # A line from before the frame that holds for it.


class TextFrames(FrameFile):
    """A subclass finds the frames, and converts the text of one."""

    def __init__(self, path: str) -> None:
        self.path = path
        with open_bytes(path) as file:
            self._spans = read_coordinates(path, lambda: list(self._find(file)))
        is_cut = len(self._spans) > 1 and self._spans[-1].num_atoms < self._spans[0].num_atoms
        if not self._spans or self._spans[0].num_atoms <= 0:
            raise ValueError(f"{path}: there is no whole frame")
        self.num_atoms, self.num_frames = self._spans[0].num_atoms, len(self._spans) - is_cut
        del self._spans[self.num_frames :]
        for index, span in enumerate(self._spans):
            if span.num_atoms != self.num_atoms:
                raise ValueError(f"{path}: frame {index} has {span.num_atoms} atoms, but frame 0 has {self.num_atoms}")
        if is_cut:
            self.warn_of_cut()

    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        """A last frame that is cut off has fewer atoms."""
        raise NotImplementedError

    def _convert(self, text: str, span: Span) -> Frame:
        raise NotImplementedError

    def read(self, indices: range) -> Iterator[Frame]:
        for index, text in zip(indices, self._texts(indices), strict=True):
            convert = functools.partial(self._convert, text, self._spans[index])
            yield attempt(self.path, f"read frame {index}", convert, "write the file again")

    def _texts(self, indices: range) -> Iterator[str]:
        with open_bytes(self.path) as file:
            for index in indices:
                start, stop, *_ = self._spans[index]
                file.seek(start)
                yield file.read(stop - start).decode("ascii", "replace")

    def times(self) -> Array | None:
        times = [span.time for span in self._spans]
        return None if None in times else np.array(times, dtype=np.float64)


def time_in(title: bytes) -> float | None:
    match = _TIME.search(title)
    return float(match[1]) if match else None
