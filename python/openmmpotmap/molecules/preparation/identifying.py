"""Finding out what a group is: from the user, from the file, from the dictionary, or from its shape."""

from collections.abc import Iterator

from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.preparation import components, dictionary
from openmmpotmap.molecules.preparation.components import Component
from openmmpotmap.molecules.preparation.deposit import Definition
from openmmpotmap.molecules.preparation.group import Group
from openmmpotmap.molecules.preparation.matching import match_by_bonds, match_by_names, with_substituents
from openmmpotmap.molecules.preparation.requests import MolBlock

# What programs call any ligand. The dictionary has given some of these names to particular ones.
_PLACEHOLDERS = ("LIG", "UNL", "MOL", "DRG", "INH", "LG1")
# CHARMM's names, and 7-methylguanosine, which is a cation though the dictionary's 7MG has a hydrogen too many.
_OTHER_CODES = {"HEME": "HEM", "HEMO": "HEM", "7MG": "G7M"}


def given_component(group: Group, given: str | MolBlock, positions: Array) -> Component:
    if isinstance(given, MolBlock):
        name, component = given.origin, components.from_mol_block(given.text, given.origin)
    else:
        name, component = repr(given), components.from_smiles(given, "the SMILES given")
    if component is None:
        raise refusal("{ligands}: {} is no molecule that RDKit can read, nor a whole number or a file", name)
    if (matched := match_by_bonds(group, component, positions)) is None:
        raise refusal(
            "{ligands}: {} is not {}. They have {} and {} heavy atoms, which must be the same and bonded alike",
            name,
            group.label,
            len(component.names),
            len(group.atoms),
        )
    return matched


def known_component(group: Group, own: Definition | str | None, positions: Array) -> Component | None:
    """`own` is the file's definition of its name. The dictionary comes first, since it also has a conformation."""
    if group.standard:
        component = components.from_dictionary(group.code)
        assert component is not None
        return component
    return next((item for item in _candidates(group, own, positions) if item and _has_room(group, item)), None)


def _candidates(group: Group, own: Definition | str | None, positions: Array) -> Iterator[Component | None]:
    code = _OTHER_CODES.get(name := group.residue.name.upper(), name)
    if (component := components.from_dictionary(code)) and (definition := dictionary.look_up(code)):
        if code not in _PLACEHOLDERS:
            yield match_by_names(group, component, positions, component.names)
            former = dict(zip(definition.names, definition.former_names, strict=True))
            yield match_by_names(group, component, positions, [former[name] for name in component.names])
        yield match_by_bonds(group, component, positions)
        if code not in _PLACEHOLDERS and (edited := with_substituents(group, component, positions)):
            yield match_by_names(group, edited, positions, edited.names)
    if isinstance(own, str) and (component := components.from_smiles(own, "the file's SMILES")):
        yield match_by_bonds(group, component, positions)
    if isinstance(own, Definition) and (component := components.from_definition(own, "the file's definition")):
        yield match_by_names(group, component, positions, component.names)


def _has_room(group: Group, component: Component) -> bool:
    """A carbon with more hydrogens than defined belongs to another compound, such as NADH under the name NAD."""
    atoms = zip(component.names, component.atoms, strict=True)
    is_changed = any(a.GetSymbol() == "C" and group.count_hydrogens(name) > a.GetNumExplicitHs() for name, a in atoms)
    return not is_changed or bool(component.metal_bonds or group.links)
