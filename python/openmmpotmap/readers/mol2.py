"""Tripos's MOL2 files."""

import itertools
import re
from collections.abc import Iterator
from typing import IO, Any

from openmmpotmap._cell import reduced_box
from openmmpotmap._libraries import mdanalysis
from openmmpotmap.messages import warn
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame
from openmmpotmap.readers.libraries import as_stream
from openmmpotmap.readers.structure import Structure, from_parser
from openmmpotmap.readers.text import Span, TextFrames
from openmmpotmap.units import from_angstroms


class Mol2Frames(TextFrames):
    """Each molecule is a frame. MDAnalysis drops the cell, and refuses a heading that misstates the charges."""

    def __init__(self, path: str, gives_charges: bool = False) -> None:
        self._gives_charges = gives_charges
        super().__init__(path)
        self.is_open = self._spans[0].cell.split()[6:7] not in ([], [b"1"])  # The number of the space group.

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
            from_angstroms(step.positions), box, None, None if charges is None else charges.values.astype(float)
        )


def _read_structure(path: str) -> Structure:
    molecules = Mol2Frames(path, gives_charges=True)
    return from_parser(path, molecules.parse, lambda: molecules)


FORMATS = (Format("mol2", _read_structure, lambda path, _: Mol2Frames(path)),)
