"""PotentialMapReporter: a resumed run must equal an unbroken one."""

import copy
import math
import multiprocessing
import os
import random
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from openmm import app
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapReporter, PotentialMapWarning

SAMPLE = Path(__file__).parents[1] / "data" / "reporter" / "version1.zip"


class Killed(Exception):
    pass


class Killer:
    """A reporter that ends the run at one step, between its neighbours in the list."""

    def __init__(self, step):
        self.step = step

    def describeNextReport(self, simulation):
        return {"steps": self.step - simulation.currentStep, "periodic": None, "include": []}

    def report(self, simulation, state):
        raise Killed


class Run:
    """A small gas of charges under a Langevin thermostat, and the script that a user would write for it."""

    def __init__(self, folder, ours_first=True, intervals=(20, 20), cutoff=0.9, write_state=False, second_map=False):
        system = openmm.System()
        system.setDefaultPeriodicBoxVectors((2, 0, 0), (0, 2, 0), (0, 0, 2))
        self.potential = CutoffPotentialMap()
        self.potential.setCharges([(-1) ** system.addParticle(1) for _ in range(6)])
        self.potential.setBoundary(CutoffPotentialMap.Periodic)
        self.potential.setCutoffDistance(cutoff)
        self.potential.setGridSpacing(0.4)
        self.potential.setSampleInterval(4)
        self.potential.setSamplesPerBlock(3)
        for force in [self.potential, copy.copy(self.potential)][: 1 + second_map]:
            system.addForce(force)
        integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.01)
        integrator.setRandomNumberSeed(7)
        self.simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatform("Reference"))
        self.simulation.context.setPositions(np.random.default_rng(0).uniform(0, 2, (6, 3)))
        folder.mkdir(exist_ok=True)
        self.file, self.checkpoint = folder / "map.npz", folder / "state.chk"
        self.folder = folder / "map.npz.checkpoints"
        self.reporter = PotentialMapReporter(self.file, intervals[0])
        reporters = [self.reporter, app.CheckpointReporter(str(self.checkpoint), intervals[1], write_state)]
        self.simulation.reporters = reporters if ours_first else reporters[::-1]
        self.load = self.simulation.loadState if write_state else self.simulation.loadCheckpoint

    def go_to(self, step):
        if self.checkpoint.exists():
            self.load(str(self.checkpoint))
            self.reporter.resume(self.simulation)
        self.simulation.step(step - self.simulation.currentStep)
        return self

    def die_at(self, step, place):
        self.simulation.reporters.insert(place, Killer(step))
        with pytest.raises(Killed):
            self.go_to(step)

    def num_samples(self):
        return self.potential.getNumSamples(self.simulation.context)


def assert_same(path, expected):
    result = PotentialMap.load(path)
    assert result.num_samples == expected.num_samples
    assert_allclose(result.values, expected.values, rtol=1e-10, atol=1e-9)
    assert_allclose(result.standard_error, expected.standard_error, rtol=1e-10, atol=1e-9)


def unbroken(folder, steps):
    run = Run(folder / "unbroken")
    run.simulation.reporters = []
    return run.go_to(steps).potential.getMap(run.simulation.context)


@pytest.mark.filterwarnings("ignore:the map was last saved")
@pytest.mark.parametrize("intervals", [(20, 20), (6, 24), (24, 8), (12, 16)])
@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.filterwarnings("ignore:this run starts afresh")
def test_death_before_between_and_after_the_reporters(tmp_path, ours_first, intervals):
    end = 2 * math.lcm(*intervals)
    expected = unbroken(tmp_path, end)
    for step in (intervals[1], end - 1, end):
        for place in range(3):
            folder = tmp_path / f"{step}-{place}"
            Run(folder, ours_first, intervals).die_at(step, place)
            run = Run(folder, ours_first, intervals).go_to(end)
            assert_same(run.file, expected)
            assert len(os.listdir(run.folder)) <= 4


@pytest.mark.parametrize("write_state", [False, True])
def test_going_back_warns(tmp_path, write_state):
    Run(tmp_path, ours_first=False, write_state=write_state).die_at(60, place=1)
    with pytest.warns(PotentialMapWarning, match="saved at step 40.* from 60"):
        assert Run(tmp_path, write_state=write_state).go_to(60).num_samples() == 15


def run_until_killed(folder, ours_first, ready):
    run = Run(folder, ours_first)
    ready.send(True)
    run.go_to(10**9)


@pytest.mark.filterwarnings("ignore:the map was last saved", "ignore:.*use of fork")
@pytest.mark.parametrize("ours_first", [True, False])
def test_twenty_kills_at_random_moments(tmp_path, ours_first):
    # Writing takes most of this run's time, so most kills fall inside a write.
    processes, delays = multiprocessing.get_context("fork"), random.Random(0)
    for _ in range(20):
        waiting, ready = processes.Pipe(duplex=False)
        process = processes.Process(target=run_until_killed, args=(tmp_path, ours_first, ready))
        process.start()
        ready.close()
        waiting.recv()
        time.sleep(delays.uniform(0, 0.08))
        process.kill()
        process.join()
        assert process.exitcode == -9
        if (tmp_path / "map.npz").exists():
            assert PotentialMap.load(tmp_path / "map.npz").num_samples % 5 == 0
    probe = Run(tmp_path)
    probe.load(str(probe.checkpoint))
    steps = probe.simulation.currentStep + 40
    run = Run(tmp_path, ours_first).go_to(steps)
    assert_same(run.file, unbroken(tmp_path, steps))
    assert run.num_samples() == steps // 4
    assert not list(tmp_path.rglob(".*.tmp"))


@pytest.mark.filterwarnings("ignore:the map was last saved")
def test_one_map_going_back_takes_the_other_along(tmp_path):
    def start():
        run = Run(tmp_path, second_map=True)
        forces = run.simulation.system.getForces()
        ours = [PotentialMapReporter(tmp_path / f"{index}.npz", 20, force) for index, force in enumerate(forces)]
        run.simulation.reporters = [run.simulation.reporters[1], *ours]
        return run, ours

    start()[0].die_at(60, place=2)
    run, ours = start()
    run.load(str(run.checkpoint))
    for reporter in ours:
        reporter.resume(run.simulation)
    run.simulation.step(80 - run.simulation.currentStep)
    for index in range(2):
        assert_same(tmp_path / f"{index}.npz", unbroken(tmp_path, 80))


def test_new_intervals_keep_the_checkpoint_resumed_from(tmp_path):
    Run(tmp_path).go_to(60)
    Run(tmp_path, intervals=(4, 50)).die_at(90, place=0)
    assert_same(Run(tmp_path).go_to(120).file, unbroken(tmp_path, 120))


def test_forgetting_to_resume_loses_nothing(tmp_path):
    Run(tmp_path).go_to(60)
    run = Run(tmp_path)
    run.load(str(run.checkpoint))
    with pytest.raises(ValueError, match=r"15 samples.*resume"):
        run.simulation.step(20)
    assert run.go_to(80).num_samples() == 20


@pytest.mark.filterwarnings("ignore:this run starts afresh")
def test_a_fresh_run_replaces_the_files(tmp_path):
    Run(tmp_path).go_to(100).checkpoint.unlink()
    run = Run(tmp_path).go_to(20)
    assert sorted(os.listdir(run.folder)) == ["step-000000000000.zip", "step-000000000020.zip"]
    assert PotentialMap.load(run.file).num_samples == 5


def test_saving_between_reports(tmp_path):
    run = Run(tmp_path).go_to(50)
    run.reporter.save(run.simulation)
    run.simulation.saveCheckpoint(str(run.checkpoint))
    assert PotentialMap.load(run.file).num_samples == 12
    assert_same(Run(tmp_path).go_to(80).file, unbroken(tmp_path, 80))


@pytest.mark.parametrize("step", [0, 200])
def test_a_simulation_from_another_time_is_refused(tmp_path, step):
    Run(tmp_path).go_to(100)
    run = Run(tmp_path)
    run.simulation.currentStep = step
    with pytest.raises(ValueError, match=f"step {step}: .*steps 80, 100"):
        run.reporter.resume(run.simulation)
    assert len(os.listdir(run.folder)) == 2


@pytest.mark.parametrize("place", [1, 2], ids=["going back", "same step"])
def test_other_settings_are_refused(tmp_path, place):
    Run(tmp_path, ours_first=False).die_at(60, place)
    run = Run(tmp_path, cutoff=1.0)
    with pytest.raises(openmm.OpenMMException, match="setCutoffDistance"):
        run.go_to(80)
    assert (run.simulation.currentStep, run.num_samples()) == (60, 0)


def test_a_damaged_checkpoint_is_named_and_the_one_before_serves(tmp_path):
    latest = Run(tmp_path).go_to(60).folder / "step-000000000060.zip"
    latest.write_bytes(latest.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"060\.zip: .*damaged"):
        Run(tmp_path).go_to(80)
    with zipfile.ZipFile(latest, "w") as archive:
        archive.writestr("description.json", '{"version": 2}')
    with pytest.raises(ValueError, match="version 2"):
        Run(tmp_path).go_to(80)
    latest.unlink()
    with pytest.warns(PotentialMapWarning):
        assert_same(Run(tmp_path).go_to(80).file, unbroken(tmp_path, 80))


def test_version_1_still_resumes(tmp_path):
    run = Run(tmp_path)
    run.folder.mkdir()
    shutil.copy(SAMPLE, run.folder / "step-000000000040.zip")
    run.simulation.currentStep = 40
    run.reporter.resume(run.simulation)
    assert_same(run.file, unbroken(tmp_path, 40))


def test_several_forces_and_bad_arguments(tmp_path):
    run = Run(tmp_path)
    run.simulation.system.addForce(CutoffPotentialMap())
    with pytest.raises(ValueError, match="2 CutoffPotentialMap"):
        run.go_to(20)
    chosen = run.simulation.system.getForce(0)
    run.simulation.reporters = [PotentialMapReporter(tmp_path / "map.dx", 8, chosen, units="V")]
    run.go_to(8)
    assert "units=V" in (tmp_path / "map.dx").read_text("utf-8")
    with pytest.raises(ValueError, match="at least 1"):
        PotentialMapReporter(tmp_path / "map.dx", 0)
    with pytest.raises(ValueError, match="extension"):
        PotentialMapReporter(tmp_path / "map.txt", 10)
    with pytest.raises(FileNotFoundError):
        PotentialMapReporter(tmp_path / "map.dx", 10, checkpointFolder=tmp_path / "absent" / "folder")


def test_a_run_goes_on_while_all_its_weights_are_0(tmp_path):
    run = Run(tmp_path)
    run.potential.addSample(run.simulation.context, 0)
    run.reporter.save(run.simulation)
    assert not run.file.exists()
    result = PotentialMap.load(run.go_to(20).file)
    assert (result.num_samples, result.weight) == (6, 5)
