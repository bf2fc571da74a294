"""Opening files to read, and writing them so that a reader sees the old contents or the new, never a part."""

import bz2
import contextlib
import errno
import glob
import gzip
import io
import itertools
import json
import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from openmmpotmap._types import PathLike
from openmmpotmap.messages import warn

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def check_readable(path: str) -> None:
    """Raise the operating system's own error, which is clearer than any reader's."""
    if not _signature(path):
        raise ValueError(f"{path}: the file is empty")


def is_compressed(path: PathLike) -> bool:
    return _signature(path) in _DECOMPRESSORS


def open_bytes(path: PathLike) -> io.BufferedReader:
    """The file, decompressed as it is read."""
    file: io.BufferedReader = _DECOMPRESSORS.get(_signature(path), open)(path, "rb")
    return file


def open_text(path: PathLike) -> TextIO:
    """The same as text, with any line ends. It is UTF-8 unless a byte-order mark says otherwise."""
    file = open_bytes(path)
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "replace")


def _signature(path: PathLike) -> bytes:
    with open(path, "rb") as file:
        return file.read(3)


def without_folders(text: str, paths: Iterable[object]) -> str:
    """For a text that is stored, and may be passed on. Items of `paths` that are no paths are ignored."""
    for path in sorted((os.fspath(item) for item in paths if isinstance(item, str | os.PathLike)), key=len)[::-1]:
        text = text.replace(path, os.path.basename(path)) if os.path.exists(path) else text
    return text


def check_writable(path: PathLike) -> None:
    """Raise OSError, naming `path`, unless `atomic_write` could start on it now. Leaves nothing behind."""
    with _blaming(path):
        _create_temporary(_target(path)).unlink()


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a temporary file beside `path`, which replaces `path` if the block ends without an exception."""
    with _blaming(path):
        target = _target(path)
        temporary = _create_temporary(target)
        try:
            yield temporary
            # Some file systems report a full disk only now, and without it a power cut can leave an empty file.
            with open(temporary, "rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Like `open(path, "wb")`, but `path` changes only if the block ends without an exception."""
    with atomic_path(path) as temporary, open(temporary, "wb") as file:
        yield file


def back_up(paths: Iterable[Path], stem: Path, why: str = "this run starts afresh") -> None:
    """Move those that exist into a new folder, named as `stem` with the first free number, and say so."""
    if not (present := {Path(os.path.abspath(path)) for path in paths if path.is_file()}):
        return
    folder = next(name for number in itertools.count(1) if not (name := Path(f"{stem}-{number}")).exists())
    root = os.path.commonpath([os.path.abspath(folder), *present])
    for path in sorted(present):
        target = folder / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path.resolve(), target)  # A symbolic link stays, as in any writing.
    warn(f"{why}, so the earlier one's files were moved to {folder}", 4)


def remove_leftovers(path: PathLike) -> None:
    """Delete the temporary files that killed writers of `path` left. No other process may be writing `path`."""
    target = Path(os.path.realpath(path))
    for leftover in target.parent.glob(glob.escape(_temporary_prefix(target)) + "*.tmp"):
        leftover.unlink(missing_ok=True)


def _target(path: PathLike) -> Path:
    """The file to replace. A symbolic link stays a link."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if target.exists():
        # A rename would replace a device, a pipe or a read-only file without asking.
        if not target.is_file():
            raise OSError(errno.EINVAL, "Not a regular file")
        if not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return target


def _temporary_prefix(target: Path) -> str:
    """Short enough to fit wherever the target's name does, yet that target's alone."""
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}."


def _create_temporary(target: Path) -> Path:
    # Unlike the tempfile module, this respects the umask.
    temporary = target.with_name(f"{_temporary_prefix(target)}{secrets.token_hex(4)}.tmp")
    temporary.touch(exist_ok=False)
    return temporary


@contextlib.contextmanager
def _blaming(path: PathLike) -> Iterator[None]:
    """Make errors name the user's file instead of the temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
