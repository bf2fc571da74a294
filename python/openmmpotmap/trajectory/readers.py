"""Coordinate files, read a frame at a time."""

import bisect
import functools
import io
import itertools
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from openmmpotmap._cell import reduce_vectors, reduced_box
from openmmpotmap._types import Array
from openmmpotmap.map import PotentialMapWarning
from openmmpotmap.pqr import ModelReader
from openmmpotmap.trajectory._libraries import attempt, check_readable, extension_of, mdanalysis
from openmmpotmap.trajectory.frames import Frame, FrameFile
from openmmpotmap.units import ANGSTROMS_PER_NM

PDB_EXTENSIONS = (".pdb", ".ent")
_NETCDF = (".nc", ".ncdf", ".netcdf")
_MAPPED_ATOMS = 1_000_000
_AMBER_TEXT = (".mdcrd", ".trj", ".crdbox")


class StoredFrames:
    """Frames that a library has already read."""

    def __init__(self, path: str, positions: Sequence[Any], box_vectors: Any) -> None:
        """The arguments are Quantities, as OpenMM's readers give them."""
        from openmm.app.internal.unitcell import computeLengthsAndAngles
        from openmm.unit import nanometer

        box = None
        if box_vectors is not None:
            cell = computeLengthsAndAngles(box_vectors)
            box = reduced_box(np.round([*np.multiply(cell[:3], ANGSTROMS_PER_NM), *np.degrees(cell[3:])], 9))
        self._frames = [Frame(np.array(frame.value_in_unit(nanometer), dtype=float), box) for frame in positions]
        self.path = path
        self.num_atoms = len(self._frames[0].positions)
        self.num_frames = len(self._frames)

    def read(self, indices: range) -> Iterator[Frame]:
        return (self._frames[index] for index in indices)


class PqrFrames:
    """The models of a PQR file. All are checked now, so that a fault at the end wastes no computing."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.atoms = ModelReader(path)
        models = iter(self.atoms)
        self._first = Frame(*next(models))
        self.num_atoms = len(self._first.positions)
        self.num_frames = 1 + sum(1 for _ in models)
        self.atoms.warn_of_doubts()

    def read(self, indices: range) -> Iterator[Frame]:
        if indices[-1] == 0:
            return iter([self._first])
        models = itertools.islice(ModelReader(self.path), indices[0], indices[-1] + 1, indices.step)
        return itertools.starmap(Frame, models)


class GromacsFrames:
    """XTC and TRR, through MDAnalysis's file classes. Its readers fail on a cut second frame, and leave index files."""

    def __init__(self, path: str) -> None:
        self.path = path
        formats = mdanalysis().lib.formats
        self._file_class = formats.libmdaxdr.XTCFile if extension_of(path) == ".xtc" else formats.libmdaxdr.TRRFile
        with attempt(path, "read coordinates", lambda: self._file_class(path)) as file:
            self.num_atoms: int = file.n_atoms
            self._offsets = attempt(path, "count the frames", lambda: file.offsets.copy())
            self.num_frames = len(self._offsets)
            try:
                self._read_frame(file, self.num_frames - 1)
                is_cut = file._bytes_tell() < os.path.getsize(path)
            except (OSError, EOFError, StopIteration):
                self.num_frames -= 1
                is_cut = True
        if self.num_frames < 1:
            raise ValueError(f"{path}: there is no whole frame")
        if is_cut:
            _warn_of_cut(self)

    def read(self, indices: range) -> Iterator[Frame]:
        with self._file_class(self.path) as file:
            file.set_offsets(self._offsets)
            for index in indices:
                yield attempt(self.path, f"read frame {index}", functools.partial(self._convert_frame, file, index))

    @staticmethod
    def _read_frame(file: Any, index: int) -> Any:
        file.seek(index)
        return file.read()

    def _convert_frame(self, file: Any, index: int) -> Frame:
        stored = self._read_frame(file, index)
        positions = stored.x if getattr(stored, "hasx", True) else np.full((self.num_atoms, 3), np.nan)
        return Frame(positions.astype(np.float64), reduce_vectors(stored.box) if stored.box.any() else None)


def _warn_of_cut(file: FrameFile) -> None:
    message = f"{file.path}: the last frame is cut off; using the {file.num_frames} before it"
    warnings.warn(message, PotentialMapWarning, stacklevel=2)


class _ShortenedNetCDF(io.FileIO):
    """A NetCDF file that seems to declare `count` records: its reader refuses one that has fewer than it declares."""

    def __init__(self, path: str, count: int) -> None:
        super().__init__(path)
        self._count = count

    def read(self, size: int | None = -1, /) -> bytes:
        is_count = self.tell() == 4 and size == 4
        data = super().read(size)
        return self._count.to_bytes(4, "big") if is_count else data


class LibraryFrames:
    """Any format that MDAnalysis reads. The file is open only while in use, since a run can have thousands."""

    def __init__(self, path: str, num_atoms: int) -> None:
        self.path = path
        self.num_atoms = num_atoms  # Some formats do not store it.
        self._library = mdanalysis()
        extension = extension_of(path)
        try:
            form = "NCDF" if extension in _NETCDF else None
            self._reader_class = self._library.coordinates.core.get_reader_for(path, format=form)
        except ValueError:
            raise ValueError(f"{path}: unknown extension for coordinates; use .dcd, .xtc, .trr, .nc or .pdb") from None
        self._num_records = self._count_whole_records() if extension in _NETCDF else None
        with self._open(self._num_records) as reader:
            if extension in _AMBER_TEXT and reader.ts.dimensions is not None:
                message = f"{path}: the format stores no angles, so the box is taken to be rectangular"
                warnings.warn(message, PotentialMapWarning, stacklevel=2)
            self.num_atoms = reader.n_atoms
            self.num_frames: int = attempt(path, "count the frames", lambda: len(reader))
            is_cut = self._num_records is not None or _ends_within_a_frame(reader, path)
            if self.num_frames > 1 and not self._has_frame(reader, self.num_frames - 1):
                self.num_frames -= 1
                is_cut = True
        if is_cut:
            _warn_of_cut(self)
        self._shared_box = attempt(path, "read the box", self._read_header_box) if extension in PDB_EXTENSIONS else None

    def read(self, indices: range) -> Iterator[Frame]:
        # A NetCDF file is mapped into memory, and the pages read count as this process's until it is closed.
        batch = _MAPPED_ATOMS // self.num_atoms + 1 if extension_of(self.path) in _NETCDF else len(indices)
        for begin in range(0, len(indices), batch):
            with self._open(self._num_records) as reader:
                for index in indices[begin : begin + batch]:
                    frame = attempt(self.path, f"read frame {index}", functools.partial(_read_frame, reader, index))
                    yield Frame(frame.positions, self._shared_box) if frame.box is None else frame

    def _read_header_box(self) -> Array | None:
        """A PDB file's CRYST1 record holds for all its models, but MDAnalysis drops one that is not repeated."""
        with self._library.lib.util.anyopen(self.path) as file:
            for line in itertools.takewhile(lambda line: not line.startswith(("ATOM", "HETATM")), file):
                if line.startswith("CRYST1"):
                    return reduced_box([float(line[a:b]) for a, b in itertools.pairwise((6, 15, 24, 33, 40, 47, 54))])
        return None

    def _open(self, count: int | None) -> Any:
        """`count` overrides the number of records in a NetCDF file."""

        def create() -> Any:
            if count is None:
                needs_count = extension_of(self.path) in (*_AMBER_TEXT, ".trz")
                return self._reader_class(self.path, **({"n_atoms": self.num_atoms} if needs_count else {}))
            stream = self._library.lib.util.NamedStream(_ShortenedNetCDF(self.path, count), self.path, close=True)
            return self._reader_class(stream, mmap=True)

        return attempt(self.path, "read coordinates", create)

    def _count_whole_records(self) -> int | None:
        """None if the NetCDF file is whole, or is damaged in some other way."""

        def fails(count: int | None) -> bool:
            try:
                self._open(count).close()
            except ValueError:
                return True
            return False

        if not fails(None):
            return None
        return bisect.bisect_left(range(1, os.path.getsize(self.path)), True, key=fails) or None

    @staticmethod
    def _has_frame(reader: Any, index: int) -> bool:
        try:
            reader[index]
        except Exception:  # Each reader has its own.
            return False
        return True


def _ends_within_a_frame(reader: Any, path: str) -> bool:
    """The DCD reader drops a partial frame without a word."""
    file: Any = getattr(reader, "_file", None)
    if not hasattr(file, "_framesize"):
        return False
    return bool((os.path.getsize(path) - file._header_size - file._firstframesize) % file._framesize)


def _read_frame(reader: Any, index: int) -> Frame:
    step = reader[index]
    box = None if step.dimensions is None else reduced_box(step.dimensions)
    return Frame(np.divide(step.positions, ANGSTROMS_PER_NM, dtype=np.float64, order="C"), box)


def open_frames(path: str, num_atoms: int) -> FrameFile:
    """Choose a reader by the extension. `num_atoms` is for the formats that do not store it."""
    check_readable(path)
    extension = extension_of(path)
    if extension == ".pqr":
        return PqrFrames(path)
    if extension in (".xtc", ".trr"):
        return GromacsFrames(path)
    if extension in (".inpcrd", ".rst7", ".restrt"):  # MDAnalysis would drop the box.
        from openmm.app import AmberInpcrdFile

        restart = attempt(path, "read coordinates", lambda: AmberInpcrdFile(path))
        return StoredFrames(path, [restart.positions], restart.boxVectors)
    return LibraryFrames(path, num_atoms)
