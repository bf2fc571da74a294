"""Finding water, lipids and ions, and joining a split solute."""

import numpy as np
import pytest
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import describe, find_composition
from openmmpotmap.molecules.elements import find_elements
from openmmpotmap.molecules.joining import Joiner
from study_support import WATER, build, ion, peptide


def chain_of(name, carbons):
    return name, [("O1", "O", 0)] + [(f"C{i}", "C", 0) for i in range(carbons)]


def residues_in(atoms, mask):
    return sorted({atoms.residues[index].name for index in atoms.residue_indices[mask]})


@pytest.mark.parametrize("has_elements", [True, False])
def test_parts_are_found_by_name_or_by_their_atoms(has_elements):
    four_sites = ("XW", [("OW", "O", 0), ("HW1", "H", 0), ("HW2", "H", 0), ("MW", None, 0)])
    residues = [*peptide()[0], WATER, four_sites, ("WAT", [("O", "O", 0)]), chain_of("POPC", 5), chain_of("OL", 16)]
    residues += [chain_of("NEW", 18)] * 20 + [chain_of("EOH", 2)] * 20 + [chain_of("LIG", 18)]
    residues += [ion("SOD", "Na", 1), ion("Cl-", "Cl", -1), ion("CA", "Ca", 2)]
    residues += [("ION", [("K", "K", 1)]), ("ION", [("BR", "Br", -1)])]
    topology, _ = build(residues)
    elements = Atoms.from_topology(topology).elements
    for atom in topology.atoms():
        atom.element = atom.element if has_elements else None
    atoms = Atoms.from_topology(topology)
    assert atoms.elements.tolist() == elements.tolist()

    parts = find_composition(atoms)
    assert residues_in(atoms, parts.water) == ["HOH", "WAT", "XW"]
    assert residues_in(atoms, parts.lipids) == ["NEW", "OL", "POPC"]
    assert residues_in(atoms, parts.cosolvent) == ["EOH"]
    assert describe(atoms, parts.rest) == "4 amino acids, 1 LIG (39 atoms)"
    assert list(parts.ions) == ["SOD", "Cl-", "CA", "K", "Br"]
    assert (np.sum([parts.water, parts.lipids, parts.cosolvent, parts.rest, *parts.ions.values()], axis=0) == 1).all()


def test_the_users_choice_replaces_what_is_found():
    atoms = Atoms.from_topology(build([WATER, WATER, chain_of("POPC", 2), chain_of("ODD", 2)])[0])
    parts = find_composition(atoms, water=[0, 1, 2], lipids=range(9, 12))
    assert (np.flatnonzero(parts.water).tolist(), np.flatnonzero(parts.rest).tolist()) == ([0, 1, 2], [*range(3, 9)])
    with pytest.raises(ValueError, match="both hold particle 2"):
        find_composition(atoms, water=[0, 1, 2], lipids=[2])
    with pytest.raises(ValueError, match="particle 12, but the topology has particles 0 to 11"):
        find_composition(atoms, water=[12])
    with pytest.raises(TypeError, match="list of particle indices"):
        find_composition(atoms, lipids="resname POPC")


def dimer():
    residues, positions = peptide()
    topology, _ = build([*residues, ion("ZN", "Zn", 2), *residues])
    return Atoms.from_topology(topology), np.concatenate([positions, [[2.5, 1, 1]], positions + np.array([1.7, 0, 0])])


@pytest.mark.parametrize("seed", range(5))
def test_a_complex_is_joined_whichever_images_its_atoms_are_in(seed):
    random = np.random.default_rng(seed)
    atoms, whole = dimer()
    box = np.array([[4.5, 0, 0], [1, 4, 0], [-2, 1.5, 3.5]])
    first, later = (whole + random.integers(-2, 3, whole.shape) @ box for _ in range(2))
    joiner = Joiner.of_complex(atoms, first, box)
    for frame in first, later:
        assert np.ptp(joiner.join(frame, box) - whole, axis=0) == pytest.approx(0, abs=1e-9)


def test_a_complex_longer_than_its_crystal_cell_stays_as_it_is():
    atoms, whole = dimer()
    box = np.diag([1.9, 2, 2])
    assert np.array_equal(Joiner.of_complex(atoms, whole, box).join(whole, box), whole)


def formula(name, **counts):
    return name, [(f"{element}{i}", element, 0) for element, count in counts.items() for i in range(count)]


def test_a_few_lipids_are_known_by_what_they_are():
    backbone = [("N", "N", 0), ("CA", "C", 0), ("C", "C", 0)]
    lipids = [
        formula("PIP3", C=47, H=80, O=22, P=4),
        formula("CARD", C=69, H=128, O=17, P=2),
        formula("STER", C=29, H=48, O=1),
        formula("GM1", C=73, H=130, N=3, O=31),
        formula("UNIT", C=42, N=1, O=8, P=1),
        ("LYSL", backbone + formula("", C=42, H=88, O=11, P=1)[1]),
        *(chain_of(name, 3) for name in ("SAPI2A", "PVCL2", "DLIPE", "SITO", "ECLIPA")),
        ("DPPGK", backbone),
    ]
    ligands = [
        formula("FAD", C=27, H=31, N=9, O=15, P=2),
        formula("COA", C=21, H=32, N=7, O=16, P=3, S=1),
        formula("HEM", C=34, H=30, N=4, O=4, Fe=1),
        formula("STI", C=29, H=31, N=7, O=1),
        formula("TES", C=19, H=28, O=2),
    ]
    topology, _ = build([*lipids, formula("BGLC", C=6, H=11, O=5), *ligands])
    residues = list(topology.residues())
    topology.addBond(*(next(residues[index].atoms()) for index in (2, len(lipids))))
    atoms = Atoms.from_topology(topology)
    parts = find_composition(atoms)
    assert residues_in(atoms, parts.rest) == sorted(name for name, _ in ligands)
    assert residues_in(atoms, parts.lipids) == sorted(["BGLC", *(name for name, _ in lipids)])


def test_the_parts_of_a_martini_system():
    def beads(name, names):
        return name, [(bead, None, 0) for bead in names.split()]

    waters = [beads(name, name) for name in ("W", "WF", "SW", "TW")] + [beads("PW", "W WP WM")]
    lipids = [beads("PAP6", "C1 C2 PO4 P4 GL1 GL2 D1A D2A C1B"), beads("XNCE", "AM1 AM2 T1A"), beads("STE", "ROH R1")]
    atoms = Atoms.from_topology(build([*waters, *lipids, beads("ALA", "BB"), beads("ION", "NA")])[0])
    parts = find_composition(atoms)
    assert atoms.is_coarse and atoms.names[atoms.elements == ""].tolist() == ["WP", "WM"]
    assert residues_in(atoms, parts.water) == ["PW", "SW", "TW", "W", "WF"]
    assert residues_in(atoms, parts.lipids) == ["PAP6", "STE", "XNCE"]
    assert (describe(atoms, parts.rest), list(parts.ions)) == ("1 amino acid (1 atom)", ["ION"])


def test_a_mass_tells_silicon_from_sulfur():
    names, masses = np.array(["SID", "SD", "CU1", "HE1", "CA"]), np.array([28.0855, 32.06, 63.546, 4.0, 9.0])
    assert find_elements([], names, [False] * 5, masses, False).tolist() == ["Si", "S", "Cu", "H", "C"]
