"""From files and options to a Force's settings and its first frame."""

import os

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.force import CutoffPotentialMap
from openmmpotmap.map import PotentialMap
from openmmpotmap.trajectory.frames import Frame, FrameFile, Trajectory
from openmmpotmap.trajectory.molecules import Molecule, bring_together, find_molecules, make_whole
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.readers import open_frames
from openmmpotmap.trajectory.structure import Structure


def check_atoms(file: FrameFile, structure: Structure) -> FrameFile:
    if file.num_atoms != structure.num_atoms:
        raise ValueError(f"{file.path} has {file.num_atoms} atoms, but {structure.path} has {structure.num_atoms}")
    return file


def read_defining_frame(trajectory: Trajectory, index: int) -> Frame:
    frame = trajectory[index]
    if not np.isfinite(frame.positions).all():
        raise ValueError(f"{trajectory.describe(index)}: positions are missing or not finite")
    return frame


def configure(
    force: CutoffPotentialMap, options: MapOptions, structure: Structure, first: Frame
) -> tuple[Frame, list[list[int]]]:
    """Apply the boundary and the selections. `first` has a box only if the map is periodic.

    Returns:
        The frame that defines the grid, which is `first` with its solute in one piece, and the molecules that the
        automatic grid depends on.
    """
    force.setBoundary(force.Open if first.box is None else force.Periodic)
    if options.select is not None:
        force.setSourceParticles(structure.select(options.select, first))
    if options.center is not None:
        force.setCentering(structure.select(options.center, first), options.center_axes or "xyz")
    if options.align is not None:
        return first, [molecule.atoms for molecule in _align(force, options, structure, first)]
    if first.box is None or force.getGrid() is not None or force.getGridCenter() is not None:
        return first, []
    largest = max(_molecules(structure, first), key=lambda molecule: len(molecule.atoms))
    positions = first.positions.copy()
    make_whole(positions, first.box, largest)
    return Frame(positions, first.box), [largest.atoms]


def _molecules(structure: Structure, frame: Frame) -> list[Molecule]:
    return find_molecules(structure.num_atoms, structure.find_bonds(frame))


def _align(force: CutoffPotentialMap, options: MapOptions, structure: Structure, first: Frame) -> list[Molecule]:
    """Set the alignment, and return the molecules that hold fitted atoms."""
    reference = first
    if options.reference is not None:
        file = check_atoms(open_frames(os.fspath(options.reference), structure.num_atoms), structure)
        reference = read_defining_frame(Trajectory([file]), 0)
    fitted = structure.select(str(options.align), reference)
    chosen = set(fitted)
    molecules = [molecule for molecule in _molecules(structure, reference) if not chosen.isdisjoint(molecule.atoms)]
    positions = reference.positions.copy()
    if first.box is not None and reference.box is not None:
        for molecule in molecules:
            make_whole(positions, reference.box, molecule)
        bring_together(positions, reference.box, molecules)
    force.setAlignment(fitted, positions)
    return molecules


def copy_grid(force: CutoffPotentialMap, options: MapOptions, box: Array | None) -> dict[str, str]:
    """Apply `like`, and return the entries of that map's settings that this map then shares."""
    if options.like is None:
        return {}
    like = options.like if isinstance(options.like, PotentialMap) else PotentialMap.load(options.like, units="kT/e")
    nx, ny, nz = size = like.values.shape
    stretch = np.ones(3)
    if like.is_cell and box is not None and options.align is None:
        # Bricks match in steps, so each length is carried from the other map's mean box to this first one.
        stretch = np.diag(box) / size / like.spacing
        force.setGridSize(nx, ny, nz)
        force.setGridCenter((like.origin + like.spacing * size / 2) * stretch)
    else:
        force.setGrid(like.origin, like.spacing, nx, ny, nz)
    if options.center is not None and options.center_target is None and like.centering_target is not None:
        force.setCenteringTarget(like.centering_target * stretch)
        return {key: text for key, text in like.settings.items() if key == "setCenteringTarget"}
    return {}
