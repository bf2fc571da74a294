"""The files of GROMACS. A trajectory is open only while in use, since a run can have thousands."""

import functools
import itertools
import os
import re
import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from openmmpotmap import _io
from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.gromacs_topology import read_top, read_tpr
from openmmpotmap.readers.libraries import PlainFile, as_stream, read_coordinates
from openmmpotmap.readers.others import parse_structure
from openmmpotmap.readers.text import Span, TextFrames, time_in
from openmmpotmap.readers.tpr import RunInput
from openmmpotmap.units import from_angstroms


class GromacsFrames(FrameFile):
    """XTC and TRR, through MDAnalysis's file classes. Its readers fail on a cut second frame, and leave index files.

    XTC frames have a decoder of their own: the library's would take longer than a profile does, and holds the GIL.
    """

    def __init__(self, path: str, is_xtc: bool) -> None:
        self.path, self._plain = path, PlainFile(path)
        self._is_xtc = self.reads_in_parallel = is_xtc
        formats = mdanalysis().lib.formats
        self._file_class = formats.libmdaxdr.XTCFile if is_xtc else formats.libmdaxdr.TRRFile
        with read_coordinates(path, lambda: self._file_class(self._plain.name)) as file:
            self.num_atoms = file.n_atoms
            self._offsets = read_coordinates(path, lambda: file.offsets.copy(), "count the frames")
            self.num_frames = len(self._offsets)
            self._sizes = np.diff(self._offsets, append=os.path.getsize(self._plain.name))
            self._check_sizes()
            try:
                self._read_frame(file, self.num_frames - 1)
                is_cut = file._bytes_tell() < os.path.getsize(self._plain.name)
            except (OSError, EOFError, StopIteration):
                self.num_frames -= 1
                is_cut = True
        if self.num_frames < 1:
            raise ValueError(f"{path}: there is no whole frame")
        if is_cut:
            self.warn_of_cut()

    def read(self, indices: range) -> Iterator[Frame]:
        if self.reads_in_parallel:
            frames = self._decode_xtc(indices)
            for index in indices:
                yield read_coordinates(self.path, frames.__next__, f"read frame {index}")
            return
        with self._file_class(self._plain.name) as file:
            file.set_offsets(self._offsets)
            for index in indices:
                convert = functools.partial(self._convert_frame, file, index)
                yield read_coordinates(self.path, convert, f"read frame {index}")

    def times(self) -> Array:
        return self._times

    @functools.cached_property
    def _times(self) -> Array:
        """From each frame's header: the library would decode the whole trajectory for them."""
        with open(self._plain.name, "rb", buffering=0) as file:
            layout = ">12xf"
            if not self._is_xtc:
                box_bytes, *_, x_bytes, v_bytes, f_bytes = struct.unpack(">32x8i", file.read(64))
                is_double = box_bytes == 72 or max(x_bytes, v_bytes, f_bytes) == 24 * self.num_atoms
                layout = ">76xd" if is_double else ">76xf"
            heads = (os.pread(file.fileno(), struct.calcsize(layout), at) for at in self._offsets[: self.num_frames])
            return np.array([struct.unpack(layout, head)[0] for head in heads])

    def _check_sizes(self) -> None:
        """The library would write a larger frame beyond the end of its buffer, as in files that were joined by cat."""
        with open(self._plain.name, "rb", buffering=0) as file:
            for index, offset in enumerate(self._offsets.tolist()):
                field = os.pread(file.fileno(), 4, offset + (4 if self._is_xtc else 64))
                if len(field) == 4 and (count := int.from_bytes(field, "big")) != self.num_atoms:
                    raise ValueError(f"{self.path}: frame {index} has {count} atoms, but frame 0 has {self.num_atoms}")

    def _decode_xtc(self, indices: range) -> Iterator[Frame]:
        try:
            file = os.open(self._plain.name, os.O_RDONLY)
        except OSError:
            raise ValueError("the file can no longer be opened") from None
        try:
            for index in indices:
                box, positions = np.empty((3, 3)), np.empty((self.num_atoms, 3))
                _io.decode_xtc_frame(os.pread(file, self._sizes[index], self._offsets[index]), box, positions)
                yield Frame.in_cell(positions, box)
        finally:
            os.close(file)

    @staticmethod
    def _read_frame(file: Any, index: int) -> Any:
        file.seek(index)
        return file.read()

    def _convert_frame(self, file: Any, index: int) -> Frame:
        stored = self._read_frame(file, index)
        positions = stored.x if getattr(stored, "hasx", True) else np.full((self.num_atoms, 3), np.nan)
        return Frame.in_cell(positions.astype(np.float64), stored.box)


class GroFrames(TextFrames):
    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        start = 0
        while b"".join(head := list(itertools.islice(file, 2))).strip():
            if not head[-1].strip().isdigit():
                if start > 0 and not file.read(4096).strip():
                    yield Span(start, start, 0)
                    return
                raise ValueError("the line after a frame's title must be its number of atoms")
            lines = list(itertools.islice(file, (count := int(head[1])) + 1))
            stop = start + sum(map(len, head + lines))
            is_whole = len(lines) > count and (start == 0 or lines[-1].endswith(b"\n") or _is_whole_box(lines[-1]))
            yield Span(start, stop, count if is_whole else 0, time_in(head[0]))
            start = stop

    def _convert(self, text: str, span: Span) -> Frame:
        line = text.splitlines()[-1]
        step = mdanalysis().coordinates.GRO.GROReader(as_stream(text, "frame.gro")).ts
        # The reader keeps only the box's lengths and angles. Wide numbers touch each other.
        numbers = line.split() if len(line.split()) in (3, 9) else re.findall(r"-?\d+\.\d{5}", line)
        box = np.array([*numbers, *["0"] * 6], dtype=np.float64)[[[0, 3, 4], [5, 1, 6], [7, 8, 2]]]
        return Frame.in_cell(from_angstroms(step.positions), box)


def _is_whole_box(line: bytes) -> bool:
    decimals = [len(word.partition(b".")[2]) for word in line.split()]
    return len(decimals) in (3, 9) and len(set(decimals)) == 1


FORMATS = (
    Format("tpr", read_tpr, lambda path, _: RunInput(path).frames()),
    Format("top itp", read_top, fits=rb"(?ms).*^\s*[\[;#]"),
    Format("gro", lambda path: parse_structure(path, "GRO", lambda: GroFrames(path)), lambda path, _: GroFrames(path)),
    Format("xtc", None, lambda path, _: GromacsFrames(path, is_xtc=True)),
    Format("trr", None, lambda path, _: GromacsFrames(path, is_xtc=False)),
    Format("cpt", refusal="a GROMACS checkpoint cannot be read; 'gmx trjconv' converts it to .gro"),
    Format("g96", refusal="the format cannot be read; 'gmx trjconv' converts it to .gro or .trr"),
)
