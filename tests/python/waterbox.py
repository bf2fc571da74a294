"""Small systems of water, and a direct sum in NumPy that shares no product code."""

import functools
import itertools
import math
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap

COULOMB = 138.935457644
EDGE = 1.865
CUTOFF = 0.9
SMEARING = 0.05  # keeps a charge that passes close to a point from dominating the comparison

force_field = functools.cache(app.ForceField)


def water(model="tip3p.xml", count=16, method=app.CutoffPeriodic, **options):
    """The System and the Modeller of `count` molecules, taken from a box of liquid."""
    topology = app.Topology()
    topology.setUnitCellDimensions([EDGE] * 3)
    chain = topology.addChain()
    for _ in range(count):
        residue = topology.addResidue("HOH", chain)
        oxygen = topology.addAtom("O", app.element.oxygen, residue)
        for name in ("H1", "H2"):
            topology.addBond(oxygen, topology.addAtom(name, app.element.hydrogen, residue))
    positions = np.loadtxt(Path(__file__).parents[1] / "data" / "water.txt")[:count].reshape(-1, 3)
    modeller = app.Modeller(topology, [openmm.Vec3(*position) for position in positions] * unit.nanometer)
    modeller.addExtraParticles(force_field(model))
    system = force_field(model).createSystem(modeller.topology, nonbondedMethod=method, nonbondedCutoff=0.7, **options)
    return system, modeller


def free_charges(charges, box=None):
    """A System with no forces, and a map of these charges that samples at every step."""
    system = openmm.System()
    for _ in charges:
        system.addParticle(10)
    force = add_map(system, interval=1)
    force.setCharges(charges)
    if box is not None:
        system.setDefaultPeriodicBoxVectors(*box)
        force.setBoundary(force.Periodic)
    return system, force


def add_map(system, interval=3):
    force = CutoffPotentialMap()
    force.setCutoffDistance(CUTOFF)
    force.setSmearing(SMEARING)
    force.setGridSpacing(0.3)
    force.setSampleInterval(interval)
    system.addForce(force)
    return force


def start(platform, system, modeller, integrator=None, **properties):
    context = platform.context(system, integrator, **properties)
    context.setPositions(modeller.positions)
    context.computeVirtualSites()
    context.setVelocitiesToTemperature(300, 1)
    return context


def nonbonded(system):
    return next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))


def charges_of(system):
    force = nonbonded(system)
    charges = [force.getParticleParameters(i)[0] for i in range(system.getNumParticles())]
    return np.array([charge.value_in_unit(unit.elementary_charge) for charge in charges])


def frame_of(state):
    """The positions and the box, in nm."""
    return (
        state.getPositions(asNumpy=True).value_in_unit(unit.nanometer),
        state.getPeriodicBoxVectors(asNumpy=True).value_in_unit(unit.nanometer),
    )


def run(context, samples, interval=3):
    """Steps through `samples` intervals, and returns the frame at the end of each."""
    frames = []
    for _ in range(samples):
        context.getIntegrator().step(interval)
        frames.append(frame_of(context.getState(positions=True)))
    return frames


def expected_values(result, frames, charges):
    """The mean over the frames of the potential that `add_map` asks for, at the points of `result`."""
    shape = result.values.shape
    steps = result.origin / result.spacing + np.indices(shape).reshape(3, -1).T
    total = np.zeros(len(steps))
    for (positions, box), q in zip(frames, np.broadcast_to(charges, (len(frames), len(frames[0][0]))), strict=True):
        points = steps * (box.diagonal() / shape if result.is_cell else result.spacing)
        delta = points[:, None] - positions
        shifts = np.zeros((1, 3))
        if result.box is not None:
            delta -= np.round(delta @ np.linalg.inv(box)) @ box
            shifts = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ box
        for shift in shifts:
            distances = np.linalg.norm(delta + shift, axis=-1)
            point, source = np.nonzero(distances < CUTOFF)
            r = distances[point, source]
            smeared = np.array([math.erf(x) for x in r / (2**0.5 * SMEARING)]) / r
            np.add.at(total, point, q[source] * smeared * (1 - (r / CUTOFF) ** 2) ** 2)
    return COULOMB * total.reshape(shape) / len(frames)


def relative_l2(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


def assert_mean_of(result, frames, charges, bound=1e-4):
    assert result.num_samples == len(frames)
    assert relative_l2(result.values, expected_values(result, frames, charges)) <= bound
