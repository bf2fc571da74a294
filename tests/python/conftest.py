"""Fixtures and options that all the Python tests share."""

import collections
import functools
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import openmm
import pytest

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PLATFORMS = ["Reference", "CPU", "OpenCL", "CUDA"]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long")
    config.addinivalue_line("markers", "always: runs on OpenCL without --long, though PoCL compiles kernels slowly")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("needs --long")


def pytest_terminal_summary(terminalreporter):
    """A line for each reason to skip. `-rs` lists the tests."""
    reasons = (report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", []))
    for reason, count in collections.Counter(reasons).most_common():
        terminalreporter.write_line(f"{count} skipped: {reason}")


@dataclass(frozen=True)
class Target:
    """An OpenMM platform with the properties that the tests use on it."""

    name: str
    properties: dict = field(default_factory=dict)

    @property
    def platform(self):
        return openmm.Platform.getPlatformByName(self.name)

    def context(self, system, integrator=None, **properties):
        integrator = integrator or openmm.VerletIntegrator(0.001)
        return openmm.Context(system, integrator, self.platform, self.properties | properties)


@functools.cache
def why_absent(name):
    system = openmm.System()
    system.addParticle(1)
    try:
        Target(name).context(system)
    except openmm.OpenMMException as error:
        return str(error)
    return None


@pytest.fixture(params=PLATFORMS)
def platform(request):
    """Each platform in turn, as a Target: `platform.context(system)`. `-k CUDA` selects one.

    To choose others: `@pytest.mark.parametrize("platform", ["CPU", "CUDA"], indirect=True)`.
    """
    name = request.param
    if name == "OpenCL" and not (request.node.get_closest_marker("always") or request.config.getoption("--long")):
        pytest.skip("on OpenCL this needs --long")
    if reason := why_absent(name):
        pytest.skip(f"no {name} platform: {reason}")
    return Target(name, {"Reference": {}, "CPU": {"Threads": "2"}}.get(name, {"Precision": "mixed"}))


@pytest.fixture
def solvers(monkeypatch):
    """OpenMM's kernels for induced dipoles and electrode charges crash as PoCL compiles them by default."""
    monkeypatch.setenv("POCL_WORK_GROUP_METHOD", "cbs")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside test data, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no test data in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def potmap(tmp_path, capfd, monkeypatch):
    """The potmap command, run in this process with `tmp_path` as its working folder."""
    from command_support import Command

    monkeypatch.chdir(tmp_path)
    return Command(tmp_path, capfd)


@pytest.fixture
def mpirun(tmp_path):
    """Runs two ranks on this machine; `second` replaces the arguments of rank 1."""
    pytest.importorskip("mpi4py")
    launcher = shutil.which("mpirun") or pytest.skip("no mpirun")

    def run(*arguments, second=None, command="map"):
        first, last = (
            [sys.executable, "-m", "openmmpotmap", command, *words] for words in (arguments, second or arguments)
        )
        line = [launcher, "-n", "1", *first, ":", "-n", "1", *last]
        return subprocess.run(
            line, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=300, stdin=subprocess.DEVNULL
        )

    return run
