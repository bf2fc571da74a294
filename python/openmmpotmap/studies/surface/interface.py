"""The electrostatic complementarity of two partners, after McCoy, Epa and Colman."""

from collections.abc import Sequence

import numpy as np

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.interfaces import Spheres, buried_face, correlation, is_buried, lost_area
from openmmpotmap.analysis.surfaces import molecular_surface
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.pictures.page import Answer, Picture
from openmmpotmap.pictures.surface import ColoredSurface, draw_interface
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis, suitable_limit
from openmmpotmap.studies.surface.patches import area_answer
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity

GROUPS = ("partner 1", "partner 2")
_SMALLEST_FACE = 0.2  # nm²


def check_partners(atoms: Atoms, positions: Array, partners: Sequence[Mask]) -> None:
    """The masks are over these atoms, which are the molecule's."""
    for word, mask in zip(("first", "second"), partners, strict=True):
        if not atoms.radii[mask].any():
            raise refusal("the {} partner of {interface} has no atom of the molecule; see {solute}", word)
    if shared := np.count_nonzero(partners[0] & partners[1]):
        raise refusal("the two partners of {interface} have {:,} atoms in common", shared)
    first, second = (Spheres(positions[mask], atoms.radii[mask]) for mask in partners)
    if min(lost_area(first, second), lost_area(second, first)) < _SMALLEST_FACE:
        gap = max(float((first.gaps_to(second.positions) - second.radii).min()), 0) * ANGSTROMS_PER_NM
        raise refusal("the two partners of {interface} share no interface: they are {:.1f} Å apart at the least", gap)


class Interface:
    def __init__(self, study: SurfaceAnalysis, partners: Sequence[Sequence[int]]) -> None:
        self._study, self._partners = study, [np.array(indices) for indices in partners]
        first, second = (Spheres(study.positions[own], study.atoms.radii[own]) for own in self._partners)
        self._pairs = (first, second), (second, first)
        self._faces = [buried_face(*pair) for pair in self._pairs]
        points = np.concatenate([face.positions for face in self._faces])
        self._potentials = Estimate.of(study.result, lambda item: [self._read(item, side, points) for side in (0, 1)])

    def _read(self, item: PotentialMap, side: int, points: Array) -> Array:
        return item.of_group(GROUPS[side], Quantity.POTENTIAL).values_at(points) / self._study.unit_size

    def _by_face(self, potentials: Array) -> list[Array]:
        return np.split(potentials, [len(self._faces[0].areas)], axis=1)

    def answers(self) -> dict[str, Answer]:
        """By their keys in the summary."""

        def complementarity(potentials: Array) -> float:
            faces = zip(self._by_face(potentials), self._faces, strict=True)
            return -float(np.mean([correlation(first, second, face.areas) for (first, second), face in faces]))

        found = self._potentials.then(complementarity)
        area = sum(lost_area(*pair) for pair in self._pairs) * ANGSTROMS_PER_NM**2
        return {
            "complementarity": Answer("Electrostatic complementarity", float(found.values), float(found.errors), ""),
            "buried_area": area_answer("Area buried by the partners", area, np.nan),
        }

    def picture(self) -> Picture:
        study, by_face = self._study, self._by_face(self._potentials.values)
        limit = suitable_limit(np.concatenate([potentials[side] for side, potentials in enumerate(by_face)]))
        surfaces = []
        for side, (own, partner) in enumerate(self._pairs):
            mesh = molecular_surface(*own)
            values = np.where(is_buried(mesh, partner), self._read(study.result, side, mesh.vertices), np.nan)
            residues = study.atoms.residue_indices[self._partners[side][mesh.atoms]]
            surfaces.append(ColoredSurface(mesh, values, residues, study.labels, limit, "kT/e"))
        return Picture(
            draw_interface(surfaces, by_face),
            "The interface, opened like a book. Each partner's buried molecular surface has the potential of that "
            "partner alone, and the rest is tan. On the right are the two potentials at the points of both surfaces; "
            "complementary ones fall from left to right.",
        )

    def describe(self) -> str:
        """For the methods."""
        return (
            "The equation was also solved for each partner alone. Their electrostatic complementarity, after McCoy, "
            "Epa and Colman, is minus the Pearson correlation of these two potentials over the molecular surface that "
            "the other buries, averaged over the two partners. Points inside the other's atoms were left out."
        )
