"""The map as one of MDAnalysis's analyses."""

import warnings
from typing import Any

from MDAnalysis.analysis.base import AnalysisBase

from openmmpotmap.readers.libraries import from_timestep
from openmmpotmap.readers.memory import UniverseFrames
from openmmpotmap.trajectory.mapping import MapJob
from openmmpotmap.trajectory.options import MapOptions


class PotentialMapAnalysis(AnalysisBase):  # type: ignore[misc]
    """The mean potential of an AtomGroup or a Universe. After `run`, `results.map` is the PotentialMap.

    The keywords are those of `map_trajectory`, with lengths in nm, not MDAnalysis's Å. `run` chooses the frames.
    """

    def __init__(self, atomgroup: Any, verbose: bool = False, **options: Any) -> None:
        if misplaced := sorted({"start", "stop", "step", "begin", "end", "checkpoint"}.intersection(options)):
            raise TypeError(f"`{misplaced[0]}` does not apply here: choose the frames in run(), or use map_trajectory")
        super().__init__(atomgroup.universe.trajectory, verbose=verbose)
        MapOptions(**options).warn_of_angstroms()
        self._atoms, self._options = atomgroup, options

    def _prepare(self) -> None:
        if self.n_frames == 0:
            raise ValueError("no frame was chosen")
        first = next(iter(self._sliced_trajectory)).frame
        with warnings.catch_warnings():  # The job adds a filter for MDAnalysis.
            self._job = MapJob.open(self._atoms, (), MapOptions(**self._options, start=first))

    def _single_frame(self) -> None:
        trajectory, index = self._job.source.trajectory, self._ts.frame
        is_at_hand = isinstance(trajectory.files[0], UniverseFrames)
        self._job.add(from_timestep(self._ts) if is_at_hand else trajectory[index], index)

    def _conclude(self) -> None:
        self.results.map = self._job.result()
        self._job.conclude(self.results.map, self._job.num_done)
        del self._job
