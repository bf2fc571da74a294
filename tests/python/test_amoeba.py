"""Maps and probes of AMOEBA's multipoles and induced dipoles."""

import copy

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openmmpotmap import FieldProbes
from scipy.spatial.transform import Rotation
from solved_support import (
    TRICLINIC,
    Amoeba,
    add_full_map,
    amoeba_peptide,
    amoeba_water,
    cloud_of,
    density_at,
    force_of,
    plain,
    plane_means,
    points_of,
    potential_at,
    reading_at,
    reference_context,
)
from waterbox import frame_of, relative_l2, run, start

pytestmark = [pytest.mark.usefixtures("solvers"), pytest.mark.filterwarnings("ignore:the sources have a net charge")]


def openmms_potential(system, positions, points):
    context, force = reference_context(system, positions)
    return np.array(force.getElectrostaticPotential([openmm.Vec3(*point) for point in points], context))


def sampled(platform, system, modeller, force):
    context = start(platform, system, modeller)
    force.addSample(context)
    return force.getMap(context)


@pytest.mark.parametrize("mirror", [1, -1], ids=["L", "D"])
def test_a_peptide_with_every_kind_of_frame_matches_openmm(platform, mirror):
    system, modeller = amoeba_peptide()
    kinds = {force_of(system, Amoeba).getMultipoleParameters(i)[3] for i in range(system.getNumParticles())}
    assert kinds == set(range(Amoeba.LastAxisTypeIndex))
    positions = plain(modeller.positions) * (mirror, 1, 1)
    force = add_full_map(system, smearing=0)
    context = platform.context(system)
    context.setPositions(positions)
    force.addSample(context)
    result = force.getMap(context)
    expected = openmms_potential(system, positions, points_of(result))
    assert relative_l2(result.values.ravel(), expected) < 1e-3
    # A few points beside atoms outweigh all others in that norm.
    assert np.median(np.abs(result.values.ravel() / expected - 1)) < 1e-3


@pytest.mark.always
@pytest.mark.parametrize("polarization", ["mutual", "extrapolated"])
def test_samples_during_a_run_have_the_dipoles_of_their_own_positions(platform, polarization):
    if platform.name == "OpenCL" and polarization != "mutual":
        pytest.skip("one kind of polarisation is enough for PoCL")
    system, modeller = amoeba_water(count=16, polarization=polarization)
    force = add_full_map(system, interval=2, smearing=0)
    force.setErrorTolerance(1e-4)
    context = start(platform, system, modeller, openmm.VerletIntegrator(0.002))
    frames = run(context, 3, 2)
    result = force.getMap(context)
    expected = np.mean([openmms_potential(system, positions, points_of(result)) for positions, _ in frames], axis=0)
    assert relative_l2(result.values.ravel(), expected) < 1e-4


@pytest.mark.parametrize("is_integrated", [True, False])
def test_dipoles_are_not_left_over_from_other_positions(platform, is_integrated):
    system, modeller = amoeba_water(count=16)
    force_of(system, Amoeba).setForceGroup(1)
    force = add_full_map(system, interval=2, smearing=0)
    force.setErrorTolerance(1e-4)
    integrator = two_time_steps() if is_integrated else openmm.VerletIntegrator(0.002)
    integrator.setIntegrationForceGroups({0, 1} if is_integrated else {0})
    context = start(platform, system, modeller, integrator)
    context.setVelocitiesToTemperature(300, 1)
    frames = run(context, 3, 2)
    result = force.getMap(context)
    expected = np.mean([openmms_potential(system, positions, points_of(result)) for positions, _ in frames], axis=0)
    assert relative_l2(result.values.ravel(), expected) < 1e-4


@pytest.mark.parametrize(("smearing", "debye_length"), [(0, 0), (0.03, 0), (0.1, 0), (0, 0.8), (0.1, 0.8)])
def test_a_periodic_map_matches_an_ewald_sum_of_clusters(platform, smearing, debye_length):
    system, modeller = amoeba_water(TRICLINIC)
    force = add_full_map(system, smearing=smearing, spacing=0.4)
    force.setScreening(1, debye_length)
    result = sampled(platform, system, modeller, force)
    cloud = cloud_of(system, plain(modeller.positions))
    expected = potential_at(points_of(result), cloud, TRICLINIC, smearing, debye_length and 1 / debye_length)
    assert relative_l2(result.values.ravel(), expected) < 1e-3


def test_groups_and_densities_in_a_changing_box(platform):
    system, modeller = amoeba_water(TRICLINIC)
    force = add_full_map(system, spacing=0.4)
    force.addGroup("oxygen", range(0, 24, 3), force.Potential | force.ChargeDensity | force.NumberDensity)
    context, positions = start(platform, system, modeller), plain(modeller.positions)
    scales, weights = (1, 1.03), (0.25, 0.75)
    for scale, weight in zip(scales, weights, strict=True):
        context.setPeriodicBoxVectors(*scale * TRICLINIC)
        force.addSample(context, weight)
    result = force.getMap(context)
    expected = 0
    for scale, weight in zip(scales, weights, strict=True):
        box, points = scale * TRICLINIC, points_of(result) * scale / np.dot(scales, weights)
        cloud = cloud_of(system, positions, box)
        own = cloud.of(range(0, 24, 3))
        counts = own._replace(positions=positions[::3], charges=np.ones(8), sigmas=np.zeros(8))
        potentials = [potential_at(points, part, box, 0.1) for part in (cloud, own)]
        expected += weight * np.array([*potentials, *(density_at(points, part, box, 0.1) for part in (own, counts))])
    oxygen = result.groups["oxygen"]
    for item, values in zip(
        (result, oxygen.potential, oxygen.charge_density, oxygen.number_density), expected, strict=True
    ):
        assert relative_l2(item.values.ravel(), values) < 1e-3


def test_multipoles_turn_with_an_aligned_map(platform):
    system, modeller = amoeba_water()
    positions = plain(modeller.positions)
    force = add_full_map(system)
    force.setAlignment(range(9), positions)
    context = platform.context(system)
    for turn in Rotation.random(3, rng=1):
        context.setPositions(turn.apply(positions) + 0.7)
        force.addSample(context)
    result = force.getMap(context)
    expected = potential_at(points_of(result), cloud_of(system, positions), None, 0.1)
    assert relative_l2(result.values.ravel(), expected) < 1e-3


@pytest.mark.parametrize("smearing", [0.01, 0.1])
def test_plane_averages(platform, smearing):
    system, modeller = amoeba_water(TRICLINIC)
    force = add_full_map(system, smearing=smearing, spacing=0.02)
    force.setPlaneAverage("z")
    result = sampled(platform, system, modeller, force)
    expected = plane_means(result.coordinates()[2], cloud_of(system, plain(modeller.positions)), TRICLINIC, smearing)
    assert relative_l2(result.values.ravel(), expected) < 1e-3


@pytest.mark.parametrize("box", [None, TRICLINIC], ids=["open", "periodic"])
def test_probes_split_by_molecule(platform, box):
    system, modeller = amoeba_water(box)
    probes, point = FieldProbes(), np.array([0.4, 1.3, 0.9])
    probes.addPointProbe(point)
    probes.addBondProbe(3, 4, [5])
    probes.setGroups(np.arange(24) // 6)
    probes.setSampleInterval(2)
    system.addForce(probes)
    context = start(platform, system, modeller)
    frames = run(context, 2, 2)
    expected = np.zeros((2, 4, 4))
    for positions, _ in frames:
        cloud = cloud_of(system, positions)
        for group in range(4):
            own = cloud.of(range(6 * group, 6 * group + 6))
            expected[0, :, group] += reading_at(point, own, box) / 2
            expected[1, :, group] += sum(reading_at(positions[end], own, box, [3, 4, 5]) for end in (3, 4)) / 4
    shares = probes.getReadings(context).values[:, :4]
    assert relative_l2(shares[:, 0], expected[:, 0]) < 3e-4
    assert relative_l2(shares[:, 1:], expected[:, 1:]) < 3e-4


def two_kicks():
    """It keeps the forces of one step for the next."""
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addUpdateContextState()
    integrator.addComputePerDof("v", "v + dt*f0/m/2")
    integrator.addComputePerDof("v", "v + dt*f1/m")
    integrator.addComputePerDof("x", "x + dt*v")
    integrator.addComputePerDof("v", "v + dt*f0/m/2")
    return integrator


def two_time_steps():
    """A step ends with the forces at its last positions."""
    return openmm.MTSIntegrator(0.001, [(0, 2), (1, 1)])


@pytest.mark.parametrize(
    "create", [lambda: openmm.VerletIntegrator(0.001), two_kicks, two_time_steps], ids=["Verlet", "custom", "MTS"]
)
def test_sampling_leaves_the_trajectory_as_it_was(platform, create):
    ends = []
    for interval in 0, 2:
        system, modeller = amoeba_water(TRICLINIC)
        force_of(system, Amoeba).setForceGroup(1)
        springs = openmm.HarmonicBondForce()
        for first, second in modeller.topology.bonds():
            springs.addBond(first.index, second.index, 0.09, 1e5)
        system.addForce(springs)
        force = add_full_map(system, interval)
        context = start(platform, system, modeller, create())
        context.getIntegrator().step(5)
        ends.append(frame_of(context.getState(positions=True))[0])
        assert force.getNumSamples(context) == interval
    assert_array_equal(*ends)


def test_a_sample_that_is_still_being_summed_can_be_reset_or_dropped(platform):
    system, modeller = amoeba_water(TRICLINIC)
    force = add_full_map(system, interval=1, spacing=0.05)
    context = start(platform, system, modeller)
    context.getIntegrator().step(3)
    force.resetMap(context)
    context.getIntegrator().step(1)
    result = force.getMap(context)
    force.resetMap(context)
    force.addSample(context)
    assert result.num_samples == 1
    assert relative_l2(result.values, force.getMap(context).values) < 1e-4
    context.getIntegrator().step(2)
    del context


def test_a_checkpoint_resumes_only_with_the_same_multipoles(platform):
    system, modeller = amoeba_water()
    force = add_full_map(system)
    context = start(platform, system, modeller)
    force.addSample(context)
    checkpoint, first = force.createCheckpoint(context), force.getMap(context)
    context = start(platform, system, modeller)
    force.loadCheckpoint(context, checkpoint)
    force.addSample(context)
    assert force.getNumSamples(context) == 2
    assert_allclose(force.getMap(context).values, first.values, atol=1e-5 * np.abs(first.values).max())
    parameters = force_of(system, Amoeba).getMultipoleParameters(0)
    force_of(system, Amoeba).setMultipoleParameters(0, *parameters[:-1], 2 * parameters[-1])
    with pytest.raises(openmm.OpenMMException, match="AmoebaMultipoleForce"):
        force.loadCheckpoint(start(platform, system, modeller), checkpoint)


def add_hippo(system, force):
    system.removeForce(0)
    hippo = openmm.HippoNonbondedForce()
    for _ in range(system.getNumParticles()):
        hippo.addParticle(0, [0] * 3, [0] * 9, 0, 40, 0, 40, 0, 0, 40, 0, 0, hippo.NoAxisType, -1, -1, -1)
    system.addForce(hippo)


def add_kirkwood(system, force):
    solvent = openmm.AmoebaGeneralizedKirkwoodForce()
    for _ in range(system.getNumParticles()):
        solvent.addParticle(0, 0.15, 0.69)
    system.addForce(solvent)


def add_charges(system, force):
    other = openmm.NonbondedForce()
    for _ in range(system.getNumParticles()):
        other.addParticle(0.1, 0.1, 0)
    system.addForce(other)


def use_bare_planes(system, force):
    force.setBoundary(force.Periodic)
    force.setPlaneAverage("z")
    force.setSmearing(0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (add_hippo, "HippoNonbondedForce"),
        (add_kirkwood, "AmoebaGeneralizedKirkwoodForce"),
        (add_charges, "AmoebaMultipoleForce and a NonbondedForce"),
        (lambda system, force: system.addForce(copy.deepcopy(system.getForce(0))), "and its AmoebaMultipoleForce"),
        (lambda system, force: force.setRange(force.ShortRange), "AmoebaMultipoleForce can only .* FullRange"),
        (use_bare_planes, "quadrupole .* setSmearing"),
    ],
)
@pytest.mark.parametrize("platform", ["Reference"], indirect=True)
def test_what_is_unsupported_is_refused_by_name(platform, change, cause):
    system, modeller = amoeba_water()
    force = add_full_map(system)
    change(system, force)
    with pytest.raises(openmm.OpenMMException, match=cause):
        sampled(platform, system, modeller, force)


@pytest.mark.parametrize("platform", ["Reference"], indirect=True)
def test_a_frame_without_axes_is_an_error_and_a_lost_atom_a_skipped_sample(platform):
    system, modeller = amoeba_water()
    force = add_full_map(system, interval=1)
    context, positions = start(platform, system, modeller), plain(modeller.positions)
    force.addSample(context)
    positions[:3] = [(3, 3, 3), (3.1, 3, 3), (2.9, 3, 3)]
    context.setPositions(positions)
    with pytest.raises(openmm.OpenMMException, match="on a line"):
        force.addSample(context)
    positions[0] = np.nan
    context.setPositions(positions)
    with pytest.raises(openmm.OpenMMException, match="not finite"):
        force.addSample(context)
    assert force.getNumSamples(context) == 1
