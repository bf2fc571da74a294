"""Maps and probes of electrodes at a constant potential."""

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from openmmpotmap import FieldProbes, PotentialMap
from solved_support import (
    VOLT,
    add_full_map,
    capacitor,
    cloud_of,
    density_at,
    force_of,
    plane_means,
    points_of,
    potential_at,
    reading_at,
)
from waterbox import frame_of, relative_l2, run

pytestmark = [pytest.mark.usefixtures("solvers"), pytest.mark.filterwarnings("ignore:.*applies a field")]
ELECTRODES = range(50, 150)


def start(platform, system, positions, **properties):
    context = platform.context(system, openmm.VerletIntegrator(0.002), **properties)
    context.setPositions(positions)
    context.setVelocitiesToTemperature(300, 1)
    return context


@pytest.mark.parametrize(("smearing", "method"), [(0, "CG"), (0.1, "Matrix")])
def test_a_map_matches_a_sum_of_the_charges_solved_at_each_sample(platform, smearing, method):
    system, positions = capacitor(method=method)
    force = add_full_map(system, 3, smearing, 0.5)
    force.addGroup("metal", ELECTRODES, force.Potential | (force.ChargeDensity if smearing else 0))
    context = start(platform, system, positions)
    frames = run(context, 2)
    result, box = force.getMap(context), frames[0][1]
    clouds = [cloud_of(system, *frame) for frame in frames]
    assert relative_l2(*(cloud.of(ELECTRODES).charges for cloud in clouds)) > 0.005
    metal = result.groups["metal"]
    cases = [(result, potential_at, range(150)), (metal.potential, potential_at, ELECTRODES)]
    for item, oracle, particles in cases + [(metal.charge_density, density_at, ELECTRODES)] * bool(smearing):
        expected = np.mean([oracle(points_of(result), cloud.of(particles), box, smearing) for cloud in clouds], axis=0)
        assert relative_l2(item.values.ravel(), expected) < 1e-3


@pytest.mark.always
@pytest.mark.parametrize("has_field", [True, False])
def test_the_profile_drops_by_the_applied_voltage(platform, has_field):
    if platform.name == "OpenCL" and not has_field:
        pytest.skip("one cell is enough for PoCL")
    system, positions = capacitor(1.5, has_field, "Matrix", widths=(0.16, 0.16), layers=5)
    force = add_full_map(system, 3, 0, 0.02)
    force.setPlaneAverage("z")
    force.setGridCenter((0, 0, 2.1))
    context = start(platform, system, positions)
    frames = run(context, 2)
    result = force.getMap(context)
    heights = result.coordinates()[2]
    expected = np.mean([plane_means(heights, cloud_of(system, *frame), frame[1], 0) for frame in frames], axis=0)
    assert relative_l2(result.values.ravel(), expected) < 1e-3
    result = result.with_applied_field(force_of(system, openmm.ConstantPotentialForce).getExternalField())
    assert not result.warnings
    low, high = (result.values.ravel()[np.abs(heights - middle) < 0.3].mean() for middle in (0, 4.2))
    assert (high - low) / VOLT == pytest.approx(1.5, rel=0.02)


def test_probes_see_gaussian_charges(platform):
    system, positions = capacitor(has_field=False)
    probes, beside = FieldProbes(), positions[75] + (0.02, 0.03, 0.05)
    probes.addPointProbe(beside)
    probes.addParticleProbe(48)
    probes.setSampleInterval(3)
    system.addForce(probes)
    context = start(platform, system, positions)
    frames = run(context, 2)
    series = probes.getReadings(context).series
    for row, (positions, box) in enumerate(frames):
        cloud = cloud_of(system, positions)
        expected = np.array([reading_at(beside, cloud, box), reading_at(positions[48], cloud, box, [48])])
        assert relative_l2(series.potential[row], expected[:, 0]) < 3e-4
        assert relative_l2(series.field[row], expected[:, 1:]) < 3e-4


@pytest.mark.parametrize("method", ["CG", "Matrix"])
def test_sampling_leaves_the_trajectory_as_it_was(platform, method):
    ends = []
    for interval in 0, 2:
        system, positions = capacitor(method=method)
        force = add_full_map(system, interval)
        repeatable = {"CPU": {"Threads": "1"}, "CUDA": {"DeterministicForces": "true"}}
        context = start(platform, system, positions, **repeatable.get(platform.name, {}))
        context.getIntegrator().step(7)
        ends.append(frame_of(context.getState(positions=True))[0])
        assert force.getNumSamples(context) == 3 * bool(interval)
    # OpenMM's own runs differ in the last digits on the CPU, and on Reference it iterates once more for a sample.
    assert_allclose(*ends, rtol=0, atol={"CPU": 1e-8, "Reference": 1e-12 * (method == "CG")}.get(platform.name, 0))


@pytest.mark.parametrize("platform", ["CPU"], indirect=True)
def test_replicas_merge_quietly_unless_their_voltages_differ(platform):
    maps = []
    for steps, volts in (1, 1), (3, 1), (2, 2):
        system, positions = capacitor(volts, has_field=False)
        force = add_full_map(system)
        force.setGridCenter((1, 1, 2))
        context = start(platform, system, positions)
        context.getIntegrator().step(steps)
        force.addSample(context)
        maps.append(force.getMap(context))
    assert not PotentialMap.merge(maps[:2]).warnings
    with pytest.raises(ValueError, match="charges"):
        PotentialMap.merge(maps[1:])


@pytest.mark.parametrize("platform", ["CPU"], indirect=True)
def test_a_new_voltage_counts_at_once_and_a_new_width_is_refused(platform):
    system, positions = capacitor(has_field=False)
    electrodes, force = force_of(system, openmm.ConstantPotentialForce), add_full_map(system, spacing=0.5)
    context = start(platform, system, positions)
    force.addSample(context)
    force.resetMap(context)
    particles, _, width, scale = electrodes.getElectrodeParameters(0)
    electrodes.setElectrodeParameters(0, set(particles), 3 * VOLT, width, scale)
    electrodes.updateParametersInContext(context)
    force.addSample(context)
    result = force.getMap(context)
    assert (
        relative_l2(
            result.values.ravel(), potential_at(points_of(result), cloud_of(system, positions), result.box, 0.1)
        )
        < 1e-3
    )
    electrodes.setElectrodeParameters(0, set(particles), 0, 2 * width, scale)
    with pytest.raises(openmm.OpenMMException, match="widths"):
        force.updateParametersInContext(context)
