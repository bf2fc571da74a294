"""Choosing the reader of a coordinate file."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import openmm
from openmm.unit import nanometer

from openmmpotmap._cell import reduced_box
from openmmpotmap._types import Array
from openmmpotmap.trajectory import lammps
from openmmpotmap.trajectory._libraries import PlainFile, check_readable, mdanalysis, open_text, read_coordinates, warn
from openmmpotmap.trajectory.binary_readers import (
    DcdFrames,
    GromacsFrames,
    NetCdfFrames,
    read_step,
    read_tpr_frame,
    warn_of_cut,
)
from openmmpotmap.trajectory.frames import Frame, FrameFile
from openmmpotmap.trajectory.kinds import coordinate_format, read_head
from openmmpotmap.trajectory.text_readers import GroFrames, MdcrdFrames, Mol2Frames, PdbFrames, PqrFrames
from openmmpotmap.units import ANGSTROMS_PER_NM

PDB_EXTENSIONS = (".pdb", ".ent")  # Public since release 0.1; `kinds` decides the formats.
_TOPOLOGY_ONLY = "a topology has no coordinates; name it first, and a trajectory after it"
_UNREADABLE = {
    "CHARMM_RESTART": "a CHARMM restart file cannot be read; have CHARMM write the coordinates as .crd or .dcd",
    "AMOEBA_RESTART": "the restart file of an AMOEBA run cannot be read; convert it to PDB",
    "PRMTOP": _TOPOLOGY_ONLY,
    "PSF": _TOPOLOGY_ONLY,
    "CPT": "a GROMACS checkpoint cannot be read; 'gmx trjconv' converts it to .gro",
    "XSC": "NAMD's extended system holds only a cell; give its nine numbers from a_x to c_z as `boxes`",
    "G96": "the format cannot be read; 'gmx trjconv' converts it to .gro or .trr",
}


def to_cell(box_vectors: Any) -> Array | None:
    """Three lengths in Å and three angles in degrees, from OpenMM's vectors."""
    from openmm.app.internal.unitcell import computeLengthsAndAngles

    if not box_vectors:
        return None
    cell = computeLengthsAndAngles(box_vectors)
    return np.round([*np.multiply(cell[:3], ANGSTROMS_PER_NM), *np.degrees(cell[3:])], 9)


class FrameList(FrameFile):
    """Frames that have already been read."""

    def __init__(self, path: str, frames: Sequence[Frame]) -> None:
        self.path, self._frames = path, frames
        self.num_atoms, self.num_frames = len(frames[0].positions), len(frames)

    def read(self, indices: range) -> Iterator[Frame]:
        return (self._frames[index] for index in indices)


class StoredFrames(FrameList):
    """From Quantities, as OpenMM's readers give them."""

    def __init__(self, path: str, positions: Sequence[Any], box_vectors: Any) -> None:
        box = None if (cell := to_cell(box_vectors)) is None else reduced_box(cell)
        super().__init__(
            path, [Frame(np.array(frame.value_in_unit(nanometer), dtype=float), box) for frame in positions]
        )


class _OtherFrames(FrameFile):
    """Any other format that MDAnalysis reads."""

    def __init__(self, path: str, form: str, num_atoms: int) -> None:
        self.path, self._plain = path, PlainFile(path)
        self._keywords = {"n_atoms": num_atoms} if form == "TRZ" else {}
        try:
            self._reader_class = mdanalysis().coordinates.core.get_reader_for(path, format=form)
        except ValueError:
            raise ValueError(
                f"{path}: unknown extension or `format` for coordinates; dcd, xtc, trr, nc, mdcrd, rst7, gro, pdb, pqr "
                "and dump are known, and those of MDAnalysis"
            ) from None
        with self._open() as reader:
            self.num_atoms = reader.n_atoms
            self.num_frames = read_coordinates(path, lambda: len(reader), "count the frames")
            try:
                read_step(path, reader, self.num_frames - 1)
            except ValueError:
                if self.num_frames < 2:
                    raise
                self.num_frames -= 1
                warn_of_cut(self)

    def read(self, indices: range) -> Iterator[Frame]:
        with self._open() as reader:
            yield from map(functools.partial(read_step, self.path, reader), indices)

    def _open(self) -> Any:
        return read_coordinates(self.path, lambda: self._reader_class(self._plain.name, **self._keywords))


def open_frames(
    path: str, num_atoms: int, named: str | None = None, find_cell: Callable[[], Array | None] = lambda: None
) -> FrameFile:
    """`named` overrides the extension. The number of atoms and the topology's cell serve formats that lack them."""
    check_readable(path)
    form = coordinate_format(path, named)
    if form in _UNREADABLE:
        raise ValueError(f"{path}: {_UNREADABLE[form]}")
    if form in ("NCDF", "RESTART") and read_head(path).startswith(b"\x89HDF"):
        raise ValueError(f"{path}: NetCDF 4 cannot be read; 'nccopy -k 2' converts it to Amber's usual kind")
    if form == "XYZ" and b"Lattice=" in read_head(path):
        warn(f"{path}: the Lattice of an extended XYZ file is not read; a periodic boundary needs it as `boxes`")
    readers: dict[str, Callable[[], FrameFile]] = {
        "PQR": lambda: PqrFrames(path),
        "PDB": lambda: PdbFrames(path, num_atoms),
        "GRO": lambda: GroFrames(path),
        "MOL2": lambda: Mol2Frames(path),
        "XTC": lambda: GromacsFrames(path, "XTC"),
        "TRR": lambda: GromacsFrames(path, "TRR"),
        "TPR": lambda: FrameList(path, [read_tpr_frame(path)]),
        "DCD": lambda: DcdFrames(path),
        "NCDF": lambda: NetCdfFrames(path),
        "MDCRD": lambda: MdcrdFrames(path, num_atoms, find_cell()),
        "DUMP": lambda: lammps.DumpFrames(path),
        "DATA": lambda: FrameList(path, [lammps.DataFile(path).read_frame()]),
        "RESTART": lambda: read_coordinates(path, lambda: _read_restart(path)),
        "CIF": lambda: read_coordinates(path, lambda: _read_cif(path)),
        "XML": lambda: read_coordinates(path, lambda: _read_state(path)),
    }
    return readers.get(form, lambda: _OtherFrames(path, form, num_atoms))()


class LibraryFrames(FrameFile):
    """Release 0.1's name for the readers that use MDAnalysis. It reads what `open_frames` does."""

    def __init__(self, path: str, num_atoms: int) -> None:
        self._file = file = open_frames(path, num_atoms)
        self.path, self.num_atoms, self.num_frames = path, file.num_atoms, file.num_frames

    def read(self, indices: range) -> Iterator[Frame]:
        return self._file.read(indices)


def _read_restart(path: str) -> StoredFrames:
    """MDAnalysis would drop the box."""
    from openmm.app import AmberInpcrdFile

    plain = PlainFile(path)
    restart = AmberInpcrdFile(plain.name)
    return StoredFrames(path, [restart.positions], restart.boxVectors)


def _read_cif(path: str) -> StoredFrames:
    from openmm.app import PDBxFile

    with open_text(path) as text:
        file = PDBxFile(text)
    positions = [file.getPositions(frame=index) for index in range(file.getNumFrames())]
    return StoredFrames(path, positions, file.topology.getPeriodicBoxVectors())


def _read_state(path: str) -> StoredFrames:
    if b"<State" not in read_head(path):
        raise ValueError("it is not a State that OpenMM serialized")
    with open_text(path) as text:
        state = openmm.XmlSerializer.deserialize(text.read())
    box = state.getPeriodicBoxVectors()
    # A System without a box reports OpenMM's default cube.
    is_default = np.array_equal(box.value_in_unit(nanometer), 2 * np.eye(3))
    return StoredFrames(path, [state.getPositions()], None if is_default else box)
