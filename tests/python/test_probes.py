"""FieldProbes in a Context: its readings, its settings and its survival."""

import copy
import os
import pickle
import re
from pathlib import Path

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openmm import app, unit
from openmmpotmap import FieldProbes, PotentialMapWarning, probe_trajectory
from probe_support import BOX, CHARGES, LABELS, bond_by_source, gas, random_frames
from waterbox import add_map, charges_of, frame_of, nonbonded, relative_l2, start, water

DATA = Path(__file__).parents[1] / "data" / "probes"
ON_REFERENCE = pytest.mark.parametrize("platform", ["Reference"], indirect=True)


@pytest.fixture(scope="module")
def protein():
    """The villin headpiece in water: its electrostatics alone, with OpenMM's forces at a tight tolerance."""
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    full = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(pdb.topology, app.PME, 1.2)
    charges, original = charges_of(full), nonbonded(full)
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*full.getDefaultPeriodicBoxVectors())
    force.setNonbondedMethod(force.PME)
    force.setCutoffDistance(1.2)
    force.setEwaldErrorTolerance(2e-6)
    excluded = [[] for _ in charges]
    for charge in charges:
        system.addParticle(1)
        force.addParticle(charge, 1, 0)
    for index in range(original.getNumExceptions()):
        first, second, *_ = original.getExceptionParameters(index)
        force.addException(first, second, 0, 1, 0)
        excluded[first].append(second)
        excluded[second].append(first)
    system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions(pdb.positions)
    forces = context.getState(forces=True).getForces(asNumpy=True)._value
    return system, pdb.positions, excluded, forces / charges[:, None]


def test_the_field_at_every_atom_is_openmms_force_over_the_charge(platform, protein):
    system, positions, excluded, expected = protein
    system, probes = copy.deepcopy(system), FieldProbes()
    for atom, others in enumerate(excluded):
        probes.addParticleProbe(atom, others)
    system.addForce(probes)
    context = platform.context(system)
    context.setPositions(positions)
    probes.addSample(context)
    assert probes.getBackend(context) == platform.name
    error = relative_l2(probes.getReadings(context).mean.field, expected)
    print(f"{platform.name}: relative error {error:.1e}")
    assert error < 1e-4


@pytest.mark.parametrize("frame", [1, 2])
def test_pycpets_point_field_example(frame):
    """Its options: the middle of C7=O9 of residue 378, from the other residues that reach within 40 Å, no images."""
    if "PYCPET" not in os.environ:
        pytest.skip("set PYCPET to a checkout of pujanajmera/pycpet")
    example = Path(os.environ["PYCPET"]) / "examples" / "1A_point-field"
    lines = (example / "pdb" / f"{frame}_alcdehydro_run1.pdb").read_text().splitlines()
    atoms = [line for line in lines if line.startswith(("ATOM", "HETATM"))]
    positions = np.array([[float(line[i : i + 8]) / 10 for i in (30, 38, 46)] for line in atoms])
    residues, names = np.array([(int(line[22:26]), line[12:16].strip()) for line in atoms], dtype=object).T
    bond = [np.flatnonzero((residues == 378) & (names == name))[0] for name in ("C7", "O9")]
    near = residues[np.linalg.norm(positions - positions[bond].mean(axis=0), axis=1) < 4]
    result = probe_trajectory(
        positions[None],
        charges=[float(line[54:62]) for line in atoms],
        bonds=[bond],
        midpoint=True,
        exclude=np.flatnonzero((residues == 378) | ~np.isin(residues, near)),
        platform="Reference",
    )
    published = re.findall(r"\[(.*)]", (example / "outdir" / "point_field.dat").read_text())[frame - 1].split()
    print(found := result.mean.field[0] / 964.8533212, published)
    assert_allclose(found, np.array(published, dtype=float), atol=1e-5)


def test_readings_at_constant_pressure_match_an_ewald_sum(platform):
    system, modeller = water(count=12, method=app.PME)
    system.addForce(openmm.MonteCarloBarostat(1, 300, 2))
    probes = FieldProbes()
    probes.addBondProbe(3, 4, [5])
    probes.setGroups([atom.residue.index for atom in modeller.topology.atoms()])
    probes.setSeries(probes.GroupSeries)
    probes.setSampleInterval(0)
    system.addForce(probes)
    context = start(platform, system, modeller)
    expected, volumes = [], set()
    for _ in range(4):
        context.getIntegrator().step(10)
        probes.addSample(context)
        positions, box = frame_of(context.getState(positions=True))
        volumes.add(box[0, 0])
        expected.append(bond_by_source(positions, box, charges_of(system), 3, 4, [5]).reshape(12, 3, 5).sum(axis=1))
    result, expected = probes.getReadings(context), np.array(expected)
    assert len(volumes) > 1
    assert_array_equal(result.steps, [10, 20, 30, 40])
    for found, wanted in (
        (result.group_series, expected[:, None]),
        (result.series, expected.sum(axis=1)[:, None]),
        (result.group_mean, expected.mean(axis=0)[None]),
        (result.mean, expected.mean(axis=0).sum(axis=0)[None]),
    ):
        for values, columns in zip(found, (0, slice(1, 4), 4), strict=True):
            assert values.shape == wanted[..., columns].shape
            assert relative_l2(values, wanted[..., columns]) < 1e-4


def test_dynamics_are_bit_identical(platform):
    def run(with_probes):
        system, modeller = water()
        if with_probes:
            probes = FieldProbes()
            probes.addBondProbe(0, 1)
            probes.setSampleInterval(1)
            system.addForce(probes)
        integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
        integrator.setRandomNumberSeed(3)
        properties = {"CPU": {"Threads": "1"}, "CUDA": {"DeterministicForces": "true"}}.get(platform.name, {})
        context = start(platform, system, modeller, integrator, **properties)
        integrator.step(300)
        assert not with_probes or probes.getNumSamples(context) == 300
        return frame_of(context.getState(positions=True))[0]

    assert_array_equal(run(True), run(False))


def test_offsets_and_updates_change_the_charges(platform):
    system, modeller = water(count=4)
    nonbonded(system).addGlobalParameter("extra", 0)
    nonbonded(system).addParticleParameterOffset("extra", 6, 1, 0, 0)
    probes = FieldProbes()
    probes.addBondProbe(0, 1)
    system.addForce(probes)
    context = start(platform, system, modeller)
    charges = charges_of(system)
    probes.addSample(context)
    context.setParameter("extra", 0.5)
    probes.addSample(context)
    probes.setCharges(-charges)
    probes.updateParametersInContext(context)
    probes.addSample(context)
    with pytest.warns(PotentialMapWarning, match="net charge of 0.5"):
        found = probes.getReadings(context).series.potential[:, 0]
    frame = frame_of(context.getState(positions=True))
    variants = charges, charges + 0.5 * (np.arange(12) == 6), -charges
    assert_allclose(found, [bond_by_source(*frame, q, 0, 1)[:, 0].sum() for q in variants], rtol=1e-4)


def test_readings_survive_reinitialize_and_move_between_platforms(platform):
    def begin(target):
        system, probes = gas(series=FieldProbes.GroupSeries, interval=2)
        add_map(system).setCharges(CHARGES)
        context = target.context(system)
        context.setPositions(random_frames(1)[0])
        context.setVelocities(random_frames(1, 1)[0])
        return probes, context

    unbroken, reference = begin(type(platform)("Reference"))
    reference.getIntegrator().step(50)
    probes, context = begin(platform)
    context.setState(reference.getState(positions=True, velocities=True))
    probes.loadCheckpoint(context, unbroken.createCheckpoint(reference))
    context.getIntegrator().step(30)
    context.reinitialize(preserveState=True)
    context.getIntegrator().step(21)
    reference.getIntegrator().step(51)
    found, expected = probes.getReadings(context), unbroken.getReadings(reference)
    assert_array_equal(found.steps, np.arange(2, 101, 2))
    for name in "mean", "group_series", "group_standard_error":
        assert relative_l2(getattr(found, name).field, getattr(expected, name).field) < 1e-4


def test_a_full_series_is_refused_and_nothing_is_lost(platform):
    system, probes = gas(periodic=False, interval=1)
    probes.setSeriesLimit(5 * 2 * 5 * 8)
    context = platform.context(system)
    context.setPositions(random_frames(1)[0])
    with pytest.raises(openmm.OpenMMException, match=r"series is full: it holds 5 samples.*step 6 .*intact"):
        context.getIntegrator().step(20)
    assert_array_equal(probes.getReadings(context).steps, [1, 2, 3, 4, 5])
    probes.discardSeries(context, 4)
    context.getIntegrator().step(2)
    result = probes.getReadings(context)
    assert (result.num_samples, result.steps.tolist(), len(result.series.field)) == (7, [5, 7, 8], 3)


@ON_REFERENCE
@pytest.mark.parametrize("series", [FieldProbes.NoSeries, FieldProbes.TotalSeries])
def test_checkpoints_do_not_grow_unless_they_hold_a_series(platform, series):
    system, probes = gas(periodic=False, series=series, interval=2)
    context = platform.context(system)
    context.setPositions(random_frames(1)[0])
    sizes = []
    for steps in 64, 8192 - 64:
        context.getIntegrator().step(steps)
        if series == FieldProbes.TotalSeries:
            probes.discardSeries(context)
        sizes.append(len(probes.createCheckpoint(context)))
    assert sizes[0] == sizes[1]


@ON_REFERENCE
def test_uneven_steps_and_weights_survive_a_checkpoint(platform):
    rng = np.random.default_rng(2)
    steps, weights = np.cumsum(rng.choice([5, 5, 5, 0, -3], 200)) + 9, rng.choice([1, 1, 1, 1, 0, 2.5], 200)
    system, probes = gas(periodic=False)
    context = platform.context(system)
    context.setPositions(random_frames(1)[0])
    for step, weight in zip(steps, weights, strict=True):
        context.setStepCount(int(step))
        probes.addSample(context, weight)
        probes.loadCheckpoint(context, probes.createCheckpoint(context))
    probes.discardSeries(context, 17)
    result = probes.getReadings(context)
    assert_array_equal([result.steps, result.weights], [steps[17:], weights[17:]])
    assert_allclose(result.block_series.timeline.weights, weights.reshape(25, 8).sum(axis=1))
    assert result.effective_samples == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


@ON_REFERENCE
def test_without_a_series_or_groups(platform):
    system, probes = gas(series=FieldProbes.NoSeries)
    probes.setGroups([])
    context = platform.context(system)
    with pytest.raises(openmm.OpenMMException, match="FieldProbes has no samples"):
        probes.getReadings(context)
    context.setPositions(positions := random_frames(1)[0])
    probes.addSample(context)
    result = probes.getReadings(context)
    assert result.series is result.group_series is result.group_mean is result.group_standard_error is None
    assert result.mean.projection[0] == pytest.approx(
        bond_by_source(positions, BOX, CHARGES, 0, 1, [2])[:, 4].sum(), 1e-4
    )
    assert np.isnan([result.mean.projection[1], *result.standard_error.potential]).all()


@ON_REFERENCE
def test_a_bond_without_length_has_no_projection(platform):
    system, probes = gas()
    probes.addBondProbe(7, 8)
    context = platform.context(system)
    context.setPositions(random_frames(1)[0][[*range(8), 7, 9, 10, 11]])
    probes.addSample(context)
    with pytest.warns(PotentialMapWarning, match="probe 2 .* coincide"):
        mean = probes.getReadings(context).mean
    assert np.isfinite(mean.field).all()
    assert np.isnan(mean.projection).tolist() == [False, True, True]


def configured():
    probes = FieldProbes()
    assert probes.addParticleProbe(np.int64(5), {7, 6}) == 0
    assert probes.addBondProbe(0, 1, np.array([2, 2])) == 1
    assert probes.addBondProbe(4, 3, midpoint=True) == 2
    assert probes.addPointProbe([1, 2, 3.25] * unit.angstrom, range(2)) == 3
    probes.setGroups(LABELS)
    probes.setSeries(probes.GroupSeries)
    probes.setSeriesLimit(1e9)
    probes.setCharges(CHARGES)
    probes.setBoundary(probes.Periodic)
    probes.setSampleInterval(7)
    probes.setErrorTolerance(2e-5)
    probes.setMetadata("<é>")
    return probes


def settings_of(probes):
    getters = "Groups", "Series", "SeriesLimit", "Boundary", "SampleInterval", "ErrorTolerance", "Metadata", "Name"
    values = [getattr(probes, f"get{name}")() for name in getters]
    return values, list(probes.getCharges()), [probes.getProbeParameters(i) for i in range(probes.getNumProbes())]


def test_defaults_and_getters():
    assert settings_of(FieldProbes()) == ([[], FieldProbes.TotalSeries, 0, 0, 100, 1e-4, "", "FieldProbes"], [], [])
    assert settings_of(configured())[2] == [
        ("particle", (5,), None, (6, 7)),
        ("bond", (0, 1), None, (2,)),
        ("midpoint", (4, 3), None, ()),
        ("point", (), pytest.approx((0.1, 0.2, 0.325)), (0, 1)),
    ]


def test_xml_pickle_and_copy_keep_every_setting():
    probes, xml = configured(), openmm.XmlSerializer
    for other in (
        FieldProbes.cast(xml.deserialize(xml.serialize(probes))),
        FieldProbes.cast(xml.deserialize((DATA / "force-v1.xml").read_text())),
        pickle.loads(pickle.dumps(probes)),
        pickle.loads((DATA / "force-v1.pickle").read_bytes()),
        copy.deepcopy(probes),
    ):
        assert settings_of(other) == settings_of(probes)
    with pytest.raises(openmm.OpenMMException, match="version 99"):
        xml.deserialize(xml.serialize(probes).replace(' version="2"', ' version="99"'))


@ON_REFERENCE
def test_a_stored_checkpoint_loads_only_with_its_own_probes(platform):
    system, probes = gas()
    stored = (DATA / "checkpoint-v1.bin").read_bytes()
    probes.loadCheckpoint(context := platform.context(system), stored)
    expected = [bond_by_source(frame, BOX, CHARGES, 0, 1, [2])[:, 4].sum() for frame in random_frames(3)]
    assert_allclose(probes.getReadings(context).series.projection[:, 0], expected, rtol=1e-4)
    probes.addParticleProbe(3)
    with pytest.raises(openmm.OpenMMException, match=r"the probes \(2 probes"):
        probes.loadCheckpoint(platform.context(system), stored)


@pytest.mark.parametrize(
    ("call", "arguments", "error", "words"),
    [
        ("addParticleProbe", (-1,), openmm.OpenMMException, "must not be negative"),
        ("addParticleProbe", (1.0,), TypeError, "must be an integer"),
        ("addParticleProbe", (1, [True]), TypeError, "booleans"),
        ("addBondProbe", (2, 2), openmm.OpenMMException, "two different particles"),
        ("addBondProbe", (1, 2, [-3]), openmm.OpenMMException, "-3"),
        ("addBondProbe", (1, 2, (), "yes"), TypeError, "True or False"),
        ("addPointProbe", ([0, np.nan, 0],), openmm.OpenMMException, "finite"),
        ("addPointProbe", ([0, 0],), ValueError, "three components"),
        ("setGroups", ([0, -1],), openmm.OpenMMException, "label of particle 1"),
        ("setGroups", ([0, 2**31 - 1],), openmm.OpenMMException, "label of particle 1"),
        ("setGroups", (["ALA"],), TypeError, "must be an integer"),
        ("setSeries", (3,), openmm.OpenMMException, "NoSeries"),
        ("setSeriesLimit", (-1,), openmm.OpenMMException, "not negative"),
        ("getProbeParameters", (0,), openmm.OpenMMException, "there are 0 probes"),
    ],
)
def test_bad_arguments(call, arguments, error, words):
    probes = FieldProbes()
    with pytest.raises(error, match=words):
        getattr(probes, call)(*arguments)
    assert settings_of(probes) == settings_of(FieldProbes())


@ON_REFERENCE
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda probes: probes.addParticleProbe(12), "probe 2: particle index 12 is out of range"),
        (lambda probes: probes.addPointProbe((0, 0, 0), [40]), "exclusions of probe 2: particle index 40"),
        (lambda probes: probes.setGroups([0, 1]), "got 2 labels, but the System has 12"),
        (lambda probes: (probes.setGroups([]), probes.setSeries(probes.GroupSeries)), "needs groups"),
        (lambda probes: (probes.setGroups([99999999] * 12), probes.addParticleProbe(0)), "too many readings"),
        (lambda probes: probes.setErrorTolerance(1e-12), "cannot be met"),
    ],
)
def test_settings_that_do_not_fit_the_system(platform, change, words):
    system, probes = gas()
    change(probes)
    context = platform.context(system)
    context.setPositions(random_frames(1)[0])
    with pytest.raises(openmm.OpenMMException, match=words):
        context.getIntegrator().step(1)
