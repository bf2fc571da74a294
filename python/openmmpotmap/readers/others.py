"""Any format that MDAnalysis reads, and that needs no more than that."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from openmmpotmap._files import open_text
from openmmpotmap._libraries import mdanalysis
from openmmpotmap.messages import Message, refusal
from openmmpotmap.readers.format import Format, read_head
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.libraries import PlainFile, as_stream, read_coordinates, read_step
from openmmpotmap.readers.structure import MISNAMED, Structure, from_parser


class _LibraryFrames(FrameFile):
    def __init__(self, path: str, form: str, num_atoms: int) -> None:
        if form == "XYZ" and b"Lattice=" in read_head(path):
            advice = Message("give its nine numbers as {boxes}, or make {boundary} open")
            self.box_doubt = Message("the Lattice of an extended XYZ file is not read; {}", advice)
        self.path, self._plain = path, PlainFile(path)
        self._keywords = {"n_atoms": num_atoms} if form == "TRZ" else {}
        try:
            self._reader_class = mdanalysis().coordinates.core.get_reader_for(path, format=form)
        except ValueError:
            known = "dcd, xtc, trr, nc, mdcrd, rst7, gro, pdb, pqr and dump are known, and those of MDAnalysis"
            raise refusal("{}: unknown extension or {format} for coordinates; {}", path, known) from None
        with self._open() as reader:
            self.num_atoms = reader.n_atoms
            self.num_frames = read_coordinates(path, lambda: len(reader), "count the frames")
            try:
                read_step(path, reader, self.num_frames - 1)
            except ValueError:
                if self.num_frames < 2:
                    raise
                self.num_frames -= 1
                self.warn_of_cut()

    def read(self, indices: range) -> Iterator[Frame]:
        with self._open() as reader:
            yield from map(functools.partial(read_step, self.path, reader), indices)

    def _open(self) -> Any:
        return read_coordinates(self.path, lambda: self._reader_class(self._plain.name, **self._keywords))


def parse_structure(
    path: str, form: str, open_frames: Callable[[], FrameFile] | None, remedy: str = MISNAMED
) -> Structure:
    """`form` is MDAnalysis's name of the format."""
    try:
        parser = mdanalysis().topology.core.get_parser_for(path, format=form)
    except ValueError:
        known = "pqr, prmtop, psf, tpr, top, data, dump, pdb and cif are known, and those of MDAnalysis"
        raise refusal("{}: unknown extension or {structure_format} for a structure; {}", path, known) from None
    plain = PlainFile(path)
    return from_parser(path, lambda: parser(_source(plain, form)).parse(), open_frames, remedy)


def _source(plain: PlainFile, form: str) -> Any:
    """MDAnalysis stumbles over a blank line in a CRD file, and skips an atom of a PDBQT file that it cannot see."""
    if form not in ("CRD", "PDBQT"):
        return plain.name
    with open_text(plain.name) as file:
        text = file.read()
    if "\x1b" in text:
        raise ValueError("it holds a terminal's colour codes")
    return as_stream(text.rstrip() + "\n", plain.name)


def format_named(extension: str) -> Format:
    def open_frames(path: str, structure: Structure) -> FrameFile:
        return _LibraryFrames(path, extension.upper(), structure.num_atoms)

    def read_structure(path: str) -> Structure:
        structure: Structure = parse_structure(path, extension.upper(), lambda: open_frames(path, structure))
        return structure

    return Format(extension, read_structure, open_frames, has_names=extension in ("crd", "pdbqt"))


FORMATS = tuple(map(format_named, ("pdbqt", "xyz", "gsd", "h5md", "tng", "trz", "dms")))
