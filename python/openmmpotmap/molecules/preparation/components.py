"""The chemistry of a group that Amber does not have: its bonds, hydrogens and formal charges, as RDKit holds them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rdkit import Chem, rdBase

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation import dictionary
from openmmpotmap.molecules.preparation.deposit import Definition
from openmmpotmap.molecules.preparation.elements import HALOGENS, is_metal
from openmmpotmap.molecules.preparation.grouping import free_name

DICTIONARY = "the dictionary"
BOND_TYPES = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
_ORDERS = {"SING": 1, "DOUB": 2, "TRIP": 3}
_VALENCES = {"C": 4, "N": 3, "O": 2, "S": 2, "Se": 2, "P": 3, "As": 3} | dict.fromkeys(HALOGENS, 1)


@dataclass(frozen=True, eq=False)
class Component:
    """`molecule` has the heavy atoms, each with a count of hydrogens. Its metals have neither bonds nor charge.

    Attributes:
        origin: Where it was found, in words.
        fixed: The atoms whose protonation no pH changes.
        metal_bonds: From a metal to an atom.
        stated_charge: Of the whole with its metals, as it was defined; None if it has no definition.
        states_metals: Whether that gives each metal a charge.
    """

    molecule: Any
    names: list[str]
    origin: str
    fixed: frozenset[int] = frozenset()
    leaving: frozenset[int] = frozenset()
    metal_bonds: tuple[tuple[int, int], ...] = ()
    stated_charge: int | None = None
    states_metals: bool = False
    find_ideal: Callable[[], Mapping[str, Array]] = dict

    def renamed(self, names: Mapping[int, str]) -> "Component":
        """The other atoms keep their names where those are still free."""
        taken = set(names.values())
        kept = {index: name for index, name in enumerate(self.names) if index not in names and name not in taken}
        taken |= set(kept.values())
        new = [names.get(i) or kept.get(i) or free_name(atom.GetSymbol(), taken) for i, atom in enumerate(self.atoms)]

        def find_ideal() -> dict[str, Array]:
            ideal = self.find_ideal()
            return {name: ideal[old] for name, old in zip(new, self.names, strict=True) if old in ideal}

        return replace(self, names=new, find_ideal=find_ideal)

    @property
    def atoms(self) -> list[Any]:
        return list(self.molecule.GetAtoms())


def new_atom(element: str, hydrogens: int = 0, charge: int = 0) -> Any:
    atom = Chem.Atom(element)
    atom.SetNoImplicit(True)
    set_state(atom, hydrogens, charge)
    return atom


def set_state(atom: Any, hydrogens: int, charge: int) -> None:
    atom.SetNumExplicitHs(hydrogens)
    atom.SetFormalCharge(charge)


def add_protons(atom: Any, count: int) -> None:
    set_state(atom, atom.GetNumExplicitHs() + count, atom.GetFormalCharge() + count)


def is_sound(molecule: Any) -> bool:
    """Check the valences, and find the aromatic rings."""
    with rdBase.BlockLogs():
        return bool(Chem.SanitizeMol(molecule, catchErrors=True) == Chem.SanitizeFlags.SANITIZE_NONE)


def assemble(atoms: Iterable[Any], bonds: Iterable[tuple[int, int, int]]) -> Any:
    """From bonds with their orders. None if that is no molecule."""
    molecule = Chem.RWMol()
    for atom in atoms:
        molecule.AddAtom(atom)
    for first, second, order in bonds:
        molecule.AddBond(first, second, BOND_TYPES[order])
    return molecule.GetMol() if is_sound(molecule) else None


@functools.cache
def from_dictionary(code: str) -> Component | None:
    definition = dictionary.look_up(code)
    component = definition and from_definition(definition, DICTIONARY)
    return component and replace(component, find_ideal=lambda: dictionary.ideal_positions(code))


def from_definition(definition: Definition, origin: str) -> Component | None:
    """An atom that is cut from a metal, or has no stated charge, gets the one that its other bonds leave it."""
    elements = dict(zip(definition.names, definition.elements, strict=True))
    if "X" in elements.values() or not all(set(bond[:2]) <= elements.keys() for bond in definition.bonds):
        return None
    index = {name: place for place, name in enumerate(name for name in elements if elements[name] != "H")}
    hydrogens, valences = dict.fromkeys(elements, 0), dict.fromkeys(elements, 0)
    bonds, metal_bonds = [], []
    for one, other, kind in definition.bonds:
        one, other = sorted((one, other), key=lambda name: (elements[name] == "H", not is_metal(elements[name])))
        if is_metal(elements[one]):
            metal_bonds += [(index[one], index[other])] if other in index else []
            continue
        order = _ORDERS.get(kind.upper(), 1)
        valences[one] += order
        valences[other] += order
        hydrogens[one] += other not in index
        bonds += [(index[one], index[other], order)] if other in index else []

    bound = frozenset(atom for bond in metal_bonds for atom in bond)
    stated = dict(zip(definition.names, definition.charges or (), strict=False))
    atoms = []
    for name, place in index.items():
        charge = charge_of(elements[name], valences[name])
        # Some entries call an acid an anion, and still list its hydrogen.
        if name in stated and place not in bound and not (stated[name] < charge == 0 and hydrogens[name]):
            charge = stated[name]
        atoms.append(new_atom(elements[name], hydrogens[name], 0 if is_metal(elements[name]) else charge))
    if not atoms or (molecule := assemble(atoms, bonds)) is None:
        return None
    leaving = frozenset(index[name] for name in definition.leaving if name in index)
    states_metals = all(stated.get(name) for name in index if is_metal(elements[name]))
    total = sum(stated.values())
    return Component(molecule, list(index), origin, bound, leaving, tuple(metal_bonds), total, states_metals)


def charge_of(element: str, valence: int) -> int:
    """The formal charge of an atom whose bond orders add up to `valence`."""
    if element == "B":
        return 3 - valence
    excess = valence - _VALENCES.get(element, valence)
    return excess if excess < 2 else excess % 2


def from_smiles(smiles: str, origin: str) -> Component | None:
    """What it writes in brackets stays as it is, but for the [nH] that it cannot do without."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    if molecule is None or not molecule.GetNumAtoms():
        return None
    written = [atom for atom in molecule.GetAtoms() if atom.GetNoImplicit()]
    fixed = frozenset(atom.GetIdx() for atom in written if atom.GetFormalCharge() or not atom.GetIsAromatic())
    return _from_molecule(molecule, origin, fixed)


def from_mol_block(text: str, origin: str) -> Component | None:
    """If it lists hydrogens, it stays as it is."""
    with rdBase.BlockLogs():
        whole = Chem.MolFromMolBlock(text, removeHs=False)
    if whole is None or not whole.GetNumHeavyAtoms():
        return None
    molecule = Chem.RemoveAllHs(whole)
    has_hydrogens = whole.GetNumAtoms() > molecule.GetNumAtoms()
    fixed = frozenset(atom.GetIdx() for atom in molecule.GetAtoms() if has_hydrogens or atom.GetFormalCharge())
    return _from_molecule(molecule, origin, fixed)


def _from_molecule(molecule: Any, origin: str, fixed: frozenset[int]) -> Component | None:
    whole = Chem.AddHs(Chem.RemoveAllHs(molecule))
    Chem.Kekulize(whole, clearAromaticFlags=True)
    taken: set[str] = set()
    names = [free_name(atom.GetSymbol().upper(), taken) for atom in whole.GetAtoms()]
    kinds = {BOND_TYPES[order]: kind for kind, order in _ORDERS.items()}
    definition = Definition(
        names,
        [atom.GetSymbol() if atom.GetAtomicNum() else "X" for atom in whole.GetAtoms()],
        [
            (names[b.GetBeginAtomIdx()], names[b.GetEndAtomIdx()], kinds.get(b.GetBondType(), ""))
            for b in whole.GetBonds()
        ],
        [atom.GetFormalCharge() for atom in whole.GetAtoms()],
    )
    component = from_definition(definition, origin)
    return component and replace(component, fixed=component.fixed | fixed)
