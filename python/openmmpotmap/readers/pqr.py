"""PQR files: positions, charges and radii. The parser itself is C++."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from openmmpotmap import _io
from openmmpotmap._cell import has_symmetry, reduced_box
from openmmpotmap._types import Array, PathLike
from openmmpotmap.messages import warn
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.structure import Conditions, Structure
from openmmpotmap.units import ANGSTROMS_PER_NM

_NET_CHARGE_TOLERANCE = 0.05  # e
_FEWEST_ROUNDED_RESIDUES = 3
_FEWEST_IN_A_CHAIN, _CONTACT = 100, 0.1  # Atoms, and nm.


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
    """The first frame's box vectors as rows, in nm and OpenMM's reduced form; None without a box, or if the
    space group is not P 1."""


def read_pqr(path: PathLike) -> PQRFile:
    """Read a PQR file of any dialect, gzipped or not.

    Raises ValueError, naming the file, the line and the cause, if it is unreadable, truncated or ambiguous. Warns if
    the charges look rounded.
    """
    reader = ModelReader(path)
    positions, boxes = zip(*reader, strict=True)
    reader.warn_of_doubts()
    if doubt := doubt_about(reader.charges(), reader.atoms):
        warn(f"{os.fspath(path)}: {doubt}")
    return PQRFile(np.stack(positions), reader.charges(), reader.radii(), None if reader.is_crystal() else boxes[0])


class ModelReader:
    """Yields the positions and the box of each model. What the models share is known after the first."""

    def __init__(self, path: PathLike) -> None:
        self._path = os.fspath(path)
        with self._naming_file():
            self._models = _io.PqrModels(os.fsencode(path))

    def __iter__(self) -> Iterator[tuple[Array, Array | None]]:
        with self._naming_file():
            first = np.empty((0, 3))
            for index, _ in enumerate(iter(self._models.read_model, False)):
                positions = np.frombuffer(self._models.positions()).reshape(-1, 3) / ANGSTROMS_PER_NM
                first = positions if index == 0 else first
                if index == 1 and self._models.has_unmarked_models():
                    _check_not_a_dimer(first, positions)
                cell = self._models.cell()
                yield positions, reduced_box(np.frombuffer(cell)) if cell else None

    def is_crystal(self) -> bool:
        return has_symmetry(self._models.symmetry().decode(errors="replace"))

    def charges(self) -> Array:
        return np.frombuffer(self._models.charges()).copy()

    def radii(self) -> Array:
        return np.frombuffer(self._models.radii()) / ANGSTROMS_PER_NM

    def atoms(self) -> Atoms:
        # The parser gives a line for each atom, with tabs between the fields.
        cells = self._models.labels().decode(errors="replace").replace("\n", "\t").split("\t")[:-1]
        names, residue_names, chains, numbers, codes = (np.array(cells[column::5]) for column in range(5))
        return Atoms.from_columns(names, (residue_names, numbers, chains, codes), radii=self.radii())

    def warn_of_doubts(self) -> None:
        """To be called after the last model."""
        if self._models.has_unmarked_models():
            doubt = "the parts between END records are read as frames; if they are one structure, remove those"
            warn(f"{self._path}: {doubt}", 3)

    @contextlib.contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self._path}: {error}") from None


def _check_not_a_dimer(first: Array, second: Array) -> None:
    """Two frames of a large molecule run through each other, while two chains keep their distance."""
    from scipy.spatial import KDTree

    if len(first) >= _FEWEST_IN_A_CHAIN and KDTree(first).query(second)[0].min() > _CONTACT:
        advice = "remove the END record between them if they are one structure, or start each frame with MODEL"
        raise ValueError(f"its first two parts lie side by side, like two chains; {advice}")


def look_rounded(charges: Array, find_atoms: Callable[[], Atoms]) -> bool:
    """CHARMM's charges have two decimals too, but its residues' add up to whole numbers."""
    if not np.array_equal(charges, charges.round(2)):
        return False
    oxygen, first, second = charges[:-2], charges[1:-1], charges[2:]
    is_charged_water = (oxygen < -0.8) & (first == second) & np.isclose(abs(oxygen + first + second), 0.01)
    residues = find_atoms().residue_indices
    sums = np.bincount(residues, charges)[np.bincount(residues) > 2]
    misses = abs(sums - sums.round())
    num_rounded = max(np.count_nonzero(is_charged_water), np.count_nonzero((misses > 0.005) & (misses < 0.045)))
    return bool(num_rounded >= _FEWEST_ROUNDED_RESIDUES)


def doubt_about(charges: Array, find_atoms: Callable[[], Atoms]) -> str:
    net = float(charges.sum())
    is_whole = abs(net - round(net, 0)) <= _NET_CHARGE_TOLERANCE
    doubt = f"the net charge is {net:+.2f} e" + ("" if is_whole else ", far from a whole number")
    if look_rounded(charges, find_atoms):
        return f"{doubt}; the charges look rounded to two decimals, as GROMACS does, so use the topology"
    return "" if is_whole else doubt


class PqrFrames(FrameFile):
    """The models of a PQR file. All are checked now, so that a fault at the end wastes no computing."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.models = ModelReader(path)
        models = iter(self.models)
        self._first = Frame(*next(models))
        self.num_atoms = len(self._first.positions)
        self.num_frames = 1 + sum(1 for _ in models)
        self.is_open = self.models.is_crystal()
        self.models.warn_of_doubts()

    def read(self, indices: range) -> Iterator[Frame]:
        if indices[-1] == 0:
            return iter([self._first])
        models = itertools.islice(ModelReader(self.path), indices[0], indices[-1] + 1, indices.step)
        return itertools.starmap(Frame, models)


def _read_structure(path: str) -> Structure:
    frames = PqrFrames(path)
    structure = Structure(path, frames.num_atoms, frames.models.charges(), frames.models.atoms, lambda: frames)
    structure.conditions = Conditions(crystal=frames.first().box if frames.is_open else None, may_be_rounded=True)
    return structure


FORMATS = (Format("pqr", _read_structure, lambda path, _: PqrFrames(path), may_be_piped=True),)
