"""One process's part in feeding frames to a sampling Force, with progress and checkpoints."""

import abc
import contextlib
import hashlib
import os
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from typing import Any, Generic

import numpy as np
import numpy.typing as npt
import openmm

from openmmpotmap._files import check_writable
from openmmpotmap._libraries import blaming_input
from openmmpotmap._types import Indices
from openmmpotmap.analysis.average import Result
from openmmpotmap.devices import working_device
from openmmpotmap.inputs.medium import find_dielectric
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import Message, PotentialMapWarning, from_engine, warn
from openmmpotmap.readers.frames import Frame
from openmmpotmap.trajectory.checkpoint import Position, read_checkpoint, write_checkpoint
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.progress import show_progress
from openmmpotmap.trajectory.ranks import Share
from openmmpotmap.trajectory.sampler import Force, Sampler

_Read = tuple[Frame, int, bool]  # With its checksum, and whether it is finite.
_MOST_READERS = 12  # Threads. More would only wait for the one that feeds the Context.
NO_SAMPLE = "positions are missing or not finite in every frame that has a weight"


def _checksum(*arrays: npt.NDArray[Any] | None) -> int:
    checksum = 0
    for array in arrays:
        if array is not None and array.size:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


class Job(abc.ABC, Generic[Force, Result]):
    """Creating a job checks all that can be checked without computing; `run` computes.

    A subclass says how to `read` its Force.
    """

    keeps_axes = False  # Whether the subclass undoes the rotation of a turned input.

    def __init__(
        self, source: Input, force: Force, options: JobOptions, share: Share, block: int = 1, bonds: npt.ArrayLike = ()
    ) -> None:
        """The processes' shares are multiples of `block` frames. `bonds` are those that the Force needs."""
        self.source, self.options, self._share = source, options, share
        self._checkpoint = None
        if options.checkpoint is not None:
            self._checkpoint = os.fspath(options.checkpoint) + (f".{share.rank}" if share.rank else "")
            check_writable(self._checkpoint)
        if source.is_turned and not self.keeps_axes:
            warn(
                f"{source.trajectory.files[0].path}: the cell is rotated, and the result is not in the file's axes but "
                "in those with the first box vector along x and the second in the xy plane"
            )
        # A frame without weight may still define the grid, so that maps of other weights have the same one.
        frames = source.frames if source.weights is None else np.flatnonzero(source.weights)
        self.all_frames = frames
        """Those of all processes."""
        self._frames = share.frames_of(frames, block)

        if not options.allow_overlap:
            source.check_fit()
        device = working_device(options.platform, options.device, share.local_rank)
        force.setBoundary(force.Periodic if source.is_periodic else force.Open)
        charges = self.translate(source.first._replace(charges=source.structure.charges)).charges
        assert charges is not None
        with blaming_input():
            self._apply_conditions(force)
            threads = options.threads or share.threads
            self.sampler = Sampler(force, charges, device, threads, bonds, source.solver)
            self.begin()

        self._charges_checksum = zlib.crc32(source.structure.charges.tobytes())
        self._first_checksum = zlib.crc32(source.first.positions.tobytes())
        self._history = _checksum(np.array(bonds, dtype=np.int64), *source.first)
        self.identity = (_checksum(frames, source.weights), self._charges_checksum, self._history)
        """Equal for processes that read the same input."""
        self._files = self._identify_files()
        self.num_done = self._num_skipped = 0
        if self._checkpoint is not None and os.path.exists(self._checkpoint):
            self._resume(self._checkpoint)
        self.num_resumed = self.num_done

    def _apply_conditions(self, force: Force) -> None:
        """Those of the run that the Force has not been given."""
        structure = self.source.structure
        if self.needs_medium(force) and (dielectric := find_dielectric(structure.atoms, structure.conditions)) != 1:
            force.setScreening(dielectric)
        field = structure.conditions.applied_field
        self.has_unknown_field = False
        if force.getAppliedField() is None and field is not None:
            self.has_unknown_field = bool(np.isnan(field).any())
            force.setAppliedField(np.nan_to_num(field))

    def needs_medium(self, force: Force) -> bool:
        return not force.hasScreening()

    @abc.abstractmethod
    def begin(self) -> None:
        """Called once there is a Context, before any sample or checkpoint."""

    @abc.abstractmethod
    def translate(self, frame: Frame) -> Frame:
        """From the input's atoms to the Context's particles."""

    @abc.abstractmethod
    def read(self) -> Result:
        """The result so far. There is at least one sample."""

    def conclude(self, result: Result, num_done: int) -> None:
        """Finish the result of all processes, which did `num_done` frames, and give its warnings once."""
        result.num_skipped = num_done - result.num_samples
        if result.num_skipped:
            result.warnings += (f"frames left out because positions are missing or not finite: {result.num_skipped}",)
        for message in result.warnings:
            warn(from_engine(message), stacklevel=4)

    def sampled_frames(self) -> Indices:
        """The frames that this process has done, skipped ones included."""
        return self._frames[: self.num_done]

    def complete(self) -> Result:
        """The whole run, in one process."""
        if (result := self.run()) is None:
            raise ValueError(NO_SAMPLE)
        self.conclude(result, self.num_done)
        return result

    def run(self, should_stop: Callable[[], bool] = lambda: False) -> Result | None:
        """Sample the frames that are left, and return the result of all that are done; None if there is no sample."""
        left = self._frames[self.num_done :]
        saved_at = time.monotonic()
        frame = None
        with self._reading(left, self.num_done, len(self._frames), "") as frames:
            for index, (frame, checksum, is_finite) in frames:
                self.add(frame, index, is_finite)
                self._extend_history(checksum, index)
                if should_stop():
                    break
                if time.monotonic() - saved_at >= self.options.checkpoint_interval:
                    self._save(frame)
                    saved_at = time.monotonic()
        if frame is not None:
            self._save(frame)
        return self.result() if self.num_done > self._num_skipped else None

    def result(self) -> Result:
        with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):  # See conclude.
            return self.read()

    def add(self, frame: Frame, index: int, is_finite: bool = False) -> None:
        """Sample a frame of the input's trajectory. `is_finite` spares the check, where a reading thread made it."""
        if is_finite or np.isfinite(frame.positions).all():
            self.sampler.set_frame(self.translate(self.source.prepare(frame, index)), frame.box)
            try:
                self.sample(index)
            except openmm.OpenMMException as error:
                place = self.source.trajectory.describe(index)
                raise RuntimeError(Message("{}: {}", place, from_engine(error))) from None
        else:
            self._num_skipped += 1
        self.num_done += 1

    def sample(self, index: int) -> None:
        """The Context holds the frame at `index`."""
        weights = self.source.weights
        self.sampler.force.addSample(self.sampler.context, 1 if weights is None else weights[index])

    def _weights_of(self, indices: Indices | int) -> bytes:
        return b"" if self.source.weights is None else self.source.weights[indices].tobytes()

    @contextlib.contextmanager
    def _reading(self, indices: Indices, done: int, total: int, task: str) -> Iterator[Iterator[tuple[int, _Read]]]:
        label = "potmap" + (f", rank {self._share.rank}" if self._share.num_ranks > 1 else "") + task
        threads = min(_MOST_READERS, self.options.threads or self._share.threads or len(os.sched_getaffinity(0)))

        def finish(frame: Frame) -> _Read:
            checksum = 0 if self._checkpoint is None else _checksum(*frame)
            return frame, checksum, bool(np.isfinite(frame.positions).all())

        with (
            contextlib.closing(self.source.trajectory.read_ahead(indices, finish, threads)) as frames,
            show_progress(done, total, label, self.options.progress) as advance,
        ):

            def counted() -> Iterator[tuple[int, _Read]]:
                for pair in zip(indices.tolist(), frames, strict=True):
                    yield pair
                    advance()

            yield counted()

    def _extend_history(self, checksum: int, index: int) -> None:
        self._history = zlib.crc32(checksum.to_bytes(4, "little") + self._weights_of(index), self._history)

    def _identify_files(self) -> str | None:
        """The change time is there because no program can set it back."""
        files = self.source.trajectory.files
        if not all(file.is_on_disk for file in files):
            return None
        states = [os.stat(path) for path in [file.path for file in files]]
        facts = [(state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]
        return repr((facts, self.options.format, self.identity[1:]))

    def _stamp(self) -> str | None:
        if self._files is None:
            return None
        done = self.sampled_frames()
        return hashlib.sha256(self._files.encode() + done.tobytes() + self._weights_of(done)).hexdigest()

    def _position(self, last: Frame) -> Position:
        checksum = zlib.crc32(last.positions.tobytes(), self._first_checksum)
        place = self._share.num_ranks, int(self._frames[0]), self.options.step
        done = self.num_done, self._num_skipped
        return Position(*place, *done, self._charges_checksum, checksum, self._history, self._stamp())

    def _save(self, last: Frame) -> None:
        if self._checkpoint is not None:
            self.sampler.set_charges(None)  # A Force's checkpoint loads only with the charges that it was made with.
            average = self.sampler.force.createCheckpoint(self.sampler.context)
            write_checkpoint(self._checkpoint, self._position(last), average)

    def _resume(self, path: str) -> None:
        saved, average = read_checkpoint(path)

        def refuse(difference: str) -> ValueError:
            return ValueError(f"{path}: the checkpoint was made with {difference}; delete it to start afresh")

        if saved.num_ranks != self._share.num_ranks:
            raise refuse(f"{saved.num_ranks} MPI ranks, not {self._share.num_ranks}")
        if saved.num_done > len(self._frames) or (saved.start, saved.step) != (self._frames[0], self.options.step):
            raise refuse(f"other frames ({saved.num_done} from frame {saved.start} in steps of {saved.step})")
        if saved.charges_checksum != self._charges_checksum:
            raise refuse("other charges")
        if saved.history_checksum is None and self.source.weights is not None:
            raise refuse("no weights")
        self.num_done, self._num_skipped = saved.num_done, saved.num_skipped
        now = self._position(self.source.trajectory[self._frames[saved.num_done - 1]])
        if saved.frames_checksum != now.frames_checksum:
            raise refuse("another trajectory")
        with blaming_input(f"{path}: "):
            self.sampler.force.loadCheckpoint(self.sampler.context, average)
        if saved.history_checksum is not None and now.files_stamp is not None and saved.files_stamp == now.files_stamp:
            self._history = saved.history_checksum
            return
        with self._reading(self.sampled_frames(), 0, self.num_done, ", checking the checkpoint") as frames:
            for index, (_, checksum, _) in frames:
                self._extend_history(checksum, index)
        if saved.history_checksum not in (None, self._history):
            raise refuse("another trajectory, or other boxes, bonds or weights")
