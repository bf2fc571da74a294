"""The protonation of standard residues: by name, by metal, by the file's hydrogens, and else by the pH."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.amber import find_template
from openmmpotmap.molecules.preparation.deposit import Row
from openmmpotmap.molecules.preparation.elements import binds_tightly
from openmmpotmap.molecules.preparation.group import Group, HeavyAtoms, Template
from openmmpotmap.molecules.preparation.naming import CAPS, inner_template

Form = Mapping[str, tuple[int, int]]
"""By atom, its hydrogens and its formal charge."""

FORMS: dict[str, Form] = {
    "ASP": {"OD2": (0, -1)},
    "ASH": {"OD2": (1, 0)},
    "GLU": {"OE2": (0, -1)},
    "GLH": {"OE2": (1, 0)},
    "HID": {"ND1": (1, 0), "NE2": (0, 0)},
    "HIE": {"ND1": (0, 0), "NE2": (1, 0)},
    "HIP": {"ND1": (1, 1), "NE2": (1, 0)},
    "HIM": {"ND1": (0, -1), "NE2": (0, 0)},
    "LYS": {"NZ": (3, 1)},
    "LYN": {"NZ": (2, 0)},
    "CYS": {"SG": (1, 0)},
    "CYM": {"SG": (0, -1)},
    "CYX": {},
    "TYR": {"OH": (1, 0)},
    "TYM": {"OH": (0, -1)},
    "ARG": {"NH2": (2, 1)},
    "ARN": {"NH2": (1, 0)},
}


class _Titration(NamedTuple):
    acid: str
    base: str
    atoms: tuple[str, ...]
    protons: int  # On those atoms, in the acid.


_TITRATIONS = {
    "ASP": _Titration("ASH", "ASP", ("OD1", "OD2"), 1),
    "GLU": _Titration("GLH", "GLU", ("OE1", "OE2"), 1),
    "HIS": _Titration("HIP", "HIS", ("ND1", "NE2"), 2),
    "LYS": _Titration("LYS", "LYN", ("NZ",), 3),
    "CYS": _Titration("CYS", "CYM", ("SG",), 1),
    "TYR": _Titration("TYR", "TYM", ("OH",), 1),
    "ARG": _Titration("ARG", "ARN", ("NE", "NH1", "NH2"), 5),
}
BY_NAME, BY_METAL, BY_HYDROGENS, BY_PKA = "by its name", "bound to a metal", "by the file's hydrogens", "by its pKa"

TIGHT_CONTACT = 0.25  # nm; nitrogen or oxygen that is further from a metal keeps its proton.
_AMIDE_METALS = ("Co", "Ni", "Cu", "Fe", "Pd", "Pt", "Au")
_HYDROGEN_BOND = 0.34  # nm, between the heavy atoms.
_COMPLETE = 0.98


class State(NamedTuple):
    """`side` is a key of FORMS, or else the residue's name. An end is None if it is linked, and else its charge."""

    side: str
    start: int | None
    end: int | None
    is_amidate: bool  # Whether a metal has taken the backbone's hydrogen.
    changes: tuple[tuple[str, int, str], ...]  # From the usual state: the part, its charge and the reason.


class Protonation:
    """`is_protonated` is PROPKA's verdict, by group and "side", "N" or "C". It overrules the file's hydrogens."""

    def __init__(
        self, groups: list[Group], positions: Array, is_protonated: Mapping[tuple[Group, str], bool] | None
    ) -> None:
        self._positions, self._atoms = positions, HeavyAtoms(groups, positions)
        self._by_pka, self._reads_hydrogens = is_protonated or {}, is_protonated is None
        self._is_complete = self._reads_hydrogens and _has_all_hydrogens(groups)
        # Some programs never write a thiol's hydrogen, and files with only polar ones may lack it too.
        free = [group for group in groups if group.standard == "CYS" and not group.is_linked("SG")]
        free = [group for group in free if "SG" not in group.contacts]
        self._has_thiols = any(group.count_hydrogens("SG" if len(free) > 1 else "CB") for group in free)

    def of(self, group: Group) -> State:
        side, reason = self._side_chain(group)
        (start, start_reason), (end, end_reason) = self._start(group), self._end(group)
        contact = group.contacts.get("N")
        is_amidate = bool(contact and contact.metal in _AMIDE_METALS and contact.distance < 0.9 * TIGHT_CONTACT)
        is_amidate &= start is None and group.standard != "PRO"
        changes = []
        if side not in (group.standard, "HID", "HIE", "CYX"):
            changes.append(("", sum(charge for _, charge in FORMS[side].values()), reason))
        changes += [("the N terminus of ", 0, start_reason)] * (start == 0)
        changes += [("the C terminus of ", 0, end_reason)] * (end == 0)
        changes += [("the amide of ", -1, BY_METAL)] * is_amidate
        return State(side, start, end, is_amidate, tuple(changes))

    def _side_chain(self, group: Group) -> tuple[str, str]:
        if (titration := _TITRATIONS.get(group.standard)) is None:
            return group.standard, ""
        if any(link.atom not in ("N", "C") for link in group.links):
            is_bridged = any(link.atom == "SG" and link.partner_atom in ("SG", "SE") for link in group.links)
            return "CYX" if is_bridged else group.standard, ""
        if group.named_state:
            return group.named_state, BY_NAME
        if side := _bound_state(group, titration):
            return side, BY_METAL
        count = group.count_hydrogens(*titration.atoms) if self._reads_hydrogens else None
        if count == titration.protons:
            return titration.acid, BY_HYDROGENS
        if count == 1 and group.standard == "HIS":
            return "HID" if group.count_hydrogens("ND1") else "HIE", BY_HYDROGENS
        is_telling = self._is_complete and (group.standard != "CYS" or self._has_thiols)
        if is_telling and count == titration.protons - 1 and group.atoms.keys() >= set(titration.atoms):
            return titration.base, BY_HYDROGENS
        is_acid = self._by_pka.get((group, "side"), titration.acid == group.standard)
        side = titration.acid if is_acid else titration.base
        return self._tautomer(group) if side == "HIS" else side, BY_PKA

    def _start(self, group: Group) -> tuple[int | None, str]:
        if group.is_linked("N") or group.standard in CAPS:
            return None, ""
        if "N" in group.contacts and group.contacts["N"].distance < TIGHT_CONTACT:
            return 0, BY_METAL
        if self._is_complete and group.count_hydrogens("N") == 2 and group.standard not in ("PRO", "HYP"):
            return 0, BY_HYDROGENS
        return int(self._by_pka.get((group, "N"), True)), BY_PKA

    def _end(self, group: Group) -> tuple[int | None, str]:
        if group.is_linked("C") or group.standard in CAPS:
            return None, ""
        if "O" in group.contacts or "OXT" in group.contacts:
            return -1, BY_METAL
        if self._reads_hydrogens and group.count_hydrogens("O", "OXT"):
            return 0, BY_HYDROGENS
        return int(self._by_pka.get((group, "C"), False)) - 1, BY_PKA

    def _tautomer(self, group: Group) -> str:
        """The proton goes to the nitrogen that faces an acceptor, and away from one that faces a donor."""
        if not group.atoms.keys() >= {"CG", "ND1", "CE1", "NE2", "CD2"}:
            return "HIE"
        delta, epsilon = self._wants_proton(group, "ND1", "CG"), self._wants_proton(group, "NE2", "CD2")
        return "HID" if delta > epsilon + 0.05 else "HIE"

    def _wants_proton(self, group: Group, nitrogen: str, neighbour: str) -> float:
        place, *ring = self._positions[[group.atoms[name] for name in (nitrogen, neighbour, "CE1")]]
        outward = place - np.mean(ring, axis=0)
        total, atoms = 0.0, self._atoms
        for other in atoms.tree.query_ball_point(place, _HYDROGEN_BOND):
            name, owner, offset = atoms.names[other], atoms.groups[other], atoms.positions[other] - place
            if owner is not group or name in ("N", "O"):
                is_donor = atoms.elements[other] == "N" and owner.standard not in ("HIS", "")
                # A hydroxyl can be either.
                weight = -1 if is_donor else 0.2 if name in ("OG", "OG1", "OH") else int(atoms.elements[other] == "O")
                cosine = offset @ outward / (np.linalg.norm(offset) * np.linalg.norm(outward))
                total += weight * max(cosine - 0.5, 0)
        return total


def _bound_state(group: Group, titration: _Titration) -> str:
    """The state that the metals on its side chain ask for, if any do."""
    contacts = {atom: group.contacts[atom] for atom in titration.atoms if atom in group.contacts}
    if not contacts or group.standard == "ARG":
        return ""
    nearest = min(contacts, key=lambda atom: contacts[atom].distance)
    tight = [contact for contact in contacts.values() if binds_tightly(contact.metal)]
    close = [contact for contact in tight if contact.distance < TIGHT_CONTACT]
    if group.standard == "HIS":
        return "HIM" if len({contact.partner for contact in close}) == 2 else "HIE" if nearest == "ND1" else "HID"
    is_base = {"CYS": bool(tight), "TYR": bool(close), "LYS": bool(close)}.get(group.standard, True)
    return titration.base if is_base else ""


def has_filled_valences(groups: list[Group], rows: Sequence[Row]) -> bool:
    """Whether the hydrogens are from a program that knows no pH.

    PyMOL's are named H01, H02 and so on. Open Babel's leave most acids and most bases neutral, as no pH does.
    """
    names = [rows[row].name for group in groups if group.standard for own in group.hydrogens.values() for row in own]
    if 2 * names.count("H01") > sum(bool(group.standard) for group in groups):
        return True
    neutral: dict[bool, list[bool]] = {True: [], False: []}
    for group in groups:
        if group.standard in ("ASP", "GLU", "LYS", "ARG") and not group.named_state:
            titration, is_acid = _TITRATIONS[group.standard], group.standard in ("ASP", "GLU")
            neutral[is_acid].append(group.count_hydrogens(*titration.atoms) == titration.protons - (not is_acid))
    return all(2 * sum(kind) > len(kind) for kind in neutral.values())


def _has_all_hydrogens(groups: list[Group]) -> bool:
    """Whether the absence of a hydrogen means something: all that no pH removes are there, or all the polar ones."""
    polar, carbons = [], []
    for group in groups:
        if template := group.standard and inner_template(group.standard, group.code):
            variable = _TITRATIONS[group.standard].atoms if group.standard in _TITRATIONS else ()
            for atom, element in group.elements.items():
                if (count := len(template.hydrogens.get(atom, ()))) and atom in group.atoms and atom not in variable:
                    found = group.count_hydrogens(atom)
                    if element == "C":
                        carbons += [found >= count] * bool(found)
                    elif all(link.atom != atom or atom == "N" for link in group.links):
                        polar.append(found >= count)
    return bool(polar) and all(sum(found) >= _COMPLETE * len(found) for found in (polar, carbons))


def amber_template(group: Group, state: State | None) -> Template | None:
    """None if Amber has no charges for the residue in this state, with these links."""
    linked = sorted(link.atom for link in group.links)
    if state is None:  # A nucleotide.
        suffix = {("O3'", "P"): "", ("P",): "3", ("O3'",): "5", (): "N"}.get(tuple(linked))
        is_known = suffix is not None and ("P" in linked or "P" not in group.atoms)
        return find_template(f"{group.standard}{suffix}", group.code) if is_known else None
    if group.standard in CAPS:
        is_known = linked == ["C" if group.standard == "ACE" else "N"]
        return inner_template(group.standard, group.code) if is_known else None
    prefix = {(None, None): "", (1, None): "N", (None, -1): "C"}.get((state.start, state.end))
    expected = ["C"] * (state.end is None) + ["N"] * (state.start is None)
    if state.side == "CYX" and "SG" in linked:
        linked.remove("SG")
    if prefix is None or state.is_amidate or linked != expected:
        return None
    return find_template(prefix + state.side, group.code)


def form_of(group: Group, state: State) -> Form:
    """The same state for the dictionary's component. Linked atoms are left to the rules for ligands."""
    is_modified = any(link.atom not in ("N", "C") for link in group.links)
    form = {} if is_modified else dict(FORMS.get(state.side, {}))
    if state.start is not None:
        form["N"] = (1 if group.standard in ("PRO", "HYP") else 2) + state.start, state.start
    if state.is_amidate:
        form["N"] = 0, -1
    if state.end is not None:
        form["OXT"] = 1 + state.end, state.end
    return form
