"""Files mean what the program that wrote them meant, or are refused."""

import struct
from pathlib import Path

import input_files as files
import numpy as np
import openmm
import pytest
from command_support import CHARGES, random_frames, write_pqr
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, map_trajectory, probe_trajectory, read_pqr
from openmmpotmap.molecules.composition import find_composition
from openmmpotmap.readers.registry import open_structure
from solved_support import capacitor
from study_support import K

pytestmark = pytest.mark.usefixtures("potmap")

FRAMES = random_frames(6)[0]
CUBE = 1.6 * np.eye(3)
MAP = {"smearing": 0.2, "spacing": 0.4, "platform": "Reference"}
POINTS = {"points": [(0.1, 0.2, 0.3)], "platform": "Reference"}
DATA = Path(app.__file__).parent / "data"


def field_of(*inputs, **options):
    return probe_trajectory(*inputs, **POINTS, **options).mean.field


def data_file(style, rows, more="", units="real"):
    sides = "".join(f"0 30 {axis}lo {axis}hi\n" for axis in "xyz")
    atoms = "".join(f"{i} {' '.join(map(str, row))}\n" for i, row in enumerate(rows, 1))
    title = f"LAMMPS data file via write_data, timestep = 0, units = {units}" if units else "by hand"
    Path("a.data").write_text(f"{title}\n\n{len(rows)} atoms\n2 atom types\n\n{sides}\n{more}Atoms {style}\n\n{atoms}")
    return "a.data"


def water_rows(charge):
    """Split by the box. The bisector is y."""
    return [(1, 1, -2 * charge, 0.2, 15, 15), (1, 2, charge, 0.957, 15.586, 15), (1, 2, charge, 29.443, 15.586, 15)]


@pytest.mark.parametrize(
    ("pair_style", "charge", "shift"),
    [("lj/cut/tip4p/long", 0.5564, 0.01546), (None, 0.52, 0.015), ("lj/cut/coul/long", 0.52, 0), (None, 0.417, 0)],
)
def test_the_charge_of_tip4p_sits_on_its_fourth_site(pair_style, charge, shift):
    more = "Masses\n\n1 15.9994\n2 1.008\n\n" + f"Pair Coeffs # {pair_style}\n\n1 0.2 3\n2 0 0\n\n" * bool(pair_style)
    path = data_file("# full", rows := water_rows(charge), more)
    positions = np.array(rows)[:, 3:] / 10 + [[0, shift, 0], [0, 0, 0], [0, 0, 0]]
    expected = field_of(positions, charges=np.array(rows)[:, 2], boxes=[3, 3, 3])
    assert field_of(path) == pytest.approx(expected, rel=1e-4)
    assert find_composition(open_structure(path).atoms).water.all()
    if shift:
        with pytest.raises(ValueError, match="cannot be probed"):
            probe_trajectory(path, bonds=[(0, 1)])


@pytest.mark.parametrize(
    ("style", "rows", "more", "words"),
    [
        ("# full", water_rows(0.61), "PairIJ Coeffs # tip4p/cut\n\n1 1\n\n", "TIP4P"),
        ("# full", water_rows(0.61), "Pair Coeffs # hybrid\n\n1 lj/cut/tip4p/long 0.2 3\n\n", "TIP4P"),
        ("# dipole", [(1, 0.1, 4, 4, 4, 0, 0, 1)], "", "point dipoles"),
        ("", [(1, 0.1, 4, 4, 4, 0, 0, 0.5)], "", "point dipoles"),
        ("# dielectric", [(1, 1, 0.1, 4, 4, 4, 0, 0, 1, 1, 0, 80, 80, 0)], "", "atom style dielectric"),
    ],
)
def test_sources_that_a_data_file_does_not_hold_are_refused(style, rows, more, words):
    with pytest.raises(ValueError, match=words):
        field_of(data_file(style, rows, more))


def test_dipoles_of_zero_and_image_flags_are_no_obstacle():
    expected = field_of(data_file("# charge", [(1, 0.1, 4, 4, 4)]))
    for style, rest in ("# dipole", (0.0, 0.0, 0.0)), ("", (0, 1, -1)):
        assert field_of(data_file(style, [(1, 0.1, 4, 4, 4, *rest)])) == pytest.approx(expected)


def test_a_dump_with_dipoles_or_of_a_slab_is_refused():
    def dump(sides, text=lambda text: text):
        Path("a.dump").write_text(text(files.lammps_dump(FRAMES[:1], CUBE, np.zeros(3), [CHARGES], sides=sides)))
        return "a.dump"

    with pytest.raises(ValueError, match=r"not periodic along every axis \(boundary pp pp fm\)"):
        field_of(dump("pp pp fm"))
    periodic = field_of(FRAMES[0], charges=CHARGES, boxes=CUBE)
    assert field_of("a.dump", boundary="periodic") == pytest.approx(periodic, rel=1e-4)
    assert field_of(dump("ff ss ff")) == pytest.approx(field_of(FRAMES[0], charges=CHARGES), rel=1e-4)
    with pytest.raises(ValueError, match="point dipoles"):
        field_of(dump("pp pp pp", lambda text: text.replace("id type", "id muz")))


def write_dcd(title, interval, step):
    def record(data):
        return struct.pack("<i", len(data)) + data + struct.pack("<i", len(data))

    data = record(struct.pack("<4s9if10i", b"CORD", 6, 0, interval, *[0] * 6, step, 1, *[0] * 8, 24))
    data += record(struct.pack("<i80s", 1, title)) + record(struct.pack("<i", 6))
    for frame in FRAMES:
        data += record(struct.pack("<6d", 30, 0, 30, 0, 0, 30))
        data += b"".join(record((column * 10).astype("<f4").tobytes()) for column in frame.T)
    Path("a.dcd").write_bytes(data)


@pytest.mark.parametrize(
    ("title", "units", "interval", "step", "is_known"),
    [
        (b"Written by LAMMPS", "real", 100, 1.0, True),
        (b"Written by LAMMPS", "metal", 50, 0.002, True),
        (b"REMARKS CREATED BY NAMD", "real", 50, 0.04090966, True),
        (b"Written by LAMMPS", None, 50, 2.0, False),
        (b"Created by DCD plugin", "real", 1, 1.0, False),
        (b"Cpptraj Generated dcd file.", "real", 1, 0.001, False),
        (b"a title of one's own", "real", 1, 1.0, False),
    ],
)
def test_a_dcd_file_has_its_writers_times_or_none(title, units, interval, step, is_known):
    write_dcd(title, interval, step)
    path = data_file("# charge", [(1, charge, 1, 1, 1) for charge in CHARGES], units=units)
    if is_known:
        assert probe_trajectory(path, "a.dcd", begin=0.25, **POINTS).steps.tolist() == [3, 4, 5]
    else:
        with pytest.raises(ValueError, match="stores no times"):
            field_of(path, "a.dcd", begin=0.25)


def test_a_universe_has_no_made_up_times_unless_they_are_its_users():
    import MDAnalysis

    write_dcd(b"Created by DCD plugin", 1, 1.0)
    path = str(write_pqr(Path("a.pqr"), FRAMES[:1]))
    with pytest.raises(ValueError, match="stores no times"):
        field_of(MDAnalysis.Universe(path, "a.dcd"), begin=0.1)
    assert probe_trajectory(MDAnalysis.Universe(path, "a.dcd", dt=2), begin=7, **POINTS).steps.tolist() == [4, 5]
    with pytest.raises(ValueError, match="updating AtomGroup"):
        field_of(MDAnalysis.Universe(path).select_atoms("prop x < 9", updating=True))


def test_the_times_of_a_netcdf_file_are_scaled():
    import MDAnalysis

    universe = MDAnalysis.Universe.empty(6, trajectory=True)
    with MDAnalysis.Writer("a.nc", n_atoms=6, format="NCDF", scale_time=0.002) as writer:
        for time, frame in enumerate(FRAMES):
            universe.atoms.positions, universe.trajectory.ts.time = 10 * frame, time
            writer.write(universe.atoms)
    assert probe_trajectory(write_pqr(Path("a.pqr"), FRAMES[:1]), "a.nc", begin=3.5, **POINTS).steps.tolist() == [4, 5]


def crystal_file(kind, group):
    record = f"CRYST1   16.000   16.000   16.000  90.00  90.00  90.00 {group:<11}   4\n"
    texts = {
        "pqr": record + write_pqr(Path("a.pqr"), FRAMES[:1]).read_text(),
        "pdb": record + files.pdb_atoms(FRAMES[0]),
        "ent": record + f"MODEL        1\n{files.pdb_atoms(FRAMES[0])}ENDMDL\n" * 2,
        "mol2": files.mol2(FRAMES[:1], "USER_CHARGES", f"16 16 16 90 90 90 {1 if group in ('P 1', '') else 19} 1"),
    }
    if kind == "cif":
        pdb = app.PDBFile(crystal_file("pdb", group))
        app.PDBxFile.writeFile(pdb.topology, pdb.positions, "a.cif")
        texts["cif"] = Path("a.cif").read_text() + f"#\n_symmetry.space_group_name_H-M '{group or '?'}'\n"
    Path(f"a.{kind}").write_text(texts[kind])
    return f"a.{kind}"


@pytest.mark.parametrize("kind", ["pqr", "pdb", "ent", "cif", "mol2"])
def test_a_crystals_cell_is_no_periodic_box(kind):
    periodic, alone = (field_of(FRAMES[0], charges=CHARGES, boxes=box) for box in (CUBE, None))
    for group, expected in ("P 1", periodic), ("", periodic), ("P 1 21 1", alone), ("P -1", alone):
        path = crystal_file(kind, group)
        assert field_of(path, charges=CHARGES) == pytest.approx(expected, rel=1e-4)
    assert field_of(path, charges=CHARGES, boundary="periodic") == pytest.approx(periodic, rel=1e-4)


def test_frames_that_follow_a_crystal_structure_are_periodic_only_in_a_box_of_their_own():
    import MDAnalysis

    path, alone = crystal_file("pqr", "C 2 2 21"), field_of(FRAMES[0], charges=CHARGES)
    assert read_pqr(path).box is None
    assert field_of(MDAnalysis.Universe(path)) == pytest.approx(alone, rel=1e-4)
    for box, expected in (0 * CUBE, alone), (CUBE, alone), (2 * CUBE, field_of(path, boxes=2 * CUBE)):
        assert field_of(path, files.write_gromacs("a.trr", FRAMES[:1], box)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("residue", [(-0.83, 0.42, 0.42), (-0.42, 0.27, 0.03, 0.6, -0.57, 0.11)])
def test_rounded_charges_are_refused(residue):
    charges = np.tile(residue, 4)
    labels = [("ANY", 1 + index // len(residue)) for index in range(len(charges))]
    frames = np.random.default_rng(0).uniform(1, 3, (1, len(charges), 3))
    path = write_pqr(Path("a.pqr"), frames, None, charges, ["X"] * len(charges), labels)
    with pytest.raises(ValueError, match="rounded to two decimals"):
        field_of(path)
    assert field_of(path, charges=charges) == pytest.approx(field_of(frames, charges=charges), rel=1e-4)


@pytest.mark.parametrize("name", ["tip3p", "tip4pew", "tip5p", "swm4ndp", "test"])
def test_positions_in_angstroms_are_refused(name):
    lines = [line for line in (DATA / f"{name}.pdb").read_text().splitlines() if line.startswith(("ATOM", "HETATM"))]
    angstroms = np.array([[float(line[i : i + 8]) for i in (30, 38, 46)] for line in lines[:240]])
    charges = (-1.0) ** np.arange(240)
    with pytest.raises(ValueError, match="bonds in Å"):
        field_of(angstroms, charges=charges)
    assert field_of(angstroms * unit.angstrom, charges=charges) == pytest.approx(
        field_of(angstroms / 10, charges=charges)
    )


def test_a_box_in_angstroms_and_a_studys_positions_are_refused_too():
    pdb = app.PDBFile(str(DATA / "tip3p.pdb"))
    positions = pdb.getPositions(asNumpy=True)._value
    with pytest.raises(ValueError, match="ten times too large"):
        field_of(positions, charges=np.ones(len(positions)), boxes=[30, 30, 30, 90, 90, 90])
    with pytest.raises(ValueError, match="bonds in Å"):
        CutoffPotentialMap.forSurface(pdb.topology, 10 * positions, solute=range(3))


def test_invented_charges_a_nanometre_apart_pass():
    from openmmpotmap.molecules.scale import check_nanometers

    for seed in range(200):
        random = np.random.default_rng(seed)
        check_nanometers(None, random.uniform(0, random.uniform(2, 8), (random.integers(6, 60), 3)))
    lattice = np.indices((4, 4, 4)).reshape(3, -1).T * 1.0
    for positions in lattice, lattice[:2], lattice[:4], lattice + 0.013:
        check_nanometers(None, positions)


def test_electrodes_that_a_trajectory_wrapped_keep_their_charges():
    system, positions = capacitor(layers=1)
    box = np.array([vector._value for vector in system.getDefaultPeriodicBoxVectors()])
    positions = (np.array(positions) - box[2] / 2).round(4)
    count = len(positions)
    Path("a.pdb").write_text(files.pdb_atoms(positions, ["X"] * count, [("X", i + 1) for i in range(count)]))
    files.write_gromacs("whole.trr", [positions], box)
    files.write_gromacs("wrapped.trr", [positions % box.diagonal()], box)
    options = {"system": system, "plane_average": "z", "smearing": 0.1, "spacing": 0.2, "platform": "CPU"}
    options |= {"grid_origin": (0, 0, 0), "grid_size": (1, 1, 12)}
    whole, wrapped = (map_trajectory("a.pdb", name, **options).values for name in ("whole.trr", "wrapped.trr"))
    assert wrapped == pytest.approx(whole, abs=1e-3 * np.ptp(whole))
    with pytest.raises(ValueError, match="may be wrapped"):
        map_trajectory(app.PDBFile("a.pdb").topology, "wrapped.trr", **options)


def test_a_map_has_the_full_range_unless_its_options_say_otherwise():
    frame = np.array([[0.013, 0, 0], [3, 0, 0]])
    options = {"charges": [1, -1], "grid_origin": (-2, 0, 0), "grid_size": (1, 1, 1), "platform": "Reference"}
    assert map_trajectory(frame, **options).values.item() == pytest.approx(K / 2.013 - K / 5, rel=2e-3)
    for short in {"range": "short"}, {"cutoff": 1.2}, {"exclusion": 0.1}, {"algorithm": "direct"}:
        assert map_trajectory(frame, **options, **short).values.item() == 0


@pytest.mark.parametrize("is_short", [True, False])
def test_every_output_of_a_short_range_map_says_so(is_short):
    result = map_trajectory(FRAMES, charges=CHARGES, boxes=CUBE, range="short" if is_short else "full", **MAP)
    names = "a.dx", "a.mrc", "a.cube", "a.npz", "a.csv", "view/surface.pml", "view/surface.tcl", "view/surface.cxc"
    for name in names[:4]:
        result.save(name)
    shown = PotentialMap.load("a.mrc").zeroed()
    shown.save_profile("a.csv")
    shown.save_viewer_scripts("view", write_pqr(Path("a.pqr"), FRAMES[:1]))
    texts = [Path(name).read_bytes().replace(b"\0", b"").decode("latin-1") for name in names]
    texts += [
        repr(shown),
        shown.plot_profile(ax=_axes()).get_ylabel(),
        shown.plot(ax=_axes()).figure.axes[1].get_ylabel(),
    ]
    assert ["short-range" in text.lower() for text in texts] == [is_short] * len(texts)


def _axes():
    from matplotlib.figure import Figure

    return Figure().add_subplot()


def test_a_system_file_is_treated_as_a_live_one(potmap):
    def system_with(extra):
        system, nonbonded = openmm.System(), openmm.NonbondedForce()
        for charge in CHARGES:
            system.addParticle(1)
            nonbonded.addParticle(charge, 0.1, 0)
            if isinstance(extra, openmm.GBSAOBCForce):
                extra.addParticle(charge, 0.15, 0.8)
            else:
                extra.addParticle(extra.getNumParticles(), [charge])
        system.addForce(nonbonded)
        system.addForce(extra)
        Path("system.xml").write_text(openmm.XmlSerializer.serialize(system))
        return {"system": "system.xml"}

    def external(energy):
        force = openmm.CustomExternalForce(energy)
        force.addPerParticleParameter("q")
        return system_with(force)

    path = write_pqr(Path("a.pqr"), FRAMES[:1])
    plain = field_of(path)
    assert field_of(path, **external("-7*q*y")) == pytest.approx(plain + np.array([0, 7, 0]))
    assert potmap.map(path, "--system", "system.xml", "--spacing", 4).run.applied_field == pytest.approx([0, 7, 0])
    ramped = potmap("profile", "out.npz", "--axis", "y", "--run-field").out
    assert ramped == potmap("profile", "out.npz", "--axis", "y", "--field", 0, 7 / 0.9648533212331001, 0).out
    with pytest.raises(ValueError, match="not uniform"):
        field_of(path, **external("-q*y^2"))
    assert field_of(path, **external("-q*y^2"), applied_field=(1, 0, 0)) == pytest.approx(plain + np.array([1, 0, 0]))

    solvated = system_with(openmm.GBSAOBCForce())
    assert field_of(path, **solvated, dielectric=80) == pytest.approx(plain / 80)
    assert map_trajectory(path, **solvated, poisson_boltzmann=True, spacing=0.2).method.equation == "nonlinear"
    for command in ["map", "-o", "a.dx"], ["field", "--bond", "index 0", "index 1", "-o", "out"]:
        message = potmap.refusal(command[0], path, "--system", "system.xml", *command[1:])
        assert "implicit solvent" in message and "--dielectric" in message
