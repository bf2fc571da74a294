"""A structure: atoms with their charges, and selections among them, wherever they came from."""

import fnmatch
import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt
from openmm.unit import dalton

from openmmpotmap._libraries import attempt, mdanalysis
from openmmpotmap._types import Array, Indices
from openmmpotmap.messages import Message
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.elements import Texts
from openmmpotmap.molecules.joining import guess_links
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.libraries import to_cell
from openmmpotmap.units import ANGSTROMS_PER_NM

MISNAMED = Message("if its name misleads, give {structure_format}")


def slab_doubt(evidence: str) -> Message:
    advice = Message("if it has no net dipole, images do no harm: make {boundary} periodic")
    return Message(
        "the run was not periodic along every axis ({}), and such a slab cannot be summed; {}", evidence, advice
    )


@dataclass(frozen=True)
class Conditions:
    """What a structure's file or System says about its run, which holds for the frames of other files too."""

    dielectric: float | None = None
    applied_field: Array | None = None
    """In kJ/mol/nm/e; NaN unless it is uniform and constant."""
    has_implicit_solvent: bool = False
    is_open: bool = False
    box_doubt: str = ""
    """As for a FrameFile."""
    crystal: Array | None = None
    """The vectors of a cell that has symmetry, which is no periodic box."""
    may_be_rounded: bool = False
    """Whether some programs write the format's charges with too few digits."""
    pair_style: str | None = None
    """Of a file of LAMMPS, where it may be empty."""
    time_unit: float | None = None
    """That of LAMMPS, in ps."""


@dataclass
class Structure:
    """The parts that are slow to make, or need MDAnalysis, are functions, since many runs do without them."""

    path: str
    """Or words for an object in memory."""
    num_atoms: int
    charges: Array
    """Empty if the file has none."""
    find_atoms: Callable[[], Atoms]
    open_frames: Callable[[], FrameFile] | None = None
    """Where it has coordinates of its own."""
    create_universe: Callable[[], Any] | None = None
    """Where a selection can ask for more than the atoms' names."""
    create_file_universe: Callable[[], Any] | None = None
    """With the file's own names, where OpenMM replaced them by its standard ones."""
    stated_cell: Array | None = None
    """Three sides in Å and three angles in degrees, if the file states a box apart from its frames."""
    topology: Any = None
    """OpenMM's, where a force field can be applied to it."""
    group: list[int] | None = None
    """The atoms of an AtomGroup that was given as the structure."""
    conditions: Conditions = Conditions()
    hosts: Indices | None = None
    """The atom that each particle is a part of, where a System tells."""
    account: dict[str, str] = field(default_factory=dict)
    """By heading, what was done to the file without the user's asking, such as where its charges are from."""
    is_one_molecule: bool = False
    """Whether all that it holds belongs to the molecule, as in a deposited structure that has been completed."""

    @functools.cached_property
    def atoms(self) -> Atoms:
        return self.find_atoms()

    @functools.cached_property
    def _universe(self) -> Any:
        universe = to_universe(self.atoms) if self.create_universe is None else self.create_universe()
        if len(self.charges):
            universe.add_TopologyAttr("charges", self.charges)
        return universe

    @functools.cached_property
    def _file_universe(self) -> Any:
        return None if self.create_file_universe is None else self.create_file_universe()

    def atoms_as_named(self) -> Atoms:
        """With the file's own names, where OpenMM replaced them."""
        return self.atoms if self._file_universe is None else from_universe("", self._file_universe, None).atoms

    def own_frames(self) -> FrameFile:
        if self.open_frames is None:
            raise ValueError(f"{self.path}: a topology needs coordinates; name a trajectory after it")
        return self.open_frames()

    def find_cell(self) -> Array | None:
        """The stated cell, or else that of the structure's own first frame."""
        if self.stated_cell is not None:
            return self.stated_cell
        try:
            box = self.own_frames().first().box
        except ValueError:  # The frames in use come from another file.
            return None
        return None if box is None else to_cell(list(box))

    def atoms_in(self, frame: Frame) -> Atoms:
        """The atoms; where the file states no bonds, with pairs that join each molecule of `frame`."""
        atoms = self.atoms
        return atoms if len(atoms.bonds) else replace(atoms, bonds=guess_links(atoms, frame.positions, frame.box))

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
            columns = (getattr(universe.atoms, name, ()) for name in ("names", "resnames", "segids"))
            return any(fnmatch.filter(set(column), word) for column in columns)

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


def from_universe(
    path: str, universe: Any, open_frames: Callable[[], FrameFile] | None, masses: Array | None = None
) -> Structure:
    """From MDAnalysis. Selections load their frame into `universe`. Its own masses may be mere guesses."""
    group = universe.atoms

    def first_of(*attributes: str) -> Texts:
        columns = (np.array(getattr(group, name), dtype=str) for name in attributes if hasattr(group, name))
        return next((column for column in columns if (column != "").any()), np.full(len(group), ""))

    def find_atoms() -> Atoms:
        residues = first_of("resnames"), first_of("resids"), first_of("chainIDs", "segids"), first_of("icodes")
        bonds = getattr(getattr(universe._topology, "bonds", None), "values", [])  # `bonds` builds an object for each.
        radii = group.radii / ANGSTROMS_PER_NM if hasattr(group, "radii") else None
        elements = first_of("elements").tolist()
        return Atoms.from_columns(first_of("names", "types"), residues, elements, bonds, radii, masses)

    charges = np.array(getattr(group, "charges", []), dtype=np.float64)
    return Structure(path, len(group), charges, find_atoms, open_frames, lambda: universe)


def from_parser(
    path: str, parse: Callable[[], Any], open_frames: Callable[[], FrameFile] | None, remedy: str = MISNAMED
) -> Structure:
    """`parse` gives MDAnalysis's topology."""
    library = mdanalysis()
    universe = attempt(path, "read a structure", lambda: library.Universe(parse(), to_guess=()), remedy)
    masses = np.nan_to_num(np.array(getattr(universe.atoms, "masses", [1.0]), dtype=np.float64))
    return from_universe(path, universe, open_frames, None if np.all(masses == 1) else masses)  # 1 stands for unknown.


def from_topology(path: str, topology: Any, open_frames: Callable[[], FrameFile] | None) -> Structure:
    """From OpenMM's Topology, which has no charges."""
    find_atoms = functools.cache(lambda: Atoms.from_topology(topology))

    def create_universe() -> Any:
        masses = [atom.element.mass.value_in_unit(dalton) if atom.element else 0 for atom in topology.atoms()]
        serials = to_numbers(str(atom.id) for atom in topology.atoms())
        return to_universe(find_atoms(), ids=serials, masses=masses, bonds=find_atoms().bonds)

    cell = to_cell(topology.getPeriodicBoxVectors())
    cell = None if cell is None or max(cell[:3]) <= 1 else cell  # 1 Å means no box.
    count = topology.getNumAtoms()
    return Structure(path, count, np.empty(0), find_atoms, open_frames, create_universe, None, cell, topology)


def to_universe(atoms: Atoms, blank_segment: str = "", **more: npt.ArrayLike) -> Any:
    """An MDAnalysis Universe to make selections in. Chains are its segments too. `more` adds or replaces fields."""
    names, numbers, chains, codes = zip(*atoms.residues, strict=True)
    segments, segment_indices = np.unique([chain or blank_segment for chain in chains], return_inverse=True)
    universe = mdanalysis().Universe.empty(
        len(atoms), len(names), len(segments), atom_resindex=atoms.residue_indices, residue_segindex=segment_indices
    )
    fields = {
        "names": atoms.names,
        "chainIDs": np.take(chains, atoms.residue_indices),
        "resnames": names,
        "resids": to_numbers(numbers),
        "resnums": to_numbers(numbers),
        "icodes": codes,
        "segids": segments,
        "elements": atoms.elements,
        "types": np.char.upper(atoms.elements),
        "ids": np.arange(len(atoms)) + 1,
    }
    for attribute, values in (fields | more).items():
        rows = np.asarray(values).tolist()
        universe.add_TopologyAttr(attribute, list(map(tuple, rows)) if attribute == "bonds" else rows)
    return universe


def to_numbers(texts: Iterable[str]) -> list[int]:
    """A number that overflowed its columns can be anything, and is 0 here."""
    return [int(text) if text.removeprefix("-").isdecimal() else 0 for text in texts]
