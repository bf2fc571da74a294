"""Binary coordinate files, read a frame at a time. Each is open only while in use, since a run can have thousands."""

import bisect
import functools
import io
import os
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from openmmpotmap._cell import reduced_box
from openmmpotmap._types import Array
from openmmpotmap.trajectory import xtc
from openmmpotmap.trajectory._libraries import PlainFile, mdanalysis, open_bytes, read_coordinates, warn
from openmmpotmap.trajectory.frames import Frame, FrameFile
from openmmpotmap.trajectory.kinds import coordinate_format
from openmmpotmap.units import ANGSTROMS_PER_NM

_MAPPED_ATOMS = 1_000_000
_PICOSECONDS_PER_AKMA = 0.04888821
_USUAL_ANGLES = (60, 90, 109.4712, 120)
_VERSION_OF_OTHER_WRITERS = 24  # NAMD, VMD, LAMMPS and OpenMM give this as their version of CHARMM.


def warn_of_cut(file: FrameFile) -> None:
    warn(f"{file.path}: the last frame is cut off; using the {file.num_frames} before it")


def to_nanometers(angstroms: Any) -> Array:
    positions: Array = np.divide(angstroms, ANGSTROMS_PER_NM, dtype=np.float64, order="C")
    return positions


def from_timestep(step: Any) -> Frame:
    """MDAnalysis's frame."""
    box = None if step.dimensions is None else reduced_box(step.dimensions)
    return Frame(to_nanometers(step.positions) if step.has_positions else np.full((step.n_atoms, 3), np.nan), box)


class GromacsFrames(FrameFile):
    """XTC and TRR, through MDAnalysis's file classes. Its readers fail on a cut second frame, and leave index files."""

    def __init__(self, path: str, form: str | None = None) -> None:
        is_xtc = (form or coordinate_format(path)) == "XTC"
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
            warn_of_cut(self)

    def read(self, indices: range) -> Iterator[Frame]:
        if self.reads_in_parallel:
            frames = xtc.decode(self._plain.name, self.num_atoms, self._offsets[indices].tolist())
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


class DcdFrames(FrameFile):
    """Through MDAnalysis's file class, since its reader keeps only the cell's lengths and angles."""

    def __init__(self, path: str) -> None:
        self.path, self._plain = path, PlainFile(path)
        self._file_class = mdanalysis().lib.formats.libdcd.DCDFile
        with read_coordinates(path, lambda: self._file_class(self._plain.name)) as file:
            self._header = file.header
            self.num_atoms, self.num_frames = self._header["natoms"], len(file)
            rest = os.path.getsize(self._plain.name) - file._header_size - file._firstframesize
            if rest < 0 or self.num_frames < 1:
                raise ValueError(f"{path}: there is no whole frame")
            if rest % file._framesize:
                warn_of_cut(self)
        with open(self._plain.name, "rb") as raw:
            version = raw.read(88)[84:]
        self._is_from_charmm = max(version) > _VERSION_OF_OTHER_WRITERS  # The largest byte, in either byte order.

    def read(self, indices: range) -> Iterator[Frame]:
        with self._file_class(self._plain.name) as file:
            file.read()  # Only the first frame holds fixed atoms.
            for index in indices:
                convert = functools.partial(self._convert_frame, file, index)
                yield read_coordinates(self.path, convert, f"read frame {index}")

    def times(self) -> Array | None:
        steps = self._header["istart"] + self._header["nsavc"] * np.arange(self.num_frames)
        # Single precision would leave 0.002 ps as 0.00199999996.
        times: Array = steps * float(f"{self._header['delta'] * _PICOSECONDS_PER_AKMA:.6g}")
        return times if self._header["delta"] > 0 and self._header["nsavc"] > 0 else None

    def _convert_frame(self, file: Any, index: int) -> Frame:
        file.seek(index)
        stored = file.read()
        positions = to_nanometers(stored.xyz)
        if not self._header["is_periodic"]:
            return Frame(positions, None)
        # Between the three sides stand angles, their cosines, or the rest of CHARMM's symmetric matrix of box vectors.
        sides, between = stored.unitcell[[0, 2, 5]], stored.unitcell[[4, 3, 1]]
        are_cosines = abs(between).max() <= 1
        if self._is_from_charmm:
            is_matrix = not np.isclose(between[:, np.newaxis], _USUAL_ANGLES, atol=1e-3).any() and sides.max() > 1
        else:
            is_matrix = not are_cosines and (between.min() < 0 or between.max() > 180)
        if is_matrix:
            return Frame.in_cell(positions, stored.unitcell[[[0, 1, 3], [1, 2, 4], [3, 4, 5]]] / ANGSTROMS_PER_NM)
        angles = 90 - np.degrees(np.arcsin(between)) if are_cosines else between
        return Frame(positions, reduced_box(np.array([*sides, *angles], dtype=np.float32)))


class _ShortenedNetCDF(io.FileIO):
    """A NetCDF file that seems to declare `count` records: its reader refuses one that has fewer than it declares."""

    def __init__(self, path: str, count: int) -> None:
        super().__init__(path)
        self._count = count

    def read(self, size: int | None = -1, /) -> bytes:
        is_count = self.tell() == 4 and size == 4
        data = super().read(size)
        return self._count.to_bytes(4, "big") if is_count else data


class NetCdfFrames(FrameFile):
    """Amber's trajectories."""

    def __init__(self, path: str) -> None:
        self.path, self._plain = path, PlainFile(path)
        self._library = mdanalysis()
        self._num_records = self._count_whole_records()
        with self._open(self._num_records) as reader:
            self.num_atoms, self.num_frames = reader.n_atoms, len(reader)
        if self._num_records is not None:
            warn_of_cut(self)

    def read(self, indices: range) -> Iterator[Frame]:
        # The file is mapped into memory, and the pages read count as this process's until it is closed.
        batch = _MAPPED_ATOMS // self.num_atoms + 1
        for begin in range(0, len(indices), batch):
            with self._open(self._num_records) as reader:
                for index in indices[begin : begin + batch]:
                    yield read_step(self.path, reader, index)

    def times(self) -> Array | None:
        return self._times

    @functools.cached_property
    def _times(self) -> Array | None:
        parts = []
        batch = 1000 + _MAPPED_ATOMS // self.num_atoms
        for begin in range(0, self.num_frames, batch):
            with self._open(self._num_records) as reader:
                if "time" not in reader.trjfile.variables:
                    return None
                parts.append(np.array(reader.trjfile.variables["time"][begin : begin + batch], dtype=np.float64))
        return np.concatenate(parts)

    def _open(self, count: int | None) -> Any:
        """`count` overrides the number of records."""

        def create() -> Any:
            name = self._plain.name
            if count is None:
                return self._library.coordinates.TRJ.NCDFReader(name)
            stream = self._library.lib.util.NamedStream(_ShortenedNetCDF(name, count), name, close=True)
            return self._library.coordinates.TRJ.NCDFReader(stream, mmap=True)

        return read_coordinates(self.path, create)

    def _count_whole_records(self) -> int | None:
        """None if the file is whole, or is damaged in some other way."""

        def fails(count: int | None) -> bool:
            try:
                self._open(count).close()
            except ValueError:
                return True
            return False

        if not fails(None):
            return None
        return bisect.bisect_left(range(1, os.path.getsize(self._plain.name)), True, key=fails) or None


def read_step(path: str, reader: Any, index: int) -> Frame:
    """From a reader of MDAnalysis."""
    return read_coordinates(path, lambda: from_timestep(reader[index]), f"read frame {index}")


def read_tpr_box(path: str) -> Array:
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


def read_tpr_frame(path: str) -> Frame:
    box = read_tpr_box(path)
    # Unconverted, the positions are in nm in every version of MDAnalysis.
    reader = read_coordinates(path, lambda: mdanalysis().coordinates.TPR.TPRReader(path, convert_units=False))
    return Frame.in_cell(np.array(reader.ts._pos, dtype=np.float64), box)
