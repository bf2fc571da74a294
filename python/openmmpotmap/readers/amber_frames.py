"""Amber's coordinates: NetCDF, text, and restart files of both kinds."""

import bisect
import functools
import io
import itertools
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from openmmpotmap._cell import reduced_box
from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.messages import Message
from openmmpotmap.readers.frames import Frame, FrameFile, FrameList
from openmmpotmap.readers.libraries import PlainFile, from_quantities, read_coordinates, read_step
from openmmpotmap.readers.structure import Structure
from openmmpotmap.readers.text import Span, TextFrames
from openmmpotmap.units import from_angstroms

_MAPPED_ATOMS = 1_000_000
_OCTAHEDRAL_ANGLE = 109.4712206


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
            self.warn_of_cut()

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
                stored = np.array(reader.trjfile.variables["time"][begin : begin + batch], dtype=np.float64)
                parts.append(stored * (reader.scale_factors["time"] or 1))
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


class MdcrdFrames(TextFrames):
    """Amber's ten numbers of eight characters a line.

    MDAnalysis takes a box line with angles for coordinates, and any number of atoms on trust, so NumPy reads these.
    """

    def __init__(self, path: str, structure: Structure) -> None:
        cell = structure.find_cell()  # It gives the angles that the file lacks.
        self._expected, self._has_cell = structure.num_atoms, cell is not None
        self._angles = [90.0] * 3 if cell is None else cell[3:].tolist()
        self._box_width = 0
        super().__init__(path)
        is_usual = cell is not None and any(np.allclose(self._angles, usual) for usual in (90, _OCTAHEDRAL_ANGLE))
        if self._box_width == 24 and not is_usual:
            angles = ", ".join(f"{angle:g}" for angle in self._angles)
            advice = Message("if they are {}, make {boundary} periodic; else give {boxes}", angles)
            self.box_doubt = Message("the format does not store the box's angles; {}", advice)

    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        full, rest = divmod(3 * self._expected, 10)
        widths = [80] * full + [8 * rest] * (rest > 0)
        start = len(file.readline())
        line = file.readline()
        for index in itertools.count():
            while line.startswith((b"REMD", b"HREMD", b"RXSGLD")):
                start, line = start + len(line), file.readline()
            if not line.strip():
                return
            lines = [line, *itertools.islice(file, len(widths) - 1)]
            line = file.readline()
            if index == 0 and len(line.rstrip()) in (24, 48) and (self._expected > 2 or self._has_cell):
                self._box_width = len(line.rstrip()) * (not line.lstrip()[:1].isalpha())
            if self._box_width:
                lines, line = [*lines, line], file.readline()
            found = [len(text.rstrip()) for text in lines]
            is_whole = found == widths + [self._box_width] * (self._box_width > 0)
            if not is_whole and (index == 0 or line):
                raise ValueError(f"frame {index} is not laid out as Amber's text for {self._expected} atoms is")
            stop = start + sum(map(len, lines))
            yield Span(start, stop, self._expected if is_whole else 0)
            start = stop

    def _convert(self, text: str, span: Span) -> Frame:
        fields = np.frombuffer("".join(line.rstrip() for line in text.splitlines()).encode(), "S8")
        numbers = np.where(fields == b"*" * 8, b"nan", fields).astype(np.float32)  # Fortran's mark of an overflow
        positions, cell = np.split(numbers, [3 * span.num_atoms])
        box = reduced_box([*cell, *self._angles][:6]) if len(cell) else None
        return Frame(from_angstroms(positions.reshape(-1, 3)), box)


def read_restart(path: str, _: Structure) -> FrameList:
    """MDAnalysis would drop the box."""
    from openmm.app import AmberInpcrdFile

    plain = PlainFile(path)
    restart = read_coordinates(path, lambda: AmberInpcrdFile(plain.name))
    return read_coordinates(path, lambda: from_quantities(path, [restart.positions], restart.boxVectors))
