"""The Poisson–Boltzmann potential against exact solutions and APBS, through the Python calls and the commands."""

import numpy as np
import openmm
import pytest
import spheres
from openmmpotmap import CutoffPotentialMap, PotentialMap, map_trajectory, study_surface
from spheres import KT
from waterbox import add_map, charges_of, relative_l2, run, start, water

RADIUS, CENTER = 1.2, np.array([0.013, 0.027, 0.041])
POSITIONS = np.array([(0.95, 0, 0), (0, -0.7, 0.6), (-0.4, 0.5, -0.7), (0.1, 0.2, 0.9)])
CHARGES = [1, 1, -1, 1]
POINTS = spheres.around(RADIUS)


def write_sphere(path, positions=POSITIONS, charges=CHARGES, central_charge=0):
    atoms = [((0, 0, 0), central_charge, RADIUS), *zip(positions, charges, [0.1] * len(charges), strict=True)]
    line = "ATOM {} C SPH {} {:.4f} {:.4f} {:.4f} {} {:.2f}\n"
    path.write_text("".join(line.format(i, i, *10 * (CENTER + at), q, 10 * r) for i, (at, q, r) in enumerate(atoms, 1)))
    return path


def error_of(result, expected):
    return relative_l2(result.values_at(POINTS + CENTER) / KT, expected)


@pytest.mark.parametrize("salt", [0.15, 0.01, 0])
def test_a_surface_is_kirkwoods_and_closer_on_a_finer_grid(tmp_path, salt):
    path, expected = write_sphere(tmp_path / "sphere.pqr"), spheres.kirkwood(POINTS, POSITIONS, CHARGES, RADIUS, salt)
    default = error_of(study_surface(path, salt=salt, linear=True), expected)
    coarse = error_of(
        map_trajectory(path, poisson_boltzmann=True, salt=salt, linear=True, spacing=0.1, padding=0.6), expected
    )
    assert default < 0.012 and default < 0.7 * coarse < 0.02


def test_a_highly_charged_sphere_follows_the_nonlinear_equation(tmp_path):
    path, expected = (
        write_sphere(tmp_path / "sphere.pqr", [], [], -30),
        spheres.charged_sphere(POINTS, -30, RADIUS, 0.15),
    )
    assert error_of(study_surface(path), expected) < 0.005
    assert error_of(study_surface(path, linear=True), expected) > 0.2


@pytest.mark.long
@pytest.mark.parametrize("salt", [0.15, 0.01, 0])
def test_the_error_goes_on_falling(tmp_path, salt):
    path, expected = write_sphere(tmp_path / "sphere.pqr"), spheres.kirkwood(POINTS, POSITIONS, CHARGES, RADIUS, salt)
    settings = {"poisson_boltzmann": True, "salt": salt, "linear": True, "padding": 1}
    errors = [error_of(map_trajectory(path, spacing=spacing, **settings), expected) for spacing in (0.1, 0.05, 0.025)]
    assert (np.diff(errors) < 0).all() and errors[-1] < 0.007


def test_carbonic_anhydrase_is_that_of_apbs(shared_data):
    table = np.loadtxt(shared_data / "apbs" / "hca-linear.csv", delimiter=",", skiprows=1)
    result = study_surface(shared_data / "pqr" / "real" / "apbs_hca_ragged.pqr", linear=True)
    assert relative_l2(result.values_at(table[:, :3] / 10) / KT, table[:, 3]) < 0.03


def test_the_command_passes_each_setting_on_and_every_file_keeps_it(potmap, tmp_path):
    write_sphere(tmp_path / "sphere.pqr")
    flags = "--salt 0.05 --linear --solute-dielectric 4 --solvent-dielectric 80 --probe-radius 1.5 --ion-radius 1"
    flags += " --solver-spacing 1.5 --spacing 3 --temperature 310"
    outcome = potmap("map", "sphere.pqr", "--poisson-boltzmann", *flags.split(), "-o", "map.npz", "-o", "map.dx")
    assert outcome.code == 0 and "Poisson–Boltzmann, linear, 0.05 mol/l" in outcome.out
    expected = {
        "equation": "linear",
        "salt": 0.05,
        "solute_dielectric": 4,
        "solvent_dielectric": 80,
        "temperature": 310,
    }
    expected |= {"probe_radius": 0.15, "ion_radius": 0.1, "solver_spacing": 0.15}
    for name in "map.npz", "map.dx":
        method = PotentialMap.load(tmp_path / name).method
        assert {name: getattr(method, name) for name in expected} == pytest.approx(expected)


def test_refusals_name_the_option(potmap, tmp_path):
    write_sphere(tmp_path / "sphere.pqr")
    solve = "map", "sphere.pqr", "-o", "map.npz", "--poisson-boltzmann"
    assert "--salt needs --poisson-boltzmann" in potmap.refusal(*solve[:-1], "--salt", 0.1)
    assert "--cutoff does not apply" in potmap.refusal(*solve, "--cutoff", 9)
    assert "from 0 to 10 mol/l" in potmap.refusal(*solve, "--salt", 150)
    assert "memory" in potmap(*solve, "--spacing", 2, "--solver-spacing", 0.02).err
    assert "--linear" in potmap.refusal("surface", "sphere.pqr", "-o", "out", "--method", "screened", "--linear")


def test_maps_of_other_solutions_do_not_merge(tmp_path):
    path = write_sphere(tmp_path / "sphere.pqr")
    maps = [map_trajectory(path, poisson_boltzmann=True, spacing=0.1, salt=salt) for salt in (0.1, 0.2)]
    with pytest.raises(ValueError, match="salt"):
        PotentialMap.merge(maps)


def test_a_run_in_implicit_solvent_is_the_mean_over_its_frames(platform):
    system, modeller = water(count=4, method=openmm.app.NoCutoff)
    system.addForce(solvent := openmm.GBSAOBCForce())
    for charge in charges_of(system):
        solvent.addParticle(charge, 0.15, 0.8)
    force, radii = add_map(system), np.resize([0.15, 0.1, 0], 12)
    force.setPoissonBoltzmann(radii)
    context = start(platform, system, modeller)
    frames = np.array([positions for positions, _ in run(context, 3)])
    result = force.getMap(context)
    expected = map_trajectory(
        frames, charges=charges_of(system), radii=radii, poisson_boltzmann=True, like=result, platform="CPU"
    )
    assert relative_l2(result.values, expected.values) < 1e-3 and not result.warnings


def test_a_filled_interior_has_the_potential_of_the_surface_and_leaves_the_rest(platform):
    maps = []
    for is_filled in False, True:
        system = openmm.System()
        system.addParticle(1)
        system.addForce(force := CutoffPotentialMap())
        force.setCharges([1])
        force.setPoissonBoltzmann([0.5], salt=0)
        force.setGrid((-0.8, -0.8, -0.8), 0.1, 17, 17, 17)
        force.setInteriorFilled(is_filled)
        context = platform.context(system)
        context.setPositions([CENTER])
        force.addSample(context)
        maps.append(force.getMap(context))
    distances = np.linalg.norm(maps[0].grid.points() - CENTER, axis=-1)
    at_surface = 138.935 / 78.54 / 0.5
    np.testing.assert_allclose(maps[1].values[distances > 0.52], maps[0].values[distances > 0.52], rtol=1e-4)
    np.testing.assert_allclose(maps[1].values[distances < 0.45], at_surface, rtol=0.15)
    assert maps[0].values[distances < 0.45].min() > 3 * at_surface


def test_a_charge_that_passes_through_the_surface_leaves_no_spot(tmp_path):
    """In the second frame, the charged atom lies on the first frame's accessible surface."""
    core = [(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0), (0, 0, 0.2)]
    line = "ATOM {} {} LIG 1 {} {} {} {} 1.7\n"
    with (tmp_path / "arm.pqr").open("w") as file:
        for arm in (0.4, 0, 0), (0.4, 0.31, 0):
            rows = [line.format(i, "CA", *10 * np.array(at), 0) for i, at in enumerate(core)]
            file.writelines(["MODEL\n", *rows, line.format(4, "N", *10 * np.array(arm), 1), "ENDMDL\n"])
    at_contact = 138.935 / 78.54 / 0.17
    assert 0 < study_surface(tmp_path / "arm.pqr").values_at([(0.4, 0.31, 0)])[0] < at_contact


def test_bad_radii_are_named():
    force = CutoffPotentialMap()
    for radii, words in ([0.1, -0.1], "particle 1"), ([np.nan], "particle 0"), ([], "empty"), ([17], "10 nm"):
        with pytest.raises(openmm.OpenMMException, match=words):
            force.setPoissonBoltzmann(radii)
    assert force.getPoissonBoltzmann() is None
