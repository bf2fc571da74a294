"""The installed files, as another project sees them. `./run test-install` goes further."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import openmmpotmap
import pytest

PACKAGE = Path(openmmpotmap.__file__).parent
ROOT = Path(__file__).resolve().parents[2]


def output(*command):
    process = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def readelf(option):
    program = output(os.environ.get("CXX", "c++"), "-print-prog-name=readelf").strip()
    return output(program, option, *PACKAGE.rglob("*.so*"), PACKAGE / "bin" / "potmap-ep")


def test_binaries_find_libraries_by_relative_paths_only():
    paths = ":".join(re.findall(r"Library r(?:un)?path: \[(.*)\]", readelf("--dynamic"))).split(":")
    assert [path for path in paths if not path.startswith("$ORIGIN")] == []


def test_binaries_need_no_newer_cpp_library_than_openmms_wheels():
    versions = readelf("--version-info")
    # Those of GCC 11, and so of manylinux_2_34.
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", versions))) <= 29
    assert max(map(int, re.findall(r"CXXABI_1\.3\.(\d+)", versions))) <= 13


def test_binaries_need_no_newer_glibc_than_rhel_8_has():
    headers = Path(output(os.environ.get("CXX", "c++"), "-print-sysroot").strip() or "/", "usr/include/features.h")
    if not re.search(r"__GLIBC_MINOR__\s+28", headers.read_text("utf-8")):
        pytest.skip("the compiler does not have the sysroot of environment.yml")
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", readelf("--version-info")))) <= 28


def test_cpp_example_builds_against_the_installation(tmp_path):
    output("cmake", "-G", "Ninja", "-S", ROOT / "examples" / "cpp", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PACKAGE}")
    output("cmake", "--build", tmp_path)
    heading, *rows = output(tmp_path / "potential-map").splitlines()
    assert heading.startswith("100 samples")
    values = [float(row.split()[1]) for row in rows]
    assert values[1] > 100 and values[3] < -100  # beside the cation and beside the anion


def test_pyproject_states_the_version_that_was_built():
    stated = re.search(r'^version = "(.*)"$', (ROOT / "pyproject.toml").read_text("utf-8"), re.MULTILINE)
    assert stated[1] == openmmpotmap.__version__


@pytest.fixture
def run_script(tmp_path):
    """./run with a made-up driver. Its environments hold only the list of the packages asked for."""
    for name in "run", "environment.yml":
        shutil.copy(ROOT / name, tmp_path)
    programs = {
        "scripts/create-environment": 'cd "$(dirname "$1")"; mkdir -p .env/conda-meta .env/bin; echo "$@" >>asked\n'
        'for name; do case $name in cuda-version=*) touch ".env/conda-meta/cuda-version-${name#*=}";; esac; done\n'
        "mkdir -p build/release; ln -s /bin/true .env/bin/python",
        "bin/nvidia-smi": 'printf "$GPUS"; [ -n "$GPUS" ]',
    }
    for name, text in programs.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    def run(gpus, cuda=""):
        path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
        output("env", f"PATH={path}", f"GPUS={gpus}", f"POTMAP_CUDA={cuda}", tmp_path / "run", "true")
        return re.findall(r"cuda-version=(\S+)", (tmp_path / "asked").read_text())

    return run


@pytest.mark.parametrize(
    ("gpus", "cuda"),
    [("", "13.0"), ("580.65.06, 9.0", "13.0"), ("575.57.08, 9.0", "12.9"), ("580.65.06, 10.0\n580.65.06, 7.0", "12.9")],
)
def test_a_new_environment_suits_the_driver_and_the_oldest_card(run_script, gpus, cuda):
    assert run_script(gpus) == [cuda]


def test_an_environment_changes_its_cuda_only_on_request(run_script):
    run_script("")
    assert run_script("550.54.14, 8.0") == ["13.0"]
    assert run_script("", "12") == run_script("", "12") == run_script("") == ["13.0", "12.9"]
