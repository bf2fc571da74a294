"""The uniform field that a System applies: how it is found, and what probes and maps make of it."""

import pickle

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from openmmpotmap import FieldProbes, PotentialMap, ProbeReadings, _core
from probe_support import BOX, CHARGES, LABELS, random_frames
from run_support import INTERVAL, Origin, fixed_charges, for_both_forces
from study_support import build, page_text, peptide, read_table

FIELD = np.array([3.0, -5, 40])
ALL = range(len(CHARGES))
ENERGY = "-q*(3*x - 5*y + 40*z)"


def external(energy, particles=ALL, scale=1.0, **parameters):
    force = openmm.CustomExternalForce(energy)
    force.addPerParticleParameter("q")
    for name, value in parameters.items():
        force.addGlobalParameter(name, value)
    for index in particles:
        force.addParticle(index, [scale * CHARGES[index]])
    return force


def system_with(*forces):
    system, _ = fixed_charges(*CHARGES)
    for force in forces:
        system.addForce(force)
    return system


SPELLINGS = {
    "plain": lambda: [external(ENERGY)],
    "global parameters": lambda: [external("-q*(a*x + b*y + c*z)", a=3, b=-5, c=40)],
    "definitions": lambda: [external("-q*v; v = 3*x + w; w = 40*z - 5*y")],
    "premultiplied": lambda: [external("q*(3*x - 5*y + 40*z)/8", scale=-8)],
    "by axis": lambda: [external(energy) for energy in ("-3*q*x", "5*q*y", "-40*q*z")],
    "by type": lambda: [external(ENERGY.replace("q", f"({CHARGES[k]})"), ALL[k::3]) for k in range(3)],
    "beside a restraint": lambda: [external(f"100*periodicdistance(x, y, z, 1, 1, 1)^2 + 7*(x - 1)^2 {ENERGY}")],
    "beside gravity": lambda: [external(ENERGY), external("9*z")],
}
NO_FIELDS = {
    "restraints": lambda: [external("50*((x - q)^2 + y^2 + z^2)")],
    "a wall": lambda: [external("100*max(0, z - 2)^2")],
    "a sloping wall": lambda: [external("100*step(z - 2)*(z - 2)")],
    "pulling one atom": lambda: [external("-20*z", [0])],
    "pulling a molecule": lambda: [external("-20*z", [0, 1, 2])],
    "pulling equal atoms": lambda: [external("-20*z", ALL[::3])],
    "gravity": lambda: [external("16*z", ALL[::3]), external("z", [*ALL[1::3], *ALL[2::3]])],
}
UNEVEN = {
    "growing": lambda: [external("-q*z^2")],
    "in a slab": lambda: [external("-q*z*step(z - 2)")],
    "on some charges": lambda: [external(ENERGY, range(6))],
}


@pytest.mark.parametrize("name", SPELLINGS | NO_FIELDS | UNEVEN)
def test_a_field_is_known_by_what_it_does(name):
    expected = FIELD if name in SPELLINGS else np.full(3, np.nan if name in UNEVEN else 0.0)
    assert_allclose(_core.findAppliedField(system_with(*(SPELLINGS | NO_FIELDS | UNEVEN)[name]())), expected)


def start(platform, system, seed=0):
    context = platform.context(system)
    context.setPositions(random_frames(1, seed)[0])
    return context, context.getIntegrator()


@for_both_forces
def test_a_field_that_changes_counts_as_each_sample_had_it(platform, kind):
    system = system_with(force := external("-q*E*z", E=10))
    origin = Origin(kind, system)
    context, integrator = start(platform, system)
    integrator.step(INTERVAL)
    context.setParameter("E", 20)
    integrator.step(INTERVAL)
    for index, charge in enumerate(CHARGES):
        force.setParticleParameters(index, index, [3 * charge])
    force.updateParametersInContext(context)
    integrator.step(INTERVAL)
    context.setParameter("E", 999)
    result = origin.read(context)
    assert_allclose(result.run.applied_field, [0, 0, 30], atol=1e-9)
    if kind == "probes":
        assert_allclose(result.series.field[:, 0, 2] - result.series.field[0, 0, 2], [0, 10, 50], atol=1e-3)


@for_both_forces
def test_the_field_of_electrodes_counts(platform, solvers, kind):
    system, force = openmm.System(), openmm.ConstantPotentialForce()
    system.setDefaultPeriodicBoxVectors(*2.1 * np.eye(3))
    for charge in CHARGES:
        system.addParticle(0)
        force.addParticle(charge)
    force.setExternalField(openmm.Vec3(*FIELD))
    system.addForce(force)
    origin = Origin(kind, system)
    context, _ = start(platform, system)
    origin.force.addSample(context)
    result = origin.read(context)
    assert_allclose(result.run.applied_field, FIELD)
    if kind == "probes":
        assert_allclose(result.group_mean.field[0, result.applied_group], FIELD, rtol=1e-6)


def probed(count, is_periodic, series=FieldProbes.GroupSeries):
    """Charges on a jittered lattice, with a probe on each."""
    random = np.random.default_rng(0)
    side = round(count ** (1 / 3)) + 1
    positions = (np.indices((side,) * 3).reshape(3, -1).T[:count] + random.uniform(0, 0.5, (count, 3))) / side @ BOX
    charges = np.resize(CHARGES, count)
    system, nonbonded = fixed_charges(*charges)
    system.setDefaultPeriodicBoxVectors(*BOX)
    nonbonded.setNonbondedMethod(nonbonded.PME if is_periodic else nonbonded.NoCutoff)
    nonbonded.setCutoffDistance(0.9)
    nonbonded.setEwaldErrorTolerance(1e-5)
    system.addForce(applied := external(ENERGY, []))
    system.addForce(probes := FieldProbes())
    for index, charge in enumerate(charges):
        applied.addParticle(index, [charge])
        probes.addParticleProbe(index)
    probes.setGroups(np.resize(LABELS, count))
    probes.setSeries(series)
    return system, probes, positions, charges


@pytest.mark.parametrize(
    ("count", "algorithm"), [(12, None), pytest.param(12, "pairs", marks=pytest.mark.always), (1800, "mesh")]
)
def test_probes_read_the_force_over_the_charge(platform, count, algorithm):
    system, probes, positions, charges = probed(count, algorithm is not None)
    if algorithm == "pairs":  # Few probes are summed pair by pair.
        system.removeForce(2)
        system.addForce(probes := FieldProbes())
        probes.addParticleProbe(0)
        probes.setGroups(LABELS)
        probes.setSeries(probes.GroupSeries)
    reference = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatform("Reference"))
    reference.setPositions(positions)
    expected = (reference.getState(forces=True).getForces(asNumpy=True)._value / charges[:, None])[
        : probes.getNumProbes()
    ]
    context = platform.context(system)
    context.setPositions(positions)
    probes.addSample(context)
    readings = probes.getReadings(context)
    assert algorithm is None or probes._cpp.getReadings(context)["algorithm"] == algorithm
    for found in readings.mean.field, readings.series.field[0], readings.group_mean.field.sum(axis=1):
        assert np.linalg.norm(found - expected) < 2e-4 * np.linalg.norm(expected)
    assert (readings.applied_group, readings.group_names[-1]) == (4, "applied field")
    assert_allclose(readings.group_series.field[0, :, 4], np.broadcast_to(FIELD, expected.shape), rtol=1e-5)
    assert_allclose(readings.group_mean.potential[:, 4], -positions[: len(expected)] @ FIELD, atol=1e-3)


def test_the_share_survives_checkpoints_files_and_merging(platform, tmp_path):
    system, probes, positions, _ = probed(12, False)
    probes.addBondProbe(0, 1)
    probes.setScreening(4)
    first, second, other = (platform.context(system) for _ in range(3))
    for context, seed in (first, 0), (other, 1):
        for frame in random_frames(2, seed):
            context.setPositions(frame)
            probes.addSample(context)
    probes.loadCheckpoint(second, probes.createCheckpoint(first))
    second.setPositions(positions)
    probes.addSample(second)
    probes.getReadings(second).save(tmp_path / "a.npz")
    readings = pickle.loads(pickle.dumps(ProbeReadings.load(tmp_path / "a.npz")))
    bond = positions[1] - positions[0]
    assert readings.group_series.projection[2, 12, 4] == pytest.approx(FIELD @ bond / np.linalg.norm(bond), rel=1e-5)
    for item in readings, readings.without_start(0.3), ProbeReadings.merge([readings, probes.getReadings(other)]):
        assert_allclose(item.run.applied_field, FIELD)
        assert_allclose(item.group_mean.field[0, item.applied_group], FIELD, rtol=1e-5)
    readings.named(groups=["a", "b", "c", "d"]).save(tmp_path / "a.csv", "groups")
    assert read_table(tmp_path / "a.csv")["group name"][:5] == ("a", "b", "c", "d", "applied field")


def result_at(platform, kind, energy, seed=0, given=None):
    origin = Origin(kind, system := system_with(external(energy)))
    if given is not None:
        origin.force.setAppliedField(given)
    context, _ = start(platform, system, seed)
    origin.force.addSample(context)
    return origin.read(context)


@for_both_forces
def test_runs_at_other_fields_are_not_merged(platform, kind):
    first, same, other = (result_at(platform, kind, f"-{e}*q*z", seed) for seed, e in enumerate((10, 10, 20)))
    assert type(first).merge([first, same]).num_samples == 2
    with pytest.raises(ValueError, match=r"differ in the applied field, which is \(0, 0, 10\) and \(0, 0, 20\)"):
        type(first).merge([first, other])


def test_a_field_that_is_not_uniform_must_be_named(platform):
    with pytest.raises(openmm.OpenMMException, match=r"varies in space.*setAppliedField"):
        result_at(platform, "probes", "q*z^2")
    left_out, named = (result_at(platform, "probes", "q*z^2", given=field) for field in ((0, 0, 0), FIELD))
    assert left_out.applied_group is None
    assert_allclose(named.mean.field - left_out.mean.field, [FIELD], atol=1e-3)
    with pytest.raises(ValueError, match="it was not uniform"):
        result_at(platform, "map", "q*z^2").with_applied_field()


def test_a_map_adds_the_systems_field_on_request(platform, tmp_path):
    driven, plain = (result_at(platform, "map", energy) for energy in (ENERGY, "0*q"))
    assert_allclose(driven.values, plain.values)
    driven.save(tmp_path / "a.npz")
    driven.save(tmp_path / "a.dx")
    for item, factor in (PotentialMap.load(tmp_path / "a.npz"), 1), (plain - driven, -1), (driven * 2, 2):
        assert item.applied_field is None
        assert_allclose(item.with_applied_field().values, item.with_applied_field(factor * FIELD).values)
    with pytest.raises(ValueError, match="already holds the ramp"):
        pickle.loads(pickle.dumps(driven.with_applied_field())).with_applied_field()
    with pytest.raises(ValueError, match="does not record it"):
        PotentialMap.load(tmp_path / "a.dx").with_applied_field()


@pytest.mark.parametrize("platform", ["CPU", "CUDA"], indirect=True)
def test_the_field_study_names_the_share_and_the_steps(platform, tmp_path):
    residues, positions = peptide()
    topology, charges = build(residues)
    system, _ = fixed_charges(*charges)
    system.addForce(probes := FieldProbes.forBonds(topology, [(7, 8)], applied_field=(0, 96.48533, 0)))
    probes.setSampleInterval(2)
    context = platform.context(system, integrator := openmm.LangevinMiddleIntegrator(310, 1, 0.001))
    context.setPositions(positions)
    integrator.step(8)
    page = probes.getReadings(context).report(tmp_path)
    table = read_table(tmp_path / "residues.csv")
    assert table["field (MV/cm)"][table["residue"].index("applied field")] == pytest.approx(10, rel=1e-5)
    assert (page.found["Steps averaged"], page.found["Thermostat"]) == ("2 to 8", "310 K")
    assert "<td>applied field</td>" in page_text(tmp_path)
