"""Which frames reach the average, with each of OpenMM's integrators and barostats."""

import numpy as np
import openmm
import pytest
from openmm import app
from openmmpotmap import CutoffPotentialMap
from run_support import quantum_thermal_bath
from waterbox import add_map, assert_mean_of, charges_of, frame_of, run, start, water

DT = 0.001


def custom_verlet(updates):
    integrator = openmm.CustomIntegrator(DT)
    for i in range(2):
        if i < updates:
            integrator.addUpdateContextState()
        integrator.addComputePerDof("x", "x + dt*v/2")
    return integrator


def adaptive_verlet():
    integrator = custom_verlet(updates=1)
    integrator.addComputeGlobal("dt", "0.9*dt")
    return integrator


def compound(*members):
    integrator = openmm.CompoundIntegrator()
    for member in members:
        integrator.addIntegrator(member)
    return integrator


FIXED_STEP = {
    "Verlet": lambda: openmm.VerletIntegrator(DT),
    "Langevin": lambda: openmm.LangevinIntegrator(300, 1, DT),
    "LangevinMiddle": lambda: openmm.LangevinMiddleIntegrator(300, 1, DT),
    "Brownian": lambda: openmm.BrownianIntegrator(300, 500, DT),
    "NoseHoover": lambda: openmm.NoseHooverIntegrator(300, 10, DT),
    "DPD": lambda: openmm.DPDIntegrator(300, 1, 0.5, DT),
    "QTB": lambda: quantum_thermal_bath(300, DT),
    "MTS": lambda: openmm.MTSIntegrator(DT, [(0, 2)]),
    "MTSLangevin": lambda: openmm.MTSLangevinIntegrator(300, 1, DT, [(0, 2)]),
    "AMD": lambda: openmm.AMDIntegrator(DT, 100, 0),
    "AMDForceGroup": lambda: openmm.AMDForceGroupIntegrator(DT, 0, 100, 0),
    "DualAMD": lambda: openmm.DualAMDIntegrator(DT, 0, 100, 0, 100, 0),
    "Compound": lambda: compound(openmm.VerletIntegrator(DT), openmm.LangevinMiddleIntegrator(300, 1, DT)),
    "Custom": lambda: custom_verlet(updates=1),
}
UNEVEN = {
    "VariableVerlet": lambda: openmm.VariableVerletIntegrator(1e-4),
    "VariableLangevin": lambda: openmm.VariableLangevinIntegrator(300, 1, 1e-4),
    "Compound": lambda: compound(openmm.VariableVerletIntegrator(1e-4), openmm.VerletIntegrator(DT)),
    "Custom": adaptive_verlet,
    "RPMD": lambda: openmm.RPMDIntegrator(2, 300, 1, DT / 4),
}
DRUDE = {
    "Langevin": lambda: openmm.DrudeLangevinIntegrator(300, 1, 1, 10, DT),
    "NoseHoover": lambda: openmm.DrudeNoseHooverIntegrator(300, 10, 1, 10, DT),
    "SCF": lambda: openmm.DrudeSCFIntegrator(DT),
}
MEMBRANE = openmm.MonteCarloMembraneBarostat
BAROSTATS = {
    "isotropic": lambda steps: openmm.MonteCarloBarostat(100, 300, steps),
    "anisotropic": lambda steps: openmm.MonteCarloAnisotropicBarostat((100,) * 3, 300, True, True, True, steps),
    "membrane": lambda steps: MEMBRANE(100, 0, 300, MEMBRANE.XYIsotropic, MEMBRANE.ZFree, steps),
    "flexible": lambda steps: openmm.MonteCarloFlexibleBarostat(100, 300, steps),
}


class FrameReporter:
    def __init__(self, interval):
        self.interval = interval
        self.frames = []

    def describeNextReport(self, simulation):
        return {"steps": self.interval - simulation.currentStep % self.interval, "include": ["positions"]}

    def report(self, simulation, state):
        self.frames.append(frame_of(state))


@pytest.mark.parametrize("name", FIXED_STEP)
def test_every_fixed_step_integrator(platform, name):
    system, modeller = water()
    system.addForce(openmm.AndersenThermostat(300, 10))
    force = add_map(system)
    context = start(platform, system, modeller, FIXED_STEP[name]())
    frames = run(context, 3)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@pytest.mark.parametrize("name", DRUDE)
def test_drude_particles_count_with_every_drude_integrator(platform, name):
    system, modeller = water("swm4ndp.xml")
    force = add_map(system)
    context = start(platform, system, modeller, DRUDE[name]())
    frames = run(context, 2)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@pytest.mark.parametrize("name", UNEVEN)
def test_variable_steps_and_ring_polymers_need_add_sample(platform, name):
    system, modeller = water(rigidWater=False)
    force = add_map(system)
    context = start(platform, system, modeller, UNEVEN[name]())
    with pytest.raises(openmm.OpenMMException, match="addSample"):
        context.getIntegrator().step(4)

    force.setSampleInterval(0)
    context = start(platform, system, modeller, UNEVEN[name]())
    frames = []
    for _ in range(2):
        context.getIntegrator().step(2)
        if name == "RPMD":
            context.getIntegrator().getState(1, getPositions=True)  # copies this bead into the Context
        force.addSample(context)
        frames.append(frame_of(context.getState(positions=True)))
    assert_mean_of(force.getMap(context), frames, charges_of(system))


def test_switching_a_compound_integrator_to_variable_steps_is_refused(platform):
    system, modeller = water()
    force = add_map(system)
    integrator = compound(openmm.VerletIntegrator(DT), openmm.VariableVerletIntegrator(1e-4))
    context = start(platform, system, modeller, integrator)
    frames = run(context, 1)
    integrator.step(1)
    integrator.setCurrentIntegrator(1)
    with pytest.raises(openmm.OpenMMException, match="addSample"):
        integrator.step(6)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


def test_two_updates_in_a_step_take_one_sample(platform):
    system, modeller = water()
    force = add_map(system)
    context = start(platform, system, modeller, custom_verlet(updates=2))
    frames = run(context, 3)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@pytest.mark.parametrize("in_compound", [False, True])
def test_an_integrator_without_updates_is_refused_before_the_run(platform, in_compound):
    def hookless():
        return compound(openmm.VerletIntegrator(DT), custom_verlet(0)) if in_compound else custom_verlet(0)

    system, modeller = water()
    force = add_map(system)
    with pytest.raises(openmm.OpenMMException, match="addUpdateContextState"):
        start(platform, system, modeller, hookless())
    force.setSampleInterval(0)
    context = start(platform, system, modeller, hookless())
    force.addSample(context)
    assert_mean_of(force.getMap(context), [frame_of(context.getState(positions=True))], charges_of(system))


def test_that_refusal_keeps_the_positions_through_reinitialize(platform):
    system, modeller = water()
    integrator = openmm.CustomIntegrator(DT)
    integrator.addComputePerDof("x", "x + dt*dt*f/m")
    context = start(platform, system, modeller, integrator)
    before = frame_of(context.getState(positions=True))[0]
    add_map(system)
    context.reinitialize(preserveState=True)
    np.testing.assert_array_equal(frame_of(context.getState(positions=True))[0], before)
    with pytest.raises(openmm.OpenMMException, match="addUpdateContextState"):
        integrator.step(1)


def test_a_map_inside_another_force_is_refused_before_the_run(platform):
    system, modeller = water()
    outer = openmm.CustomCVForce("0*inner")
    outer.addCollectiveVariable("inner", CutoffPotentialMap())
    system.addForce(outer)
    with pytest.raises(openmm.OpenMMException, match="CustomCVForce"):
        start(platform, system, modeller)


def test_a_map_beside_a_force_with_an_inner_context(platform):
    system, modeller = water()
    outer = openmm.CustomCVForce("10*rmsd^2")
    outer.addCollectiveVariable("rmsd", openmm.RMSDForce(modeller.positions, [0, 3, 6]))
    system.addForce(outer)
    force = add_map(system)
    context = start(platform, system, modeller)
    frames = run(context, 2)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@pytest.mark.parametrize("name", [pytest.param("isotropic", marks=pytest.mark.always), *list(BAROSTATS)[1:]])
def test_constant_pressure_average_is_the_mean_of_a_reporters_frames(platform, name):
    system, modeller = water()
    direct, mesh = add_map(system, 5), add_map(system, 5)
    mesh.setAlgorithm(mesh.Mesh)
    system.addForce(BAROSTATS[name](1))
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
    simulation = app.Simulation(modeller.topology, system, integrator, platform.platform, platform.properties)
    simulation.context.setPositions(modeller.positions)
    reporter = FrameReporter(5)
    simulation.reporters.append(reporter)
    for steps in (7, 3, 1, 12, 17):
        simulation.step(steps)
        assert direct.getNumSamples(simulation.context) == len(reporter.frames)
    assert len({box.tobytes() for _, box in reporter.frames}) >= 4
    assert_mean_of(direct.getMap(simulation.context), reporter.frames, charges_of(system))
    assert_mean_of(mesh.getMap(simulation.context), reporter.frames, charges_of(system), bound=1e-3)


@pytest.mark.parametrize("name", BAROSTATS)
def test_a_barostat_earlier_in_the_system_changes_no_frame(platform, name):
    system, modeller = water()
    system.addForce(BAROSTATS[name](1))
    force = add_map(system, 2)
    context = start(platform, system, modeller)
    frames = run(context, 10, interval=2)
    assert len({box.tobytes() for _, box in frames}) >= 2
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@pytest.mark.parametrize("platform", ["Reference", "CPU", "CUDA"], indirect=True)  # PoCL crashes in the minimiser
def test_minimising_takes_no_sample(platform):
    system, modeller = water()
    force = add_map(system, 1)
    context = start(platform, system, modeller)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=5)
    assert force.getNumSamples(context) == 0


@pytest.mark.always
def test_the_trajectory_is_bit_identical_with_and_without_maps(platform):
    def trajectory(with_maps):
        system, modeller = water()
        barostat = BAROSTATS["isotropic"](20)
        barostat.setRandomNumberSeed(2)
        system.addForce(barostat)
        maps = [add_map(system, 50) for _ in range(2 if with_maps else 0)]
        for force in maps[1:]:
            force.setRange(force.FullRange)
            force.setAlignment([0, 1, 2], modeller.positions)
        integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
        integrator.setRandomNumberSeed(1)
        properties = {"CPU": {"Threads": "1"}, "CUDA": {"DeterministicForces": "true"}}.get(platform.name, {})
        context = start(platform, system, modeller, integrator, **properties)
        for steps in (100, 200):  # past the first reordering of atoms
            integrator.step(steps)
            assert all(force.getMap(context).num_samples == context.getStepCount() // 50 for force in maps)
        return frame_of(context.getState(positions=True))[0]

    plain = trajectory(with_maps=False)
    if not np.array_equal(plain, trajectory(with_maps=False)):
        pytest.skip("OpenMM itself is not deterministic here")
    np.testing.assert_array_equal(trajectory(with_maps=True), plain)
