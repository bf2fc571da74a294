"""A report's folder. A report replaces only what a report wrote, and keeps a result whose samples it lacks."""

import base64
import contextlib
import errno
import filecmp
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from openmmpotmap._files import atomic_path, back_up, check_writable
from openmmpotmap._types import PathLike
from openmmpotmap.results.comparison import ReadingsComparison
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies.summary import SUMMARY, add_to_summary, read_summary

PAGE = "report.html"
# The page ends with the checksum of each file that a report has written beside it. Without a page, the summary
# has them.
_LIST = re.compile(r'<link rel="potmap-files" href="data:;base64,([\w+/=]*)">\n\Z')
_LONGEST_LIST = 100_000  # characters


def prepare_folder(folder: PathLike) -> Path:
    """Create the folder, and raise OSError now if a report could not be written in it."""
    if Path(folder).is_file():
        raise NotADirectoryError(errno.ENOTDIR, "is a file, and the report needs a folder", os.fspath(folder))
    Path(folder).mkdir(parents=True, exist_ok=True)
    check_writable(Path(folder, PAGE))
    return Path(folder)


def check_replaceable(folder: Path, paths: Iterable[Path], remark: str = "") -> None:
    """Refuse files of the folder that no report wrote, or that were changed since. A result is never in the way."""
    earlier = _Earlier(folder)
    if names := [path.name for path in paths if path.suffix != ".npz" and earlier.is_foreign(path)]:
        raise ValueError(
            f"{folder}: the report would replace {', '.join(names)}, which no report wrote or which changed since; "
            f"choose another folder, or move {'them' if len(names) > 1 else 'it'}{remark}"
        )


def keep_result(folder: Path, result: PotentialMap | ProbeReadings, name: str) -> Path:
    """Save it under `name`. This comes before the report, so that no later failure loses the run."""
    with tempfile.TemporaryDirectory(prefix=".report-", dir=folder) as temporary:
        result.save(new := Path(temporary, name))
        saved = folder / name
        is_other = saved.is_file() and not filecmp.cmp(new, saved, shallow=False)
        if is_other and (_Earlier(folder).is_foreign(saved) or not _holds_samples(result, saved)):
            back_up([saved], folder / "backup", "this result does not hold all that was there")
        _move(new, saved)
    return saved


@contextlib.contextmanager
def drafting(folder: Path, saved: Path | None = None, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """A folder whose files then replace those of the report. `saved` is what `keep_result` gave.

    A draft without a page cannot tell which of an earlier report's files still hold. So those among `outdated` go.
    """
    with tempfile.TemporaryDirectory(prefix=".report-", dir=folder) as temporary:
        yield (draft := Path(temporary))
        index = draft / (PAGE if (draft / PAGE).exists() else SUMMARY)
        files, earlier = [path for path in sorted(draft.iterdir()) if path != index], _Earlier(folder)
        check_replaceable(
            folder, (folder / path.name for path in [*files, index]), f". The result is {saved}" * bool(saved)
        )
        listed = earlier.listed | {path.name: _checksum(path) for path in [*files, saved] if path}
        if index.name == PAGE:
            entries = base64.b64encode(json.dumps(listed).encode()).decode()
            with open(index, "a", encoding="utf-8") as page:
                page.write(f'<link rel="potmap-files" href="data:;base64,{entries}">\n')
        else:
            for path in outdated:
                if path.suffix != ".npz" and not (draft / path.name).exists() and not earlier.is_foreign(path):
                    path.unlink(missing_ok=True)
                    listed.pop(path.name, None)
            add_to_summary(draft, checksums=listed)
        for path in *files, index:  # That comes last, so that it never describes files that are not there.
            _move(path, folder / path.name)


def _move(source: Path, target: Path) -> None:
    with atomic_path(target) as temporary:
        shutil.move(source, temporary)


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class _Earlier:
    """What reports have written in a folder."""

    def __init__(self, folder: Path) -> None:
        text = (folder / PAGE).read_text("utf-8", "replace") if (folder / PAGE).is_file() else ""
        self._page = text if '<p id="methods">' in text and "openmm-potmap" in text else ""
        found = _LIST.search(self._page[-_LONGEST_LIST:])
        self._index = PAGE if found else SUMMARY
        listed = json.loads(base64.b64decode(found[1])) if found else read_summary(folder).get("checksums", {})
        self.listed: dict[str, str] = dict(listed)

    def is_foreign(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if self.listed:
            return path.name != self._index and self.listed.get(path.name) != _checksum(path)
        # The first release's page only names its files.
        names = self._page.rpartition("Files beside this page")[2]
        return not names or (path.name != PAGE and path.name not in names)


def _holds_samples(result: PotentialMap | ProbeReadings, path: Path) -> bool:
    """Whether replacing the result in that file loses none."""
    try:
        earlier = type(result).load(path)
    except ValueError:
        return False
    if earlier.num_samples > result.num_samples or (result.history and not earlier.history):
        return False
    if isinstance(result, ProbeReadings) and isinstance(earlier, ProbeReadings):
        # Readings of frames differ with every choice of probes, and can be made again.
        is_shared = not earlier.run.steps or ReadingsComparison(earlier, result).num_shared() >= len(earlier.steps)
        return is_shared and len(earlier.steps) <= len(result.steps)
    assert isinstance(result, PotentialMap) and isinstance(earlier, PotentialMap)
    return earlier.frames is None or result.frames is None or bool(np.all(result.frames >= earlier.frames))
