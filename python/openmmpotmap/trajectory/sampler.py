"""A Context that exists only to hold a sampling Force."""

from typing import Generic, TypeVar

import numpy as np
import numpy.typing as npt
import openmm

from openmmpotmap._engine import core
from openmmpotmap._types import Array
from openmmpotmap.devices import Device
from openmmpotmap.forces.sampling import SamplingForce
from openmmpotmap.inputs.solver import Solver
from openmmpotmap.molecules.atoms import to_pairs
from openmmpotmap.readers.frames import Frame

Force = TypeVar("Force", bound=SamplingForce)


class Sampler(Generic[Force]):
    """Takes over `force`, whose other settings must be final."""

    def __init__(
        self,
        force: Force,
        charges: Array,
        device: Device,
        threads: int | None = None,
        bonds: npt.ArrayLike = (),
        solver: Solver | None = None,
    ) -> None:
        """The automatic grid, centring and alignment depend on `bonds`.

        A `solver` gives the sources, in the place of `charges`.
        """
        if solver is None:
            force.setCharges(charges)
        force.setSampleInterval(0)
        system = openmm.System()
        for _ in range(len(charges)):
            system.addParticle(1.0)
        # GPU platforms allow triclinic frames only after a triclinic default.
        system.setDefaultPeriodicBoxVectors((4, 0, 0), (1, 4, 0), (1, 1, 4))
        if solver is not None:
            solver.add_to(system)
        springs = openmm.HarmonicBondForce()
        for first, second in to_pairs(bonds).tolist():
            springs.addBond(first, second, 0.0, 0.0)
        if springs.getNumBonds() > 0:
            system.addForce(springs)
        system.addForce(force)

        properties = dict(device.properties)
        if device.platform in ("CUDA", "HIP"):  # OpenCL devices may lack double precision.
            properties["Precision"] = "mixed"
        if device.platform == "CPU" and threads is not None:
            properties["Threads"] = str(threads)
        platform = openmm.Platform.getPlatformByName(device.platform)
        self.force = force
        self.device = device
        self.context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, properties)
        self._charges = self._own_charges = charges
        self._solver = solver
        self._has_positions = False

    def set_frame(self, frame: Frame, stored_box: Array | None = None) -> None:
        """A periodic solver takes `stored_box` where the Force's boundary is open."""
        is_solved_in_box = self._solver is not None and self._solver.is_periodic
        if (box := stored_box if frame.box is None and is_solved_in_box else frame.box) is not None:
            self.context.setPeriodicBoxVectors(*box.tolist())
        if self._has_positions and self._solver is None:
            core.loadPositions(self.force._cpp, self.context, np.ascontiguousarray(frame.positions, np.float64))
        else:
            self.context.setPositions(frame.positions)
            self._has_positions = True
        self.set_charges(frame.charges)

    def set_charges(self, charges: Array | None) -> None:
        """None goes back to the structure's."""
        charges = self._own_charges if charges is None else charges
        if charges is not self._charges and not np.array_equal(charges, self._charges):
            self.force.setCharges(charges)
            self.force.updateParametersInContext(self.context)
            self._charges = charges

    def describe(self) -> str:
        """What really computes the samples."""
        backend = self.force.getBackend(self.context)
        if backend != self.device.platform and self._solver is not None:
            return f"{self.device} for the {self._solver.name}, and the {backend} kernel for its sources"
        if backend != self.device.platform:
            return f"the {backend} kernel, since there is none for {self.device.platform} ('potmap devices' says why)"
        if backend == "CPU":
            return f"CPU (threads: {self.context.getPlatform().getPropertyValue(self.context, 'Threads')})"
        return str(self.device)
