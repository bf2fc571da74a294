"""Files of a made-up water box, for the benchmarks of input and output."""

import warnings
from pathlib import Path

import numpy as np
import numpy.typing as npt

_WATERS_PER_CUBIC_ANGSTROM = 0.0334
_SHAPE = np.array([[0, 0, 0], [0.957, 0, 0], [-0.24, 0.927, 0]])
_ATOMS = (("OW", -0.834, 1.768), ("HW1", 0.417, 0.0), ("HW2", 0.417, 0.0))


def _scatter(waters: int, random: np.random.Generator) -> tuple[npt.NDArray[np.float64], float]:
    """Positions and the side of the box, in Å."""
    side = (waters / _WATERS_PER_CUBIC_ANGSTROM) ** (1 / 3)
    return (random.uniform(0, side, (waters, 1, 3)) + _SHAPE).reshape(-1, 3), side


def write_pqr(path: Path, waters: int) -> None:
    positions, _ = _scatter(waters, np.random.default_rng(0))
    with open(path, "w") as file:
        for index, (x, y, z) in enumerate(positions.tolist()):
            name, charge, radius = _ATOMS[index % 3]
            labels = f"ATOM  {(index + 1) % 100_000:5}  {name:3} SOL  {(index // 3 + 1) % 10_000:4}    "
            file.write(f"{labels}{x:8.3f}{y:8.3f}{z:8.3f}{charge:8.4f}{radius:7.4f}\n")


def write_trajectory(path: Path, waters: int, frames: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        import MDAnalysis

        random = np.random.default_rng(1)
        universe = MDAnalysis.Universe.empty(3 * waters, trajectory=True)
        with MDAnalysis.Writer(str(path), 3 * waters) as writer:
            for _ in range(frames):
                universe.atoms.positions, side = _scatter(waters, random)
                universe.dimensions = [side, side, side, 90, 90, 90]
                writer.write(universe.atoms)
