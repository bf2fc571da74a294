"""Frames whose boxes or charges the user gives apart from them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from openmmpotmap._arguments import to_charges
from openmmpotmap._cell import reduced_box
from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.units import ANGSTROMS_PER_NM, strip_units


class _Amended(FrameFile):
    """Each frame is changed by its own one of the rows."""

    def __init__(self, file: FrameFile, rows: Array, amend: Callable[[Frame, Array], Frame]) -> None:
        self._file, self._rows, self._amend = file, rows, amend
        self.path, self.num_atoms, self.num_frames = file.path, file.num_atoms, file.num_frames
        self.is_on_disk = False  # The file alone no longer says what the frames are.

    def read(self, indices: range) -> Iterator[Frame]:
        for index, frame in zip(indices, self._file.read(indices), strict=True):
            yield self._amend(frame, self._rows[index])

    def times(self) -> Array | None:
        return self._file.times()

    def clock(self) -> Array | None:
        return self._file.clock()


def with_boxes(files: Sequence[FrameFile], boxes: Any) -> list[FrameFile]:
    """Replace the files' boxes by one, or by one for each frame: vectors as rows, three sides, or those and angles."""
    counts = [file.num_frames for file in files]
    given = np.array(strip_units(boxes, "boxes", "nanometer"), dtype=np.float64)
    if given.shape == (3, 3) and sum(counts) == 3 and (given > 0).all():
        raise refusal("{boxes} could be one box's vectors or three frames' sides; give the shape (3, 3, 3)")
    if given.shape[-2:] != (3, 3):
        if given.shape[-1:] not in ((3,), (6,)) or given.ndim > 2:
            raise refusal("{boxes} must be 3 vectors, 3 sides, or 3 sides and 3 angles, not of shape {}", given.shape)
        cells = [[*row[:3] * ANGSTROMS_PER_NM, *row[3:], 90, 90, 90][:6] for row in np.atleast_2d(given)]
        given = np.array([np.zeros((3, 3)) if (box := reduced_box(cell)) is None else box for cell in cells])
    given = given.reshape(-1, 3, 3)
    if len(given) not in (1, sum(counts)):
        raise refusal("there are {} {boxes} for {} frames", len(given), sum(counts))
    rows = np.broadcast_to(given, (sum(counts), 3, 3))
    return _amend(files, rows, lambda frame, box: Frame.in_cell(frame.as_stored(), box)._replace(charges=frame.charges))


def with_charges(files: Sequence[FrameFile], rows: Array) -> list[FrameFile]:
    """Give each frame its row of charges."""
    if len(rows) != (count := sum(file.num_frames for file in files)):
        raise refusal("there are {} rows of {charges}, but {} frames are stored", len(rows), count)
    for index, row in enumerate(rows):
        if not np.isfinite(to_charges(row)).all():
            raise refusal("row {} of {charges} has a number that is not finite", index)
    return _amend(files, rows, lambda frame, row: frame._replace(charges=to_charges(row)))


def _amend(files: Sequence[FrameFile], rows: Array, amend: Callable[[Frame, Array], Frame]) -> list[FrameFile]:
    parts = np.split(rows, np.cumsum([file.num_frames for file in files])[:-1])
    return [_Amended(file, part, amend) for file, part in zip(files, parts, strict=True)]
