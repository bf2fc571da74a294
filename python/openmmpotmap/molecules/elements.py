"""Each particle's element, where a file gives only its name or its mass. "" is a particle that is no atom."""

import functools
import re

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

Texts = npt.NDArray[np.str_]

_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "RUB": "Rb", "CES": "Cs", "BAR": "Ba"}
_TWO_LETTERS_IN_MOLECULES = ("CL", "BR", "FE", "SE", "ZN", "MG")
_SITE_PREFIXES = ("M", "EP", "LP", "D")  # Virtual sites, lone pairs and Drude particles.

_BEADS = ("BB", "GL1", "PO4", "NC3", "WP")  # Martini's names that no atom has.
_WATER_BEADS = ("W", "WF", "WN", "SW", "TW")
_WATER_BEAD_SITES = ("WP", "WM")

# In daltons.
_LIGHTEST_ATOM, _LIGHTEST_BEAD, _DRUDE_MASS, _MASS_ROUNDING = 0.9, 30, 0.4, 0.1
_OTHER_MASSES = {3.024: "H", 4.032: "H", 13.019: "C", 14.027: "C", 15.035: "C"}  # Heavy hydrogen, and united atoms.


def are_beads(names: Texts, residue_names: Texts, masses: Array | None) -> bool:
    """Whether the model is coarse-grained. Each argument has one entry for each particle."""
    if np.isin(names, _BEADS).any() or (np.isin(names, _WATER_BEADS) & np.isin(residue_names, _WATER_BEADS)).any():
        return True
    if masses is None:
        return False
    kinds, counts = np.unique(masses[masses > _LIGHTEST_BEAD], return_counts=True)
    is_bead = np.array([not _element_weighing(mass) for mass in kinds.tolist()], dtype=bool)
    return bool(2 * counts[is_bead].sum() > len(masses))


def find_elements(given: list[str], names: Texts, is_alone: list[bool], masses: Array | None, is_coarse: bool) -> Texts:
    """The given elements, completed. `is_alone` marks the residues of one particle. Beads count as atoms."""
    if is_coarse:
        guessed = map(element_named, names.tolist(), is_alone)
        return np.where(np.isin(names, _WATER_BEAD_SITES), "", [symbol or "C" for symbol in guessed])
    symbols = ["H" if symbol == "D" else symbol for symbol in given]
    if masses is None or not masses.any():
        return np.array(symbols if any(symbols) else list(map(element_named, names.tolist(), is_alone)), np.str_)
    rows = symbols or [""] * len(names), names.tolist(), is_alone, masses.tolist()
    return np.array(list(map(_element_of, *rows)), np.str_)


@functools.lru_cache(maxsize=4096)
def _element_of(given: str, name: str, is_alone: bool, mass: float) -> str:
    symbol = given or element_named(name, is_alone)
    if mass < _LIGHTEST_ATOM:  # GROMACS can make hydrogens virtual sites.
        return "H" if symbol == "H" else ""
    weighed = _element_weighing(mass) or _element_weighing(mass + _DRUDE_MASS)
    is_spelled = weighed not in ("", "He") and name.upper().startswith(weighed.upper())  # As SI1 or CU, but not HE1.
    return weighed if is_spelled and not given else symbol or weighed


def _element_weighing(mass: float) -> str:
    from openmm.app import Element

    known = {element.mass._value: element.symbol for element in Element._elements_by_symbol.values()} | _OTHER_MASSES
    nearest = min(known, key=lambda other: abs(other - mass))
    return re.sub("^D$", "H", known[nearest]) if abs(nearest - mass) < _MASS_ROUNDING else ""


@functools.lru_cache(maxsize=4096)
def element_named(name: str, is_alone: bool) -> str:
    """CA is calcium in a residue of its own, and carbon in any other."""
    letters = "".join(filter(str.isalpha, name)).upper()
    if letters in _CHARMM_IONS and (is_alone or letters == name):
        return _CHARMM_IONS[letters]
    if is_alone and not letters.startswith("O"):
        return letters[:2].capitalize()
    if letters in _TWO_LETTERS_IN_MOLECULES and name.upper().startswith(letters):
        return letters.capitalize()
    return "" if letters.startswith(_SITE_PREFIXES) or letters == "OM" else letters[:1]


def symbols_of(atomic_numbers: npt.ArrayLike) -> list[str]:
    from openmm.app import Element

    known = {element.atomic_number: element.symbol for element in reversed(Element._elements_by_symbol.values())}
    return [known.get(number, "") for number in np.asarray(atomic_numbers).tolist()]
