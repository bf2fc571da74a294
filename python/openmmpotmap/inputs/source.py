"""The input side of a pass over frames, whichever Force is fed: the structure, the frames used, the boundary."""

import functools
import numbers
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from openmmpotmap._files import is_path
from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.inputs.amending import with_boxes, with_charges
from openmmpotmap.inputs.boundary import check_fit, choose_periodic
from openmmpotmap.inputs.charges import assign_charges
from openmmpotmap.inputs.choice import choose_frames, read_times
from openmmpotmap.inputs.deposited import completed
from openmmpotmap.inputs.four_sites import FourSiteWater
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.weights import find_weights
from openmmpotmap.inputs.wording import describe_input
from openmmpotmap.messages import Message, refusal, warn
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.extras import nearest_hosts, with_extras
from openmmpotmap.molecules.joining import Joiner
from openmmpotmap.molecules.scale import check_box_nanometers
from openmmpotmap.readers import memory
from openmmpotmap.readers.frames import Frame, FrameFile, Trajectory
from openmmpotmap.readers.pqr import PqrFrames, doubt_about, look_rounded
from openmmpotmap.readers.registry import extension_of, open_frames, open_structure


class Input:
    """Creating it opens and checks every file, and reads a few frames."""

    def __init__(self, structure: Any, trajectories: Sequence[Any], options: InputOptions) -> None:
        structure, *others = _flatten(structure, trajectories)
        structure = completed(structure, others, options)
        self._options = options
        self._has_own_charges = options.charges is None and options.system is None and options.forcefield is None
        self.structure = atoms = open_structure(structure, options.structure_format, self._has_own_charges)
        charge_rows, self.solver, is_system_periodic = assign_charges(atoms, options)
        files = stored = [open_frames(item, atoms, options.format) for item in others] or [atoms.own_frames()]
        for file in files:
            self._check_file(file)
        if options.boxes is not None:
            files = with_boxes(files, options.boxes)
        if charge_rows is not None:
            files = with_charges(files, charge_rows)
        self._takes_frames_charges = self._has_own_charges or charge_rows is not None
        self.trajectory = Trajectory(files)
        self.frames: Indices = choose_frames(self.trajectory, options)
        self.weights: Array | None = None
        """Of each frame of `trajectory`, if any were given."""
        if options.weights is not None:
            self.weights = find_weights(options, self.trajectory, self.frames)

        # A trajectory that was fitted to its first frame is turned in the others only.
        ends = dict.fromkeys(self.frames[[0, len(self.frames) // 2, -1]].tolist())
        first, *later = ends
        self._stored_first = read_defining_frame(self.trajectory, first)
        self._probed = {first: self._stored_first} | {index: self.trajectory[index] for index in later}
        if self._takes_frames_charges and self._stored_first.charges is not None:
            atoms.charges = self._stored_first.charges
        if charge_rows is None:
            self._check_charges()
        self._joined: tuple[Joiner, Mask] | None = None
        self.four_site_water = FourSiteWater.find(atoms)
        self.is_periodic = choose_periodic(options, atoms, stored, self.some_frames(), is_system_periodic)
        if options.boxes is not None and self._stored_first.box is not None:
            check_box_nanometers(options.boxes, self._stored_first.positions, self._stored_first.box)
        if self.solver and others:
            self.solver.anchor(atoms, self._stored_first, stored[0].is_on_disk)
        if self.solver and options.forcefield and self.is_periodic and self._stored_first.box is not None:
            self.solver.make_periodic(self._stored_first.box)
        self.first = self.prepare(self._stored_first, self.frames[0])
        """The first frame used. It has a box only if the boundary is periodic."""
        self.prepare(self._probed[self.frames[-1]], self.frames[-1])

    def describe_sources(self) -> str:
        return describe_input(self.structure, self._options, [self.solver.force] if self.solver else [])

    def some_frames(self) -> list[Frame]:
        """The first, the middle and the last of those used, as stored."""
        return list(self._probed.values())

    def check_fit(self) -> None:
        """Refuse a periodic box that does not fit the atoms."""
        if self.is_periodic:
            check_fit({self.trajectory.describe(index): frame for index, frame in self._probed.items()})

    @property
    def is_turned(self) -> bool:
        """Whether frames are rotated, away from the file's axes, to suit OpenMM's boxes."""
        return self.is_periodic and any(frame.turn is not None for frame in self._probed.values())

    @property
    def time_step(self) -> float | None:
        """From one stored frame to the next in ps, if the files have times and those of the frames used are even."""
        if (times := read_times(self.trajectory)) is None or len(self.frames) < 2:
            return None
        elapsed, counts = times[self.frames] - times[self.frames[0]], self.frames - self.frames[0]
        step = float(f"{elapsed[-1] / counts[-1]:.6g}")
        return step if step > 0 and np.allclose(elapsed, step * counts, rtol=1e-5, atol=0.1 * step) else None

    @functools.cached_property
    def atoms(self) -> Atoms:
        """Of a file without bonds, with pairs that join each molecule."""
        return self.structure.atoms_in(self._stored_first)

    @functools.cached_property
    def joiner(self) -> Joiner:
        return Joiner(self.structure.num_atoms, self.atoms.bonds)

    @functools.cached_property
    def hosts(self) -> Indices:
        """For each particle, the atom that it is a part of."""
        known = self.structure.hosts
        return nearest_hosts(self.structure.atoms, *self._stored_first[:2]) if known is None else known

    def select_whole(self, selection: Any) -> list[int]:
        """Like `select`, with each atom's Drude particle and virtual sites."""
        return with_extras(self.select(selection), self.hosts)

    def select(self, selection: Any) -> list[int]:
        """The atoms of MDAnalysis's text, in the first frame used, or of indices, a mask or an AtomGroup."""
        return self.structure.select(selection, self.first)

    def select_pairs(self, pairs: Iterable[Any]) -> list[tuple[int, int]]:
        """Each end is an index, or selects one atom."""

        def one_atom(selection: Any) -> int:
            index = selection if isinstance(selection, numbers.Integral) else getattr(selection, "ix", None)
            chosen = self.select([index] if isinstance(index, numbers.Integral) else selection)
            if len(chosen) != 1:
                atoms = self.structure.atoms
                some = (f"{atoms.residues[atoms.residue_indices[i]].label(True)} {atoms.names[i]}" for i in chosen[:4])
                listed = ", ".join(some) + ", ..." * (len(chosen) > 4)
                raise ValueError(
                    f"each end of a bond must be one atom, but {selection!r:.60} selects {len(chosen)}: {listed}"
                )
            return chosen[0]

        listed = list(pairs)
        for pair in listed:
            if isinstance(pair, str) or not np.iterable(pair) or len(list(pair)) != 2:
                raise refusal("{bonds} must be a list of pairs of atoms, but holds {!r:.60}", pair)
        return [(one_atom(first), one_atom(second)) for first, second in listed]

    def open_boundary(self, joiner: Joiner, solute: Mask) -> None:
        """Drop the boxes from now on, once they have served to join the solute's atoms."""
        self.is_periodic, self._joined = False, (joiner, solute)
        self.first = self.prepare(self._stored_first, self.frames[0])

    def prepare(self, frame: Frame, index: int) -> Frame:
        """A frame of `trajectory` as the Force gets it."""
        charges = frame.charges if self._takes_frames_charges else None
        if self.four_site_water is not None:
            frame = self.four_site_water.at_sites(frame)
        if (solver := self.solver) is not None:
            solver.check(frame, self.trajectory.describe(index))
            if self.is_periodic or solver.is_periodic:
                frame = frame._replace(positions=solver.joined(frame.positions, frame.box))
        if not self.is_periodic:
            if self._joined is not None and frame.box is not None:
                (joiner, solute), positions = self._joined, frame.positions.copy()
                positions[solute] = joiner.join(positions[solute], frame.box)
                frame = frame._replace(positions=positions)
            return Frame(frame.as_stored(), None, None, charges)
        if frame.box is None:
            raise refusal(
                "{}: there is no box, which a periodic boundary needs; give {boxes}, or make {boundary} open",
                self.trajectory.describe(index),
            )
        if frame.turn is not None and not self.is_turned:
            raise ValueError(f"{self.trajectory.describe(index)}: the cell is rotated, unlike that of the other frames")
        return frame._replace(charges=charges)

    def _check_file(self, file: FrameFile) -> None:
        atoms = self.structure
        if file.num_atoms != atoms.num_atoms:
            raise ValueError(f"{file.path} has {file.num_atoms} atoms, but {atoms.path} has {atoms.num_atoms}")
        has_charges = self._has_own_charges and len(atoms.charges) > 0
        if has_charges and isinstance(file, PqrFrames) and abs(file.models.charges() - atoms.charges).max() > 0.01:
            fact = f"{file.path}: its charges differ from those of {atoms.path}"
            raise refusal("{}; give those that count as {charges}, perhaps with a row for each frame", fact)

    def _check_charges(self) -> None:
        atoms = self.structure
        path, charges = atoms.path, atoms.charges
        if len(charges) == 0:
            advice = Message("use a PQR, prmtop, PSF, TPR or LAMMPS file that has them, or give {system}")
            raise refusal("{}: the structure has no charges; {}", path, advice)
        if not charges.any() and self.solver is None:
            raise ValueError(f"{path}: the structure has no charges: all are 0")
        if self._has_own_charges and atoms.conditions.may_be_rounded:
            if look_rounded(charges, lambda: atoms.atoms):
                raise refusal("{}: {}, or give {charges}", path, doubt_about(charges, lambda: atoms.atoms))
            if doubt := doubt_about(charges, lambda: atoms.atoms):
                warn(f"{path}: {doubt}")


def read_defining_frame(trajectory: Trajectory, index: int) -> Frame:
    frame = trajectory[index]
    if not np.isfinite(frame.positions).all():
        raise ValueError(f"{trajectory.describe(index)}: positions are missing or not finite")
    return frame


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
