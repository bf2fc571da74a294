"""Threads, devices, lifetimes and accidents: the average stays right, or at least readable."""

import contextlib
import ctypes
import gc
import itertools
import multiprocessing
import resource
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning
from waterbox import add_map, assert_mean_of, charges_of, free_charges, relative_l2, run, start, water

THREE_CHARGES = [0.7, -1, 0.3]
THREE_POSITIONS = np.array([[0.11, 0.23, 0.31], [0.47, 0.19, 0.05], [0.29, 0.53, 0.41]])


def test_several_maps_in_one_system(platform):
    system, modeller = water()
    everything, oxygens = add_map(system, 2), add_map(system, 4)
    oxygens.setSourceParticles(range(0, system.getNumParticles(), 3))
    context = start(platform, system, modeller)
    frames = run(context, 2, interval=2)
    everything.resetMap(context)
    frames += run(context, 2, interval=2)
    assert_mean_of(everything.getMap(context), frames[2:], charges_of(system))
    assert_mean_of(oxygens.getMap(context), frames[1::2], np.minimum(charges_of(system), 0))


def test_several_contexts_on_several_threads(platform):
    system, modeller = water()
    direct, mesh = add_map(system), add_map(system)
    mesh.setAlgorithm(mesh.Mesh)
    contexts = [start(platform, system, modeller) for _ in range(4)]
    together = threading.Barrier(len(contexts))

    def replica(index):
        context = contexts[index]
        context.setVelocitiesToTemperature(300, index + 1)
        together.wait()  # so that the first samples, which plan FFTs and compile kernels, overlap
        return run(context, index + 2), direct.getMap(context), mesh.getMap(context)

    with ThreadPoolExecutor(len(contexts)) as pool:
        for frames, exact, approximate in pool.map(replica, range(len(contexts))):
            assert_mean_of(exact, frames, charges_of(system))
            assert_mean_of(approximate, frames, charges_of(system), bound=1e-3)


@pytest.mark.parametrize("platform", ["OpenCL", "CUDA"], indirect=True)
def test_a_context_on_several_devices(platform):
    system, modeller = water()
    direct, mesh = add_map(system), add_map(system)
    mesh.setAlgorithm(mesh.Mesh)
    context = start(platform, system, modeller, DeviceIndex="0,0")
    frames = run(context, 3)
    assert direct.getBackend(context) == platform.name
    assert_mean_of(direct.getMap(context), frames, charges_of(system))
    assert_mean_of(mesh.getMap(context), frames, charges_of(system), bound=1e-3)


@pytest.mark.always
@pytest.mark.parametrize("algorithm", ["Direct", "Mesh"])
def test_reading_from_another_thread_during_step(platform, algorithm):
    system, force = free_charges(THREE_CHARGES)
    force.setAlgorithm(getattr(force, algorithm))
    force.setGrid((0, 0, 0), 0.1, 6, 5, 4)
    context = platform.context(system)
    context.setPositions(THREE_POSITIONS)
    context.setVelocities(np.full((3, 3), 0.1))
    integrator = context.getIntegrator()
    integrator.step(1)
    reads = []

    def read():
        for _ in range(10):
            reads.append(force.getMap(context))

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        while not reading.done():
            integrator.step(200)
        reading.result()
    steps = context.getStepCount()
    reads.append(force.getMap(context))
    assert reads[-1].num_samples == steps

    # The particles drift steadily, so a sample taken in the middle of a step, or twice, would show.
    replay = platform.context(system)
    replay.setPositions(THREE_POSITIONS)
    replay.setVelocities(np.full((3, 3), 0.1))
    for result in reads:
        replay.getIntegrator().step(result.num_samples - replay.getStepCount())
        assert relative_l2(result.values, force.getMap(replay).values) <= 1e-6


def test_objects_freed_in_every_order(platform):
    orders = list(itertools.permutations(["system", "force", "integrator", "context"]))
    for order in orders if platform.name in ("Reference", "CPU") else orders[::5]:
        objects = dict(zip(("system", "force"), free_charges(THREE_CHARGES), strict=True))
        objects["integrator"] = openmm.VerletIntegrator(0.001)
        objects["context"] = platform.context(objects["system"], objects["integrator"])
        objects["context"].setPositions(THREE_POSITIONS)
        objects["integrator"].step(2)
        result = objects["force"].getMap(objects["context"])
        values = result.values.copy()
        objects["integrator"].step(1)  # leaves a sample pending
        for name in order:
            del objects[name]
            gc.collect(0)
        np.testing.assert_array_equal(result.values, values)


def test_objects_freed_by_the_cycle_collector(platform):
    system, force = free_charges(THREE_CHARGES)
    context = platform.context(system)
    context.setPositions(THREE_POSITIONS)
    context.getIntegrator().step(2)
    result = force.getMap(context)
    system.cycle = context
    del system, force, context
    assert gc.collect() > 0
    assert np.isfinite(result.values).all()


def test_a_force_removed_from_the_system(platform):
    system, _ = free_charges(THREE_CHARGES)
    context = platform.context(system)
    context.setPositions(THREE_POSITIONS)
    context.getIntegrator().step(2)
    system.removeForce(0)  # frees the Force, but not its part of the Context
    context.reinitialize(preserveState=True)
    force = add_map(system, 1)
    force.setCharges(THREE_CHARGES)
    with pytest.raises(openmm.OpenMMException, match="Context"):
        force.getNumSamples(context)
    context.reinitialize(preserveState=True)
    context.getIntegrator().step(3)
    assert CutoffPotentialMap.cast(system.getForce(0)).getNumSamples(context) == 3


@pytest.mark.parametrize("range_name", ["ShortRange", "FullRange"])
def test_a_simulation_that_blows_up_leaves_the_average_readable(platform, range_name):
    system, modeller = water(rigidWater=False)
    force = add_map(system, 1)
    force.setRange(getattr(force, range_name))
    context = start(platform, system, modeller)
    context.getIntegrator().step(20)
    before = force.getMap(context)
    context.getIntegrator().setStepSize(0.1)
    with contextlib.suppress(openmm.OpenMMException):  # Some platforms notice, and others carry on.
        context.getIntegrator().step(300)
    # A GPU's fixed-point forces cannot overflow, so its atoms may fly apart for long before they reach NaN.
    context.setVelocities(np.full((system.getNumParticles(), 3), np.nan))
    with contextlib.suppress(openmm.OpenMMException):
        context.getIntegrator().step(2)
    with pytest.warns(PotentialMapWarning, match="finite"):
        after = force.getMap(context)
    assert after.num_skipped > 0
    assert after.num_samples >= before.num_samples
    assert np.isfinite(after.values).all()
    assert np.abs(after.values).max() < 100 * np.abs(before.values).max()


@contextlib.contextmanager
def limited(kind, size):
    old = resource.getrlimit(kind)
    resource.setrlimit(kind, (size, old[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, old)


@pytest.mark.parametrize("platform", ["Reference"], indirect=True)
@pytest.mark.parametrize("name", ["map.dx", "map.mrc", "map.cube"])
def test_a_full_disk_leaves_the_earlier_file_and_the_average(platform, tmp_path, name):
    system, modeller = water()
    force = add_map(system)
    force.setGridSpacing(0.1)
    context = start(platform, system, modeller)
    frames = run(context, 1)
    path = tmp_path / name
    force.getMap(context).save(path)
    earlier = path.read_bytes()
    frames += run(context, 1)
    with pytest.raises(OSError), limited(resource.RLIMIT_FSIZE, len(earlier) // 2):
        force.getMap(context).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == earlier
    assert PotentialMap.load(path).num_samples == 1
    assert_mean_of(force.getMap(context), frames, charges_of(system))


def run_short_of_memory(platform_name, algorithm):
    """Returns the calls that failed, the number of samples, and the error of the map that is left."""
    system, force = free_charges(THREE_CHARGES)
    force.setAlgorithm(getattr(force, algorithm))
    force.setGrid((0, 0, 0), 0.02, 100, 100, 100)
    force.setSamplesPerBlock(2)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform(platform_name))
    context.setPositions(THREE_POSITIONS)
    force.addSample(context)
    before = force.getMap(context)
    failures = 0
    for megabytes in (1, 10, 20):  # The map takes 8, so each margin fails at a different allocation.
        for call in (force.getMap, force.createCheckpoint, force.addSample):
            in_use = int(Path("/proc/self/statm").read_text("utf-8").split()[0]) * resource.getpagesize()
            try:
                with limited(resource.RLIMIT_AS, in_use + megabytes * 2**20):
                    call(context)
            except (MemoryError, openmm.OpenMMException):
                failures += 1
    count = force.getNumSamples(context)
    force.addSample(context)
    after = force.getMap(context)
    return failures, after.num_samples - count, relative_l2(after.values, before.values)


@pytest.mark.parametrize("platform", ["Reference", "CPU"], indirect=True)
@pytest.mark.parametrize("algorithm", ["Direct", "Mesh"])
def test_an_allocation_that_fails_leaves_the_average(platform, algorithm, monkeypatch):
    # In a new process, and with these settings, malloc holds no spare memory that could satisfy a request.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "131072")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        failures, added, error = pool.submit(run_short_of_memory, platform.name, algorithm).result()
    assert failures >= 2
    assert added == 1
    assert error <= 1e-6


@pytest.mark.parametrize("platform", ["CPU", "CUDA"], indirect=True)
def test_a_mesh_that_cannot_fit_is_refused_with_its_size(platform):
    system, small = free_charges(THREE_CHARGES, np.eye(3) * 4000)
    small.setGrid((0, 0, 0), 0.1, 6, 5, 4)
    large = add_map(system, 0)
    large.setCharges(THREE_CHARGES)
    large.setBoundary(large.Periodic)
    large.setRange(large.FullRange)
    large.setGridSize(10, 10, 10)
    context = platform.context(system)
    context.setPositions(THREE_POSITIONS)
    context.getIntegrator().step(2)
    with pytest.raises(openmm.OpenMMException, match=r"\d.* [GT]B"):
        large.addSample(context)
    context.getIntegrator().step(1)
    assert small.getMap(context).num_samples == 3


@contextlib.contextmanager
def device_memory_limited(spare):
    """Takes all but `spare` bytes of the first CUDA device's free memory."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, block, free, total = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(), ctypes.c_size_t()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    try:
        assert driver.cuCtxPushCurrent_v2(context) == 0
        assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        assert driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(free.value - spare)) == 0
        yield
    finally:
        driver.cuMemFree_v2(block)
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        driver.cuDevicePrimaryCtxRelease_v2(0)


@pytest.mark.long  # It starves every other user of the device for a moment.
@pytest.mark.parametrize("platform", ["CUDA"], indirect=True)
def test_a_full_device_refuses_a_sample_and_leaves_the_average(platform):
    system, force = free_charges(THREE_CHARGES, np.eye(3) * 20)
    force.setRange(force.FullRange)
    force.setGrid((0, 0, 0), 0.1, 6, 5, 4)
    context = platform.context(system)
    context.setPositions(THREE_POSITIONS)
    force.addSample(context)
    before = force.getMap(context)
    force.addSample(context)
    context.setPeriodicBoxVectors(*np.eye(3) * 150)  # needs a far larger mesh
    with device_memory_limited(128 * 2**20):
        with pytest.raises(openmm.OpenMMException, match=r"\d.* [MG]B.*device"):
            force.addSample(context)
        after = force.getMap(context)
    assert after.num_samples == 2
    assert relative_l2(after.values, before.values) <= 1e-6
    force.addSample(context)
    assert force.getNumSamples(context) == 3


def repeated_frame_error(platform, method, samples):
    """How far the mean of one frame, sampled many times, is from one sample."""
    # Like charges almost on a grid point: the largest values that the sums ever have to hold.
    system, force = free_charges([2, 2, 2], np.eye(3))
    # On so small a grid, ShortRange is all remainder. FullRange also spreads the charges.
    force.setAlgorithm(force.Direct if method == "Direct" else force.Mesh)
    force.setRange(force.FullRange if method == "FullRange" else force.ShortRange)
    force.setSmearing(0)
    force.setCutoffDistance(0.45)
    force.setErrorTolerance(1e-2)
    force.setGrid((0, 0, 0), 0.1, 3, 3, 3)
    context = platform.context(system, **({"Threads": "1"} if platform.name == "CPU" else {}))
    context.setPositions(0.1 + 6e-5 * np.eye(3))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*net charge", PotentialMapWarning)
        context.getIntegrator().step(1)
        one = force.getMap(context)
        context.getIntegrator().step(samples - 1)
        many = force.getMap(context)
    assert many.num_samples == samples
    return np.abs(many.values / one.values - 1).max()


@pytest.mark.always
@pytest.mark.parametrize("method", ["Direct", "Mesh", "FullRange"])
def test_two_thousand_samples_of_one_frame(platform, method):
    assert repeated_frame_error(platform, method, 2000) <= 1e-6


@pytest.mark.long
@pytest.mark.parametrize("method", ["Direct", "Mesh", "FullRange"])
def test_a_million_samples_of_one_frame(platform, method):
    assert repeated_frame_error(platform, method, 10**6) <= 1e-6


@pytest.mark.long
@pytest.mark.parametrize("platform", ["Reference", "CPU", "CUDA"], indirect=True)  # PoCL would take an hour
def test_ten_million_samples_do_not_overflow(platform):
    assert repeated_frame_error(platform, "FullRange", 10**7) <= 1e-6


@pytest.mark.long
@pytest.mark.parametrize("platform", ["Reference", "CPU", "CUDA"], indirect=True)
def test_a_thousand_contexts_each_start_empty(platform):
    system, force = free_charges(THREE_CHARGES)
    for _ in range(1000):
        context = platform.context(system)
        context.setPositions(THREE_POSITIONS)
        context.getIntegrator().step(2)
        assert force.getNumSamples(context) == 2
        del context
