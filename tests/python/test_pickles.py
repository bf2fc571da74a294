"""Whatever a release could pickle still opens, and new pickles name nothing of the package's inside."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import openmm
import pytest
import stored_objects
from numpy.testing import assert_allclose
from openmmpotmap import PotentialMap, ProbeReadings, registry
from study_support import sample

DATA = Path(__file__).parents[1] / "data"
STUDIES = ["surface", "membrane", "field"]


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("objects"))
        return stored_objects.everything()


@pytest.fixture(params=["version2-everything", "version3-everything"])
def old(request):
    return pickle.loads((DATA / "pickles" / f"{request.param}.pickle").read_bytes())


def assert_same(found, expected):
    for one, other in zip(found.channels(), expected.channels(), strict=True):
        assert_allclose(one.values, other.values, atol=1e-3 * np.abs(other.values).max())
        assert (one.num_samples, one.settings, one.metadata) == (other.num_samples, other.settings, other.metadata)
        assert one.blocks.num_blocks == other.blocks.num_blocks


@pytest.mark.parametrize("name", STUDIES)
def test_a_stored_study_goes_on(old, new, name):
    force, *system = stored_objects.studies()[name]
    assert_same(old[name]["result"], new[name]["result"])
    assert registry.name_of(old[name]["result"]) == name
    for sampler in old[name]["force"], force:
        copy, context = sample(sampler, *system[:2], [])
        copy.loadCheckpoint(context, old[name]["checkpoint"])
        result = stored_objects.result_of(copy, context)
        assert_same(result, new[name]["result"])
        assert registry.name_of(result) == name


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("is_stored", [False, True])
def test_metadata_is_the_users_own_and_leaves_the_study(name, is_stored):
    force, *system = stored_objects.studies()[name]
    if is_stored:
        text = (DATA / "studies" / f"{name}-force-v1.xml").read_text()
        force, other = (type(force).cast(openmm.XmlSerializer.deserialize(text)) for _ in range(2))
        assert other.getMetadata() == ""
    force.setMetadata('{"study": "replica 1"}')
    result = stored_objects.result_of(*sample(force, *system))
    assert (result.metadata, registry.name_of(result)) == ('{"study": "replica 1"}', name)


def test_stored_results_are_whole(old, new, tmp_path):
    readings = old["field"]["result"]
    assert readings.report(tmp_path).answers == new["page"].answers
    assert new["page"].numbers[0].value == pytest.approx(-40, abs=0.5)
    assert "ALA 2 C→O: −40 ± 8 MV/cm\nVerdict: Not converged." in str(old["page"])
    assert_allclose(readings.standard_error.field, new["field"]["result"].standard_error.field, rtol=1e-3)
    assert_allclose(old["reading"].field, new["reading"].field, rtol=1e-4)
    assert_same(old["fixed"], new["fixed"])
    assert_same(old["group"].potential, new["group"].potential)
    assert_allclose(old["points"].coordinates()[2], new["points"].coordinates()[2])
    assert_allclose(old["pqr"].positions, new["pqr"].positions)
    assert (old["grid"].nz, old["timings"].total > 0, str(old["verdict"])) == (4, True, str(new["verdict"]))
    assert (old["probe"], old["options"]) == (new["probe"], new["options"])


def test_stored_reporters_report(old, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulation = stored_objects.simulation()
    simulation.reporters += old["reporters"]
    simulation.step(8)
    assert PotentialMap.load("map.dx").num_samples == ProbeReadings.load("a.npz").num_samples == 4
    assert "units=V" in Path("map.dx").read_text() and len(Path("a.csv").read_text().splitlines()) == 1 + 4 * 2


def test_a_reporter_of_version_1_opens_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)._generations.path(4))"
    stored = (DATA / "pickles" / "version1-reporter.pickle").read_bytes()
    process = subprocess.run([sys.executable, "-c", code], input=stored, capture_output=True, check=True)
    assert process.stdout == b"map.dx.checkpoints/step-000000000004.zip\n"


def test_results_and_reporters_pickle_as_records(new):
    pickled = pickle.dumps([new["fixed"], *new["reporters"], *(new[name]["result"] for name in STUDIES)])
    named = {text for _, text, _ in pickletools.genops(pickled) if str(text).startswith("openmmpotmap")}
    assert named == {type(item).__module__ for item in (new["fixed"], new["field"]["result"], *new["reporters"])}
