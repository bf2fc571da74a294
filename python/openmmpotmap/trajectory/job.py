"""One process's part in mapping a trajectory."""

import contextlib
import os
import time
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import openmm

from openmmpotmap._files import check_writable
from openmmpotmap._types import PathLike
from openmmpotmap.devices import choose_device
from openmmpotmap.map import PotentialMap, PotentialMapWarning
from openmmpotmap.trajectory.checkpoint import Position, read_checkpoint, write_checkpoint
from openmmpotmap.trajectory.frames import Frame, Trajectory
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.preparation import check_atoms, configure, copy_grid, read_defining_frame
from openmmpotmap.trajectory.progress import show_progress
from openmmpotmap.trajectory.readers import open_frames
from openmmpotmap.trajectory.sampler import Sampler
from openmmpotmap.trajectory.structure import Structure, read_structure


@dataclass(frozen=True)
class Share:
    """A process's place among those that split the frames."""

    rank: int = 0
    num_ranks: int = 1
    local_rank: int = 0
    """Among the processes of this machine."""
    threads: int | None = None
    """Its part of the cores, unless the options say."""

    def frames_of(self, frames: range, block: int) -> range:
        """A run of successive frames. Cuts fall between blocks, which are then those of a single process."""
        num_blocks = -(-len(frames) // block)
        begin, end = (-(-num_blocks * rank // self.num_ranks) * block for rank in (self.rank, self.rank + 1))
        return frames[begin:end]


@contextlib.contextmanager
def blaming_input(prefix: str = "") -> Iterator[None]:
    """For calls in which the Force does nothing but check its settings."""
    try:
        yield
    except openmm.OpenMMException as error:
        raise ValueError(f"{prefix}{error}") from None


class MapJob:
    """Creating a job checks all that can be checked without computing; `run` computes."""

    def __init__(
        self, structure: PathLike, trajectories: Sequence[PathLike], options: MapOptions, share: Share | None = None
    ) -> None:
        self._options = options
        self._share = share = share or Share()
        self._checkpoint = None
        if options.checkpoint is not None:
            self._checkpoint = os.fspath(options.checkpoint) + (f".{share.rank}" if share.rank else "")
            check_writable(self._checkpoint)
        with blaming_input():
            force = options.create_force()
        device = choose_device(options.platform, options.device, share.local_rank)

        atoms = read_structure(os.fspath(structure), options)
        files = [open_frames(os.fspath(path), atoms.num_atoms) for path in trajectories] or [atoms.open_frames()]
        self._trajectory = Trajectory([check_atoms(file, atoms) for file in files])
        self.all_frames = options.frames_of(len(self._trajectory))
        self._frames = share.frames_of(self.all_frames, force.getSamplesPerBlock() or 1)
        first = read_defining_frame(self._trajectory, self.all_frames[0])
        self._is_periodic = self._choose_boundary(atoms, first)
        first = self._with_boundary(first, self.all_frames[0])
        self._with_boundary(self._trajectory[self.all_frames[-1]], self.all_frames[-1])

        with blaming_input():
            self._inherited_settings = copy_grid(force, options, first.box)
            defining, molecules = configure(force, options, atoms, first)
        self.sampler = Sampler(force, atoms.charges, device, options.threads or share.threads, molecules)
        with blaming_input():
            self.sampler.set_frame(defining)
            force.defineGrid(self.sampler.context)

        self._charges_checksum = zlib.crc32(atoms.charges.tobytes())
        self._first_checksum = zlib.crc32(first.positions.tobytes())
        self.num_done = self._num_skipped = 0
        if self._checkpoint is not None and os.path.exists(self._checkpoint):
            self._resume(self._checkpoint)
        self.num_resumed = self.num_done

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for processes that read the same input."""
        return self.all_frames, self._charges_checksum, self._first_checksum

    def run(self, should_stop: Callable[[], bool] = lambda: False) -> PotentialMap | None:
        """Sample the frames that are left, and return the map of all that are done; None if there is no sample."""
        left = self._frames[self.num_done :]
        label = "potmap" if self._share.num_ranks == 1 else f"potmap, rank {self._share.rank}"
        saved_at = time.monotonic()
        frame = None
        with (
            contextlib.closing(self._trajectory.read_ahead(left)) as frames,
            show_progress(self.num_done, len(self._frames), label, self._options.progress) as advance,
        ):
            for index, frame in zip(left, frames, strict=True):
                self._add(frame, index)
                advance()
                if should_stop():
                    break
                if time.monotonic() - saved_at >= self._options.checkpoint_interval:
                    self._save(frame)
                    saved_at = time.monotonic()
        if frame is not None:
            self._save(frame)
        if self.num_done == self._num_skipped:
            return None
        with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):  # See conclude.
            result = self.sampler.force.getMap(self.sampler.context)
        result.settings.update(self._inherited_settings)
        return result

    @staticmethod
    def conclude(result: PotentialMap, num_done: int) -> None:
        """Count the skipped frames and give the warnings, once for all processes, which did `num_done` frames."""
        result.num_skipped = num_done - result.num_samples
        if result.num_skipped:
            result.warnings += (f"frames left out because positions are missing or not finite: {result.num_skipped}",)
        for message in result.warnings:
            warnings.warn(message, PotentialMapWarning, stacklevel=3)

    def _choose_boundary(self, structure: Structure, first: Frame) -> bool:
        is_periodic = first.box is not None if structure.is_periodic is None else structure.is_periodic
        if self._options.boundary == "open" and is_periodic:
            message = "the input is periodic, but an open boundary counts each atom only where it is stored"
            warnings.warn(message, PotentialMapWarning, stacklevel=2)
        return is_periodic if self._options.boundary == "auto" else self._options.boundary == "periodic"

    def _with_boundary(self, frame: Frame, index: int) -> Frame:
        if self._is_periodic and frame.box is None:
            raise ValueError(f"{self._trajectory.describe(index)}: there is no box, which a periodic map needs")
        return frame if self._is_periodic else Frame(frame.positions, None)

    def _add(self, frame: Frame, index: int) -> None:
        if np.isfinite(frame.positions).all():
            self.sampler.set_frame(self._with_boundary(frame, index))
            try:
                self.sampler.force.addSample(self.sampler.context)
            except openmm.OpenMMException as error:
                raise RuntimeError(f"{self._trajectory.describe(index)}: {error}") from None
        else:
            self._num_skipped += 1
        self.num_done += 1

    def _position(self, last: Frame) -> Position:
        checksum = zlib.crc32(last.positions.tobytes(), self._first_checksum)
        place = self._share.num_ranks, self._frames.start, self._frames.step
        return Position(*place, self.num_done, self._num_skipped, self._charges_checksum, checksum)

    def _save(self, last: Frame) -> None:
        if self._checkpoint is not None:
            average = self.sampler.force.createCheckpoint(self.sampler.context)
            write_checkpoint(self._checkpoint, self._position(last), average)

    def _resume(self, path: str) -> None:
        saved, average = read_checkpoint(path)

        def refuse(difference: str) -> ValueError:
            return ValueError(f"{path}: the checkpoint was made with {difference}; delete it to start afresh")

        if saved.num_ranks != self._share.num_ranks:
            raise refuse(f"{saved.num_ranks} MPI ranks, not {self._share.num_ranks}")
        if (saved.start, saved.step) != (self._frames.start, self._frames.step) or saved.num_done > len(self._frames):
            raise refuse(f"other frames ({saved.num_done} from frame {saved.start} in steps of {saved.step})")
        if saved.charges_checksum != self._charges_checksum:
            raise refuse("other charges")
        self.num_done, self._num_skipped = saved.num_done, saved.num_skipped
        if saved != self._position(self._trajectory[self._frames[saved.num_done - 1]]):
            raise refuse("another trajectory")
        with blaming_input(f"{path}: "):
            self.sampler.force.loadCheckpoint(self.sampler.context, average)
