"""The completed structure's atoms in one row, and the places in the file that they come from."""

import itertools

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Atoms, to_pairs
from openmmpotmap.molecules.preparation.group import Group, Shape, Template


class Layout:
    """Each group has its template's atoms, in that order.

    Attributes:
        rows: For each atom, its row in the file, or -1 if it has to be built.
        starts: For each group, its first atom.
    """

    def __init__(self, templates: dict[Group, Template]) -> None:
        self.templates, self.groups = templates, list(templates)
        sizes = [len(template.names) for template in templates.values()]
        self.starts = dict(zip(templates, itertools.accumulate(sizes, initial=0), strict=False))
        self.shapes: list[Shape] = [shape for template in templates.values() for shape in template.shapes]
        self.rows = np.array([row for item in templates.items() for row in _rows(*item)], dtype=np.intp)
        inner = [to_pairs(template.bonds) + self.starts[group] for group, template in templates.items()]
        self.atoms = Atoms(
            np.array([name for template in templates.values() for name in template.names]),
            np.array([element for template in templates.values() for element in template.elements]),
            np.repeat(np.arange(len(sizes)), sizes),
            tuple(group.residue for group in templates),
            np.concatenate([*inner, to_pairs(self._links())]),
            np.concatenate([template.radii for template in templates.values()]),
        )
        self.charges = np.concatenate([template.charges for template in templates.values()])
        self._balance_strands()

        is_heavy = self.atoms.is_heavy.tolist()
        self.heavy_neighbours: list[list[int]] = [[] for _ in is_heavy]
        self.hydrogens: dict[int, list[int]] = {}
        for first, second in self.atoms.bonds.tolist():
            if is_heavy[first] and is_heavy[second]:
                self.heavy_neighbours[first].append(second)
                self.heavy_neighbours[second].append(first)
            else:
                carrier, hydrogen = (first, second) if is_heavy[first] else (second, first)
                self.hydrogens.setdefault(carrier, []).append(hydrogen)

    def index(self, group: Group, name: str) -> int:
        return self.starts[group] + self.templates[group].index[name]

    def take(self, positions: Array) -> Array:
        """From positions in the file's order, with NaN for the atoms to build."""
        return np.where(self.rows[:, None] >= 0, positions[self.rows], np.nan)

    def _links(self) -> list[tuple[int, int]]:
        pairs = (
            (self.index(group, link.atom), self.index(link.partner, link.partner_atom))
            for group in self.groups
            for link in group.links
            if link.partner
        )
        return [(first, second) for first, second in pairs if first < second]

    def _balance_strands(self) -> None:
        """Amber's 5' and 3' nucleotides have a whole charge only together. A strand with one of them lacks the rest,
        which goes to the bond at its other end.
        """
        strands: list[list[Group]] = []
        for last, group in itertools.pairwise([None, *self.groups]):
            assert group is not None
            if any(link.partner is last and link.atom == "P" for link in group.links) and last:
                strands[-1].append(group)
            else:
                strands.append([group])
        for strand in strands:
            lacking = sum(self.templates[group].formal_charge - self.templates[group].charges.sum() for group in strand)
            group, names = (strand[0], ("P", "O3'")) if lacking < 0 else (strand[-1], ("O3'", "P"))
            name = next((name for name in names if group.is_linked(name)), None)
            self.charges[self.index(group, name) if name else self.starts[group]] += lacking


def _rows(group: Group, template: Template) -> list[int]:
    """An atom keeps the file's hydrogens if it has the right number of them."""
    rows = [group.atoms.get(name, -1) if name in template.hydrogens else -1 for name in template.names]
    for name, own in group.hydrogens.items():
        if len(places := template.hydrogens.get(name, ())) == len(own) and name in group.atoms:
            for place, row in zip(places, own, strict=True):
                rows[place] = row
    return rows
