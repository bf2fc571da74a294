"""The charge of the metals within a cofactor."""

from rdkit import Chem

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.components import DICTIONARY
from openmmpotmap.molecules.preparation.ions import ONLY_STATES
from openmmpotmap.molecules.preparation.ligand import Ligand
from openmmpotmap.molecules.preparation.requests import unknown_charge

_STATES = ONLY_STATES | {"Pt": 2, "Pd": 2, "Hg": 2, "Ag": 1, "Au": 1}
_STATES_AMONG_OXYGENS = {"V": 5, "Mo": 6, "W": 6, "Re": 7}
_STATES_AMONG_NITROGENS = {"Fe": 2, "Co": 3, "Ni": 2, "Cu": 2, "Mn": 3, "Ir": 3, "Os": 3, "Rh": 3}
# Clusters in their oxidised states, as they are crystallised: the charge of the metals and their sulfides.
_CLUSTERS = {"SF4": 2, "FS4": 2, "FES": 2, "F3S": 1, "CUA": 3}


def charge_metals(ligand: Ligand, charges: Array, given: int | None) -> int:
    """Give the metals their oxidation states in `charges`. Returns what that adds to the ligand's own charge."""
    component, name = ligand.component, ligand.group.residue.name.upper()
    elements = [atom.GetSymbol() for atom in component.atoms]
    donors = {metal: [atom for center, atom in component.metal_bonds if center == metal] for metal in ligand.metals}
    states = [_oxidation_state(elements[metal], [elements[atom] for atom in own]) for metal, own in donors.items()]
    correction = sum(_even_out_ring(ligand, metal, own, charges) for metal, own in donors.items())
    as_defined = Chem.GetFormalCharge(component.molecule) + correction
    if given is not None:
        total = given - ligand.charge - correction
    elif name in _CLUSTERS:
        total = _CLUSTERS[name] - as_defined
    elif component.states_metals and component.origin != DICTIONARY and component.stated_charge is not None:
        total = component.stated_charge - as_defined
    elif len(states) == 1 and states[0] is not None:
        total = states[0]
    else:  # The dictionary's releases disagree on the charges of such complexes.
        metals = " and ".join(dict.fromkeys(elements[metal] for metal in donors))
        raise unknown_charge(ligand.group, f"the oxidation state of its {metals} is unknown")
    charges[ligand.metals] = total / len(ligand.metals)
    return total + correction


def _oxidation_state(metal: str, donors: list[str]) -> int | None:
    if donors.count("C") > 1:
        return None
    if donors.count("O") >= 3 and metal in _STATES_AMONG_OXYGENS:
        return _STATES_AMONG_OXYGENS[metal]
    if donors.count("N") >= 4 and metal in _STATES_AMONG_NITROGENS:
        return _STATES_AMONG_NITROGENS[metal]
    return _STATES.get(metal)


def _even_out_ring(ligand: Ligand, metal: int, donors: list[int], charges: Array) -> int:
    """A tetrapyrrole's four nitrogens are alike. Returns the charge that it lacked.

    The dictionary draws a porphyrin's bonds in several ways, but its charge is always −2.
    """
    atoms = ligand.component.atoms
    ring = [atom for atom in donors if atoms[atom].GetSymbol() == "N" and atoms[atom].IsInRingSize(5)]
    if len(ring) != 4:
        return 0
    is_porphyrin = atoms[metal].GetSymbol() not in ("Co", "Ni")  # Those of cobalamin and F430 have −1.
    lacking = is_porphyrin * (-2 - sum(atoms[atom].GetFormalCharge() for atom in ring))
    charges[ring] = (charges[ring].sum() + lacking) / 4
    return int(lacking)
