"""potmap cutcp, potmap devices, and the command as a whole."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_support import ONE_4PI_EPS0, direct_sum, random_frames, write_pqr
from openmmpotmap import PotentialMap, devices, fastest_platform


def read_summary(path):
    data = Path(path).read_bytes()
    total, plane_size = struct.unpack_from("<fI", data)
    return total, np.frombuffer(data, "<f4", offset=8).reshape(2, plane_size)


@pytest.mark.parametrize("platform", ["CPU", "CUDA"], indirect=True)
@pytest.mark.parametrize("name", ["watbox.sl40.pqr", "watbox.sl100.pqr.gz"])
def test_parboils_outputs_are_reproduced(potmap, shared_data, platform, name):
    folder = shared_data / "parboil"
    outcome = potmap("cutcp", "-i", folder / name, "-o", "lattice.dat", "--platform", platform.name)
    assert (outcome.code, outcome.err) == (0, "")
    assert f"chosen device: {platform.name}" in outcome.out
    total, planes = read_summary("lattice.dat")
    expected_total, expected_planes = read_summary(folder / (name.partition(".pqr")[0] + ".dat"))
    assert total == pytest.approx(expected_total, rel=1e-5)
    np.testing.assert_allclose(planes, expected_planes, rtol=0, atol=2e-5)


def test_values_summary_and_log(potmap, tmp_path, platform):
    frames = random_frames(1)[0] + np.random.default_rng(0).normal(0, 0.002, (6, 3)).round(6)
    write_pqr(tmp_path / "salt.pqr", frames)
    options = ["-o", "out.dat", "--values", "out.txt", "--repeat", "23", "--platform", platform.name]
    code, *printed = potmap("cutcp", "-i", "salt.pqr", *options, "--quiet")
    assert code == 0
    assert printed == ["", ""] or platform.name == "OpenCL"  # OpenMM and PoCL print warnings of their own.

    shape = np.floor((np.ptp(frames[0], axis=0) + 0.1) / 0.05).astype(int) + 1
    lattice = PotentialMap(values=np.zeros(shape), origin=frames[0].min(axis=0) - 0.05, spacing=[0.05] * 3)
    expected = direct_sum(lattice, frames, cutoff=1.2) / ONE_4PI_EPS0 / 10
    points = lattice.origin + 0.05 * np.moveaxis(np.indices(shape), 0, -1)
    expected[np.linalg.norm(points[..., np.newaxis, :] - frames[0], axis=-1).min(axis=-1) < 0.1] = 0
    np.testing.assert_allclose(np.loadtxt("out.txt"), expected.T.ravel(), atol=1e-5)
    total, planes = read_summary("out.dat")
    assert total == pytest.approx(np.abs(expected).sum(), rel=1e-5)
    np.testing.assert_allclose(planes, expected.T[[0, -1]].reshape(2, -1), atol=1e-5)

    log = Path("cutcp.out").read_text("utf-8")
    assert re.search(r"(?s)available devices:.*Reference 0.*chosen device.* 3 of 23.*23 of 23.*status: done\n$", log)
    times = {stage: float(seconds) for stage, seconds in re.findall(r"(?m)^  ([a-z]+) +(\d+\.\d+)", log)}
    assert list(times) == ["input", "setup", "binning", "kernel", "transfer", "output", "total"]
    assert times["total"] == pytest.approx(sum(times.values()) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-i absent.pqr", "absent.pqr: No such file"),
        ("-i two.pqr", "two.pqr: has 2 models"),
        ("-i vast.pqr", "vast.pqr: a grid of"),
        ("-i one.pqr -o one.pqr", "one.pqr: named for two purposes"),
        ("-i one.pqr -o nowhere/out.dat", "nowhere/out.dat: No such file"),
        ("-i one.pqr --log nowhere/log", "nowhere/log: No such file"),
        ("-i one.pqr --repeat 0", "--repeat: '0' is not a whole number from 1"),
    ],
)
def test_cutcp_refuses_bad_input_and_keeps_the_old_log(potmap, tmp_path, arguments, cause):
    frames = random_frames(2)[0]
    for name, content in ("one.pqr", frames[:1]), ("two.pqr", frames), ("vast.pqr", frames[:1] * 1000):
        write_pqr(tmp_path / name, content)
    Path("cutcp.out").write_text("an earlier run")
    assert cause in potmap.refusal("cutcp", *arguments.split())


def test_every_platform_is_listed_or_explained(potmap):
    found = json.loads(potmap("devices", "--json").out)
    assert {device["platform"] for device in found["devices"]} | set(found["unavailable"]) == set(devices.PLATFORMS)
    (default,) = (device for device in found["devices"] if device["default"])
    assert default["platform"] == fastest_platform().getName()
    assert default["gpu"] or default["platform"] == "CPU"
    assert re.search(rf"(?m)^{default['platform']} +{default['index']} .*\(default\)$", potmap("devices").out)


def test_ranks_take_the_gpus_in_turn(monkeypatch):
    kinds = [False, True, True]
    found = {"OpenCL": [devices.Device("OpenCL", i, "", is_gpu, {}) for i, is_gpu in enumerate(kinds)]}
    monkeypatch.setattr(devices, "platform_devices", lambda name: found.get(name, []))
    assert [devices.choose_device(local_rank=rank).index for rank in range(3)] == [1, 2, 1]


def test_a_gpu_that_does_not_start_is_passed_over_with_the_reason(potmap, monkeypatch):
    listed = devices.platform_devices
    broken = devices.Device("CUDA", 0, "Old card", True, {"DeviceIndex": "99"})
    found = {"CUDA": [broken], "HIP": [], "OpenCL": []}
    monkeypatch.setattr(devices, "platform_devices", lambda name: found[name] if name in found else listed(name))
    with pytest.warns(UserWarning, match=r"using CPU.*, since CUDA 0 \(Old card\) does not start: \w"):
        assert fastest_platform().getName() == "CPU"
    potmap.map(write_pqr(Path("salt.pqr"), random_frames(1)[0]), "--spacing", "3")
    assert "(Old card) does not start" in potmap.last.err
    assert " s on CPU" in potmap.last.out
    assert "does not start: " in potmap("devices").out

    found["CUDA"].append(working := devices.Device("Reference", 1, "New card", True, {}))
    assert devices.find_default()[0] == working
    assert devices.find_default(local_rank=1) == (working, [])


def imported_by(*arguments, folder=None):
    command = [sys.executable, "-X", "importtime", "-m", "openmmpotmap", *arguments]
    process = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=True)
    modules = set(re.findall(r"(?m)\| +(\w+)", process.stderr))
    assert "argparse" in modules
    return modules & {"numpy", "openmm", "MDAnalysis", "scipy", "tqdm", "matplotlib", "mrcfile", "mpi4py", "gemmi"}


def test_help_imports_no_heavy_library():
    assert imported_by("--help") == set()


def test_a_pqr_file_without_a_box_needs_only_numpy_and_openmm(tmp_path):
    write_pqr(tmp_path / "salt.pqr", random_frames(2)[0])
    options = ["--spacing", "3", "--platform", "Reference"]
    assert imported_by("map", "salt.pqr", "-o", "out.dx", *options, folder=tmp_path) == {"numpy", "openmm"}
