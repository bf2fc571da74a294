"""The finished structure in words: what was added, what is linked, and where the charges come from."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from openmmpotmap.molecules.preparation.account import ADDED, BONDS, CHARGES, PROTONATION, Account, in_e, listed, plural
from openmmpotmap.molecules.preparation.group import Group
from openmmpotmap.molecules.preparation.layout import Layout
from openmmpotmap.molecules.preparation.links import BACKBONE
from openmmpotmap.molecules.preparation.protonation import State
from openmmpotmap.molecules.preparation.requests import USUAL_PH


def describe(layout: Layout, states: Mapping[Group, State], ph: float | None, account: Account) -> None:
    _describe_added(layout, account)
    _describe_links(layout, account)
    account.add(PROTONATION, f"the usual at pH {USUAL_PH:g}" if ph is None else f"PROPKA's at pH {ph:g}")
    changed = defaultdict(list)
    for group, state in states.items():
        for part, charge, reason in state.changes:
            changed[charge, reason].append(part + group.label)
    for (charge, reason), labels in changed.items():
        account.add(PROTONATION, f"{in_e(charge)} on {listed(labels)}, {reason}")
    _describe_charges(layout, account)


def _describe_added(layout: Layout, account: Account) -> None:
    is_new, is_heavy = layout.rows < 0, layout.atoms.is_heavy
    if count := int((is_new & ~is_heavy).sum()):
        account.add(ADDED, plural(count, "hydrogen"))
    counts = layout.atoms.count_by_residue(is_new & is_heavy)
    completed = [layout.groups[index] for index in np.flatnonzero(counts)]
    account.add_for(ADDED, plural(int(counts.sum()), "heavy atom") + " to {}", completed)


def _describe_links(layout: Layout, account: Account) -> None:
    disulfides, others = 0, []
    for group in layout.groups:
        for atom, partner, other in group.links:
            if partner is None or layout.starts[partner] < layout.starts[group] or (atom, other) in BACKBONE:
                continue
            if atom == other == "SG":
                disulfides += 1
            else:
                others.append(f"{group.label} to {partner.label}")
    if disulfides:
        account.add(BONDS, plural(disulfides, "disulfide"))
    if others:
        account.add(BONDS, listed(others))


def _describe_charges(layout: Layout, account: Account) -> None:
    """Every kind of group is named, however many there are."""
    sources: dict[str, dict[tuple[str, int], list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group, template in layout.templates.items():
        sources[template.source][group.residue.name, template.formal_charge].append(group)
    for source, kinds in sources.items():
        phrases = [
            f"{groups[0].label} ({in_e(charge)})"
            if len(groups) == 1
            else f"{len(groups):,} {name} ({in_e(charge)} each)"
            for (name, charge), groups in kinds.items()
        ]
        if source.startswith("Amber "):
            phrases = [plural(sum(map(len, kinds.values())), "standard residue")]
        account.add(CHARGES, f"{source} for {', '.join(phrases)}")
