"""A few fixed charges, and either Force reading the whole potential at the origin."""

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, FieldProbes
from waterbox import COULOMB

INTERVAL = 5
for_both_forces = pytest.mark.parametrize("kind", ["map", "probes"])


def fixed_charges(*charges):
    """A System whose particles do not move, and its NonbondedForce."""
    system, nonbonded = openmm.System(), openmm.NonbondedForce()
    for charge in charges:
        system.addParticle(0)
        nonbonded.addParticle(charge, 0.1, 0)
    system.addForce(nonbonded)
    return system, nonbonded


def quantum_thermal_bath(temperature, step):
    integrator = openmm.QTBIntegrator(temperature, 10, step)
    integrator.setSegmentLength(10 * step)  # The default takes half a minute to set up.
    return integrator


def potential_of(charges, distances):
    return COULOMB * np.sum(np.divide(charges, distances))


def on_x(*distances):
    return [(distance, 0, 0) for distance in distances]


class Origin:
    """The Force, with the calls in which the two kinds differ."""

    def __init__(self, kind, system=None, interval=INTERVAL):
        self.is_map = kind == "map"
        if self.is_map:
            self.force = CutoffPotentialMap()
            self.force.setRange(CutoffPotentialMap.FullRange)
            self.force.setGrid((0, 0, 0), 0.1, 2, 2, 2)
        else:
            self.force = FieldProbes()
            self.force.addPointProbe((0, 0, 0))
        self.force.setSampleInterval(interval)
        if system is not None:
            system.addForce(self.force)

    def read(self, context):
        return self.force.getMap(context) if self.is_map else self.force.getReadings(context)

    def reset(self, context):
        (self.force.resetMap if self.is_map else self.force.resetReadings)(context)

    def assert_mean(self, context, potentials):
        """There is one sample for each of these, and their mean is the result."""
        result = self.read(context)
        assert result.num_samples == len(potentials)
        value = result.values[0, 0, 0] if self.is_map else result.mean.potential[0]
        assert value == pytest.approx(np.mean(potentials), rel=3e-3)
