"""A job that starts again from nothing keeps what the earlier run wrote."""

from pathlib import Path

import pytest
import stored_objects
from command_support import SMALL, random_frames, write_pqr
from openmmpotmap import (
    CutoffPotentialMap,
    FieldProbesReporter,
    PotentialMap,
    PotentialMapReporter,
    PotentialMapWarning,
)
from openmmpotmap._files import back_up

pytestmark = pytest.mark.filterwarnings("ignore:.*net charge")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def run(make_reporter, steps, start=0):
    simulation = stored_objects.simulation()
    CutoffPotentialMap.cast(simulation.system.getForce(1)).addGroup("a/b", [0])
    simulation.context.reinitialize(preserveState=True)
    simulation.context.setStepCount(start)
    simulation.reporters.append(make_reporter())
    simulation.step(steps)
    return simulation


REPORTERS = {
    "map.dx": lambda: PotentialMapReporter("map.dx", 4),
    "map.npz": lambda: PotentialMapReporter("map.npz", 4, checkpointFolder="."),
    "a.csv": lambda: FieldProbesReporter("a.csv", 4, readingsFile="a.npz", stream=True),
}


@pytest.mark.parametrize("start", [0, 100])
@pytest.mark.parametrize("name", REPORTERS)
def test_a_reporter_moves_the_earlier_runs_files_aside(name, start):
    run(REPORTERS[name], 40, start)
    first = contents(".")
    for number in 1, 2:
        with pytest.warns(PotentialMapWarning, match=f"moved to .*{name}.backup-{number}$"):
            run(REPORTERS[name], 16, start)
    assert contents(f"{name}.backup-1") == first and len(first) >= 3
    assert contents(f"{name}.backup-2")[name] == Path(name).read_bytes() != first[name]


@pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")
def test_nothing_is_moved_for_a_run_without_samples_or_a_new_reporter_of_the_same_run():
    run(REPORTERS["map.dx"], 1)
    simulation = run(REPORTERS["map.dx"], 8)
    simulation.reporters = [REPORTERS["map.dx"]()]
    simulation.step(4)
    assert PotentialMap.load("map.dx").num_samples == 6 and not list(Path().glob("*backup*"))


def test_a_new_reporter_goes_on_with_a_streamed_series():
    simulation = run(REPORTERS["a.csv"], 10)
    simulation.reporters = [REPORTERS["a.csv"]()]
    with pytest.warns(PotentialMapWarning, match="moved to"):
        simulation.step(2)
    assert len(Path("a.csv").read_text().splitlines()) == 1 + 6 * 2


def test_files_of_one_name_in_several_folders_are_all_kept():
    for name in "ab":
        Path(name).mkdir()
        Path(name, "map.dx").write_text(name)
    with pytest.warns(PotentialMapWarning):
        back_up([Path("a/map.dx"), Path("a/../b/map.dx")], Path("a/backup"))
    assert contents("a/backup-1") == {"a/map.dx": b"a", "b/map.dx": b"b"}


@pytest.mark.parametrize(
    ("command", "backup"),
    [
        (["map", *SMALL, "--group", "ions=name CL", "-o", "out/map.dx", "-o", "out/map.npz"], "out/map.dx.backup-1"),
        (["field", "--bond", "index 0", "index 1", "-o", "out"], "out/backup-1"),
    ],
    ids=["map", "study"],
)
def test_a_command_whose_checkpoint_is_gone_moves_its_outputs_aside(potmap, command, backup):
    Path("out").mkdir()
    command = [command[0], write_pqr(Path("run.pqr"), random_frames(4)[0]), *command[1:], "--checkpoint", "state"]
    assert potmap(*command, "--stop", 3).code == 0
    assert "moved" not in potmap(*command).err
    first = contents("out")
    Path("out/notes.txt").write_text("mine")
    Path("state").unlink()
    assert f"moved to {backup}" in potmap(*command, "--stop", 1).err
    assert contents(backup) == first and set(first) < set(contents("out")) and Path("out/notes.txt").exists()
