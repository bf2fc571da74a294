"""Completing proteins and nucleic acids: atoms, ends, protonation, charges and radii."""

import deposits as d
import numpy as np
import openmm
import pytest
from deposits import at, changed, charges_by_number, grafted, moved, names_in, prepared, villin, without
from openmm import app
from openmmpotmap import prepare
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

pytestmark = pytest.mark.usefixtures("in_scratch")
DNA = "RNA1{[dR](A)P.[dR](T)P.[dR](G)}$$$$"


@pytest.mark.parametrize(
    "atoms", [lambda: villin(1), lambda: d.polymer(DNA), lambda: d.polymer("RNA1{R(C)P.R(U)}$$$$")]
)
def test_openmm_finds_the_same_charges_and_no_strain(atoms):
    result = prepared(atoms())
    system = app.ForceField("amber14-all.xml").createSystem(result.topology)
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    parameters = [[value._value for value in nonbonded.getParticleParameters(i)] for i in range(len(result.charges))]
    charges, sigmas, epsilons = np.transpose(parameters)
    np.testing.assert_allclose(result.charges, charges, atol=1e-9)
    np.testing.assert_allclose(result.radii, 2 ** (-5 / 6) * sigmas * (epsilons > 0), atol=1e-6)

    angles = next(force for force in system.getForces() if isinstance(force, openmm.HarmonicAngleForce))
    is_hydrogen = [atom.element.symbol == "H" for atom in result.topology.atoms()]
    for index in range(angles.getNumAngles()):
        *three, ideal, _ = angles.getAngleParameters(index)
        one, other = (d.unit(result.positions[end] - result.positions[three[1]]) for end in three[::2])
        assert not any(is_hydrogen[atom] for atom in three) or abs(np.arccos(one @ other) - ideal._value) < 0.25


def test_built_atoms_have_their_bonds_their_hand_and_room():
    whole = villin(1)
    kept = [atom for atom in whole if atom.name in ("N", "CA", "C") or atom.number % 3]
    result = prepared(kept)
    assert result.net_charge == 2 and len(result.charges) == len(villin(1, hydrogens=True))
    assert d.bond_lengths(result).min() > 0.95 and d.bond_lengths(result).max() < 1.85
    places = {(atom.residue.id, atom.name): 10 * result.positions[atom.index] for atom in result.topology.atoms()}
    for atom in whole:
        if atom.name in ("CB", "O") and atom.number < 35:
            assert np.linalg.norm(places[str(atom.number), atom.name] - atom.position) < 0.5
    heavy = [place for (_, name), place in places.items() if name[0] != "H"]
    bonds = sum("H" not in (one.name[0], other.name[0]) for one, other in result.topology.bonds())
    assert len(KDTree(heavy).query_pairs(2.0)) == bonds
    assert "heavy atoms to ASP 3, PHE 6, VAL 9" in "".join(result.notes)


def test_a_strand_without_its_phosphates_gets_them():
    result = prepared([atom for atom in d.polymer(DNA) if "P" not in atom.name])
    assert result.net_charge == -2 and d.bond_lengths(result).max() < 1.9


@pytest.mark.parametrize("seed", range(3))
def test_the_result_turns_with_the_file(seed):
    atoms = [atom for atom in grafted(villin(1), 10, "TYR") if atom.number % 4 or atom.name in d.BACKBONE]
    atoms += (
        d.compound("GOL") + d.compound("NH4", 102, shift=at(atoms, 1, "N") + 5) + d.compound("SO4", 103, shift=9)[:1]
    )
    turn = Rotation.random(rng=seed).as_matrix()
    first, second = prepared(atoms), prepared(moved(atoms, 50, turn))
    np.testing.assert_array_equal(first.charges, second.charges)
    assert np.abs(first.positions @ turn.T + 5 - second.positions).max() < 0.003


@pytest.mark.parametrize("seed", range(5))
def test_any_mixture_of_hydrogens_gives_the_same_charges(seed):
    rng, whole = np.random.default_rng(seed), villin(1, hydrogens=True)
    result = prepared([atom for atom in whole if atom.element != "H" or rng.random() < 0.2 * seed + 0.1])
    assert len(result.charges) == len(whole) and charges_by_number(result) == charges_by_number(prepared(whole))


def test_the_files_own_hydrogens_and_deuterons_stay_where_they_are():
    whole = villin(1, hydrogens=True)
    heavy_water = [a._replace(name="D" + a.name[1:], element="D") if a.element == "H" else a for a in whole]
    for atoms in whole, heavy_water:
        distances = KDTree([atom.position for atom in whole]).query(10 * prepared(atoms).positions)[0]
        assert distances.max() < 0.002


def test_a_hydroxyl_turns_to_an_acceptor():
    atoms = grafted(villin(), 29, "SER")
    oxygen, axis = at(atoms, 29, "OG"), d.unit(at(atoms, 29, "OG") - at(atoms, 29, "CB"))
    for side in 1, -1:
        towards = d.unit(axis / 3 + side * d.unit(np.cross(axis, oxygen - at(atoms, 29, "CA"))))
        result = prepared(atoms + d.ion("F", "F", oxygen + 2.7 * towards), ligands={"F": -1})
        (hydrogen,) = (a.index for a in result.topology.atoms() if (a.residue.id, a.name) == ("29", "HG"))
        assert d.unit(10 * result.positions[hydrogen] - oxygen) @ towards > 0.9


def gapped(*between):
    return [atom for atom in villin() if atom.number < 26] + list(between) + villin(28)


def capped():
    first = [
        a._replace(residue="ACE", name=a.name.replace("CA", "CH3")) for a in villin(23, 23) if a.name in d.BACKBONE[1:]
    ]
    return first + villin(24, 34) + [atom._replace(residue="NH2") for atom in villin(35) if atom.name == "N"]


# The file, and the charges of LYS 24 and of the whole.
ENDS = {
    "no OXT": lambda: (without(villin(), 35, "OXT"), "", 2, 3),
    "no OXT, by SEQRES": lambda: (without(villin(), 35, "OXT"), d.seqres(villin()), 2, 3),
    "the start unresolved": lambda: (villin(), d.seqres(villin(1)), 1, 2),
    "the end unresolved": lambda: (villin(24, 33), d.seqres(villin()), 2, 4),
    "a mutant of SEQRES": lambda: (grafted(villin(), 25, "ALA"), d.seqres(villin(20)), 1, 2),
    "another chain's SEQRES": lambda: (villin(), d.seqres(villin(1, 20)), 2, 3),
    "a residue of one atom": lambda: (villin(24, 34) + villin(35)[:1], "", 2, 4),
    "a gap": lambda: (gapped(), "", 2, 3),
    "a gap with TER": lambda: (gapped("TER"), "", 2, 3),
    "caps": lambda: (capped(), "", 1, 3),
    "caps in SEQRES": lambda: (capped(), d.seqres(capped()), 1, 3),
}


@pytest.mark.parametrize("case", ENDS)
def test_only_true_ends_are_charged(case):
    atoms, head, first, net = ENDS[case]()
    result = prepared(atoms, head)
    charges = charges_by_number(result)
    assert (charges["24"], result.net_charge) == (first, net) and charges["25"] == charges["28"] == 0


def test_molecules_that_share_a_chain_have_their_own_ends():
    one, other = without(villin(), 35, "OXT"), moved(villin(), 40)
    renumbered = [atom._replace(number=atom.number + 12) for atom in other]
    for atoms in [*one, *other], [*one, "TER", *renumbered]:
        result = prepared(
            changed(atoms[: len(one)], chain="")
            + [a if a == "TER" else a._replace(chain="") for a in atoms[len(one) :]]
        )
        assert sum(atom.name in ("OXT", "H3") for atom in result.topology.atoms()) == 4


def test_rings_and_d_amino_acids():
    ring = prepared(d.polymer("PEPTIDE1{G.[dK].A.[dD].K.G}$PEPTIDE1,PEPTIDE1,6:R2-1:R1$$$"))
    assert list(charges_by_number(ring).values()) == [0, 1, 0, -1, 1, 0]
    assert "Charges: Amber ff14SB for 6 standard residues." in ring.notes


def test_a_disulfide():
    result = prepared(d.polymer("PEPTIDE1{C.G.G.C}$PEPTIDE1,PEPTIDE1,1:R3-4:R3$$$"))
    assert result.net_charge == 0 and "HG" not in names_in(result, 1) | names_in(result, 4)


def test_a_five_prime_phosphate_counts():
    strand = without(d.polymer(DNA), 1)
    assert prepared(strand).net_charge == -3 and "OP3" in names_in(prepared(strand), 2)
    assert prepared(strand, d.seqres(d.polymer(DNA))).net_charge == -2  # It links to a residue that is missing.


@pytest.mark.parametrize(
    ("code", "name", "charge"),
    [
        *[("HIS", name, 1) for name in ("HIP", "HSP", "HISH")],
        *[("HIS", name, 0) for name in ("HIS", "HID", "HSE")],
        *[("GLU", "GLH", 0), ("ASP", "ASH", 0), ("ASP", "ASPP", 0), ("LYS", "LYN", 0), ("LYS", "LSN", 0)],
        *[("CYS", "CYM", -1), ("CYS", "CYX", 0), ("TYR", "TYM", -1), ("ARG", "ARN", 0)],
    ],
)
def test_a_name_decides_also_at_the_ends(code, name, charge):
    atoms = villin(26, 28)
    for number in 26, 27, 28:
        atoms = changed(grafted(atoms, number, code), number, residue=name)
    result = prepared(atoms)
    assert list(charges_by_number(result).values()) == [charge + 1, charge, charge - 1]
    assert [residue.name for residue in result.topology.residues()] == [name] * 3


def test_the_hydrogens_of_a_prepared_file_decide_but_not_those_of_an_entry():
    whole = villin(1, hydrogens=True)
    free, neighbour = ("NE2", "CD2") if any(a.name == "HD1" and a.number == 27 for a in whole) else ("ND1", "CG")
    proton = d.Atom("HX", "HIS", 27, d.beyond(whole, 27, free, (neighbour, "CE1"), 1.0), "H")
    acid = d.Atom("HE1", "GLU", 31, d.beyond(whole, 31, "OE1", ("CD",), 1.0), "H")
    atoms = without([*whole, proton, acid], 29, "HZ1")
    result = prepared(atoms)
    assert [charges_by_number(result)[number] for number in ("27", "29", "31")] == [1, 0, 0]
    assert "+1 e on HIS 27, by the file's hydrogens" in "".join(result.notes)
    assert prepared(atoms, d.ARCHIVED).net_charge == 2
    assert prepared(atoms, d.ARCHIVED + "EXPDTA    NEUTRON DIFFRACTION\n").net_charge == 3


def test_hydrogens_that_only_fill_valences_do_not_decide():
    atoms = [atom for atom in villin(1, hydrogens=True) if not (atom.residue == "LYS" and atom.name == "HZ1")]
    for number, name, carbon in (3, "OD2", "CG"), (4, "OE2", "CD"), (5, "OD2", "CG"), (31, "OE2", "CD"):
        residue = "ASP" if carbon == "CG" else "GLU"
        atoms.append(d.Atom("H", residue, number, d.beyond(atoms, number, name, (carbon,), 1.0), "H"))
    pymol = [a._replace(name="H01") if a.name == "HA" else a for a in without(villin(1, hydrogens=True), 1, "H3")]
    for some in atoms, pymol:
        assert charges_by_number(prepared(some)) == charges_by_number(prepared(villin(1)))


def rows_of(result):
    pairs = zip(result.topology.atoms(), 10 * result.positions, strict=True)
    return [d.Atom(a.name, a.residue.name, int(a.residue.id), place, a.element.symbol) for a, place in pairs]


def test_a_thiols_hydrogen_is_missed_only_where_others_have_theirs():
    atoms = rows_of(prepared(grafted(grafted(villin(), 26, "CYS"), 34, "CYS")))
    assert prepared(without(atoms, 26, "HG")).net_charge == 2
    assert prepared(without(without(atoms, 26, "HG"), 34, "HG")).net_charge == 3


def test_charmm_puts_its_caps_into_the_residues():
    names = {(23, "CH3"): "CAY", (23, "C"): "CY", (23, "O"): "OY", (35, "N"): "NT"}
    atoms = [atom._replace(name=names.get((atom.number, atom.name), atom.name)) for atom in rows_of(prepared(capped()))]
    result = prepared(changed(changed(atoms, 23, residue="LYS", number=24), 35, residue="LEU", number=34))
    assert (charges_by_number(result)["24"], result.net_charge, len(result.charges)) == (1, 3, len(atoms))


def test_a_modified_strand_may_start_with_a_hydroxyl():
    result = prepared(changed(d.polymer("RNA1{[dR](U)P.[dR](A)}$$$$"), 1, residue="DU"))
    assert result.net_charge == -1 and "HO5'" in names_in(result, 1)


@pytest.mark.parametrize(
    ("code", "atom", "bases", "metal", "charge"),
    [
        ("CYS", "SG", ("CB",), "Zn", -1),
        ("CYS", "SG", ("CB",), "Ca", 0),
        ("TYR", "OH", ("CZ",), "Fe", -1),
        ("TYR", "OH", ("CZ",), "Mg", 0),
        ("HIS", "NE2", ("CE1", "CD2"), "Zn", 0),
        ("HIS", "ND1", ("CE1", "CG"), "Cu", 0),
        ("GLU", "OE1", ("CD",), "Ca", -1),
    ],
)
def test_a_bound_metal_decides_at_any_ph(code, atom, bases, metal, charge):
    atoms = grafted(villin(33), 34, code)
    atoms += d.ion(metal.upper(), metal, d.beyond(atoms, 34, atom, bases, 2.15))
    for ph in None, 2:
        result = prepared(atoms, ph=ph)
        assert charges_by_number(result)["34"] == charge and charges_by_number(result)["101"] >= 2
        assert code != "HIS" or f"H{atom[1:]}" not in names_in(result, 34)


def test_the_charge_falls_with_the_ph():
    """Villin has 4 acids, 5 lysines, an arginine, a histidine and two ends."""
    charges = [prepared(villin(1), ph=ph).net_charge for ph in (0, 5, 7.2, 9, 14)]
    assert charges == [8, 3, 2, 1, -5]


def test_lysozyme_titrates_as_in_pdb2pqr(shared_data):
    """Its version 3.8 with PARSE, since it has no tyrosinate and no neutral terminus for Amber."""
    for ph, charge in (4, 12), (7, 8), (10, 6):
        assert abs(prepare(shared_data / "structures" / "1aki.pdb.gz", ph).net_charge - charge) <= 1


def test_what_has_no_known_charge_or_shape_is_refused_by_name():
    unknown = changed(
        [atom for atom in villin() if atom.number != 29 or atom.name in (*d.BACKBONE, "CB")], 29, residue="UNK"
    )
    with pytest.raises(ValueError, match=r"a\.pdb: the charge of UNK 29 .* ligands=\{'UNK'.* leave_out"):
        prepared(unknown)
    assert prepared(unknown, ligands={"UNK": 0}).net_charge == 2
    trace = changed(moved([atom for atom in villin() if atom.name == "CA"], 40), chain="B")
    with pytest.raises(ValueError, match=r"B:LYS 24 has only CA.*'B:'"):
        prepared(villin() + trace)
    assert prepared(villin() + trace, leave_out=["B:"]).net_charge == 3
    with pytest.raises(ValueError, match="B:LYS 24 lies on top of A:LYS 24"):
        prepared(villin() + changed(moved(villin(), 0.1), chain="B"))
