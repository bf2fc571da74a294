"""The C++ library. Importing this raises ImportError if OpenMM is not the version that it was built for."""

from openmmpotmap import _loader

# This checks OpenMM's version, which must come before the extension is linked to it.
_loader.load()

from openmmpotmap import _core as core  # noqa: E402

__all__ = ["core"]
