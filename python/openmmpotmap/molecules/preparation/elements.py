"""What the preparation knows of each element. Lengths are in nm."""

import functools
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.elements import element_named
from openmmpotmap.units import ANGSTROMS_PER_NM

ALKALI_METALS = ("Li", "Na", "K", "Rb", "Cs")
ALKALINE_EARTHS = ("Be", "Mg", "Ca", "Sr", "Ba", "Ra")
HALOGENS = ("F", "Cl", "Br", "I")

_BOND_SLACK = 0.04
# Half the distance at which Amber's Lennard-Jones energy is lowest, which is what PDB2PQR takes for a radius.
_RADII = {"C": 0.1908, "N": 0.1824, "O": 0.16612, "S": 0.2, "P": 0.21, "F": 0.175, "Cl": 0.1948, "Br": 0.222}
_RADII |= {"I": 0.235, "Li": 0.1025, "Na": 0.1369, "K": 0.1705, "Rb": 0.1813, "Cs": 0.1976, "Mg": 0.136, "Ca": 0.1649}
_RADII |= {"Sr": 0.181, "Ba": 0.2019, "Mn": 0.1407, "Fe": 0.1353, "Co": 0.1299, "Ni": 0.1255, "Cu": 0.1218}
_RADII |= {"Zn": 0.1271, "Cd": 0.1412, "Hg": 0.1407}
_OTHER_METAL_RADIUS, _OTHER_RADIUS = 0.15, 0.2
_HYDROGEN_RADII = {"O": 0.0, "N": 0.06, "S": 0.06}  # By the atom that carries it.
_OTHER_HYDROGEN_RADIUS = 0.1459


def _element(symbol: str) -> Any:
    import gemmi

    return gemmi.Element(symbol)


@functools.cache
def symbol_of(text: str) -> str:
    """As chemists write it, with H for deuterium; empty if it is no element."""
    element = _element(text)
    if element.name.upper() != text.upper() or element.atomic_number == 0:
        return ""
    return "H" if element.is_hydrogen else str(element.name)


@functools.cache
def is_metal(element: str) -> bool:
    return bool(_element(element).is_metal)


def binds_tightly(metal: str) -> bool:
    """Whether it takes a proton from a thiol or a phenol, as transition metals do."""
    return metal not in ALKALI_METALS + ALKALINE_EARTHS


@functools.cache
def covalent_radius(element: str) -> float:
    return float(_element(element).covalent_r) / ANGSTROMS_PER_NM


def mass_of(element: str) -> float:
    return float(_element(element).weight)


def bond_length(first: str, second: str) -> float:
    return covalent_radius(first) + covalent_radius(second)


def bonds_by_distance(elements: list[str], positions: Array) -> list[tuple[int, int]]:
    """Within one residue. A metal gets none."""
    radii = np.array([-np.inf if is_metal(element) else covalent_radius(element) for element in elements])
    is_near = np.linalg.norm(positions[:, None] - positions, axis=2) < radii[:, None] + radii + _BOND_SLACK
    return [(first, second) for first, second in np.argwhere(np.triu(is_near, 1)).tolist()]


def amber_radii(elements: list[str], bonds: list[tuple[int, int]]) -> Array:
    """For atoms that have no Amber type."""
    radii = [_RADII.get(element, _OTHER_METAL_RADIUS if is_metal(element) else _OTHER_RADIUS) for element in elements]
    for bond in bonds:
        for atom, carrier in bond, bond[::-1]:
            if elements[atom] == "H":
                radii[atom] = _HYDROGEN_RADII.get(elements[carrier], _OTHER_HYDROGEN_RADIUS)
    return np.array(radii)


def guess_element(name: str, is_alone: bool) -> str:
    """Empty for a virtual site, and X if the name suggests no element."""
    guess = element_named(name, is_alone)
    return guess and (symbol_of(guess) or "X")
