"""A structure: the atoms' charges, bonds and names, wherever they came from."""

import fnmatch
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from openmm.unit import dalton

from openmmpotmap._types import Array
from openmmpotmap.trajectory._libraries import attempt, mdanalysis
from openmmpotmap.trajectory.frames import Frame, FrameFile, Indices
from openmmpotmap.trajectory.labels import Labels, to_numbers
from openmmpotmap.trajectory.solver import Solver
from openmmpotmap.units import ANGSTROMS_PER_NM


@dataclass
class Structure:
    """The parts that are slow to make, or need MDAnalysis, are functions, since many runs do without them."""

    path: str
    """Or words for an object in memory."""
    num_atoms: int
    charges: Array
    """Empty if the file has none."""
    find_labels: Callable[[], Labels]
    open_frames: Callable[[], FrameFile]
    stated_bonds: Callable[[], Indices] | None = None
    create_universe: Callable[[], Any] | None = None
    """Where a selection can ask for more than the labels."""
    create_file_universe: Callable[[], Any] | None = None
    """With the file's own names, where OpenMM replaced them by its standard ones."""
    find_cell: Callable[[], Array | None] = lambda: None
    """Three sides in Å and three angles in degrees, if the file states a box."""
    find_topology: Callable[[], Any] | None = None
    """OpenMM's, where a force field can be applied to it."""
    radii: Array | None = None
    """In nm."""
    group: list[int] | None = None
    is_periodic: bool | None = None
    """Known only from a System."""
    solver: Solver | None = None
    """With one, `charges` are only the fixed part of the sources."""

    @functools.cached_property
    def labels(self) -> Labels:
        return self.find_labels()

    @functools.cached_property
    def _universe(self) -> Any:
        universe = self.labels.to_universe() if self.create_universe is None else self.create_universe()
        if len(self.charges):
            universe.add_TopologyAttr("charges", self.charges)
        return universe

    @functools.cached_property
    def _file_universe(self) -> Any:
        return None if self.create_file_universe is None else self.create_file_universe()

    def check_charges(self) -> None:
        if len(self.charges) == 0:
            raise ValueError(
                f"{self.path}: the structure has no charges; use a PQR, prmtop, PSF, TPR or LAMMPS file that has them, "
                "or give `system`"
            )
        if not self.charges.any() and self.solver is None:
            raise ValueError(f"{self.path}: the structure has no charges: all are 0")

    def find_bonds(self, frame: Frame) -> Indices:
        """Where the file states none, pairs that join each molecule of `frame`."""
        bonds = to_pairs([]) if self.stated_bonds is None else self.stated_bonds()
        return bonds if len(bonds) else self.labels.guess_bonds(frame)

    def select(self, selection: Any, frame: Frame) -> list[int]:
        """The atoms of an MDAnalysis selection, with distances measured in `frame`; or of indices or a mask."""
        if not isinstance(selection, str):
            return self._check_indices(np.asarray(getattr(selection, "indices", selection)))
        universe = self._universe_for(selection)
        if frame.turn is not None and re.search(r"\b(prop|point)\b", selection):
            frame = Frame(frame.as_stored(), None)
        cell = None if frame.box is None else mdanalysis().lib.mdamath.triclinic_box(*frame.box * ANGSTROMS_PER_NM)
        universe.load_new(frame.positions * ANGSTROMS_PER_NM, dimensions=cell)
        atoms = attempt(self.path, f"select '{selection}'", lambda: universe.select_atoms(selection))
        if len(atoms) == 0:
            raise ValueError(f"{self.path}: the selection '{selection}' is empty")
        return list(atoms.indices.tolist())

    def _universe_for(self, selection: str) -> Any:
        """The file's own names serve a selection that has one which OpenMM replaced or dropped."""
        if self._file_universe is None:
            return self._universe

        def knows(universe: Any, word: str) -> bool:
            fields = (getattr(universe.atoms, field, ()) for field in ("names", "resnames", "segids"))
            return any(fnmatch.filter(set(field), word) for field in fields)

        words = set(re.findall(r"[^\s()]+", selection))
        is_own = not words.isdisjoint(("tempfactor", "occupancy", "altloc", "altLoc", "record_type")) or any(
            knows(self._file_universe, word) and not knows(self._universe, word) for word in words
        )
        return self._file_universe if is_own else self._universe

    def _check_indices(self, indices: Any) -> list[int]:
        if indices.dtype == bool and indices.shape == (self.num_atoms,):
            indices = np.flatnonzero(indices)
        if indices.size == 0:
            raise ValueError(f"{self.path}: a selection is empty")
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise ValueError(f"a selection must be text, atom indices, or {self.num_atoms} booleans")
        if indices.min() < 0 or indices.max() >= self.num_atoms:
            wrong = indices.min() if indices.min() < 0 else indices.max()
            raise ValueError(
                f"a selection has the index {wrong}, but those of {self.path} are 0 to {self.num_atoms - 1}"
            )
        return list(indices.tolist())


def to_pairs(pairs: Any) -> Indices:
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)


def from_universe(path: str, universe: Any, open_frames: Callable[[], FrameFile]) -> Structure:
    """Selections load their frame into `universe`."""
    return Structure(
        path,
        len(universe.atoms),
        np.array(getattr(universe.atoms, "charges", []), dtype=np.float64),
        lambda: Labels.from_atoms(universe.atoms),
        open_frames,
        # Universe.bonds would build an object for each.
        stated_bonds=lambda: to_pairs(getattr(getattr(universe._topology, "bonds", None), "values", [])),
        create_universe=lambda: universe,
        radii=universe.atoms.radii / ANGSTROMS_PER_NM if hasattr(universe.atoms, "radii") else None,
    )


def from_topology(path: str, topology: Any, open_frames: Callable[[], FrameFile]) -> Structure:
    """From OpenMM's Topology, which has no charges."""

    def bonds() -> Indices:
        return to_pairs([(first.index, second.index) for first, second in topology.bonds()])

    def create_universe() -> Any:
        masses = [atom.element.mass.value_in_unit(dalton) if atom.element else 0 for atom in topology.atoms()]
        serials = to_numbers(str(atom.id) for atom in topology.atoms())
        return structure.labels.to_universe(ids=serials, masses=masses, bonds=bonds())

    structure = Structure(
        path,
        topology.getNumAtoms(),
        np.empty(0),
        lambda: Labels.from_topology(topology),
        open_frames,
        bonds,
        create_universe,
        find_topology=lambda: topology,
    )
    return structure
