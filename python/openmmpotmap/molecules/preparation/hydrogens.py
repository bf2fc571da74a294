"""Building hydrogens from the atoms around them, and turning each hydroxyl and thiol to where it fits."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._types import Array, Indices
from openmmpotmap.molecules.preparation.geometry import on_cone, opposite, unit
from openmmpotmap.molecules.preparation.group import Shape
from openmmpotmap.molecules.preparation.layout import Layout

_LENGTHS, _OTHER_LENGTH = {"C": 0.109, "N": 0.101, "O": 0.096, "S": 0.134, "B": 0.119}, 0.145  # nm
_TETRAHEDRAL = float(np.arccos(-1 / 3))
# By shape: the angle to the only bond, and the torsions that hydrogens take in turn.
_CONES = {
    Shape.LINEAR: (np.pi, np.zeros(3)),
    Shape.PLANAR: (np.radians(120), np.radians([180, 0, 0])),
    Shape.TETRAHEDRAL: (_TETRAHEDRAL, np.radians([180, 60, -60])),
}
_TORSIONS = np.radians(np.arange(0, 360, 10))
# The energy of a hydroxyl's hydrogen, in nm and kJ/mol.
_REACH, _COULOMB, _NEAREST = 0.55, 70.0, 0.17
_CONTACT, _STIFFNESS = 0.2, 1e4  # With any atom but an acceptor.
_STAGGERING, _FLATTENING = 0.7, 8.0
_SWEEPS = 2


def build_hydrogens(layout: Layout, positions: Array) -> None:
    """Fill in those of `positions` that are NaN. All heavy atoms are there."""
    is_missing = np.isnan(positions[:, 0]).tolist()
    kinds = defaultdict(list)
    for carrier, own in layout.hydrogens.items():
        if any(is_missing[hydrogen] for hydrogen in own):
            kinds[min(len(layout.heavy_neighbours[carrier]), 3), len(own), layout.shapes[carrier]].append(carrier)

    rotors = []
    for (count, size, shape), carriers in kinds.items():
        if count < 2:
            frames = _frames(layout, positions, carriers)
            directions = _on_cones(positions[carriers], positions[frames], shape, size)
            is_rotor = np.isin(layout.atoms.elements[carriers], ("O", "S", "Se")) & (size == count == 1)
            rotors += [(carriers[i], *frames[i].tolist()) for i in np.flatnonzero(is_rotor)]
        else:
            neighbours = positions[[layout.heavy_neighbours[carrier][:count] for carrier in carriers]]
            directions = _between(positions[carriers], neighbours, shape, size)
        lengths = [_LENGTHS.get(element, _OTHER_LENGTH) for element in layout.atoms.elements[carriers].tolist()]
        places = positions[carriers][:, None] + np.array(lengths)[:, None, None] * directions
        positions[[layout.hydrogens[carrier] for carrier in carriers]] = places
    if rotors:
        _turn_rotors(layout, positions, np.array(sorted(rotors)))


def _between(centers: Array, neighbours: Array, shape: Shape, size: int) -> Array:
    """Directions [center, hydrogen, 3] beside two or more bonds."""
    away = opposite(centers, neighbours)[:, None]
    if size == 1 and (neighbours.shape[1] > 2 or shape != Shape.TETRAHEDRAL):
        return away
    normals = unit(np.cross(neighbours[:, 0] - centers, neighbours[:, 1] - centers))[:, None]
    sides = np.resize([1, -1], size)[:, None]
    directions: Array = np.cos(_TETRAHEDRAL / 2) * away + np.sin(_TETRAHEDRAL / 2) * sides * normals
    return directions


def _on_cones(centers: Array, frames: Array, shape: Shape, size: int) -> Array:
    """The same beside one bond. A fourth hydrogen, as of ammonium, takes that bond's place."""
    angle, torsions = _CONES[shape]
    directions = on_cone(centers, frames[:, 0], frames[:, 1], angle, torsions)
    return np.concatenate([directions, unit(frames[:, :1] - centers[:, None])], axis=1)[:, :size]


def _frames(layout: Layout, positions: Array, carriers: list[int]) -> Indices:
    """For each, the atom that it is bonded to and one beyond. Where bonds give none, the nearest atoms serve."""
    frames, tree = [], None
    heavy = np.flatnonzero(layout.atoms.is_heavy)
    for carrier in carriers:
        frame = layout.heavy_neighbours[carrier][:1]
        if frame and layout.shapes[frame[0]] != Shape.LINEAR:
            beyond = [atom for atom in layout.heavy_neighbours[frame[0]] if atom != carrier]
            frame += sorted(beyond, key=lambda atom: layout.atoms.elements[atom] != "C")[:1]
        if len(frame) < 2:
            tree = tree or KDTree(positions[heavy])
            nearest = np.resize(heavy[np.atleast_1d(tree.query(positions[carrier], min(4, len(heavy)))[1])], 4)
            frame += [atom for atom in nearest.tolist() if atom != carrier and atom not in frame] + [carrier] * 2
        frames.append(frame[:2])
    return np.array(frames, dtype=np.intp)


def _turn_rotors(layout: Layout, positions: Array, rotors: Indices) -> None:
    """Each in turn takes its torsion of least energy. A row of `rotors` holds the carrier and its frame."""
    carriers, bases, references = rotors.T
    hydrogens = [layout.hydrogens[carrier][0] for carrier in carriers.tolist()]
    lengths = np.linalg.norm(positions[hydrogens] - positions[carriers], axis=1)[:, None, None]
    directions = on_cone(positions[carriers], positions[bases], positions[references], _TETRAHEDRAL, _TORSIONS)
    choices = positions[carriers][:, None] + lengths * directions
    around = KDTree(positions).query_ball_point(positions[carriers], _REACH + _OTHER_LENGTH, return_sorted=True)
    is_hard = ~np.isin(layout.atoms.elements, ("O", "N"))
    # The last term decides between mirror images.
    staggered = _STAGGERING * np.cos(3 * _TORSIONS) + 0.02 * np.sin(_TORSIONS + 1)
    flat = -_FLATTENING * np.cos(2 * _TORSIONS) + 0.02 * np.sin(_TORSIONS + 1)
    for _ in range(_SWEEPS):
        for index, (hydrogen, base) in enumerate(zip(hydrogens, bases.tolist(), strict=True)):
            near = [atom for atom in around[index] if atom not in (hydrogen, carriers[index], base)]
            distances = np.linalg.norm(choices[index][:, None] - positions[near], axis=2)
            fading = np.maximum(1 - (distances / _REACH) ** 2, 0) ** 2 / np.maximum(distances, _NEAREST)
            energies = _COULOMB * layout.charges[hydrogen] * fading @ layout.charges[near]
            energies += _STIFFNESS * np.maximum(_CONTACT - distances, 0) ** 2 @ is_hard[near]
            energies += flat if layout.shapes[base] == Shape.PLANAR else staggered
            positions[hydrogen] = choices[index][np.argmin(energies)]
