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

PAGE = "report.html"
# The page ends with the checksum of each file that a report has written beside it.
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
    page = _read_page(folder)
    if names := [path.name for path in paths if path.suffix != ".npz" and _is_foreign(path, page)]:
        raise ValueError(
            f"{folder}: the report would replace {', '.join(names)}, which no report wrote or which changed since; "
            f"choose another folder, or move {'them' if len(names) > 1 else 'it'}{remark}"
        )


@contextlib.contextmanager
def drafting(folder: Path, result: PotentialMap | ProbeReadings, name: str) -> Iterator[Path]:
    """Save the result under `name`, and give a folder whose files then replace those of the report."""
    with tempfile.TemporaryDirectory(prefix=".report-", dir=folder) as temporary:
        draft, saved = Path(temporary), folder / name
        result.save(draft / name)
        is_other = saved.is_file() and not filecmp.cmp(draft / name, saved, shallow=False)
        if is_other and (_is_foreign(saved, _read_page(folder)) or not _holds_samples(result, saved)):
            back_up([saved], folder / "backup", "this result does not hold all that was there")
        _move(draft / name, saved)  # First, so that no later failure loses the run.
        yield draft
        files = [path for path in sorted(draft.iterdir()) if path.name != PAGE]
        check_replaceable(folder, (folder / path.name for path in [*files, draft / PAGE]), f". The result is {saved}")
        listed = _read_list(_read_page(folder)) | {path.name: _checksum(path) for path in [*files, saved]}
        entries = base64.b64encode(json.dumps(listed).encode()).decode()
        with open(draft / PAGE, "a", encoding="utf-8") as page:
            page.write(f'<link rel="potmap-files" href="data:;base64,{entries}">\n')
        for path in *files, draft / PAGE:  # The page comes last, so that it never describes files that are not there.
            _move(path, folder / path.name)


def _move(source: Path, target: Path) -> None:
    with atomic_path(target) as temporary:
        shutil.move(source, temporary)


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_page(folder: Path) -> str:
    """Empty unless a report wrote it."""
    text = (folder / PAGE).read_text("utf-8", "replace") if (folder / PAGE).is_file() else ""
    return text if '<p id="methods">' in text and "openmm-potmap" in text else ""


def _read_list(page: str) -> dict[str, str]:
    found = _LIST.search(page[-_LONGEST_LIST:])
    return dict(json.loads(base64.b64decode(found[1]))) if found else {}


def _is_foreign(path: Path, page: str) -> bool:
    if not path.is_file():
        return False
    if listed := _read_list(page):
        return path.name != PAGE and listed.get(path.name) != _checksum(path)
    # The first release's page only names its files.
    names = page.rpartition("Files beside this page")[2]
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
