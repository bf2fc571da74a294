"""Building the heavy atoms that a file lacks, in their ideal geometry and away from the others."""

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._types import Array, Indices
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.preparation.elements import bond_length
from openmmpotmap.molecules.preparation.geometry import opposite, superposed, turned, unit
from openmmpotmap.molecules.preparation.group import Shape
from openmmpotmap.molecules.preparation.layout import Layout

_OXO_LENGTHS = {"C": 0.125, "P": 0.15, "S": 0.147}  # nm
_CONTACT = 0.36  # nm; atoms that are nearer clash.
_BOND, _TETHER = 0.15, 100  # nm, and its weight against a clash.
_TORSIONS = np.radians([0, *(sign * angle for angle in range(30, 180, 30) for sign in (1, -1)), 180])
_SWEEPS = 2
_FAINT = 1e-3  # The weight in a fit of what only settles an open turn.


def build_heavy_atoms(layout: Layout, positions: Array) -> None:
    """Fill in those of `positions` that are NaN."""
    is_missing = layout.atoms.is_heavy & np.isnan(positions[:, 0])
    for atom in np.flatnonzero(is_missing).tolist():
        is_missing[atom] = not _complete_center(layout, positions, atom)
    joints = []
    waiting = set(np.flatnonzero(is_missing).tolist())
    for atom in sorted(waiting):
        if atom in waiting:
            piece = _reach(layout, atom, waiting)
            _attach(layout, positions, piece)
            joints += _joints(layout, piece)
            waiting -= set(piece)

    heavy = np.flatnonzero(layout.atoms.is_heavy)
    for sweep in range(_SWEEPS if joints else 0):
        # At first the new atoms are still anywhere, and in nobody's way.
        others = heavy if sweep else heavy[~is_missing[heavy]]
        tree = KDTree(positions[others])
        for base, pivot, moving in joints:
            reach = np.linalg.norm(positions[moving] - positions[pivot], axis=1).max() + _CONTACT
            _turn(layout, positions, base, pivot, moving, others[tree.query_ball_point(positions[pivot], reach)])


def _turn(layout: Layout, positions: Array, base: int, pivot: int, moving: list[int], around: Indices) -> None:
    """Take the torsion with the least clashes that keeps any bond to the next residue. The first is the present one."""
    choices = turned(positions[moving], positions[pivot], unit(positions[pivot] - positions[base]), _TORSIONS)
    near = np.setdiff1d(around, [base, pivot, *moving])
    distances = np.linalg.norm(choices[:, :, None] - positions[near], axis=3)
    costs = (np.maximum(_CONTACT - distances, 0) ** 2).sum(axis=(1, 2)) + 1e-4 * np.arange(len(choices))
    for place, atom in enumerate(moving):
        for partner in set(layout.heavy_neighbours[atom]) - {pivot, *moving}:
            costs += _TETHER * (np.linalg.norm(choices[:, place] - positions[partner], axis=1) - _BOND) ** 2
    positions[moving] = choices[np.argmin(costs)]


def _complete_center(layout: Layout, positions: Array, atom: int) -> bool:
    """Place an oxygen such as OXT, if its neighbour has only one direction left. That needs no dictionary."""
    if layout.atoms.elements[atom] != "O" or len(layout.heavy_neighbours[atom]) != 1:
        return False
    (center,) = layout.heavy_neighbours[atom]
    others = [other for other in layout.heavy_neighbours[center] if other != atom]
    if len(others) != layout.shapes[center] - 1 or np.isnan(positions[[center, *others]]).any():
        return False
    element = str(layout.atoms.elements[center])
    is_oxo = element in _OXO_LENGTHS and (element != "C" or layout.shapes[center] == Shape.PLANAR)
    length = _OXO_LENGTHS[element] if is_oxo else bond_length(element, "O")
    positions[atom] = positions[center] + length * opposite(positions[[center]], positions[[others]])[0]
    return True


def _reach(layout: Layout, start: int, among: set[int], barred: int = -1) -> list[int]:
    """The atoms of its residue that hang together with `start`, the nearest first."""
    found, residues = [start], layout.atoms.residue_indices
    for atom in found:
        around = (other for other in layout.heavy_neighbours[atom] if residues[other] == residues[start])
        found += [other for other in around if other in among and other != barred and other not in found]
    return found


def _attach(layout: Layout, positions: Array, piece: list[int]) -> None:
    """Lay the ideal conformation on the nearest atoms that are there, and take the piece from it."""
    group = layout.groups[layout.atoms.residue_indices[piece[0]]]
    template, start = layout.templates[group], layout.starts[group]
    ideal = template.find_ideal()
    own = {start + index for index, name in enumerate(template.names) if name in template.hydrogens and name in ideal}
    anchors: list[int] = []
    seen, shell = set(piece), piece
    while shell and len(anchors) < 3:
        shell = list(dict.fromkeys(a for atom in shell for a in layout.heavy_neighbours[atom] if a in own - seen))
        seen |= set(shell)
        present = [atom for atom in shell if not np.isnan(positions[atom, 0])]
        # Beyond a bond that can turn, a second atom would only strain the fit.
        anchors += present if len(anchors) < 2 else present[:1]
    if not anchors or not own >= set(piece):
        absent = ", ".join(template.names[atom - start] for atom in piece[:5]) + ", ..." * (len(piece) > 5)
        raise refusal(
            "{} lacks {}, which cannot be built on its other atoms; name it in {leave_out}", group.label, absent
        )
    points = {atom: ideal[template.names[atom - start]] for atom in sorted(own)}
    sources, targets = [points[atom] for atom in anchors], list(positions[anchors])
    if len(anchors) < 3:  # As of a sulfate of which only the sulfur was seen: it points away from the nearest atoms.
        distances = np.linalg.norm(positions - targets[0], axis=1)
        nearest = [atom for atom in np.argsort(distances)[:4] if atom not in anchors and distances[atom] > 0]
        for atom, other in zip((atom for atom in points if atom not in anchors), nearest[:2], strict=False):
            sources.append(sources[0] + _FAINT * (points[atom] - sources[0]))
            targets.append(targets[0] + unit(targets[0] - positions[other]))
    positions[piece] = superposed(np.array([points[atom] for atom in piece]), np.array(sources), np.array(targets))


def _joints(layout: Layout, piece: list[int]) -> list[tuple[int, int, list[int]]]:
    """The bonds about which only atoms of the piece turn, from the root outwards: two atoms, and those beyond."""
    joints, residues = [], layout.atoms.residue_indices

    def neighbours(atom: int) -> list[int]:
        return [other for other in layout.heavy_neighbours[atom] if residues[other] == residues[atom]]

    roots = [atom for member in piece for atom in neighbours(member) if atom not in piece]
    for pivot in dict.fromkeys(roots + piece):
        for base in neighbours(pivot):
            moving = _reach(layout, pivot, set(piece), base)[1:]
            is_free = all(set(neighbours(atom)) <= {pivot, *moving} for atom in moving)
            is_free &= set(neighbours(pivot)) <= {base, *moving}
            if moving and is_free and Shape.TETRAHEDRAL in (layout.shapes[base], layout.shapes[pivot]):
                joints.append((base, pivot, moving))
    return sorted(joints, key=lambda joint: -len(joint[2]))
