"""The files of GROMACS. A trajectory is open only while in use, since a run can have thousands."""

import ctypes
import functools
import itertools
import os
import re
import shutil
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from openmmpotmap._files import open_bytes
from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame, FrameFile, FrameList
from openmmpotmap.readers.libraries import PlainFile, as_stream, read_coordinates
from openmmpotmap.readers.others import parse_structure
from openmmpotmap.readers.structure import Structure, from_parser
from openmmpotmap.readers.text import Span, TextFrames, time_in
from openmmpotmap.units import from_angstroms


class GromacsFrames(FrameFile):
    """XTC and TRR, through MDAnalysis's file classes. Its readers fail on a cut second frame, and leave index files."""

    def __init__(self, path: str, is_xtc: bool) -> None:
        self.path, self._plain = path, PlainFile(path)
        self._is_xtc = self.reads_in_parallel = is_xtc
        formats = mdanalysis().lib.formats
        self._file_class = formats.libmdaxdr.XTCFile if is_xtc else formats.libmdaxdr.TRRFile
        with read_coordinates(path, lambda: self._file_class(self._plain.name)) as file:
            self.num_atoms = file.n_atoms
            self._offsets = read_coordinates(path, lambda: file.offsets.copy(), "count the frames")
            self.num_frames = len(self._offsets)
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
            frames = _decode_xtc(self._plain.name, self.num_atoms, self._offsets[indices].tolist())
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

    @staticmethod
    def _read_frame(file: Any, index: int) -> Any:
        file.seek(index)
        return file.read()

    def _convert_frame(self, file: Any, index: int) -> Frame:
        stored = self._read_frame(file, index)
        positions = stored.x if getattr(stored, "hasx", True) else np.full((self.num_atoms, 3), np.nan)
        return Frame.in_cell(positions.astype(np.float64), stored.box)


def _read_tpr_box(path: str) -> Array:
    """The box vectors in nm, which MDAnalysis reads and then drops. This refuses a version that it cannot read."""
    library = mdanalysis()
    tpr = library.topology.tpr
    with open_bytes(path) as file:
        data = tpr.utils.TPXUnpacker(file.read(4096))
    try:
        header = tpr.utils.read_tpxheader(data)
    except NotImplementedError as error:
        raise ValueError(
            f"{path}: MDAnalysis {library.__version__} cannot read this version of TPR ({str(error).split(',')[0]}); "
            "if a recent GROMACS wrote it, upgrade MDAnalysis. Or use the .top file that 'gmx grompp -pp' writes"
        ) from None
    except (ValueError, EOFError):
        raise ValueError(f"{path}: not a TPR file, or one older than GROMACS 4") from None
    if header.fver >= tpr.setting.tpxv_AddSizeField and header.fgen >= 27:
        data = tpr.utils.TPXUnpacker2020.from_unpacker(data)
    return np.array(tpr.utils.extract_box_info(data, header.fver).size) if header.bBox else np.zeros((3, 3))


def read_tpr_frame(path: str) -> FrameList:
    box = _read_tpr_box(path)
    # Unconverted, the positions are in nm in every version of MDAnalysis.
    reader = read_coordinates(path, lambda: mdanalysis().coordinates.TPR.TPRReader(path, convert_units=False))
    return FrameList(path, [Frame.in_cell(np.array(reader.ts._pos, dtype=np.float64), box)])


@functools.cache
def _xtc_library() -> Any:
    """MDAnalysis's Python class holds the GIL while it decodes. Its extension module also exports the C functions of
    GROMACS's xdrfile library, and ctypes releases the GIL for those, so that several threads can decode at once.
    """
    library = ctypes.CDLL(mdanalysis().lib.formats.libmdaxdr.__file__)
    library.xdrfile_open.restype = pointer = ctypes.c_void_p
    library.xdrfile_close.argtypes = [pointer]
    library.xdr_seek.argtypes = [pointer, ctypes.c_int64, ctypes.c_int]
    library.read_xtc.argtypes = [pointer, ctypes.c_int, *[pointer] * 5]
    return library


def _decode_xtc(path: str, num_atoms: int, offsets: Iterable[int]) -> Iterator[Frame]:
    """The frames that start at these bytes. Each call has a file of its own."""
    library = _xtc_library()
    file = library.xdrfile_open(os.fsencode(path), b"r")
    if not file:
        raise ValueError("the file can no longer be opened")
    unused = np.empty(1, np.float32)  # For the step, the time and the precision.
    box = np.empty((3, 3), np.float32)
    try:
        for offset in offsets:
            positions = np.full((num_atoms, 3), np.nan, np.float32)  # A frame with fewer atoms does not fill it.
            outputs = (array.ctypes.data for array in (unused, unused, box, positions, unused))
            if library.xdr_seek(file, offset, os.SEEK_SET) or library.read_xtc(file, num_atoms, *outputs):
                raise ValueError("the data is damaged")
            yield Frame.in_cell(positions.astype(np.float64), box)
    finally:
        library.xdrfile_close(file)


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


def _parse_top(path: str) -> Any:
    """Includes are found where GROMACS looks: beside the file, under $GMXLIB, or in its installation."""
    installed = os.path.join(os.path.dirname(os.path.dirname(shutil.which("gmx") or "")), "share", "gromacs")
    folder = os.environ.get("GMXLIB") or os.path.join(os.environ.get("GMXDATA", installed), "top")
    return mdanalysis().topology.ITPParser.ITPParser(path).parse(include_dir=folder.split(os.pathsep)[0])


def _read_top(path: str) -> Structure:
    remedy = "use the TPR file, or the .top file without includes that 'gmx grompp -pp' writes"
    return from_parser(path, lambda: _parse_top(path), None, remedy)


def _read_tpr(path: str) -> Structure:
    _read_tpr_box(path)
    remedy = "write it again with a later GROMACS, or use the .top file"
    return parse_structure(path, "TPR", lambda: read_tpr_frame(path), remedy)


FORMATS = (
    Format("tpr", _read_tpr, lambda path, _: read_tpr_frame(path)),
    Format("top itp", _read_top, fits=rb"(?ms).*^\s*[\[;#]"),
    Format("gro", lambda path: parse_structure(path, "GRO", lambda: GroFrames(path)), lambda path, _: GroFrames(path)),
    Format("xtc", None, lambda path, _: GromacsFrames(path, is_xtc=True)),
    Format("trr", None, lambda path, _: GromacsFrames(path, is_xtc=False)),
    Format("cpt", refusal="a GROMACS checkpoint cannot be read; 'gmx trjconv' converts it to .gro"),
    Format("g96", refusal="the format cannot be read; 'gmx trjconv' converts it to .gro or .trr"),
)
