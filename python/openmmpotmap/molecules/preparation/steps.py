"""The steps from what a file says to a complete structure, in their order."""

from collections.abc import Mapping

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation import account, models, sorting
from openmmpotmap.molecules.preparation.account import Account, plural
from openmmpotmap.molecules.preparation.deposit import Deposit
from openmmpotmap.molecules.preparation.describing import describe
from openmmpotmap.molecules.preparation.ends import mark_open_ends
from openmmpotmap.molecules.preparation.group import Group
from openmmpotmap.molecules.preparation.grouping import find_groups
from openmmpotmap.molecules.preparation.heavy_atoms import build_heavy_atoms
from openmmpotmap.molecules.preparation.hydrogens import build_hydrogens
from openmmpotmap.molecules.preparation.layout import Layout
from openmmpotmap.molecules.preparation.links import find_contacts, find_links
from openmmpotmap.molecules.preparation.naming import recognise
from openmmpotmap.molecules.preparation.protonation import Protonation, State, has_filled_valences
from openmmpotmap.molecules.preparation.requests import Requests, named_by
from openmmpotmap.molecules.preparation.templates import find_templates
from openmmpotmap.molecules.preparation.unwrapping import unwrapped


class Preparation:
    """The first conformation decides which atoms there are, and their charges.

    Attributes:
        layout: The atoms and their charges.
        account: What was done.
        deposit: The file, with an assembly's models as one.
        models: The indices of those of its models that are conformations of the first.
    """

    def __init__(self, deposit: Deposit, requests: Requests) -> None:
        self.account, self._requests = Account(), requests
        self.deposit = models.as_assembly(deposit) or deposit
        self._rows = self.deposit.read_model(0)
        self._positions = models.positions_of(self._rows)
        self._groups = self._find_groups()
        self.models = [0, *filter(self._is_whole, range(1, self.deposit.num_models))]
        if deposit.num_models > 1:
            kind = "conformations" if self.deposit is deposit else "the subunits of one assembly"
            self.account.add(account.MODELS, f"{deposit.num_models:,}, taken as {kind}")
        if count := self.deposit.num_models - len(self.models):
            self.account.add(account.MODELS, f"{count:,} left out for lack of residues that the first has")
        self.layout = self._lay_out(None)
        if requests.ph is not None:
            from openmmpotmap.molecules.preparation.pkas import find_protonated

            self.layout = self._lay_out(find_protonated(self.layout.templates, self.conformation(0), requests.ph))
        describe(self.layout, self._states, requests.ph, self.account)

    def conformation(self, index: int) -> Array:
        """The positions of all the atoms, in one of the `models`."""
        stored = self._positions
        if index:
            stored = unwrapped(self._groups, self._stored_in(self.models[index]), self.deposit.box)
        positions = self.layout.take(stored)
        build_heavy_atoms(self.layout, positions)
        build_hydrogens(self.layout, positions)
        return positions

    def _stored_in(self, model: int) -> Array:
        return models.positions_like(self._rows, self.deposit.read_model(model))

    def _is_whole(self, model: int) -> bool:
        is_there = np.isfinite(self._stored_in(model)[:, 0]).tolist()
        return all(any(is_there[row] for row in group.atoms.values()) for group in self._groups)

    def _find_groups(self) -> list[Group]:
        deposit, notes = self.deposit, self.account
        groups, with_alternates = find_groups(self._rows, self._positions, deposit.box)
        recognise(groups)
        for key in self._requests.find_absent(groups):
            notes.add(account.ABSENT, key)
        self._given = self._requests.given_for(groups)
        unwanted = named_by(self._requests.leave_out, groups)
        notes.add_for(account.LEFT_OUT, "{}, as asked", unwanted)
        groups = sorting.without_solvent(sorting.without(groups, unwanted), notes)
        if not groups:
            raise ValueError("there is nothing but water, dummy atoms and what was to be left out")
        if any(group.hydrogens for group in groups) and (
            not deposit.has_meant_hydrogens or has_filled_valences(groups, self._rows)
        ):
            notes.add(account.LEFT_OUT, "its hydrogens, which were placed without regard to a pH")
            for group in groups:
                group.hydrogens = {}
        self._positions = unwrapped(groups, self._positions, deposit.box)
        groups, stubs = sorting.without_stubs(sorting.without_doubles(groups, self._positions, notes), notes)
        find_contacts(groups, self._positions)
        groups = sorting.without_free_ions(groups, set(self._given), notes)
        find_links(groups, self._positions, deposit.links)
        mark_open_ends(groups, stubs, deposit.sequences, notes)
        if count := len(set(with_alternates).intersection(groups)):
            notes.add(account.LEFT_OUT, f"all but the most occupied location of {plural(count, 'residue')}")
        return groups

    def _lay_out(self, is_protonated: Mapping[tuple[Group, str], bool] | None) -> Layout:
        groups, positions = self._groups, self._positions
        protonation = Protonation(groups, positions, is_protonated)
        self._states: dict[Group, State] = {g: protonation.of(g) for g in groups if g.standard and g.is_amino_acid}
        return Layout(find_templates(groups, self._states, self._given, self.deposit, positions, self._requests.ph))
