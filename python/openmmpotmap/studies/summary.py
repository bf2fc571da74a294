"""summary.json: a report's answers, for a program to read."""

import json
import math
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openmmpotmap._files import atomic_write, is_path
from openmmpotmap.analysis.average import Average
from openmmpotmap.pictures.page import Page

SUMMARY = "summary.json"
VERSION = 1
_MOST_ITEMS = 20  # Of a list that is a setting. A longer one is data.


def write_summary(folder: Path, study: str, page: Page, software: str, **more: object) -> None:
    """`more` holds the entries that the page cannot give."""
    answers = [
        {"title": a.title, "value": a.value, "error": a.error, "unit": a.unit} | ({"bound": a.bound} if a.bound else {})
        for a in page.numbers
    ]
    summary = {
        "study": study,
        **page.key_numbers,
        "answers": answers,
        "verdict": {
            "converged": page.verdict.is_good,
            "errors_too_small": page.verdict.is_rough,
            "headline": page.verdict.headline,
            "reason": page.verdict.reason,
        },
        "warnings": page.warnings,
        "found": page.found,
        "methods": page.methods,
        **more,
        "software": software,
        "version": VERSION,
    }
    _write(folder, _with_nulls(summary))


def facts_of(result: Average, options: Mapping[str, object]) -> dict[str, Any]:
    """A result's entries. `options` are those of the report, which replace the study's."""
    state = json.loads(result.study)
    return {
        "samples": result.num_samples,
        "inputs": state.get("inputs", []),
        "settings": state.get("options", {}) | plain_options(options),
        "force": result.settings,
    }


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty unless a report wrote one there."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return summary if isinstance(summary, dict) and str(summary.get("software")).startswith("openmm-potmap") else {}


def add_to_summary(folder: Path, **entries: object) -> None:
    _write(folder, read_summary(folder) | entries)


def _write(folder: Path, summary: Mapping[str, object]) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    with atomic_write(folder / SUMMARY) as file:
        file.write(f"{text}\n".encode("utf-8", "replace"))


def plain_options(options: Mapping[str, object]) -> dict[str, Any]:
    """Those that have a value, as JSON can hold them. A file is its base name, and an object its type."""
    return {name: _plain(value) for name, value in options.items() if value is not None}


def _plain(value: Any) -> Any:
    if is_path(value):
        return os.path.basename(value) if os.path.isfile(value) else os.fspath(value)
    if hasattr(value, "unit"):
        return str(value)
    if hasattr(value, "tolist"):
        return _plain(value.tolist()) if value.size <= _MOST_ITEMS else f"{value.size} values"
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value)) if len(value) <= _MOST_ITEMS else f"{len(value)} values"
    return value if isinstance(value, int | float) else type(value).__name__


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN, which stands for an unknown error."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_nulls, value))
    if hasattr(value, "item"):
        value = value.item()
    return None if isinstance(value, numbers.Real) and not math.isfinite(value) else value
