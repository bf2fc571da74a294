"""Completing what is no standard residue: ligands, cofactors, modified residues and ions."""

from pathlib import Path

import deposits as d
import numpy as np
import pytest
from deposits import at, changed, charges_by_number, compound, docked, grafted, names_in, prepared, villin, without
from openmmpotmap.molecules.preparation import dictionary
from rdkit import Chem
from rdkit.Chem import rdDistGeom

pytestmark = pytest.mark.usefixtures("in_scratch")

# At pH 7, as the textbooks and the usual force fields have them.
CHARGES = {"ATP": -4, "ADP": -3, "GTP": -4, "AMP": -2, "ADN": 0, "NAD": -1, "NAI": -2, "NAP": -3, "NDP": -4, "FAD": -2}
CHARGES |= {"FMN": -2, "SAM": 1, "SAH": 0, "COA": -4, "TPP": -2, "PLP": -2, "BTN": -1, "GSH": -1, "CIT": -3, "SIA": -1}
CHARGES |= {"SO4": -2, "PO4": -2, "ACY": -1, "NO3": -1, "AZI": -1, "SCN": -1, "NH4": 1, "CYN": -1, "GOL": 0, "TRS": 1}
CHARGES |= {"BEN": 1, "SPM": 4, "STI": 1, "IMD": 0, "ASC": -1, "PC1": 0, "CDL": -2, "ARG": 1, "GLU": -1, "MTX": -2}


@pytest.mark.parametrize("code", CHARGES)
def test_a_ligand_has_its_charge_at_ph_7(code):
    result = prepared(villin(33) + compound(code))
    assert result.net_charge == CHARGES[code]
    assert d.bond_lengths(result).min() > 0.9 and d.bond_lengths(result).max() < 1.9


@pytest.mark.parametrize(
    ("code", "charge"),
    [("HEM", -2), ("HEC", -2), ("CLA", 0), ("CNC", 0), ("SF4", 2), ("FES", 2), ("F3S", 1), ("ALF", -1), ("NCO", 3)],
)
def test_a_metal_cofactor_has_its_usual_charge(code, charge):
    result = prepared(villin(33) + compound(code))
    assert result.net_charge == charge and np.abs(result.charges).max() <= 3.001


def test_an_oxidation_state_is_given_or_refused():
    assert prepared(compound("HEM"), ligands={"HEM": "-1"}).net_charge == -1
    with pytest.raises(ValueError, match="OEX 101 cannot be worked out: the oxidation state of its Ca and Mn"):
        prepared(compound("OEX"))
    assert prepared(compound("OEX"), ligands={"OEX": 6}).net_charge == 6


def test_a_cluster_under_other_names_is_known_or_refused_at_once():
    assert prepared([atom._replace(name=atom.element) for atom in compound("SF4")]).net_charge == 2
    atoms = [atom._replace(name=atom.element) for atom in compound("ICS")]
    with pytest.raises(ValueError, match="ICS 101 cannot be worked out"):
        prepared([*atoms[:-1], atoms[-1]._replace(element="Se")])


def test_a_cluster_makes_its_cysteine_a_thiolate():
    atoms, cluster = grafted(villin(33), 34, "CYS"), compound("FES")
    outward = at(atoms, 34, "SG") - at(atoms, 34, "CA")
    ghost = d.Atom("X", "FES", 101, 2 * at(cluster, 101, "FE1") - at(cluster, 101, "FE2"), "C")
    result = prepared(atoms + d.bonded([*cluster, ghost], "FE1", "X", at(atoms, 34, "SG"), outward, 2.3))
    assert [charges_by_number(result)[number] for number in ("34", "101")] == [-1, 2]


@pytest.mark.parametrize(("code", "ph", "charge"), [("ATP", 4, -3), ("ACT", 2, 0), ("IMD", 5, 1), ("TRS", 9, 0)])
def test_a_ligand_follows_the_ph(code, ph, charge):
    assert prepared(compound(code), ph=ph).net_charge == charge


def test_partial_charges_are_a_force_fields():
    result = prepared(compound("ACT"))
    charges = dict(zip((atom.name for atom in result.topology.atoms()), result.charges, strict=True))
    assert charges["O"] == charges["OXT"] == pytest.approx(-0.85, abs=0.1) and charges["C"] > 0.7
    assert "MMFF94" in result.notes[-1] and "ACT 101 (−1 e)" in result.notes[-1]


@pytest.mark.parametrize(
    ("code", "charge"),
    [("MSE", 0), ("SEP", -2), ("PTR", -2), ("MLY", 1), ("ALY", 0), ("CGU", -2), ("SEC", -1), ("HSE", 0)],
)
def test_a_modified_residue_is_part_of_its_chain(code, charge):
    atoms = changed(grafted(villin(33), 34, code), 34, is_hetero=True)
    assert list(charges_by_number(prepared(atoms)).values()) == [1, charge, -1]
    assert charges_by_number(prepared(without(atoms, 33)))["34"] == charge + 1
    assert charges_by_number(prepared(without(atoms, 33), d.seqres(atoms)))["34"] == charge


def test_a_stretched_bond_does_not_make_it_another_compound():
    acetate = compound("ACT")
    place = d.beyond(acetate, 101, "C", ("O", "OXT"), 2.0)
    assert prepared([a._replace(position=place) if a.name == "CH3" else a for a in acetate]).net_charge == -1


def test_atoms_that_a_ligand_lacks_are_built():
    assert prepared(without(compound("HEM"), 101, "CBA", "CGA", "O1A", "O2A")).net_charge == -2
    result = prepared(without(compound("ATP"), 101, "PG", "O1G", "O2G", "O3G"))
    assert result.net_charge == -4 and "PG" in names_in(result, 101) and d.bond_lengths(result).max() < 1.8


@pytest.mark.parametrize(
    ("residue", "atom", "code", "own", "leaving", "charge", "hydrogens"),
    [
        ("ASN", "ND2", "NAG", "C1", "O1", 0, -2),  # A glycan.
        ("LYS", "NZ", "RET", "C15", "O1", 1, -2),  # A protonated Schiff base.
        ("LYS", "NZ", "BTN", "C11", "O12", 0, -2),  # An amide.
        ("CYS", "SG", "PLM", "C1", "O1", 0, -1),  # A thioester.
        ("SER", "OG", "AMP", "P", "O3P", -1, -1),  # A phosphodiester.
    ],
)
def test_a_covalent_ligand_shares_its_bond(residue, atom, code, own, leaving, charge, hydrogens):
    chain, ligand = grafted(villin(33), 34, residue), compound(code)
    outward = at(chain, 34, atom) - at(chain, 34, "CA")
    result, apart = (
        prepared(chain + d.bonded(ligand, own, leaving, at(chain, 34, atom), outward)),
        prepared(chain + ligand),
    )
    assert result.net_charge == charge and len(result.charges) - len(apart.charges) == hydrogens - 1
    assert f"Cross-links: {residue} 34 to {code} 101." in result.notes


def test_ions_are_kept_if_they_are_bound():
    atoms = villin()
    site = d.beyond(atoms, 31, "CD", ("CG",), 2.5)
    for name, element, charge in ("FE2", "Fe", 2), ("FE", "Fe", 3), ("CU1", "Cu", 1), ("CAL", "Ca", 2), ("NA", "Na", 0):
        assert prepared(atoms + d.ion(name, element, site)).net_charge == 3 + charge
    free = d.ion("MG", "Mg", (0, 0, 0)) + d.ion("CL", "Cl", (0, 0, 9), 102) + d.ion("HOH", "O", (0, 0, 2), 103)
    result = prepared(atoms + free + d.ion("DUM", "N", (9, 9, 0), 104))
    assert result.notes[0] == "Left out of the file: water (1 HOH); dummy atoms (1 DUM); free ions (1 MG, 1 CL)."
    assert result.net_charge == 3 and prepared(atoms + free, ligands={"MG": 2}).net_charge == 5
    assert prepared(atoms + changed(d.ion("FE", "Fe", site), charge="2+")).net_charge == 5
    with pytest.raises(ValueError, match="ION 101 cannot be worked out: its name does not tell the oxidation state"):
        prepared(atoms + d.ion("ION", "Fe", site))


def test_a_metal_takes_a_sulfonamides_proton():
    ligand = compound("AZM")
    assert prepared(ligand).net_charge == 0
    assert prepared(ligand + d.ion("ZN", "Zn", d.beyond(ligand, 101, "N1", ("S1",), 2.0), 102)).net_charge == 1


POSES = {"C[NH+](C)CCc1c[nH]c2ccccc12": 1, "CC(=O)Nc1ccc(cc1)C(=O)[O-]": -1, "NC(=[NH2+])c1ccc(Cl)cc1": 1}
POSES |= {"C[n+]1cccc(c1)C(N)=O": 1, "OCC(O)COP(=O)([O-])[O-]": -2, "CN(C)CCO": 0, "Oc1ccc(cc1C#N)[N+](=O)[O-]": 0}


@pytest.mark.parametrize("hydrogens", ["polar", "all"])
@pytest.mark.parametrize("smiles", POSES)
def test_a_docked_ligands_hydrogens_tell_its_charge(smiles, hydrogens):
    result = prepared(docked(smiles, hydrogens))
    assert (result.net_charge, len(result.charges)) == (POSES[smiles], len(docked(smiles, "all")))


def test_without_hydrogens_only_a_ligand_without_acid_or_base_is_accepted():
    neutral = "CC(=O)Nc1ccc(O)c(c1)-c1cccnc1"
    assert len(prepared(docked(neutral)).charges) == len(docked(neutral, "all"))
    for name in "UNL", "LIG", "ATP":
        with pytest.raises(ValueError, match=rf"{name} 101 .* suggests .* with \+1 e.* ligands=\{{'{name}'"):
            prepared(docked("CN(C)CCc1ccccc1", name=name))


def test_a_ligand_is_known_by_its_bonds_under_other_names_of_atoms():
    assert prepared([atom._replace(name=atom.element) for atom in compound("ATP")[::-1]]).net_charge == -4


def test_an_analogue_under_its_parents_name():
    analogue = [atom._replace(name="CL6", element="Cl") if atom.name == "N6" else atom for atom in compound("AMP")]
    result = prepared(analogue)
    assert result.net_charge == -2 and "N6" not in names_in(result, 101)


def test_hydrogens_on_a_phosphate_are_no_reason_to_leave_it_neutral():
    assert prepared(compound("ATP", hydrogens=True)).net_charge == -4


def test_the_user_gives_a_smiles_a_charge_or_a_file():
    pose, smiles = docked("CN(C)CCc1ccccc1"), "c1ccccc1CCN(C)C"
    whole = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(whole, randomSeed=1)
    Chem.MolToMolFile(whole, "neutral.sdf")
    for given, charge in (smiles, 1), ("c1ccccc1CC[N](C)C", 0), (1, 1), ("+1", 1), ("0", 0), (Path("neutral.sdf"), 0):
        result = prepared(pose, ligands={"A:UNL 101": given})
        assert (result.net_charge, len(result.charges)) == (charge, whole.GetNumAtoms() + charge)
    assert prepared(pose, ph=12, ligands={"unl": smiles}).net_charge == 0
    assert prepared(pose, ligands={"UNL": -3}).net_charge == -3

    charges = {"C": -0.15, "H": 0.12, "N": -0.3}
    symbols, places = [atom.GetSymbol() for atom in whole.GetAtoms()], whole.GetConformer().GetPositions()
    rows = (
        f"{i} {e}{i} {x} {y} {z} {e.lower()}3 1 MOL {charges[e]}\n"
        for i, (e, (x, y, z)) in enumerate(zip(symbols, places, strict=True), 1)
    )
    Path("own.mol2").write_text("@<TRIPOS>MOLECULE\nMOL\n26 0\nSMALL\nbcc\n\n@<TRIPOS>ATOM\n" + "".join(rows))
    result = prepared(pose, ligands={"UNL": "own.mol2"})
    np.testing.assert_allclose(result.charges, [charges[atom.element.symbol] for atom in result.topology.atoms()])
    assert d.bond_lengths(result).max() < 1.6 and result.notes[-1] == "Charges: own.mol2 for UNL 101 (0 e)."


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ligands": {"UNL": "CCO"}}, "'CCO' is not UNL 101. They have 3 and 11 heavy atoms"),
        ({"ligands": {"UNL": "C1CC"}}, "no molecule that RDKit can read"),
        ({"ligands": {"UNL": 0.5}}, "whole number, not 0.5"),
        (
            {"ligands": {"LIG": 1}},
            "names 'LIG', which the structure does not have; beside standard residues it has UNL",
        ),
        ({"leave_out": ["UNL 7"]}, "names 'UNL 7'"),
        ({"leave_out": "UNL"}, "there is nothing but"),
        ({"ph": 70}, "from 0 to 14"),
    ],
)
def test_a_bad_request_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        prepared(docked("CN(C)CCc1ccccc1"), **options)


@pytest.mark.long
def test_the_dictionary_reads_as_biotite_reads_it():
    from biotite.structure import info

    for code in np.random.default_rng(1).choice(info.all_residues(), 300).tolist():
        if ideal := dictionary.ideal_positions(code):
            theirs, ours = info.residue(code, allow_missing_coord=True), dictionary.look_up(code)
            assert ours.names == theirs.atom_name.tolist() and ours.charges == theirs.charge.tolist()
            assert len(ours.bonds) == theirs.bonds.get_bond_count()
            assert len(ideal) == 1 or np.nanmax(np.abs(10 * np.array(list(ideal.values())) - theirs.coord)) < 2e-3
