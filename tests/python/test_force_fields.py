"""Where the charges come from, in the Systems that people really build."""

import copy
import warnings

import numpy as np
import openmm
import pytest
from openmm import app
from openmmpotmap import PotentialMapWarning
from waterbox import add_map, assert_mean_of, charges_of, frame_of, nonbonded, run, start, water


@pytest.mark.parametrize(("model", "method"), [("tip4pew.xml", app.PME), ("tip5p.xml", app.NoCutoff)])
def test_virtual_sites_count(platform, model, method):
    system, modeller = water(model, method=method)
    force = add_map(system)
    context = start(platform, system, modeller)
    frames = run(context, 2)
    result = force.getMap(context)
    assert result.is_cell == (method is app.PME)
    assert_mean_of(result, frames, charges_of(system))


@pytest.mark.parametrize("is_split", [False, True])
def test_stale_virtual_sites_are_placed_unless_the_box_splits_their_molecule(platform, is_split):
    system, modeller = water("tip4pew.xml")
    force = add_map(system, 0)
    context = start(platform, system, modeller)
    positions, box = frame_of(context.getState(positions=True))
    given = positions.copy()
    if is_split:
        given[1] += box[0]
    else:
        given[3::4] += 0.1
    context.setPositions(given)
    force.addSample(context)
    assert_mean_of(force.getMap(context), [(positions, box)], charges_of(system))


def test_a_parameter_offset_applies_at_each_sample(platform):
    system, modeller = water()
    nonbonded(system).addGlobalParameter("lambda", 0)
    nonbonded(system).addParticleParameterOffset("lambda", 3, 0.5, 0, 0)
    force = add_map(system)
    context = start(platform, system, modeller)
    frames, charges = [], []
    for value in (0, 1, 0.4):
        context.setParameter("lambda", value)
        frames += run(context, 1)
        charges.append(charges_of(system) + 0.5 * value * (np.arange(system.getNumParticles()) == 3))
    assert_mean_of(force.getMap(context), frames, charges)


def implicit_solvent(kind, charges):
    if kind == "GBSAOBCForce":
        force = openmm.GBSAOBCForce()
        for charge in charges:
            force.addParticle(charge, 0.15, 0.8)
        return force
    force = app.internal.customgbforces.GBSAHCTForce()
    force.addParticles([[charge, 0.15, 0.8] for charge in charges])
    force.finalize()
    return force


@pytest.mark.parametrize("kind", ["GBSAOBCForce", "CustomGBForce"])
def test_implicit_solvent_warns_and_screens_nothing(platform, kind):
    system, modeller = water(method=app.NoCutoff)
    system.addForce(implicit_solvent(kind, charges_of(system)))
    force = add_map(system)
    context = start(platform, system, modeller)
    frames = run(context, 1)
    with pytest.warns(PotentialMapWarning, match="implicit.solvent"):
        result = force.getMap(context)
    assert_mean_of(result, frames, charges_of(system))


def system_without_plain_charges(kind):
    if kind == "AMOEBA":
        system, modeller = water("amoeba2018.xml", method=app.NoCutoff, polarization="direct")
        for i in reversed(range(system.getNumForces())):  # The bonded terms take OpenMM a minute to set up.
            if not isinstance(system.getForce(i), openmm.AmoebaMultipoleForce):
                system.removeForce(i)
        return system, modeller
    system, modeller = water()
    if kind == "two NonbondedForces":
        system.addForce(copy.deepcopy(nonbonded(system)))
    elif kind == "ConstantPotentialForce":
        force = openmm.ConstantPotentialForce()
        force.setCutoffDistance(0.7)
        for i, charge in enumerate(charges_of(system)):
            force.addParticle(charge)
            nonbonded(system).setParticleParameters(i, 0, *nonbonded(system).getParticleParameters(i)[1:])
        for i in range(nonbonded(system).getNumExceptions()):
            force.addException(*nonbonded(system).getExceptionParameters(i)[:2], 0)
        system.addForce(force)
    else:
        system.removeForce([force.getName() for force in system.getForces()].index("NonbondedForce"))
        force = openmm.CustomNonbondedForce("0.01/r")
        for _ in range(system.getNumParticles()):
            force.addParticle([])
        system.addForce(force)
    return system, modeller


@pytest.mark.parametrize("kind", ["AMOEBA", "CustomNonbondedForce", "two NonbondedForces", "ConstantPotentialForce"])
def test_other_electrostatics_need_set_charges(platform, kind):
    system, modeller = system_without_plain_charges(kind)
    force = add_map(system)
    context = start(platform, system, modeller)
    with pytest.raises(openmm.OpenMMException, match="setCharges"):
        context.getIntegrator().step(1)
    charges = charges_of(water()[0])
    force.setCharges(charges)
    context.reinitialize(preserveState=True)
    frames = run(context, 1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_mean_of(force.getMap(context), frames, charges)
    is_partial = kind in ("AMOEBA", "ConstantPotentialForce")
    assert any("are left out" in str(warning.message) for warning in caught) == is_partial
