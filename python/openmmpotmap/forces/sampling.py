"""What the Forces that sample a simulation have in common."""

from collections.abc import Callable
from typing import ClassVar, Self, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt
import openmm
from openmm.unit import Quantity, elementary_charge, kilojoule_per_mole, nanometer, picosecond

from openmmpotmap import registry
from openmmpotmap._arguments import to_charges, to_context, to_integer, to_real
from openmmpotmap._engine import core
from openmmpotmap._migration import is_study_state
from openmmpotmap._types import Array
from openmmpotmap.inputs.wording import describe_sources
from openmmpotmap.units import to_field

Number: TypeAlias = "float | np.floating | np.integer | Quantity"
Numbers: TypeAlias = "npt.ArrayLike | Quantity"


def _find_time_step(context: openmm.Context) -> float | None:
    """In ps. None unless the clock shows that every step was that long."""
    step: float = context.getIntegrator().getStepSize().value_in_unit(picosecond)
    time, count = context.getTime().value_in_unit(picosecond), context.getStepCount()
    return step if step > 0 and count > 0 and abs(time - count * step) < 1e-3 * time else None


class SamplingForce(openmm.Force):  # type: ignore[misc]
    """Averages something while a simulation runs. It adds no energy and no force."""

    AutomaticBoundary = core.SamplingForce.AutomaticBoundary
    Open = core.SamplingForce.Open
    Periodic = core.SamplingForce.Periodic

    _create: ClassVar[Callable[[], openmm.Force]]
    """Makes the C++ object."""
    _view: ClassVar[Callable[..., core.SamplingForce | None]]
    """Gives the C++ calls of a Force, or None if it is of another class."""

    def __init__(self) -> None:
        # The same pointer that a plain Force holds, so that OpenMM's own copying and pickling apply.
        self.this = type(self)._create().this

    @property
    def _cpp(self) -> core.SamplingForce:
        view = type(self)._view(self)
        if view is None:
            raise TypeError(f"this {self.getName()} is not a {type(self).__name__}")
        return view

    @classmethod
    def isinstance(cls, force: object) -> bool:
        """Whether a Force, such as the plain one that `System.getForce` returns, is of this class."""
        return isinstance(force, openmm.Force) and cls._view(force) is not None

    @classmethod
    def cast(cls, force: openmm.Force) -> Self:
        """The same Force as one of this class. The two objects share its ownership."""
        if not cls.isinstance(force):
            raise TypeError(f"this {type(force).__name__} is not a {cls.__name__}")
        result = cls.__new__(cls)
        result.this = force.this
        return result

    def setBoundary(self, boundary: SupportsIndex) -> None:
        """Set Open (unwrapped, no images), Periodic (every image) or AutomaticBoundary (as the System; the default)."""
        self._cpp.setBoundary(to_integer(boundary, "the boundary"))

    def getBoundary(self) -> int:
        """Get AutomaticBoundary, Open or Periodic."""
        return self._cpp.getBoundary()

    def setSampleInterval(self, steps: SupportsIndex) -> None:
        """Set the steps between samples; 0 leaves sampling to `addSample`. The default is 100."""
        self._cpp.setSampleInterval(to_integer(steps, "the sample interval"))

    def getSampleInterval(self) -> int:
        """Get the steps between samples."""
        return self._cpp.getSampleInterval()

    def setCharges(self, charges: Numbers) -> None:
        """Set one charge per particle. They replace all of the System's sources.

        By default these are the charges of the NonbondedForce, or what an AmoebaMultipoleForce or a
        ConstantPotentialForce solves for at each sample.
        """
        self._cpp.setCharges(to_charges(charges))

    def getCharges(self) -> Quantity:
        """Get the charges given to `setCharges`; empty by default."""
        return Quantity(self._cpp.getCharges(), elementary_charge)

    def setAppliedField(self, field: Numbers) -> None:
        """Set the uniform field that acts on the charges, in kJ/mol/nm/e. Probes include it; a map only records it.

        By default it is the one that the System's CustomExternalForces and ConstantPotentialForce apply.
        """
        x, y, z = to_field(field).tolist()
        self._cpp.setAppliedField((x, y, z))

    def getAppliedField(self) -> Quantity | None:
        """Get the field given to `setAppliedField`, or None."""
        field = self._cpp.getAppliedField()
        return field and Quantity(openmm.Vec3(*field), kilojoule_per_mole / nanometer / elementary_charge)

    def setErrorTolerance(self, tolerance: Number) -> None:
        """Set the relative L2 error that an approximate sum may make. A map's default is 1e-3."""
        self._cpp.setErrorTolerance(to_real(tolerance, "the error tolerance", "dimensionless"))

    def getErrorTolerance(self) -> float:
        """Get the relative L2 error that an approximate sum may make."""
        return self._cpp.getErrorTolerance()

    def setMetadata(self, text: str) -> None:
        """Set any text, which travels with the Force and comes back with its results."""
        self._upgrade()
        self._cpp.setMetadata(text)

    def getMetadata(self) -> str:
        """Get the text given to `setMetadata`; empty by default."""
        self._upgrade()
        return self._cpp.getMetadata()

    def _upgrade(self) -> None:
        """A Force from an earlier release's XML or pickle has its study's state as its metadata."""
        if not self._cpp.getStudyState() and is_study_state(state := self._cpp.getMetadata()):
            self._cpp.setStudyState(state)
            self._cpp.setMetadata("")

    def _find_charges(self, context: openmm.Context) -> Array:
        return np.array(self._cpp.getCharges() or core.findCharges(context.getSystem()))

    def _with_run_facts(self, state: str, context: openmm.Context) -> str:
        """A study's state, with what only a Context can tell."""
        return registry.with_run_facts(
            state,
            charges=lambda: self._find_charges(context),
            sources=lambda: describe_sources(None if self._cpp.getCharges() else context.getSystem().getForces()),
            time_step=lambda: _find_time_step(context),
        )

    def addSample(self, context: openmm.Context, weight: Number = 1) -> None:
        """Add the current positions to the average. A sample taken at the interval weighs 1.

        This raises, and adds nothing, if a position is not finite or the weight is negative or not finite.
        """
        self._cpp.addSample(to_context(context), to_real(weight, "the weight", "dimensionless"))

    def getNumSamples(self, context: openmm.Context) -> int:
        """Get the samples in the average. Like every read, this first takes a sample that is due at this step."""
        return self._cpp.getNumSamples(to_context(context))

    def getTotalWeight(self, context: openmm.Context) -> float:
        """Get the sum of the samples' weights. While it is 0, there is no mean to read."""
        return self._cpp.getTotalWeight(to_context(context))

    def getBackend(self, context: openmm.Context) -> str:
        """Get "CUDA", "OpenCL", "HIP", "CPU" or "Reference": the kernel that computes this Context's samples."""
        return self._cpp.getBackend(to_context(context))

    def updateParametersInContext(self, context: openmm.Context) -> None:
        """Use the current charges, this Force's or the System's, from now on. No other setting is updated."""
        self._cpp.updateParametersInContext(to_context(context))

    def createCheckpoint(self, context: openmm.Context) -> bytes:
        """Get the state of the average, in a form that any platform can load. OpenMM's checkpoints leave it out."""
        return self._cpp.createCheckpoint(to_context(context))

    def loadCheckpoint(self, context: openmm.Context, data: bytes | bytearray | memoryview) -> None:
        """Replace the average by a checkpoint's. If this raises, the average is untouched.

        Restore the Context first: the step counts must agree, and so must the settings.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"a checkpoint is the bytes that createCheckpoint returned, not a {type(data).__name__}")
        self._cpp.loadCheckpoint(to_context(context), bytes(data))
