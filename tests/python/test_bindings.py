"""The Python face of CutoffPotentialMap: arguments, results, ownership, XML and threads."""

import copy
import gc
import inspect
import pickle
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmm import OpenMMException, Vec3, XmlSerializer
from openmm.unit import (
    angstrom,
    coulomb,
    elementary_charge,
    kelvin,
    kilojoule_per_mole,
    molar,
    nanometer,
    picosecond,
)
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMapWarning, _core

STORED_XML = (Path(__file__).parents[1] / "data" / "force-v1.xml").read_text("utf-8")
STORED_XML_2 = (Path(__file__).parents[1] / "data" / "force-v2.xml").read_text("utf-8")
REFERENCE = [Vec3(0, 0, 0), Vec3(1, 0, 0), Vec3(0, 2, 0), Vec3(0, 0, 3)] * nanometer

# The arguments of every setter, none of them the default. The stored XML of each version holds the same.
VERSION_1_SETTINGS = {
    "Name": ("membrane <potential>",),
    "ForceGroup": (7,),
    "CutoffDistance": (1.1 * nanometer,),
    "GridSpacing": (0.07 * nanometer,),
    "GridPadding": (0.3 * nanometer,),
    "GridCenter": (Vec3(1, 2, 3) * nanometer,),
    "GridSize": (4, 5, 6),
    "Grid": (Vec3(-1, -2, -3) * nanometer, Vec3(0.1, 0.2, 0.3) * nanometer, 7, 8, 9),
    "Boundary": (CutoffPotentialMap.Periodic,),
    "SampleInterval": (25,),
    "Charges": ([1 / 3, -1, 0, 2] * elementary_charge,),
    "SourceParticles": ([3, 0],),
    "ExclusionRadius": (0.09 * nanometer,),
    "Range": (CutoffPotentialMap.FullRange,),
    "Smearing": (0.15 * nanometer,),
    "Algorithm": (CutoffPotentialMap.Mesh,),
    "ErrorTolerance": (2e-3,),
    "Alignment": ([2, 0, 1], REFERENCE),
    "Centering": ([1, 3], "xz"),
    "CenteringTarget": (Vec3(4, 5, 6) * nanometer,),
    "SamplesPerBlock": (8,),
}
SETTINGS = VERSION_1_SETTINGS | {
    "Metadata": ('{"name": "Å & <100%41>"}\n\t\x01',),
    "SamplesPerBlock": (CutoffPotentialMap.AutomaticBlocks,),
    "MaxBlocks": (16,),
    "PlaneAverage": ("y",),
    "Screening": (78.5, 0.8 * nanometer),
}
VERSION_3_SETTINGS = {
    "AppliedField": (Vec3(1, -2, 3) * kilojoule_per_mole / nanometer / elementary_charge,),
    "PoissonBoltzmann": (
        [0.1, 0, 0.2, 0.3] * nanometer,
        0.05 * molar,
        310 * kelvin,
        4,
        80,
        0.15 * nanometer,
        0.1 * nanometer,
        True,
    ),
    "SolverSpacing": (0.06 * nanometer,),
    "SolveInterval": (250,),
    "InteriorFilled": (True,),
    "SolverFallback": (True,),
}
GROUPS = [("Na+ & <Cl−>\n", [3, 1], CutoffPotentialMap.ChargeDensity | CutoffPotentialMap.Potential), ("a", [0], 4)]


def configured():
    force = CutoffPotentialMap()
    for name, arguments in SETTINGS.items():
        getattr(force, f"set{name}")(*arguments)
    for group in GROUPS:
        force.addGroup(*group)
    return force


def groups_of(force):
    return [force.getGroupParameters(index) for index in range(force.getNumGroups())]


def settings_of(force, names=SETTINGS):
    values = {name: getattr(force, f"get{name}")() for name in names}
    return {name: tuple(value) if isinstance(value, tuple) else (value,) for name, value in values.items()}


def ion_context(force, size=(2, 3, 4), extra_force=None):
    system = openmm.System()
    system.addParticle(1)
    force.setCharges([1])
    force.setGrid((0.1, 0.2, 0.3), 0.1, *size)
    system.addForce(force)
    if extra_force is not None:
        system.addForce(extra_force)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions([Vec3(0, 0, 0)])
    return context


def test_every_cpp_method_is_wrapped_and_documented():
    names = [name for name, _ in inspect.getmembers(_core.CutoffPotentialMap, inspect.isfunction) if name[0] != "_"]
    names = [name for name in names if not name.endswith("StudyState")]  # Only the studies use it.
    assert [name for name in names if not getattr(CutoffPotentialMap, name).__doc__] == []
    setters = {*SETTINGS, *VERSION_3_SETTINGS, "GroupPlaneAverage"} - {"Name", "ForceGroup"}
    assert {name[3:] for name in names if name.startswith("set")} == setters


@pytest.mark.parametrize("kind", [CutoffPotentialMap, FieldProbes])
def test_the_applied_field_and_the_medium_are_unset_until_named(kind):
    force = kind()
    assert (force.getAppliedField(), force.hasScreening()) == (None, False)
    force.setAppliedField(Vec3(0, 0, 1) * openmm.unit.volt / nanometer)
    force.setScreening(2)
    force = pickle.loads(pickle.dumps(force))
    assert force.getAppliedField()._value == pytest.approx((0, 0, 96.48533))
    assert (force.hasScreening(), force.getDielectric()) == (True, 2)


def test_getters_return_what_was_set():
    assert settings_of(configured()) == SETTINGS


def test_unset_settings_are_none_or_empty():
    force = CutoffPotentialMap()
    assert force.getGrid() is force.getGridSize() is force.getGridCenter() is force.getCenteringTarget() is None
    assert len(force.getCharges()) == len(force.getSourceParticles()) == len(force.getAlignmentReference()) == 0
    assert force.getCentering() == ([], "")


@pytest.mark.parametrize("length", [2, np.float32(2), np.int64(2), np.array(2.0), 20 * angstrom])
def test_a_length_in_any_form(length):
    force = CutoffPotentialMap()
    force.setCutoffDistance(length)
    assert force.getCutoffDistance() / nanometer == pytest.approx(2)


@pytest.mark.parametrize(
    "point",
    [
        (1, 2, 3),
        np.arange(1, 4, dtype=">f4"),
        np.array([10, 20, 30]) * angstrom,
        Vec3(10, 20, 30) * angstrom,
        [10 * angstrom, 2 * nanometer, 3],
    ],
)
def test_a_point_in_any_form(point):
    force = CutoffPotentialMap()
    force.setGridCenter(point)
    assert force.getGridCenter().value_in_unit(nanometer) == pytest.approx((1, 2, 3))


def test_arrays_in_any_layout_and_unit():
    force = CutoffPotentialMap()
    force.setCharges(np.arange(6.0)[::-2])
    assert force.getCharges() == [5, 3, 1] * elementary_charge
    force.setCharges([1.602176634e-19 * coulomb, -1 * elementary_charge])
    assert force.getCharges().value_in_unit(elementary_charge) == pytest.approx([1, -1])
    positions = np.array(REFERENCE.value_in_unit(nanometer))
    force.setAlignment(range(3), np.asfortranarray(positions * 10) * angstrom)
    np.testing.assert_allclose(force.getAlignmentReference().value_in_unit(nanometer), positions)
    for indices in np.array([1, 2], dtype=np.uint64), {1, 2}, (np.int8(i) for i in (1, 2)):
        force.setSourceParticles(indices)
        assert force.getSourceParticles() == [1, 2]


@pytest.mark.parametrize(
    ("axes", "letters"),
    [("z", "z"), (2, "z"), ([1, 0], "xy"), (["x", "z"], "xz"), ((False, False, True), "z"), (np.ones(3, bool), "xyz")],
)
def test_centering_axes_in_any_form(axes, letters):
    force = CutoffPotentialMap()
    force.setCentering([0], axes)
    assert force.getCenteringAxes() == letters


@pytest.mark.parametrize(
    ("setting", "arguments", "error", "message"),
    [
        ("CutoffDistance", (1 * picosecond,), TypeError, "cutoff distance is in picosecond"),
        ("CutoffDistance", (1 * nanometer**2,), TypeError, "does not convert"),
        ("CutoffDistance", ("1.2",), TypeError, "numbers or Quantities"),
        ("CutoffDistance", (None,), TypeError, "numbers or Quantities"),
        ("CutoffDistance", ([1, 2],), TypeError, "one number"),
        ("CutoffDistance", (np.nan,), OpenMMException, "finite"),
        ("ErrorTolerance", (0.01 * nanometer,), TypeError, "does not convert"),
        ("GridCenter", (Vec3(1, 2, 3) * kelvin,), TypeError, "kelvin"),
        ("GridCenter", ((1, 2),), ValueError, "three components"),
        ("GridSize", (4, 5.5, 6), TypeError, "ny must be an integer"),
        ("SampleInterval", (1 * picosecond,), TypeError, "integer"),
        ("SampleInterval", (2**32 + 5,), OpenMMException, "out of range"),
        ("Boundary", (True,), TypeError, "integer"),
        ("Boundary", (99,), OpenMMException, "boundary"),
        ("Charges", ([1, 2] * nanometer,), TypeError, "charges is in nanometer"),
        ("Charges", (np.ones((2, 2)),), ValueError, "one number per particle"),
        ("SourceParticles", (np.array([True, False]),), TypeError, "flatnonzero"),
        ("SourceParticles", ([0.5],), TypeError, "integer"),
        ("SourceParticles", (np.array([2**32]),), OpenMMException, "out of range"),
        ("SourceParticles", ([],), OpenMMException, "empty"),
        ("Alignment", ([0, 1, 2], np.ones((3, 4))), ValueError, r"\(particles, 3\)"),
        ("Centering", ([0], (0, 0, 1)), ValueError, "three booleans"),
        ("Centering", ([0], 3), ValueError, "0 to 2"),
        ("Centering", ([0], "w"), OpenMMException, "axes"),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(setting, arguments, error, message):
    force = configured()
    with pytest.raises(error, match=message):
        getattr(force, f"set{setting}")(*arguments)
    assert settings_of(force) == SETTINGS


def test_something_other_than_a_context_is_refused():
    with pytest.raises(TypeError, match=r"expected an openmm\.Context, not NoneType"):
        CutoffPotentialMap().getMap(None)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        lambda force: pickle.loads(pickle.dumps(force)),
        lambda force: CutoffPotentialMap.cast(XmlSerializer.deserialize(XmlSerializer.serialize(force))),
    ],
    ids=["copy", "deepcopy", "pickle", "xml"],
)
@pytest.mark.parametrize("create", [CutoffPotentialMap, configured])
def test_a_duplicate_is_equal_independent_and_can_be_added_to_a_system(create, duplicate):
    original = create()
    twin = duplicate(original)
    original.setCutoffDistance(5)
    del original
    gc.collect()
    assert (settings_of(twin), groups_of(twin)) == (settings_of(create()), groups_of(create()))
    system = openmm.System()
    system.addForce(twin)
    assert not twin.thisown


def test_stored_version_1_is_read():
    force = CutoffPotentialMap.cast(XmlSerializer.deserialize(STORED_XML))
    assert settings_of(force) == settings_of(CutoffPotentialMap()) | VERSION_1_SETTINGS
    assert XmlSerializer.serialize(force) == STORED_XML


@pytest.mark.parametrize("text", ["x<y>z", '{"a":""}', "&a", "'b", " %41 ", "%"])
def test_any_text_survives_the_xml(text):
    force = CutoffPotentialMap()
    force.setMetadata(text)
    force.addGroup(text, [0])
    twin = CutoffPotentialMap.cast(XmlSerializer.deserialize(XmlSerializer.serialize(force)))
    assert (twin.getMetadata(), twin.getGroupParameters(0)[0]) == (text, text)


def test_stored_version_3_is_read_and_written():
    stored = (Path(__file__).parents[1] / "data" / "force-v3.xml").read_text("utf-8")
    force = CutoffPotentialMap.cast(XmlSerializer.deserialize(stored))
    assert settings_of(force, VERSION_3_SETTINGS) == VERSION_3_SETTINGS
    assert groups_of(force) == [("all", [0, 1], CutoffPotentialMap.CoulombPotential)]
    assert XmlSerializer.serialize(force) == stored


def test_stored_version_2_is_read():
    force = CutoffPotentialMap.cast(XmlSerializer.deserialize(STORED_XML_2))
    assert (settings_of(force), groups_of(force)) == (SETTINGS, GROUPS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version="1">', 'version="99">', "version 99.*upgrade"),
        ('cutoff="1.1"', 'cutoff="-1"', "cutoff"),
        ('cutoff="1.1"', "", "cutoff"),
        ('range="1"', 'range="5"', "range is 5"),
        ("<GridSize", "<GridShape", "unknown setting, <GridShape>"),
    ],
)
def test_damaged_xml_is_refused(old, new, message):
    with pytest.raises(OpenMMException, match=message):
        XmlSerializer.deserialize(STORED_XML.replace(old, new))


def test_cast_gives_the_force_inside_a_system():
    system = openmm.System()
    system.addForce(openmm.NonbondedForce())
    system.addForce(configured())
    system = pickle.loads(pickle.dumps(system))
    assert [CutoffPotentialMap.isinstance(force) for force in [*system.getForces(), None]] == [False, True, False]
    CutoffPotentialMap.cast(system.getForce(1)).setSampleInterval(3)
    gc.collect()
    assert CutoffPotentialMap.cast(system.getForce(1)).getSampleInterval() == 3
    with pytest.raises(TypeError, match="NonbondedForce is not a CutoffPotentialMap"):
        CutoffPotentialMap.cast(system.getForce(0))


def test_a_map_is_indexed_xyz_and_outlives_its_context():
    force = CutoffPotentialMap()
    force.setSamplesPerBlock(1)
    context = ion_context(force)
    points = np.moveaxis(np.indices((2, 3, 4)), 0, -1) * 0.1 + (0.1, 0.2, 0.3)
    frames = []
    for x in 0, -0.1:
        context.setPositions([Vec3(x, 0, 0)])
        force.addSample(context)
        r = np.linalg.norm(points - (x, 0, 0), axis=-1)
        frames.append(138.935457644 / r * (1 - (r / 1.2) ** 2) ** 2)
    force.getMap(context).values[:] = 0
    result = force.getMap(context)
    assert force.defineGrid(context) == force.getGrid()
    del context, force
    gc.collect()
    np.testing.assert_allclose(result.values, np.mean(frames, axis=0), rtol=1e-9)
    np.testing.assert_allclose(result.standard_error, abs(frames[0] - frames[1]) / 2, rtol=1e-6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).values, result.values)
    assert result.num_samples == 2


def test_a_map_reaches_python_without_a_copy():
    force = CutoffPotentialMap()
    context = ion_context(force, size=(50, 50, 50))
    force.addSample(context)
    tracemalloc.start()  # It sees what NumPy and Python allocate, but not C++.
    try:
        values = force.getMap(context).values
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < values.nbytes / 4


def test_map_warnings_are_python_warnings_at_the_callers_line():
    force = CutoffPotentialMap()
    solvent = openmm.GBSAOBCForce()
    solvent.addParticle(1, 0.1, 1)
    context = ion_context(force, extra_force=solvent)
    force.addSample(context)
    with pytest.warns(PotentialMapWarning, match="implicit") as caught:
        force.getMap(context)
    assert caught[0].filename == __file__


def test_checkpoints_are_bytes():
    force = CutoffPotentialMap()
    context = ion_context(force)
    force.addSample(context)
    data = force.createCheckpoint(context)
    assert type(data) is bytes
    force.resetMap(context)
    force.loadCheckpoint(context, bytearray(data))
    assert force.getNumSamples(context) == 1
    with pytest.raises(TypeError, match="bytes"):
        force.loadCheckpoint(context, "map.chk")
    with pytest.raises(OpenMMException, match="checkpoint"):
        force.loadCheckpoint(context, data[: len(data) // 2])


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, method in inspect.getmembers(CutoffPotentialMap, inspect.isfunction)
        if "context" in inspect.signature(method).parameters and not name.startswith("_")
    ],
)
def test_other_threads_run_during_a_call_on_a_context(name):
    force = CutoffPotentialMap()
    context = ion_context(force)
    force.addSample(context)
    arguments = {"loadCheckpoint": [force.createCheckpoint(context)], "timeSamples": [1]}.get(name, [])
    call = getattr(force._cpp, name)
    started, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: started.wait() and ran.set())
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e3)  # From here on, the other thread runs only if this one gives up the GIL.
    try:
        started.set()
        for _ in range(1_000_000):
            call(context, *arguments)
            if ran.is_set():
                break
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()
