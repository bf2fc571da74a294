"""An atom's Drude particle and virtual sites go wherever it goes, and are not counted in a density."""

from pathlib import Path

import numpy as np
import openmm
import pytest
from openmmpotmap import CutoffPotentialMap, FieldProbes, map_trajectory, probe_trajectory, study_field
from probe_support import bond_by_source
from run_support import fixed_charges
from study_support import build, sample, write_pqr

CARBONYL = [
    ("C", "C", 1.9),
    ("O", "O", 1.4),
    ("N", "N", 0.9),
    ("DC", None, -1.4),
    ("DO", None, -1.4),
    ("DN", None, -1.2),
]
RESIDUES = [("CO", [*CARBONYL, ("LPA", None, -0.2)]), ("POT", [("POT", "K", 2.6), ("DPOT", None, -1.6)])]
ATOMS = np.array([[1, 1, 1], [1.123, 1, 1], [0.92, 1.1, 1]])
POSITIONS = np.array([*ATOMS, *ATOMS + 0.003, ATOMS[1] + [0.03, 0, 0], [1.5, 1.2, 1], [1.5, 1.202, 1]])
CHARGES = build(RESIDUES)[1]
OWN, NITROGEN = [3, 4, 6], [2, 5]


def expected(excluded):
    return bond_by_source(POSITIONS, None, CHARGES, 0, 1, excluded)[:, 4].sum()


def polarizable():
    system, _ = fixed_charges(*CHARGES)
    system.addForce(drude := openmm.DrudeForce())
    for particle, parent in (3, 0), (4, 1), (5, 2), (8, 7):
        drude.addParticle(particle, parent, -1, -1, -1, CHARGES[particle], 0.001, 1, 1)
    system.setVirtualSite(6, openmm.TwoParticleAverageSite(1, 0, 1 + 0.03 / 0.123, -0.03 / 0.123))
    return system


def test_probes_in_a_system(platform):
    system = polarizable()
    system.addForce(probes := FieldProbes())
    probes.addBondProbe(0, 1)
    probes.addBondProbe(0, 1, [2])
    context = platform.context(system)
    context.setPositions(POSITIONS)
    probes.addSample(context)
    assert probes.getReadings(context).mean.projection == pytest.approx([expected(OWN), expected(OWN + NITROGEN)], 1e-4)


@pytest.mark.parametrize("is_named", [True, False])
def test_probes_in_frames(tmp_path, is_named):
    path = write_pqr(tmp_path / "a.pqr", build(RESIDUES)[0], CHARGES, [POSITIONS])
    source, options = (path, {}) if is_named else (POSITIONS, {"system": polarizable()})
    options |= {"bonds": [(0, 1)], "platform": "Reference"}
    assert probe_trajectory(source, **options).mean.projection == pytest.approx([expected(OWN)])
    for result in (
        probe_trajectory(source, exclude=[2], **options),
        study_field(source, exclude=[2], own_residues=True, **options),
    ):
        assert result.mean.projection == pytest.approx([expected(OWN + NITROGEN)])


def test_the_field_study_goes_by_a_topologys_names_and_bonds():
    topology, _ = build(RESIDUES)
    atoms = list(topology.atoms())
    topology._bonds = []
    topology.addBond(atoms[1], atoms[6])
    probes = FieldProbes.forBonds(topology, [(0, 1)], excluded=[2], own_residues=True)
    probes, context = sample(probes, topology, CHARGES, [POSITIONS])
    assert probes.getReadings(context).mean.projection == pytest.approx([expected(OWN + NITROGEN)], rel=1e-4)


def test_a_density_counts_atoms(platform):
    system = polarizable()
    system.addForce(force := CutoffPotentialMap())
    force.setSmearing(0.1)
    force.setGridSpacing(0.1)
    force.addGroup("all", range(9), force.NumberDensity)
    force.addGroup("Drude particles", [3, 4], force.NumberDensity)
    context = platform.context(system)
    context.setPositions(POSITIONS)
    force.addSample(context)
    counts = [group.number_density.values.sum() / 1000 for group in force.getMap(context).groups.values()]
    assert counts == pytest.approx([4, 2], rel=2e-3)


def test_a_selection_takes_them_along(potmap):
    path = write_pqr(Path("a.pqr"), build(RESIDUES)[0], CHARGES, [POSITIONS])
    options = {"smearing": 0.1, "spacing": 0.1, "platform": "Reference", "quantities": ["charge", "number"]}
    map_trajectory(path, groups={"ion": "name POT", "oxygen": "name O"}, **options).save("a.npz")
    result = potmap.map(path, "--spacing", 1, "--smearing", 1, "--select", "name POT", "--platform", "Reference")
    assert result.charge_signature[1] == pytest.approx(1)
    groups = type(result).load("a.npz").groups.values()
    sums = [item.values.sum() / 1000 for group in groups for item in group.maps().values()]
    assert sums == pytest.approx([1, 1, -0.2, 1], rel=5e-3)
