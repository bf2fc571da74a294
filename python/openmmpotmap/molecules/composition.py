"""Sorting the particles of a system into water, lipids, ions, cosolvent and the rest."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Indices, Mask
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.joining import Joiner

LOOKED_FOR = {
    "water": "residues named HOH, WAT, SOL, TIP3 or the like, or made of one oxygen and two hydrogens",
    "lipids": "residues named POPC, CHL1 or the like, built like a phospholipid or a sterol, or many greasy ones",
    "solute": "anything but water, lipids, ions and cosolvent",
}
SALT_ELEMENTS = ("Li", "Na", "K", "Rb", "Cs", "F", "Cl", "Br", "I")
MOST_BOUND_LIPIDS = 15  # So few are ligands, and no membrane.

_WATER_NAMES = re.compile(r"HOH|H2O|DOD|WAT|SOL|TIP.?|T[345]P.?|TP[345]|SPCE?|OPC3?|SWM[46]?|[PST]?W|W[FN]|BMW|WT4")
_LIPID_NAMES = re.compile(
    # Two letters for the tails, and then the head. OpenMM's PDB files cut these to three letters.
    r"[DPSOLYT][A-Z]P[CEGSAI]\d*|[A-Z]{2}(PI\d[\dA-D]|PP[123]|PGK)|POP[123]?|DOP|DPP|DMP|DLP"
    r"|[A-Z]{1,2}LIP[A-IS]|[A-Z]{1,2}SM|T[A-Z]CL|[A-Z]{2,3}CL[12]|[PL][A-Z]CL|CDL[012]?|CER\w*"
    # Amber's pieces, and sterols.
    r"|PA|PC|PE|PS|PGR|PGS|PH-|OL|MY|LAL?|ST|AR|DHA|SPM|SA|CHL1?|CHOL|CLR|ERGO?|SITO|STIG|LANO|CHS[DP]|CHNS"
)
_LIPID_BEADS = re.compile(r"[CDT]\d[AB]\d?|GL[12]|AM[12]|ROH")
_FEWEST_COPIES = 16  # Fewer of an unknown kind are ligands, unless they are built like a lipid.
_FEWEST_LIPID_CARBONS = 10
_LIPID_CARBON_SHARE = 0.7
_SATURATION = 1.45  # The fewest hydrogens for each carbon of a lipid. Aromatic ligands and cofactors have fewer.
_LARGEST_COSOLVENT = 12  # heavy atoms


@dataclass(frozen=True, eq=False)
class Composition:
    """Masks over the particles. Each particle is in exactly one of water, lipids, ions, cosolvent and rest."""

    water: Mask
    lipids: Mask
    ions: dict[str, Mask]  # By the name of each kind.
    cosolvent: Mask
    rest: Mask


def find_composition(
    atoms: Atoms, water: npt.ArrayLike | None = None, lipids: npt.ArrayLike | None = None
) -> Composition:
    """`water` and `lipids` are particle indices that replace what would be found."""
    of_atom = atoms.residue_indices
    given_water = None if water is None else atoms.mask(water, "`water`")
    given_lipids = None if lipids is None else atoms.mask(lipids, "`lipids`")
    is_water = _water_residues(atoms)[of_atom] if given_water is None else given_water
    is_lipid = _lipid_residues(atoms)[of_atom] & ~is_water if given_lipids is None else given_lipids
    if given_water is None:
        is_water &= ~is_lipid
    elif (shared := np.flatnonzero(is_water & is_lipid)).size:
        raise refusal("{water} and {lipids} both hold particle {}", shared[0])

    linked = of_atom[atoms.bonds]
    is_free = np.ones(len(atoms.residues), dtype=bool)
    is_free[linked[linked[:, 0] != linked[:, 1]].ravel()] = False
    left = ~is_water & ~is_lipid
    is_single = (atoms.count_by_residue(atoms.elements != "") == 1) & ~_water_residues(atoms) & ~polymer_residues(atoms)
    is_ion = left & (is_free & is_single)[of_atom]
    is_small = is_free & ~polymer_residues(atoms) & (atoms.count_by_residue(atoms.is_heavy) <= _LARGEST_COSOLVENT)
    is_cosolvent = left & ~is_ion & _abundant(atoms, is_small)[of_atom]
    return Composition(is_water, is_lipid, _kinds_of_ion(atoms, is_ion), is_cosolvent, left & ~is_ion & ~is_cosolvent)


def polymer_residues(atoms: Atoms) -> Mask:
    """Amino acids and nucleotides, by their backbones, so that no variant's name is missed."""

    def has(*names: str) -> Mask:
        return atoms.count_by_residue(np.isin(atoms.names, names)) > 0

    # Cofactors such as ATP and FMN have a nucleotide's names too, but no bond to another residue.
    ends = atoms.residue_indices[atoms.bonds]
    is_linked = np.isin(np.arange(len(atoms.residues)), ends[ends[:, 0] != ends[:, 1]]) | (len(ends) == 0)
    is_nucleotide = has("C1'", "C1*") & has("C4'", "C4*") & is_linked
    has_backbone = (has("N") & has("CA") & has("C")) | is_nucleotide | has("BB", "BB1")
    # A lipid's head can be an amino acid, as the lysine of DPPGK is.
    is_lipid = _is_phospholipid(atoms) | (_named(atoms, _LIPID_NAMES) & (np.char.str_len(atoms.residue_names) > 3))
    found: Mask = has_backbone & ~is_lipid
    return found


def water_centers(atoms: Atoms, water: Mask) -> Mask:
    """The oxygens of the water, or the first particle of each residue if it has none, as in a coarse-grained model."""
    centers: Mask = water & (atoms.elements == "O")
    if not centers.any():
        members = np.flatnonzero(water)
        centers[members[np.unique(atoms.residue_indices[members], return_index=True)[1]]] = True
    return centers


def describe(atoms: Atoms, mask: Mask, most_kinds: int = 5) -> str:
    """The marked atoms for a reader, such as "35 residues of protein or nucleic acid, 1 HEM (657 atoms)"."""
    is_held = atoms.count_by_residue(mask) > 0
    is_polymer = polymer_residues(atoms)
    kinds = Counter(atoms.residues[index].name for index in np.flatnonzero(is_held & ~is_polymer))
    parts = [f"{count:,} {name}" for name, count in kinds.most_common(most_kinds)]
    if len(kinds) > most_kinds:
        parts.append(f"{len(kinds) - most_kinds} more kinds of residue")
    if count := np.count_nonzero(is_held & is_polymer):
        is_protein = atoms.count_by_residue(np.isin(atoms.names, ("CA", "BB")))[is_held & is_polymer] > 0
        kind = "amino acid" if is_protein.all() else "amino acids and nucleotide" if is_protein.any() else "nucleotide"
        parts.insert(0, f"{count:,} {kind}{'s' * int(count > 1)}")
    size = np.count_nonzero(mask)
    return f"{', '.join(parts)} ({size:,} atom{'s' * int(size > 1)})" if parts else "none"


def _named(atoms: Atoms, pattern: re.Pattern[str]) -> Mask:
    return np.isin(atoms.residue_names, [name for name in set(atoms.residue_names.tolist()) if pattern.fullmatch(name)])


def _abundant(atoms: Atoms, candidates: Mask) -> Mask:
    names, counts = np.unique(atoms.residue_names[candidates], return_counts=True)
    return candidates & np.isin(atoms.residue_names, names[counts >= _FEWEST_COPIES])


def _water_residues(atoms: Atoms) -> Mask:
    oxygens, hydrogens, heavy = _count(atoms, "O"), _count(atoms, "H"), atoms.count_by_residue(atoms.is_heavy)
    has_no_carbon = _count(atoms, "C") == 0
    found: Mask = (_named(atoms, _WATER_NAMES) & has_no_carbon) | ((oxygens == 1) & (heavy == 1) & (hydrogens == 2))
    return found


def _count(atoms: Atoms, element: str) -> Indices:
    return atoms.count_by_residue(atoms.elements == element)


def _is_fatty(atoms: Atoms, fewest_carbons: int, carbon_share: float) -> Mask:
    carbons = _count(atoms, "C")
    is_saturated = _count(atoms, "H") >= _SATURATION * carbons
    return (
        (carbons >= fewest_carbons) & (carbons >= carbon_share * atoms.count_by_residue(atoms.is_heavy)) & is_saturated
    )


def _is_phospholipid(atoms: Atoms) -> Mask:
    """A model of united atoms shows no saturation, so it needs more carbon instead."""
    carbons, heavy = _count(atoms, "C"), atoms.count_by_residue(atoms.is_heavy)
    is_united = (10 * _count(atoms, "H") <= carbons) & (carbons >= 12) & (carbons >= _LIPID_CARBON_SHARE * heavy)
    found: Mask = (_count(atoms, "P") > 0) & (_is_fatty(atoms, 18, 0.55) | is_united)
    return found


def _lipid_residues(atoms: Atoms) -> Mask:
    carbons, heavy = _count(atoms, "C"), atoms.count_by_residue(atoms.is_heavy)
    is_polymer = polymer_residues(atoms)
    is_greasy = (carbons >= _FEWEST_LIPID_CARBONS) & (carbons >= _LIPID_CARBON_SHARE * heavy)
    # AR and LA are also argon and lanthanum.
    found = _named(atoms, _LIPID_NAMES) & ((heavy > 1) | (np.char.str_len(atoms.residue_names) > 2))
    found |= _abundant(atoms, is_greasy & ~is_polymer) | _is_phospholipid(atoms)
    found |= _is_fatty(atoms, 26, 0.8) | _is_fatty(atoms, 39, 0.6)  # Sterols and glycerides; glycolipids.
    if atoms.is_coarse:
        beads = [name for name in set(atoms.names.tolist()) if _LIPID_BEADS.fullmatch(name)]
        found |= atoms.count_by_residue(np.isin(atoms.names, beads)) > 0
    found &= ~is_polymer
    # Heads and sugars can be residues of their own.
    linked = atoms.residue_indices[atoms.bonds]
    if (found[linked[:, 0]] != found[linked[:, 1]]).any():
        molecules = Joiner(len(found), linked)
        found |= molecules.holding(np.flatnonzero(found)) & ~molecules.holding(np.flatnonzero(is_polymer))
    return found


def _kinds_of_ion(atoms: Atoms, is_ion: Mask) -> dict[str, Mask]:
    """Named after the residue, unless one name such as ION covers several elements."""
    kinds = {}
    is_core = is_ion & (atoms.elements != "")
    name_of_atom = np.array([residue.name for residue in atoms.residues], dtype=np.str_)[atoms.residue_indices]
    for name in dict.fromkeys(name_of_atom[is_core].tolist()):
        own = is_core & (name_of_atom == name)
        elements = dict.fromkeys(atoms.elements[own].tolist())
        for element in elements:
            residues = atoms.count_by_residue(own & (atoms.elements == element)) > 0
            kinds[name if len(elements) == 1 else element] = is_ion & residues[atoms.residue_indices]
    return kinds
