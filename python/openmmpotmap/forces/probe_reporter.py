"""Appending the probes' series to a file during a simulation, and resuming it."""

from pathlib import Path

import openmm
from openmm.app import Simulation

from openmmpotmap._files import check_writable, remove_leftovers
from openmmpotmap._types import PathLike
from openmmpotmap.forces.probe_force import FieldProbes
from openmmpotmap.forces.reporting import SamplingReporter
from openmmpotmap.formats.readings import SeriesFile, extension_of


class FieldProbesReporter(SamplingReporter[FieldProbes]):
    """Appends the series to a file and keeps checkpoints, so that a run killed at any moment can resume.

    Add it to `simulation.reporters`, before or after OpenMM's CheckpointReporter. To resume, restore the Simulation
    as usual and then call `resume`: the file then holds each sample once. Without that call a run starts afresh, and
    first moves the earlier run's files into the folder `file` + ".backup-1", or the next free number. After
    `resetReadings` the files are replaced.

    Args:
        file: A .csv file for the series, with a row for each sample and probe, and with GroupSeries each group. Or an
            .npz file for all the readings, which is written anew each time.
        reportInterval: The steps between writes. A checkpoint also accompanies each of a CheckpointReporter's.
        force: The FieldProbes; needed only if the System has several.
        readingsFile: An .npz file for all the readings, beside a .csv `file`.
        stream: Whether to free the series from memory once it is in the .csv file. Memory and checkpoints then stay
            small, and `getReadings` gives whole means and errors but only the end of the series.
        checkpointFolder: Where this reporter alone keeps its checkpoints. By default `file` + ".checkpoints".
    """

    _kind = FieldProbes
    _subject = "the readings were"

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: openmm.Force | None = None,
        *,
        readingsFile: PathLike | None = None,
        stream: bool = False,
        checkpointFolder: PathLike | None = None,
    ) -> None:
        has_series = extension_of(file) == ".csv"
        if not has_series and (stream or readingsFile is not None):
            raise ValueError("`stream` and `readingsFile` need a .csv file for the series")
        if readingsFile is not None and extension_of(readingsFile) != ".npz":
            raise ValueError(f"`readingsFile` must end in .npz, unlike {readingsFile}")
        check_writable(file)
        readings = readingsFile if has_series else file
        if readings is not None:
            check_writable(readings)
        super().__init__(file, reportInterval, force, checkpointFolder)
        self._has_series = has_series
        self._readings = None if readings is None else Path(readings).absolute()
        self._streams = stream
        # The number of the last sample in the file, and its step; None until the file is known to fit the Context.
        self._last: tuple[int, int] | None = None

    def resume(self, simulation: Simulation) -> None:
        """As for `PotentialMapReporter`. Rows of later steps are removed from the file."""
        self._last = None
        super().resume(simulation)

    def _outputs(self, force: FieldProbes, context: openmm.Context) -> list[Path]:
        # A run that has streamed its start goes on in the same file.
        goes_on = self._has_series and force._rows_from(context, 0)[1].first > 0
        return [path for path in (None if goes_on else self._file, self._readings) if path is not None]

    def _write_checkpoint(self, simulation: Simulation) -> None:
        # The file always holds what a checkpoint leaves out.
        self._append(simulation)
        super()._write_checkpoint(simulation)

    def _write_result(self, simulation: Simulation) -> None:
        self._append(simulation)
        probes = self._find_force(simulation)
        if self._readings is not None and probes.getTotalWeight(simulation.context) > 0:
            readings = probes.getReadings(simulation.context)
            remove_leftovers(self._readings)
            readings.save(self._readings)

    def _append(self, simulation: Simulation) -> None:
        if not self._has_series:
            return
        probes, context = self._find_force(simulation), simulation.context
        if probes.getSeries() == probes.NoSeries:
            raise ValueError(f"{self._file}: the probes keep no series; call setSeries, or report to an .npz file")
        last, self._last = self._last, None
        table, rows = probes._rows_from(context, 0 if last is None else last[0])
        # The last sample written is asked for again: after a reset it is another, or absent.
        if last is not None and (rows.first, *rows.steps[:1]) == last:
            SeriesFile(self._file).append(table, rows.after(1))
        else:
            table, rows = probes._rows_from(context, 0)
            SeriesFile(self._file).continue_with(table, rows)
        if len(rows.steps) > 0:
            self._last = rows.first + len(rows.steps) - 1, int(rows.steps[-1])
            if self._streams:
                probes.discardSeries(context, self._last[0])
