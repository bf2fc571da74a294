"""What readers need to work with MDAnalysis and OpenMM, which do most of the parsing."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from openmm.unit import nanometer

from openmmpotmap._cell import reduced_box
from openmmpotmap._files import is_compressed, open_bytes
from openmmpotmap._libraries import attempt, mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.messages import Message
from openmmpotmap.readers.frames import Frame, FrameList
from openmmpotmap.units import ANGSTROMS_PER_NM, from_angstroms

_Result = TypeVar("_Result")


def as_stream(text: str, name: str) -> Any:
    """For a reader of MDAnalysis."""
    return mdanalysis().lib.util.NamedStream(io.StringIO(text, newline=None), name)


class PlainFile:
    """For readers that need the name of an uncompressed file. A copy lasts as long as this object."""

    def __init__(self, path: str) -> None:
        self.name = path
        if is_compressed(path):
            self._copy = tempfile.NamedTemporaryFile(prefix="potmap-")  # noqa: SIM115
            with open_bytes(path) as file:
                attempt(
                    path, f"decompress it into {tempfile.gettempdir()}", lambda: shutil.copyfileobj(file, self._copy)
                )
            self._copy.flush()
            self.name = self._copy.name


def read_coordinates(path: str, function: Callable[[], _Result], task: str = "read coordinates") -> _Result:
    return attempt(path, task, function, Message("if its name misleads, give {format}; else convert it to DCD or XTC"))


def from_timestep(step: Any) -> Frame:
    """MDAnalysis's frame."""
    box = None if step.dimensions is None else reduced_box(step.dimensions)
    return Frame(from_angstroms(step.positions) if step.has_positions else np.full((step.n_atoms, 3), np.nan), box)


def read_step(path: str, reader: Any, index: int) -> Frame:
    """From a reader of MDAnalysis."""
    return read_coordinates(path, lambda: from_timestep(reader[index]), f"read frame {index}")


def to_cell(box_vectors: Any) -> Array | None:
    """Three lengths in Å and three angles in degrees, from OpenMM's vectors."""
    from openmm.app.internal.unitcell import computeLengthsAndAngles

    if not box_vectors:
        return None
    cell = computeLengthsAndAngles(box_vectors)
    return np.round([*np.multiply(cell[:3], ANGSTROMS_PER_NM), *np.degrees(cell[3:])], 9)


def from_quantities(path: str, positions: Iterable[Any], box_vectors: Any) -> FrameList:
    """Frames as OpenMM's readers give them."""
    box = None if (cell := to_cell(box_vectors)) is None else reduced_box(cell)
    return FrameList(path, [Frame(np.array(frame.value_in_unit(nanometer), dtype=float), box) for frame in positions])
