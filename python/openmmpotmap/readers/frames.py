"""Frames, and a sequence of them that spans several files."""

import bisect
import collections
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Self, TypeVar

import numpy as np
import numpy.typing as npt

from openmmpotmap._cell import reduce_vectors
from openmmpotmap._types import Array, Indices
from openmmpotmap.messages import warn

_Item = TypeVar("_Item")

_ATOMS_IN_A_TASK = 200_000  # Enough to outweigh handing a task to a thread.
_ROUNDING = 1e-6  # Of a box vector's component in single precision, relative to the box.


class Frame(NamedTuple):
    """Positions, and box vectors in reduced form, in nm. Without positions it has NaN."""

    positions: Array
    box: Array | None
    turn: Array | None = None
    """If the file's cell is not in OpenMM's orientation, both were rotated: its own positions are positions @ turn."""
    charges: Array | None = None
    """Where the frame has its own."""

    @classmethod
    def in_cell(cls, positions: Array, vectors: npt.ArrayLike) -> Self:
        """From box vectors as rows, in any orientation. All zeros mean no box."""
        box = np.array(vectors, dtype=np.float64)
        # A rectangular box needs none of what follows, which takes as long as decoding thousands of atoms.
        if np.count_nonzero(box) == 3 and all(0 < side < np.inf for side in box.diagonal().tolist()):
            return cls(positions, box)
        if not box.any():
            return cls(positions, None)
        if not (np.isfinite(box).all() and abs(np.linalg.det(box)) > 0):
            raise ValueError(f"the box vectors {box.tolist()} span no volume")
        if abs(np.triu(box, 1)).max() <= _ROUNDING * abs(box).max():
            return cls(positions, reduce_vectors(np.tril(box) * np.sign(np.diag(box))[:, np.newaxis]))
        box[2] *= np.sign(np.linalg.det(box))  # The same lattice, right-handed, so that the turn is no reflection.
        axes, upper = np.linalg.qr(box.T)
        axes *= np.sign(np.diag(upper))
        return cls(positions @ axes, reduce_vectors(np.tril(box @ axes)), axes.T)

    def as_stored(self) -> Array:
        """The positions in the file's own axes."""
        return self.positions if self.turn is None else self.positions @ self.turn


class FrameFile:
    """A source of frames. `path` names it in messages."""

    path: str
    num_atoms: int
    num_frames: int
    is_on_disk = True
    reads_in_parallel = False  # Whether several threads may call `read` at once, and gain by it.
    is_open = False  # Whether the file says that there are no periodic images. A crystal's has a box all the same.
    box_doubt = ""  # Why its boxes may not be those of the run, and the way out.

    def read(self, indices: range) -> Iterator[Frame]:
        """The frames at `indices`, which ascend and are not empty."""
        raise NotImplementedError

    def times(self) -> Array | None:
        """Of every frame, in ps; None if the format has none."""
        return None

    def clock(self) -> Array | None:
        """The times, or else any number that grows with them, such as the step."""
        return self.times()

    def first(self) -> Frame:
        (frame,) = self.read(range(1))
        return frame

    def warn_of_cut(self) -> None:
        warn(f"{self.path}: the last frame is cut off; using the {self.num_frames} before it")


class FrameList(FrameFile):
    """Frames that have already been read."""

    def __init__(self, path: str, frames: Sequence[Frame], is_open: bool = False) -> None:
        self.path, self._frames, self.is_open = path, frames, is_open
        self.num_atoms, self.num_frames = len(frames[0].positions), len(frames)

    def read(self, indices: range) -> Iterator[Frame]:
        return (self._frames[index] for index in indices)


class Trajectory:
    """Several files as one sequence of frames."""

    def __init__(self, files: Sequence[FrameFile]) -> None:
        self.files = files
        self.starts = list(itertools.accumulate((file.num_frames for file in files), initial=0))

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, index: int) -> Frame:
        (frame,) = self.read([index])
        return frame

    def describe(self, index: int) -> str:
        """Where a frame is, to start a message."""
        which = bisect.bisect_right(self.starts, index) - 1
        file = self.files[which]
        return file.path if file.num_frames == 1 else f"{file.path}: frame {index - self.starts[which]}"

    def pieces(self, indices: Sequence[int] | Indices) -> Iterator[tuple[FrameFile, range]]:
        """Ascending indices as evenly spaced runs within files."""
        wanted = np.asarray(indices, dtype=np.intp)
        cuts = itertools.pairwise(np.searchsorted(wanted, self.starts))
        for file, start, (low, high) in zip(self.files, self.starts, cuts, strict=False):
            inside = wanted[low:high] - start
            while len(inside):
                steps = np.diff(inside)
                count = int(np.argmax(np.append(steps != steps[:1], True))) + 1
                yield file, range(inside[0], inside[count - 1] + 1, steps[0] if count > 1 else 1)
                inside = inside[count:]

    def read(self, indices: Sequence[int] | Indices) -> Generator[Frame, None, None]:
        for file, inside in self.pieces(indices):
            yield from file.read(inside)

    def read_ahead(
        self, indices: Sequence[int] | Indices, finish: Callable[[Frame], _Item], threads: int
    ) -> Generator[_Item, None, None]:
        """Like `read`, but other threads read and `finish` the next frames while the caller works on this one.

        If there is to be one thread, it is the caller's, which then finds each frame still in the cache.
        """
        if threads == 1:
            with contextlib.closing(self.read(indices)) as frames:
                yield from map(finish, frames)
            return
        for file, inside in self.pieces(indices):
            if file.reads_in_parallel:
                size = max(1, _ATOMS_IN_A_TASK // file.num_atoms)
                parts = (file.read(inside[begin : begin + size]) for begin in range(0, len(inside), size))
                yield from _in_order(parts, finish, threads)
            else:
                with contextlib.closing(frame for frame in file.read(inside)) as frames:
                    yield from _in_order((itertools.islice(frames, 1) for _ in inside), finish, 1)


def _in_order(parts: Iterator[Iterator[Frame]], finish: Callable[[Frame], _Item], threads: int) -> Iterator[_Item]:
    """Each part is exhausted on one of the threads. Only as many wait in memory as there are threads."""
    with ThreadPoolExecutor(threads) as pool:
        pending: collections.deque[Future[list[_Item]]] = collections.deque()
        for part in parts:
            pending.append(pool.submit(lambda frames: [finish(frame) for frame in frames], part))
            if len(pending) > threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
