"""The self-test passes here, and notices each kind of fault."""

import functools
import io
import re
import subprocess
import sys

import numpy as np
import openmm
import openmmpotmap
import pytest
from openmmpotmap import _ep, selftest, testInstallation

query = functools.cache(_ep.query)
compute_maps = selftest._compute_maps


@functools.cache
def reference_maps():
    return compute_maps(openmm.Platform.getPlatformByName("Reference"))[1]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Stand-ins that compute each result once."""
    monkeypatch.setattr(_ep, "query", query)
    monkeypatch.setattr(selftest, "_compute_maps", lambda platform: (platform.getName(), reference_maps()))


def report():
    text = io.StringIO()
    return openmmpotmap.self_test(text), text.getvalue()


def test_installation_passes():
    process = subprocess.run(
        [sys.executable, "-m", "openmmpotmap.testInstallation"], capture_output=True, encoding="utf-8"
    )
    assert process.returncode == 0, process.stdout + process.stderr
    ep, maps = process.stdout.split("Potential map")
    for name in ("Reference", "CPU"):
        assert re.search(rf"{name} +passed", ep)
        assert re.search(rf"{name} +passed", maps)
    for name, reason in openmmpotmap.load_failures().items():
        assert re.search(rf"{name} .*{re.escape(reason)}", maps)


@pytest.mark.parametrize("algorithm", ["Direct", "Mesh"])
@pytest.mark.parametrize("factor", [1.01, np.nan])
@pytest.mark.parametrize("culprit", ["Reference", "CPU"])
def test_wrong_map_fails(monkeypatch, algorithm, factor, culprit):
    def corrupted(platform):
        maps = dict(reference_maps())
        if platform.getName() == culprit:
            maps[algorithm] = maps[algorithm] * factor
        return platform.getName(), maps

    assert report()[0]
    monkeypatch.setattr(selftest, "_compute_maps", corrupted)
    passed, text = report()
    assert not passed
    assert re.search(rf"{culprit} +FAILED", text)


def test_error_on_one_platform_leaves_the_others_tested(monkeypatch):
    def failing(platform):
        if platform.getName() == "CPU":
            raise openmm.OpenMMException("out of luck")
        return platform.getName(), reference_maps()

    monkeypatch.setattr(selftest, "_compute_maps", failing)
    passed, text = report()
    assert not passed
    assert re.search("CPU +FAILED +out of luck", text)
    assert "Failed checks: 1." in text


def test_unverified_ep_exits_with_one(monkeypatch, capsys):
    def unverified(*arguments):
        result = query(*arguments)
        return result | {"runs": [run | {"verified": False, "failures": ["count 3 is off"]} for run in result["runs"]]}

    monkeypatch.setattr(_ep, "query", unverified)
    monkeypatch.setattr(sys, "argv", ["testInstallation"])
    assert testInstallation.main() == 1
    assert "count 3 is off" in capsys.readouterr().out


def test_missing_program_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(_ep, "query", query.__wrapped__)
    monkeypatch.setattr(_ep, "PROGRAM", str(tmp_path / "gone"))
    passed, text = report()
    assert not passed
    assert "potmap-ep cannot start" in text
