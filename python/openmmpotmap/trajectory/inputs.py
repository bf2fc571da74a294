"""The input side of a pass over frames, whichever Force is fed: the structure, the frames used, the boundary."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.trajectory import memory
from openmmpotmap.trajectory._libraries import is_path, warn
from openmmpotmap.trajectory.atoms import Structure
from openmmpotmap.trajectory.choice import choose_frames, read_times
from openmmpotmap.trajectory.frames import Frame, FrameFile, Indices, Trajectory
from openmmpotmap.trajectory.kinds import extension_of
from openmmpotmap.trajectory.molecules import Molecule, find_molecules, make_whole
from openmmpotmap.trajectory.options import InputOptions
from openmmpotmap.trajectory.overlap import count_clashes
from openmmpotmap.trajectory.readers import open_frames
from openmmpotmap.trajectory.systems import assign_charges
from openmmpotmap.trajectory.text_readers import PqrFrames
from openmmpotmap.trajectory.topologies import read_structure
from openmmpotmap.trajectory.weights import find_weights


class Input:
    """Creating it opens and checks every file, and reads a few frames."""

    def __init__(self, structure: Any, trajectories: Sequence[Any], options: InputOptions) -> None:
        self.options = options
        structure, *others = _flatten(structure, trajectories)
        self._has_own_charges = options.charges is None and options.system is None and options.forcefield is None
        self.structure = atoms = open_structure(structure, options.structure_format, self._has_own_charges)
        charge_rows = assign_charges(atoms, options)
        files = [open_coordinates(item, atoms, options.format) for item in others] or [atoms.open_frames()]
        for file in files:
            self._check_file(file)
        if options.boxes is not None:
            files = memory.with_boxes(files, options.boxes)
        if charge_rows is not None:
            files = memory.with_charges(files, charge_rows)
        self._takes_frames_charges = self._has_own_charges or charge_rows is not None
        self.trajectory = Trajectory(files)
        self.frames: Indices = choose_frames(self.trajectory, options)
        self.weights: Array | None = None
        """Of each frame of `trajectory`, if any were given."""
        if options.weights is not None:
            self.weights = find_weights(options.weights, len(self.trajectory), self.frames)
        self.group = atoms.group
        """The atoms of an AtomGroup that was given as the structure."""

        # A trajectory that was fitted to its first frame is turned in the others only.
        ends = dict.fromkeys(self.frames[[0, len(self.frames) // 2, -1]].tolist())
        first, *later = ends
        self._stored_first = read_defining_frame(self.trajectory, first)
        self._probed = {first: self._stored_first} | {index: self.trajectory[index] for index in later}
        if self._takes_frames_charges and self._stored_first.charges is not None:
            atoms.charges = self._stored_first.charges
        if charge_rows is None:
            atoms.check_charges()
        self._adjust: Callable[[Array, Array | None], Array] | None = None
        self.is_periodic = self._choose_boundary()
        if atoms.solver and options.forcefield and self.is_periodic and self._stored_first.box is not None:
            atoms.solver.make_periodic(self._stored_first.box)
        self.first = self.prepare(self._stored_first, self.frames[0])
        """The first frame used. It has a box only if the boundary is periodic."""
        self.prepare(self._probed[self.frames[-1]], self.frames[-1])
        if self.is_periodic:
            self._check_cell()

    @property
    def is_turned(self) -> bool:
        """Whether frames are rotated, away from the file's axes, to suit OpenMM's boxes."""
        return self.is_periodic and any(frame.turn is not None for frame in self._probed.values())

    @functools.cached_property
    def times(self) -> Array | None:
        """Of the frames used, in ps."""
        times = read_times(self.trajectory)
        return None if times is None else times[self.frames]

    @functools.cached_property
    def bonds(self) -> Indices:
        """Pairs of atoms. Of a file without bonds, only pairs that join each molecule."""
        return self.structure.find_bonds(self._stored_first)

    @functools.cached_property
    def molecules(self) -> list[Molecule]:
        return find_molecules(self.structure.num_atoms, self.bonds)

    @functools.cached_property
    def topology(self) -> Any:
        """An `openmm.app.Topology`."""
        return self.structure.labels.to_topology(self.bonds, self.first.box)

    @property
    def whole_first(self) -> Frame:
        """`first` with every molecule in one piece."""
        positions, box = self._stored_first.positions.copy(), self._stored_first.box
        if box is not None:
            for molecule in self.molecules:
                make_whole(positions, box, molecule)
        return self.prepare(self._stored_first._replace(positions=positions), self.frames[0])

    def select(self, selection: Any) -> list[int]:
        """The atoms of MDAnalysis's text, in the first frame used, or of indices, a mask or an AtomGroup."""
        return self.structure.select(selection, self.first)

    def open_boundary(self, adjust: Callable[[Array, Array | None], Array] | None = None) -> None:
        """Drop the boxes from now on. `adjust` first gets each frame's positions and box, say to join a solute."""
        self.is_periodic, self._adjust = False, adjust
        self.first = self.prepare(self._stored_first, self.frames[0])

    def prepare(self, frame: Frame, index: int) -> Frame:
        """A frame of `trajectory` as the Force gets it."""
        charges = frame.charges if self._takes_frames_charges else None
        if (solver := self.structure.solver) is not None:
            solver.check(frame, self.trajectory.describe(index))
            if self.is_periodic or solver.is_periodic:
                frame = frame._replace(positions=solver.joined(frame.positions, frame.box))
        if not self.is_periodic:
            if self._adjust is not None:
                frame = frame._replace(positions=self._adjust(frame.positions, frame.box))
            return Frame(frame.as_stored(), None, None, charges)
        if frame.box is None:
            raise ValueError(
                f"{self.trajectory.describe(index)}: there is no box, which a periodic boundary needs; "
                "give `boxes`, or make `boundary` open"
            )
        if frame.turn is not None and not self.is_turned:
            raise ValueError(f"{self.trajectory.describe(index)}: the cell is rotated, unlike that of the other frames")
        return frame._replace(charges=charges)

    def _check_file(self, file: FrameFile) -> None:
        atoms = self.structure
        check_atoms(file, atoms)
        has_charges = self._has_own_charges and len(atoms.charges) > 0
        if has_charges and isinstance(file, PqrFrames) and abs(file.atoms.charges() - atoms.charges).max() > 0.01:
            warn(f"{file.path}: its charges differ from those of {atoms.path}, which are the ones used")

    def _choose_boundary(self) -> bool:
        atoms, asked = self.structure, self.options.boundary
        has_box = self._stored_first.box is not None
        is_periodic = has_box if atoms.is_periodic is None else atoms.is_periodic
        if asked == "open" and is_periodic:
            warn("the input is periodic, but an open boundary counts each atom only where it is stored")
        if asked == "auto" and not has_box and atoms.is_periodic is None and (cell := atoms.find_cell()) is not None:
            numbers = " ".join(f"{number:.7g}" for number in cell)
            warn(
                f"{self.trajectory.describe(self.frames[0])} has no box, so the boundary is open, though {atoms.path} "
                f"has one ({numbers}, in Å and degrees); give `boxes` for a periodic boundary"
            )
        return is_periodic if asked == "auto" else asked == "periodic"

    def _check_cell(self) -> None:
        for index in dict.fromkeys(self.frames[[-1, 0]].tolist()):
            positions, box = self._probed[index]
            if box is not None and np.isfinite(positions).all() and (clashes := count_clashes(positions, box)):
                warn(
                    f"{self.trajectory.describe(index)}: about {clashes} atoms overlap periodic images. Unless the "
                    "system was only just built, the box does not fit the atoms and the result is wrong. If the frames "
                    "were fitted, use the original ones, with `align` for a map; else give the true vectors as `boxes`"
                )
                return


def check_atoms(file: FrameFile, structure: Structure) -> FrameFile:
    if file.num_atoms != structure.num_atoms:
        raise ValueError(f"{file.path} has {file.num_atoms} atoms, but {structure.path} has {structure.num_atoms}")
    return file


def read_defining_frame(trajectory: Trajectory, index: int) -> Frame:
    frame = trajectory[index]
    if not np.isfinite(frame.positions).all():
        raise ValueError(f"{trajectory.describe(index)}: positions are missing or not finite")
    return frame


def open_structure(item: Any, form: str | None = None, needs_charges: bool = False) -> Structure:
    """A file, or an object in memory."""
    return read_structure(os.fspath(item), form, needs_charges) if is_path(item) else memory.to_structure(item)


def open_coordinates(item: Any, structure: Structure, form: str | None = None) -> FrameFile:
    """A file, or an object in memory."""
    if is_path(item):
        return open_frames(os.fspath(item), structure.num_atoms, form, structure.find_cell)
    return memory.to_frames(item)


def _flatten(structure: Any, trajectories: Sequence[Any]) -> list[Any]:
    """The structure, then each source of frames."""

    def is_list(item: Any) -> bool:
        return isinstance(item, list | tuple) and all(is_path(part) or memory.has_frames(part) for part in item)

    if any(is_list(item) and not item for item in (structure, *trajectories)):
        raise ValueError("a list of files is empty")
    items = [part for item in (structure, *trajectories) for part in (item if is_list(item) else [item])]
    # In a list of snapshots of one kind, the first is a frame like the others.
    kinds = {extension_of(os.fspath(part)) if is_path(part) else None for part in items}
    return [items[0], *items] if is_list(structure) and len(kinds) == 1 and len(items) > 1 else items
