"""Coordinate files in text. Libraries read one frame of each well; this finds the frames and hands them over."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from openmmpotmap._cell import reduced_box
from openmmpotmap._types import Array
from openmmpotmap.pqr import ModelReader
from openmmpotmap.trajectory._libraries import as_stream, attempt, mdanalysis, open_bytes, read_coordinates, warn
from openmmpotmap.trajectory.binary_readers import to_nanometers, warn_of_cut
from openmmpotmap.trajectory.frames import Frame, FrameFile

_TIME = re.compile(rb"\bt= *([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)")
_OCTAHEDRAL_ANGLE = 109.4712206


class PqrFrames(FrameFile):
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


class Span(NamedTuple):
    """Where a frame is in a file, in bytes."""

    start: int
    stop: int
    num_atoms: int
    time: float | None = None
    cell: bytes = b""
    """A line from before the frame that holds for it."""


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
            warn_of_cut(self)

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


def _time_in(title: bytes) -> float | None:
    match = _TIME.search(title)
    return float(match[1]) if match else None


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
            yield Span(start, stop, count if is_whole else 0, _time_in(head[0]))
            start = stop

    def _convert(self, text: str, span: Span) -> Frame:
        line = text.splitlines()[-1]
        step = mdanalysis().coordinates.GRO.GROReader(as_stream(text, "frame.gro")).ts
        # The reader keeps only the box's lengths and angles. Wide numbers touch each other.
        numbers = line.split() if len(line.split()) in (3, 9) else re.findall(r"-?\d+\.\d{5}", line)
        box = np.array([*numbers, *["0"] * 6], dtype=np.float64)[[[0, 3, 4], [5, 1, 6], [7, 8, 2]]]
        return Frame.in_cell(to_nanometers(step.positions), box)


def _is_whole_box(line: bytes) -> bool:
    decimals = [len(word.partition(b".")[2]) for word in line.split()]
    return len(decimals) in (3, 9) and len(set(decimals)) == 1


class PdbFrames(TextFrames):
    """Frames end at ENDMDL, END or MODEL. A CRYST1 record holds until the next."""

    def __init__(self, path: str, num_atoms: int) -> None:
        self._expected = num_atoms
        super().__init__(path)

    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        spans = []
        start = stop = count = 0
        cell, time = b"", None
        for line in itertools.chain(file, [b"END"]):
            if line.startswith((b"ATOM", b"HETATM")):
                count += len(line) >= 54
            elif line.startswith(b"CRYST1"):
                cell = line
            elif line.startswith((b"TITLE", b"REMARK")):
                time = _time_in(line) if time is None else time
            elif line.startswith((b"END", b"MODEL")) and count:
                spans.append(Span(start, stop, count, time, cell))
                start, count, time = stop, 0, None
            stop += len(line)
        if sum(span.num_atoms for span in spans) == self._expected:  # Some programs end each chain with END.
            spans = [spans[-1]._replace(start=0, num_atoms=self._expected)]
        return iter(spans)

    def _convert(self, text: str, span: Span) -> Frame:
        # The reader overlooks an atom whose serial number has six digits.
        atoms = "".join(f"ATOM  {line[6:54]}\n" for line in text.splitlines() if line.startswith(("ATOM", "HETATM")))
        with mdanalysis().coordinates.PDB.PDBReader(as_stream(atoms, "frame.pdb"), n_atoms=span.num_atoms) as reader:
            positions = to_nanometers(reader.ts.positions)
        if not span.cell[6:54].strip():
            return Frame(positions, None)
        columns = itertools.pairwise((6, 15, 24, 33, 40, 47, 54))
        return Frame(positions, reduced_box([float(span.cell[a:b]) for a, b in columns]))


class Mol2Frames(TextFrames):
    """Each molecule is a frame. MDAnalysis drops the cell, and refuses a heading that misstates the charges."""

    def __init__(self, path: str, gives_charges: bool = False) -> None:
        self._gives_charges = gives_charges
        super().__init__(path)

    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        start = stop = count = 0
        section, cell = b"", b""
        for line in itertools.chain(file, [b"@<TRIPOS>MOLECULE"]):
            if b"@<TRIPOS>" in line:
                section = line.partition(b">")[2].strip()
                if section == b"MOLECULE" and count:
                    yield Span(start, stop, count, cell=cell)
                    start, count, cell = stop, 0, b""
            elif line.strip() and not line.startswith(b"#"):
                count += section == b"ATOM"
                cell = line if section == b"CRYSIN" else cell
            stop += len(line)

    def _texts(self, indices: range) -> Iterator[str]:
        for text in super()._texts(indices):  # The library takes a line of spaces for an atom or a bond.
            head, mark, rest = text.partition("@<TRIPOS>ATOM")
            yield head + mark + re.sub(r"\n\s*(\n|$)", "\n", rest)

    def parse(self) -> Any:
        """MDAnalysis's topology of the first molecule."""
        text = next(self._texts(range(1)))
        topology = self._parse(text)
        if "NO_CHARGES" in text and hasattr(topology, "charges") and topology.charges.values.any():
            warn(f"{self.path}: its heading says NO_CHARGES, but its atoms have charges, which are used")
        return topology

    @staticmethod
    def _parse(text: str) -> Any:
        _, mark, rest = text.partition("@<TRIPOS>ATOM")
        kind = "USER" if re.match(r"\s+(\S+[ \t]+){8}\S", rest) else "NO"
        text = f"@<TRIPOS>MOLECULE\nname\ncounts\ntype\n{kind}_CHARGES\n{mark}{rest}"
        return mdanalysis().topology.MOL2Parser.MOL2Parser(as_stream(text, "frame.mol2")).parse()

    def _convert(self, text: str, span: Span) -> Frame:
        step = mdanalysis().coordinates.MOL2.MOL2Reader(as_stream(text, "frame.mol2")).ts
        box = reduced_box([float(word) for word in span.cell.split()[:6]]) if span.cell else None
        charges = getattr(self._parse(text), "charges", None) if self._gives_charges else None
        return Frame(
            to_nanometers(step.positions), box, None, None if charges is None else charges.values.astype(float)
        )


class MdcrdFrames(TextFrames):
    """Amber's ten numbers of eight characters a line.

    MDAnalysis takes a box line with angles for coordinates, and any number of atoms on trust, so NumPy reads these.
    """

    def __init__(self, path: str, num_atoms: int, cell: Array | None) -> None:
        """`cell` is the topology's, and gives the angles that the file lacks."""
        self._expected, self._has_cell = num_atoms, cell is not None
        self._angles = [90.0] * 3 if cell is None else cell[3:].tolist()
        self._box_width = 0
        super().__init__(path)
        if self._box_width == 24 and cell is None:
            warn(f"{path}: the format stores no angles, so the box is taken to be rectangular")
        elif self._box_width == 24 and not any(np.allclose(self._angles, usual) for usual in (90, _OCTAHEDRAL_ANGLE)):
            angles = ", ".join(f"{angle:g}" for angle in self._angles)
            warn(f"{path}: the format stores no angles, so they are taken to be {angles}; `boxes` can give others")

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
        return Frame(to_nanometers(positions.reshape(-1, 3)), box)
