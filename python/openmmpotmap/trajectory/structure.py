"""A public import path, with the calls of release 0.1. The package itself uses `atoms` and `topologies`."""

from collections.abc import Callable
from typing import Any

from openmmpotmap._types import Array
from openmmpotmap.trajectory import atoms, topologies
from openmmpotmap.trajectory.frames import Frame, FrameFile, Indices
from openmmpotmap.trajectory.labels import Labels
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.systems import assign_charges


class Structure(atoms.Structure):
    """One whose bonds and names come from the caller's functions."""

    def __init__(
        self,
        path: str,
        num_atoms: int,
        charges: Array,
        find_bonds: Callable[[Frame], Indices],
        open_frames: Callable[[], FrameFile],
        create_universe: Callable[[], Any],
        is_periodic: bool | None = None,
    ) -> None:
        super().__init__(path, num_atoms, charges, lambda: Labels.from_atoms(self._universe.atoms), open_frames)
        self.create_universe, self.is_periodic = create_universe, is_periodic
        self._find_bonds = find_bonds

    def find_bonds(self, frame: Frame) -> Indices:
        return self._find_bonds(frame)


def read_structure(path: str, options: MapOptions) -> Structure:
    """Read a structure, with the charges of the force field or System in `options` if there is one."""
    read = topologies.read_structure(path, options.structure_format)
    assign_charges(read, options)
    read.check_charges()
    parts = read.charges, read.find_bonds, read.open_frames, lambda: read._universe, read.is_periodic
    return Structure(path, read.num_atoms, *parts)
