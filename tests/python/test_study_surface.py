"""The surface study, during a run and from files, and its page in a browser."""

import copy
import json
import pickle
import subprocess
import sys

import browser
import deposits
import numpy as np
import openmm
import pytest
from openmm import app
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning, map_trajectory, read_pqr, study_surface
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.studies.surface import SurfaceStudy
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis
from scipy.ndimage import laplace
from scipy.spatial import KDTree
from scipy.special import erfc
from solved_support import amoeba_water
from study_support import KT, WATER, K, build, ion, page_text, peptide, read_table, sample, write_pqr
from waterbox import relative_l2

FILES = {"report.html", "surface.npz", "potential.dx", "structure.pdb", "residues.csv", "surface.png"}
FILES |= {"surface.pml", "surface.tcl", "surface.cxc", "summary.json", "structure.pqr", "patches.csv"}
ODD_NAMES = ("<b>$^$", "=1+1", "</script>", "<img/src=x>")


def assert_is_screened(folder, charges, length=0.788):
    """The map in the folder, at its own points, is that of Gaussian charges at the drawn atoms in salt water."""
    result, positions = PotentialMap.load(folder / "potential.dx"), drawn_positions(folder)
    points = np.stack(np.meshgrid(*result.coordinates(), indexing="ij"), axis=-1)
    r = np.linalg.norm(points[..., None, :] - positions, axis=-1) + 1e-9
    inner, outer = (np.exp(s * r / length) * erfc((0.01 / length + s * r) / (0.1 * np.sqrt(2))) for s in (-1, 1))
    expected = K / 78.5 * np.exp(0.005 / length**2) * (charges * (inner - outer) / (2 * r)).sum(axis=-1)
    assert np.abs(result.values - expected).max() < 0.01 * np.abs(expected).max()


def solvated(count):
    """The peptide, turned and moved in each frame, among point-like waters that keep out of its way."""
    from scipy.spatial.transform import Rotation

    random, side = np.random.default_rng(0), 3.2
    residues, solute = peptide()
    topology, charges = build([*residues, *[WATER] * 300, ion("NA", "Na", 1), ion("CL", "Cl", -1)], (side,) * 3)
    frames = []
    for turn in Rotation.random(count, rng=random):
        moved = turn.apply(solute - solute.mean(axis=0)) + side / 2
        sites = random.uniform(0, side, (400, 3))
        sites = sites[np.linalg.norm(sites[:, None] - moved, axis=-1).min(axis=1) > 0.3]
        frame = np.concatenate([moved, np.repeat(sites[:300], 3, axis=0), sites[[300, 300]]])
        frames.append((frame + random.uniform(0, side, 3)) % side)
    return topology, charges, frames


@pytest.fixture(scope="module")
def run():
    topology, charges, frames = solvated(12)
    force, context = sample(CutoffPotentialMap.forSurface(topology, frames[0]), topology, charges, frames)
    return pickle.loads(pickle.dumps(force.getMap(context))), charges[:20]


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    residues, positions = peptide(ODD_NAMES)
    topology, charges = build(residues)
    force, context = sample(CutoffPotentialMap.forSurface(topology, positions), topology, charges, [positions])
    force.getMap(context).report(folder := tmp_path_factory.mktemp("report"))
    return folder


def drawn_positions(folder):
    return app.PDBFile(str(folder / "structure.pdb")).getPositions(True)._value


def solved_alone(positions, charges, like):
    """The peptide's Poisson–Boltzmann potential on the grid of a map."""
    radii = Atoms.from_topology(build(peptide()[0])[0]).radii
    return map_trajectory(positions[None], charges=charges, radii=radii, poisson_boltzmann=True, like=like).values


def test_a_short_run_shows_the_poisson_boltzmann_potential_of_the_whole_molecule(run, tmp_path):
    result, charges = run
    report = result.report(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == FILES
    assert "nonlinear Poisson–Boltzmann" in report.introduction and "A longer run adds" in report.introduction
    assert "150 mM salt" in report.methods and "radii of Bondi" in report.methods
    shown = PotentialMap.load(tmp_path / "potential.dx")
    is_outside = KDTree(result.reference[:20]).query(result.grid.points())[0] > 0.25
    expected = solved_alone(result.reference[:20], charges, result)
    assert relative_l2(shown.values[is_outside], expected[is_outside]) < 3e-3
    with pytest.raises(ValueError, match=r"holds the Poisson–Boltzmann potential at 0\.15 mol/l"):
        result.report(tmp_path, salt=0.6)


def test_a_runs_report_has_the_charges_of_its_system(run, tmp_path):
    result, charges = run
    result.save(tmp_path / "stored.npz")
    PotentialMap.load(tmp_path / "stored.npz").report(tmp_path / "out")
    np.testing.assert_allclose(read_pqr(tmp_path / "out" / "structure.pqr").charges, charges, atol=1e-5)
    assert read_table(tmp_path / "out" / "residues.csv")["charge (e)"].tolist() == [1, 0, 0, -1]


def test_the_summary_of_a_sphere(potmap, tmp_path):
    """Without salt, +3 e gives 3.3 kT/e all over its accessible surface, and +1 e a third of that."""
    for charge, share in (3, 1), (1, 0):
        (tmp_path / "ball.pqr").write_text(f"ATOM 1 C BAL 1 0.0 0.0 0.0 {charge}.0 5.0\n")
        assert potmap("surface", "ball.pqr", "-o", charge, "--salt", 0, "--method", "screened").code == 0
        summary = json.loads((tmp_path / str(charge) / "summary.json").read_text("utf-8"))
        assert (summary["net_charge"], summary["negative_area"]) == (charge, 0)
        assert summary["positive_area"] == pytest.approx(share * 4 * np.pi * 6.4**2)
        assert summary["mean"] == pytest.approx(charge * K / 78.5 / 0.64 / KT, rel=0.01)


def test_a_saved_result_has_the_same_values_and_errors_in_a_byte_for_each_block(run, tmp_path):
    result, _ = run
    result.save(tmp_path / "surface.npz")
    for saved, exact in zip(PotentialMap.load(tmp_path / "surface.npz").channels(), result.channels(), strict=True):
        np.testing.assert_array_equal(saved.values, exact.values)
        np.testing.assert_allclose(saved.standard_error, exact.standard_error, rtol=0.08, atol=1e-20)
        assert relative_l2(saved.standard_error, exact.standard_error) < 0.01
    num_values = result.values.size * len(list(result.channels()))
    assert (tmp_path / "surface.npz").stat().st_size < (12 + 17) * num_values


def test_the_commands_on_maps_use_the_potential_that_is_shown(potmap):
    topology, charges, frames = solvated(12)
    force = CutoffPotentialMap.forSurface(topology, frames[0], method="water")
    force, context = sample(force, topology, charges, frames)
    (result := force.getMap(context)).save("run.npz")
    for flags, expected in ((), result.solvent_potential()), (["--raw"], result):
        assert potmap("merge", "run.npz", "-o", "out.dx", "-o", "out.npz", *flags).code == 0
        assert potmap("profile", "run.npz", "--axis", "z", "--units", "kJ/mol/e", "-o", "z.csv", *flags).code == 0
        assert relative_l2(PotentialMap.load("out.dx").values, expected.values) < 1e-4
        assert relative_l2(PotentialMap.load("out.npz").values, result.values) < 1e-6
        assert relative_l2(read_table("z.csv")["potential (kJ/mol/e)"], expected.profile("z")[1]) < 1e-4


def test_a_long_run_adds_the_water_and_the_ions(run, tmp_path, monkeypatch):
    monkeypatch.setattr("openmmpotmap.studies.surface.analysis.FEWEST_ARRANGEMENTS", 1)
    result, _ = run
    report = result.report(tmp_path)
    added = {"water-potential.dx", "water-residues.csv", "density-NA.dx", "density-CL.dx"}
    assert {path.name for path in tmp_path.iterdir()} == FILES | added
    assert [picture.caption.count("water-weighted") for picture in report.pictures] == [0, 0, 1, 1, 0]
    for name, expected in ("potential", result), ("water-potential", result.solvent_potential()):
        loaded = PotentialMap.load(tmp_path / f"{name}.dx")
        assert relative_l2(loaded.values, expected.values) < 1e-4 and loaded.method.equation == expected.method.equation


def test_the_screened_potential_of_a_run(run, tmp_path):
    result, charges = run
    report = result.report(tmp_path, method="screened", salt=0.6)
    assert "it was asked for" in report.introduction and "600 mM salt" in report.methods
    assert_is_screened(tmp_path, charges, 0.394)


def swinging(shift):
    """Its first atom, which is charged, moves away from the rest."""
    topology, charges, frames = solvated(1)
    first = (frames[0] - frames[0][9] + 1.6) % 3.2
    moved, outward = first.copy(), first[0] - first[:20].mean(axis=0)
    moved[0] += shift * outward / np.linalg.norm(outward)
    return topology, charges + np.eye(1, len(charges))[0], [first, moved]


def test_the_screened_potential_does_not_change_with_a_checkpoint(tmp_path):
    topology, charges, frames = swinging(0.9)
    write_pqr(path := tmp_path / "wet.pqr", topology, charges, frames, (3.2,) * 3)
    plain, kept = (study_surface(path, method="screened", checkpoint=name) for name in (None, tmp_path / "a.chk"))
    np.testing.assert_array_equal(plain.values, kept.values)


def test_a_runs_screened_potential_counts_a_charge_that_has_moved_or_is_refused():
    def screened(shift):
        topology, charges, frames = swinging(shift)
        force = CutoffPotentialMap.forSurface(topology, frames[0], method="water")
        force, context = sample(force, topology, charges, frames)
        return SurfaceAnalysis(force.getMap(context), "screened", salt=0).shown.values.mean()

    assert screened(0.7) == pytest.approx(screened(0), rel=0.12)
    with pytest.raises(ValueError, match=r"of the molecule's \+1.00 e.*sample with that `method`"):
        screened(1.5)


@pytest.mark.parametrize("method", ["poisson-boltzmann", "water"])
def test_one_method_alone_gives_what_auto_holds_of_it(run, method):
    topology, charges, frames = solvated(12)
    force, context = sample(
        CutoffPotentialMap.forSurface(topology, frames[0], method=method), topology, charges, frames
    )
    result, both = force.getMap(context), run[0]
    assert set(result.groups) == ({"water", "solute", "NA", "CL"} if method == "water" else set())
    expected = both.groups["system"].potential if method == "water" else both
    assert relative_l2(result.values, expected.values) < 2e-3


@pytest.mark.parametrize("solute", [range(3), range(24)], ids=["in water", "dry"])
def test_amoeba_keeps_its_own_sources(solute, tmp_path):
    system, modeller = amoeba_water()
    results = []
    for method in "auto", "water" if len(solute) == 3 else "screened", "poisson-boltzmann":
        own = copy.deepcopy(system)
        own.addForce(
            force := CutoffPotentialMap.forSurface(modeller.topology, modeller.positions, solute=solute, method=method)
        )
        context = openmm.Context(own, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform("CPU"))
        context.setPositions(modeller.positions)
        if method == "poisson-boltzmann":
            with pytest.raises(openmm.OpenMMException, match="fixed point charges"):
                force.addSample(context)
        else:
            force.addSample(context)
            results.append(force.getMap(context))
    assert relative_l2(results[0].values, results[1].values) < 2e-3 and not results[0].method.equation
    assert "screened potential" in results[0].report(tmp_path).introduction


def test_beads_need_radii():
    topology, _ = build([("ALA", [("BB", "B", 0), ("SC1", "S", 1)])] * 8)
    positions = 0.35 * np.array(list(np.ndindex(4, 2, 2)))
    with pytest.raises(ValueError, match=r"coarse-grained.*radii"):
        CutoffPotentialMap.forSurface(topology, positions, solute=range(16))
    force = CutoffPotentialMap.forSurface(topology, positions, solute=range(16), radii=np.full(16, 0.23))
    assert force.getPoissonBoltzmann().radii._value == [0.23] * 16


def test_the_water_weighted_report(run, tmp_path):
    result, _ = run
    with pytest.warns(PotentialMapWarning, match="largely noise"):
        report = result.report(tmp_path, method="water")
    assert {path.name for path in tmp_path.iterdir()} == FILES | {"density-NA.dx", "density-CL.dx", "patches.png"}
    assert set(SurfaceStudy().files_in(tmp_path)) == set(tmp_path.iterdir())
    assert "water-weighted" in report.introduction and not report.verdict.is_good
    table = read_table(tmp_path / "residues.csv")
    assert table["residue"] == ("LYS", "ALA", "ALA", "ASP")
    assert np.diff(table["potential (kT/e)"]).max() < 0 < table["standard error (kT/e)"].min()
    assert PotentialMap.load(tmp_path / "potential.dx").values == pytest.approx(
        result.solvent_potential().values, abs=0.01
    )


def test_the_solvent_potential_is_the_weighted_mean_of_its_definition(run):
    result, _ = run
    weighted, water = result.solvent_potential(0.2), result.groups["water"].number_density.values
    grid = np.stack(np.meshgrid(*result.coordinates(), indexing="ij"), axis=-1)
    places = [(9, 10, 9), (24, 12, 10), (15, 16, 12)]
    weights = [water * np.exp(-((grid - grid[place]) ** 2).sum(axis=-1) / 0.08) for place in places]
    expected = [np.average(result.groups["system"].potential.values, weights=window) for window in weights]
    assert np.diff([weighted.values[place] for place in places]) == pytest.approx(np.diff(expected), abs=0.1)
    assert weighted.standard_error[places[0]] > 0
    with pytest.raises(ValueError, match='group "water"'):
        PotentialMap(values=result.values, origin=result.origin, spacing=result.spacing).solvent_potential()


def test_a_split_molecule_in_water_gives_the_surface_of_the_whole_dry_one(potmap, tmp_path):
    topology, charges, frames = solvated(1)
    write_pqr(tmp_path / "wet.pqr", topology, charges, [(frames[0] - frames[0][9]) % 3.2], (3.2,) * 3)
    outcome = potmap("surface", "wet.pqr", "-o", "out", "--method", "screened")
    assert outcome.code == 0 and "300 HOH" in outcome.out
    positions = drawn_positions(tmp_path / "out")
    assert np.linalg.norm(positions[-1] - positions[0]) == pytest.approx(
        np.linalg.norm(np.diff(peptide()[1][[0, -1]], axis=0)), abs=1e-3
    )
    assert_is_screened(tmp_path / "out", charges[:20])


def test_with_a_checkpoint_even_a_few_frames_keep_their_water(potmap, tmp_path):
    """The trajectory may grow until the water-weighted potential is the one to show."""
    write_pqr(tmp_path / "wet.pqr", *solvated(3), (3.2,) * 3)
    assert potmap("surface", "wet.pqr", "-o", "out", "--checkpoint", "state").code == 0
    assert "water" in PotentialMap.load(tmp_path / "out" / "surface.npz").groups


def test_a_deposited_structure_is_completed(potmap, tmp_path):
    """Leu-Ser-Asp-Glu-Asp without OXT, with a sulfate, a water and a crystal's cell."""
    chain = deposits.villin(1, 5)
    others = deposits.compound("SO4", shift=chain[0].position + 5) + deposits.ion("HOH", "O", (0, 0, 0), 102)
    deposits.write(chain + others, "CRYST1   30.000   40.000   50.000  90.00  90.00  90.00 P 21 21 21    4\n")
    outcome = potmap("surface", "a.pdb", "-o", "out", "--salt", 0, "--method", "screened")
    assert outcome.code == 0 and not outcome.err and "5 amino acids, 1 SO4 (77 atoms)" in outcome.out
    assert "water (1 HOH)" in page_text(tmp_path / "out") and "SO4 101 (−2 e)" in page_text(tmp_path / "out")
    # The flux of the field out of the grid is that of the net charge.
    result = PotentialMap.load(tmp_path / "out" / "surface.npz")
    laplacian = laplace(result.values)[1:-1, 1:-1, 1:-1]
    assert -laplacian.sum() * result.spacing[0] * 78.5 / (4 * np.pi * K) == pytest.approx(-5, abs=0.05)
    np.testing.assert_allclose(study_surface("a.pdb", salt=0, method="screened").values, result.values, atol=1e-3)


def test_structure_pqr_gives_the_same_surface_again(potmap, tmp_path):
    """Its sixteen sulfates are too many for a simulation's ligands, and its sodium would be salt there."""
    chain = deposits.changed(deposits.villin(31), chain="HH", code="A")
    atoms = chain + deposits.ion("NA", "Na", deposits.beyond(chain, 31, "CD", ("CG",), 2.5))
    for index, place in enumerate(np.ndindex(4, 4, 1)):
        atoms += deposits.compound("SO4", 200 + index, shift=chain[0].position + 5 * np.add(place, (-2, -2, 2)))
    deposits.write(deposits.cif(deposits.moved(atoms, -1500)), name="a.cif")
    options = "--method", "screened", "--ligand", "NA=1"
    assert "Net charge: −31 e" in potmap("surface", "a.cif", "-o", "out", *options).out
    again = potmap("surface", "out/structure.pqr", "-o", "again", *options[:2], "--solute", "all")
    assert again.code == 0 and not again.err
    first, second = (read_table(tmp_path / name / "residues.csv") for name in ("out", "again"))
    assert list(first)[-1] == "charge (e)" and first["number"] == second["number"]
    for column in "charge (e)", "potential (kT/e)":
        np.testing.assert_allclose(first[column], second[column], atol=0.02)

    part = potmap("surface", "a.cif", "-o", "part", *options, "--solute", "chainID HH")
    assert "Net charge: 0 e" in part.out and "−31 e of the whole structure" in page_text(tmp_path / "part")


def test_refusals_name_the_option(potmap, tmp_path):
    write_pqr(tmp_path / "water.pqr", *build([WATER]), [np.eye(3) / 10])
    residues, positions = peptide()
    write_pqr(tmp_path / "dry.pqr", *build(residues), [positions])
    assert "--solute" in potmap.refusal("surface", "water.pqr", "-o", "out")
    assert "--water" in potmap.refusal("surface", "dry.pqr", "-o", "out", "--method", "water")
    assert "150 mM is 0.15" in potmap.refusal("surface", "dry.pqr", "-o", "out", "--salt", 150)
    assert "overwrite" in potmap.refusal("surface", "structure.pdb", "-o", ".")
    assert "dry.pqr" in potmap.refusal("surface", "dry.pqr", "-o", "dry.pqr")
    with pytest.raises(ValueError, match="forSurface"):
        PotentialMap(values=np.ones((2, 2, 2)), origin=(0, 0, 0), spacing=(1, 1, 1)).report(tmp_path / "out")


def test_a_bound_metal_belongs_to_the_molecule_and_salt_does_not():
    residues, positions = peptide()
    topology, _ = build([*residues, ion("ZN", "Zn", 2), ion("ZN", "Zn", 2), ion("NA", "Na", 1)])
    between = (positions[3] + positions[5]) / 2
    force = CutoffPotentialMap.forSurface(topology, [*positions, between, between + 2, between + 0.01])
    assert force.getSourceParticles() == list(range(21))


def test_names_stay_text(odd_report):
    assert read_table(odd_report / "residues.csv")["residue"][1] == "'=1+1"
    assert "&lt;img/src=x&gt; 4" in page_text(odd_report) and "<img/" not in page_text(odd_report)


def test_a_notebook_shows_the_surface(odd_report):
    assert PotentialMap.load(odd_report / "surface.npz")._repr_png_() == (odd_report / "surface.png").read_bytes()


def test_setting_a_study_up_needs_no_library_for_pictures():
    code = (
        "import sys, openmmpotmap.forces.map_force; assert not {'plotly', 'skimage', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(browser.PROGRAM is None, reason="needs Chromium on the PATH, such as Debian's package chromium")
def test_the_page_in_a_browser(odd_report):
    hover = "[...document.querySelectorAll('.hovertext tspan.line')].map(line => line.textContent).join('|')"
    eye = "document.getElementById('surface').layout.scene.camera.eye.x"
    with browser.open_tab() as tab:
        tab.open(odd_report / "report.html")
        canvas = "document.querySelector('#surface canvas')"
        tab.wait_for(f"!!{canvas}")
        box = tab.evaluate(f"{canvas}.scrollIntoView(), {canvas}.getBoundingClientRect().toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        seen = {}
        for offset in -130, 130:
            unlike = f"({hover}) != {''.join(seen)!r} && {hover}"
            text = tab.wait_for(
                unlike, lambda offset=offset: [tab.mouse("mouseMoved", x + offset + i, y) for i in (0, 1)]
            )
            seen[text] = float(text.split("|")[1].split()[0].replace("−", "-"))
        assert [text.split("|")[0] for text in sorted(seen, key=seen.get)] == ["<img/src=x> 4", "<b>$^$ 1"]
        assert min(seen.values()) < 0 < max(seen.values())

        for kind, offset in ("mousePressed", 0), ("mouseMoved", 50), ("mouseMoved", 150), ("mouseReleased", 150):
            tab.mouse(kind, x + offset, y, pressed=True)
        tab.wait_for(f"Math.abs({eye}) > 0.1")
        assert (
            tab.evaluate("[...document.images].every(image => image.naturalWidth > 1000) && document.images.length")
            == 2
        )

    requests = [
        event["params"]["request"]["url"] for event in tab.events if event["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in requests if not url.startswith("data:")] == [(odd_report / "report.html").as_uri()]
    assert not [event for event in tab.events if event["method"] == "Runtime.exceptionThrown"]
    assert not [event for event in tab.events if event["params"].get("entry", {}).get("level") == "error"]
