"""Mapping a trajectory."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.results import combining
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.trajectory.feeding import Job, report_skipped
from openmmpotmap.trajectory.feeding import Share as Share
from openmmpotmap.trajectory.feeding import blaming_input as blaming_input
from openmmpotmap.trajectory.frames import Frame
from openmmpotmap.trajectory.inputs import Input
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.preparation import apply_selections, copy_grid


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
        return MapJob(structure, trajectories, chosen).complete()


class MapJob(Job[PotentialMap]):
    """One process's part in mapping a trajectory."""

    def __init__(
        self,
        structure: Any,
        trajectories: Sequence[Any],
        options: MapOptions,
        share: Share | None = None,
        create_force: Callable[[Input], CutoffPotentialMap] | None = None,
    ) -> None:
        """`create_force` gives the Force to start from; options that differ from their defaults apply on top."""
        with blaming_input():
            force = options.create_force()  # Before any file is read, which can be slow.
            source = Input(structure, trajectories, options)
            if create_force is not None:
                options.apply_to(force := create_force(source))
            self._inherited_settings = copy_grid(force, options, source.first.box)
            self._layout = apply_selections(force, options, source)
        self.keeps_axes = self._layout.keeps_axes
        super().__init__(source, force, share, max(1, force.getSamplesPerBlock()), self._layout.bonds)

    def begin(self) -> None:
        self.sampler.set_frame(self.translate(self._layout.defining))
        self.sampler.force.defineGrid(self.sampler.context)

    def translate(self, frame: Frame) -> Frame:
        return self._layout.translate(frame)

    def read(self) -> PotentialMap:
        with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):  # See conclude.
            result: PotentialMap = self.sampler.force.getMap(self.sampler.context)
        result.settings.update(self._inherited_settings)
        return result

    @staticmethod
    def merge(parts: Iterable[PotentialMap]) -> PotentialMap:
        return combining.merge(parts, None, consecutive=True, trusted=True)

    @staticmethod
    def conclude(result: PotentialMap, num_done: int) -> None:
        report_skipped(result, num_done)
