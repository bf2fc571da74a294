"""potmap map: groups, densities, planes, screening, automatic blocks and weights."""

from pathlib import Path

import numpy as np
import pytest
from command_support import CHARGES, ONE_4PI_EPS0, SMALL, direct_sum, random_frames, relative_error, write_pqr
from openmmpotmap import PotentialMap, map_trajectory, probe_trajectory

FRAMES, SIDES = random_frames(8)
WEIGHTS = np.array([0, 1e-3, 2.5, 0, 40, 1, 7, 0.5])
SMEARED = ["--range", "full", "--smearing", "2", "--spacing", "1.5", "--platform", "Reference"]
BOX = np.array([1.5, 1.7, 1.9])


@pytest.fixture(autouse=True)
def models(potmap):
    write_pqr(Path("run.pqr"), FRAMES, SIDES)
    write_pqr(Path("one.pqr"), FRAMES[:1], [BOX])


def test_groups_get_maps_of_their_own_in_any_format(potmap):
    pytest.importorskip("MDAnalysis")
    groups = ["--group", "water=resname SOL", "--group", "../Cl <b>= prop charge <= -1"]
    result = potmap.map("run.pqr", *SMALL, *groups, "--select", "name NA", "-o", "out.dx")
    for name, file, atoms in ("water", "water", [1, 1, 1, 0, 0, 0]), ("../Cl <b>", "___Cl__b_", [0, 0, 0, 0, 1, 1]):
        expected = direct_sum(result, FRAMES, SIDES, CHARGES * atoms)
        assert relative_error(result.groups[name].potential.values, expected) < 1e-9
        assert relative_error(PotentialMap.load(f"out.{file}.potential.dx").values, expected) < 1e-5
        assert f"out.{file}.potential.dx" in potmap.last.out


def test_densities_integrate_to_the_groups_count_and_charge(potmap):
    pytest.importorskip("MDAnalysis")
    group = potmap.map("one.pqr", *SMEARED, "--group", "ions=name CL", "--quantities", "charge", "number").groups[
        "ions"
    ]
    assert group.potential is None
    totals = [item.values.mean() * BOX.prod() for item in (group.number_density, group.charge_density)]
    np.testing.assert_allclose(totals, [2, -2], rtol=1e-3)


def test_a_screened_plane_average_is_that_of_a_fourier_series_and_is_reused(potmap):
    medium = ["--dielectric", "4", "--debye-length", "7"]
    result = potmap.map("one.pqr", *SMEARED, "--plane-average", "z", *medium, output="planes.npz")
    z, waves = result.origin[2] + result.spacing[2] * np.arange(13), 2 * np.pi / BOX[2] * np.arange(-20, 21)
    spectrum = 4 * np.pi * ONE_4PI_EPS0 * np.exp(-0.5 * (0.2 * waves) ** 2) / (4 * (waves**2 + 0.7**-2) * BOX.prod())
    expected = np.cos(np.multiply.outer(z[:, np.newaxis] - FRAMES[0, :, 2], waves)) @ spectrum @ CHARGES
    assert result.values.shape == (1, 1, 13)
    assert relative_error(result.values[0, 0], expected) < 1e-3
    again = potmap.map("one.pqr", *SMEARED[:4], *SMEARED[6:], *medium, "--like", "planes.npz")
    assert relative_error(again.values, result.values) < 1e-9


WEIGHT_FILES = {
    "plain": "".join(f"{weight}\n" for weight in WEIGHTS),
    "xvg": '# by gmx\n@ title "w"\n' + "".join(f" {2.0 * i}\t{weight:.3E}\n" for i, weight in enumerate(WEIGHTS)),
    "colvar": "#! FIELDS time weight cv\n" + "".join(f"{-i} {weight} 0.3\n" for i, weight in enumerate(WEIGHTS)),
    "csv": "\ufeffframe,weight\r\n" + "".join(f"{i},{weight}\r\n" for i, weight in enumerate(WEIGHTS)) + ",\r\n",
}


@pytest.mark.parametrize("kind", [*WEIGHT_FILES, "npy"])
def test_weights_give_a_weighted_mean_on_the_unweighted_grid(potmap, kind):
    write_pqr(Path("open.pqr"), FRAMES)
    np.save("w.npy", WEIGHTS) if kind == "npy" else Path(f"w.{kind}").write_bytes(WEIGHT_FILES[kind].encode())
    result = potmap.map("open.pqr", *SMALL, "--weights", f"w.{kind}")
    expected = np.average([direct_sum(result, [frame]) for frame in FRAMES], 0, WEIGHTS)
    assert relative_error(result.values, expected) < 1e-9
    assert result.effective_samples == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum())
    assert (result.num_samples, result.num_skipped, potmap.last.err) == (6, 0, "")
    assert np.array_equal(result.origin, potmap.map("open.pqr", *SMALL).origin)


def test_weights_are_for_the_frames_stored_or_those_used_and_serve_probes_too():
    options = {"charges": CHARGES, "platform": "Reference", "start": 2, "step": 2}
    stored, used = (
        map_trajectory(FRAMES, **options, cutoff=0.6, spacing=0.2, weights=w) for w in (WEIGHTS, [2.5, 40, 7])
    )
    assert np.array_equal(stored.values, used.values)
    point = np.array([3.0, 3, 3])
    potentials = ONE_4PI_EPS0 * (CHARGES / np.linalg.norm(FRAMES - point, axis=2)).sum(axis=1)
    readings = probe_trajectory(FRAMES, **options, points=[point], weights=WEIGHTS)
    assert readings.mean.potential[0] == pytest.approx(np.average(potentials[2::2], weights=WEIGHTS[2::2]))


def test_automatic_blocks_are_kept_and_give_an_error_map(potmap):
    result = potmap.map("run.pqr", *SMALL, "--samples-per-block", "auto", "--max-blocks", "6", "--error-map", "e.npz")
    late = result.without_start(0.5)
    assert relative_error(late.values, direct_sum(result, FRAMES[4:], SIDES[4:])) < 1e-4
    assert result.blocks.num_blocks == 4
    assert np.array_equal(PotentialMap.load("e.npz").values, result.standard_error)


REFUSED = {
    "--group water": "--group: expected NAME=SEL, not 'water'",
    "--group =all": "--group: expected NAME=SEL",
    "--group a=all --group a=all": "the name 'a' is given twice",
    "--group setRange=all --quantities number": 'group "setRange", needs a smearing above 0; give --smearing',
    "--group a=all --quantities mass": "--quantities must be any of potential, charge, number",
    "--quantities charge": "--quantities needs --group",
    "--debye-length 8": "a Debye length needs --range full",
    "--dielectric -1": "--dielectric or --debye-length: the dielectric constant must be positive",
    "--plane-average z --boundary open": "--plane-average needs a periodic boundary",
    "--plane-average z --align all": "--align and --plane-average exclude each other",
    "--samples-per-block many": "nor auto",
    "--samples-per-block 2 --max-blocks 8": "--max-blocks needs --samples-per-block auto",
    "--samples-per-block auto --max-blocks 7": "--max-blocks: the number of blocks must be even",
    "--samples-per-block auto --stop 1 --error-map e.dx": "two blocks of 1 frame, and there are 1",
    "--weights absent.txt": "absent.txt: No such file",
}


@pytest.mark.parametrize("arguments", REFUSED)
def test_a_refusal_names_the_option(potmap, arguments):
    pytest.importorskip("MDAnalysis")
    refusal = potmap("map", "run.pqr", *SMALL, "-o", "out.dx", *arguments.split())
    assert refusal.code == 2 and REFUSED[arguments] in refusal.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1\n" * 7, "there are 7 weights; give one for each of the 8 frames, or for each of the 4 used"),
        ("1\n1\n-3.5\n1\n", "the weight of frame 4 is -3.5"),
        ("nan\n1\n1\n1\n", "the weight of frame 0 is nan"),
        ("0\n1\n" * 4, "every frame used has a weight of 0"),
        ("0,5\n1,5\n2,5\n3,5\n", "line 1: the comma in '0,5' is ambiguous"),
        ("#! FIELDS time cv bias\n" + "0.0 1.0 2.0\n" * 4, "of its columns, none is headed as weights"),
        ("1\n1\nn/a\n1\n1\n", "line 3: 'n/a' is not"),
        ("0.5 0\n0.9 1\n0.1 2\n0.7 3\n", "line 3: its times or frames do not rise"),
    ],
)
def test_unusable_weights_are_refused(potmap, text, words):
    Path("w.txt").write_text(text)
    assert f"w.txt: {words}" in potmap.refusal("map", "run.pqr", "--step", "2", "--weights", "w.txt", "-o", "out.dx")
