"""From the input and the options to a map's settings and its first frame."""

import copy
from typing import NamedTuple

import numpy as np
from openmm.unit import nanometer

from openmmpotmap._types import Array
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.trajectory.atoms import Structure
from openmmpotmap.trajectory.frames import Frame
from openmmpotmap.trajectory.inputs import Input
from openmmpotmap.trajectory.inputs import check_atoms as check_atoms
from openmmpotmap.trajectory.inputs import read_defining_frame as read_defining_frame
from openmmpotmap.trajectory.molecules import make_whole
from openmmpotmap.trajectory.options import InputOptions, MapOptions
from openmmpotmap.trajectory.readers import FrameList
from openmmpotmap.trajectory.reference import find_reference

# OpenMM's boxes have one orientation, so a frame with another is turned. Fitting four uncharged particles that turn
# with it takes the map back to the file's axes. In nm; small, so that they fit into any box.
_MARKERS = 0.1 * np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
_SOLUTE_SIZE = 300  # As in the Force: a molecule with more atoms is taken for the solute.


class Layout(NamedTuple):
    """What the Context needs beside the Force."""

    defining: Frame
    """The frame that defines the grid: the first, with its solute in one piece."""
    bonds: list[list[int]]
    keeps_axes: bool = False
    markers: Array | None = None
    """In the file's axes."""

    def translate(self, frame: Frame) -> Frame:
        if self.markers is None:
            return frame
        markers = self.markers if frame.turn is None else self.markers @ frame.turn.T
        charges = None if frame.charges is None else np.append(frame.charges, np.zeros(len(markers)))
        return Frame(np.concatenate([frame.positions, markers]), frame.box, None, charges)


def apply_selections(force: CutoffPotentialMap, options: MapOptions, source: Input) -> Layout:
    """Set what the options select among the atoms."""
    sources = source.group
    if options.select is not None:
        selected = source.select(options.select)
        sources = selected if sources is None else sorted(set(sources).intersection(selected))
        if not sources:
            raise ValueError("`select` has no atom of the AtomGroup")
    if sources is not None:
        force.setSourceParticles(sources)
    quantities = sum(getattr(force, name) for name in options.group_quantities())
    for name, selection in (options.groups or {}).items():
        force.addGroup(name, source.select(selection), quantities)
    if options.max_blocks is not None and force.getSamplesPerBlock() != force.AutomaticBlocks:
        raise ValueError("`max_blocks` needs `samples_per_block` auto")
    if options.center is not None:
        force.setCentering(source.select(options.center), options.center_axes or "xyz")
    if options.align is not None:
        force.setAlignment(*find_reference(source, options.align, options.reference))

    first = source.first
    followed = force.getAlignmentParticles() + force.getCenteringParticles()
    if force.getAlignmentParticles():
        return Layout(first, _bonds_around(followed, source), keeps_axes=options.align is not None)
    solute: list[int] = []
    if first.box is not None and force.getGrid() is None and force.getGridCenter() is None:
        largest = max(source.molecules, key=lambda molecule: len(molecule.atoms))
        solute = largest.atoms
        first = first._replace(positions=first.positions.copy())
        make_whole(first.positions, np.asarray(first.box), largest)
    if source.is_turned and not followed and force.getPlaneAverage() is None:  # Planes turn with the cell.
        return _keep_axes(force, first, solute)
    return Layout(first, _bonds_around(followed + solute, source))


def _bonds_around(atoms: list[int], source: Input) -> list[list[int]]:
    """Those of the molecules that hold `atoms`. The solvent's would only slow the start."""
    if not atoms:
        return []
    chosen = set(atoms)
    held = [atom for molecule in source.molecules if not chosen.isdisjoint(molecule.atoms) for atom in molecule.atoms]
    return list(source.bonds[np.isin(source.bonds[:, 0], held)].tolist())


def _keep_axes(force: CutoffPotentialMap, first: Frame, solute: list[int]) -> Layout:
    """The automatic grid has the size and the centre that it would have in an unturned cell."""
    stored = first.as_stored()
    center = (stored[solute] if len(solute) > _SOLUTE_SIZE else stored).mean(axis=0)
    if force.getGrid() is None and force.getGridCenter() is None:
        force.setGridCenter(center)
    if force.getGrid() is None and force.getGridSize() is None:
        steps = np.diag(np.asarray(first.box)) / force.getGridSpacing().value_in_unit(nanometer)
        force.setGridSize(*np.ceil(steps).astype(int))
    markers, count = center + _MARKERS, len(stored)
    force.setAlignment(range(count, count + len(markers)), np.concatenate([stored, markers]))
    return Layout(first, [[count, count + i] for i in range(1, len(markers))], True, markers)


def copy_grid(force: CutoffPotentialMap, options: MapOptions, box: Array | None) -> dict[str, str]:
    """Apply `like`, and return the entries of that map's settings that this map then shares."""
    if options.like is None:
        return {}
    like = options.like if isinstance(options.like, PotentialMap) else PotentialMap.load(options.like, units="kT/e")
    nx, ny, nz = size = like.values.shape
    if like.method.plane_axis is not None and options.plane_average is None:
        force.setPlaneAverage(like.method.plane_axis)
    stretch = np.ones(3)
    is_fitted = options.align is not None or bool(force.getAlignmentParticles())
    if like.is_cell and box is not None and not is_fitted:
        # Bricks match in steps, so each length is carried from the other map's mean box to this first one.
        stretch = np.diag(box) / size / like.spacing
        force.setGridSize(nx, ny, nz)
        force.setGridCenter((like.origin + like.spacing * size / 2) * stretch)
    else:
        force.setGrid(like.origin, like.spacing, nx, ny, nz)
    is_centered = options.center is not None or bool(force.getCenteringParticles())
    if is_centered and options.center_target is None and like.centering_target is not None:
        force.setCenteringTarget(like.centering_target * stretch)
        return {key: text for key, text in like.settings.items() if key == "setCenteringTarget"}
    return {}


def configure(
    force: CutoffPotentialMap, options: MapOptions, structure: Structure, first: Frame
) -> tuple[Frame, list[list[int]]]:
    """Release 0.1's form of `apply_selections`, with a frame in place of an Input. It sets the boundary too.

    Returns the frame that defines the grid, and the molecules that the Force depends on.
    """
    force.setBoundary(force.Open if first.box is None else force.Periodic)
    alone = copy.copy(structure)
    alone.open_frames, alone.is_periodic = lambda: FrameList(structure.path, [first]), first.box is not None
    source = Input(alone, (), InputOptions())
    layout = apply_selections(force, options, source)
    bonded = {atom for bond in layout.bonds for atom in bond}
    return layout.defining, [molecule.atoms for molecule in source.molecules if molecule.atoms[0] in bonded]
