"""B − A for two results of each study."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from deposits import at, changed, grafted, moved, villin, write
from openmmpotmap import FieldProbes, PotentialMap, compare, study_field, study_membrane, study_surface
from openmmpotmap.molecules.atoms import Residue
from openmmpotmap.molecules.sequences import match_residues
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from study_support import build, page_text, peptide, read_table, sample, summary_of, write_pqr
from test_study_field import CARBON, OXYGEN, along_the_bond, jittered
from test_study_membrane import DIPOLE_POTENTIAL, HEIGHT, SIDE, bilayer

pytestmark = pytest.mark.usefixtures("in_scratch")
SHIFT = np.array([13.37, -7.1, 21.9])
DRAWINGS = "surface.comparison.draw_comparison", "surface.comparison.draw_residues", "field.comparison.draw_changes"
DRAWINGS += ("membrane.comparison.draw_profiles",)


@pytest.fixture
def without_figures(monkeypatch):
    """They take most of a report's time."""
    for name in DRAWINGS:
        monkeypatch.setattr(f"openmmpotmap.studies.{name}", lambda *_: b"")
    monkeypatch.setattr("openmmpotmap.analysis.surfaces._FINEST_STEP", 0.12)


def summary(a, b, **options):
    compare(a, b, **options).report("out")
    return summary_of("out")


def turned(atoms, seed=0):
    return moved(atoms, SHIFT, Rotation.random(rng=seed).as_matrix())


def surface_of(atoms, **options):
    return study_surface(write(atoms), platform="CPU", **options)


def test_a_turned_copy_is_the_same_and_a_mutant_differs_at_its_site(potmap, tmp_path):
    wild = villin(29, 33)
    renumbered = [atom._replace(number=atom.number + 100, chain="B") for atom in turned(wild)]
    for name, atoms in {"wild": wild, "copy": renumbered, "mutant": turned(grafted(wild, 32, "ALA"))}.items():
        assert potmap("surface", write(atoms, name=f"{name}.pdb"), "-o", name, "--no-pictures").code == 0
    difference = compare("wild", "copy")._difference.values
    assert len(difference) == 5 and np.sqrt(np.mean(difference**2)) < 0.05

    outcome = potmap("compare", "wild", "mutant/surface.npz", "-o", "out")
    assert outcome.code == 0 and "LYS 32 → ALA 32" in outcome.out and "Lowest: ALA 32" in outcome.out
    table, found = read_table(tmp_path / "out" / "residues.csv"), summary_of("out")
    assert list(table)[:6] == [
        "chain",
        "residue",
        "number",
        "difference (kT/e)",
        "standard error (kT/e)",
        "significant",
    ]
    for letter, name in ("A", "wild"), ("B", "mutant"):
        own = read_table(tmp_path / name / "residues.csv")["potential (kT/e)"]
        assert table[f"{letter} (kT/e)"] == pytest.approx(own, abs=1e-3)
    assert table["difference (kT/e)"] == pytest.approx(table["B (kT/e)"] - table["A (kT/e)"], abs=1e-3)
    assert (found["net_charge"], found["significant"], found["rmsd"]) == (-1, None, pytest.approx(0, abs=0.01))
    assert (found["A"]["inputs"], found["B"]["inputs"]) == (["wild.pdb"], ["mutant.pdb"])
    assert "Two structures, so no errors" in page_text(tmp_path / "out") and "At ALA 32" in outcome.out
    ends = [at(turned(wild), 32, name) / 10 for name in ("CD", "NZ")]
    assert PotentialMap.load("out/difference.dx").values_at(2.3 * ends[1] - 1.3 * ends[0]) < -1

    assert "holds a surface study" in potmap.refusal("compare", "wild", "mutant", "-o", "wild")
    assert "'potmap compare'" in potmap.refusal("diff", "mutant/surface.npz", "wild/surface.npz", "-o", "x.dx")


@pytest.mark.long
@pytest.mark.parametrize("name", ["1aki", "1A8O", "1o1z", "1brs", "5h73", "trastuzumab"])
def test_a_turned_protein_is_the_same(shared_data, without_figures, name):
    path, turn = shared_data / "structures" / f"{name}.pdb.gz", Rotation.random(rng=1)
    with gzip.open(path, "rt") as file:
        lines = list(file)
    for index, line in enumerate(lines):
        if line.startswith(("ATOM", "HETATM")):
            place = turn.apply([float(line[start : start + 8]) for start in (30, 38, 46)]) + SHIFT
            lines[index] = "{}{:8.3f}{:8.3f}{:8.3f}{}".format(line[:30], *place, line[54:])
    found = summary(study_surface(path), study_surface(write("".join(lines))))
    print(f"{name}: rms {found['rms']:.3f}, from {found['lowest']:.2f} to {found['highest']:.2f} kT/e")
    assert found["rms"] < 0.05 and found["mutations"] == []


def test_a_bound_partner_is_named_and_changes_its_neighbours(without_figures, tmp_path):
    free = villin(29, 33)
    partner = changed(
        moved(villin(2, 5), villin(32, 32)[1].position - villin(3, 3)[1].position + [0, 0, 14]), chain="B"
    )
    found = summary(surface_of(free, method="screened"), surface_of(free + partner, method="screened"))
    assert found["found"]["Only in B"].startswith("B:SER 2 to") and found["net_charge"] == -3
    assert found["highest"] < 0 and len(read_table(tmp_path / "out" / "residues.csv")["residue"]) == 5


def residues(*chains):
    names = dict(zip("ADEGKLSVW", ["ALA", "ASP", "GLU", "GLY", "LYS", "LEU", "SER", "VAL", "TRP"], strict=True))
    names |= {base: f"D{base.upper()}" for base in "acgt"}
    return [
        Residue(names[letter], str(number), chain)
        for chain, letters in zip("AB", chains, strict=False)
        for number, letter in enumerate(letters, 1)
    ]


@pytest.mark.parametrize(
    "first, second, partners",
    [
        (["WADEGKLSVW"], ["WADEGALSVW"], range(10)),
        (["WADEGKLSVW"], ["DEGKLSVW"], range(2, 10)),
        (["WWADEKKGSLVVWEWD"], ["WWADEKKLVVWEWD"], [*range(7), *range(9, 16)]),
        (["WADEGK", "LLSVWV"], ["LLSVWV", "WADEGK"], [*range(6, 12), *range(6)]),
        (["WADEGKLLSVWV"], ["WADEGK", "LLSVWV"], range(12)),
        (["WWWWWWWW"], ["DEDEDEGK"], []),
        (["cgcgaattcgcg"], ["gcgaactcgcg"], range(1, 12)),
        (["aattgtgagcg"], ["ccgacgtcgcatcagc"], []),
    ],
    ids=["mutant", "truncated", "loop", "chains swapped", "chains unnamed", "unrelated", "DNA", "unrelated DNA"],
)
def test_residues_are_matched_by_sequence(first, second, partners):
    assert match_residues(residues(*first), residues(*second)).tolist() == [[i, j] for j, i in enumerate(partners)]


def wandering(seed, count, shape, width):
    """Noise that remembers about three samples."""
    kicks = np.random.default_rng(seed).normal(0, width * np.sqrt(0.75), (count + 20, *shape))
    return lfilter([1], [1, -0.5], kicks, axis=0)[20:]


def surface_run(seed, count, method="screened"):
    """Each `_run` gives the two halves of a run, and then the second again with another charge."""
    parts, positions = peptide()
    topology, charges = build(parts)
    frames = positions + wandering(seed, 2 * count, positions.shape, 0.03)
    planted = charges - (np.arange(20) == 9)
    runs = (frames[:count], charges), (frames[count:], charges), (frames[count:], planted)
    return [study_surface(topology, half, charges=own, method=method, platform="CPU") for half, own in runs]


def solved_run(seed, count):
    return surface_run(seed, count, "auto")


def field_run(seed, count):
    topology, charges, (positions,) = jittered(1)
    frames = positions + wandering(seed, 2 * count, positions.shape, 0.01)
    planted = charges + 0.5 * (np.arange(28) == 19)
    runs = (frames[:count], charges), (frames[count:], charges), (frames[count:], planted)
    return [study_field(topology, half, charges=own, bonds=[(CARBON, OXYGEN)], platform="CPU") for half, own in runs]


def membrane_run(seed, count):
    topology, charges, frames = bilayer(2 * count, seed=seed)
    frames[:, :48, 2] += wandering(seed, 2 * count, (48,), 0.03)
    runs = (frames[:count], charges), (frames[count:], charges), (frames[count:], charges * 1.2)
    return [
        study_membrane(topology, half, charges=own, boxes=[SIDE, SIDE, HEIGHT], platform="CPU") for half, own in runs
    ]


def significant(table):
    """The names of the rows that are."""
    table = read_table(table)
    assert "unknown" not in table["significant"]
    names = table.get("number", table.get("z (A)"))
    return [name for name, word in zip(names, table["significant"], strict=True) if word == "yes"]


RUNS = {
    surface_run: ("residues.csv", lambda names: "2" in names),
    solved_run: ("residues.csv", lambda names: "2" in names),
    field_run: ("residues.csv", lambda names: "4" in names),
    membrane_run: ("profiles.csv", lambda heights: min(map(abs, heights), default=9) < 1),
}


@pytest.mark.long
@pytest.mark.parametrize("run", RUNS)
def test_halves_of_a_run_are_alike_and_a_planted_change_is_found(run, without_figures, tmp_path):
    table, has_site = RUNS[run]
    num_alike = num_found = 0
    for seed in range(10):
        first, second, planted = run(seed, 200)
        compare(first, second).report("halves")
        compare(first, planted).report("planted")
        num_alike += not significant(tmp_path / "halves" / table)
        num_found += has_site(significant(tmp_path / "planted" / table))
    print(f"{run.__name__}: halves alike in {num_alike} of 10, the change found in {num_found}")
    assert num_alike >= 9 and num_found >= 9


def test_two_runs_of_a_surface(without_figures, tmp_path):
    first, second, planted = surface_run(0, 40)
    assert summary(first, second)["significant"] == []
    found = summary(first, planted)
    assert "ALA 2" in found["significant"] and 0 < found["errors"]["lowest"] < -found["lowest"] / 4
    assert summary(first.without_start(0.9), planted)["significant"] is None
    assert set(read_table(tmp_path / "out" / "residues.csv")["significant"]) == {"unknown"}


def test_two_membranes(tmp_path):
    first, second, planted = membrane_run(0, 40)
    assert not compare(first, second)._test.found.any()
    found = summary(first, planted)
    assert found["dipole_potential"] == pytest.approx(
        0.2 * DIPOLE_POTENTIAL, abs=4 * found["errors"]["dipole_potential"]
    )
    assert found["significant"] == ["dipole_potential", "profile"]
    table = read_table(tmp_path / "out" / "profiles.csv")
    parts = table["water difference (V)"] + table["lipids difference (V)"]
    assert parts == pytest.approx(table["difference (V)"], abs=2e-3)
    assert (tmp_path / "out" / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_the_field_of_a_mutant_and_its_frequency(tmp_path):
    topology, charges, frames = jittered(40)
    mutant, others = jittered(40, ("LYS", "ALA", "ALA", "ASN"))[0], charges * (np.arange(28) != 19)
    readings = []
    for own in (topology, charges, frames), (mutant, others, frames[::-1]):
        force, context = sample(FieldProbes.forBonds(own[0], [(CARBON, OXYGEN)]), *own)
        readings.append(force.getReadings(context))
    found = summary(*readings, tuning_rate=0.5)
    (bond,), expected = found["bonds"], -along_the_bond(charges, frames, [19]).mean()
    assert (bond["field"], bond["shift"]) == pytest.approx((expected, expected / 2), rel=1e-3)
    assert bond["errors"]["shift"] == pytest.approx(bond["errors"]["field"] / 2) and bond["significant"]
    assert found["mutations"] == ["ASP 4 → ASN 4"] and significant(tmp_path / "out" / "residues.csv") == ["4"]


@pytest.mark.parametrize("study", ["surface", "membrane", "field"])
def test_a_result_of_the_first_release_does_not_differ_from_itself(study, without_figures):
    path = Path(__file__).parents[1] / "data" / "studies" / f"{study}-v1.npz"
    assert max(abs(answer["value"]) for answer in summary(path, path)["answers"]) < 1e-6


def test_what_cannot_be_compared(potmap, tmp_path):
    parts, positions = peptide()
    write_pqr(tmp_path / "a.pqr", *build(parts), [positions])
    write_pqr(tmp_path / "b.pqr", *build(peptide(["TRP"] * 4)[0]), [positions])
    for name, (file, options) in {
        "solved": ("a.pqr", {}),
        "linear": ("a.pqr", {"linear": True}),
        "screened": ("a.pqr", {"method": "screened"}),
        "salty": ("a.pqr", {"method": "screened", "salt": 0.5}),
        "other": ("b.pqr", {"method": "screened"}),
    }.items():
        study_surface(file, platform="CPU", **options).save(f"{name}.npz")
    study_field("a.pqr", bonds=[(CARBON, OXYGEN)]).save("bond.npz")
    study_field("a.pqr", bonds=[(CARBON, OXYGEN)], own_residues=True).save("own.npz")
    potmap.map("a.pqr", "--spacing", 2, output="plain.npz")
    for first, second, words in [
        ("solved", "screened", "A shows the Poisson–Boltzmann potential, and B the screened one"),
        ("solved", "linear", "the equation (nonlinear and linear)"),
        ("screened", "salty", "the salt (0.15 mol/l and 0.5 mol/l)"),
        ("screened", "other", "no sequence in common"),
        ("screened", "bond", "A is a surface study, and B a field study"),
        ("bond", "own", "own residues (left out and counted)"),
        ("screened", "plain", "'potmap diff' subtracts plain maps"),
        ("screened", "absent", "absent.npz"),
    ]:
        assert words in potmap.refusal("compare", f"{first}.npz", f"{second}.npz", "-o", "out")
    assert "no study's result" in potmap.refusal("compare", ".", ".", "-o", "out")
    assert "--limit does not apply" in potmap.refusal("compare", "bond.npz", "bond.npz", "-o", "out", "--limit", 2)
    assert not (tmp_path / "out").exists()
