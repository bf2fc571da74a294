"""The positions that an alignment fits to."""

import os
import warnings
from typing import Any

import numpy as np

from openmmpotmap._files import is_path
from openmmpotmap._types import Array
from openmmpotmap.inputs.source import Input, read_defining_frame
from openmmpotmap.messages import Message, refusal, warn
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.joining import Joiner
from openmmpotmap.readers.frames import Frame, FrameFile, Trajectory
from openmmpotmap.readers.openmm_files import PdbFrames
from openmmpotmap.readers.registry import identify, open_frames, open_structure
from openmmpotmap.readers.structure import Structure

# In nm. One protein's conformations differ by less; atoms that were paired wrongly differ by more.
_POOR_FIT = 0.8


def find_reference(source: Input, selection: Any, reference: Any) -> tuple[list[int], Array]:
    """The fitted atoms, and a position for every atom, in the reference's own axes.

    A reference with other atoms gives the fitted ones. The rest, which shape the automatic grid, are those of the first
    frame, fitted to it.
    """
    structure = source.structure
    if reference is None:
        fitted = source.select(selection)
        return fitted, _in_one_piece(source.first, fitted, structure)

    form = identify(os.fspath(reference)) if is_path(reference) else None
    has_names = hasattr(reference, "atoms") if form is None else bool(form.read_structure and form.has_names)
    file = _open(reference, structure)
    frame = read_defining_frame(Trajectory([file]), 0)
    if not source.is_periodic:
        frame = Frame(frame.as_stored(), None)
    other = open_structure(reference) if has_names and file.num_atoms != structure.num_atoms else None
    if file.num_atoms == structure.num_atoms:
        fitted = structure.select(selection, frame)
        same = _in_one_piece(frame, fitted, structure)
        if not (has_names and isinstance(selection, str)):
            return fitted, same
        # As many atoms by chance: a mutant, or the same atoms in another order.
        own = _in_one_piece(source.first, fitted, structure)
        if _fit(own, fitted, same[fitted])[1] < _POOR_FIT / 8 or not _has_other_names(reference, structure, fitted):
            return fitted, same
        other = open_structure(reference)

    fitted = source.select(selection)
    target = _match(structure.atoms, fitted, other, file, frame, selection)
    positions, deviation = _fit(_in_one_piece(source.first, fitted, structure), fitted, target)
    if deviation > _POOR_FIT:
        fact = f"{file.path}: the first frame is {deviation * 10:.1f} Å RMSD from it"
        warn(Message("{}; are the atoms of {align} the same?", fact))
    positions[fitted] = target
    return fitted, positions


def _open(reference: Any, structure: Structure) -> FrameFile:
    file = open_frames(reference, structure)
    # Alternate locations are atoms to a reader of coordinates, but not to a reader of structures.
    if isinstance(file, PdbFrames) and file.num_atoms != structure.num_atoms:
        return open_structure(reference).own_frames()
    return file


def _has_other_names(reference: Any, structure: Structure, fitted: list[int]) -> bool:
    """Programs differ in their names of hydrogens and residues, but not in a name's first letter."""
    mine, theirs = (side.names[fitted] for side in (structure.atoms, open_structure(reference).atoms))
    return any(a.lstrip("0123456789")[:1] != b.lstrip("0123456789")[:1] for a, b in zip(mine, theirs, strict=True))


def _match(
    atoms: Atoms, fitted: list[int], other: Structure | None, file: FrameFile, frame: Frame, selection: Any
) -> Array:
    """The reference's positions of the fitted atoms, in their order."""
    if other is not None and isinstance(selection, str):
        chosen = other.select(selection, frame)
        chosen = chosen if other.group is None else sorted(set(chosen).intersection(other.group))
    else:
        chosen = list(range(file.num_atoms)) if other is None or other.group is None else other.group
    if len(chosen) != len(fitted):
        fact = Message(
            "{} has {} atoms to fit, but {align} has {} in the trajectory", file.path, len(chosen), len(fitted)
        )
        need = "all the atoms, or names from which the selection takes as many, such as 'name CA'"
        raise refusal("{}; the reference needs {}", fact, need)
    if other is None:
        return frame.as_stored()
    positions = _in_one_piece(frame, chosen, other)
    # Programs order the atoms of a residue differently.
    mine, theirs = _keys(atoms, fitted), _keys(other.atoms, chosen)
    if sorted(mine) == sorted(theirs) and len(set(mine)) == len(mine):
        place = dict(zip(theirs, chosen, strict=True))
        chosen = [place[key] for key in mine]
    return positions[chosen]


def _keys(atoms: Atoms, chosen: list[int]) -> list[tuple[int, str]]:
    ranks = np.unique(atoms.residue_indices[chosen], return_inverse=True)[1]
    return list(zip(ranks.tolist(), atoms.names[chosen].tolist(), strict=True))


def _in_one_piece(frame: Frame, fitted: list[int], structure: Structure) -> Array:
    """In the file's axes."""
    if frame.box is None:
        return frame.as_stored().copy()
    joiner = Joiner(structure.num_atoms, structure.atoms_in(frame).bonds)
    return frame._replace(positions=joiner.gather(frame.positions, frame.box, fitted)).as_stored()


def _fit(positions: Array, fitted: list[int], target: Array) -> tuple[Array, float]:
    """All the positions after the best rigid fit of some to `target`, and the RMSD of those."""
    from scipy.spatial.transform import Rotation

    centered, center = positions - positions[fitted].mean(axis=0), target.mean(axis=0)
    with warnings.catch_warnings(action="ignore"):  # Of atoms on one line, which the Force refuses.
        rotation, distance = Rotation.align_vectors(target - center, centered[fitted])
    return rotation.apply(centered) + center, float(distance / np.sqrt(len(fitted)))
