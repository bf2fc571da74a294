"""Invented PDB and mmCIF files, from OpenMM's villin, the dictionary's compounds and RDKit's chains. In Å."""

import functools
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from openmm import app
from openmmpotmap import prepare
from openmmpotmap.molecules.preparation import dictionary
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from scipy.spatial.transform import Rotation

BACKBONE = ("N", "CA", "C", "O", "OXT")
ARCHIVED = "REVDAT   1   01-JAN-20 XXXX    0\nMASTER        0    0    0\n"


class Atom(NamedTuple):
    name: str
    residue: str
    number: int
    position: np.ndarray
    element: str
    chain: str = "A"
    is_hetero: bool = False
    alternate: str = ""
    occupancy: float = 1
    code: str = ""
    segment: str = ""
    charge: str = ""


@functools.cache
def _villin():
    lines = (Path(app.__file__).parent / "data" / "test.pdb").read_text().splitlines(keepends=True)
    pdb = app.PDBFile(io.StringIO("".join(line for line in lines[:700] if line[17:20] not in ("HOH", " Cl"))))
    pairs = zip(pdb.topology.atoms(), 10 * pdb.getPositions(asNumpy=True)._value, strict=True)
    return [Atom(atom.name, atom.residue.name, atom.residue.index + 1, at, atom.element.symbol) for atom, at in pairs]


def villin(first=24, last=35, hydrogens=False):
    """Of LSDEDFKAVFGMTRSAFANLPLWKQQHLKKEKGLF, from 1. With charged ends, 24 to 35 has +3 e, and the whole +2 e."""
    return [atom for atom in _villin() if first <= atom.number <= last and (hydrogens or atom.element != "H")]


def at(atoms, number, name):
    return next(atom.position for atom in atoms if (atom.number, atom.name) == (number, name))


def changed(atoms, only=None, /, **fields):
    """Those of one residue, or all."""
    return [atom._replace(**fields) if only in (None, atom.number) else atom for atom in atoms]


def without(atoms, number, *names):
    """Some atoms of a residue, or all of it."""
    return [atom for atom in atoms if atom.number != number or (names and atom.name not in names)]


def moved(atoms, shift=0, turn=np.eye(3)):  # noqa: B008
    return [atom._replace(position=turn @ atom.position + shift) for atom in atoms]


def unit(vector):
    return vector / np.linalg.norm(vector)


def ion(name, element, position, number=101):
    return [Atom(element.upper(), name, number, np.array(position, float), element, is_hetero=True)]


def beyond(atoms, number, name, bases, distance):
    """A point at a distance from an atom, away from those that it is bonded to."""
    origin = at(atoms, number, name)
    return origin + distance * unit(sum(unit(origin - at(atoms, number, base)) for base in bases))


def compound(code, number=101, hydrogens=False, shift=(60, 0, 0)):
    definition, ideal = dictionary.look_up(code), dictionary.ideal_positions(code)
    pairs = zip(definition.names, definition.elements, strict=True)
    shift = shift - 10 * ideal[definition.names[0]]
    atoms = [Atom(name, code, number, 10 * ideal[name] + shift, element, is_hetero=True) for name, element in pairs]
    return [atom for atom in atoms if hydrogens or atom.element != "H"]


def grafted(atoms, number, code):
    """With another side chain."""
    new = compound(code, number)
    old_frame, new_frame = ([at(some, number, name) for name in ("CA", "N", "C")] for some in (atoms, new))
    turn = Rotation.align_vectors(old_frame[1:] - old_frame[0], new_frame[1:] - new_frame[0])[0].as_matrix()
    side = moved([atom for atom in new if atom.name not in BACKBONE], old_frame[0] - turn @ new_frame[0], turn)
    own = changed([atom for atom in atoms if atom.number == number and atom.name in BACKBONE], residue=code)
    before, after = [a for a in atoms if a.number < number], [a for a in atoms if a.number > number]
    return before + own + changed(side, is_hetero=False) + after


def bonded(group, name, leaving, partner, outward, length=1.45):
    """The group, with `partner` in the place of an atom that it loses, and pointing `outward`."""
    number = group[0].number
    origin = at(group, number, name)
    axes = [origin - at(group, number, leaving), np.mean([atom.position for atom in group], axis=0) - origin]
    turn = Rotation.align_vectors([outward, outward + 0.01], axes, [np.inf, 1])[0].as_matrix()
    return moved(without(group, number, leaving), partner + length * unit(outward) - turn @ origin, turn)


def _embedded(molecule, hydrogens):
    whole = Chem.AddHs(molecule, addResidueInfo=True)
    assert rdDistGeom.EmbedMolecule(whole, randomSeed=2, useRandomCoords=True) == 0
    pairs = zip(whole.GetAtoms(), whole.GetConformer().GetPositions(), strict=True)
    return [(atom, position) for atom, position in pairs if hydrogens or atom.GetSymbol() != "H"]


@functools.cache
def polymer(helm):
    """Such as "PEPTIDE1{A.[dK]}$$$$" or "RNA1{R(A)P.R(U)}$$$$"."""
    atoms = []
    for atom, position in _embedded(Chem.MolFromHELM(helm), False):
        info = atom.GetPDBResidueInfo()
        names = info.GetName().strip(), info.GetResidueName().strip()
        atoms.append(Atom(*names, info.GetResidueNumber(), position, atom.GetSymbol()))
    return sorted(atoms, key=lambda atom: atom.number)


@functools.cache
def docked(smiles, hydrogens="none", name="UNL"):
    """As Open Babel writes a pose, each atom named by its element; with "none", "polar" or "all" of its hydrogens."""
    atoms = []
    for atom, position in _embedded(Chem.MolFromSmiles(smiles), hydrogens != "none"):
        if not (hydrogens == "polar" and atom.GetSymbol() == "H" and atom.GetNeighbors()[0].GetSymbol() == "C"):
            symbol = atom.GetSymbol()
            atoms.append(Atom(symbol.upper(), name, 101, position + np.array([60, 0, 0]), symbol, is_hetero=True))
    return atoms


def records(atoms, elements=True):
    """Text among the atoms stands for itself."""
    lines = []
    for serial, a in enumerate(atoms, 1):
        if isinstance(a, str):
            lines.append(a)
            continue
        name = a.name if len(a.name) == 4 or len(a.element) == 2 else f" {a.name}"
        where = f"{a.residue.rjust(3):4}{a.chain:1}{a.number:>4}{a.code:1}"
        numbers = "{:8.3f}{:8.3f}{:8.3f}{:6.2f} 20.00".format(*a.position, a.occupancy)
        end = f"{a.segment:4}{a.element.upper() * elements:>2}{a.charge}"
        lines.append(
            f"{'HETATM' if a.is_hetero else 'ATOM':6}{serial:5} {name:4}{a.alternate:1}{where}   {numbers}      {end}"
        )
    return "\n".join(line.rstrip() for line in lines) + "\n"


def models(*each):
    return "".join(f"MODEL     {number:4}\n{records(atoms)}ENDMDL\n" for number, atoms in enumerate(each, 1))


def seqres(atoms):
    names = list({atom.number: atom.residue for atom in atoms}.values())
    rows = (" ".join(name.rjust(3) for name in names[start : start + 13]) for start in range(0, len(names), 13))
    return "".join(f"SEQRES{row:4} {atoms[0].chain}{len(names):5}  {text}\n" for row, text in enumerate(rows, 1))


def loop(table, columns, rows):
    heads = "".join(f"_{table}.{column}\n" for column in columns.split())
    return f"loop_\n{heads}" + "".join(" ".join(f'"{v}"' if v != "" else "?" for v in row) + "\n" for row in rows)


def cif(atoms, more=""):
    """The archive's own names and numbers differ from the author's. The entity is the author's chain."""
    columns = "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id "
    columns += (
        "label_seq_id pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id"
    )
    rows = []
    for serial, a in enumerate(atoms, 1):
        record, label = ("HETATM", "Z") if a.is_hetero else ("ATOM", chr(ord("Y") - ord(a.chain[0]) + ord("A")))
        place = label, "other" if a.is_hetero else a.chain, a.number + 500, a.code
        numbers = *a.position.round(3), a.occupancy, 20
        rows.append((record, serial, a.element, a.name, a.alternate, a.residue, *place, *numbers, a.number, a.chain))
    return f"data_XXXX\n{more}" + loop("atom_site", f"{columns} pdbx_PDB_model_num", [(*row, 1) for row in rows])


def write(atoms, head="", name="a.pdb"):
    """In the current folder. `atoms` may be the text."""
    Path(name).write_text(head + (atoms if isinstance(atoms, str) else records(atoms) + "END\n"), "utf-8")
    return name


def prepared(atoms, head="", name="a.pdb", **options):
    result = prepare(write(atoms, head, name), **options)
    assert np.isfinite(result.positions).all()
    assert abs(result.charges.sum() - result.net_charge) < 1e-6
    return result


def charges_by_number(result):
    return {r.id: round(sum(result.charges[a.index] for a in r.atoms()), 4) for r in result.topology.residues()}


def names_in(result, number):
    return {atom.name for atom in result.topology.atoms() if atom.residue.id == str(number)}


def bond_lengths(result):
    pairs = np.array([(one.index, other.index) for one, other in result.topology.bonds()])
    return 10 * np.linalg.norm(np.subtract(*result.positions[pairs.T]), axis=1)
