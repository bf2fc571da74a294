"""The package's modules import each other one way, also inside functions and for types alone."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import openmmpotmap
import pytest
from openmmpotmap import registry

PACKAGE = Path(openmmpotmap.__file__).parent
# Each may use only those before it. "" stands for the other modules at the top: plain values and plumbing.
LAYERS = ["", "molecules", "readers", "inputs", "analysis", "formats", "pictures", "registry", "results", "forces"]
LAYERS += ["trajectory", "studies", "selftest", "testInstallation", "cli", "__main__"]


def imports_of(root):
    """For each module below `root`, the modules there that it names in an import statement."""
    paths = {".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("*.py")}
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        used = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                start = name.split(".")[: -node.level] if node.level else []
                base = ".".join([*start, *filter(None, [node.module])])
                # A name is a module, an extension module beside the sources, or else something that `base` defines.
                for alias in node.names:
                    whole = f"{base}.{alias.name}"
                    used.add(whole if whole in modules or alias.name.endswith("_swig") else base)
        graph[name.removesuffix(".__init__")] = used & modules
    return graph


def test_there_is_no_circle():
    graph = imports_of(PACKAGE)
    assert "openmmpotmap.analysis.data" in graph["openmmpotmap.results.map_comparison"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_circle_of_types_would_be_noticed(tmp_path):
    (tmp_path / "one.py").write_text("from . import other")
    (tmp_path / "other.py").write_text(f"if TYPE_CHECKING:\n    from {tmp_path.name}.one import Name")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_of(tmp_path)).prepare()


def test_folders_depend_one_way():
    def layer(module):
        name = module.split(".")[1]
        return LAYERS.index(name if name in LAYERS or (PACKAGE / name).is_dir() else "")

    graph = imports_of(PACKAGE)
    del graph["openmmpotmap"]  # It lists the public names.
    edges = [(name, other) for name, used in graph.items() for other in used]
    assert not [edge for edge in edges if edge[1] == "openmmpotmap" or layer(edge[0]) < layer(edge[1])]


def test_results_and_their_reports_need_no_engine():
    """So they work beside a version of OpenMM that the libraries were not built for."""
    modules = ["cli.info", *(f"studies.{name}" for name in registry.STUDIES)]
    code = "".join(f"import openmmpotmap.{name}; " for name in modules)
    subprocess.run(
        [sys.executable, "-c", code + "import sys; assert 'openmmpotmap._core' not in sys.modules"], check=True
    )
