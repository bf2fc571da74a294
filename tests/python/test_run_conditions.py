"""What a result records of its run, implicit solvent, and a series that outgrows the memory."""

import pickle
import resource
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMap, PotentialMapWarning, ProbeReadings
from run_support import INTERVAL, Origin, fixed_charges, for_both_forces, on_x, quantum_thermal_bath
from waterbox import COULOMB

DATA = Path(__file__).parents[1] / "data"


def start(platform, kind, integrator, distance=1.0, *forces):
    system, _ = fixed_charges(1)
    for force in forces:
        system.addForce(force)
    origin = Origin(kind, system)
    if origin.is_map:
        origin.force.setSamplesPerBlock(CutoffPotentialMap.AutomaticBlocks)
    context = platform.context(system, integrator)
    context.setPositions(on_x(distance))
    return origin, context


def custom():
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addGlobalVariable("kT", 310 * 8.31446261815324e-3)
    integrator.addUpdateContextState()
    return integrator


def compound():
    integrator = openmm.CompoundIntegrator()
    for kelvins in 200, 310:
        integrator.addIntegrator(openmm.LangevinMiddleIntegrator(kelvins, 1, 0.001))
    integrator.setCurrentIntegrator(1)
    return integrator


THERMOSTATS = {
    "Langevin": lambda: openmm.LangevinIntegrator(310, 1, 0.001),
    "LangevinMiddle": lambda: openmm.LangevinMiddleIntegrator(310, 1, 0.001),
    "Brownian": lambda: openmm.BrownianIntegrator(310, 1, 0.001),
    "NoseHoover": lambda: openmm.NoseHooverIntegrator(310, 1, 0.001),
    "DPD": lambda: openmm.DPDIntegrator(310, 1, 0.5, 0.001),
    "QTB": lambda: quantum_thermal_bath(310, 0.001),
    "DrudeLangevin": lambda: openmm.DrudeLangevinIntegrator(310, 1, 1, 1, 0.001),
    "DrudeNoseHoover": lambda: openmm.DrudeNoseHooverIntegrator(310, 1, 1, 1, 0.001),
    "MTS": lambda: openmm.MTSLangevinIntegrator(
        310 * openmm.unit.kelvin, 1 / openmm.unit.picosecond, 0.001 * openmm.unit.picosecond, [(0, 1)]
    ),
    "custom": custom,
    "compound": compound,
    "Andersen": lambda: openmm.VerletIntegrator(0.001),
    "none": lambda: openmm.VerletIntegrator(0.001),
}


@pytest.mark.parametrize("name", THERMOSTATS)
def test_the_temperature_of_each_thermostat(platform, name):
    system, nonbonded = fixed_charges(1, 0, 0)
    if name == "DPD":  # A device wants a cutoff everywhere, if anything has one.
        nonbonded.setNonbondedMethod(nonbonded.CutoffNonPeriodic)
    for index in range(3):
        system.setParticleMass(index, 10)
    if name.startswith("Drude"):
        system.addForce(drude := openmm.DrudeForce())
        drude.addParticle(2, 1, -1, -1, -1, 0.1, 0.001, 1, 1)
    if name == "Andersen":
        system.addForce(openmm.AndersenThermostat(310, 1))
    origin = Origin("probes", system)
    context = platform.context(system, THERMOSTATS[name]())
    context.setPositions(on_x(1, 2, 2.001))
    context.getIntegrator().step(2 * INTERVAL)
    run = origin.read(context).run
    assert run.steps == ((INTERVAL, 2 * INTERVAL),)
    assert run.temperatures == pytest.approx(() if name == "none" else (310,))


@for_both_forces
def test_stages_and_temperatures_survive_checkpoints_and_files(platform, kind, tmp_path):
    origin, context = start(platform, kind, integrator := openmm.LangevinMiddleIntegrator(300, 1, 0.001))
    integrator.step(20)
    context.setStepCount(0)
    integrator.setTemperature(280)
    integrator.step(10)
    resumed = platform.context(context.getSystem(), later := openmm.LangevinMiddleIntegrator(320, 1, 0.001))
    resumed.setState(context.getState(positions=True))
    origin.force.loadCheckpoint(resumed, origin.force.createCheckpoint(context))
    later.step(5)
    (result := origin.read(resumed)).save(tmp_path / "a.npz")
    for item in result, type(result).load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(result)):
        assert (item.run.steps, item.run.temperatures) == (((5, 20), (5, 15)), (280, 300, 320))
    assert result.without_start(0.5).run.is_cut


@for_both_forces
def test_steps_follow_merging_and_dropping_the_start(platform, kind):
    results = []
    for first, kelvins in (0, 300), (40, 310):
        origin, context = start(platform, kind, openmm.LangevinMiddleIntegrator(kelvins, 1, 0.001), kelvins / 300)
        context.setStepCount(first)
        context.getIntegrator().step(40)
        results.append(origin.read(context))
    merge = type(results[0]).merge
    assert (merge(results).run.steps, merge(results).run.temperatures) == (((5, 40), (45, 80)), (300, 310))
    late = merge(results, consecutive=True).without_start(0.25).run
    assert (late.steps, late.is_cut) == (((25, 80),), False)


def test_results_of_earlier_releases_know_nothing_of_their_run():
    for result in PotentialMap.load(DATA / "maps/version2.npz"), ProbeReadings.load(DATA / "probes/readings-v1.npz"):
        assert (result.run.applied_field, result.run.steps, result.run.temperatures) == (None, (), ())


def solvent(name):
    if name == "GBSAOBCForce":
        force = openmm.GBSAOBCForce()
        force.addParticle(1, 0.15, 0.8)
        return force
    force = openmm.CustomGBForce()
    force.addComputedValue("I", "0", force.ParticlePairNoExclusions)
    force.addEnergyTerm("I", force.SingleParticle)
    force.addParticle([])
    return force


@for_both_forces
@pytest.mark.parametrize("name", ["GBSAOBCForce", "CustomGBForce"])
def test_an_implicit_solvent_needs_a_medium(platform, kind, name):
    with pytest.raises(openmm.OpenMMException, match=r"implicit solvent.*setScreening"):
        _, context = start(platform, kind, None, 1, solvent(name))
        context.getIntegrator().step(1)
    for dielectric in 1, 80:
        system, _ = fixed_charges(1)
        system.addForce(solvent(name))
        origin = Origin(kind, system)
        origin.force.setScreening(dielectric)
        system = openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(system))
        origin.force = type(origin.force).cast(system.getForce(2))
        context = platform.context(system)
        context.setPositions(on_x(1))
        origin.force.addSample(context)
        origin.assert_mean(context, [COULOMB / dielectric])


def test_the_probes_xml_of_version_2():
    probes = FieldProbes.cast(openmm.XmlSerializer.deserialize((DATA / "probes/force-v2.xml").read_text()))
    assert (probes.hasScreening(), probes.getDielectric(), tuple(probes.getAppliedField()._value)) == (
        True,
        15,
        (1, 2, 3),
    )
    assert (probes.getNumProbes(), probes.getProbeParameters(0).excluded) == (1, tuple(range(5, 15)))
    assert probes.getMetadata() == "replica 1"


def test_a_series_at_its_default_limit_drops_its_oldest_rows(platform):
    system, _ = fixed_charges(1)
    system.addForce(probes := FieldProbes())
    for index in range(50):
        probes.addPointProbe((0, 0.1 * index, 0))
    context = platform.context(system)
    distances = 1 + np.arange(300) / 100
    limits = resource.getrlimit(resource.RLIMIT_RSS)
    context.setPositions(on_x(1))
    probes.addSample(context)
    resource.setrlimit(resource.RLIMIT_RSS, (8 * 100 * 50 * 4 * 8, limits[1]))  # An eighth holds 100 rows.
    try:
        for distance in distances[1:]:
            context.setPositions(on_x(distance))
            probes.addSample(context)
    finally:
        resource.setrlimit(resource.RLIMIT_RSS, limits)
    with pytest.warns(PotentialMapWarning, match="only the latest samples"):
        readings = probes.getReadings(context)
    kept = readings.series.potential[:, 0]
    assert readings.num_samples == 300 and 85 <= len(kept) <= 100
    assert kept == pytest.approx(COULOMB / distances[-len(kept) :], rel=1e-5)
    assert readings.mean.potential[0] == pytest.approx(np.mean(COULOMB / distances), rel=1e-5)
