"""The installed potmap-ep program, as a user runs it."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from openmmpotmap import _ep

COMMAND = Path(sysconfig.get_path("scripts")) / "potmap-ep"


def run(*arguments, program=_ep.PROGRAM, **environment):
    return subprocess.run(
        [program, *arguments], env=_ep.environment() | environment, capture_output=True, encoding="utf-8"
    )


def run_without_gpu(*arguments, **options):
    return run(*arguments, CUDA_VISIBLE_DEVICES="", **options)


@pytest.fixture(scope="module")
def gpus():
    report = _ep.query("--list-devices")
    if report["cuda_unavailable"]:
        pytest.skip(report["cuda_unavailable"])
    return [device for device in report["devices"] if device["platform"] == "CUDA"]


def check(name, platform, *arguments):
    process = run(name, "--platform", platform, "--json", *arguments)
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout)
    assert (report["class"], report["platform"], report["verified"]) == (name, platform, True)
    return report


@pytest.mark.parametrize(
    ("name", "backend"), [("S", "CPU"), ("W", "CPU"), ("A", "CPU"), ("S", "Reference"), ("W", "Reference")]
)
def test_class_verifies(name, backend):
    check(name, backend)


@pytest.mark.parametrize("backend", ["CPU", "Reference"])
def test_absolute_sums(backend):
    assert check("S", backend, "--absolute-sums")["sx"] == pytest.approx(1.051299420395306e7, rel=1e-11)


@pytest.mark.parametrize("name", "SWABCDE")
def test_class_verifies_on_cuda(gpus, name):
    assert len(check(name, "CUDA", "--device", "all")["runs"]) == len(gpus)
    check(name, "CUDA", "--absolute-sums")


def test_blocks_leave_the_counts_alone_on_cuda(gpus):
    reports = [check("W", "CUDA", "--blocks", str(blocks)) for blocks in (1, 5, 6)]
    assert [report["blocks"] for report in reports] == [1, 5, 6]
    assert reports[0]["counts"] == reports[1]["counts"] == reports[2]["counts"]
    assert run("S", "--blocks", "1000000").returncode == 2


def test_json_holds_the_result():
    report = check("S", "CPU", "--threads", "3")
    assert (report["sx"], report["sy"]) == pytest.approx((-3247.83465203474, -6958.407078382297), rel=1e-11)
    assert report["sum"] == report["sx"] + report["sy"]
    assert report["counts"] == [6140517, 5865300, 1100361, 68546, 1648, 17, 0, 0, 0, 0]
    assert report["mops"] == pytest.approx(2**25 / report["seconds"] / 1e6)
    assert report["threads"] == 3


def test_command_says_why_it_takes_the_cpu():
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    process = subprocess.run(
        [COMMAND], env=environment | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, encoding="utf-8"
    )
    assert process.returncode == 0, process.stderr
    words = " ".join(process.stdout.split())
    assert "CUDA unavailable: " in words
    assert "libOpenMM" not in words
    assert "Running class A on CPU" in words
    assert "Size = 536870912" in words
    assert "Verification = SUCCESSFUL" in words


def test_runs_without_its_cuda_module(tmp_path):
    package = Path(_ep.PROGRAM).parents[1]
    for folder in "bin", "lib":
        shutil.copytree(package / folder, tmp_path / folder, ignore=shutil.ignore_patterns("libpotmap-ep-cuda.*"))
    process = run("test", "--json", program=tmp_path / "bin" / "potmap-ep")
    report = json.loads(process.stdout)
    assert (report["class"], report["platform"], report["verified"]) == ("W", "CPU", True)
    assert "built without CUDA" in report["cuda_unavailable"]
    assert "built without CUDA" in process.stderr


def test_list_devices():
    report = json.loads(run_without_gpu("--list-devices", "--json").stdout)
    assert [device["platform"] for device in report["devices"]] == ["CPU", "Reference"]
    assert report["devices"][0]["threads"] == len(os.sched_getaffinity(0))
    assert report["cuda_unavailable"] in run_without_gpu("--list-devices").stdout


@pytest.mark.parametrize(
    ("arguments", "choices"),
    [
        *[([name], "S, W, A, B, C, D, E, test, train, ref") for name in ("F", "", "A\nB")],
        (["S", "W"], "'S' or 'W'"),
        (["--platform", "OpenCL"], "CUDA, CPU, Reference"),
        (["--platform", "CUDA"], "CPU, Reference"),
        (["--device", "0"], "CPU, Reference"),
        (["--device", "all"], "CPU, Reference"),
        (["--device", "1", "--platform", "CPU"], "--platform CUDA"),
        *[(["--threads", count], "1 to 4096") for count in ("0", "-1", "1.5", "two", "", "4097", "9" * 30)],
        (["--blocks", "0"], "from 1 to"),
        (["--threads"], "--threads needs a value"),
        (["--json", "--fast"], "'--fast'; choose from --platform"),
        (["-xy"], "'-xy'; choose from --platform"),
    ],
)
def test_bad_arguments_get_one_line(arguments, choices):
    process = run_without_gpu(*arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert len(process.stderr.splitlines()) == 1
    assert choices in process.stderr
