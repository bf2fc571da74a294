"""Checkpoints of a sampling Force during a simulation, and resuming from them."""

import operator
import os
from pathlib import Path
from typing import Any, Generic, TypeVar

import openmm
from openmm.app import CheckpointReporter, Simulation

from openmmpotmap._files import back_up, check_writable, remove_leftovers
from openmmpotmap._migration import reporter_attributes
from openmmpotmap._types import PathLike
from openmmpotmap.forces.generations import Generation, Generations
from openmmpotmap.forces.sampling import SamplingForce
from openmmpotmap.messages import warn

_Force = TypeVar("_Force", bound=SamplingForce)


class SamplingReporter(Generic[_Force]):
    """Keeps checkpoints that fit OpenMM's own, so that a run killed at any moment can resume.

    A subclass names its kind of Force and writes the result.
    """

    _kind: type[_Force]
    _subject: str  # How a sentence about the result begins.

    def __init__(self, file: PathLike, interval: int, force: openmm.Force | None, folder: PathLike | None) -> None:
        self._interval = operator.index(interval)
        if self._interval < 1:
            raise ValueError(f"reportInterval must be at least 1 step, not {interval}")
        folder = Path(f"{os.fspath(file)}.checkpoints" if folder is None else folder).absolute()
        check_writable(folder / "step" if folder.exists() else folder)
        self._file = Path(file).absolute()
        self._force = None if force is None else self._kind.cast(force)
        self._folder = folder
        self._resumed_at: int | None = None
        self._started_at: int | None = None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """They are plain values and the Force, so that a pickle names nothing of the package's inside."""
        vars(self).update(reporter_attributes(attributes))

    @property
    def _generations(self) -> Generations:
        return Generations(self._folder)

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
        """Write the checkpoint and the result now, for a run that stops between reports."""
        if self._started_at is None:
            self._start(simulation)
        else:
            self._write_checkpoint(simulation)
        self._write_result(simulation)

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
                f"cannot resume at step {step}: {self._folder} has "
                + (f"checkpoints of steps {found}; restore the Simulation from the same run first" if found else "none")
            )
        if generation.step == step:
            self._find_force(simulation).loadCheckpoint(simulation.context, generation.average)
        else:
            self._go_back(simulation, generation)
        # Later generations belong to a future that this run will not repeat exactly.
        self._generations.keep_only([kept for kept in self._generations.steps() if kept <= generation.step])
        remove_leftovers(self._file)
        self._write_result(simulation)
        self._resumed_at, self._started_at = generation.step, None

    def _go_back(self, simulation: Simulation, generation: Generation) -> None:
        step, context = simulation.currentStep, simulation.context
        current = context.createCheckpoint()
        try:
            context.loadCheckpoint(generation.context)
            self._find_force(simulation).loadCheckpoint(context, generation.average)
        except openmm.OpenMMException as error:
            context.loadCheckpoint(current)
            raise openmm.OpenMMException(f"cannot go back from step {step} to {generation.step}: {error}") from None
        message = f"{self._subject} last saved at step {generation.step}, so the simulation goes back there from {step}"
        warn(message, 3)

    def _start(self, simulation: Simulation) -> None:
        step = simulation.currentStep
        if self._resumed_at is None:
            self._keep_earlier_run(simulation)
            self._generations.keep_only(())
            remove_leftovers(self._file)
        elif step < self._resumed_at:
            # Another Force's reporter has gone back since. Going on would count those steps twice.
            if step not in self._generations.steps():
                raise ValueError(f"the Simulation went back to step {step}, which {self._folder} lacks")
            self.resume(simulation)
        # OpenMM's next checkpoint may come before this reporter's. Only now are all the reporters' intervals known.
        self._started_at = step
        self._write_checkpoint(simulation)

    def _keep_earlier_run(self, simulation: Simulation) -> None:
        step, force, steps = simulation.currentStep, self._find_force(simulation), self._generations.steps()
        if (stored := self._generations.latest(step)) is not None:
            saved = self._generations.read(stored)
            # A restored Simulation with an empty average means that the script forgot `resume`.
            if saved.num_samples > force.getNumSamples(simulation.context):
                raise ValueError(
                    f"{self._folder} holds {saved.num_samples} samples up to step {stored}, which this run would "
                    "discard; call the reporter's resume(simulation) to go on from them, or delete the folder to start "
                    "afresh"
                )
            if stored == steps[-1] and saved.average == force.createCheckpoint(simulation.context):
                return  # The files are this run's own, or hold no sample.
        back_up(
            [*self._outputs(force, simulation.context), *map(self._generations.path, steps)],
            Path(f"{self._file}.backup"),
        )

    def _outputs(self, force: _Force, context: openmm.Context) -> list[Path]:
        """The files that `_write_result` replaces."""
        raise NotImplementedError

    def _write_checkpoint(self, simulation: Simulation) -> None:
        step, context, force = simulation.currentStep, simulation.context, self._find_force(simulation)
        average, num_samples = force.createCheckpoint(context), force.getNumSamples(context)
        self._generations.write(
            Generation(step, self._next_step(simulation), num_samples, average, context.createCheckpoint())
        )
        # Whichever reporter comes first, OpenMM's checkpoint on disk is from one of its last two report steps, or
        # from the start if those came before it.
        needed = [(step // interval - back) * interval for interval in self._intervals(simulation) for back in (0, 1)]
        first = step if self._started_at is None else min(self._started_at, step)
        self._generations.keep_only([self._generations.latest(max(mark, first)) for mark in (step, *needed)])

    def _write_result(self, simulation: Simulation) -> None:
        raise NotImplementedError

    def _intervals(self, simulation: Simulation) -> list[int]:
        # CheckpointReporter has no getter for its interval.
        others = [other._reportInterval for other in simulation.reporters if isinstance(other, CheckpointReporter)]
        return [self._interval, *others]

    def _next_step(self, simulation: Simulation) -> int:
        step: int = simulation.currentStep
        return min((step // interval + 1) * interval for interval in self._intervals(simulation))

    def _find_force(self, simulation: Simulation) -> _Force:
        if self._force is not None:
            return self._force
        found = [force for force in simulation.system.getForces() if self._kind.isinstance(force)]
        if len(found) != 1:
            remedy = "pass the one to report as `force`" if found else "add one before creating the Simulation"
            raise ValueError(f"the System has {len(found)} {self._kind.__name__} forces; {remedy}")
        return self._kind.cast(found[0])
