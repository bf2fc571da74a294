"""PDB and mmCIF files as the archive and other programs write them, and the commands that complete them."""

import gzip
import subprocess
import sys
from pathlib import Path

import deposits as d
import numpy as np
import pytest
from deposits import at, changed, charges_by_number, moved, prepared, records, villin, without
from openmmpotmap import map_trajectory, prepare, probe_trajectory
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import describe

pytestmark = pytest.mark.usefixtures("in_scratch")


def complex_():
    """+3 e on the chain, +2 on a calcium and -4 on ATP."""
    chain = villin()
    return chain + d.ion("CA", "Ca", d.beyond(chain, 31, "CD", ("CG",), 2.5)) + d.compound("ATP", 102)


def renamed(atoms, names):
    return [atom._replace(name=names.get((atom.number, atom.name), atom.name)) for atom in atoms]


def with_second_location(labels=("A", "B")):
    """The less occupied one comes first."""
    atoms = []
    for atom in complex_():
        if atom.number in (29, 102):
            atoms.append(atom._replace(position=atom.position + 0.4, alternate=labels[0], occupancy=0.3))
            atom = atom._replace(alternate=labels[1], occupancy=0.7)
        atoms.append(atom)
    return atoms


def with_two_kinds():
    other = changed([a for a in d.grafted(villin(), 29, "ASP") if a.number == 29], alternate="B", occupancy=0.4)
    atoms = changed(complex_(), 29, alternate="A", occupancy=0.6)
    return [atom for atom in atoms if atom.number <= 29] + other + [atom for atom in atoms if atom.number > 29]


def as_charmm():
    atoms = renamed(
        changed(complex_(), chain="", segment="PROA", is_hetero=False), {(35, "O"): "OT1", (35, "OXT"): "OT2"}
    )
    water = [
        d.Atom("OH2", "TIP3", 1, np.zeros(3), "O", "", segment="SOLV"),
        d.Atom("SOD", "SOD", 1, np.ones(3), "Na", ""),
    ]
    return records(renamed(changed(atoms, 101, residue="CAL"), {(101, "CA"): "CAL"}) + water, elements=False)


def as_gromacs():
    atoms = renamed(
        changed(changed(complex_(), 24, residue="NLYS"), 29, residue="LYSH"), {(35, "O"): "OC1", (35, "OXT"): "OC2"}
    )
    return records(atoms, elements=False)


def split_by_a_box():
    box, atoms = np.array([90, 40, 40]), complex_()
    middle = at(atoms, 29, "CB")
    wrapped = [atom._replace(position=(atom.position - middle) % box + middle) for atom in atoms]
    return "CRYST1{:9.3f}{:9.3f}{:9.3f}  90.00  90.00  90.00 P 1           1\n".format(*box) + records(wrapped)


SAME = {
    "no elements": lambda: records(complex_(), elements=False),
    "an entry's code in the last columns": lambda: "".join(
        f"{line:72}1ABC{number:4}\n" for number, line in enumerate(records(complex_(), False).splitlines())
    ),
    "AutoDock's types": lambda: records(
        [a._replace(element={"N": "NA", "O": "OA"}.get(a.element, a.element)) for a in complex_()]
    ),
    "stars for primes": lambda: records(complex_()).replace("'", "*"),
    "alternate locations": lambda: records(with_second_location()),
    "two kinds of residue in one place": lambda: records(with_two_kinds()),
    "two ligands in one place": lambda: records(
        changed(complex_(), 102, occupancy=0.6) + changed(d.compound("ADP", 103), occupancy=0.4)
    ),
    "insertion codes": lambda: records(
        [a._replace(number=26, code="ABCD"[a.number - 27]) if 26 < a.number < 31 else a for a in complex_()]
    ),
    "hybrid-36": lambda: records([atom._replace(number=f"A{atom.number:03}") for atom in complex_()]),
    "an atom appended": lambda: records(without(complex_(), 29, "NZ") + [a for a in villin(29, 29) if a.name == "NZ"]),
    "a pasted record": lambda: records(complex_()).replace("HETATM", " HETATM", 1),
    "joined files": lambda: records([*villin(), "END", *complex_()[len(villin()) :], "END"]),
    "Windows": lambda: "\ufeff" + records(complex_()).replace("\n", "\r\n"),
    "CHARMM": as_charmm,
    "GROMACS": as_gromacs,
}


@pytest.mark.parametrize("case", SAME)
def test_a_file_as_programs_write_it_gives_the_same(case):
    clean, result = prepared(complex_()), prepared(SAME[case]())
    assert clean.net_charge == 1
    np.testing.assert_allclose(result.charges, clean.charges, atol=1e-9)
    np.testing.assert_allclose(result.positions, clean.positions, atol=1e-9)


def test_locations_without_labels_are_told_by_their_occupancies():
    assert charges_by_number(prepared(with_second_location(("", "")))) == charges_by_number(prepared(complex_()))


def test_a_snapshot_is_joined_across_its_box():
    result = prepared(split_by_a_box())
    assert result.net_charge == 1 and d.bond_lengths(result).max() < 1.8


def test_an_mmcif_file_gives_the_same_under_the_authors_names():
    atoms = changed(with_second_location(), chain="HH")
    sequence = d.loop(
        "entity_poly_seq", "entity_id num mon_id", [("HH", a.number, a.residue) for a in villin(20) if a.name == "CA"]
    )
    Path("a.cif.gz").write_bytes(gzip.compress(d.cif(atoms, sequence).encode()))
    result, clean = prepare("a.cif.gz"), prepared(complex_(), d.seqres(villin(20)))
    np.testing.assert_allclose(result.positions, clean.positions, atol=1e-9)
    assert charges_by_number(result) == charges_by_number(clean) and result.net_charge == 0
    assert [chain.id for chain in result.topology.chains()] == ["HH"]


def test_an_mmcif_file_defines_its_own_ligands():
    atoms = changed(d.compound("BEN"), residue="ZZZZZ")
    definition = d.dictionary.look_up("BEN")
    own = d.loop(
        "chem_comp_atom", "comp_id atom_id type_symbol", [("ZZZZZ", *row) for row in zip(*definition[:2], strict=True)]
    )
    own += d.loop(
        "chem_comp_bond", "comp_id atom_id_1 atom_id_2 value_order", [("ZZZZZ", *row) for row in definition.bonds]
    )
    for more in own, d.loop("chem_comp", "id pdbx_smiles", [("ZZZZZ", "NC(=N)c1ccccc1")]):
        assert prepared(d.cif(atoms, more), name="a.cif").net_charge == 1


def test_a_declared_bond_may_be_stretched():
    chain = d.grafted(villin(33), 34, "LYS")
    outward = at(chain, 34, "NZ") - at(chain, 34, "CA")
    atoms = chain + d.bonded(d.compound("BTN"), "C11", "O12", at(chain, 34, "NZ"), outward, 1.95)
    link = "LINK         NZ  LYS A  34                 C11 BTN A 101\n"
    assert charges_by_number(prepared(atoms))["34"] == 1 and charges_by_number(prepared(atoms, link))["34"] == 0


def test_models_side_by_side_are_subunits():
    result = prepared(d.models(villin(), moved(villin(), (30, 0, 0))), d.seqres(villin(20)), "a.pdb1")
    assert result.net_charge == 4 and [chain.id for chain in result.topology.chains()] == ["A", "A-2"]


def test_models_in_one_place_are_frames():
    """The second lacks a side chain's end, and has a water."""
    second = moved(without(villin(), 29, "NZ"), 0.3) + d.ion("HOH", "O", (0, 0, 0))
    probe = {"points": [(0, 0, 0)], "platform": "Reference"}
    files = d.write(d.models(villin(), second)), d.write(villin(), name="1.pdb"), d.write(second, name="2.pdb")
    both, one, two = (probe_trajectory(file, **probe) for file in files)
    assert both.num_samples == 2
    np.testing.assert_allclose(both.mean.potential, (one.mean.potential + two.mean.potential) / 2)
    shorter = d.models(villin(), without(villin(), 29), second)
    assert "1 left out for lack of residues" in prepared(shorter).notes[0]
    np.testing.assert_array_equal(probe_trajectory("a.pdb", **probe).mean.potential, both.mean.potential)


def test_a_map_holds_the_prepared_charges(potmap):
    from openmmpotmap import PotentialMap

    result = prepared(
        complex_(), "CRYST1   30.000   40.000   50.000  90.00  90.00  90.00 P 21 21 21    4\n", ph=4, leave_out=["CA"]
    )
    arguments = "--ph", 4, "--leave-out", "CA", "--range", "full", "--smearing", 1, "--spacing", 3, "-o", "a.npz"
    outcome = potmap("map", "a.pdb", *arguments)
    assert (
        outcome.code == 0
        and f"{result.net_charge:+d} e".replace("-", "−") in outcome.out
        and "CA 101, as asked" in outcome.out
    )
    potential = PotentialMap.load("a.npz")
    distances = np.linalg.norm(result.positions - potential.origin, axis=1)
    assert potential.values[0, 0, 0] == pytest.approx(138.935 * (result.charges / distances).sum(), abs=0.5)


def test_a_nucleotide_on_its_own_is_a_ligand():
    atoms = Atoms.from_topology(prepared(complex_()).topology)
    assert describe(atoms, atoms.is_heavy).startswith("12 amino acids, 1 CA, 1 ATP")


def test_the_field_on_a_ligands_bond_is_named_as_in_the_file(potmap):
    atoms = changed(villin(), chain="B") + changed(d.docked("CC(=O)[O-]"), chain="B")
    ends = "chainID B and resid 101 and name C2", "resname UNL and name O1"
    arguments = "field", d.write(d.cif(atoms), name="a.cif"), "--bond", *ends, "-o", "out"
    assert "--ligand UNL=..., or use --leave-out UNL" in potmap.refusal(*arguments)
    outcome = potmap(*arguments, "--ligand", "UNL=CC(=O)O")
    assert outcome.code == 0 and "UNL 101 C2→O1" in outcome.out and "Net charge: +2 e" in outcome.out


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.pdb", "nothing of use\n", "there is no ATOM or HETATM record"),
        ("a.pdb", records(villin())[:-45], "line 105: there are no coordinates"),
        ("a.pdb", records(villin()).replace(" LYS A", "  LYS A", 1), "line 1: there are no coordinates"),
        ("a.pdb", records(villin()).replace("ATOM", "atom", 1), "line 1: an atom's record must start"),
        ("a.pdb", d.seqres(villin(1)).partition("\n")[2] + records(villin()), "lists 22 residues, but states 35"),
        ("a.cif", d.cif(villin())[:-20], "cannot read it as mmCIF"),
        ("a.cif", "data_X\n_cell.length_a 1\n", "no table _atom_site"),
        ("a.pqr", "ATOM 1 NA NA 1 0.0 0.0 0.0 1.0 1.87\n", "only a PDB or mmCIF file"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_refused(name, text, words):
    with pytest.raises(ValueError, match=f"^{name}: .*{words}"):
        prepared(text, name=name)


def test_the_options_are_refused_where_they_would_do_nothing():
    with pytest.raises(ValueError, match="`ph` applies only to a PDB or mmCIF file without"):
        map_trajectory(d.write(villin(1, hydrogens=True)), forcefield="amber14-all.xml", ph=4)


def test_with_a_force_field_an_mmcif_file_has_the_authors_chains_too():
    atoms = changed(villin(1, hydrogens=True), chain="B") + changed(d.ion("NA", "Na", (0, 0, 0)), chain="B")
    options = {"forcefield": ["amber14-all.xml", "amber14/tip3p.xml"], "points": [(1, 0, 0)], "platform": "Reference"}
    readings = probe_trajectory(d.write(d.cif(atoms), name="a.cif"), select="chainID B and name NA", **options)
    assert readings.mean.potential[0] == pytest.approx(138.935, abs=0.01)


def test_a_membrane_is_not_completed(potmap):
    assert "give --forcefield" in potmap.refusal("membrane", d.write(villin()), "-o", "out")


def test_libraries_load_only_when_needed_and_none_opens_a_socket():
    code = """if True:
        import sys
        from openmmpotmap import prepare
        sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
        prepare("plain.pdb")
        assert not {"rdkit", "propka", "msgpack", "networkx", "MDAnalysis"} & sys.modules.keys()
        prepare("a.pdb", ph=5)
        assert not {"biotite", "MDAnalysis"} & sys.modules.keys()"""
    d.write(without(villin(), 35, "OXT"), name="plain.pdb"), d.write(complex_())
    subprocess.run([sys.executable, "-c", code], check=True)
