"""PDB and mmCIF files, which OpenMM reads so that a force field can be applied to them, and its own XML."""

import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import openmm
from openmm.unit import nanometer

from openmmpotmap._cell import has_symmetry, reduced_box
from openmmpotmap._files import check_readable, open_text
from openmmpotmap._libraries import attempt, mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.messages import Message
from openmmpotmap.readers.cif_records import name_chains_as_authors, read_cif_deposit
from openmmpotmap.readers.format import Format, read_head
from openmmpotmap.readers.frames import Frame, FrameFile, FrameList
from openmmpotmap.readers.libraries import as_stream, from_quantities, read_coordinates
from openmmpotmap.readers.others import format_named
from openmmpotmap.readers.pdb_records import check_record, read_pdb_deposit
from openmmpotmap.readers.structure import MISNAMED, Conditions, Structure, from_topology, to_numbers
from openmmpotmap.readers.text import Span, TextFrames, time_in
from openmmpotmap.units import from_angstroms

_SPACE_GROUP = re.compile(
    r"""(?m)^(?:CRYST1.{48}|_(?:symmetry\.space_group_name_H-M|space_group\.name_H-M_alt)\s+['"]?)([^'"\n]{1,16})"""
)


class PdbFrames(TextFrames):
    """Frames end at ENDMDL, END or MODEL. A CRYST1 record holds until the next."""

    def __init__(self, path: str, structure: Structure) -> None:
        self._expected = structure.num_atoms
        super().__init__(path)
        self.is_open = _is_crystal(self._spans[0].cell.decode("ascii", "replace"))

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
                time = time_in(line) if time is None else time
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
            positions = from_angstroms(reader.ts.positions)
        return Frame(positions, _box_of(span.cell.decode("ascii", "replace")))


def _box_of(record: str) -> Array | None:
    columns = itertools.pairwise((6, 15, 24, 33, 40, 47, 54))
    return reduced_box([float(record[a:b]) for a, b in columns]) if record[6:54].strip() else None


def read_crystal(path: str) -> Array | None:
    """The cell of a PDB file, if it has symmetry."""
    with open_text(path) as file:
        record = next((line for line in file if line.startswith(("CRYST1", "ATOM", "HETATM"))), "")
    return _box_of(record) if _is_crystal(record) else None


def _read_pdb(path: str) -> Structure:
    from openmm.app import PDBFile

    text, has_more_models = attempt(path, "read a structure", lambda: _first_model(path))
    file = attempt(path, "read a structure", lambda: PDBFile(io.StringIO(text)), MISNAMED)
    topology = file.topology
    structure: Structure = from_topology(
        path, topology, lambda: PdbFrames(path, structure) if has_more_models else _frames_of(path, file, text)
    )
    structure.conditions = _conditions_of(structure, text)
    structure.create_file_universe = lambda: _universe_of_pdb(text, topology)
    return structure


def _read_cif(path: str) -> Structure:
    file, text = attempt(path, "read a structure", lambda: _parse_cif(path), MISNAMED)
    name_chains_as_authors(path, text, file.topology)
    structure = from_topology(path, file.topology, lambda: _frames_of(path, file, text))
    structure.conditions = _conditions_of(structure, text)
    return structure


def _open_cif(path: str, _: Structure) -> FrameFile:
    return _frames_of(path, *read_coordinates(path, lambda: _parse_cif(path)))


def _parse_cif(path: str) -> tuple[Any, str]:
    from openmm.app import PDBxFile

    with open_text(path) as file:
        text = file.read()
    return PDBxFile(io.StringIO(text)), text


def _is_crystal(text: str) -> bool:
    found = _SPACE_GROUP.search(text)
    return found is not None and has_symmetry(found[1])


def _conditions_of(structure: Structure, text: str) -> Conditions:
    cell = structure.stated_cell
    return Conditions(crystal=reduced_box(cell) if cell is not None and _is_crystal(text) else None)


def _frames_of(path: str, file: Any, text: str) -> FrameFile:
    positions = [file.getPositions(frame=index) for index in range(file.getNumFrames())]
    box = file.topology.getPeriodicBoxVectors()
    frames = attempt(path, "read the box", lambda: from_quantities(path, positions, box))
    frames.is_open = _is_crystal(text)
    return frames


def _universe_of_pdb(text: str, topology: Any) -> Any:
    """As MDAnalysis reads it, less the alternate locations that OpenMM left out; None if the two disagree."""
    library = mdanalysis()
    try:
        universe = attempt("", "", lambda: library.Universe(as_stream(text, "atoms.pdb")))
    except ValueError:
        return None
    atoms = universe.atoms
    if len(atoms) != topology.getNumAtoms():
        atoms = atoms[np.isin(atoms.ids, to_numbers(str(atom.id) for atom in topology.atoms()))]
        universe = library.Merge(atoms) if len(atoms) == topology.getNumAtoms() else None
    return universe


def _first_model(path: str) -> tuple[str, bool]:
    """The text, and whether models were left out. OpenMM would keep them all in memory."""
    lines = []
    has_ended = has_more_models = False
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            check_record(path, number, line)
            if not has_ended or line.startswith("CONECT"):
                lines.append(line)
            has_more_models |= has_ended and line.startswith(("ATOM", "HETATM"))
            has_ended |= line.startswith("END")
    return "".join(lines), has_more_models


def _read_state(path: str) -> FrameList:
    if b"<State" not in read_head(path):
        raise ValueError("it is not a State that OpenMM serialized")
    with open_text(path) as text:
        state = openmm.XmlSerializer.deserialize(text.read())
    box = state.getPeriodicBoxVectors()
    # A System without a box reports OpenMM's default cube.
    is_default = np.array_equal(box.value_in_unit(nanometer), 2 * np.eye(3))
    return from_quantities(path, [state.getPositions()], None if is_default else box)


def read_system(path: str) -> Any:
    check_readable(path)
    with open_text(path) as file:
        return attempt(path, "read a System", lambda: openmm.XmlSerializer.deserialize(file.read()))


FORMATS = (
    Format("pdb ent", _read_pdb, PdbFrames, read_deposit=read_pdb_deposit),
    # NAMD writes its coordinates as text, too.
    Format(
        "coor namdbin",
        _read_pdb,
        PdbFrames,
        fits=rb"(?ms).*^(ATOM  |HETATM|CRYST1|REMARK)",
        read_deposit=read_pdb_deposit,
    ),
    Format("cif mmcif pdbx", _read_cif, _open_cif, read_deposit=read_cif_deposit),
    Format(
        "xml",
        fits=rb"(?s).*<System",
        refusal=Message("a System has no atoms' names; give it as {system}, beside a PDB file"),
    ),
    replace(format_named("xml"), open_frames=lambda path, _: read_coordinates(path, lambda: _read_state(path))),
)
