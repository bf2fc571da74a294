"""Systems whose Coulomb term lies partly outside the NonbondedForce, and those that only look so."""

import openmm
import pytest
from run_support import INTERVAL, Origin, fixed_charges, for_both_forces, on_x, potential_of

CHARGES, DISTANCES = (0.4, -0.2, 0), (1, 2, 0.5)
ALL_CHARGES = (0.4, -0.2, -1)
LJ = "4*sqrt(e1*e2)*((s/r)^12 - (s/r)^6)"


def pairs(energy, column, **constants):
    force = openmm.CustomNonbondedForce(energy + "; s = 0.3")
    for name in "a", "e":
        force.addPerParticleParameter(name)
    for name, value in constants.items():
        force.addGlobalParameter(name, value)
    if "table" in energy:
        force.addTabulatedFunction("table", openmm.Discrete2DFunction(2, 2, [1, 2, 2, 1]))
    for value in column:
        force.addParticle([value, 1])
    return force


def bond(energy, *particles):
    force = openmm.CustomBondForce(energy)
    force.addPerBondParameter("p")
    force.addBond(*particles, [0.5])
    return force


def inside_cv(force):
    outer = openmm.CustomCVForce("inner")
    outer.addCollectiveVariable("inner", force)
    return outer


HOLDING_CHARGES = {
    "plain": lambda: pairs("138.9*a1*a2/r", ALL_CHARGES),
    "beside Lennard-Jones": lambda: pairs(f"{LJ} + k*a1*a2/r", ALL_CHARGES, k=138.9),
    "switched off": lambda: pairs("lam*138.9*a1*a2/r", ALL_CHARGES, lam=0),
    "switched by its complement": lambda: pairs("(1 - lam)*138.9*a1*a2/r", ALL_CHARGES, lam=1),
    "soft core": lambda: pairs("138.9*a1*a2/sqrt(0.1 + r^2)", ALL_CHARGES),
    "direct space": lambda: pairs("138.9*a1*a2*erfc(3*r)/r", ALL_CHARGES),
    "reaction field": lambda: pairs("step(1 - r)*138.9*a1*a2*(1/r + 0.5*r^2 - 1.5)", ALL_CHARGES),
    "growing dielectric": lambda: pairs("138.9*a1*a2/(4*r^2)", ALL_CHARGES),
    "a share of each charge": lambda: pairs("138.9*a1*a2/r", (0.1, 0.1, 0)),
    "table": lambda: pairs("138.9*table(a1, a2)/r", (0, 0, 1)),
    "bond": lambda: bond("138.9*p/r", 0, 2),
    "collective variable": lambda: inside_cv(pairs("138.9*a1*a2/r", ALL_CHARGES)),
}
HOLDING_NONE = {
    "Lennard-Jones": lambda: pairs(LJ, ALL_CHARGES),
    "by C6": lambda: pairs("e1*e2/r^12 - a1*a2/r^6", (1, 2, 3)),
    "soft-core dispersion": lambda: pairs("-a1*a2/(0.1 + r^6)", (1, 2, 3)),
    "12-6-4": lambda: pairs("-table(a1, a2)/r^4", (0, 0, 1)),
    "contacts": lambda: pairs("a1*a2/(1 + (r/s)^6)", (1, 0, 1)),
    "Thole damping": lambda: pairs("-138.9*a1*a2*(1 + 0.5*t*r)*exp(-t*r)/r; t = 10*e1*e2", CHARGES),
    "damping of other charges": lambda: pairs("-138.9*a1*a2*exp(-45*r)/r", (1, -1, 0)),
    "the same charges, for some pairs": lambda: pairs("-0.5*e1*e2*138.9*a1*a2/r", CHARGES),
    "no charges": lambda: pairs(f"{LJ} + 138.9*a1*a2/r", (0, 0, 0)),
    "1-4 pair": lambda: bond("138.9*p/r", 0, 1),
    "restraint": lambda: bond("p*(r - 1)^2", 0, 2),
}


def run(kind, force, given=None):
    system, _ = fixed_charges(*CHARGES)
    system.addForce(force)
    origin = Origin(kind, system)
    if given:
        origin.force.setCharges(given)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform("Reference"))
    context.setPositions(on_x(*DISTANCES))
    context.getIntegrator().step(1)
    context.getIntegrator().step(INTERVAL - 1)
    return origin, context


@for_both_forces
@pytest.mark.parametrize("name", HOLDING_CHARGES)
def test_charges_in_a_custom_force_are_refused_until_they_are_given(kind, name):
    with pytest.raises(openmm.OpenMMException, match=r"Coulomb energy lies in a Custom.*setCharges"):
        run(kind, HOLDING_CHARGES[name]())
    origin, context = run(kind, HOLDING_CHARGES[name](), ALL_CHARGES)
    origin.assert_mean(context, [potential_of(ALL_CHARGES, DISTANCES)])


@pytest.mark.parametrize("name", HOLDING_NONE)
def test_other_custom_forces_are_no_obstacle(name):
    origin, context = run("probes", HOLDING_NONE[name]())
    origin.assert_mean(context, [potential_of(CHARGES, DISTANCES)])
