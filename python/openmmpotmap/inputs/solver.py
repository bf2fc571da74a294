"""A System's AMOEBA or electrode Force, taken out to solve for the sources of each frame."""

import copy
from typing import Any, Self

import numpy as np
import openmm
from openmm.unit import nanometer

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import to_pairs
from openmmpotmap.molecules.joining import Joiner
from openmmpotmap.readers.frames import Frame
from openmmpotmap.readers.structure import Structure

_AMOEBA_CUTOFF = 0.7  # nm; what the force field is used with


class Solver:
    """It holds a copy of the Force."""

    def __init__(self, system: Any, force: Any) -> None:
        self.force = copy.deepcopy(force)
        self.force.setForceGroup(0)
        self.name = type(force).__name__
        self._count = system.getNumParticles()
        # The matrix of an electrode needs particles that cannot move.
        self._fixed = [i for i in range(self._count) if not system.getParticleMass(i)]
        self._joiner = None
        if isinstance(force, openmm.AmoebaMultipoleForce):
            pairs = [(i, j) for i in range(self._count) for j in force.getCovalentMap(i, force.Covalent12)]
            pairs += [(i, j) for i in range(self._count) for j in force.getMultipoleParameters(i)[4:7] if j >= 0]
            self._joiner = Joiner(self._count, to_pairs(pairs))
        self._first_box: Array | None = None
        self._anchors: tuple[list[int], Array] | None = None

    @classmethod
    def find(cls, system: Any) -> Self | None:
        """None if the System's charges are fixed."""
        kinds = openmm.AmoebaMultipoleForce, openmm.ConstantPotentialForce
        return next((cls(system, force) for force in system.getForces() if isinstance(force, kinds)), None)

    @property
    def is_periodic(self) -> bool:
        return bool(self.force.usesPeriodicBoundaryConditions())

    def make_periodic(self, box: Array) -> None:
        """For AMOEBA from a force field, which was applied before the boundary was known."""
        self.force.setNonbondedMethod(self.force.PME)
        self.force.setCutoffDistance(min(_AMOEBA_CUTOFF, 0.45 * np.diag(box).min()) * nanometer)

    def anchor(self, structure: Structure, first: Frame, is_from_file: bool) -> None:
        """Under an external field an electrode's charges depend on its periodic image, which a trajectory may have
        changed. It is taken to be the one in the structure."""
        force = self.force
        if not isinstance(force, openmm.ConstantPotentialForce) or not any(force.getExternalField()._value):
            return
        particles = [i for k in range(force.getNumElectrodes()) for i in force.getElectrodeParameters(k)[0]]
        if structure.open_frames is not None:
            self._anchors = particles, structure.own_frames().first().as_stored()[particles]
        elif is_from_file and first.box is not None:
            places = first.positions[particles] / np.diag(first.box)
            if ((places >= 0) & (places <= 1)).all():
                raise ValueError(
                    f"{structure.path}: under an external field the electrodes' charges depend on their periodic "
                    "images, and the frames may be wrapped; use a PDB file of the run's start as the structure"
                )

    def check(self, frame: Frame, place: str) -> None:
        """`frame` is as stored. The first one sets the Ewald sum's mesh."""
        if self.is_periodic and frame.box is None:
            raise refusal("{}: there is no box, which the periodic {} needs; give {boxes}", place, self.name)
        if frame.turn is not None:
            raise ValueError(f"{place}: the cell is rotated, so the frame is not as the {self.name} had it")
        if self._first_box is None:
            self._first_box = frame.box

    def add_to(self, system: Any) -> None:
        for i in self._fixed:
            system.setParticleMass(i, 0)
        if self.is_periodic and self._first_box is not None:
            system.setDefaultPeriodicBoxVectors(*self._first_box.tolist())
        system.addForce(copy.deepcopy(self.force))

    def joined(self, positions: Array, box: Array | None) -> Array:
        """AMOEBA takes an atom's axes from its neighbours as stored, so it needs each molecule in one piece."""
        if box is not None and self._anchors is not None:
            (particles, anchors), positions = self._anchors, positions.copy()
            positions[particles] += image_shifts(positions[particles] - anchors, box)
        return positions if self._joiner is None or box is None else positions + self._joiner.shifts(positions, box)
