"""Groups, densities and plane averages as results: their sums, files, labels and commands."""

import csv
import functools
import os
import warnings
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import openmm
import pytest
from gas import ANIONS, CATIONS, EVERYTHING, IONS, SIDES, Gas, jumping_frames
from numpy.testing import assert_allclose, assert_array_equal
from openmm import app
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapReporter, PotentialMapWarning

pytestmark = pytest.mark.filterwarnings("error::openmmpotmap.PotentialMapWarning")

FRAMES = jumping_frames(0, 96)
NAMES = [
    "=SUM(A1)",
    'Na+, "bound"; units=V',
    "two\nlines\r",
    "../up/and\\down",
    r"$\alpha$ <b>&",
    "_Å β 水 ",
    "Ca",
    "CA",
]


@functools.cache
def gas():
    return Gas(groups=IONS)


@functools.cache
def run(start=0, stop=48):
    return gas().map(FRAMES[start:stop])


def read_table(path):
    with open(path, newline="", encoding="utf-8") as file:
        titles, *rows = csv.reader(file)
    return titles, np.array(rows, dtype=float).T


def test_parts_of_one_run_are_not_independent(tmp_path):
    result = run()
    cations, anions = (result.groups[name].potential for name in IONS)
    anions.save(tmp_path / "anions.npz")
    for total in cations + anions, sum([cations, PotentialMap.load(tmp_path / "anions.npz")]):
        assert_allclose(total.values, result.values, atol=1e-3)
        assert_allclose(total.standard_error, result.standard_error, rtol=1e-3)
    assert_allclose((result - anions).standard_error, cations.standard_error, rtol=1e-3)
    assert_allclose((result + 2 * result - result / 2).standard_error, 2.5 * result.standard_error, rtol=1e-5)
    assert not (result - result).standard_error.any()


def test_errors_of_other_runs_add_in_quadrature_and_keep_their_groups(tmp_path):
    first, second = run(), run(48, 96)
    (first - second).save(tmp_path / "difference.npz")
    difference = PotentialMap.load(tmp_path / "difference.npz")
    for found, one, other in zip(difference.channels(), first.channels(), second.channels(), strict=True):
        assert_allclose(found.standard_error, np.hypot(one.standard_error, other.standard_error), rtol=1e-6)
    assert_allclose((difference + second).standard_error, first.standard_error, rtol=1e-5)


def test_parts_with_fixed_blocks_and_overlapping_runs_get_a_labelled_bound():
    result = Gas(groups=IONS, setSamplesPerBlock=4).map(FRAMES)
    rest = result - result.groups["anions"].potential
    assert rest.errors_are_bounds and (rest.standard_error >= result.groups["cations"].potential.standard_error).all()
    assert (run() + run(0, 96)).errors_are_bounds and not (run() + run(48, 96)).errors_are_bounds


def test_what_cannot_be_added():
    cations = run().groups["cations"]
    with pytest.raises(ValueError, match="one is a potential and the other a number density"):
        cations.potential + cations.number_density
    with pytest.raises(TypeError):
        run() + 1
    with pytest.raises(ValueError, match="finite"):
        run() * np.inf
    with pytest.raises(ValueError, match="only a potential has an electric field"):
        cations.charge_density.electric_field()


def test_groups_merge_like_the_map():
    merged = PotentialMap.merge([run(), run(48, 96)])
    for found, expected in zip(merged.channels(), run(0, 96).channels(), strict=True):
        assert (found.group, found.quantity, found.num_samples) == (expected.group, expected.quantity, 96)
        assert_allclose(found.values, expected.values, atol=1e-5 * np.abs(expected.values).max())
    with pytest.raises(ValueError, match="particles of the group 'anions'"):
        PotentialMap.merge([run(), Gas(groups={"anions": (CATIONS,)}).map(FRAMES[48:50])])
    with pytest.warns(PotentialMapWarning, match="lacks what only some maps hold.*'cations'"):
        merged = PotentialMap.merge([run(), Gas(groups={"anions": (ANIONS,)}).map(FRAMES[48:50])])
    assert list(merged.groups) == ["anions"]


def test_a_groups_potential_merges_with_a_map_of_those_sources():
    with pytest.warns(PotentialMapWarning, match="net charge"):
        alone = Gas(setSourceParticles=ANIONS).map(FRAMES[48:])
    merged = PotentialMap.merge([run().groups["anions"].potential, alone])
    expected = run(0, 96).groups["anions"].potential.values
    assert_allclose(merged.values, expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("extension", [".dx", ".dx.gz", ".mrc", ".cube", ".npz"])
def test_every_quantity_survives_every_format(tmp_path, extension):
    for item in run().channels():
        item.save(tmp_path / f"map{extension}", "mV")
        loaded = PotentialMap.load(tmp_path / f"map{extension}")
        assert (loaded.quantity, loaded.group, loaded.settings) == (item.quantity, item.group, item.settings)
        assert_allclose(loaded.values, item.values, rtol=1e-6)


def test_another_reader_finds_the_count_in_a_density(tmp_path):
    library = pytest.importorskip("gridData")
    paths = run().save_groups(tmp_path / "map.dx")
    assert [os.path.basename(path) for path in paths[1:3]] == [
        "map.cations.charge_density.dx",
        "map.cations.number_density.dx",
    ]
    for grid in map(library.Grid, paths[1:3]):
        assert grid.grid.sum() * grid.delta.prod() == pytest.approx(len(CATIONS), rel=0.01)
    run().save_groups(tmp_path / "map.dx", "M")
    assert library.Grid(paths[2]).grid.mean() == pytest.approx(len(CATIONS) / SIDES.prod() / 0.602214, rel=0.01)


@pytest.mark.parametrize(
    ("options", "title", "size"),
    [
        ("--units V", "potential of cations (V)", 96.485332),
        ("--quantity charge", "charge density of cations (e/A^3)", 1000),
        ("--quantity number --units M", "number density of cations (M)", 0.602214076),
    ],
)
def test_a_profile_has_its_label_and_unit(potmap, options, title, size):
    run().save("run.npz")
    assert potmap("profile", "run.npz", "--group", "cations", *options.split(), "-o", "profile.csv").code == 0
    titles, (_, means, errors) = read_table("profile.csv")
    item = getattr(run().groups["cations"], title.split(" of ")[0].replace(" ", "_"))
    assert titles == ["z (A)", title, f"standard error {title.split()[-1]}"]
    assert_allclose([means * size, errors * size], [item.profile()[1], item.profile_error()], rtol=1e-6)


def test_the_reporter_writes_the_groups_beside_a_file_that_cannot_hold_them(tmp_path):
    system = Gas(groups=IONS, setSampleInterval=1).system
    platform = openmm.Platform.getPlatform("CPU")
    simulation = app.Simulation(app.Topology(), system, openmm.VerletIntegrator(0.001), platform)
    simulation.context.setPositions(FRAMES[0])
    simulation.reporters.append(PotentialMapReporter(tmp_path / "map.dx", 2))
    simulation.step(2)
    assert PotentialMap.load(tmp_path / "map.cations.number_density.dx").num_samples == 2


def test_names_stay_text(tmp_path):
    result = Gas(groups={name: ([index], EVERYTHING) for index, name in enumerate(NAMES)}).map(FRAMES[:2])
    (folder := tmp_path / "maps").mkdir()
    for extension in ".dx", ".mrc", ".cube":
        paths = result.save_groups(folder / f"map{extension}")
        assert len({path.casefold() for path in paths}) == 3 * len(NAMES)
        assert {os.path.dirname(path) for path in paths} == {str(folder)}
        assert [PotentialMap.load(path).group for path in paths[::3]] == NAMES
    result.save(tmp_path / "map.npz")
    assert list(PotentialMap.load(tmp_path / "map.npz").groups) == NAMES
    for name in NAMES:
        result.groups[name].potential.save_profile(tmp_path / "profile.csv", units="V")
        assert read_table(tmp_path / "profile.csv")[0][1] == f"potential of {name} (V)"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result.groups[NAMES[4]].number_density.plot(tmp_path / "slice.svg")
    assert f"Number density of {NAMES[4]} (1/Å³)" in ElementTree.parse(tmp_path / "slice.svg").getroot().itertext()


@pytest.mark.parametrize("axis", "xz")
def test_a_plane_average_is_a_profile(potmap, axis):
    counts = {"x": (5, 1, 1), "z": (1, 1, 12)}[axis]
    planes = Gas(groups=IONS, setPlaneAverage=axis, setGridSize=counts).map(FRAMES[:48])
    expected = run().profile(axis)[1]
    assert_allclose(planes.profile(axis)[1], expected, atol=0.03 * np.abs(expected).max())
    assert_allclose(planes.profile_error(axis), run().profile_error(axis), rtol=0.05)
    assert not np.delete(planes.electric_field(), "xyz".index(axis), axis=-1).any()
    assert planes.plot("planes.png").get_xlabel() == f"{axis} (Å)"
    for name in "planes.npz", "planes.dx":
        planes.save(name)
        assert potmap("profile", name).out.startswith(f"{axis} (A),")
        assert f"only plane means along {axis}" in potmap.refusal("profile", name, "--axis", "y")


def test_a_plane_average_on_a_fixed_grid_holds_anywhere_in_its_planes():
    fixed = {"setGrid": ((0, 0, 0), 0.4, 1, 1, 7), "setGridSize": None, "setGridCenter": None}
    planes = Gas(setPlaneAverage="z", **fixed).map(FRAMES[:4])
    means = planes.values[0, 0]
    assert planes.values_at([9, -3, 0.8]) == pytest.approx(means[2])
    expected = [2, 0, (means[1] - means[3]) / 0.8 + 5]
    driven = planes.with_applied_field((2, 0, 5))
    assert_allclose([driven.electric_field([9, -3, 0.8]), driven.electric_field()[0, 0, 2]], [expected] * 2)
    assert_array_equal(driven.electric_field_error([9, -3, 0.8]) > 0, [False, False, True])


@pytest.mark.parametrize("command", ["profile", "plot --profile z -o out.png"])
def test_volts_from_a_short_range_map_are_warned_of(potmap, command):
    Gas(groups=IONS, setRange=CutoffPotentialMap.ShortRange).map(FRAMES[:2]).save("short.npz")
    run().save("full.npz")

    def warns(*arguments):
        warnings.simplefilter("always")
        outcome = potmap(*command.split(), *arguments)
        assert outcome.code == 0
        return "warning: this map is short-range" in outcome.err

    assert warns("short.npz", "--units", "mV")
    assert not warns("short.npz") and not warns("full.npz", "--units", "V")
    assert not warns("short.npz", "--units", "V", "--group", "cations", "--quantity", "charge")


def test_merge_writes_the_groups_or_one_of_them(potmap):
    run().save("a.npz")
    run(48, 96).save("b.npz")
    expected = run(0, 96).groups["cations"].number_density.values
    assert "mean.cations.number_density.mrc" in potmap("merge", "a.npz", "b.npz", "-o", "mean.mrc").out
    options = "--group", "cations", "--quantity", "number", "--units", "M"
    assert " M, the number density of 'cations'" in potmap("merge", "a.npz", "b.npz", *options, "-o", "one.dx").out
    for name in "mean.cations.number_density.mrc", "one.dx":
        assert_allclose(PotentialMap.load(name).values, expected, rtol=1e-4)
    assert "it has 'cations', 'anions'" in potmap.refusal("merge", "a.npz", "--group", "water", "-o", "no.dx")
    assert "unknown unit 'M'" in potmap.refusal("merge", "a.npz", "--units", "M", "-o", "no.dx")


def test_diff_writes_the_difference_and_its_significant_part(potmap):
    changed = FRAMES[48:].copy()
    changed[:, :6:2] = 0
    mutant = gas().map(changed)
    mutant.save("mutant.npz")
    run().save("wild.npz")
    outcome = potmap("diff", "mutant.npz", "wild.npz", "-o", "change.dx", "--error-map", "errors.dx")
    difference = mutant - run()
    found = difference.significant()
    assert outcome.code == 0 and f"{found.sum()} of 360 points are significant" in outcome.out and found.any()
    assert_allclose(PotentialMap.load("change.dx").values, difference.values, rtol=1e-6)
    assert_allclose(PotentialMap.load("errors.dx").values, difference.standard_error, rtol=1e-6)
    assert_array_equal(PotentialMap.load("change.significant.dx").values != 0, found)
    assert "two purposes" in potmap.refusal("diff", "mutant.npz", "wild.npz", "-o", "wild.npz")
    mutant.save("mutant.dx")
    refusal = potmap.refusal("diff", "mutant.dx", "wild.npz", "-o", "a.dx", "--significant", "b.dx")
    assert "--samples-per-block auto" in refusal


def test_info_says_what_a_file_holds_and_whether_it_has_converged(potmap):
    run().save("run.npz")
    text = potmap("info", "run.npz").out
    for words in "5 x 6 x 12 points", "'cations', 12 particles: potential, charge density", "More sampling is needed":
        assert words in text
    assert "Converged" in potmap("info", "run.npz", "--profile", "z", "--units", "V", "--target", "5").out
    assert "frames: 24" in potmap("info", "run.npz", "--drop-start", "50%").out
    run().groups["cations"].number_density.save("cations.cube")
    text = potmap("info", "cations.cube").out
    assert "1/A^3, the number density of 'cations'" in text and "cannot be judged" in text and "full" not in text


def test_diff_marks_no_points_of_runs_that_are_too_short_unless_it_must(potmap):
    for name, seed in ("a.npz", 1), ("b.npz", 2):
        Gas().map(jumping_frames(seed, 4)).save(name)
    with warnings.catch_warnings(action="default"):
        assert "too short" in potmap("diff", "a.npz", "b.npz", "-o", "out.dx").err
        assert Path("out.dx").exists() and not Path("out.significant.dx").exists()
        assert "--insist" in potmap.refusal("diff", "a.npz", "b.npz", "-o", "out.dx", "--significant", "s.dx")
        assert potmap("diff", "a.npz", "b.npz", "-o", "out.dx", "--insist").code == 0
    assert Path("out.significant.dx").exists()


def test_a_zeroed_profile_of_fixed_blocks_has_a_labelled_bound_that_holds(potmap):
    frames = jumping_frames(3, 64)
    Gas(setSamplesPerBlock=2).map(frames).save("fixed.npz")
    outcome = potmap("profile", "fixed.npz", "--zero", "z=-1:1", "--units", "kJ/mol/e")
    title, *rows = outcome.out.splitlines()
    single = Gas(setSamplesPerBlock=0)
    blocks = [single.map(pair).zeroed(z=(-0.1, 0.1)).profile("z")[1] for pair in np.split(frames, 32)]
    true = np.std(blocks, axis=0, ddof=1) / np.sqrt(32)
    assert "standard error at most" in title and (np.loadtxt(rows, delimiter=",")[:, 2] >= true).all()
