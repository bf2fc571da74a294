"""A group that Amber does not have, as it is in the structure: a ligand, a modified residue, or one in a rare state."""

from collections.abc import Mapping
from typing import Any

from rdkit import Chem

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.account import in_e
from openmmpotmap.molecules.preparation.capping import cap_links
from openmmpotmap.molecules.preparation.components import DICTIONARY, Component, is_sound, set_state
from openmmpotmap.molecules.preparation.elements import HALOGENS, is_metal
from openmmpotmap.molecules.preparation.group import Group
from openmmpotmap.molecules.preparation.protonation import Form
from openmmpotmap.molecules.preparation.requests import unknown_charge
from openmmpotmap.molecules.preparation.titration import neutralise

_HELIUM = 2  # It bonds to nothing, and so can hold the place of an atom that is gone.


class Ligand:
    """Its component, made neutral but for `form`, less what the structure has replaced, and with a cap on each link.

    Attributes:
        molecule: RDKit's. Its atoms have the component's indices, and the caps follow them.
        kept: The indices of the component's atoms that it has.
        fixed: Those of the atoms whose protonation is settled.
    """

    def __init__(self, group: Group, known: Mapping[Group, Component], positions: Array, form: Form) -> None:
        self.group, self.component = group, known[group]
        self.names, self.molecule = self.component.names, Chem.RWMol(self.component.molecule)
        self.index = {name: index for index, name in enumerate(self.names)}
        self.fixed = set(self.index.values() if self._is_small_ion() else self.component.fixed)
        neutralise(self.molecule, self.fixed)
        self.check()
        gone = cap_links(self.molecule, group, known, positions) | self._lost_halides() | self._absent_phosphate()
        for index in gone:
            self._remove(self.molecule.GetAtomWithIdx(index))
        for name, state in form.items():
            set_state(self.atom(name), *state)
        self.check()
        self.kept = [index for index in self.index.values() if index not in gone]
        self.fixed |= {*gone, *map(self.index.__getitem__, form), *range(len(self.names), self.molecule.GetNumAtoms())}
        self.metals = [index for index in self.kept if is_metal(self.molecule.GetAtomWithIdx(index).GetSymbol())]

    def atom(self, name: str) -> Any:
        return self.molecule.GetAtomWithIdx(self.index[name])

    @property
    def charge(self) -> int:
        """Without its metals."""
        return int(Chem.GetFormalCharge(self.molecule))

    @property
    def has_charged_atoms(self) -> bool:
        """Other than those that cancel a neighbour's."""
        atoms = (atom for atom in self.molecule.GetAtoms() if atom.GetFormalCharge())
        return any(not any(other.GetFormalCharge() for other in atom.GetNeighbors()) for atom in atoms)

    def describe(self) -> str:
        parts = Chem.MolToSmiles(self.molecule).split(".")
        return f"{'.'.join(part for part in parts if part != '[He]')} with {in_e(self.charge)}"

    def check(self) -> None:
        """After each change, which this also lets RDKit take in."""
        if not is_sound(self.molecule):
            partners = " and ".join(link.partner.label for link in self.group.links if link.partner)
            reason = f"it has no room for its bonds to {partners}" if partners else "its valences do not add up"
            raise unknown_charge(self.group, reason)

    def _is_small_ion(self) -> bool:
        """Such as carbonate, azide or ammonium, for which the dictionary has an entry in each state."""
        elements = [atom.GetSymbol() for atom in self.component.atoms]
        is_small = len(elements) <= 5 and elements.count("C") <= 1 and "P" not in elements and not self.group.links
        return is_small and self.component.origin == DICTIONARY and bool(self.component.stated_charge)

    def _lost_halides(self) -> set[int]:
        """What a metal has exchanged for the protein's atoms, as cisplatin does its chlorides."""
        bound = (self.molecule.GetAtomWithIdx(index) for _, index in self.component.metal_bonds)
        single = (atom.GetIdx() for atom in bound if not atom.GetDegree() and atom.GetSymbol() in HALOGENS)
        return {index for index in single if self.names[index] not in self.group.atoms}

    def _absent_phosphate(self) -> set[int]:
        """The dictionary gives every nucleotide one, but a strand may start with a hydroxyl, which this then makes."""
        group = self.group
        if not (self.index.keys() >= {"P", "O5'"} and group.is_linked("O3'")) or group.is_linked("P"):
            return set()
        indices = {self.index["P"], *(atom.GetIdx() for atom in self.atom("P").GetNeighbors() if atom.GetDegree() == 1)}
        if len(indices) != 4 or any(self.names[index] in group.atoms for index in indices):
            return set()
        set_state(self.atom("O5'"), 1, 0)
        return indices

    def _remove(self, atom: Any) -> None:
        for other in [neighbour.GetIdx() for neighbour in atom.GetNeighbors()]:
            self.molecule.RemoveBond(atom.GetIdx(), other)
        atom.SetAtomicNum(_HELIUM)
        atom.SetIsAromatic(False)
        set_state(atom, 0, 0)
