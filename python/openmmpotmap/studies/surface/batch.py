"""Many structures, each in a folder of its own: their names, what is left to do for each, and their table."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from openmmpotmap._files import atomic_write, is_path
from openmmpotmap.formats.csv import write_table
from openmmpotmap.studies.reporting import SOFTWARE
from openmmpotmap.studies.summary import SUMMARY, read_summary

TABLE = "summary.csv"
LIMIT = 3.0
"""In kT/e. It is fixed, so that pictures of other calls have the same scale."""
_STAMP = ".finished"
_HEADER = "name,file,error,"
_COLUMNS = {"net_charge": "e", "mean": "kT/e", "positive_area": "A^2", "negative_area": "A^2"}
_COLUMNS |= {
    "largest_positive_patch": "A^2",
    "largest_negative_patch": "A^2",
    "complementarity": "",
    "buried_area": "A^2",
}
_OF_PICTURES = ("pictures", "limit")


class Entry(NamedTuple):
    name: str
    path: str


def name_files(paths: Sequence[str]) -> list[Entry]:
    """Each file once, under its name without extensions. Names that clash keep those, and then their folders."""
    paths = list({os.path.abspath(path): path for path in paths}.values())
    whole = [Path(os.path.abspath(path)) for path in paths]
    top = os.path.commonpath([path.parent for path in whole])
    names = [Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2") else path.stem for path in whole]
    for longer in (
        [
            os.path.join(os.path.relpath(path.parent, top), name).removeprefix("./")
            for path, name in zip(whole, names, strict=True)
        ],
        [os.path.relpath(path, top) for path in whole],
        [f"{index} {name}" for index, name in enumerate(names, 1)],
    ):
        counts = Counter(name.casefold() for name in [*names, TABLE, "", ".", ".."])
        names = [
            name if counts[name.casefold()] == 1 else other.replace("/", "-")
            for name, other in zip(names, longer, strict=True)
        ]
    return list(map(Entry, names, paths))


@dataclass(frozen=True)
class Batch:
    """A finished folder has a stamp that says what it was made from.

    Attributes:
        sampling, reporting: The options that decide a result, and those of its report.
    """

    folder: Path
    sampling: Mapping[str, Any]
    reporting: Mapping[str, Any]

    def check_table(self) -> None:
        path = self.folder / TABLE
        if path.exists() and not path.read_bytes().startswith(_HEADER.encode()):
            raise ValueError(
                f"{path}: no batch wrote this file, which would be replaced; move it, or choose another folder"
            )

    def _settings(self) -> str:
        files = [_checksum(path) for path in _paths_in(self.sampling)]
        return hashlib.sha256(json.dumps([SOFTWARE, self.sampling, files], default=str).encode()).hexdigest()

    def _stamp_of(self, name: str) -> dict[str, Any]:
        """Empty unless the folder holds a result of these settings, and the report that was stamped."""
        try:
            stamp: dict[str, Any] = json.loads((self.folder / name / _STAMP).read_bytes())
            is_same = (stamp["settings"], stamp["summary"]) == (
                self._settings(),
                _checksum(self.folder / name / SUMMARY),
            )
        except (OSError, ValueError, KeyError):
            return {}
        return stamp if is_same else {}

    def _has_numbers(self, stamp: Mapping[str, Any]) -> bool:
        return bool(stamp) and all(
            stamp["report"].get(key) == self.reporting[key] for key in self.reporting if key not in _OF_PICTURES
        )

    def saved_result(self, entry: Entry) -> Path | None:
        """If it is that of this very file."""
        stamp, saved = self._stamp_of(entry.name), self.folder / entry.name / "surface.npz"
        is_same = stamp and os.path.isfile(entry.path) and stamp["input"] == _checksum(entry.path)
        return saved if is_same and saved.is_file() else None

    def is_finished(self, entry: Entry) -> bool:
        try:
            stamp = self._stamp_of(entry.name) if self.saved_result(entry) else {}
        except OSError:  # It will get its row.
            return False
        if not self._has_numbers(stamp) or (self.reporting["pictures"] and stamp["report"] != self.reporting):
            return False
        return all((self.folder / entry.name / file).is_file() for file in stamp["files"])

    def finish(self, entry: Entry, files: Sequence[Path]) -> None:
        """`files` are those of its report."""
        stamp = {
            "input": _checksum(entry.path),
            "settings": self._settings(),
            "report": self.reporting,
            "summary": _checksum(self.folder / entry.name / SUMMARY),
            "files": [path.name for path in files if path.is_file()],
        }
        with atomic_write(self.folder / entry.name / _STAMP) as file:
            file.write(json.dumps(stamp).encode())

    def write_table(self, entries: Sequence[Entry], errors: Mapping[str, str]) -> list[dict[str, Any]]:
        """A row for each entry, and then for each other folder of these settings. Returns the entries' summaries."""
        files = {entry.name: os.path.basename(entry.path) for entry in entries}
        others = sorted(path.parent.name for path in self.folder.glob(f"*/{_STAMP}") if path.parent.name not in files)
        names = [*files, *(name for name in others if self._has_numbers(self._stamp_of(name)))]
        summaries = [{} if name in errors else read_summary(self.folder / name) for name in names]
        columns: dict[str, Any] = {
            "name": names,
            "file": [files.get(name) or summary["inputs"][0] for name, summary in zip(names, summaries, strict=True)],
            "error": [errors.get(name, "") for name in names],
        }
        for key, unit in _COLUMNS.items():
            if key not in ("complementarity", "buried_area") or self.sampling["interface"]:
                columns[key + f" ({unit})" * bool(unit)] = [_number(summary.get(key)) for summary in summaries]
        for key, unit in _COLUMNS.items():
            found = [_number(summary.get("errors", {}).get(key)) for summary in summaries]
            if np.isfinite(found).any():
                columns[f"{key} standard error" + f" ({unit})" * bool(unit)] = found
        columns["warnings"] = ["; ".join(summary.get("warnings", ())) for summary in summaries]
        write_table(self.folder / TABLE, columns)
        return summaries[: len(entries)]


def _number(value: float | None) -> float:
    return np.nan if value is None else value


def _checksum(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _paths_in(value: Any) -> Iterator[str]:
    """The files that options name, such as a ligand's."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(item)
    elif is_path(value) and os.path.isfile(value):
        yield value
