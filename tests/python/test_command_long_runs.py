"""potmap map: checkpoints, interruptions and MPI."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from command_support import CHARGES, ONE_4PI_EPS0, RESIDUES, SMALL, direct_sum, random_frames, relative_error, write_pqr
from made_up_maps import equal_blocks
from openmmpotmap import PotentialMap
from openmmpotmap.readers.frames import Trajectory
from openmmpotmap.trajectory import checkpoint
from openmmpotmap.trajectory.ranks import Share
from openmmpotmap.trajectory.sampler import Sampler

FRAMES, SIDES = random_frames(11)
RUN = ["run.pqr", *SMALL, "--samples-per-block", "2"]
RESUMABLE = [*RUN, "--checkpoint", "run.chk"]


@pytest.fixture(autouse=True)
def models(tmp_path):
    write_pqr(tmp_path / "run.pqr", FRAMES, SIDES)


def assert_same_map(result, expected):
    assert (result.num_samples, result.blocks.num_blocks) == (expected.num_samples, expected.blocks.num_blocks)
    np.testing.assert_allclose([result.origin, result.spacing], [expected.origin, expected.spacing], atol=1e-12)
    assert relative_error(result.values, expected.values) < 1e-10
    assert relative_error(result.standard_error, expected.standard_error) < 1e-8


def act_on_frame(monkeypatch, index, action):
    set_frame = Sampler.set_frame

    def acting(sampler, frame, *others):
        if np.allclose(frame.positions, FRAMES[index]):
            action()
        set_frame(sampler, frame, *others)

    monkeypatch.setattr(Sampler, "set_frame", acting)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_saves_its_frames_and_resumes(potmap, monkeypatch, number):
    expected = potmap.map(*RUN)
    with monkeypatch.context() as patch:
        act_on_frame(patch, 4, lambda: signal.raise_signal(number))
        outcome = potmap("map", *RESUMABLE, "-o", "map.dx.gz")
    assert outcome.code == 130
    assert "5 of 11 frames done as map.partial-5-of-11.dx.gz; the same command resumes" in outcome.err
    assert not Path("map.dx.gz").exists()
    partial = PotentialMap.load("map.partial-5-of-11.dx.gz")
    assert relative_error(partial.values, direct_sum(expected, FRAMES[:5], SIDES)) < 1e-6

    assert_same_map(potmap.map(*RESUMABLE), expected)
    assert "11, 5 of them from the checkpoint" in potmap.last.out
    assert_same_map(potmap.map(*RESUMABLE), expected)


def test_a_crash_loses_only_the_frames_since_the_last_checkpoint(potmap, monkeypatch):
    from openmmpotmap import map_trajectory

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        act_on_frame(patch, 7, lambda: 1 / 0)
        options = {"cutoff": 0.6, "spacing": 0.2, "platform": "Reference", "samples_per_block": 2}
        map_trajectory("run.pqr", **options, checkpoint="run.chk", checkpoint_interval=0)
    result = potmap.map(*RESUMABLE)
    assert "7 of them from the checkpoint" in potmap.last.out
    assert_same_map(result, potmap.map(*RUN))


def test_a_checkpoint_of_something_else_is_refused(potmap, tmp_path, monkeypatch):
    potmap.map(*RESUMABLE, "--stop", "5")

    def refusal(*arguments):
        return potmap.refusal("map", *RESUMABLE, *arguments, "-o", "out.npz")

    assert "--cutoff" in refusal("--cutoff", "5")
    assert "other frames" in refusal("--step", "2")
    assert "other frames" in refusal("--stop", "4")
    write_pqr(tmp_path / "run.pqr", FRAMES, SIDES, -CHARGES)
    assert "other charges" in refusal()
    write_pqr(tmp_path / "run.pqr", FRAMES[[0, *range(2, 11)]], SIDES)
    assert "another trajectory" in refusal()
    saved = checkpoint.read_checkpoint("run.chk")
    os.truncate("run.chk", os.path.getsize("run.chk") - 1)
    assert "run.chk: the checkpoint is truncated or corrupted" in refusal()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_VERSION", checkpoint._VERSION + 1)
        checkpoint.write_checkpoint("run.chk", *saved)
    assert "needs a newer" in refusal()


def test_a_checkpoint_of_version_1_still_loads():
    path = Path(__file__).parents[1] / "data" / "trajectory-checkpoint-v1.chk"
    assert checkpoint.read_checkpoint(path) == (checkpoint.Position(2, 30, 3, 7, 1, 111, 222), b"the\naverage")


@pytest.mark.parametrize("change", ["middle frame", "middle box", "bonds", "nothing"])
def test_a_checkpoint_notices_any_changed_input(potmap, tmp_path, change):
    arguments = [*RESUMABLE, "--center", "resname SOL", "--grid-center", "1", "1", "1"]
    potmap.map(*arguments, "--stop", "8")
    frames, sides, residues = FRAMES.copy(), SIDES.copy(), list(RESIDUES)
    frames[4, 5, 0] += 0.001 * (change == "middle frame")
    sides[4, 2] += 0.001 * (change == "middle box")
    residues[2] = ("SOL", 9 if change == "bonds" else 1)
    write_pqr(tmp_path / "run.pqr", frames, sides, residues=residues)
    if change == "nothing":
        assert_same_map(potmap.map(*arguments), potmap.map(*arguments, "--checkpoint", "afresh.chk"))
    else:
        assert "delete it to start afresh" in potmap.refusal("map", *arguments, "-o", "out.npz")


def test_resuming_with_untouched_files_reads_no_frame_twice(potmap, monkeypatch):
    potmap.map(*RESUMABLE, "--stop", "8")
    read, read_ahead = [], Trajectory.read_ahead

    def noting(trajectory, indices, *others):
        read.extend(indices)
        return read_ahead(trajectory, indices, *others)

    monkeypatch.setattr(Trajectory, "read_ahead", noting)
    potmap.map(*RESUMABLE)
    assert read == [8, 9, 10]


@pytest.fixture
def weighted(tmp_path):
    """The arguments of a run with groups, weights and automatic blocks. Its first half has no weight to speak of."""
    pytest.importorskip("MDAnalysis")
    np.savetxt(tmp_path / "w.txt", [1e-30, 0, 3e-30, 1e-30, 2e-30, 1e-30, 5, 1, 0.25, 2, 3])
    groups = ["--group", "water=resname SOL", "--quantities", "potential", "number", "--smearing", "2"]
    blocks = ["--samples-per-block", "auto", "--max-blocks", "12"]
    return ["run.pqr", *SMALL, *groups, *blocks, "--weights", "w.txt", "--center", "resname SOL"]


def assert_same_channels(result, expected):
    for pair in zip(result.channels(), expected.channels(), strict=True):
        assert relative_error(*(item.values for item in pair)) < 1e-3
        assert relative_error(*(item.standard_error for item in pair)) < 1e-2
        assert relative_error(*(item.without_start(0.75).values for item in pair)) < 1e-3
    assert result.effective_samples == pytest.approx(expected.effective_samples)


def test_groups_weights_and_automatic_blocks_resume(potmap, weighted):
    resumable = [*weighted, "--checkpoint", "run.chk"]
    potmap.map(*resumable, "--stop", "8")
    assert_same_channels(potmap.map(*resumable), potmap.map(*weighted))
    assert "--group" in potmap.refusal("map", *resumable, "--group", "all=all", "-o", "out.npz")
    np.savetxt("w.txt", np.loadtxt("w.txt") * ([1] * 7 + [2] * 4))
    assert "weights; delete it" in potmap.refusal("map", *resumable, "-o", "out.npz")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_of_each_version_resumes(potmap, version):
    """The samples hold the first five frames of this very run."""
    shutil.copy(Path(__file__).parents[1] / "data" / f"trajectory-run-v{version}.chk", "run.chk")
    result = potmap.map(*RESUMABLE, "--spacing", "4")
    assert "11, 5 of them from the checkpoint" in potmap.last.out
    assert_same_map(result, potmap.map(*RUN, "--spacing", "4"))


@pytest.mark.parametrize("version", [1, 2])
def test_an_unweighted_checkpoint_takes_no_weights(potmap, version):
    shutil.copy(Path(__file__).parents[1] / "data" / f"trajectory-run-v{version}.chk", "run.chk")
    np.savetxt("w.txt", np.arange(1, 12))
    assert "weights" in potmap.refusal("map", *RESUMABLE, "--spacing", "4", "--weights", "w.txt", "-o", "out.npz")


@pytest.mark.parametrize(("count", "block", "num_ranks"), [(11, 2, 2), (100, 7, 4), (2, 1, 5), (3, 10, 2)])
def test_ranks_share_all_frames_in_whole_blocks(count, block, num_ranks):
    frames = range(5, 5 + 3 * count, 3)
    shares = [Share(rank, num_ranks).frames_of(frames, block) for rank in range(num_ranks)]
    assert [index for share in shares for index in share] == list(frames)
    assert sum(len(share) // block for share in shares) == count // block
    assert shares[0] and max(map(len, shares)) - min(map(len, shares)) < 2 * block


def test_two_ranks_give_the_map_of_one_and_resume(potmap, mpirun):
    expected = potmap.map(*RUN)
    for words in "frames: 11\n", "frames: 11, 11 of them from the checkpoint":
        process = mpirun(*RESUMABLE, "-o", "two.npz")
        assert (process.returncode, process.stderr) == (0, "")
        assert process.stdout.count(words) == process.stdout.count("rank 0 of 2") == 1
        assert_same_map(PotentialMap.load("two.npz"), expected)
    assert "2 MPI ranks, not 1" in potmap.refusal("map", *RESUMABLE, "-o", "two.npz")


def test_ranks_pool_their_groups_weights_and_automatic_blocks(potmap, mpirun, weighted):
    process = mpirun(*weighted, "-o", "two.npz")
    assert process.returncode == 0, process.stderr
    assert_same_channels(PotentialMap.load("two.npz"), potmap.map(*weighted))


SCREENED = [
    *("run.pqr", "--platform", "Reference", "--range", "full", "--smearing", "2.5", "--spacing", "2.5"),
    *("--dielectric", "4", "--debye-length", "3", "--samples-per-block", "auto"),
    *("--group", "water=resname SOL", "--group", "anions=name CL", "--quantities", "potential", "charge"),
]


def assert_screened_channels(result, frames):
    """Against the Fourier series of each frame, in which a charged group keeps its K = 0."""
    orders = np.indices((13, 13, 13)).reshape(3, -1).T - 6
    points = (np.indices(result.shape).reshape(3, -1).T + result.origin / result.spacing) / result.shape
    waves = np.exp(2j * np.pi * points @ orders.T)
    squares = ((2 * np.pi * orders / SIDES[frames, np.newaxis]) ** 2).sum(axis=-1)
    density = np.exp(-0.5 * 0.25**2 * squares) / SIDES[frames].prod(axis=1, keepdims=True)
    potential = density * 4 * np.pi * ONE_4PI_EPS0 / (4 * (squares + 0.3**-2))
    phases = np.exp(-2j * np.pi * orders @ (FRAMES / SIDES[:, np.newaxis])[frames].mT)
    members = {None: 1, "water": [1, 1, 1, 0, 0, 0], "anions": [0, 0, 0, 0, 1, 1]}
    assert len(list(result.channels())) == 5
    for item in result.channels():
        spectra = (potential if item.quantity == "potential" else density) * (phases @ (CHARGES * members[item.group]))
        expected = (spectra @ waves.T).real
        assert relative_error(item.values.ravel(), expected.mean(axis=0)) < 2e-3
        blocks = equal_blocks(expected)
        assert relative_error(item.standard_error.ravel(), blocks.error()) < 2e-2


def test_screened_groups_resume_only_in_the_same_medium(potmap, monkeypatch):
    pytest.importorskip("MDAnalysis")
    resumable = [*SCREENED, "--checkpoint", "run.chk"]
    with monkeypatch.context() as patch:
        act_on_frame(patch, 4, lambda: signal.raise_signal(signal.SIGTERM))
        assert potmap("map", *resumable, "-o", "map.npz").code == 130
    assert_screened_channels(PotentialMap.load("map.partial-5-of-11.npz"), slice(5))
    for change in ["--dielectric", "5"], ["--debye-length", "0"], ["--quantities", "number"]:
        assert change[0] in potmap.refusal("map", *resumable, *change, "-o", "out.npz")
    assert_screened_channels(potmap.map(*resumable), slice(11))
    assert "11, 5 of them from the checkpoint" in potmap.last.out


def test_ranks_pool_and_resume_screened_groups(mpirun, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("MDAnalysis")
    for resumed in "", ", 6 of them from the checkpoint":
        process = mpirun(*SCREENED, "--checkpoint", "run.chk", "-o", "two.npz")
        assert (process.returncode, process.stderr) == (0, "")
        assert f"frames: 11{resumed}\n" in process.stdout
        assert_screened_channels(PotentialMap.load("two.npz"), slice(11))
        Path("run.chk.1").unlink()  # As if that rank had been killed before its first checkpoint.


def test_bad_input_is_reported_once(mpirun):
    process = mpirun("absent.pqr", "-o", "two.npz")
    assert (process.returncode, process.stderr) == (2, "potmap: error: absent.pqr: No such file or directory\n")


def test_ranks_with_different_files_are_refused(mpirun, tmp_path):
    write_pqr(tmp_path / "other.pqr", FRAMES[::-1], SIDES)
    process = mpirun(*RUN, "-o", "two.npz", second=["other.pqr", *RUN[1:], "-o", "two.npz"])
    assert process.returncode == 2
    assert "--no-mpi" in process.stderr


def test_a_failing_rank_ends_the_job(mpirun, tmp_path):
    sides = SIDES.copy()
    sides[8] = 0
    write_pqr(tmp_path / "run.pqr", FRAMES, sides)
    process = mpirun(*RUN, "-o", "two.npz")
    assert process.returncode == 2
    assert "potmap: error: rank 1: run.pqr: frame 8: there is no box" in process.stderr
    assert not (tmp_path / "two.npz").exists()


def test_a_launcher_without_mpi4py_is_refused(potmap, monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "2")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert "mpi4py" in potmap.refusal("map", *RUN, "-o", "out.npz")
    assert potmap.map(*RUN, "--no-mpi").num_samples == 11
