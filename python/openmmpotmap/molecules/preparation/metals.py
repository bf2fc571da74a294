"""The charges of metal ions, and of the metals within a cofactor."""

import numpy as np

from openmmpotmap.molecules.preparation import dictionary
from openmmpotmap.molecules.preparation.elements import ALKALI_METALS, ALKALINE_EARTHS, HALOGENS, amber_radii, is_metal
from openmmpotmap.molecules.preparation.group import Group, Shape, Template
from openmmpotmap.molecules.preparation.requests import unknown_charge

# The elements that have one oxidation state in water.
_ONLY_STATES = dict.fromkeys(ALKALI_METALS, 1) | dict.fromkeys((*ALKALINE_EARTHS, "Zn", "Cd"), 2)
_ONLY_STATES |= dict.fromkeys(("Al", "Ga", "Y", "La", "Gd", "Tb", "Lu"), 3) | dict.fromkeys(HALOGENS, -1)
_STATES_IN_COMPLEXES = {"Pt": 2, "Pd": 2, "Hg": 2, "Ag": 1, "Au": 1}
_STATES_AMONG_OXYGENS = {"V": 5, "Mo": 6, "W": 6, "Re": 7}
_STATES_AMONG_NITROGENS = {"Fe": 2, "Co": 3, "Ni": 2, "Cu": 2, "Mn": 3, "Ir": 3, "Os": 3, "Rh": 3}
# Clusters in their oxidised states, as they are crystallised: the charge of the metals and their sulfides.
CLUSTERS = {"SF4": 2, "FS4": 2, "FES": 2, "F3S": 1, "CUA": 3}


def is_ion(group: Group) -> bool:
    (element, *others) = group.elements.values()
    return not others and not group.links and (is_metal(element) or element in HALOGENS)


def ion_template(group: Group, given: int | None) -> Template:
    ((name, element),) = group.elements.items()
    if given is not None:
        charge, source = given, "the charge given"
    else:
        charge, source = group.stated_charge or _ONLY_STATES.get(element) or _by_name(group, element), "formal charges"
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
    """FE is iron(III), and FE2 iron(II)."""
    definition = dictionary.look_up(group.residue.name.upper())
    if definition is None or list(definition.elements) != [element] or not any(definition.charges or ()):
        raise unknown_charge(group, f"its name does not tell the oxidation state of {element}")
    return sum(definition.charges or ())


def oxidation_state(metal: str, donors: list[str]) -> int | None:
    """Of a metal in a complex, from the elements that it binds there; None if that does not settle it."""
    if donors.count("O") >= 3 and metal in _STATES_AMONG_OXYGENS:
        return _STATES_AMONG_OXYGENS[metal]
    if donors.count("N") >= 4 and metal in _STATES_AMONG_NITROGENS:
        return _STATES_AMONG_NITROGENS[metal]
    return (_ONLY_STATES | _STATES_IN_COMPLEXES).get(metal)
