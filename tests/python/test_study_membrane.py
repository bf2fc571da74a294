"""The membrane study, on sheets of charge whose potential is known."""

import numpy as np
import pytest
from openmmpotmap import CutoffPotentialMap, PotentialMap, PotentialMapWarning, study_membrane
from openmmpotmap.pictures.figures import draw_profiles
from openmmpotmap.studies.membrane import MembraneStudy
from study_support import VOLT, WATER, K, build, ion, page_text, read_table, sample, summary_of, write_pqr

DRAWN = set()
FILES = {"report.html", "summary.json", "membrane.npz", "profiles.csv", "profiles.png"}
SIDE, HEIGHT = 1.5, 8.0
LIPID = ("POPC", [("N", "N", -0.1), ("C1", "C", 0.1), ("C2", "C", 0), ("C3", "C", 0), ("C4", "C", 0), ("C5", "C", 0)])
DEPTHS = np.array([1.8, 1.5, 1.2, 0.8, 0.5, 0.2])
# Each leaflet's four dipoles of 0.1 e times 0.3 nm raise the inside by their density over the permittivity.
DIPOLE_POTENTIAL = 4 * np.pi * K * 4 * 0.1 * 0.3 / SIDE**2 / VOLT


def bilayer(count=1, extra=(), centers=(7.0,), height=HEIGHT, noise=0.0, seed=0):
    """Bilayers that may cross the boundary. Water lies flat, so it adds nothing. `extra` is (residue, heights)."""
    random = np.random.default_rng(seed)
    waters = [z for z in np.arange(0, height, 0.08) if all(2.1 < (z - c) % height < height - 2.1 for c in centers)]
    residues = [LIPID] * 8 * len(centers) + [WATER] * len(waters) + [residue for residue, _ in extra]
    heights = [center + sign * DEPTHS for center in centers for sign in (1, -1) * 4]
    heights = np.concatenate([*heights, np.repeat(waters, 3), *(np.add(z, centers[0]) for _, z in extra)])
    frames = random.uniform(0, SIDE, (count, len(heights), 3))
    frames[..., 2] = heights + random.normal(0, noise, (count, len(heights))) + random.uniform(0, height, (count, 1))
    frames[..., 2] %= height
    return (*build(residues, (SIDE, SIDE, height)), frames)


def study(topology, charges, frames, **options):
    force, context = sample(CutoffPotentialMap.forMembrane(topology, **options), topology, charges, frames)
    return force.getMap(context)


@pytest.fixture(autouse=True)
def draw_once(monkeypatch):
    """The figure takes most of a report's time, so each set of panels is drawn only when it first comes."""

    def draw(positions, coordinate, panels, *more):
        titles = tuple(panel.title for panel in panels)
        is_new = titles not in DRAWN
        DRAWN.add(titles)
        return draw_profiles(positions, coordinate, panels, *more) if is_new else b""

    for module in "report", "comparison":
        monkeypatch.setattr(f"openmmpotmap.studies.membrane.{module}.draw_profiles", draw)


def at(table, title, z):
    return np.interp(z, table["z (A)"], table[title])


def test_the_report_of_a_run_survives_xml_and_a_file(tmp_path):
    study(*bilayer(40, noise=0.001)).save(tmp_path / "run.npz")
    report = PotentialMap.load(tmp_path / "run.npz").report(tmp_path / "new" / "folder")
    folder = tmp_path / "new" / "folder"
    assert {path.name for path in folder.iterdir()} == FILES
    assert set(MembraneStudy().files_in(folder)) == set(folder.iterdir())
    table = read_table(folder / "profiles.csv")
    assert list(table)[:3] == ["z (A)", "potential (V)", "standard error (V)"]
    error = at(table, "standard error (V)", 0)
    assert 0 < error < 0.05
    assert at(table, "potential (V)", [0, -35, 35]) == pytest.approx([DIPOLE_POTENTIAL, 0, 0], abs=4 * error)
    assert at(table, "lipids field (V/nm)", [16.5, -16.5]) == pytest.approx(
        np.array([1, -1]) * DIPOLE_POTENTIAL / 0.3, rel=0.02
    )
    step = np.diff(table["z (A)"]).mean() / 10
    assert table["lipids number density (1/nm^3)"].sum() * step * SIDE**2 == pytest.approx(48, rel=1e-3)
    assert float(report.answers["Dipole potential: centre minus water"].split()[0]) == pytest.approx(
        DIPOLE_POTENTIAL, abs=4 * error
    )
    assert "8 POPC (48 atoms)" in page_text(folder) and "blocks of successive samples" in page_text(folder)


def test_charged_parts_have_no_parabola_and_add_up(tmp_path):
    sheets = [
        (ion(name, element, q), [sign * z])
        for name, element, q, z in (("=NA", "Na", 0.1, 2.2), ("CL", "Cl", -0.1, 2.5))
        for sign in (1, -1)
    ]
    study(*bilayer(extra=sheets)).report(tmp_path)
    table = read_table(tmp_path / "profiles.csv")
    sodium = next(title for title in table if "=NA potential (V)" in title)
    assert not sodium.startswith("=")
    # Flat between the two sheets, and falling outside them in a straight line.
    expected = -4 * np.pi * K * 0.1 / SIDE**2 / VOLT * np.array([0, 0, 0.6, 1.2, 1.2])
    assert at(table, sodium, [0, 15, 28, 34, -34]) - at(table, sodium, 0) == pytest.approx(expected, abs=2e-3)
    parts = [table[title] for title in table if title.endswith(" potential (V)")]
    assert len(parts) == 4 and np.sum(parts, axis=0) == pytest.approx(table["potential (V)"], abs=2e-3)
    assert np.isnan(table["standard error (V)"]).all() and "One structure" in page_text(tmp_path)


def test_symmetrising_is_only_on_request(tmp_path):
    result = study(*bilayer(extra=[(("LIG", [("C1", "C", 0.1), ("C2", "C", -0.1)]), [0.5, 0.7])]))
    for symmetrize in False, True:
        result.report(tmp_path, symmetrize=symmetrize)
        left, right = at(read_table(tmp_path / "profiles.csv"), "potential (V)", [-10, 10])
        assert (abs(left - right) < 1e-4) == symmetrize


def test_the_voltage_between_two_compartments(potmap, tmp_path):
    # Opposite charges on both faces of each bilayer: two capacitors, 4.4 nm thick.
    sheets = [(ion("NA", "Na", 0.02), [z]) for z in (2.2, 5.8)] + [(ion("CL", "Cl", -0.02), [z]) for z in (-2.2, 10.2)]
    topology, charges, frames = bilayer(3, sheets, centers=(3.0, 11.0), height=16.0)
    write_pqr(tmp_path / "double.pqr", topology, charges, frames, (SIDE, SIDE, 16.0))
    outcome = potmap("membrane", "double.pqr", "-o", "out", "--platform", "CPU")
    assert outcome.code == 0 and "two compartments" in outcome.out
    lower, upper = at(read_table(tmp_path / "out" / "profiles.csv"), "potential (V)", [-40, 40])
    assert (lower, abs(upper)) == pytest.approx((0, 4 * np.pi * K * 0.02 * 4.4 / SIDE**2 / VOLT), abs=2e-3)
    assert f"{abs(upper) * 1000:.0f}"[:2] in outcome.out


def test_an_applied_voltage_drops_along_the_pore(potmap, tmp_path):
    """The run with the field has the sheets of charge that a conducting bath would gather."""
    voltage, box = 0.4, (SIDE, SIDE, HEIGHT)
    charge = voltage * VOLT * SIDE**2 / (4 * np.pi * K * 4.4)
    channel = (("PRO", [("N", "N", 0.05), ("CA", "C", -0.1), ("C", "C", 0.05)]), [-0.5, 0, 0.5])
    for name, share in ("rest", 0), ("driven", 1):
        sheets = [
            (ion(kind, kind, share * sign * charge / 25), [sign * 2.2])
            for kind, sign in (("Na", 1), ("Cl", -1))
            for _ in range(25)
        ]
        topology, charges, frames = bilayer(1, [channel, *sheets])
        frames[0, -53:-50, :2] = 0.3
        frames[0, -50:, :2] = np.tile(np.indices((5, 5)).reshape(2, -1).T * SIDE / 5, (2, 1))
        write_pqr(tmp_path / f"{name}.pqr", topology, charges, frames, box)
    assert potmap("membrane", "rest.pqr", "-o", "rest", "--pore", "resname PRO").code == 0
    driven = ["membrane", "driven.pqr", "-o", "driven", "--field", 0, 0, -5]
    assert "--baseline" in potmap(*driven).err
    outcome = potmap(*driven, "--baseline", "rest/membrane.npz")
    assert "Applied voltage: +400 mV" in outcome.out and "--baseline" not in outcome.err
    table = read_table(tmp_path / "driven" / "profiles.csv")
    assert at(table, "pore share of voltage", [-30, -11, 0, 11, 30]) == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.02)
    assert potmap("compare", "rest", "driven", "-o", "change").code == 0
    assert summary_of("change")["voltage"] == pytest.approx(1000 * voltage, rel=0.03)
    rise = np.diff(at(read_table(tmp_path / "change" / "profiles.csv"), "pore difference (V)", [-30, 30]))
    assert rise == pytest.approx(voltage, rel=0.05)


def test_a_large_bilayer_is_followed_by_a_fair_share_of_its_atoms():
    topology, _ = build([LIPID] * 1000 + [WATER])
    followed = np.array(CutoffPotentialMap.forMembrane(topology).getCenteringParticles())
    assert np.bincount(followed % len(DEPTHS)) == pytest.approx([250] * 6, abs=10)


def test_volts_from_a_short_range_map_bring_a_warning(potmap, tmp_path):
    write_pqr(tmp_path / "bilayer.pqr", *bilayer(), (SIDE, SIDE, HEIGHT))
    assert potmap("map", "bilayer.pqr", "-o", "short.npz", "--cutoff", 7, "--spacing", 2).code == 0
    assert "short-range" in potmap("profile", "short.npz", "--units", "V").err
    assert "short-range" in potmap("plot", "short.npz", "--units", "mV", "-o", "short.png").err
    assert "short-range" not in potmap("profile", "short.npz").err


def test_missing_parts_are_named_with_the_option_that_overrides(potmap, tmp_path):
    topology, charges, frames = bilayer()
    for residue in topology.residues():
        residue.name = residue.name.replace("POPC", "ODD")
    write_pqr(tmp_path / "odd.pqr", topology, charges, frames, (SIDE, SIDE, HEIGHT))
    write_pqr(tmp_path / "open.pqr", topology, charges, frames)
    message = potmap.refusal("membrane", "odd.pqr", "-o", "out")
    assert all(words in message for words in ("no lipids", "8 ODD", "POPC", "--lipids"))
    assert "periodic box" in potmap.refusal("membrane", "open.pqr", "-o", "out")
    assert not (tmp_path / "out").exists()
    assert potmap("membrane", "odd.pqr", "-o", "out", "--lipids", "resname ODD", "-q")[:2] == (0, "")


def test_a_membrane_across_another_axis_is_found_or_refused(tmp_path):
    topology, charges, frames = bilayer()
    topology.setUnitCellDimensions((HEIGHT, SIDE, SIDE))
    frames = frames[..., ::-1].copy()
    with pytest.raises(ValueError, match="not flat across z"), pytest.warns(PotentialMapWarning, match="ill-defined"):
        study(topology, charges, frames).report(tmp_path)
    assert PotentialMap.load(tmp_path / "membrane.npz").num_samples == 1
    with pytest.raises(ValueError, match="not flat across y"):
        study(topology, charges, frames, positions=frames[0], axis="y")
    for options in {"axis": "x"}, {"positions": frames[0]}:
        study(topology, charges, frames, **options).report(tmp_path)
        table = read_table(tmp_path / "profiles.csv")
        assert np.interp(0, table["x (A)"], table["potential (V)"]) == pytest.approx(DIPOLE_POTENTIAL, abs=2e-3)


def test_the_call_does_what_the_command_does(potmap, tmp_path):
    write_pqr(tmp_path / "run.pqr", *bilayer(4, noise=0.001), (SIDE, SIDE, HEIGHT))
    assert potmap("membrane", "run.pqr", "-o", "command", "--field", 0, 0, 1, "--lipids", "resname POPC").code == 0
    study_membrane("run.pqr", field=(0, 0, VOLT / 100), lipids=range(48)).report("call")
    assert page_text(tmp_path / "call") == page_text(tmp_path / "command")
    with pytest.raises(TypeError, match="symmetrize"):
        study_membrane("run.pqr", symmetrize=True)


def test_runs_at_other_fields_do_not_merge():
    up, again, down, none = (
        study(*bilayer(seed=seed), field=field) for seed, field in enumerate([(0, 0, 6)] * 2 + [(0, 0, -6), None])
    )
    assert PotentialMap.merge([up, again]).num_samples == 2
    for parts in (up, down), (none, up), (up.groups["water"].potential, down.groups["water"].potential):
        with pytest.raises(ValueError, match="differ in the applied field"):
            PotentialMap.merge(parts)
