"""Templates for which the user has given more than the chemistry: partial charges, or only their sum."""

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.preparation.elements import amber_radii, bonds_by_distance, is_metal
from openmmpotmap.molecules.preparation.geometry import shape_of
from openmmpotmap.molecules.preparation.group import Group, Shape, Template
from openmmpotmap.molecules.preparation.grouping import free_name
from openmmpotmap.molecules.preparation.matching import bonds_of, find_places
from openmmpotmap.molecules.preparation.requests import Charged

_ROUNDING = 0.05  # e


def charged_template(group: Group, given: Charged, positions: Array) -> Template:
    """The file's molecule, which may have other names, another order and another pose."""
    bonds = bonds_by_distance(given.elements, given.positions)
    bonds = [(i, j) for i, j in bonds if (given.elements[i], given.elements[j]) != ("H", "H")]
    # Short bonds match short bonds.
    weights = {(i, j): 1 / float(np.linalg.norm(given.positions[i] - given.positions[j])) for i, j in bonds}
    places = find_places(group, positions, given.elements, weights)
    count = sum(element != "H" for element in given.elements)
    if places is None or count != len(group.atoms):
        template = "{ligands}: {} is not {}. They have {} and {} heavy atoms, which must be the same and bonded alike"
        raise refusal(template, given.origin, group.label, count, len(group.atoms))
    total = float(given.charges.sum())
    if not abs(total - round(total)) < _ROUNDING:
        raise refusal("{ligands}: the charges of {} add up to {:.3f}, which is no whole number", given.origin, total)

    heavy, taken = dict(zip(places, group.atoms, strict=True)), set(group.atoms)
    names = [heavy.get(index) or free_name("H", taken) for index in range(len(given.elements))]
    around = [[j if i == atom else i for i, j in bonds if atom in (i, j)] for atom in range(len(names))]
    shapes = [
        shape_of(given.positions[atom], given.positions[others]) or _shape_with_two(given.elements[atom])
        for atom, others in enumerate(around)
    ]
    charges = given.charges + (round(total) - total) / len(names)
    radii = amber_radii(given.elements, bonds)
    return Template(names, given.elements, bonds, shapes, charges, radii, round(total), given.origin)


def _shape_with_two(element: str) -> Shape:
    return Shape.PLANAR if element in ("C", "N") else Shape.TETRAHEDRAL


def bare_template(group: Group, charge: int, positions: Array) -> Template:
    """Without hydrogens or dipoles. The charge lies on the metals, else on the likeliest atoms."""
    elements, bonds = list(map(group.elements.__getitem__, group.atoms)), bonds_of(group, positions)
    degrees = np.bincount(np.array(bonds, dtype=np.intp).ravel(), minlength=len(elements))
    likely = (np.array(elements) == "O") & (degrees <= 1) if charge < 0 else np.array(elements) == "N"
    choices = np.array(list(map(is_metal, elements))) & (charge > 0), likely, np.ones(len(elements), dtype=bool)
    carriers = next(choice for choice in choices if choice.any())
    shapes, radii = [Shape.TETRAHEDRAL] * len(elements), amber_radii(elements, bonds)
    source = "the charge given, spread over its atoms"
    return Template(
        list(group.atoms), elements, bonds, shapes, charge * carriers / carriers.sum(), radii, charge, source
    )
