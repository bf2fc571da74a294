"""What is the potential on this molecule's surface?

Writes report.html, pictures, tables of residues and patches, the map and scripts for viewers. The answer is the
molecule's Poisson–Boltzmann potential in salt water, averaged over the frames. A long run in water adds the potential
that its own water feels, and the ions' densities. A PDB or mmCIF file on its own is completed, and keeps its ligands.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from openmmpotmap.inputs.deposited import completed, lacks_charges
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import Message as Message
from openmmpotmap.messages import refusal, warn
from openmmpotmap.options import option
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.reporting import STUDY
from openmmpotmap.studies.study import MapStudy, Subject
from openmmpotmap.studies.surface.analysis import (
    FEWEST_ARRANGEMENTS,
    METHODS,
    NAMES,
    PADDING,
    POISSON,
    SMEARING,
    SurfaceAnalysis,
    SurfaceState,
    check_method,
    fitted_atoms,
    to_molar,
)
from openmmpotmap.studies.surface.comparison import SurfaceComparison
from openmmpotmap.studies.surface.interface import GROUPS, check_partners
from openmmpotmap.studies.surface.report import SurfaceReport
from openmmpotmap.trajectory.options import JobOptions

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap


from typing import Any

import numpy as np

from openmmpotmap._cell import image_shifts, reduce_vectors
from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.solvent import WATER_DIELECTRIC, debye_length
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import (
    LOOKED_FOR,
    MOST_BOUND_LIPIDS,
    SALT_ELEMENTS,
    Composition,
    describe,
    find_composition,
    water_centers,
)
from openmmpotmap.molecules.joining import Joiner
from openmmpotmap.molecules.preparation.account import NET_CHARGE
from openmmpotmap.molecules.radii import check_radii
from openmmpotmap.units import to_kelvins, to_nanometers

_USUAL_FORCE_FIELD = ("amber14-all.xml", "amber14/tip3p.xml")
_MOST_POINTS = 2_000_000
# In nm. A wider grid would not resolve the smearing, or the solver's potential beside the surface.
_WIDEST_SPACING, _WIDEST_SOLVED_SPACING = 0.15, 0.12
# One structure has no blocks to keep, and so can have a finer grid.
_MOST_POINTS_OF_STRUCTURE, _FINEST_SPACING = 3_000_000, 0.05
# In steps. Water turns within a tenth of a picosecond, and a protein's charges take picoseconds to move.
_SAMPLE_INTERVAL, _SOLVE_INTERVAL = 5, 500
_METAL_BOND, _LARGEST_ATOM = 0.3, 0.4  # nm


@dataclass(frozen=True, kw_only=True)
class SurfaceStudy(MapStudy):
    name = "surface"
    report_type = SurfaceReport
    comparison_type = SurfaceComparison
    files = "surface.png surface.pml surface.tcl surface.cxc structure.pdb structure.pqr residues.csv potential.dx"
    files += " density-*.dx water-potential*.dx water-residues*.csv patches.csv patches*.png interface*.png"

    # fmt: off
    solute: Any = option(
        None, STUDY, "selection", "the molecule (default: all but water, lipids, free ions and cosolvent)",
        metavar="SEL")
    salt: Any = option(0.15, STUDY, "real", "in mol/l (default: 0.15)", metavar="M")
    method: str = option("auto", STUDY, METHODS, "auto: Poisson–Boltzmann, and in water also water's own")
    temperature: Any = option(300, STUDY, "real", "of the solution, and the T of kT/e (default: 300)", metavar="K")
    linear: bool = option(False, STUDY, "switch", "solve the linearised Poisson–Boltzmann equation")
    solute_dielectric: float = option(2, STUDY, "real", "in that equation (default: 2)", metavar="EPS")
    interface: Any = option(
        None, STUDY, "selections", "two partners, such as 'chainID A' 'chainID B', for their complementarity")
    radii: Any = option(None, STUDY, None, "one per particle, in the place of the file's or the elements'")
    # fmt: on

    def __post_init__(self) -> None:
        check_method(self.method)
        self._debye_length()
        if not self._solves and (self.linear or self.solute_dielectric != 2):
            raise refusal("{linear} and {solute_dielectric} do not apply to the {} potential", NAMES[self.method])
        if self.interface is not None and not self._solves:
            raise refusal("{interface} needs the Poisson–Boltzmann potential, not the {} one", NAMES[self.method])
        if self.interface is not None and (len(self.interface) != 2 or not all(map(np.iterable, self.interface))):
            raise refusal("{interface} must be a pair: the atoms of one partner, and those of the other")

    @property
    def _solves(self) -> bool:
        return self.method in ("auto", POISSON)

    def _debye_length(self) -> float:
        return debye_length(to_molar(self.salt), to_kelvins(self.temperature))

    @classmethod
    def shown(cls, result: PotentialMap) -> PotentialMap:
        return SurfaceAnalysis(result).shown._replace(groups=result.groups)

    def read_input(self, structure: Any, trajectories: Sequence[Any], options: JobOptions) -> Input:
        if self.method != "water":
            structure = completed(structure, trajectories, options)
        if not lacks_charges(structure, options):
            return Input(structure, trajectories, options)
        advice = Message("if the run had others, give {forcefield}")
        warn(Message("{}: the charges are taken from Amber14 with TIP3P; {}", structure, advice))
        source = Input(structure, trajectories, replace(options, forcefield=_USUAL_FORCE_FIELD))
        source.structure.account = {"Charges": "the Amber14 force field"}
        return source

    def set_up(self, force: CutoffPotentialMap, subject: Subject) -> SurfaceState:
        atoms, reference = subject.atoms, subject.checked_positions().copy()
        if self.radii is not None:
            atoms = atoms.with_radii(to_nanometers(self.radii, "`radii`"))
        cell = None if subject.box is None else reduce_vectors(subject.box)
        parts = find_composition(atoms, self.water)
        if self.solute is not None:
            chosen = atoms.mask(self.solute, "`solute`")
        elif subject.source is not None and subject.source.structure.is_one_molecule:
            chosen = np.ones(len(atoms), dtype=bool)
        else:
            chosen = _find_solute(atoms, parts, reference, cell)
        if not atoms.radii[chosen].any():
            looked_for = LOOKED_FOR["solute"]
            raise refusal("found no molecule to draw: looked for {}; name its atoms with {solute}", looked_for)
        water, molecule = parts.water & ~chosen, atoms.subset(chosen)
        oxygens = water_centers(atoms, water)
        why_screened = _why_screened(self.method, int(oxygens.sum()), int(molecule.is_heavy.sum()), subject.num_frames)
        if (source := subject.source) is not None and not source.structure.charges[chosen].any():
            raise refusal("{}: the molecule's charges are all 0; name another with {solute}", source.structure.path)
        if cell is not None:
            joiner = Joiner.of_complex(molecule, reference[chosen], cell)
            reference[chosen] = joiner.join(reference[chosen], cell)
            if why_screened and source is not None:  # That potential is of one molecule, without its periodic images.
                source.open_boundary(joiner, chosen)

        force.setRange(force.FullRange)
        force.setSmearing(SMEARING)
        force.setSampleInterval(_SAMPLE_INTERVAL)
        force.setSamplesPerBlock(force.AutomaticBlocks)
        is_structure = source is not None and len(source.trajectory) == 1
        _surround(force, reference[chosen], molecule.radii, self._solves, is_structure and bool(why_screened))
        fitted = _follow(force, atoms, chosen, reference)
        ions = {name: mask & ~chosen for name, mask in parts.ions.items() if (mask & ~chosen).any()}
        groups = {name: f"ion {name}" if name in ("system", "water", "solute", *GROUPS) else name for name in ions}
        if self._solves:
            check_radii(molecule, reference[chosen])
            self._set_solver(force, atoms.radii)
            force.setInteriorFilled(not is_structure)
        elif why_screened:
            force.setScreening(WATER_DIELECTRIC, self._debye_length())
        if self._solves or why_screened:
            force.setSourceParticles(np.flatnonzero(chosen))
        if self._solves and not why_screened:
            force.addGroup("system", range(len(atoms)), force.CoulombPotential)
        if not why_screened:
            force.addGroup("water", np.flatnonzero(oxygens), force.NumberDensity)
            # From this the report gets the screened potential.
            force.addGroup("solute", np.flatnonzero(chosen), force.ChargeDensity)
            for name, mask in ions.items():
                force.addGroup(groups[name], np.flatnonzero(mask & (atoms.elements != "")), force.NumberDensity)

        found = _describe_parts(subject, chosen, water, ions, is_alone=bool(why_screened))
        partners = [] if self.interface is None else [atoms.mask(own, "`interface`") & chosen for own in self.interface]
        if partners:
            check_partners(molecule, reference[chosen], [mask[chosen] for mask in partners])
            for name, mask in zip(GROUPS, partners, strict=True):
                force.addGroup(name, np.flatnonzero(mask), force.Potential)
                found[name.capitalize()] = describe(atoms, mask)

        return SurfaceState(
            found=found,
            partners=[np.flatnonzero(mask[chosen]).tolist() for mask in partners] or None,
            atoms=molecule,
            positions=reference[chosen],
            fitted=fitted,
            ions=[] if why_screened else list(groups.values()),
            salt=to_molar(self.salt),
            temperature=to_kelvins(self.temperature),
            method=self.method,
            why_screened=why_screened,
            charges=None if source is None else source.structure.charges[chosen].round(8).tolist(),
            awaits_charges=np.flatnonzero(chosen).tolist() if source is None else None,
        )

    def _set_solver(self, force: CutoffPotentialMap, radii: Array) -> None:
        salt, temperature = to_molar(self.salt), to_kelvins(self.temperature)
        force.setPoissonBoltzmann(radii, salt, temperature, self.solute_dielectric, linear=self.linear)
        force.setSolveInterval(_SOLVE_INTERVAL)
        force.setSolverFallback(self.method == "auto" and self.interface is None)


study_surface = SurfaceStudy.run


def _describe_parts(
    subject: Subject, solute: Mask, water: Mask, ions: dict[str, Mask], is_alone: bool
) -> dict[str, str]:
    """`is_alone` says that only the solute's charges count."""
    found = {"Molecule": describe(subject.atoms, solute)}
    if subject.source is not None and (whole := subject.source.structure.account.get(NET_CHARGE)) and not solute.all():
        found[NET_CHARGE] = f"{whole} of the whole structure, of which the molecule is a part"
    others = {"Water": water, "Ions": np.any([*ions.values(), np.zeros_like(solute)], axis=0)}
    others["Other"] = ~solute & ~others["Water"] & ~others["Ions"]
    left_out = "; left out of the potential" if is_alone else ""
    return found | {name: describe(subject.atoms, mask) + left_out for name, mask in others.items() if mask.any()}


def _find_solute(atoms: Atoms, parts: Composition, positions: Array, box: Array | None) -> Mask:
    """The rest, with a few lipids, which are ligands, and the metals that it binds."""
    # A model may have one sphere for a whole molecule, with its charges inside.
    solute = parts.rest | (atoms.radii > _LARGEST_ATOM)
    for sphere in np.flatnonzero(atoms.radii > _LARGEST_ATOM):
        solute |= np.linalg.norm(positions - positions[sphere], axis=1) < atoms.radii[sphere]
    if np.count_nonzero(atoms.count_by_residue(parts.lipids)) <= MOST_BOUND_LIPIDS:
        solute |= parts.lipids
    donors = positions[solute & np.isin(atoms.elements, ("N", "O", "S"))]
    for ions in parts.ions.values():
        for ion in np.flatnonzero(ions & ~np.isin(atoms.elements, ("", *SALT_ELEMENTS))):
            offsets = donors - positions[ion]
            offsets += 0 if box is None else image_shifts(offsets, box)
            if np.count_nonzero(np.linalg.norm(offsets, axis=1) < _METAL_BOND) >= 2:
                solute |= atoms.residue_indices == atoms.residue_indices[ion]
    return solute


def _why_screened(method: str, num_waters: int, num_heavy_atoms: int, num_frames: int | None) -> str:
    """Empty if the water-weighted potential is to be sampled."""
    if method in (POISSON, "screened"):
        return "it was asked for"
    if method == "water" and num_waters == 0:
        raise refusal("found no water: looked for {}; name its atoms with {water}", LOOKED_FOR["water"])
    if method == "water":
        return ""
    # A crystal structure has at most a third as many waters as heavy atoms, and a solvated one at least four times.
    if num_waters < num_heavy_atoms:
        return "the molecule is not in water" if num_waters else "the system holds no water"
    if num_frames is not None and num_frames < FEWEST_ARRANGEMENTS:
        there = "is one frame" if num_frames == 1 else f"are {num_frames} frames"
        return f"there {there}, and the water's own potential takes at least {FEWEST_ARRANGEMENTS} to average"
    return ""


def _surround(force: CutoffPotentialMap, positions: Array, radii: Array, is_solved: bool, is_structure: bool) -> None:
    """An explicit grid: it holds every molecule of the solute, and is the same in each replica."""
    # The padding covers the radii of atoms, but not those of a sphere that stands for a whole molecule.
    reach = (PADDING + np.maximum(radii - 0.25, 0))[:, None]
    low = (positions - reach).min(axis=0)
    sides = (positions + reach).max(axis=0) - low
    most, finest, widest = _MOST_POINTS, SMEARING, _WIDEST_SOLVED_SPACING if is_solved else _WIDEST_SPACING
    if is_solved and is_structure:
        most, finest, widest = _MOST_POINTS_OF_STRUCTURE, _FINEST_SPACING, SMEARING
    spacing = float(np.clip(np.ceil(100 * (sides.prod() / most) ** (1 / 3)) / 100, finest, widest))
    force.setGrid(np.floor(low / spacing) * spacing, spacing, *(np.ceil(sides / spacing).astype(int) + 2))


def _follow(force: CutoffPotentialMap, atoms: Atoms, solute: Mask, reference: Array) -> str:
    """Returns the fitted atoms in words."""
    fitted, words = fitted_atoms(atoms, solute, reference)
    if fitted.any():
        force.setAlignment(np.flatnonzero(fitted), reference)
    else:
        force.setCentering(np.flatnonzero(solute))
        force.setCenteringTarget(reference[solute].mean(axis=0))
    return words
