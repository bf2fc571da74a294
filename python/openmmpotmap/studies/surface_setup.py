"""Setting a map up for the potential on a molecule's surface."""

import dataclasses
from typing import Any

import numpy as np

from openmmpotmap._cell import image_shifts, reduce_vectors
from openmmpotmap._types import Array
from openmmpotmap.analysis.solvent import WATER_DIELECTRIC, debye_length
from openmmpotmap.molecules.atoms import Atoms, Mask
from openmmpotmap.molecules.composition import (
    LOOKED_FOR,
    Composition,
    describe,
    find_composition,
    polymer_residues,
    water_centers,
)
from openmmpotmap.molecules.joining import Joiner
from openmmpotmap.studies.notes import write_notes
from openmmpotmap.units import strip_units, to_kelvins, to_nanometers

METHODS = ("auto", "water", "screened")
FEWEST_ARRANGEMENTS = 200
"""Independent arrangements of the water, below which its noise would hide the molecule's pattern."""
SMEARING = 0.1  # nm
PADDING = 1.0  # nm

_MOST_POINTS = 2_000_000
_WIDEST_SPACING = 0.15  # nm; a wider one would not resolve the smearing.
_MOST_BOUND_LIPIDS = 15
_METAL_BOND = 0.3  # nm
_SALT_ELEMENTS = ("Li", "Na", "K", "Rb", "Cs", "F", "Cl", "Br", "I")


def set_up_surface(
    force: Any,
    topology: Any,
    positions: Any,
    *,
    box: Any = None,
    solute: Any = None,
    water: Any = None,
    salt: Any = 0.15,
    temperature: Any = 300,
    method: str = "auto",
    num_frames: int | None = None,
    charges_from: str = "",
) -> Mask:
    """See `CutoffPotentialMap.forSurface`. Returns the solute.

    `num_frames` is the run's length, if known, and `charges_from` the source of charges that the user did not choose.
    """
    if method not in METHODS:
        raise ValueError(f"`method` must be one of {', '.join(METHODS)}, not {method!r}")
    salt = to_molar(salt)
    screening = debye_length(salt, to_kelvins(temperature))
    atoms = Atoms.of(topology)
    reference = to_nanometers(positions, "the positions")
    if reference.shape != (len(atoms), 3):
        raise ValueError(f"the topology has {len(atoms)} particles, but the positions have the shape {reference.shape}")
    cell = None if box is None else reduce_vectors(to_nanometers(box, "the box"))

    parts = find_composition(atoms, water)
    chosen = _find_solute(atoms, parts, reference, cell) if solute is None else atoms.mask(solute, "`solute`")
    if not atoms.radii[chosen].any():
        raise ValueError(f"found no molecule to draw: looked for {LOOKED_FOR['solute']}; name its atoms with `solute`")
    parts = dataclasses.replace(parts, water=parts.water & ~chosen)
    molecule = atoms.subset(chosen)
    if cell is not None:
        reference[chosen] = Joiner(molecule, reference[chosen], cell).join(reference[chosen], cell)
    oxygens = water_centers(atoms, parts.water)
    why_screened = _why_screened(method, int(oxygens.sum()), int(molecule.is_heavy.sum()), num_frames)

    force.setRange(force.FullRange)
    force.setSmearing(SMEARING)
    force.setSamplesPerBlock(force.AutomaticBlocks)
    _surround(force, reference[chosen])
    fitted = _follow(force, atoms, chosen, reference)
    ions = {name: mask & ~chosen for name, mask in parts.ions.items() if (mask & ~chosen).any()}
    groups = {name: f"ion {name}" if name in ("water", "solute") else name for name in ions}
    if why_screened:
        force.setSourceParticles(np.flatnonzero(chosen))
        force.setScreening(WATER_DIELECTRIC, screening)
    else:
        force.addGroup("water", np.flatnonzero(oxygens), force.NumberDensity)
        # From this the report gets the screened potential, should the run turn out too short.
        force.addGroup("solute", np.flatnonzero(chosen), force.ChargeDensity)
        for name, mask in ions.items():
            force.addGroup(groups[name], np.flatnonzero(mask & (atoms.elements != "")), force.NumberDensity)

    others = {"Water": parts.water, "Ions": np.any([*ions.values(), np.zeros_like(chosen)], axis=0)}
    others["Other"] = ~chosen & ~others["Water"] & ~others["Ions"]
    found = {"Molecule": describe(atoms, chosen)} | ({"Charges": f"from {charges_from}"} if charges_from else {})
    left_out = "; left out of the potential" if why_screened else ""
    found |= {name: describe(atoms, mask) + left_out for name, mask in others.items() if mask.any()}
    write_notes(
        force,
        "surface",
        found,
        atoms=molecule.to_record(),
        positions=reference[chosen].round(4).tolist(),
        fitted=fitted,
        ions=[] if why_screened else list(groups.values()),
        salt=salt,
        temperature=to_kelvins(temperature),
        method=method,
        why_screened=why_screened,
    )
    return chosen


def to_molar(salt: Any) -> float:
    return float(strip_units(salt, "`salt`", "molar"))


def _find_solute(atoms: Atoms, parts: Composition, positions: Array, box: Array | None) -> Mask:
    """The rest, with a few lipids, which are ligands, and the metals that it binds."""
    solute = parts.rest.copy()
    if np.count_nonzero(atoms.count_by_residue(parts.lipids)) <= _MOST_BOUND_LIPIDS:
        solute |= parts.lipids
    donors = positions[solute & np.isin(atoms.elements, ("N", "O", "S"))]
    for ions in parts.ions.values():
        for ion in np.flatnonzero(ions & ~np.isin(atoms.elements, ("", *_SALT_ELEMENTS))):
            offsets = donors - positions[ion]
            offsets += 0 if box is None else image_shifts(offsets, box)
            if np.count_nonzero(np.linalg.norm(offsets, axis=1) < _METAL_BOND) >= 2:
                solute |= atoms.residue_indices == atoms.residue_indices[ion]
    return solute


def _why_screened(method: str, num_waters: int, num_heavy_atoms: int, num_frames: int | None) -> str:
    """Empty if the water-weighted potential is to be sampled."""
    if method == "screened":
        return "it was asked for"
    if method == "water" and num_waters == 0:
        raise ValueError(f"found no water: looked for {LOOKED_FOR['water']}; name its atoms with `water`")
    if method == "water":
        return ""
    # A crystal structure has at most a third as many waters as heavy atoms, and a solvated one at least four times.
    if num_waters < num_heavy_atoms:
        return "the molecule is not in water" if num_waters else "the system holds no water"
    if num_frames is not None and num_frames < FEWEST_ARRANGEMENTS:
        there = "is one frame" if num_frames == 1 else f"are {num_frames} frames"
        return f"there {there}, and the water's own potential takes at least {FEWEST_ARRANGEMENTS} to average"
    return ""


def _surround(force: Any, positions: Array) -> None:
    """An explicit grid: it holds every molecule of the solute, and is the same in each replica."""
    sides = np.ptp(positions, axis=0) + 2 * PADDING
    spacing = float(np.clip(np.ceil(100 * (sides.prod() / _MOST_POINTS) ** (1 / 3)) / 100, SMEARING, _WIDEST_SPACING))
    origin = np.floor((positions.min(axis=0) - PADDING) / spacing) * spacing
    force.setGrid(origin, spacing, *(np.ceil(sides / spacing).astype(int) + 2))


def _follow(force: Any, atoms: Atoms, solute: Mask, reference: Array) -> str:
    """Fit the backbone if there is one. Returns the fitted atoms in words."""
    backbone = polymer_residues(atoms)[atoms.residue_indices] & np.isin(atoms.names, ("CA", "P", "C1'", "C1*"))
    for words, mask in ("backbone", backbone), ("heavy", atoms.is_heavy), ("", atoms.elements != ""):
        points = reference[solute & mask]
        if len(points) >= 3 and np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] > 0.03:
            force.setAlignment(np.flatnonzero(solute & mask), reference)
            return f"{len(points)} {words} atoms".replace("  ", " ")
    force.setCentering(np.flatnonzero(solute))
    force.setCenteringTarget(reference[solute].mean(axis=0))
    return "the centroid"
