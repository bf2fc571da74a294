"""What makes up the potential across this membrane?

Writes report.html, and profiles of potential, field, charge and number density by part, with errors. Gives the dipole
potential and the voltage between the two sides.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from openmmpotmap.messages import Keyword, refusal
from openmmpotmap.messages import Message as Message
from openmmpotmap.options import option
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.membrane.analysis import MembraneState
from openmmpotmap.studies.membrane.report import MembraneReport
from openmmpotmap.studies.reporting import STUDY, Report
from openmmpotmap.studies.study import MapStudy, Subject

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap


from typing import Any

import numpy as np

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.membranes import find_slabs
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import LOOKED_FOR, describe, find_composition
from openmmpotmap.units import to_field, to_nanometers

# In nm. Planes cost little, so they are finer than the points that a pore needs.
_PLANE_SMEARING, _PLANE_SPACING = 0.05, 0.025
_PORE_SMEARING, _PORE_SPACING, _PORE_SPACING_ACROSS = 0.1, 0.1, 0.15
_BIN = 0.1
_MOST_FOLLOWED = 1500


@dataclass(frozen=True, kw_only=True)
class MembraneStudy(MapStudy):
    name = "membrane"
    report_type = MembraneReport
    files = "profiles.png profiles.csv"

    # fmt: off
    lipids: Any = option(
        None, STUDY, "selection", "the membrane (default: found by name or by its atoms)", metavar="SEL")
    axis: str = option("z", STUDY, ("x", "y", "z"), "the membrane's normal (default: z)")
    field: Any = option(None, STUDY, "field", "the uniform field that drove the run, in mV/Å")
    pore: Any = option(
        None, STUDY, "selection", "the channel, whose centroid is on the pore (default with {field}: the solute)",
        metavar="SEL")
    pore_radius: Any = option(0.4, STUDY, "positive_length", "of the pore's cylinder (default: 4)")
    # fmt: on

    def __post_init__(self) -> None:
        if self.axis not in ("x", "y", "z"):
            raise refusal("{axis} must be x, y or z, not {!r}", self.axis)
        if not _PORE_SPACING_ACROSS <= self._radius <= 2:
            raise refusal("{pore_radius} must be from {} to 2 nm, not {:g} nm", _PORE_SPACING_ACROSS, self._radius)

    @property
    def _radius(self) -> float:
        return float(to_nanometers(self.pore_radius, "the pore's radius"))

    @classmethod
    def conditions(cls, result: PotentialMap) -> dict[str, list[float]]:
        return {"the applied field, in kJ/mol/nm/e": MembraneState.of(result).field or [0, 0, 0]}

    def check(self, report: Report[PotentialMap]) -> None:
        assert isinstance(report, MembraneReport)
        if report.symmetrize and self.field is not None:
            raise refusal("{symmetrize} would erase the voltage that {field} applies")
        if report.baseline is not None and self.field is None:
            raise refusal("{baseline} needs {field}")
        report.read_baseline()

    def set_up(self, force: CutoffPotentialMap, subject: Subject) -> MembraneState:
        atoms, normal = subject.atoms, "xyz".index(self.axis)
        if subject.source is not None and subject.box is None:
            path = subject.source.structure.path
            raise refusal("{}: a membrane needs a periodic box; give frames with one, or {boxes}", path)
        found = find_composition(atoms, self.water, self.lipids)
        for name, mask in ("lipids", found.lipids), ("water", found.water):
            if not mask.any():
                holds = describe(atoms, np.ones(len(atoms), dtype=bool))
                fact = f"found no {name} in {holds}: looked for {LOOKED_FOR[name]}"
                raise refusal("{}; name the atoms with {}", fact, Keyword(name))
        taken = "water", "lipids", "rest"
        ions = {f"ion {name}" if name in taken else name: mask for name, mask in found.ions.items()}
        parts = {"water": found.water, "lipids": found.lipids, **ions, "rest": found.rest | found.cosolvent}
        parts = {name: mask for name, mask in parts.items() if mask.any()}
        words = {name.capitalize() if name not in ions else name: describe(atoms, mask) for name, mask in parts.items()}

        force.setRange(force.FullRange)
        force.setSamplesPerBlock(force.AutomaticBlocks)
        for name, mask in parts.items():
            force.addGroup(name, np.flatnonzero(mask), force.Potential | force.ChargeDensity | force.NumberDensity)
        # A fixed centre, target and size make the maps of replicas coincide.
        force.setCenteringTarget((0, 0, 0))
        force.setGridCenter((0, 0, 0))
        sides = None if subject.box is None else np.diag(subject.box)
        channel = found.rest & (self.field is not None) if self.pore is None else atoms.mask(self.pore, "`pore`")
        if channel.any():
            follows, words["Pore"] = "pore", f"along {self.axis} through the centroid of {describe(atoms, channel)}"
            _sample_points(force, channel, normal, sides)
        else:
            followed = found.lipids
            if subject.positions is not None and sides is not None:
                heights = subject.checked_positions()[:, normal]
                followed = _first_bilayer(atoms, found.lipids, found.water, heights, sides[normal])
            follows = "lipids" if (followed == found.lipids).all() else "bilayer"
            _sample_planes(force, followed, normal, sides)
        return MembraneState(
            found=words,
            axis=self.axis,
            parts=list(parts),
            ions=list(ions),
            follows=follows,
            pore_radius=self._radius if channel.any() else None,
            field=None if self.field is None else to_field(self.field).tolist(),
        )


study_membrane = MembraneStudy.run


def _sample_points(force: CutoffPotentialMap, channel: Mask, normal: int, sides: Array | None) -> None:
    force.setCentering(np.flatnonzero(channel), "xyz")
    force.setSmearing(_PORE_SMEARING)
    force.setGridSpacing(_PORE_SPACING)
    if sides is not None:
        steps = np.where(np.arange(3) == normal, _PORE_SPACING, _PORE_SPACING_ACROSS)
        force.setGridSize(*(2 * np.ceil(sides / steps / 2).astype(int)))


def _sample_planes(force: CutoffPotentialMap, lipids: Mask, normal: int, sides: Array | None) -> None:
    force.setCentering(_thinned(lipids), normal)
    force.setSmearing(_PLANE_SMEARING)
    force.setGridSpacing(_PLANE_SPACING)
    force.setPlaneAverage(normal)
    if sides is not None:
        force.setGridSize(*np.where(np.arange(3) == normal, 2 * int(np.ceil(sides[normal] / _PLANE_SPACING / 2)), 1))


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
