"""The decoder of XTC frames, against the library of GROMACS that MDAnalysis holds."""

import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from openmmpotmap.readers.gromacs import GromacsFrames

BOX = np.array([[3, 0, 0], [1, 4, 0], [-1, 0.5, 5]], dtype=np.float32)


def write(path, frames, precision=1000):
    with XTCFile(str(path), "w") as file:
        for step, positions in enumerate(frames):
            file.write(positions.astype(np.float32), BOX, step, step, precision)
    return str(path)


def assert_same_as_library(path):
    with XTCFile(path) as file:
        expected = [frame.x.copy() for frame in file]
    frames = list(GromacsFrames(path, is_xtc=True).read(range(len(expected))))
    assert np.array_equal([frame.positions for frame in frames], expected)
    assert np.array_equal(frames[-1].box, BOX)


def chains(random, count, bond, extent):
    """Molecules of any length whose bonds vary, so that the runs of small steps and their widths do too."""
    steps = random.uniform(-bond, bond, (count, 3)) * random.choice([0.5, 1, 2], (count, 1))
    jumps = random.uniform(-extent, extent, (count, 3)) * (random.random((count, 1)) < 0.2)
    return (np.cumsum(steps + jumps, axis=0) + extent) % (2 * extent) - extent


@pytest.mark.parametrize("count", [1, 9, 10, 11, 500])
@pytest.mark.parametrize("precision", [10, 1000, 12345.6])
def test_any_number_of_atoms_at_any_precision(tmp_path, count, precision):
    random = np.random.default_rng(count)
    assert_same_as_library(write(tmp_path / "run.xtc", [chains(random, count, 0.1, 3) for _ in range(3)], precision))


def test_every_width_of_a_step_and_of_the_box(tmp_path):
    random = np.random.default_rng(0)
    bonds = np.geomspace(1e-3, 1500, 150)
    frames = [chains(random, 200, bond, min(bond * ratio, 1e5)) for bond in bonds for ratio in (3, 30, 3000)]
    assert_same_as_library(write(tmp_path / "run.xtc", frames))


@pytest.mark.parametrize("offset", [52, 84, 88], ids=["atoms", "width of a step", "length"])
def test_a_damaged_header_is_refused(tmp_path, offset):
    path = write(tmp_path / "run.xtc", [chains(np.random.default_rng(0), 100, 0.1, 3)] * 2)
    frames = GromacsFrames(path, is_xtc=True)
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write((99_999).to_bytes(4, "big"))
    with pytest.raises(ValueError, match="cannot read frame 0: the data is damaged"):
        frames.first()
