"""Mapping a trajectory: from the input and the options to a map's settings, and its job."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from openmm.unit import nanometer

from openmmpotmap._libraries import blaming_input
from openmmpotmap._types import Array, Indices
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import refusal, warn
from openmmpotmap.molecules.atoms import to_pairs
from openmmpotmap.molecules.composition import find_composition
from openmmpotmap.molecules.radii import check_radii
from openmmpotmap.readers.frames import Frame
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.trajectory.job import Job
from openmmpotmap.trajectory.options import JobOptions, MapOptions
from openmmpotmap.trajectory.ranks import ALONE, Share
from openmmpotmap.trajectory.reference import find_reference
from openmmpotmap.units import to_nanometers

# OpenMM's boxes have one orientation, so a frame with another is turned. Fitting four uncharged particles that turn
# with it takes the map back to the file's axes. In nm; small, so that they fit into any box.
_MARKERS = 0.1 * np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
_SOLUTE_SIZE = 300  # As in the Force: a molecule with more atoms is taken for the solute.


class Layout(NamedTuple):
    """What the Context needs beside the Force."""

    defining: Frame  # The frame that defines the grid: the first, with its solute in one piece.
    bonds: Indices
    markers: Array | None = None  # In the file's axes.

    def translate(self, frame: Frame) -> Frame:
        if self.markers is None:
            return frame
        markers = self.markers if frame.turn is None else self.markers @ frame.turn.T
        charges = None if frame.charges is None else np.append(frame.charges, np.zeros(len(markers)))
        return Frame(np.concatenate([frame.positions, markers]), frame.box, None, charges)


def map_trajectory(structure: Any, *trajectories: Any, **options: Any) -> PotentialMap:
    """Average the potential over the frames of trajectories, or of the structure if there are none.

    This is `potmap map` as a function. Lengths are in nm, or are Quantities.

    Args:
        structure: A file with charges, such as PQR, prmtop, PSF or TPR; an MDAnalysis Universe, or an AtomGroup whose
            atoms are the sources; or, with `forcefield`, `system` or `charges`, a PDB or mmCIF file, an MDTraj
            Trajectory, an OpenMM Topology, or positions indexed [frame, atom, axis].
        trajectories: Coordinate files, lists of them, or frames in memory, read one after the other.
        options: The fields of `MapOptions`, which are the command's options with underscores for hyphens.

    Raises:
        ValueError: A file or an option is unusable.
        OSError: A file cannot be opened.
    """
    with warnings.catch_warnings():  # The job adds a filter for MDAnalysis.
        chosen = MapOptions(**options)
        chosen.warn_of_angstroms()
        return MapJob.open(structure, trajectories, chosen).complete()


class MapJob(Job[CutoffPotentialMap, PotentialMap]):
    """One process's part in mapping a trajectory."""

    def __init__(self, source: Input, force: CutoffPotentialMap, options: JobOptions, share: Share = ALONE) -> None:
        """The Force's settings are final."""
        self._inherited_settings: dict[str, str] = {}
        with blaming_input():
            self._layout = _lay_out(force, source)
        is_asked = isinstance(options, MapOptions) and options.align is not None
        self.keeps_axes = is_asked or self._layout.markers is not None
        super().__init__(source, force, options, share, max(1, force.getSamplesPerBlock()), self._layout.bonds)

    @classmethod
    def open(cls, structure: Any, trajectories: Sequence[Any], options: MapOptions, share: Share = ALONE) -> Self:
        """With the Force that the options describe."""
        with blaming_input():
            options.apply_to(force := CutoffPotentialMap())  # Before any file is read, which can be slow.
            source = Input(structure, trajectories, options)
            inherited = _copy_grid(force, options, source.first.box)
            _apply_selections(force, options, source)
        job = cls(source, force, options, share)
        job._inherited_settings = inherited
        return job

    def needs_medium(self, force: CutoffPotentialMap) -> bool:
        if force.getPoissonBoltzmann() is not None:  # It has a solvent of its own.
            asked = (force.getGroupParameters(index)[2] for index in range(force.getNumGroups()))
            return any(flags & force.CoulombPotential for flags in asked) and not force.hasScreening()
        if self.source.structure.conditions.has_implicit_solvent and force.getRange() == force.ShortRange:
            if not force.hasScreening():
                warn("the short-range map leaves out the implicit solvent's screening")
            return False
        return super().needs_medium(force)

    def begin(self) -> None:
        self.sampler.set_frame(self.translate(self._layout.defining))
        self.sampler.force.defineGrid(self.sampler.context)

    def translate(self, frame: Frame) -> Frame:
        return self._layout.translate(frame)

    def read(self) -> PotentialMap:
        result = self.sampler.force.getMap(self.sampler.context)
        result.settings.update(self._inherited_settings)
        if self.has_unknown_field:
            return result._in_every_channel(lambda item: item._replace(run=item.run.scaled(np.nan)))
        return result


def _apply_selections(force: CutoffPotentialMap, options: MapOptions, source: Input) -> None:
    """Set what the options select among the atoms."""
    sources = source.structure.group
    if options.select is not None:
        selected = source.select_whole(options.select)
        sources = selected if sources is None else sorted(set(sources).intersection(selected))
        if not sources:
            raise refusal("{select} has no atom of the AtomGroup")
    if sources is not None:
        force.setSourceParticles(sources)
    if options.poisson_boltzmann:
        _set_solver(force, options, source)
    quantities = sum(getattr(force, name) for name in options.group_quantities())
    for name, selection in (options.groups or {}).items():
        force._add_atoms(name, source.select_whole(selection), quantities, source.hosts != np.arange(len(source.hosts)))
    if options.max_blocks is not None and force.getSamplesPerBlock() != force.AutomaticBlocks:
        raise refusal("{max_blocks} needs {samples_per_block} auto")
    if options.center is not None:
        force.setCentering(source.select(options.center), options.center_axes or "xyz")
    if options.align is not None:
        force.setAlignment(*find_reference(source, options.align, options.reference))


def _set_solver(force: CutoffPotentialMap, options: MapOptions, source: Input) -> None:
    atoms = source.atoms if options.radii is None else source.atoms.with_radii(to_nanometers(options.radii, "`radii`"))
    chosen = atoms.mask(force.getSourceParticles() or np.arange(len(atoms)), "`select`")
    water = find_composition(atoms, None).water
    if not force.getSourceParticles() and water.sum() > (~water).sum():
        raise refusal(
            "{poisson_boltzmann} has a solvent of its own, but most atoms are water; name the molecule with {select}"
        )
    check_radii(atoms.subset(chosen), source.first.positions[chosen])
    force.setPoissonBoltzmann(atoms.radii, **options.solver_arguments())


def _lay_out(force: CutoffPotentialMap, source: Input) -> Layout:
    """For a Force whose selections are set. In a turned cell it may get an alignment that undoes the turn."""

    first = source.first
    followed = force.getAlignmentParticles() + force.getCenteringParticles()
    is_solved = force.getPoissonBoltzmann() is not None
    joined = followed + (force.getSourceParticles() or list(range(len(first.positions))) if is_solved else [])
    if force.getAlignmentParticles():
        return Layout(first, _bonds_around(joined, source))
    solute: list[int] = []
    if first.box is not None and force.getGrid() is None and force.getGridCenter() is None:
        solute = source.joiner.largest.tolist()
        first = first._replace(positions=source.joiner.gather(first.positions, first.box, solute))
    if source.is_turned and not followed and force.getPlaneAverage() is None:  # Planes turn with the cell.
        return _keep_axes(force, first, solute)
    return Layout(first, _bonds_around(joined + solute, source))


def _bonds_around(atoms: list[int], source: Input) -> Indices:
    """Those of the molecules that hold `atoms`. The solvent's would only slow the start."""
    if not atoms:
        return to_pairs(())
    bonds: Indices = source.atoms.bonds[source.joiner.holding(atoms)[source.atoms.bonds[:, 0]]]
    return bonds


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
    if (solver := force.getPoissonBoltzmann()) is not None:
        force.setSourceParticles(force.getSourceParticles() or range(count))
        force.setPoissonBoltzmann(np.append(solver.radii.value_in_unit(nanometer), [0] * len(markers)), *solver[1:])
    force.setAlignment(range(count, count + len(markers)), np.concatenate([stored, markers]))
    return Layout(first, to_pairs([(count, count + i) for i in range(1, len(markers))]), markers)


def _copy_grid(force: CutoffPotentialMap, options: MapOptions, box: Array | None) -> dict[str, str]:
    """Apply `like`, and return the entries of that map's settings that this map then shares."""
    if options.like is None:
        return {}
    like = options.like if isinstance(options.like, PotentialMap) else PotentialMap.load(options.like, units="kT/e")
    nx, ny, nz = size = like.values.shape
    if like.method.plane_axis is not None and options.plane_average is None:
        force.setPlaneAverage(like.method.plane_axis)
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
