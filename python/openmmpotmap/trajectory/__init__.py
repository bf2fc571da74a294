"""Maps of structures and finished trajectories, computed by the same Force as during a simulation.

The command builds its parser from `options`, so importing this package must not import NumPy or OpenMM.
"""

import importlib
from typing import Any

_LAZY_NAMES = {"MapOptions": "options", "map_trajectory": "job"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
