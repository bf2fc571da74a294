"""Whatever a script does between two runs, each sample shows the run that it belongs to."""

import numpy as np
import openmm
import pytest
from openmm import app
from run_support import INTERVAL, Origin, fixed_charges, for_both_forces, on_x, potential_of
from solved_support import add_full_map, amoeba_water, capacitor, force_of
from waterbox import COULOMB, add_map, assert_mean_of, charges_of, frame_of, relative_l2, run, start, water

pytestmark = pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")


def begin(platform, system, *distances, integrator=None):
    context = platform.context(system, integrator)
    context.setPositions(on_x(*distances))
    return context, context.getIntegrator()


def set_charge(nonbonded, charge):
    nonbonded.setParticleParameters(0, charge, 0.1, 0)


def with_offset():
    system, nonbonded = fixed_charges(0)
    nonbonded.addGlobalParameter("lambda", 0)
    nonbonded.addParticleParameterOffset("lambda", 0, 1, 0, 0)
    return system


@for_both_forces
@pytest.mark.always
def test_new_positions(platform, kind):
    system, _ = fixed_charges(1)
    origin = Origin(kind, system)
    context, integrator = begin(platform, system, 1)
    distances = [0.5, 0.52, 2, 1]
    for distance in distances:
        context.setPositions(on_x(distance))
        integrator.step(INTERVAL)
    context.setPositions(on_x(0.3))
    origin.assert_mean(context, COULOMB / np.array(distances))


@for_both_forces
def test_a_scan_of_a_parameter(platform, kind):
    system = with_offset()
    origin = Origin(kind, system)
    context, integrator = begin(platform, system, 1)
    for value in 1, 0.5, 0.1:
        context.setParameter("lambda", value)
        integrator.step(INTERVAL)
    context.setParameter("lambda", 9)
    origin.assert_mean(context, COULOMB * np.array([1, 0.5, 0.1]))


@for_both_forces
def test_a_parameter_that_the_integrator_changes_counts_as_a_reporter_sees_it(platform, kind):
    system = with_offset()
    origin = Origin(kind, system)
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addUpdateContextState()
    integrator.addComputeGlobal("lambda", "lambda + 0.1")
    context, _ = begin(platform, system, 1, integrator=integrator)
    integrator.step(2 * INTERVAL)
    origin.assert_mean(context, COULOMB * 0.1 * INTERVAL * np.array([1, 2]))


@for_both_forces
@pytest.mark.parametrize("how", ["update", "reinitialize", "reinitialize and setState"])
@pytest.mark.parametrize("comes_first", [False, True])
def test_new_charges(platform, kind, how, comes_first):
    system, nonbonded = fixed_charges(1)
    origin = Origin(kind, system)
    if comes_first:
        nonbonded = openmm.XmlSerializer.clone(nonbonded)
        system.removeForce(0)
        system.addForce(nonbonded)
    context, integrator = begin(platform, system, 1)
    for charge, distance in (-1, 1), (0.5, 2), (2, 0.5):
        set_charge(nonbonded, charge)
        if how == "update":
            nonbonded.updateParametersInContext(context)
        else:
            state = context.getState(positions=True)
            context.reinitialize(preserveState=how == "reinitialize")
            if how != "reinitialize":
                context.setState(state)
        context.setPositions(on_x(distance))
        integrator.step(INTERVAL)
    origin.assert_mean(context, COULOMB * np.array([-1, 0.25, 4]))


@for_both_forces
def test_charges_change_only_in_the_context_that_is_updated(platform, kind):
    system, nonbonded = fixed_charges(1)
    origin = Origin(kind, system)
    contexts = [begin(platform, system, 1)[0] for _ in range(2)]
    set_charge(nonbonded, -2)
    nonbonded.updateParametersInContext(contexts[1])
    for context, charge in zip(contexts, (1, -2), strict=True):
        context.getIntegrator().step(INTERVAL)
        origin.assert_mean(context, [potential_of(charge, 1)])


@for_both_forces
def test_given_charges_stay(platform, kind):
    system, nonbonded = fixed_charges(1)
    origin = Origin(kind, system)
    origin.force.setCharges([3])
    context, integrator = begin(platform, system, 1)
    set_charge(nonbonded, -2)
    nonbonded.updateParametersInContext(context)
    integrator.step(INTERVAL)
    origin.assert_mean(context, [potential_of(3, 1)])


def change_multipoles(system):
    force = force_of(system, openmm.AmoebaMultipoleForce)
    for i, step in (0, 0.3), (1, -0.3):
        charge, *rest = force.getMultipoleParameters(i)
        force.setMultipoleParameters(i, charge._value + step, *rest)
    return force


def change_electrolyte(system):
    force = force_of(system, openmm.ConstantPotentialForce)
    force.setParticleParameters(48, 2)
    force.setParticleParameters(49, -2)
    return force


@pytest.mark.usefixtures("solvers")
@pytest.mark.filterwarnings("ignore::openmmpotmap.PotentialMapWarning")
@pytest.mark.parametrize("platform", ["Reference", "CUDA"], indirect=True)
@pytest.mark.parametrize(("make", "change"), [(amoeba_water, change_multipoles), (capacitor, change_electrolyte)])
def test_forces_that_solve_for_their_sources_are_followed(platform, make, change):
    system, positions = make()
    positions = getattr(positions, "positions", positions)
    force = add_full_map(system, spacing=0.5)

    def sample(context):
        force.resetMap(context)
        force.addSample(context)
        return force.getMap(context).values

    def begin_here():
        context = platform.context(system)
        context.setPositions(positions)
        return context

    context = begin_here()
    before = sample(context)
    change(system).updateParametersInContext(context)
    expected = sample(begin_here())
    assert relative_l2(sample(context), expected) < 1e-3 < 0.05 < relative_l2(before, expected)


DISTURBANCES = {
    "box": lambda context: context.setPeriodicBoxVectors(*np.diag([2.5, 2.6, 2.7])),
    "minimiser": lambda context: openmm.LocalEnergyMinimizer.minimize(context, maxIterations=5),
    "step count": lambda context: context.setStepCount(0),
    "checkpoint": lambda context: context.loadCheckpoint(context.first_checkpoint),
    "state": lambda context: context.setState(context.first_state),
}


@pytest.mark.parametrize("platform", ["Reference", "CPU", "CUDA"], indirect=True)  # PoCL crashes in the minimiser
@pytest.mark.parametrize("name", DISTURBANCES)
def test_other_changes_of_the_state(platform, name):
    system, modeller = water()
    force = add_map(system)
    context = start(platform, system, modeller)
    context.first_checkpoint, context.first_state = context.createCheckpoint(), context.getState(positions=True)
    frames = run(context, 2)
    DISTURBANCES[name](context)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


def test_random_scripts_give_the_frames_of_their_runs(platform):
    rng = np.random.default_rng(5)
    system, modeller = water(count=4)
    force = add_map(system)
    context = start(platform, system, modeller)
    frames = []
    for _ in range(60):
        context.getIntegrator().step(1)
        frame = frame_of(context.getState(positions=True))
        frames += [frame] * (context.getStepCount() % 3 == 0)
        action = rng.integers(8)
        if action == 0:
            context.setPositions(frame[0] + rng.normal(0, 0.05, 3))
        elif action == 1:
            context.setStepCount(0)
        elif action == 2:
            context.setPeriodicBoxVectors(*frame[1] * rng.uniform(0.99, 1.01))
        elif action == 3:
            assert force.getNumSamples(context) == len(frames)
    assert_mean_of(force.getMap(context), frames, charges_of(system))


@for_both_forces
@pytest.mark.parametrize("saved_at", [0, INTERVAL + 1])
@pytest.mark.parametrize("remedy", ["checkpoint", "reset", "step 0"])
def test_steps_that_repeat_are_refused_until_a_remedy(platform, kind, saved_at, remedy):
    system, _ = fixed_charges(1)
    origin = Origin(kind, system)
    context, integrator = begin(platform, system, 1)
    integrator.step(saved_at)
    state, own = context.createCheckpoint(), origin.force.createCheckpoint(context)
    kept = [COULOMB] * (saved_at // INTERVAL)
    context.setPositions(on_x(2))
    integrator.step(INTERVAL)
    context.loadCheckpoint(state)
    for _ in range(2):
        with pytest.raises(openmm.OpenMMException, match=f"went back to {saved_at}.*checkpoint.*reset.*replica"):
            integrator.step(1)
    origin.assert_mean(context, [*kept, COULOMB / 2])

    if remedy == "checkpoint":
        origin.force.loadCheckpoint(context, own)
    elif remedy == "reset":
        origin.reset(context)
        kept = []
    else:
        context.setStepCount(0)
        kept.append(COULOMB / 2)
    integrator.step(INTERVAL)
    origin.assert_mean(context, [*kept, COULOMB])


@for_both_forces
def test_going_back_over_no_sample_is_allowed(platform, kind):
    system, _ = fixed_charges(1)
    origin = Origin(kind, system)
    context, integrator = begin(platform, system, 1)
    integrator.step(INTERVAL)
    state = context.createCheckpoint()
    integrator.step(INTERVAL - 1)
    context.loadCheckpoint(state)
    integrator.step(INTERVAL)
    origin.assert_mean(context, [COULOMB] * 2)


@for_both_forces
def test_a_resumed_average_knows_its_last_step(platform, kind):
    system, _ = fixed_charges(1)
    origin = Origin(kind, system)
    context, integrator = begin(platform, system, 1)
    integrator.step(2 * INTERVAL)
    origin.force.loadCheckpoint(context, origin.force.createCheckpoint(context))
    context.setStepCount(INTERVAL)
    context.reinitialize(preserveState=True)
    with pytest.raises(openmm.OpenMMException, match="went back"):
        integrator.step(1)


@pytest.mark.skipif(not hasattr(app, "ReplicaExchangeSampler"), reason="needs OpenMM 8.6")
@for_both_forces
def test_replica_exchange_is_refused(kind):
    system = with_offset()
    Origin(kind, system)
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatform("Reference"))
    simulation.context.setPositions(on_x(1))
    with pytest.raises(openmm.OpenMMException, match="replica exchange"):
        app.ReplicaExchangeSampler([{"lambda": 1}, {"lambda": 0}], simulation, INTERVAL).simulate(2)
