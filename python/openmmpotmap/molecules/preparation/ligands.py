"""The template of a group that Amber does not have: a ligand, a modified residue, or a residue in a rare state."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation import titration
from openmmpotmap.molecules.preparation.account import in_e
from openmmpotmap.molecules.preparation.capping import cap_links, pass_ring_proton
from openmmpotmap.molecules.preparation.charging import partial_charges
from openmmpotmap.molecules.preparation.components import DICTIONARY, Component, add_protons, is_sound, set_state
from openmmpotmap.molecules.preparation.elements import HALOGENS, amber_radii, binds_tightly, is_metal
from openmmpotmap.molecules.preparation.group import Group, Shape, Template
from openmmpotmap.molecules.preparation.grouping import free_name
from openmmpotmap.molecules.preparation.metals import CLUSTERS, oxidation_state
from openmmpotmap.molecules.preparation.protonation import TIGHT_CONTACT, Form
from openmmpotmap.molecules.preparation.requests import unknown_charge
from openmmpotmap.units import ANGSTROMS_PER_NM

_WEAKEST_BOUND_ACID = 11.0  # The highest pKa of an acid whose proton a metal displaces.
_EASING = 2.0
_STRONG_ACID = 3.0  # One that holds a proton got it from a program that only filled valences.
_SHAPES = {Chem.HybridizationType.SP: Shape.LINEAR, Chem.HybridizationType.SP2: Shape.PLANAR}


class Conditions(NamedTuple):
    """What decides a group's protonation, from the weakest to the strongest."""

    ph: float
    reads_hydrogens: bool
    charge: int | None = None
    form: Form = {}  # noqa: RUF012


class Ligand:
    """A component, changed to what it is in the structure. Its caps follow its own atoms."""

    def __init__(
        self, group: Group, known: Mapping[Group, Component], positions: Array, conditions: Conditions
    ) -> None:
        self._group, self._component, self._conditions = group, known[group], conditions
        self._molecule = Chem.RWMol(self._component.molecule)
        self._names, self._index = self._component.names, {name: i for i, name in enumerate(self._component.names)}
        self._fixed = set(self._component.fixed) | (set(self._index.values()) if self._is_small_ion() else set())
        self._written_charge = Chem.GetFormalCharge(self._molecule)
        titration.neutralise(self._molecule, self._fixed)
        self._check()
        self._gone = cap_links(self._molecule, group, known, positions) | self._unseen_parts()
        self._fixed |= self._gone | set(range(len(self._names), self._molecule.GetNumAtoms()))
        for name, state in conditions.form.items():
            set_state(self._atom(name), *state)
            self._fixed.add(self._index[name])
        for atom in map(self._molecule.GetAtomWithIdx, self._gone):
            atom.SetFormalCharge(0)
            atom.SetIsAromatic(False)
            for bond in list(atom.GetBonds()):
                self._molecule.RemoveBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())
            atom.SetAtomicNum(2)  # Helium bonds to nothing, and keeps the other atoms' indices.
            atom.SetNumExplicitHs(0)
        self._check()
        self.is_by_hydrogens = False
        self._sites = self._yield_to_metals(titration.find_sites(self._molecule, self._fixed))
        self._metals = [i for i in self._kept() if is_metal(self._molecule.GetAtomWithIdx(i).GetSymbol())]

    def protonate(self) -> bool:
        """Returns whether the charge that was asked for, if any, can be reached."""
        chosen: list[titration.Site] | None = titration.protonated_at(self._sites, self._conditions.ph)
        if self._conditions.charge is not None and not self._metals:
            change = self._conditions.charge - Chem.GetFormalCharge(self._molecule)
            chosen = titration.protonated_for(self._sites, change, self._has_proton)
        elif (by_hydrogens := self._by_hydrogens()) is not None:
            chosen, self.is_by_hydrogens = by_hydrogens, True
        if chosen is not None:
            titration.apply(self._molecule, self._sites, chosen)
            self._check()
        return chosen is not None

    @property
    def has_charged_atoms(self) -> bool:
        """Other than those that cancel a neighbour's."""
        atoms = (atom for atom in self._molecule.GetAtoms() if atom.GetFormalCharge())
        return any(not any(other.GetFormalCharge() for other in atom.GetNeighbors()) for atom in atoms)

    def describe(self) -> str:
        parts = Chem.MolToSmiles(self._molecule).split(".")
        return f"{'.'.join(part for part in parts if part != '[He]')} with {in_e(Chem.GetFormalCharge(self._molecule))}"

    def to_template(self) -> Template:
        whole = Chem.AddHs(self._molecule)
        charges, method = partial_charges(whole)
        formal = Chem.GetFormalCharge(whole) + self._charge_metals(charges)
        names, taken = {i: self._names[i] for i in self._kept()}, set(self._names)
        for index in self._kept():
            for other in whole.GetAtomWithIdx(index).GetNeighbors():
                if other.GetAtomicNum() == 1:
                    names[other.GetIdx()] = _hydrogen_name(whole.GetAtomWithIdx(index), self._names[index], taken)
        place = {index: number for number, index in enumerate(names)}
        own = charges[list(names)]
        # What the caps hold returns to the atoms that they hang on.
        linked = [place[self._index[link.atom]] for link in self._group.links] or list(place.values())
        np.add.at(own, linked, (formal - own.sum()) / len(linked))

        pairs = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in whole.GetBonds()]
        bonds = [(place[i], place[j]) for i, j in (*pairs, *self._component.metal_bonds) if i in place and j in place]
        atoms = list(map(whole.GetAtomWithIdx, names))
        elements, shapes = [atom.GetSymbol() for atom in atoms], list(map(_shape, atoms))
        basis = f"bonds from {self._component.origin}"
        basis += ", protons from the file" * (self.is_by_hydrogens and bool(self._sites))
        source = f"{method} ({basis}{', net charge as given' * (self._conditions.charge is not None)})"
        radii = amber_radii(elements, bonds)
        return Template(list(names.values()), elements, bonds, shapes, own, radii, formal, source, self._find_ideal)

    def _kept(self) -> list[int]:
        return [index for index in range(len(self._names)) if index not in self._gone]

    def _atom(self, name: str) -> Any:
        return self._molecule.GetAtomWithIdx(self._index[name])

    def _check(self) -> None:
        if not is_sound(self._molecule):
            partners = " and ".join(link.partner.label for link in self._group.links if link.partner)
            reason = f"it has no room for its bonds to {partners}" if partners else "its valences do not add up"
            raise unknown_charge(self._group, reason)

    def _is_small_ion(self) -> bool:
        """Such as carbonate, azide or ammonium, for which the dictionary has an entry in each state."""
        elements = [atom.GetSymbol() for atom in self._component.atoms]
        is_small = len(elements) <= 5 and elements.count("C") <= 1 and "P" not in elements and not self._group.links
        return is_small and self._component.origin == DICTIONARY and bool(self._component.stated_charge)

    def _unseen_parts(self) -> set[int]:
        """What a metal has exchanged for the protein's atoms, as cisplatin does its chlorides."""
        bound = (self._component.atoms[index] for _, index in self._component.metal_bonds)
        single = (atom.GetIdx() for atom in bound if not atom.GetDegree() and atom.GetSymbol() in HALOGENS)
        return {index for index in single if self._names[index] not in self._group.atoms}

    def _yield_to_metals(self, sites: list[titration.Site]) -> list[titration.Site]:
        """An atom that binds a metal has no proton to spare, and takes none. Returns the other sites."""
        by_atom = {site.atom: site for site in sites}
        for name, contact in self._group.contacts.items():
            atom, site = self._atom(name), by_atom.get(self._index[name])
            is_tight = binds_tightly(contact.metal) and (contact.distance < TIGHT_CONTACT or atom.GetSymbol() != "N")
            if atom.GetIdx() in self._fixed or (not is_tight and (site is None or site.is_acid)):
                continue
            if site is None and atom.GetSymbol() == "N" and atom.GetNumExplicitHs() and atom.GetDegree() == 2:
                if not (atom.GetIsAromatic() and pass_ring_proton(atom)):
                    add_protons(atom, -1)
                self._check()
                self._fixed.add(atom.GetIdx())
                by_atom = {other.atom: other for other in titration.find_sites(self._molecule, self._fixed)}
                by_atom = {index: other for index, other in by_atom.items() if index in {s.atom for s in sites}}
            elif site is not None and (not site.is_acid or site.pka < _WEAKEST_BOUND_ACID):
                add_protons(atom, -site.is_acid)
                self._fixed.add(by_atom.pop(site.atom).atom)
        # The metal's charge also eases the next proton off the same phosphate.
        near = {other.GetIdx() for name in self._group.contacts for other in self._atom(name).GetNeighbors()}
        eased = {other.GetIdx() for center in near for other in self._molecule.GetAtomWithIdx(center).GetNeighbors()}
        return [site._replace(pka=site.pka - _EASING * (site.atom in eased)) for site in by_atom.values()]

    def _has_proton(self, site: titration.Site) -> bool:
        held = self._molecule.GetAtomWithIdx(site.atom).GetNumExplicitHs() + (not site.is_acid)
        return self._conditions.reads_hydrogens and bool(self._group.count_hydrogens(self._names[site.atom]) >= held)

    def _by_hydrogens(self) -> list[titration.Site] | None:
        """The protonated sites, if the group has all its polar hydrogens in the file."""
        group, titrated = self._group, {site.atom for site in self._sites}
        if not (self._conditions.reads_hydrogens and group.hydrogens) or len(group.atoms) < len(self._kept()):
            return None
        change = 0
        for atom in map(self._molecule.GetAtomWithIdx, self._kept()):
            if atom.GetSymbol() != "C" and atom.GetIdx() not in self._fixed:
                extra = group.count_hydrogens(self._names[atom.GetIdx()]) - atom.GetNumExplicitHs()
                if extra < 0 and atom.GetIdx() not in titrated and not atom.GetIsAromatic():
                    return None
                change += extra
        chosen = titration.protonated_for(self._sites, change, self._has_proton)
        return None if chosen is None or any(site.pka < _STRONG_ACID for site in chosen) else chosen

    def _charge_metals(self, charges: Array) -> int:
        """Give the metals their oxidation states in `charges`. Returns what that adds to the whole."""
        if not self._metals:
            return 0
        atoms, name = self._component.atoms, self._group.residue.name.upper()
        donors = {metal: [j for i, j in self._component.metal_bonds if i == metal] for metal in self._metals}
        states = [oxidation_state(atoms[i].GetSymbol(), [atoms[j].GetSymbol() for j in donors[i]]) for i in donors]
        ring = [j for j in donors[self._metals[0]] if atoms[j].GetSymbol() == "N" and atoms[j].IsInRingSize(5)]
        surplus = 0
        if len(ring) == 4:  # The dictionary draws a porphyrin's bonds in several ways, but its charge is always −2.
            is_porphyrin = atoms[self._metals[0]].GetSymbol() in ("Fe", "Mg")
            surplus = is_porphyrin * (-2 - sum(atoms[j].GetFormalCharge() for j in ring))
            charges[ring] = (charges[ring].sum() + surplus) / 4
        if self._conditions.charge is not None:
            total = self._conditions.charge - Chem.GetFormalCharge(self._molecule) - surplus
        elif name in CLUSTERS:
            total = CLUSTERS[name] - self._written_charge
        elif None not in states and (self._component.origin == DICTIONARY or not self._component.stated_charge):
            total = sum(filter(None, states))
        elif self._component.stated_charge:
            total = self._component.stated_charge - self._written_charge - surplus
        else:
            metals = " and ".join(dict.fromkeys(atoms[i].GetSymbol() for i in self._metals))
            raise unknown_charge(self._group, f"the oxidation state of its {metals} is unknown")
        charges[self._metals] = total / len(self._metals)
        return int(total + surplus)

    def _find_ideal(self) -> Mapping[str, Array]:
        """The dictionary's conformation, or else one of RDKit's."""
        if ideal := self._component.find_ideal():
            return ideal
        from rdkit.Chem import rdDistGeom

        whole = Chem.AddHs(self._component.molecule)
        with rdBase.BlockLogs():
            if self._metals or rdDistGeom.EmbedMolecule(whole, randomSeed=1, useRandomCoords=True) < 0:
                return {}
        return dict(zip(self._names, whole.GetConformer().GetPositions() / ANGSTROMS_PER_NM, strict=False))


def _shape(atom: Any) -> Shape:
    is_bent = atom.GetSymbol() not in ("C", "N", "B") or atom.GetDegree() > 3
    return Shape.TETRAHEDRAL if is_bent else _SHAPES.get(atom.GetHybridization(), Shape.TETRAHEDRAL)


def _hydrogen_name(carrier: Any, name: str, taken: set[str]) -> str:
    """After its carrier: HB1 on CB, and HO4 on O4."""
    stem = "H" + ("" if name == "N" else name.removeprefix("C"))
    if carrier.GetTotalNumHs(includeNeighbors=True) == 1 and stem not in taken and len(stem) <= 4:
        taken.add(stem)
        return stem
    return free_name(stem if len(stem) < 4 else "H", taken)
