"""Finding water, lipids and ions, and joining a split solute."""

import numpy as np
import pytest
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import describe, find_composition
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
