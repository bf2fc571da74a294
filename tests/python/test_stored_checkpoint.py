"""A stored checkpoint of version 2 continues as an unbroken run does. The C++ suite has the one of version 1."""

from pathlib import Path

import numpy as np
import openmm
from openmmpotmap import CutoffPotentialMap

STORED = Path(__file__).parents[1] / "data" / "checkpoint-v2.bin"
STORED_FRAMES = 9


def start():
    system = openmm.System()
    for _ in range(6):
        system.addParticle(1)
    force = CutoffPotentialMap()
    force.setCharges([0.5, -0.5, 1, -1, 0.25, -0.25])
    force.setBoundary(force.Periodic)
    force.setRange(force.FullRange)
    force.setSmearing(0.2)
    force.setGridSize(3, 4, 2)
    force.setCentering([0], "z")
    force.addGroup("pair", [2, 3], force.Potential | force.NumberDensity)
    force.setSamplesPerBlock(force.AutomaticBlocks)
    force.setMaxBlocks(4)
    system.addForce(force)
    return force, openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference"))


def add_frames(force, context, numbers):
    for n in numbers:
        context.setPeriodicBoxVectors(*np.diag([1.5, 1.6, 1.7 + 0.01 * n]))
        context.setPositions(np.sin((n + 1) * np.arange(18).reshape(6, 3)))
        force.addSample(context, 1 + n % 3)


def test_version_2_resumes():
    resumed, unbroken = start(), start()
    resumed[0].loadCheckpoint(resumed[1], STORED.read_bytes())
    add_frames(*resumed, range(STORED_FRAMES, 14))
    add_frames(*unbroken, range(14))
    found, expected = (force.getMap(context) for force, context in (resumed, unbroken))
    assert found.num_samples == 14
    assert np.isclose(found.effective_samples, expected.effective_samples)
    for pick in (lambda m: m, lambda m: m.groups["pair"].potential, lambda m: m.groups["pair"].number_density):
        scale = np.abs(pick(expected).values).max()
        np.testing.assert_allclose(pick(found).values, pick(expected).values, atol=2e-3 * scale)
        np.testing.assert_allclose(pick(found).standard_error, pick(expected).standard_error, atol=2e-3 * scale)
