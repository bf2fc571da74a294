"""From a model's rows to groups, each with one of its alternate locations."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._cell import image_shifts
from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import label_residues
from openmmpotmap.molecules.preparation.deposit import Row
from openmmpotmap.molecules.preparation.elements import guess_element, is_metal
from openmmpotmap.molecules.preparation.group import Group

_LONGEST_HYDROGEN_BOND = 0.145  # nm, to sulfur


def find_groups(rows: Sequence[Row], positions: Array, box: Array | None) -> tuple[list[Group], list[Group]]:
    """All the groups in the file's order, and those of them that had alternate locations."""
    groups, with_alternates, hydrogens, positions = [], [], [], positions.copy()
    for members in _residues(rows):
        chosen = _one_location(rows, members)
        elements = {index: rows[index].element or guess_element(rows[index].name, len(chosen) == 1) for index in chosen}
        hydrogens += [index for index in chosen if elements[index] == "H"]
        if box is not None:  # A hydrogen may lie across it from its carrier.
            positions[chosen[1:]] += image_shifts(np.diff(positions[chosen], axis=0), box).cumsum(axis=0)
        if heavy := {index: element for index, element in elements.items() if element not in ("H", "")}:
            groups.append(_to_group(rows, heavy))
            with_alternates += groups[-1:] * (len(chosen) < len(members))
    groups.sort(key=lambda group: statistics.median(group.atoms.values()))  # Single atoms may have strayed.
    for group, label in zip(groups, label_residues(group.residue for group in groups), strict=True):
        group.label = label
    _attach(hydrogens, groups, positions)
    return groups, with_alternates


def _residues(rows: Sequence[Row]) -> list[list[int]]:
    """Editors append atoms, and numbers wrap. So rows rejoin an earlier residue only if it lacks their names."""
    residues: list[list[int]] = []
    latest: dict[object, list[int]] = {}

    def key_of(index: int) -> object:
        row = rows[index]
        # The alternates of one position may be different amino acids.
        return row.part, row.residue[1:], "" if index in varied else row.residue.name

    places = {row.residue[1:] for row in rows if row.alternate}
    varied = {index for index, row in enumerate(rows) if row.residue[1:] in places} if places else set()
    for key, run in itertools.groupby(range(len(rows)), key_of):
        members, earlier = list(run), latest.get(key)
        if earlier and {_identity(rows[i]) for i in members}.isdisjoint(_identity(rows[i]) for i in earlier):
            earlier += members
        else:
            latest[key] = members
            residues.append(members)
    return residues


def _identity(row: Row) -> tuple[str, str]:
    return row.name, row.alternate


def _one_location(rows: Sequence[Row], members: list[int]) -> list[int]:
    """The most occupied, or the first of equals. Atoms that only another location has would not fit to it."""
    labels = _labels([rows[index] for index in members])
    occupancies = defaultdict(list)
    for index, label in zip(members, labels, strict=True):
        if label:
            occupancies[label].append(rows[index].occupancy)
    best = max(occupancies, key=lambda label: round(statistics.median(occupancies[label]), 2), default="")
    return [index for index, label in zip(members, labels, strict=True) if label in ("", best)]


def _labels(own: list[Row]) -> list[str]:
    """Of the locations. Open Babel drops them, and leaves an atom listed twice with parts of an occupancy."""
    labels = [row.alternate for row in own]
    partial = defaultdict(list)
    for place, row in enumerate(own):
        if 0 < row.occupancy < 1 and not row.alternate:
            partial[row.name].append(place)
    for places in partial.values():
        if len(places) > 1 and abs(sum(own[place].occupancy for place in places) - 1) < 0.05:
            for number, place in enumerate(places):
                labels[place] = str(number)
    return labels


def _to_group(rows: Sequence[Row], heavy: dict[int, str]) -> Group:
    own = [rows[index] for index in heavy]
    first = next((row for row in own if row.alternate), own[0])
    names = _made_unique([row.name.replace("*", "'") for row in own])
    return Group(
        first.residue,
        dict(zip(names, heavy, strict=True)),
        dict(zip(names, heavy.values(), strict=True)),
        first.is_hetero,
        first.part,
        min(row.occupancy for row in own),
        sum(row.charge for row in own),
    )


def _made_unique(names: list[str]) -> list[str]:
    """Docking programs name each atom by its element alone."""
    if len(set(names)) == len(names):
        return names
    counts, taken = Counter(names), set(names)
    unique = []
    for name in names:
        if counts[name] > 1:
            name = free_name(name, taken)
        unique.append(name)
    return unique


def free_name(stem: str, taken: set[str]) -> str:
    """The stem with the lowest number that gives a new name, which is added to `taken`."""
    name = next(name for number in itertools.count(1) if (name := f"{stem}{number}") not in taken)
    taken.add(name)
    return name


def _attach(hydrogens: list[int], groups: list[Group], positions: Array) -> None:
    """By distance, since every program has its own names for hydrogens."""
    carriers = [(group, name) for group in groups for name in group.atoms if not is_metal(group.elements[name])]
    if not hydrogens or not carriers:
        return
    tree = KDTree(positions[[group.atoms[name] for group, name in carriers]])
    _, nearest = tree.query(positions[hydrogens], distance_upper_bound=_LONGEST_HYDROGEN_BOND)
    for hydrogen, carrier in zip(hydrogens, nearest.tolist(), strict=True):
        if carrier < len(carriers):
            group, name = carriers[carrier]
            group.hydrogens.setdefault(name, []).append(hydrogen)
