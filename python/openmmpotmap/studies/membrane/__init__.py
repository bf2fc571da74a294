"""What makes up the potential across this membrane?

Writes report.html, and profiles of potential, field, charge and number density by part, with errors. Gives the dipole
potential and the voltage between the two sides.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.inputs.deposited import lacks_charges
from openmmpotmap.inputs.options import DIELECTRIC_HELP, FIELD_HELP
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import Keyword, refusal
from openmmpotmap.molecules.composition import LOOKED_FOR, Composition, describe, find_composition, polymer_residues
from openmmpotmap.options import option
from openmmpotmap.readers.registry import open_structure
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.membrane.analysis import MembraneState, applied_field_of
from openmmpotmap.studies.membrane.comparison import MembraneComparison
from openmmpotmap.studies.membrane.layout import Layout
from openmmpotmap.studies.membrane.report import MembraneReport
from openmmpotmap.studies.reporting import STUDY, Report
from openmmpotmap.studies.study import MapStudy, Subject
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.units import to_field, to_nanometers

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap

# In nm. Planes cost little, so they are finer than the points that a pore needs.
_PLANE_SMEARING, _PLANE_SPACING = 0.05, 0.025
_PORE_SMEARING, _PORE_SPACING, _PORE_SPACING_ACROSS = 0.1, 0.1, 0.15
_MOST_FOLLOWED = 1500
_SAMPLE_INTERVAL = 25  # steps; docs/performance.md has the measurement.


@dataclass(frozen=True, kw_only=True)
class MembraneStudy(MapStudy):
    name = "membrane"
    report_type = MembraneReport
    comparison_type = MembraneComparison
    files = "profiles.png profiles.csv"

    # fmt: off
    lipids: Any = option(
        None, STUDY, "selection", "the membrane (default: found by name or by its atoms)", metavar="SEL")
    axis: str | None = option(None, STUDY, ("x", "y", "z"), "the membrane's normal (default: found from the lipids)")
    allow_curved: bool = option(False, STUDY, "switch", "average over planes even if the membrane is not flat")
    dielectric: float | None = option(None, STUDY, "real", DIELECTRIC_HELP, metavar="EPS")
    field: Any = option(None, STUDY, "field", FIELD_HELP)
    pore: Any = option(
        None, STUDY, "selection", "the channel, whose centroid is on the pore (default with a field: found)",
        metavar="SEL")
    pore_radius: Any = option(0.4, STUDY, "positive_length", "of the pore's cylinder (default: 4)")
    # fmt: on

    def __post_init__(self) -> None:
        if self.axis not in (None, "x", "y", "z"):
            raise refusal("{axis} must be x, y or z, not {!r}", self.axis)
        if not _PORE_SPACING_ACROSS <= self._radius <= 2:
            raise refusal("{pore_radius} must be from {} to 2 nm, not {:g} nm", _PORE_SPACING_ACROSS, self._radius)

    @property
    def _radius(self) -> float:
        return float(to_nanometers(self.pore_radius, "the pore's radius"))

    @classmethod
    def applied_field_of(cls, result: PotentialMap) -> Array:
        return applied_field_of(result)

    def check(self, report: Report[PotentialMap], source: Input | None = None) -> None:
        assert isinstance(report, MembraneReport)
        has_field = self._field(source) is not None
        if report.symmetrize and has_field:
            raise refusal("{symmetrize} would erase the voltage that the applied field, or {field}, makes")
        if report.baseline is not None and source is not None and not has_field:
            raise refusal("{baseline} needs {field}")
        report.read_baseline()

    def read_input(self, structure: Any, trajectories: Sequence[Any], options: JobOptions) -> Input:
        """A PDB file is not completed, which would drop its water and its box."""
        if lacks_charges(structure, options):
            structure = open_structure(structure, options.structure_format, needs_charges=True)
        return Input(structure, trajectories, options)

    def set_up(self, force: CutoffPotentialMap, subject: Subject) -> MembraneState:
        atoms = subject.atoms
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

        layout = self._find_layout(subject, found)
        normal = "xyz".index(self.axis or "z") if layout is None else layout.normal
        axis, field = "xyz"[normal], self._field(subject.source)

        force.setRange(force.FullRange)
        force.setSampleInterval(_SAMPLE_INTERVAL)
        force.setSamplesPerBlock(force.AutomaticBlocks)
        subject.set_medium(force, self.dielectric)
        if field is not None:
            force.setAppliedField(field)
        for name, mask in parts.items():
            quantities = force.Potential | force.ChargeDensity | force.NumberDensity
            force._add_atoms(name, np.flatnonzero(mask), quantities, subject.is_extra)
        # A fixed centre, target and size make the maps of replicas coincide.
        force.setCenteringTarget((0, 0, 0))
        force.setGridCenter((0, 0, 0))
        sides = None if subject.box is None else np.diag(subject.box)
        if self.pore is not None:
            channel = atoms.mask(self.pore, "`pore`")
        elif layout is None:
            channel = found.rest & polymer_residues(atoms)[atoms.residue_indices] & (field is not None)
        else:
            channel = layout.find_channel(atoms, found.rest & (field is not None))
        if channel.any():
            follows, words["Pore"] = "pore", f"along {axis} through the centroid of {describe(atoms, channel)}"
            _sample_points(force, channel, normal, sides)
        else:
            followed = found.lipids if layout is None else layout.first_layer(atoms, found.lipids)
            follows = "lipids" if (followed == found.lipids).all() else "bilayer"
            _sample_planes(force, followed, normal, sides)
        return MembraneState(
            found=words,
            axis=axis,
            parts=list(parts),
            ions=list(ions),
            follows=follows,
            pore_radius=self._radius if channel.any() else None,
            field=None if self.field is None else to_field(self.field).tolist(),
            allow_curved=self.allow_curved,
            is_pore_guessed=self.pore is None and layout is None,
        )

    def _field(self, source: Input | None) -> Array | None:
        """The one that was given, or else that of the input. A simulation's own is known only to its Force."""
        if self.field is not None:
            return to_field(self.field)
        field = None if source is None else source.structure.conditions.applied_field
        if field is not None and np.isnan(field).any():
            advice = "give a uniform one as {field}, or 0 0 0 to leave it out"
            raise refusal("the run's applied field is not uniform and constant on all charges; " + advice)
        return field

    def _find_layout(self, subject: Subject, parts: Composition) -> Layout | None:
        """None without positions. A membrane can buckle in the course of the frames, so some later ones count too."""
        if subject.positions is None or subject.box is None:
            return None
        frame = subject.checked_positions(), subject.box
        layout = (
            Layout.find(parts, *frame) if self.axis is None else Layout.across("xyz".index(self.axis), parts, *frame)
        )
        if not self.allow_curved:
            layout.check()
            for positions, box, *_ in () if subject.source is None else subject.source.some_frames():
                if box is not None and np.isfinite(positions).all():
                    Layout.across(layout.normal, parts, positions, box).check()
        return layout


study_membrane = MembraneStudy.run


def _sample_points(force: CutoffPotentialMap, channel: Mask, normal: int, sides: Array | None) -> None:
    force.setCentering(np.flatnonzero(channel), "xyz")
    force.setSmearing(_PORE_SMEARING)
    force.setGridSpacing(_PORE_SPACING)
    force.setGroupPlaneAverage(normal)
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
