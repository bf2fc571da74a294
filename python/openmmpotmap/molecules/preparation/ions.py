"""The charge of a metal or a halide that is a group of its own."""

import re

import numpy as np

from openmmpotmap.molecules.preparation import dictionary
from openmmpotmap.molecules.preparation.elements import ALKALI_METALS, ALKALINE_EARTHS, HALOGENS, amber_radii, is_metal
from openmmpotmap.molecules.preparation.group import Group, Shape, Template
from openmmpotmap.molecules.preparation.requests import unknown_charge

# The elements that have one oxidation state in water.
ONLY_STATES = dict.fromkeys(ALKALI_METALS, 1) | dict.fromkeys((*ALKALINE_EARTHS, "Zn", "Cd"), 2)
ONLY_STATES |= dict.fromkeys(("Al", "Ga", "Y", "La", "Gd", "Tb", "Lu"), 3) | dict.fromkeys(HALOGENS, -1)


def is_ion(group: Group) -> bool:
    (element, *others) = group.elements.values()
    return not others and not group.links and (is_metal(element) or element in HALOGENS)


def ion_template(group: Group, given: int | None) -> Template:
    ((name, element),) = group.elements.items()
    if given is not None:
        charge, source = given, "the charge given"
    else:
        charge, source = group.stated_charge or ONLY_STATES.get(element) or _by_name(group, element), "formal charges"
    return Template(
        [name],
        [element],
        [],
        [Shape.TETRAHEDRAL],
        np.array([float(charge)]),
        amber_radii([element], []),
        charge,
        source,
    )


def _by_name(group: Group, element: str) -> int:
    """FE is iron(III), and FE2 iron(II). Amber also has names such as V2+."""
    if stated := re.fullmatch(r"[A-Za-z]+(\d)\+", group.residue.name):
        return int(stated[1])
    definition = dictionary.look_up(group.residue.name.upper())
    if definition is None or list(definition.elements) != [element] or not any(definition.charges or ()):
        raise unknown_charge(group, f"its name does not tell the oxidation state of {element}")
    return sum(definition.charges or ())
