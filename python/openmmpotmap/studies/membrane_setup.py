"""Setting a map up for the potential across a membrane."""

from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis.membranes import find_slabs
from openmmpotmap.molecules.atoms import Atoms, Indices, Mask
from openmmpotmap.molecules.composition import LOOKED_FOR, describe, find_composition
from openmmpotmap.studies.notes import write_notes
from openmmpotmap.units import to_field, to_nanometers

# In nm. Planes cost little, so they are finer than the points that a pore needs.
_PLANE_SMEARING, _PLANE_SPACING = 0.05, 0.025
_PORE_SMEARING, _PORE_SPACING, _PORE_SPACING_ACROSS = 0.1, 0.1, 0.15
_BIN = 0.1
_MOST_FOLLOWED = 1500


def set_up_membrane(
    force: Any,
    topology: Any,
    positions: Any = None,
    *,
    box: Any = None,
    lipids: Any = None,
    water: Any = None,
    axis: str = "z",
    field: Any = None,
    pore: Any = None,
    pore_radius: Any = 0.4,
) -> None:
    """See `CutoffPotentialMap.forMembrane`."""
    if axis not in ("x", "y", "z"):
        raise ValueError(f"`axis` must be x, y or z, not {axis!r}")
    normal = "xyz".index(axis)
    radius = float(to_nanometers(pore_radius, "`pore_radius`"))
    if not _PORE_SPACING_ACROSS <= radius <= 2:
        raise ValueError(f"`pore_radius` must be from {_PORE_SPACING_ACROSS} to 2 nm, not {radius:g} nm")
    atoms = Atoms.of(topology)
    found = find_composition(atoms, water, lipids)
    for name, mask in ("lipids", found.lipids), ("water", found.water):
        if not mask.any():
            holds = describe(atoms, np.ones(len(atoms), dtype=bool))
            raise ValueError(f"found no {name} in {holds}: looked for {LOOKED_FOR[name]}; name the atoms with `{name}`")
    ions = {f"ion {name}" if name in ("water", "lipids", "rest") else name: mask for name, mask in found.ions.items()}
    parts = {"water": found.water, "lipids": found.lipids, **ions, "rest": found.rest | found.cosolvent}
    parts = {name: mask for name, mask in parts.items() if mask.any()}
    words = {name.capitalize() if name not in ions else name: describe(atoms, mask) for name, mask in parts.items()}

    sides = None if box is None else np.diag(to_nanometers(box, "the box"))
    channel = found.rest & (field is not None) if pore is None else atoms.mask(pore, "`pore`")
    followed = found.lipids
    if channel.any():
        followed = channel
        words["Pore"] = f"along {axis} through the centroid of {describe(atoms, channel)}"
    elif positions is not None and sides is not None:
        coordinates = to_nanometers(positions, "the positions")
        if coordinates.shape != (len(atoms), 3):
            raise ValueError(f"the topology has {len(atoms)} particles, but there are {len(coordinates)} positions")
        followed = _first_bilayer(atoms, found.lipids, found.water, coordinates[:, normal], sides[normal])

    force.setRange(force.FullRange)
    force.setSamplesPerBlock(force.AutomaticBlocks)
    for name, mask in parts.items():
        force.addGroup(name, np.flatnonzero(mask), force.Potential | force.ChargeDensity | force.NumberDensity)
    # A fixed centre, target and size make the maps of replicas coincide.
    force.setCentering(
        np.flatnonzero(followed) if channel.any() else _thinned(followed), "xyz" if channel.any() else axis
    )
    force.setCenteringTarget((0, 0, 0))
    force.setGridCenter((0, 0, 0))
    if channel.any():
        force.setSmearing(_PORE_SMEARING)
        force.setGridSpacing(_PORE_SPACING)
        if sides is not None:
            steps = np.where(np.arange(3) == normal, _PORE_SPACING, _PORE_SPACING_ACROSS)
            force.setGridSize(*(2 * np.ceil(sides / steps / 2).astype(int)))
    else:
        force.setSmearing(_PLANE_SMEARING)
        force.setGridSpacing(_PLANE_SPACING)
        force.setPlaneAverage(axis)
        if sides is not None:
            force.setGridSize(
                *np.where(np.arange(3) == normal, 2 * int(np.ceil(sides[normal] / _PLANE_SPACING / 2)), 1)
            )
    write_notes(
        force,
        "membrane",
        words,
        axis=axis,
        parts=list(parts),
        ions=list(ions),
        follows="pore" if channel.any() else "lipids" if (followed == found.lipids).all() else "bilayer",
        pore_radius=radius if channel.any() else None,
        field=None if field is None else to_field(field).tolist(),
    )


def _thinned(lipids: Mask) -> Indices:
    """Enough atoms to place the centroid. Steps of the golden ratio favour no atom's place in its molecule."""
    indices = np.flatnonzero(lipids)
    kept: Indices = indices[np.arange(len(indices)) * (np.sqrt(5) - 1) / 2 % 1 < _MOST_FOLLOWED / len(indices)]
    return kept


def _first_bilayer(atoms: Atoms, lipids: Mask, water: Mask, heights: Array, length: float) -> Mask:
    """All lipids, or those of one bilayer if there are several, whose common centroid could lie in either bath."""
    count = max(round(length / _BIN), 1)
    bins = np.floor(heights / length * count).astype(int) % count
    in_bins = np.array([np.bincount(bins[mask], minlength=count) for mask in (lipids, water)], dtype=np.float64)
    slabs = find_slabs(in_bins[0], in_bins[1], length / count)
    if len(slabs) < 2:
        return lipids
    inside = lipids & np.isin(bins, min(slabs, key=lambda slab: slab[len(slab) // 2]))
    return lipids & (atoms.count_by_residue(inside) > 0)[atoms.residue_indices]
