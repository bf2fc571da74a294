"""The folder of checkpoints that PotentialMapReporter keeps, one file for each step."""

import json
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from openmmpotmap._files import atomic_write
from openmmpotmap.formats import naming
from openmmpotmap.formats.header import check_version

VERSION = 1

_NUMBERS = ("step", "next_step", "num_samples")


@dataclass(frozen=True)
class Generation:
    """A run at one step."""

    step: int  # The step count.
    next_step: int  # The step of the generation that was due next.
    num_samples: int  # The samples in `average`.
    average: bytes  # The Force's checkpoint.
    context: bytes  # OpenMM's checkpoint.


class Generations:
    """Each file is a zip archive, for its checksums, and appears whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, step: int) -> Path:
        return self.folder / f"step-{step:012d}.zip"

    def steps(self) -> list[int]:
        """The steps on disk, in increasing order."""
        names = (re.fullmatch(r"step-(-?\d+)\.zip", path.name) for path in self.folder.glob("step-*.zip"))
        return sorted(int(name[1]) for name in names if name)

    def latest(self, step: int) -> int | None:
        """The last step on disk that is not after `step`."""
        return max((stored for stored in self.steps() if stored <= step), default=None)

    def write(self, generation: Generation) -> None:
        """Add or replace a generation."""
        self.folder.mkdir(exist_ok=True)
        numbers = {name: getattr(generation, name) for name in _NUMBERS}
        with atomic_write(self.path(generation.step)) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("description.json", json.dumps({"version": VERSION, **numbers}))
            archive.writestr("average", generation.average)
            archive.writestr("context", generation.context)

    def read(self, step: int) -> Generation:
        """Raises ValueError, naming the file, if it is damaged or newer."""
        with naming(self.path(step)), zipfile.ZipFile(self.path(step)) as archive:
            try:
                description = json.loads(archive.read("description.json"))
                check_version(description["version"], VERSION)
                numbers = {name: description[name] for name in _NUMBERS}
                return Generation(**numbers, average=archive.read("average"), context=archive.read("context"))
            except KeyError as error:
                raise ValueError(f"the checkpoint is incomplete: {error}") from None

    def keep_only(self, steps: Collection[int | None]) -> None:
        """Delete the other generations, and what killed writers left."""
        for step in self.steps():
            if step not in steps:
                self.path(step).unlink()
        for leftover in self.folder.glob(".step-*.tmp"):
            leftover.unlink()
