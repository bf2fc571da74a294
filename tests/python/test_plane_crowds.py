"""Plane averages of more particles than the line has nodes, which the host spreads once for all channels."""

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap as Map
from study_support import K

COUNT, SIGMA, AREA = 4000, 0.1, 4.0
# Two crowds that overlap in a third, a few particles, and some in no group.
GROUPS = {"low": range(2000), "high": range(1000, 3000), "few": range(2990, 3010)}


@pytest.mark.parametrize("platform", ["Reference", "CPU"], indirect=True)
def test_overlapping_groups_against_a_fourier_sum(platform):
    random = np.random.default_rng(0)
    charges = random.normal(size=COUNT) * (random.random(COUNT) > 0.1)
    charges[charges != 0] -= charges.sum() / np.count_nonzero(charges)
    force, system = Map(), openmm.System()
    force.setRange(Map.FullRange)
    force.setBoundary(Map.Periodic)
    force.setSmearing(SIGMA)
    force.setPlaneAverage("y")
    force.setCharges(charges)
    for name, indices in GROUPS.items():
        force.addGroup(name, indices, Map.Potential | Map.ChargeDensity | Map.NumberDensity)
    for _ in charges:
        system.addParticle(1)
    system.addForce(force)
    context = platform.context(system)
    samples = [(weight, height, random.uniform(-9, 9, (COUNT, 3))) for weight, height in ((1, 3), (0.5, 3), (2, 3.1))]
    for weight, height, positions in samples:
        context.setPeriodicBoxVectors((2, 0, 0), (0, height, 0), (0, 0, 2))
        context.setPositions(positions)
        force.addSample(context, weight)
    result = force.getMap(context)
    shares = result.coordinates()[1] / result.box[1, 1]

    def expected(indices, strengths, is_density):
        total = 0
        for weight, height, positions in samples:
            waves = 2 * np.pi * np.arange(1, 40) / height
            modes = np.exp(-1j * np.outer(waves, positions[indices, 1])) @ strengths[indices]
            modes *= np.exp(-((waves * SIGMA) ** 2) / 2) * (1 if is_density else 4 * np.pi * K / waves**2)
            line = 2 * (np.exp(1j * np.outer(shares * height, waves)) @ modes).real
            total += weight * (line + is_density * strengths[indices].sum()) / (AREA * height)
        return pytest.approx(total / 3.5, abs=1e-4 * np.abs(total).max() / 3.5)

    assert result.values.ravel() == expected(range(COUNT), charges, False)
    for name, indices in GROUPS.items():
        group = result.groups[name]
        assert group.potential.values.ravel() == expected(indices, charges, False)
        assert group.charge_density.values.ravel() == expected(indices, charges, True)
        assert group.number_density.values.ravel() == expected(indices, np.ones(COUNT), True)
