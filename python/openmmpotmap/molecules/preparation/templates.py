"""Choosing each group's template: Amber's if it has one, else one made for the group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.deposit import Deposit
from openmmpotmap.molecules.preparation.group import Group, Template
from openmmpotmap.molecules.preparation.ions import ion_template, is_ion
from openmmpotmap.molecules.preparation.protonation import State, amber_template, form_of
from openmmpotmap.molecules.preparation.requests import Charged, Given, MolBlock, unknown_charge

if TYPE_CHECKING:
    from openmmpotmap.molecules.preparation.components import Component

_UNIDENTIFIED = ("UNK", "ASX", "GLX", "XAA")


def find_templates(
    groups: list[Group],
    states: Mapping[Group, State],
    given: Mapping[Group, Given],
    deposit: Deposit,
    positions: Array,
    ph: float | None,
) -> dict[Group, Template]:
    """In the groups' order. RDKit and the dictionary are loaded only for a structure that needs them."""
    templates: dict[Group, Template | None] = {}
    for group in groups:
        wish = given.get(group)
        if is_ion(group) and (wish is None or isinstance(wish, int)):
            templates[group] = ion_template(group, wish)
        else:
            templates[group] = amber_template(group, states.get(group)) if group.standard and wish is None else None
    others = [group for group in groups if templates[group] is None]
    known = {group: found for group in others if (found := _identify(group, given.get(group), deposit, positions))}
    return {
        group: templates[group] or _make(group, known, states.get(group), given.get(group), positions, ph)
        for group in groups
    }


def _identify(group: Group, wish: Given | None, deposit: Deposit, positions: Array) -> Component | None:
    from openmmpotmap.molecules.preparation.identifying import given_component, known_component

    if isinstance(wish, Charged):
        return None
    if isinstance(wish, str | MolBlock):
        return given_component(group, wish, positions)
    if (
        group.residue.name.upper() in _UNIDENTIFIED
        and wish is None
        and group.atoms.keys() >= {"CA"}
        and (group.links or not group.is_hetero)
    ):
        raise unknown_charge(group, "its kind of amino acid is unknown")
    if component := known_component(group, deposit.definitions.get(group.residue.name), positions):
        return component
    from openmmpotmap.molecules.preparation.perceiving import perceive

    return perceive(group, positions)


def _make(
    group: Group,
    known: Mapping[Group, Component],
    state: State | None,
    wish: Given | None,
    positions: Array,
    ph: float | None,
) -> Template:
    from openmmpotmap.molecules.preparation.given import bare_template, charged_template
    from openmmpotmap.molecules.preparation.ligand import Ligand
    from openmmpotmap.molecules.preparation.ligand_protons import protonate
    from openmmpotmap.molecules.preparation.ligand_template import to_template

    if isinstance(wish, Charged):
        return charged_template(group, wish, positions)
    charge = wish if isinstance(wish, int) else None
    unknown = "its name and atoms are not those of a component in the dictionary"
    if group not in known:
        if charge is None:
            raise unknown_charge(group, unknown)
        return bare_template(group, charge, positions)

    is_perceived = known[group].stated_charge is None
    if is_perceived and charge is None and ph is None:
        charge = group.stated_charge or None
    ligand = Ligand(group, known, positions, form_of(group, state) if state and wish is None else {})
    if (remark := protonate(ligand, ph, charge)) is None:
        assert charge is not None
        return bare_template(group, charge, positions)
    if is_perceived and charge is None and not group.hydrogens:
        from openmmpotmap.molecules.preparation.perceiving import is_surely_neutral

        if ligand.has_charged_atoms or not is_surely_neutral(known[group]):
            raise unknown_charge(group, f"{unknown}, and it has no hydrogens. Its shape suggests {ligand.describe()}")
    return to_template(ligand, charge, remark)
