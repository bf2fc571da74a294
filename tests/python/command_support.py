"""Small inputs for the potmap command, and a direct sum to judge its maps by."""

import itertools
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from openmmpotmap import PotentialMap
from openmmpotmap.cli import main

ONE_4PI_EPS0 = 138.935457644
NAMES = ["OW", "HW1", "HW2", "NA", "CL", "CL"]
RESIDUES = [("SOL", 1)] * 3 + [("NA", 2), ("CL", 3), ("CL", 4)]
CHARGES = np.array([-0.75, 0.375, 0.375, 2, -1, -1])
SMALL = ["--cutoff", "6", "--spacing", "2", "--platform", "Reference"]


def random_frames(count, seed=0):
    """Positions and box sides in nm, which every format holds exactly. The box changes from frame to frame."""
    random = np.random.default_rng(seed)
    positions = random.uniform(0, 1.4, (1, 6, 3)) + random.normal(0, 0.03, (count, 6, 3))
    positions[:, 1:3] = positions[:, :1] + np.array([[0.1, 0, 0], [0, 0.1, 0]])
    return positions.round(3) + 0.0, (np.array([1.5, 1.7, 1.9]) + random.uniform(0, 0.05, (count, 3))).round(3)


def write_pqr(path, frames, sides=None, charges=CHARGES, names=NAMES, residues=RESIDUES):
    lines = []
    for index, positions in enumerate(frames):
        if sides is not None:
            lines.append("CRYST1{:9.3f}{:9.3f}{:9.3f}  90.00  90.00  90.00".format(*sides[index] * 10))
        lines.append(f"MODEL {index + 1}")
        for name, (residue, number), (x, y, z), charge in zip(names, residues, positions * 10, charges, strict=True):
            lines.append(f"ATOM 1 {name} {residue} {number} {x:.5f} {y:.5f} {z:.5f} {charge:.4f} 1.5")
        lines.append("ENDMDL")
    path.write_text("\n".join(lines) + "\n")
    return path


def write_trajectory(path, frames, sides=None):
    with warnings.catch_warnings(action="ignore"):
        library = pytest.importorskip("MDAnalysis")
        universe = library.Universe.empty(frames.shape[1], trajectory=True)
        with library.Writer(str(path), frames.shape[1]) as writer:
            for index, positions in enumerate(frames):
                universe.atoms.positions = positions * 10
                universe.dimensions = None if sides is None else [*sides[index] * 10, 90, 90, 90]
                writer.write(universe.atoms)
    return path


def direct_sum(like, frames, sides=None, charges=CHARGES, cutoff=0.6):
    """The mean short-range potential on the grid of `like`, which stretches with the box if it is a cell."""
    steps = np.moveaxis(np.indices(like.values.shape), 0, -1) + like.origin / like.spacing
    total = np.zeros(like.values.shape)
    for index, positions in enumerate(frames):
        points = steps * (sides[index] / like.values.shape if like.is_cell else like.spacing)
        offsets = points[..., np.newaxis, :] - positions
        images = [np.zeros(3)]
        if sides is not None:
            offsets -= sides[index] * np.round(offsets / sides[index])
            images = (
                images if 2 * cutoff < min(sides[index]) else itertools.product(*np.outer(sides[index], (-1, 0, 1)))
            )
        for image in images:
            r = np.linalg.norm(offsets + image, axis=-1)
            r[r < 5e-5] = cutoff
            total += (charges / r * np.maximum(1 - r**2 / cutoff**2, 0) ** 2).sum(axis=-1)
    return ONE_4PI_EPS0 * total / len(frames)


def relative_error(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    """Runs potmap in this process, in a scratch folder."""

    def __init__(self, folder, capfd):
        self.folder = folder
        self._capfd = capfd

    def __call__(self, *arguments):
        self._capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *self._capfd.readouterr())

    def map(self, *arguments, output="out.npz"):
        """The map of a run that must succeed."""
        self.last = self("map", *arguments, "-o", output)
        assert self.last.code == 0, self.last.err
        return PotentialMap.load(output)

    def refusal(self, *arguments):
        """The message of a run that must be refused in one line and leave every file as it was."""

        def all_files():
            paths = (path for path in self.folder.iterdir() if path.is_file())
            return {path.name: path.read_bytes() for path in paths}

        before = all_files()
        outcome = self(*arguments)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome
        assert all_files() == before
        return outcome.err
