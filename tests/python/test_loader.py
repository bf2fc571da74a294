"""Importing the package, which each test does in a new process."""

import subprocess
import sys
from pathlib import Path

import openmm
import openmmpotmap
import pytest
from openmmpotmap import _loader

STORED_FORCE = Path(__file__).parents[1] / "data" / "force-v1.xml"


def run_python(source):
    process = subprocess.run([sys.executable, "-c", source], capture_output=True, encoding="utf-8", timeout=120)
    assert process.returncode == 0, process.stderr
    return process


def test_import_loads_no_heavy_library():
    modules = run_python("import sys, openmmpotmap; print(*sys.modules)").stdout.split()
    assert not {"numpy", "openmm"} & set(modules)


@pytest.mark.parametrize(
    "imports",
    [
        "import openmmpotmap, openmm",
        "import openmm, openmmpotmap",
        "import openmmpotmap, importlib.util; importlib.util.find_spec('openmm'); import openmm.unit",
    ],
)
def test_the_import_alone_lets_openmm_read_the_force(imports):
    source = f"{imports}; print(openmm.XmlSerializer.deserialize(open({str(STORED_FORCE)!r}).read()).getName())"
    assert run_python(source).stdout == "membrane <potential>\n"


def test_another_openmm_version_gives_the_remedy_before_any_library_is_loaded():
    process = run_python("""
import openmm
openmm.Platform.getOpenMMVersion = lambda: "8.4"
import openmmpotmap
try:
    openmmpotmap.CutoffPotentialMap
except ImportError as error:
    print(error)
assert "libOpenMMPotMap" not in open("/proc/self/maps").read()
""")
    for stream in process.stdout, process.stderr:
        assert "built for OpenMM 8.6, but OpenMM 8.4 is installed" in stream
        assert "pip install 'openmm==8.6.*'" in stream


def test_only_the_patch_version_may_differ():
    _loader.check_version("8.6")
    _loader.check_version("8.6.9")
    for version in "8.5.1", "8.60", "9.6.1":
        with pytest.raises(ImportError, match=version):
            _loader.check_version(version)


def test_each_missing_platform_has_a_reason():
    failures = openmmpotmap.load_failures()
    names = [openmm.Platform.getPlatform(i).getName() for i in range(openmm.Platform.getNumPlatforms())]
    assert len(names) == len(set(names))
    assert "Reference" not in failures
    for name in {"CUDA", "HIP", "OpenCL"} - set(names):
        assert name in failures[name]
    if any("libcuda.so.1: cannot open" in failure for failure in openmm.Platform.getPluginLoadFailures()):
        assert "no NVIDIA driver" in failures["CUDA"]


def test_every_public_name_resolves():
    assert set(openmmpotmap.__all__) <= set(dir(openmmpotmap))
    for name in openmmpotmap.__all__:
        assert getattr(openmmpotmap, name).__doc__
    with pytest.raises(AttributeError, match="no attribute 'Missing'"):
        _ = openmmpotmap.Missing
