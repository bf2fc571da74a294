"""Saving the running map during a simulation, and resuming it."""

from pathlib import Path
from typing import Any

import openmm
from openmm.app import Simulation

from openmmpotmap._types import PathLike
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.forces.reporting import SamplingReporter
from openmmpotmap.formats import check_output, group_paths


class PotentialMapReporter(SamplingReporter[CutoffPotentialMap]):
    """Writes the running map and checkpoints of the average, so that a run killed at any moment can resume.

    Add it to `simulation.reporters`, before or after OpenMM's CheckpointReporter. To resume, restore the Simulation
    as usual and then call `resume`. Without that call a run starts afresh, and first moves the earlier
    run's files into the folder `file` + ".backup-1", or the next free number.

    Args:
        file: The map, in any format that `PotentialMap.save` writes.
        reportInterval: The steps between writes. A checkpoint also accompanies each of a CheckpointReporter's.
        force: The CutoffPotentialMap; needed only if the System has several.
        units, temperature: As for `PotentialMap.save`.
        checkpointFolder: Where this reporter alone keeps its checkpoints. By default `file` + ".checkpoints".
    """

    _kind = CutoffPotentialMap
    _subject = "the map was"

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: openmm.Force | None = None,
        *,
        units: str = "kT/e",
        temperature: Any = 300,
        checkpointFolder: PathLike | None = None,
    ) -> None:
        check_output(file, units, temperature)
        super().__init__(file, reportInterval, force, checkpointFolder)
        self._units = units
        self._temperature = temperature

    def _outputs(self, force: CutoffPotentialMap, context: openmm.Context) -> list[Path]:
        return [self._file, *map(Path, group_paths(self._file, force._group_channels()))]

    def _write_result(self, simulation: Simulation) -> None:
        force = self._find_force(simulation)
        if force.getTotalWeight(simulation.context) > 0:
            result = force.getMap(simulation.context)
            result.save(self._file, self._units, self._temperature)
            result.save_groups(self._file, self._units, self._temperature)
