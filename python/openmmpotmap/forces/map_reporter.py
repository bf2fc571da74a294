"""Saving the running map during a simulation, and resuming it."""

from __future__ import annotations

import operator
import os
import warnings
from pathlib import Path
from typing import Any

import openmm
from openmm.app import CheckpointReporter, Simulation

from openmmpotmap._files import check_writable, remove_leftovers
from openmmpotmap._types import PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.forces.generations import Generation, Generations
from openmmpotmap.forces.map_force import CutoffPotentialMap
from openmmpotmap.formats import check_output


class PotentialMapReporter:
    """Writes the running map and checkpoints of the average, so that a run killed at any moment can resume.

    Add it to `simulation.reporters`, before or after OpenMM's CheckpointReporter. To resume, restore the Simulation
    as usual and then call `resume`. Without that call a run starts afresh and replaces the files.

    Args:
        file: The map, in any format that `PotentialMap.save` writes.
        reportInterval: The steps between writes. A checkpoint also accompanies each of a CheckpointReporter's.
        force: The CutoffPotentialMap; needed only if the System has several.
        units, temperature: As for `PotentialMap.save`.
        checkpointFolder: Where this reporter alone keeps its checkpoints. By default `file` + ".checkpoints".
    """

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
        self._interval = operator.index(reportInterval)
        if self._interval < 1:
            raise ValueError(f"reportInterval must be at least 1 step, not {reportInterval}")
        check_output(file, units, temperature)
        folder = Path(f"{os.fspath(file)}.checkpoints" if checkpointFolder is None else checkpointFolder).absolute()
        check_writable(folder / "step" if folder.exists() else folder)
        self._file = Path(file).absolute()
        self._units = units
        self._temperature = temperature
        self._force = None if force is None else CutoffPotentialMap.cast(force)
        self._generations = Generations(folder)
        self._resumed_at: int | None = None
        self._started_at: int | None = None

    def describeNextReport(self, simulation: Simulation) -> dict[str, Any]:
        """Tell the Simulation when the next report is due. The first call writes the checkpoint of the start."""
        if self._started_at is None:
            self._start(simulation)
        return {"steps": self._next_step(simulation) - simulation.currentStep, "periodic": None, "include": []}

    def report(self, simulation: Simulation, state: openmm.State | None = None) -> None:
        """Write what is due at this step. The Simulation calls this."""
        if self._started_at is None or simulation.currentStep % self._interval == 0:
            self.save(simulation)
        else:
            self._write_checkpoint(simulation)

    def save(self, simulation: Simulation) -> None:
        """Write the checkpoint and the map now, for a run that stops between reports."""
        if self._started_at is None:
            self._start(simulation)
        else:
            self._write_checkpoint(simulation)
        self._write_map(simulation)

    def resume(self, simulation: Simulation) -> None:
        """Restore the average that belongs to the Simulation's step. Call this after restoring the Simulation.

        If the run was killed after OpenMM's checkpoint and before this reporter's, the samples of the last interval
        exist nowhere. The Simulation is then taken back to the previous checkpoint, with a warning, to make them
        again; so read `simulation.currentStep` only after this call.

        Raises:
            ValueError: No checkpoint fits this step, or its file is damaged. Nothing has changed.
            OpenMMException: The checkpoint was made with other settings. Nothing has changed.
        """
        step = simulation.currentStep
        stored = self._generations.latest(step)
        generation = None if stored is None else self._generations.read(stored)
        if generation is None or generation.next_step < step:
            found = ", ".join(map(str, self._generations.steps()))
            raise ValueError(
                f"cannot resume at step {step}: {self._generations.folder} has "
                + (f"checkpoints of steps {found}; restore the Simulation from the same run first" if found else "none")
            )
        if generation.step == step:
            self._potential(simulation).loadCheckpoint(simulation.context, generation.average)
        else:
            self._go_back(simulation, generation)
        # Later generations belong to a future that this run will not repeat exactly.
        self._generations.keep_only([kept for kept in self._generations.steps() if kept <= generation.step])
        remove_leftovers(self._file)
        self._write_map(simulation)
        self._resumed_at, self._started_at = generation.step, None

    def _go_back(self, simulation: Simulation, generation: Generation) -> None:
        step, context = simulation.currentStep, simulation.context
        current = context.createCheckpoint()
        try:
            context.loadCheckpoint(generation.context)
            self._potential(simulation).loadCheckpoint(context, generation.average)
        except openmm.OpenMMException as error:
            context.loadCheckpoint(current)
            raise openmm.OpenMMException(f"cannot go back from step {step} to {generation.step}: {error}") from None
        message = f"the map was last saved at step {generation.step}, so the simulation goes back there from {step}"
        warnings.warn(message, PotentialMapWarning, stacklevel=3)

    def _start(self, simulation: Simulation) -> None:
        step = simulation.currentStep
        if self._resumed_at is None:
            self._refuse_to_discard(simulation)
            self._generations.keep_only(())
            remove_leftovers(self._file)
        elif step < self._resumed_at:
            # Another map's reporter has gone back since. Going on would count those steps twice.
            if step not in self._generations.steps():
                raise ValueError(f"the Simulation went back to step {step}, which {self._generations.folder} lacks")
            self.resume(simulation)
        # OpenMM's next checkpoint may come before this reporter's. Only now are all the reporters' intervals known.
        self._started_at = step
        self._write_checkpoint(simulation)

    def _refuse_to_discard(self, simulation: Simulation) -> None:
        """A restored Simulation with an empty average means that the script forgot `resume`."""
        stored = self._generations.latest(simulation.currentStep)
        if stored is None:
            return
        saved = self._generations.read(stored).num_samples
        if saved > self._potential(simulation).getNumSamples(simulation.context):
            raise ValueError(
                f"{self._generations.folder} holds {saved} samples up to step {stored}, which this run would discard; "
                "call the reporter's resume(simulation) to go on from them, or delete the folder to start afresh"
            )

    def _write_checkpoint(self, simulation: Simulation) -> None:
        step, context, potential = simulation.currentStep, simulation.context, self._potential(simulation)
        average, num_samples = potential.createCheckpoint(context), potential.getNumSamples(context)
        self._generations.write(
            Generation(step, self._next_step(simulation), num_samples, average, context.createCheckpoint())
        )
        # Whichever reporter comes first, OpenMM's checkpoint on disk is from one of its last two report steps, or
        # from the start if those came before it.
        needed = [(step // interval - back) * interval for interval in self._intervals(simulation) for back in (0, 1)]
        first = step if self._started_at is None else min(self._started_at, step)
        self._generations.keep_only([self._generations.latest(max(mark, first)) for mark in (step, *needed)])

    def _write_map(self, simulation: Simulation) -> None:
        potential = self._potential(simulation)
        if potential.getNumSamples(simulation.context) > 0:
            potential.getMap(simulation.context).save(self._file, self._units, self._temperature)

    def _intervals(self, simulation: Simulation) -> list[int]:
        # CheckpointReporter has no getter for its interval.
        others = [other._reportInterval for other in simulation.reporters if isinstance(other, CheckpointReporter)]
        return [self._interval, *others]

    def _next_step(self, simulation: Simulation) -> int:
        step: int = simulation.currentStep
        return min((step // interval + 1) * interval for interval in self._intervals(simulation))

    def _potential(self, simulation: Simulation) -> CutoffPotentialMap:
        if self._force is not None:
            return self._force
        found = [force for force in simulation.system.getForces() if CutoffPotentialMap.isinstance(force)]
        if len(found) != 1:
            remedy = "pass the one to report as `force`" if found else "add one before creating the Simulation"
            raise ValueError(f"the System has {len(found)} CutoffPotentialMap forces; {remedy}")
        return CutoffPotentialMap.cast(found[0])
