"""Pictures, viewer scripts, and the commands `potmap plot` and `potmap profile`."""

import shutil
import subprocess

import numpy as np
import pytest
from made_up_maps import from_blocks, tabulate, tabulate_cell
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose
from openmmpotmap import PotentialMap
from openmmpotmap.cli import main

GLYCINES = "".join(
    f"ATOM  {4 * residue + index + 1:5d}  {name:<3} GLY A{residue + 1:4d}    "
    f"{3.6 * residue + x:8.3f}{y:8.3f}{0:8.3f}  1.00  0.00           {name[0]}\n"
    for residue in range(3)
    for index, (name, x, y) in enumerate([("N", 0, 0), ("CA", 1.2, 0.8), ("C", 2.4, 0), ("O", 2.4, -1.2)])
)


@pytest.fixture
def noisy(tmp_path, monkeypatch):
    """A map with errors, saved as map.npz in the current folder."""
    monkeypatch.chdir(tmp_path)
    source = from_blocks(np.random.default_rng(0).normal(size=(12, 7, 6, 5)))
    source.save("map.npz")
    return source


@pytest.mark.parametrize("axis", range(3))
def test_slice_shows_each_value_in_its_place(tmp_path, axis):
    source = tabulate(lambda points: points @ [1, 10, 100])
    point = source.origin + source.spacing * (3, 7, 2)
    ax = source.plot(tmp_path / "slice.png", axis, point[axis], units="kcal/mol/e")
    pixel = ax.transData.transform(np.delete(10 * point, axis))
    shown = ax.images[0].get_cursor_data(MouseEvent("motion_notify_event", ax.figure.canvas, *pixel))
    assert shown == pytest.approx(source.values[3, 7, 2] / 4.184)
    assert [ax.get_xlabel(), ax.get_ylabel()] == [f"{letter} (Å)" for letter in "xyz" if letter != "xyz"[axis]]
    assert (tmp_path / "slice.png").read_bytes().startswith(b"\x89PNG")


def test_scale_is_centred_and_ignores_spikes(tmp_path):
    source = tabulate_cell(lambda points: 1 + np.sin(points[..., 0]))
    source.values[5, 5, :] = 1e6
    image = source.plot(tmp_path / "slice.svg", units="kJ/mol/e").images[0]
    assert image.get_clim() == pytest.approx((-2, 2), abs=0.01)
    assert image.colorbar.ax.get_ylabel() == "Potential (kJ/mol/e)"


def test_profile_has_its_band(noisy):
    ax = noisy.plot_profile("profile.pdf", "y", units="kJ/mol/e")
    positions, means = noisy.profile("y")
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([10 * positions, means]))
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        (means + 2 * noisy.profile_error("y")).max()
    )


def test_profile_command(noisy, capsys):
    assert (
        main(["profile", "map.npz", "--axis", "x", "--units", "mV", "--zero", "x=1:2", "--field", "2", "0", "0"]) == 0
    )
    output = capsys.readouterr()
    assert output.out.startswith("x (A),short-range potential (mV),standard error at most (mV)\n")
    assert "60 samples, 12 blocks" in output.err
    x, potential, error = np.loadtxt(output.out.splitlines()[1:], delimiter=",").T
    expected = noisy.values.mean(axis=(1, 2)) / 0.096485332 - 2 * x
    assert_allclose(x, np.arange(1, 8))
    assert_allclose(potential, expected - expected[:2].mean(), atol=1e-6)
    assert_allclose(error, noisy.zeroed(x=(0.1, 0.2)).profile_error("x") / 0.096485332)


def test_radial_profile_of_a_difference(noisy):
    other = from_blocks(np.ones((3, 7, 6, 5)))
    other.save("other.npz")
    options = ["--axis", "r", "--center", "4", "0", "5", "--radius", "2", "--units", "kJ/mol/e", "-o", "out.csv"]
    assert main(["profile", "map.npz", "--minus", "other.npz", *options]) == 0
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert_allclose(table[0], [0, noisy.values[3, 2, 2] - 1, noisy.standard_error[3, 2, 2]], atol=1e-8)
    assert len(table) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--slice y --position 1.5", "y = 1.5 Å"),
        ("--errors", "Standard error, short-range potential (kT/e at 300 K)"),
        ("--profile z --radius 2", "upper bound"),
    ],
)
def test_plot_command(noisy, tmp_path, options, words):
    assert main(["plot", "map.npz", "-o", "out.svg", *options.split()]) == 0
    assert words in (tmp_path / "out.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("plot absent.dx -o out.png", "absent.dx: No such file"),
        ("plot map.npz", "nothing to write"),
        ("plot map.npz -o out.dx", "unknown extension"),
        ("plot map.npz -o out.png --position 99", "outside the map"),
        ("plot map.npz -o out.png --limit 0", "limit"),
        ("plot map.npz -o out.png --radius 1", "need --profile"),
        ("plot map.npz --viewer-scripts view", "--structure"),
        ("plot map.npz --viewer-scripts view --structure absent.pdb", "absent.pdb: No such file"),
        ("profile map.npz -o map.npz", "unknown extension"),
        ("profile map.npz --units volts", "unknown unit"),
        ("profile map.npz --zero z=1", "z=-5:5"),
    ],
)
def test_bad_commands(noisy, tmp_path, capsys, command, cause):
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["map.npz"]


@pytest.fixture
def scripts(tmp_path):
    """Scripts for a peptide along x, in a potential that is negative at its start and positive at its end."""
    source = tabulate(lambda points: 50 * (points[..., 0] - 0.5), (-1, -1, -1), (0.1, 0.1, 0.1), (31, 21, 21))
    source.save(tmp_path / "map.npz")
    (tmp_path / "my peptide.pdb").write_text(GLYCINES + "END\n")
    options = ["--viewer-scripts", str(tmp_path / "view"), "--structure", str(tmp_path / "my peptide.pdb")]
    assert main(["plot", str(tmp_path / "map.npz"), *options]) == 0
    assert_allclose(PotentialMap.load(tmp_path / "view" / "surface.dx").values, source.values, atol=1e-4)
    return tmp_path / "view"


def test_scripts_name_their_inputs(scripts):
    assert (scripts / "surface.pdb").read_text("utf-8").startswith(GLYCINES)
    for extension in ("pml", "tcl", "cxc"):
        script = (scripts / f"surface.{extension}").read_text("utf-8")
        assert all(words in script for words in (" surface.pdb", " surface.dx", "+5 kT/e at 300 K"))


@pytest.mark.parametrize(
    ("viewer", "script", "ending", "options"),
    [
        ("pymol", "surface.pml", "reset\npng shot.png, 200, 200, ray=1\n", ["-cq"]),
        ("vmd", "surface.tcl", "render TachyonInternal shot.tga\nquit\n", ["-dispdev", "text", "-e"]),
    ],
)
def test_viewer_colours_the_surface(scripts, viewer, script, ending, options):
    from PIL import Image

    if shutil.which(viewer) is None:
        pytest.skip(f"{viewer} is not on the PATH")
    with open(scripts / script, "a") as file:
        file.write(ending)
    subprocess.run([viewer, *options, script], cwd=scripts, input=b"", check=True, timeout=120)
    with Image.open(next(scripts.glob("shot.*"))) as image:
        pixels = np.asarray(image.convert("RGB"), dtype=int)
    redness = pixels[..., 0] - pixels[..., 2]
    red, blue = np.nonzero(redness > 80)[1], np.nonzero(redness < -80)[1]
    assert min(len(red), len(blue)) > 100
    assert red.max() < blue.min()
