"""The positions that an alignment fits to."""

import os
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.trajectory._libraries import is_path, warn
from openmmpotmap.trajectory.atoms import Structure
from openmmpotmap.trajectory.frames import Frame, FrameFile, Indices, Trajectory
from openmmpotmap.trajectory.inputs import Input, open_coordinates, open_structure, read_defining_frame
from openmmpotmap.trajectory.kinds import coordinate_format, names_atoms
from openmmpotmap.trajectory.labels import Labels
from openmmpotmap.trajectory.molecules import Molecule, bring_together, find_molecules, make_whole

# In nm. One protein's conformations differ by less; atoms that were paired wrongly differ by more.
_POOR_FIT = 0.8


def find_reference(source: Input, selection: Any, reference: Any) -> tuple[list[int], Array]:
    """The fitted atoms, and a position for every atom, in the reference's own axes.

    A reference with other atoms gives the fitted ones. The rest, which shape the automatic grid, are those of the first
    frame, fitted to it.
    """
    atoms = source.structure
    if reference is None:
        fitted = source.select(selection)
        return fitted, _in_one_piece(source.first, source.molecules, fitted)

    has_names = names_atoms(os.fspath(reference)) if is_path(reference) else hasattr(reference, "atoms")
    file = _open(reference, atoms, has_names)
    frame = read_defining_frame(Trajectory([file]), 0)
    if not source.is_periodic:
        frame = Frame(frame.as_stored(), None)
    other = open_structure(reference) if has_names and file.num_atoms != atoms.num_atoms else None
    if file.num_atoms == atoms.num_atoms:
        fitted = atoms.select(selection, frame)
        same = _in_one_piece(frame, _molecules(atoms.find_bonds(frame), frame), fitted)
        if not (has_names and isinstance(selection, str)):
            return fitted, same
        # As many atoms by chance: a mutant, or the same atoms in another order.
        own = _in_one_piece(source.first, source.molecules, fitted)
        if _fit(own, fitted, same[fitted])[1] < _POOR_FIT / 8 or not _has_other_names(reference, atoms, fitted):
            return fitted, same
        other = open_structure(reference)

    fitted = source.select(selection)
    target = _match(atoms.labels, fitted, other, file, frame, selection)
    positions, deviation = _fit(_in_one_piece(source.first, source.molecules, fitted), fitted, target)
    if deviation > _POOR_FIT:
        warn(f"{file.path}: the first frame is {deviation * 10:.1f} Å RMSD from it; are the atoms of `align` the same?")
    positions[fitted] = target
    return fitted, positions


def _open(reference: Any, atoms: Structure, has_names: bool) -> FrameFile:
    if has_names and is_path(reference) and coordinate_format(os.fspath(reference)) == "PDB":
        file = open_coordinates(reference, atoms)
        # Alternate locations are atoms to a reader of coordinates, but not to a reader of structures.
        return file if file.num_atoms == atoms.num_atoms else open_structure(reference).open_frames()
    return open_coordinates(reference, atoms)


def _has_other_names(reference: Any, atoms: Structure, fitted: list[int]) -> bool:
    """Programs differ in their names of hydrogens and residues, but not in a name's first letter."""
    mine, theirs = (labels.names[fitted] for labels in (atoms.labels, open_structure(reference).labels))
    return any(a.lstrip("0123456789")[:1] != b.lstrip("0123456789")[:1] for a, b in zip(mine, theirs, strict=True))


def _match(
    labels: Labels, fitted: list[int], other: Structure | None, file: FrameFile, frame: Frame, selection: Any
) -> Array:
    """The reference's positions of the fitted atoms, in their order."""
    if other is not None and isinstance(selection, str):
        chosen = other.select(selection, frame)
        chosen = chosen if other.group is None else sorted(set(chosen).intersection(other.group))
    else:
        chosen = list(range(file.num_atoms)) if other is None or other.group is None else other.group
    if len(chosen) != len(fitted):
        raise ValueError(
            f"{file.path} has {len(chosen)} atoms to fit, but `align` has {len(fitted)} in the trajectory; the "
            "reference needs all the atoms, or names from which the selection takes as many, such as 'name CA'"
        )
    if other is None:
        return frame.as_stored()
    positions = _in_one_piece(frame, _molecules(other.find_bonds(frame), frame), chosen)
    # Programs order the atoms of a residue differently.
    mine, theirs = _keys(labels, fitted), _keys(other.labels, chosen)
    if sorted(mine) == sorted(theirs) and len(set(mine)) == len(mine):
        place = dict(zip(theirs, chosen, strict=True))
        chosen = [place[key] for key in mine]
    return positions[chosen]


def _keys(labels: Labels, atoms: list[int]) -> list[tuple[int, str]]:
    ranks = np.unique(labels.residue_indices()[atoms], return_inverse=True)[1]
    return list(zip(ranks.tolist(), labels.names[atoms].tolist(), strict=True))


def _molecules(bonds: Indices, frame: Frame) -> list[Molecule]:
    return [] if frame.box is None else find_molecules(len(frame.positions), bonds)


def _in_one_piece(frame: Frame, molecules: list[Molecule], fitted: list[int]) -> Array:
    positions = frame.positions.copy()
    if frame.box is not None:
        chosen = set(fitted)
        holding = [molecule for molecule in molecules if not chosen.isdisjoint(molecule.atoms)]
        for molecule in holding:
            make_whole(positions, frame.box, molecule)
        bring_together(positions, frame.box, holding)
    return frame._replace(positions=positions).as_stored()


def _fit(positions: Array, fitted: list[int], target: Array) -> tuple[Array, float]:
    """All the positions after the best rigid fit of some to `target`, and the RMSD of those."""
    centered = positions - positions[fitted].mean(axis=0)
    left, _, right = np.linalg.svd(centered[fitted].T @ (target - target.mean(axis=0)))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    moved = centered @ left @ right + target.mean(axis=0)
    return moved, float(np.sqrt(((moved[fitted] - target) ** 2).sum(axis=1).mean()))
