"""Structures and frames that are already in memory: MDAnalysis's, MDTraj's, OpenMM's, and plain arrays."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.scale import check_nanometers
from openmmpotmap.readers.charmm import DcdFrames
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.gromacs import GromacsFrames
from openmmpotmap.readers.lammps import DataFile
from openmmpotmap.readers.libraries import read_step
from openmmpotmap.readers.openmm_files import read_crystal
from openmmpotmap.readers.structure import Conditions, Structure, from_topology, from_universe
from openmmpotmap.readers.tpr import RunInput
from openmmpotmap.units import strip_units

# MDAnalysis's lose the cell's orientation, or in a TPR file the cell and the unit. The file itself has them.
_OWN_READERS: dict[str, Callable[[str], FrameFile]] = {
    "DCD": DcdFrames,
    "TRR": functools.partial(GromacsFrames, is_xtc=False),
    "XTC": functools.partial(GromacsFrames, is_xtc=True),
    "TPR": lambda path: RunInput(path).frames(),
}


def _is_mdanalysis(item: Any) -> bool:
    library = sys.modules.get("MDAnalysis")
    return library is not None and isinstance(item, library.Universe | library.core.groups.GroupBase)


def _is_mdtraj(item: Any) -> bool:
    return all(hasattr(type(item), name) for name in ("xyz", "unitcell_vectors", "topology"))


def has_frames(item: Any) -> bool:
    """Whether it is a whole trajectory, rather than a row of an array."""
    return _is_mdanalysis(item) or _is_mdtraj(item)


def to_structure(item: Any) -> Structure:
    if _is_mdanalysis(item):
        # Selections load a frame, which must not replace the user's trajectory.
        copy = mdanalysis().Universe(item.universe._topology.copy(), to_guess=())
        structure = from_universe("the Universe", copy, lambda: to_frames(item.universe))
        structure.conditions = _conditions_of(item.universe.filename)
        if isinstance(item, mdanalysis().core.groups.UpdatingAtomGroup):
            raise ValueError("the sources cannot change, so an updating AtomGroup is refused; its .atoms are fixed")
        if len(item.atoms.unique) < structure.num_atoms:
            structure.group = structure.select(item.atoms.unique, Frame(np.empty(0), None))
        return structure
    if _is_mdtraj(item) and item.topology is not None:
        return from_topology("the Trajectory", item.topology.to_openmm(), lambda: to_frames(item))
    if hasattr(type(item), "getNumAtoms"):
        return from_topology("the Topology", item, None)
    frames = to_frames(item)
    return Structure(frames.path, frames.num_atoms, np.empty(0), lambda: _unnamed(frames.num_atoms), lambda: frames)


def _conditions_of(path: Any) -> Conditions:
    """What the file of a Universe says, and MDAnalysis has dropped."""
    if not (isinstance(path, str) and os.path.isfile(path)):
        return Conditions()
    extension = mdanalysis().lib.util.get_ext(path.lower().removesuffix(".gz").removesuffix(".bz2"))[1]
    if extension in ("tpr", "data"):
        return (RunInput if extension == "tpr" else DataFile)(path).conditions
    return Conditions(crystal=read_crystal(path)) if extension in ("pdb", "ent", "pqr") else Conditions()


def _unnamed(count: int) -> Atoms:
    blank = np.full(count, "")
    return Atoms.from_columns(blank, (blank, np.arange(1, count + 1).astype(str), blank))


def to_frames(item: Any) -> FrameFile:
    if _is_mdanalysis(item):
        return _frames_of_universe(item)
    if _is_mdtraj(item):
        times = None if item.time.dtype.kind in "iu" else item.time  # Without times, it counts the frames.
        return ArrayFrames("the Trajectory", item.xyz, item.unitcell_vectors, times)
    positions = np.asarray(strip_units(item, "positions", "nanometer"))
    if positions.dtype.kind not in "fiu":
        raise TypeError(f"expected a file, a Universe, a Trajectory or positions, not {type(item).__name__}")
    if positions.ndim not in (2, 3) or positions.shape[-1] != 3 or positions.size == 0:
        raise ValueError(f"positions must have the shape (frames, atoms, 3) or (atoms, 3), not {positions.shape}")
    frames = ArrayFrames("the array", positions[np.newaxis] if positions.ndim == 2 else positions)
    check_nanometers(item, frames.first().positions)
    return frames


class ArrayFrames(FrameFile):
    """In nm. A frame is copied only when it is read, so the array may be mapped from a file."""

    is_on_disk = False

    def __init__(self, name: str, positions: Any, boxes: Any = None, times: Any = None) -> None:
        self.path, self._positions, self._boxes, self._times = name, positions, boxes, times
        self.num_frames, self.num_atoms = positions.shape[:2]

    def read(self, indices: range) -> Iterator[Frame]:
        for index in indices:
            positions = np.array(self._positions[index], dtype=np.float64, order="C")
            yield Frame(positions, None) if self._boxes is None else Frame.in_cell(positions, self._boxes[index])

    def times(self) -> Array | None:
        return None if self._times is None else np.array(self._times, dtype=np.float64)


class UniverseFrames(FrameFile):
    """With the trajectory's transformations. It is left at the frame at which it was found."""

    is_on_disk = False

    def __init__(self, atoms: Any) -> None:
        self.path = "the Universe"
        self._reader = atoms.universe.trajectory
        self._atoms = slice(None) if atoms is atoms.universe.atoms else atoms.indices
        self.num_atoms, self.num_frames = len(atoms), len(self._reader)

    def read(self, indices: range) -> Iterator[Frame]:
        current = self._reader.ts.copy()
        try:
            for index in indices:
                frame = read_step(self.path, self._reader if self.num_frames > 1 else [current], index)
                yield frame._replace(positions=frame.positions[self._atoms])
        finally:
            self._restore(current)

    def times(self) -> Array | None:
        """MDAnalysis trusts the step of any DCD file, unless the user has given another."""
        if getattr(self._reader, "format", None) == "DCD":
            file = DcdFrames(self._reader.filename)
            if np.isclose(self._reader.dt, file.stated_interval) and file.times() is None:
                return None
        return self._times

    def clock(self) -> Array | None:
        return None  # Reading every frame's time would take a pass of its own.

    @functools.cached_property
    def _times(self) -> Array:
        current = self._reader.ts.copy()
        times = np.array([step.time for step in self._reader] if self.num_frames > 1 else [current.time])
        self._restore(current)
        return times

    def _restore(self, step: Any) -> None:
        if self.num_frames > 1:
            self._reader[step.frame]


def _frames_of_universe(item: Any) -> FrameFile:
    universe = item.universe
    if not hasattr(universe, "trajectory"):
        raise ValueError("the Universe has no coordinates; load a trajectory into it")
    reader = universe.trajectory
    form = getattr(reader, "format", None)
    if form in _OWN_READERS and not reader.transformations and len(item.atoms) == reader.n_atoms:
        file = _OWN_READERS[form](reader.filename)
        last = file.num_frames - 1
        if form == "TPR" or next(file.read(range(last, last + 1))).turn is not None:
            return file
    return UniverseFrames(item.atoms)
