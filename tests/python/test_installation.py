"""The installed files, as another project sees them. `./run test-install` goes further."""

import os
import re
import subprocess
from pathlib import Path

import openmmpotmap

PACKAGE = Path(openmmpotmap.__file__).parent
ROOT = Path(__file__).resolve().parents[2]


def output(*command):
    process = subprocess.run(command, capture_output=True, text=True)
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


def test_cpp_example_builds_against_the_installation(tmp_path):
    output("cmake", "-G", "Ninja", "-S", ROOT / "examples" / "cpp", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PACKAGE}")
    output("cmake", "--build", tmp_path)
    heading, *rows = output(tmp_path / "potential-map").splitlines()
    assert heading.startswith("100 samples")
    values = [float(row.split()[1]) for row in rows]
    assert values[1] > 100 and values[3] < -100  # beside the cation and beside the anion


def test_all_files_state_the_same_version():
    for name in "pyproject.toml", "recipe/recipe.yaml":
        stated = re.search(r'^\s*version\W+([\d.]+)"?$', (ROOT / name).read_text("utf-8"), re.MULTILINE)
        assert stated[1] == openmmpotmap.__version__
