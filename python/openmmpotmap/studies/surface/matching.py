"""Two surfaces, matched by sequence and superposed, and their potentials at corresponding places."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.interfaces import Spheres
from openmmpotmap.molecules.sequences import is_polymer, match_residues
from openmmpotmap.pictures.surface import ColoredSurface
from openmmpotmap.studies.surface.analysis import SurfaceAnalysis, fitted_atoms

LEAST_AREA = 0.1  # nm². Less lies in a crevice, where the value depends on the grid.
_SAME_SITE = 0.6  # nm, between the centres of two ligands
_REACH = 0.7  # nm, from one surface to the other; a long side chain


@dataclass(frozen=True, eq=False)
class Fit:
    """A rigid motion."""

    rotation: Array
    shift: Array

    def __call__(self, points: Array) -> Array:
        moved: Array = points @ self.rotation.T + self.shift
        return moved

    def inverse(self) -> "Fit":
        return Fit(self.rotation.T, -self.shift @ self.rotation)


class SurfacePair:
    """Positions are in B's frame.

    Attributes:
        pairs: The indices of corresponding residues in A and in B.
        onto_b: Takes A's frame to B's.
        fitted, rmsd: The atoms of that fit in words, and their distance after it in nm.
    """

    def __init__(self, a: SurfaceAnalysis, b: SurfaceAnalysis) -> None:
        self.sides = a, b
        self.pairs = match_residues(a.atoms.residues, b.atoms.residues)
        is_chain = np.array([is_polymer(b.atoms.residues[index]) for index in self.pairs[:, 1]], dtype=bool)
        has_chains = all(any(map(is_polymer, side.atoms.residues)) for side in self.sides)
        ours, theirs = self._pair_atoms().T
        if not len(ours) or (has_chains and not is_chain.any()):
            raise ValueError("A and B cannot be compared: their molecules have no sequence in common")
        is_paired = np.isin(np.arange(len(b.atoms)), theirs)
        mask, self.fitted = fitted_atoms(b.atoms, is_paired, b.positions)
        used = (mask if mask.any() else is_paired)[theirs]
        self.onto_b, self.rmsd = _fit(a.positions[ours[used]], b.positions[theirs[used]], may_turn=bool(mask.any()))
        # Groups of one name, such as sulfates, may sit at other sites.
        self.pairs = self.pairs[is_chain | (not has_chains) | (np.linalg.norm(self._moves(), axis=1) < _SAME_SITE)]

    def _pair_atoms(self) -> Indices:
        """Those of one name in corresponding residues."""
        a, b = (side.atoms for side in self.sides)
        partner = dict(self.pairs[:, ::-1].tolist())
        ours = {key: atom for atom, key in enumerate(zip(a.residue_indices.tolist(), a.names.tolist(), strict=True))}
        keys = zip(map(partner.get, b.residue_indices.tolist()), b.names.tolist(), strict=True)
        return np.array([(ours.pop(key), atom) for atom, key in enumerate(keys) if key in ours], np.intp).reshape(-1, 2)

    def _moves(self) -> Array:
        """For each pair, from its centre in B to that in A. An amino acid's centre is its α-carbon."""
        centers = []
        for side, residues in zip(self.sides, self.pairs.T, strict=True):
            owners, weights = side.atoms.residue_indices, np.where(side.atoms.names == "CA", 1e6, 1)
            sums = np.column_stack([np.bincount(owners, weights * axis) for axis in side.positions.T])
            centers.append((sums / np.bincount(owners, weights)[:, None])[residues])
        moves: Array = self.onto_b(centers[0]) - centers[1]
        return moves

    def places(self, side: int) -> Indices:
        """For each residue of A (0) or B (1), its pair; -1 if it has none."""
        places = np.full(len(self.sides[side].labels), -1)
        places[self.pairs[:, side]] = np.arange(len(self.pairs))
        return places

    def by_residue(self) -> tuple[Mask, Array, list[Estimate]]:
        """The pairs that are exposed in both, their areas in nm², and their mean potentials in A and in B.

        A structure is read on its own surface. A run's surface is that of one frame, and two frames differ by more
        than the errors. So a run is read where the other result is, and two runs on both their surfaces.
        """
        structures = [index for index, side in enumerate(self.sides) if side.result.num_samples == 1]
        spots = [self._spots([side] if side in structures else structures or [0, 1]) for side in (0, 1)]
        areas = [np.bincount(places, weights, len(self.pairs)) for _, places, weights in spots]
        own = [side.residues.areas[residues] for side, residues in zip(self.sides, self.pairs.T, strict=True)]
        is_exposed = np.min([*areas, *own], axis=0) >= min(LEAST_AREA, np.min([*areas, *own], axis=0).max())
        is_exposed &= np.min(areas, axis=0) > 0
        if not is_exposed.any():
            raise ValueError("A and B cannot be compared: no residue is on the surface of both")

        def read(side: int) -> Estimate:
            points, places, weights = spots[side]
            found = self.sides[side].read_at(points if side else self.onto_b.inverse()(points))
            return found.then(
                lambda at: np.bincount(places, weights * at, len(self.pairs))[is_exposed] / areas[side][is_exposed]
            )

        return is_exposed, np.mean(areas, axis=0)[is_exposed], [read(0), read(1)]

    def _spots(self, owners: list[int]) -> tuple[Array, Indices, Array]:
        """The points of these sides' surfaces that can be compared, their pairs, and their areas."""
        parts = []
        for owner in owners:
            side = self.sides[owner]
            points, places = side.points.positions, self.places(owner)[side.point_residues]
            points = points if owner else self.onto_b(points)
            kept = places >= 0
            if any(item.result.num_samples > 1 for item in self.sides):
                kept &= self._is_readable(points, 1 - owner)
            parts.append((points[kept], places[kept], side.points.areas[kept] / len(owners)))
        points, places, areas = map(np.concatenate, zip(*parts, strict=True))
        return points, places, areas

    def _is_readable(self, points: Array, side: int) -> Mask:
        """Within that side's grid, and not covered by a part that it alone has, such as a bound partner."""
        study, points = self.sides[side], points if side else self.onto_b.inverse()(points)
        is_alone = self.places(side)[study.atoms.residue_indices] < 0
        alone = Spheres(study.positions[is_alone], study.atoms.radii[is_alone])
        return study.result.grid.holds(points) & ~alone.cover(points)

    def colored(self, limit: float | None) -> list[ColoredSurface]:
        """A, B, and B − A on B's surface, on one scale."""
        a, b = (side.colored(limit) for side in self.sides)
        vertices, normals = self.onto_b(a.mesh.vertices), a.mesh.normals @ self.onto_b.rotation.T
        a = replace(a, mesh=replace(a.mesh, vertices=vertices, normals=normals))
        places = self.places(1)[b.residues]
        if self.sides[0].result.num_samples > 1:
            probes = b.mesh.probes
            is_known = self._is_readable(probes, 0)
            before = np.zeros(len(probes))
            before[is_known] = self.sides[0].values_at(self.onto_b.inverse()(probes[is_known]))
        else:  # B's surface may lie inside A's atoms, where a structure's potential is not the solvent's.
            distances, nearest = KDTree(vertices).query(b.mesh.vertices + self._moves()[places])
            is_known = (distances < _REACH) & (self.places(0)[a.residues[nearest]] >= 0)
            before = _smoothed(a.values[nearest], b.mesh.triangles)
        change = replace(b, values=np.where(is_known & (places >= 0), b.values - before, np.nan))
        return [replace(surface, limit=max(a.limit, b.limit)) for surface in (a, b, change)]


def _fit(source: Array, target: Array, may_turn: bool) -> tuple[Fit, float]:
    centers, rotation = (source.mean(axis=0), target.mean(axis=0)), np.eye(3)
    if may_turn:
        with warnings.catch_warnings(action="ignore"):  # Of a source that lies on one line.
            rotation = Rotation.align_vectors(target - centers[1], source - centers[0])[0].as_matrix()
    fit = Fit(rotation, centers[1] - rotation @ centers[0])
    return fit, float(np.sqrt(((fit(source) - target) ** 2).sum(axis=1).mean()))


def _smoothed(values: Array, triangles: Indices) -> Array:
    """Each vertex takes the mean of its triangles, which hides the steps between nearest vertices."""
    sums = np.bincount(triangles.ravel(), np.repeat(values[triangles].mean(axis=1), 3), len(values))
    return np.asarray(sums / np.maximum(np.bincount(triangles.ravel(), minlength=len(values)), 1))
