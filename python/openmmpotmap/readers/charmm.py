"""The files of CHARMM and NAMD, whose DCD many other programs write too."""

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from openmmpotmap._cell import reduced_box
from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.messages import Message
from openmmpotmap.readers.amber import RESTART, TEXT
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.libraries import PlainFile, read_coordinates
from openmmpotmap.readers.others import format_named, parse_structure
from openmmpotmap.readers.structure import Structure
from openmmpotmap.units import ANGSTROMS_PER_NM, from_angstroms

_PICOSECONDS_PER_AKMA = 0.04888821
_USUAL_ANGLES = (60, 90, 109.4712, 120)
_VERSION_OF_OTHER_WRITERS = 24  # NAMD, VMD, LAMMPS and OpenMM give this as their version of CHARMM.
_CONVERTERS = re.compile("DCD plugin|cpptraj", re.IGNORECASE)  # In the titles of VMD, catdcd, MDTraj and cpptraj.


class DcdFrames(FrameFile):
    """Through MDAnalysis's file class, since its reader keeps only the cell's lengths and angles."""

    def __init__(self, path: str, lammps_unit: float | None = None) -> None:
        """`lammps_unit` is the unit of time, in ps, in case LAMMPS wrote the file."""
        self._lammps_unit = lammps_unit
        self.path, self._plain = path, PlainFile(path)
        self._file_class = mdanalysis().lib.formats.libdcd.DCDFile
        with read_coordinates(path, lambda: self._file_class(self._plain.name)) as file:
            self._header = file.header
            self.num_atoms, self.num_frames = self._header["natoms"], len(file)
            self.stated_interval = self._header["delta"] * self._header["nsavc"] * _PICOSECONDS_PER_AKMA
            rest = os.path.getsize(self._plain.name) - file._header_size - file._firstframesize
            if rest < 0 or self.num_frames < 1:
                raise ValueError(f"{path}: there is no whole frame")
            if rest % file._framesize:
                self.warn_of_cut()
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
        title, step, interval = (self._header[key] for key in ("remarks", "delta", "nsavc"))
        unit = self._lammps_unit if "LAMMPS" in title else _PICOSECONDS_PER_AKMA
        if unit is None or step <= 0 or (steps := self.clock()) is None:
            return None
        # Programs that do not know the time write a step of 1 for each frame.
        if _CONVERTERS.search(title) or (interval == step == 1 and "LAMMPS" not in title):
            return None
        return steps * float(f"{step * unit:.6g}")  # Single precision would leave 0.002 ps as 0.00199999996.

    def clock(self) -> Array | None:
        steps: Array = self._header["istart"] + self._header["nsavc"] * np.arange(self.num_frames, dtype=np.float64)
        return steps if self._header["nsavc"] > 0 else None

    def _convert_frame(self, file: Any, index: int) -> Frame:
        file.seek(index)
        stored = file.read()
        positions = from_angstroms(stored.xyz)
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


def _open_dcd(path: str, structure: Structure) -> DcdFrames:
    return DcdFrames(path, structure.conditions.time_unit)


FORMATS = (
    Format("psf", lambda path: parse_structure(path, "PSF", None), signature=rb"(?s)PSF.*!NTITLE"),
    Format("dcd", None, _open_dcd, signature=rb"(?s)(.{4}|.{8})CORD"),
    replace(format_named("crd"), extensions=f"{TEXT} {RESTART}", fits=rb"(\*.*\n)+ *\d+( +EXT)? *\r?\n +\d+ +\d+ "),
    Format("coor namdbin", None, format_named("namdbin").open_frames),
    Format(
        "",
        signature=rb"(?s)REST.*!NTITLE",
        refusal="a CHARMM restart file cannot be read; have CHARMM write the coordinates as .crd or .dcd",
    ),
    Format(
        "xsc",
        refusal=Message("NAMD's extended system holds only a cell; give its nine numbers from a_x to c_z as {boxes}"),
    ),
)
