"""Loads the plugin's libraries into OpenMM, as soon as a program imports both."""

import contextlib
import functools
import importlib.util
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from openmmpotmap import _build

_PLATFORMS = ("Reference", "CPU", "OpenCL", "CUDA", "HIP")
_PLUGIN_FOLDER = os.path.join(os.path.dirname(__file__), "lib", "plugins")


def check_version(found: str) -> None:
    """Raise ImportError unless OpenMM `found` has the binary interface that the libraries were built for."""
    wanted = ".".join(_build.OPENMM_VERSION.split(".")[:2])
    if found.split(".")[:2] != wanted.split("."):
        raise ImportError(
            f"openmmpotmap was built for OpenMM {wanted}, but OpenMM {found} is installed. Install the matching one "
            f"with `conda install -c conda-forge openmm={wanted}` or `pip install 'openmm=={wanted}.*'`; or, "
            "next to OpenMM 8.5 or 8.6, install openmm-potmap again from its source."
        )


def _why_openmm_lacks(platform: str) -> str:
    import openmm

    for failure in openmm.Platform.getPluginLoadFailures():
        if f"libOpenMM{platform}." in failure.partition(": ")[0]:
            if "libcuda.so" in failure:
                return f"no NVIDIA driver was found ({failure})"
            return f"OpenMM could not load its {platform} platform ({failure})"
    return f"this installation of OpenMM offers no {platform} platform, or found no device for it"


@functools.cache
def load() -> dict[str, str]:
    """Load every platform library that can work, once, and return the reason for each that cannot."""
    _hook.remove()
    import openmm

    # libOpenMM's soname has no version, so the dynamic linker would accept any and crash later.
    check_version(openmm.Platform.getOpenMMVersion())
    present = {openmm.Platform.getPlatform(i).getName() for i in range(openmm.Platform.getNumPlatforms())}
    failures = {}
    for platform in _PLATFORMS:
        if platform not in present:
            failures[platform] = _why_openmm_lacks(platform)
        elif platform not in _build.PLATFORMS:
            failures[platform] = f"openmmpotmap was built without {platform}"
        else:
            # One at a time, because loadPluginsFromDirectory would erase OpenMM's own list of failures.
            try:
                openmm.Platform.loadPluginLibrary(os.path.join(_PLUGIN_FOLDER, f"libOpenMMPotMap{platform}.so"))
            except openmm.OpenMMException as error:
                failures[platform] = str(error)
    with contextlib.suppress(openmm.OpenMMException):  # A Force that meets AMOEBA without it says so.
        openmm.Platform.loadPluginLibrary(os.path.join(_PLUGIN_FOLDER, "libOpenMMPotMapAmoeba.so"))
    return failures


def load_failures() -> dict[str, str]:
    """Return why maps cannot be computed on a platform, by platform name. Platforms that work are left out.

    A simulation on a platform that OpenMM has and this package lacks still runs, with its maps computed on the host.
    """
    return dict(load())


def _load_or_warn() -> None:
    # Reading maps and running OpenMM without the Force must still work. Importing the Force raises the error.
    try:
        load()
    except ImportError as error:
        warnings.warn(str(error), RuntimeWarning, stacklevel=2)


class _OpenMMImportHook:
    """A finder that leaves finding to the others, and loads the plugin when `import openmm` has run."""

    searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "openmm" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_then_load(module: ModuleType) -> None:
                execute(module)
                _load_or_warn()

            spec.loader.exec_module = execute_then_load  # type: ignore[method-assign]
        return spec

    def remove(self) -> None:
        # A new list, so that an import in another thread skips no finder.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


_hook = _OpenMMImportHook()


def load_with_openmm() -> None:
    """Load the plugin now if OpenMM is imported, and otherwise when it is.

    XmlSerializer and pickle can then read a System that holds the Force, whatever the order of the imports, while
    programs that never use OpenMM do not wait for it.
    """
    if "openmm" in sys.modules:
        _load_or_warn()
    else:
        sys.meta_path.insert(0, _hook)
