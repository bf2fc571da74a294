"""FieldProbesReporter: the file of a resumed run must equal that of an unbroken one."""

import multiprocessing
import random
import time

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openmm import app
from openmmpotmap import FieldProbes, FieldProbesReporter, ProbeReadings
from probe_support import gas, random_frames
from test_reporter import Killed, Killer


class Run:
    def __init__(self, folder, name="series.csv", series=FieldProbes.TotalSeries, intervals=(12, 16), **options):
        system, self.probes = gas(periodic=False, series=series, interval=2)
        integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.01)
        integrator.setRandomNumberSeed(7)
        self.simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatform("Reference"))
        self.context = self.simulation.context
        self.context.setPositions(random_frames(1)[0])
        folder.mkdir(exist_ok=True)
        self.file, self.checkpoint = folder / name, folder / "state.chk"
        self.reporter = FieldProbesReporter(self.file, intervals[0], **options)
        self.simulation.reporters = [self.reporter, app.CheckpointReporter(str(self.checkpoint), intervals[1])]

    def go_to(self, step):
        if self.checkpoint.exists() and self.simulation.currentStep == 0:
            self.simulation.loadCheckpoint(str(self.checkpoint))
            self.reporter.resume(self.simulation)
        if step is not None:
            self.simulation.step(step - self.simulation.currentStep)
        return self

    def steps_in_file(self):
        return np.loadtxt(self.file, delimiter=",", skiprows=1, usecols=0)[::2]


@pytest.mark.filterwarnings("ignore:the readings were last saved")
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("series", [FieldProbes.TotalSeries, FieldProbes.GroupSeries])
def test_a_killed_run_resumes_with_each_sample_once(tmp_path, stream, series):
    unbroken = Run(tmp_path / "unbroken", series=series).go_to(48)
    expected = unbroken.probes.getReadings(unbroken.context)
    expected.save(tmp_path / "expected.csv", "group_series" if series == FieldProbes.GroupSeries else "series")
    for step, place, order in (25, 0, 1), (32, 0, 1), (32, 1, 1), (32, 1, -1), (36, 2, 1):
        folder = tmp_path / f"{step}-{place}-{order}"
        run = Run(folder, series=series, stream=stream)
        run.simulation.reporters = run.simulation.reporters[::order]
        run.simulation.reporters.insert(place, Killer(step))
        with pytest.raises(Killed):
            run.go_to(48)
        with open(run.file, "a") as file:
            file.write("38,0,0.12")  # The kill came in the middle of a line.
        run = Run(folder, series=series, stream=stream, readingsFile=folder / "all.npz").go_to(48)
        assert run.file.read_text() == (tmp_path / "expected.csv").read_text()
        result = ProbeReadings.load(folder / "all.npz")
        assert_allclose(result.group_standard_error.field, expected.group_standard_error.field, rtol=1e-12)
        assert (result.num_samples, len(result.steps)) == (24, 1 if stream else 24)


def run_until_killed(folder, stream, ready):
    run = Run(folder, stream=stream)
    run.go_to(None if run.checkpoint.exists() else 16)
    ready.send(True)
    run.simulation.step(10**8)


@pytest.mark.filterwarnings("ignore:the readings were last saved", "ignore:.*use of fork")
@pytest.mark.parametrize("stream", [False, True])
def test_kills_at_random_moments(tmp_path, stream):
    processes, delays = multiprocessing.get_context("fork"), random.Random(0)
    for _ in range(10):
        waiting, ready = processes.Pipe(duplex=False)
        process = processes.Process(target=run_until_killed, args=(tmp_path / "killed", stream, ready))
        process.start()
        ready.close()
        waiting.recv()
        time.sleep(delays.uniform(0, 0.03))
        process.kill()
        process.join()
        assert process.exitcode == -9
    run = Run(tmp_path / "killed", stream=stream).go_to(None)
    end = (run.simulation.currentStep // 12 + 2) * 12
    run.go_to(end)  # Reference Contexts share one random generator, so they run in turn.
    assert run.file.read_text() == Run(tmp_path / "unbroken", intervals=(end, end)).go_to(end).file.read_text()


@pytest.mark.parametrize("stream", [False, True])
def test_a_reset_starts_the_file_anew(tmp_path, stream):
    run = Run(tmp_path, stream=stream, intervals=(12, 12)).go_to(14)
    run.probes.resetReadings(run.context)
    assert_array_equal(run.go_to(36).steps_in_file(), np.arange(16, 37, 2))


def test_a_lost_file_is_rewritten_unless_it_was_streamed(tmp_path):
    for stream in False, True:
        Run(tmp_path / str(stream), stream=stream).go_to(32).file.write_text("step\n")
    assert_array_equal(Run(tmp_path / "False").go_to(36).steps_in_file(), np.arange(2, 37, 2))
    with pytest.raises(ValueError, match="lacks this run's first 15 samples"):
        Run(tmp_path / "True", stream=True).go_to(36)


def test_means_alone_need_an_npz_file(tmp_path):
    run = Run(tmp_path, "means.npz", FieldProbes.NoSeries).go_to(24)
    assert ProbeReadings.load(run.file).num_samples == 12
    with pytest.raises(ValueError, match="keep no series"):
        Run(tmp_path / "other", series=FieldProbes.NoSeries).go_to(1)
    with pytest.raises(ValueError, match=r"need a \.csv"):
        Run(tmp_path, "means.npz", stream=True)


def test_a_run_goes_on_while_all_its_weights_are_0(tmp_path):
    run = Run(tmp_path, readingsFile=tmp_path / "all.npz")
    run.probes.addSample(run.context, 0)
    run.reporter.save(run.simulation)
    assert not (tmp_path / "all.npz").exists()
    result = ProbeReadings.load(run.go_to(12).file.with_name("all.npz"))
    assert (result.num_samples, result.weight) == (7, 6)
