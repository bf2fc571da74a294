"""The file from which a map of a trajectory resumes: a line of JSON, the Force's own checkpoint, and a CRC-32."""

import dataclasses
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

from openmmpotmap._files import atomic_write

_MAGIC = b"potmap trajectory checkpoint\n"
_VERSION = 2


@dataclass(frozen=True)
class Position:
    """How far a process got, and what it was reading. Checksums, unlike paths, survive moving the files."""

    num_ranks: int
    start: int
    step: int
    num_done: int
    """Frames, skipped ones included."""
    num_skipped: int
    charges_checksum: int
    frames_checksum: int
    """Of the positions in the frame that defines the grid and the last one done. Version 1 knows no more."""
    history_checksum: int | None = None
    """Of the bonds and of everything in every frame done."""
    files_stamp: str | None = None
    """While this is unchanged, the files are the very same ones, and need not be read again to tell."""


def write_checkpoint(path: str, position: Position, average: bytes) -> None:
    head = _MAGIC + json.dumps({"version": _VERSION, **dataclasses.asdict(position)}).encode() + b"\n"
    with atomic_write(path) as file:
        file.writelines([head, average, zlib.crc32(average, zlib.crc32(head)).to_bytes(4, "little")])


def read_checkpoint(path: str) -> tuple[Position, bytes]:
    with Path(path).open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError(f"{path}: not a checkpoint of potmap map; choose another name")
        data = file.read()
    if zlib.crc32(data[:-4], zlib.crc32(_MAGIC)).to_bytes(4, "little") != data[-4:]:
        raise ValueError(f"{path}: the checkpoint is truncated or corrupted; delete it to start afresh")
    head, _, average = data[:-4].partition(b"\n")
    fields = json.loads(head)
    if (version := fields.pop("version")) > _VERSION:
        raise ValueError(f"{path}: the checkpoint has version {version}, which needs a newer openmm-potmap")
    return Position(**fields), average
