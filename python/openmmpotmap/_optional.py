"""Libraries that only some features need."""

import importlib
from typing import Any


def require(module: str, purpose: str) -> Any:
    """Import `module`, or raise an ImportError that says what needs it and how to get it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ImportError(f"{purpose} need {package}; install it with conda or pip") from None
