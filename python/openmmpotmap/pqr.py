"""PQR files: positions, charges and radii. The parser itself is C++."""

import contextlib
import gzip
import os
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openmmpotmap import _io
from openmmpotmap._cell import reduced_box
from openmmpotmap._types import Array, PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.units import ANGSTROMS_PER_NM

_NET_CHARGE_TOLERANCE = 0.05  # e
_MOST_ATOMS = 20_000_000  # The parser's limit for one model.
_SHORTEST_ATOM = 18  # bytes
_BEST_COMPRESSION = 1000


@dataclass(frozen=True, eq=False)
class PQRFile:
    """The contents of a PQR file. Each model is a frame."""

    positions: Array
    """Indexed [frame, atom, axis], in nm."""
    charges: Array
    """One per atom, in e."""
    radii: Array
    """One per atom, in nm."""
    box: Array | None
    """The first frame's box vectors as rows, in nm and OpenMM's reduced form; None without a box."""


def read_pqr(path: PathLike) -> PQRFile:
    """Read a PQR file of any dialect, gzipped or not.

    Raises ValueError, naming the file, the line and the cause, if it is unreadable, truncated or ambiguous. Warns if
    the charges look rounded.
    """
    reader = ModelReader(path)
    positions, boxes = zip(*reader, strict=True)
    reader.warn_of_doubts()
    return PQRFile(np.stack(positions), reader.charges(), reader.radii(), boxes[0])


class ModelReader:
    """Yields the positions and the box of each model. What the models share is known after the first."""

    def __init__(self, path: PathLike) -> None:
        self._path = os.fspath(path)
        with self._naming_file():
            _refuse_too_many_atoms(self._path)
            self._models = _io.PqrModels(os.fsencode(path))

    def __iter__(self) -> Iterator[tuple[Array, Array | None]]:
        with self._naming_file():
            while self._models.read_model():
                cell = self._models.cell()
                box = reduced_box(np.frombuffer(cell)) if cell else None
                yield np.frombuffer(self._models.positions()).reshape(-1, 3) / ANGSTROMS_PER_NM, box

    def charges(self) -> Array:
        return np.frombuffer(self._models.charges()).copy()

    def radii(self) -> Array:
        return np.frombuffer(self._models.radii()) / ANGSTROMS_PER_NM

    def labels(self) -> bytes:
        """A line per atom, with tabs between its name, residue name, chain, residue number and insertion code."""
        return self._models.labels()

    def warn_of_doubts(self) -> None:
        """To be called after the last model."""
        doubts = [_doubt_about(self.charges())]
        if self._models.has_unmarked_models():
            doubts.append("the parts between END records are read as frames; if they are one structure, remove those")
        for doubt in filter(None, doubts):
            warnings.warn(f"{self._path}: {doubt}", PotentialMapWarning, stacklevel=3)

    @contextlib.contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self._path}: {error}") from None


def _refuse_too_many_atoms(path: str) -> None:
    """Counting the first model's records is many times quicker than parsing up to the limit."""
    is_gzipped = path.lower().endswith(".gz")
    least_size = _MOST_ATOMS * _SHORTEST_ATOM / (_BEST_COMPRESSION if is_gzipped else 1)
    if not os.path.isfile(path) or os.path.getsize(path) < least_size:
        return
    atom, hetatm, *endings = np.frombuffer(b"ATOMHETAMODEENDMEND END\nEND\r", np.uint32)
    count = 0
    # The parser words the faults of a file that cannot be read.
    with contextlib.suppress(OSError, EOFError, zlib.error), (gzip.open if is_gzipped else open)(path, "rb") as file:
        while chunk := file.read(1 << 19):
            text = b"".join((b"\n", chunk, file.readline(1 << 16), b"    "))
            starts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
            words = np.ndarray(len(text) - 3, np.uint32, text, strides=(1,))[starts]  # Four letters as one number.
            atoms = count + np.cumsum((words == atom) | (words == hetatm))
            ends = np.flatnonzero((atoms > 0) & np.isin(words, endings, kind="sort"))
            count = int(atoms[ends[0] if len(ends) else -1])
            if count > _MOST_ATOMS:
                raise ValueError(f"more than the limit of {_MOST_ATOMS} atoms in one model")
            if len(ends):
                return


def _doubt_about(charges: Array) -> str | None:
    net = float(charges.sum())
    is_whole = abs(net - round(net, 0)) <= _NET_CHARGE_TOLERANCE
    doubt = f"the net charge is {net:+.2f} e" + ("" if is_whole else ", far from a whole number")
    if np.array_equal(charges, charges.round(2)):
        # The rounding errors of many waters can add up to a whole number by chance.
        oxygen, first, second = charges[:-2], charges[1:-1], charges[2:]
        is_charged_water = (oxygen < -0.6) & (first == second) & np.isclose(abs(oxygen + first + second), 0.01)
        if not is_whole or np.count_nonzero(is_charged_water) >= 10:
            return f"{doubt}; the charges look rounded to two decimals, as GROMACS does, so prefer the topology"
    return None if is_whole else doubt
