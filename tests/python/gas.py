"""An ideal gas of charges in a periodic box, sampled by the real Force. Its true means are known.

Every potential is 0, and every number density is the count over the volume.
"""

import math

import numpy as np
import openmm
from openmmpotmap import CutoffPotentialMap

SIDES = np.array([2.0, 2.4, 4.8])
SHAPE = (5, 6, 12)
CHARGES = np.resize([1.0, -1.0], 24)
CATIONS, ANIONS = range(0, 24, 2), range(1, 24, 2)
EVERYTHING = CutoffPotentialMap.Potential | CutoffPotentialMap.ChargeDensity | CutoffPotentialMap.NumberDensity
IONS = {"cations": (CATIONS, EVERYTHING), "anions": (ANIONS, CutoffPotentialMap.Potential)}


def jumping_frames(seed, count, correlation_time=0, bias=0):
    """Particles that jump anywhere at random times, so that every quantity's correlation decays as exp(-t / time).

    With a `bias`, the density along z is `density_along_z`.
    """
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, SIDES, (count, len(CHARGES), 3))
    pending = np.ones(places.shape[:2], dtype=bool)
    while bias and pending.any():
        places[pending, 2] = rng.uniform(0, SIDES[2], pending.sum())
        pending &= rng.uniform(0, 1 + bias, pending.shape) > density_along_z(places, bias)
    stays = rng.random(places.shape[:2]) < (math.exp(-1 / correlation_time) if correlation_time else 0)
    last_jump = np.maximum.accumulate(np.where(stays, 0, np.arange(count)[:, None]), axis=0)
    return places[last_jump, np.arange(len(CHARGES))]


def density_along_z(frames, bias):
    return 1 + bias * CHARGES * np.cos(2 * np.pi * frames[..., 2] / SIDES[2])


class Gas:
    """A Context that maps the frames it is given. The keywords are setters, with a tuple for several arguments."""

    def __init__(self, charges=CHARGES, sides=SIDES, groups=(), **setters):
        system, self.force = openmm.System(), CutoffPotentialMap()
        system.setDefaultPeriodicBoxVectors(*np.diag(sides))
        for _ in charges:
            system.addParticle(1)
        defaults = {
            "setCharges": np.asarray(charges),
            "setBoundary": CutoffPotentialMap.Periodic,
            "setRange": CutoffPotentialMap.FullRange,
            "setSmearing": 0.35,
            "setErrorTolerance": 1e-2,
            "setGridSize": SHAPE,
            "setGridCenter": np.zeros(3),
            "setSampleInterval": 0,
            "setSamplesPerBlock": CutoffPotentialMap.AutomaticBlocks,
        }
        for name, value in (defaults | setters).items():
            if value is not None:
                getattr(self.force, name)(*value if isinstance(value, tuple) else [value])
        for name, arguments in dict(groups).items():
            self.force.addGroup(name, *arguments)
        system.addForce(self.force)
        self.system = system
        platform = openmm.Platform.getPlatform("CPU")
        self.context = openmm.Context(system, openmm.VerletIntegrator(1), platform, {"Threads": "1"})

    def add(self, frames, weights=None):
        """The map so far, with these frames added."""
        for index, positions in enumerate(frames):
            self.context.setPositions(positions)
            self.force.addSample(self.context, 1 if weights is None else weights[index])
        return self.force.getMap(self.context)

    def map(self, frames, weights=None):
        """The map of these frames alone."""
        self.force.resetMap(self.context)
        return self.add(frames, weights)
