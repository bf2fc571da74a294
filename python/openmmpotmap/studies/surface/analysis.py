"""From a sampled map to the potential on the molecule's surface, by residue and with errors."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._types import Array, Indices, Mask
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.patches import without_cavities
from openmmpotmap.analysis.solvent import (
    PER_NM3_IN_MOLAR,
    Bulk,
    Screening,
    debye_length,
    find_bulk,
    smooth,
)
from openmmpotmap.analysis.surfaces import AccessiblePoints, accessible_points, molecular_surface
from openmmpotmap.messages import Message, refusal
from openmmpotmap.molecules.atoms import Atoms, label_residues
from openmmpotmap.molecules.composition import polymer_residues
from openmmpotmap.pictures.figures import PART_COLORS, Curve
from openmmpotmap.pictures.surface import ColoredSurface
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.reporting import State, mean_and_error
from openmmpotmap.units import Quantity, strip_units, to_kelvins, unit_size

WIDTH = 0.25  # nm
_LIMITS = (0.5, 1, 1.5, 2, 3, 4, 5, 10, 20, 50)  # kT/e
_EXPOSED = 0.15  # nm²
_SHELL = 0.05  # nm
_OWN_CHARGES = 0.7  # nm from the reference's atoms; charge beyond may belong to the molecule's periodic images.
_LOST_CHARGE = 0.1  # e
_ROUNDING = 1e-4  # kT/e
_FEWEST_STEPS = 40_000  # About 0.1 ns, in which a side chain turns a few times.


POISSON, WATER, SCREENED = "poisson-boltzmann", "water", "screened"
METHODS = ("auto", POISSON, WATER, SCREENED)
NAMES = {POISSON: "Poisson–Boltzmann", WATER: "water-weighted", SCREENED: "screened"}
FEWEST_ARRANGEMENTS = 200
"""Independent arrangements of the water, below which its noise would hide the molecule's pattern."""
SMEARING = 0.1  # nm
PADDING = 1.0  # nm
PATCH_LEVEL = 2.0  # kT/e
TARGET_ERRORS = {POISSON: 0.3, WATER: 0.5, SCREENED: 0.2}
"""In kT/e, to suit each potential's amplitude and noise."""


@dataclass(frozen=True, kw_only=True, eq=False)
class SurfaceState(State):
    """`salt`, `temperature` and `method` are the options.

    Attributes:
        atoms, positions: Of the molecule, in one piece and in the map's frame.
        fitted: The atoms that each sample is superposed by, in words.
        ions: The names of their groups.
        why_screened: Why the map does not hold the water; empty if it does. Where it holds no solution of the
            Poisson–Boltzmann equation either, its values are the screened potential.
        charges: Of the atoms, in the first frame. A run's result gets them as it is read, for `awaits_charges`; one of
            the first release has none.
        partners: The atoms of the two sides of an interface, as indices into `atoms`.
    """

    atoms: Atoms
    positions: Array
    fitted: str
    ions: list[str]
    salt: float
    temperature: float
    method: str
    why_screened: str
    charges: list[float] | None = None
    awaits_charges: list[int] | None = None
    partners: list[list[int]] | None = None

    def to_record(self) -> dict[str, Any]:
        return super().to_record() | {"atoms": self.atoms.to_record(), "positions": self.positions.round(4).tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        record.update(atoms=Atoms.from_record(record["atoms"]), positions=np.array(record["positions"]))
        return cls(**record)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise refusal("{method} must be one of {}, not {!r}", ", ".join(METHODS), method)


def to_molar(salt: Any) -> float:
    return float(strip_units(salt, "`salt`", "molar"))


def fitted_atoms(atoms: Atoms, among: Mask, positions: Array) -> tuple[Mask, str]:
    """Those to superpose by, also in words: the backbone if there is one, and none if all lie on one line."""
    backbone = polymer_residues(atoms)[atoms.residue_indices] & np.isin(atoms.names, ("CA", "P", "C1'", "C1*"))
    for words, mask in ("backbone", backbone), ("heavy", atoms.is_heavy), ("", atoms.elements != ""):
        points = positions[among & mask]
        if len(points) >= 3 and np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] > 0.03:
            return among & mask, f"{len(points)} {words} atoms".replace("  ", " ")
    return np.zeros_like(among), "the centroid"


def suitable_limit(values: Array) -> float:
    """A round end for a colour scale, in kT/e."""
    wanted = np.nanpercentile(np.abs(values), 95)
    return min(_LIMITS, key=lambda candidate: abs(np.log(candidate / max(wanted, 1e-9))))


@dataclass(frozen=True, eq=False)
class ResidueValues:
    """One entry per residue. Potentials are in kT/e, and NaN where the residue is buried or the error unknown."""

    areas: Array  # Accessible, in nm².
    potentials: Array
    errors: Array
    mean: float  # Over the whole accessible surface.
    mean_error: float

    @property
    def is_exposed(self) -> Mask:
        """A sliver of surface has a noisy value, and says little about its residue."""
        exposed: Mask = self.areas >= min(_EXPOSED, self.areas.max())
        return exposed


class SurfaceAnalysis:
    """Chooses the potential to show, and evaluates it as it is asked for.

    Attributes:
        shown: The map that the surface is coloured by.
        kind: The method that gives it; never "auto".
        why_screened: Why that is the screened potential, if it is.
    """

    def __init__(
        self,
        result: PotentialMap,
        method: str | None = None,
        salt: float | None = None,
        temperature: Any = None,
        cavities: bool = False,
    ) -> None:
        self.result, self.has_cavities = result, cavities
        self.state = state = SurfaceState.of(result)
        check_method(method := method or state.method)
        self.atoms, self.positions = state.atoms, state.positions
        self.labels = label_residues(self.atoms.residues)
        self.salt: float = state.salt if salt is None else to_molar(salt)
        self.temperature = to_kelvins(state.temperature if temperature is None else temperature)
        self.unit_size = unit_size("kT/e", self.temperature)
        self.screening_length = debye_length(self.salt, self.temperature)
        self._check_frame()
        self.bulk: Bulk | None = None
        self.why_screened = ""
        is_solved, has_water = bool(result.method.equation), not state.why_screened
        if has_water and not {"water", "solute"} <= set(result.groups):
            raise ValueError("the map has lost the groups that forSurface gave it; report the result as it was sampled")
        why_no_water = self._weigh_water_up(method) if has_water else state.why_screened
        if (is_solved and method in ("auto", POISSON)) or not has_water:
            self.kind, self.shown = POISSON if is_solved else SCREENED, result
        elif why_no_water:
            self.kind, self.shown = SCREENED, self._screened()
        else:
            self.kind, self.shown = WATER, result.solvent_potential(WIDTH)
        self.why_screened = why_no_water if self.kind == SCREENED else ""
        self.has_enough_water = not why_no_water
        self._check_held(method)

    def _check_held(self, method: str) -> None:
        """Refuse what only other sampling could give."""
        state = self.state
        has_other_solution = (self.salt, self.temperature) != (state.salt, state.temperature)
        if method not in ("auto", self.kind) or (has_other_solution and self.shown is self.result):
            because = f", because {state.why_screened}" if self.kind == SCREENED and state.why_screened else ""
            raise ValueError(
                f"this map holds the {NAMES[self.kind]} potential at {state.salt:g} mol/l and {state.temperature:g} K"
                f"{because}, and not what is asked for; give other settings to forSurface"
            )

    def _density(self, group: str) -> PotentialMap:
        return self.result.of_group(group, Quantity.NUMBER_DENSITY)

    def _check_frame(self) -> None:
        if self.result.reference is not None:
            fitted = self.result.reference[self.result.aligned_particles]
            if KDTree(self.positions).query(fitted)[0].max() > 0.01:
                raise ValueError("the map was aligned to other positions than those that forSurface was given")

    def _weigh_water_up(self, method: str) -> str:
        try:
            self.bulk = find_bulk(self._density("water").values, self.result.spacing, False)
        except ValueError as error:
            if method == "water":
                raise
            return str(error)
        if method in ("auto", POISSON) and self.arrangements < FEWEST_ARRANGEMENTS:
            return (
                f"the run is short: its water is as uneven as a mean of about {self.arrangements} independent frames, "
                f"and its own potential takes at least {FEWEST_ARRANGEMENTS} to average"
            )
        return "it was asked for" if method == "screened" else ""

    @property
    def arrangements(self) -> int:
        """The independent arrangements of the water that the run has seen."""
        return 0 if self.bulk is None else max(round(min(self.bulk.arrangements, self.result.num_samples)), 1)

    def _screened(self) -> PotentialMap:
        screen = Screening(self.result.shape, self.result.spacing, self.screening_length)
        is_own = self._find_own_points()
        density = self.result.of_group("solute", Quantity.CHARGE_DENSITY).values
        held = float(density[is_own].sum() * self.result.spacing.prod())
        if any(self.state.charges or ()) and abs(held - self.net_charge) > _LOST_CHARGE:
            fact = f"the map holds {held:+.2f} e of the molecule's {self.net_charge:+.2f} e, as a part of it has moved"
            raise refusal("{} far; for the screened potential, sample with that {method}", fact)
        return self.result.derived(
            lambda item: screen(item.of_group("solute", Quantity.CHARGE_DENSITY).values * is_own),
            f"the solute's charges alone, screened by water and {self.salt:g} mol/l of salt",
        )

    def _find_own_points(self) -> Mask:
        """Those near the reference's atoms, and all that the molecule's periodic images cannot reach."""
        center = self.positions.mean(axis=0)
        period = np.inf if self.result.box is None else np.diag(self.result.box).min()
        reach = min(period / 2, period - np.linalg.norm(self.positions - center, axis=1).max() - _OWN_CHARGES)
        is_inside = np.linalg.norm(self.result.grid.points() - center, axis=-1) < reach
        is_own: Mask = is_inside | (self._distances < _OWN_CHARGES)
        return is_own

    @functools.cached_property
    def _distances(self) -> Array:
        """From each grid point to the nearest atom's centre; infinite beyond the padding."""
        tree = KDTree(self.positions)
        distances: Array = tree.query(self.result.grid.points(), distance_upper_bound=PADDING)[0]
        return distances

    @functools.cached_property
    def points(self) -> AccessiblePoints:
        points = accessible_points(self.positions, self.atoms.radii)
        return points if self.has_cavities else without_cavities(points, self.positions)

    @functools.cached_property
    def point_residues(self) -> Indices:
        return self.atoms.residue_indices[self.points.atoms]

    def values_at(self, points: Array) -> Array:
        """The potential shown, in kT/e."""
        return self.shown.values_at(points) / self.unit_size

    def read_at(self, points: Array) -> Estimate:
        """The same with its errors."""
        return Estimate.of(self.shown._replace(groups={}), lambda item: item.values_at(points) / self.unit_size)

    @functools.cached_property
    def potential(self) -> Estimate:
        """At the `points`."""
        return self.read_at(self.points.positions)

    def exposed_means(self, item: PotentialMap) -> Array:
        """A map's mean over the accessible surface of each residue that has any."""
        return self._means(item.values_at(self.points.positions))

    def _means(self, values: Array) -> Array:
        areas = self._by_residue(1.0)
        means: Array = self._by_residue(values)[areas > 0] / areas[areas > 0]
        return means

    def _by_residue(self, values: Array | float) -> Array:
        return np.bincount(self.point_residues, self.points.areas * values, len(self.labels)).astype(np.float64)

    @functools.cached_property
    def residues(self) -> ResidueValues:
        areas = self._by_residue(1.0)
        means = self.potential.then(lambda at: np.append(self._means(at), np.average(at, weights=self.points.areas)))
        table = np.full((2, len(areas) + 1), np.nan)
        table[:, np.append(areas > 0, True)] = means.values, means.errors
        return ResidueValues(areas, table[0, :-1], table[1, :-1], *table[:, -1].tolist())

    @functools.cached_property
    def convergence(self) -> Convergence | None:
        is_judged = self.residues.is_exposed[self.residues.areas > 0]
        means = self.potential.then(lambda values: self._means(values)[is_judged])
        convergence = means.convergence(TARGET_ERRORS[self.kind], "the least certain exposed residue", "kT/e")
        return convergence and self._allowing_for_solves(convergence)

    def _allowing_for_solves(self, convergence: Convergence) -> Convergence:
        """In a run one solve stands for many samples. Blocks that all share it agree, and say nothing."""
        steps = sum(last - first + 1 for first, last in self.result.run.steps)
        if self.kind != POISSON or not steps:
            return convergence
        if convergence.typical_error < _ROUNDING:
            convergence = replace(convergence, block_correlation=1.0)
        return replace(convergence, least_samples=self.result.num_samples * _FEWEST_STEPS // steps)

    @property
    def net_charge(self) -> float:
        """In e, without the rounding of a force field's tables; NaN if it is unknown."""
        return math.nan if self.state.charges is None else round(math.fsum(self.state.charges), 3) + 0.0

    @property
    def residue_charges(self) -> Array:
        charges = np.full(len(self.atoms), np.nan) if self.state.charges is None else self.state.charges
        return np.asarray(np.bincount(self.atoms.residue_indices, charges, len(self.labels)).round(4) + 0.0, np.float64)

    def colored(self, limit: float | None = None) -> ColoredSurface:
        """The molecular surface, with the potential one probe radius further out."""
        mesh = molecular_surface(self.positions, self.atoms.radii)
        values = self.values_at(mesh.probes)
        limit = limit or suitable_limit(values)
        return ColoredSurface(mesh, values, self.atoms.residue_indices[mesh.atoms], self.labels, limit, "kT/e")

    def ion_profiles(self) -> tuple[Array, list[Curve]]:
        """Distances from the nearest atom, and each kind of ion's concentration there in mol/l."""
        near = self._distances < PADDING
        shells = (self._distances[near] / _SHELL).astype(int)
        counts = np.bincount(shells)
        kept = (counts > 0) & (np.arange(len(counts)) >= 2)

        def profile(item: PotentialMap) -> Array:
            concentrations: Array = np.bincount(shells, item.values[near])[kept] / counts[kept] * PER_NM3_IN_MOLAR
            return concentrations

        curves = [
            Curve(name, *mean_and_error(self._density(name), profile), PART_COLORS[(2 + i) % 7])
            for i, name in enumerate(self.state.ions)
        ]
        return np.asarray((np.flatnonzero(kept) + 0.5) * _SHELL, np.float64), curves

    def doubts(self) -> list[str]:
        """Where the water shows that the run is too short, or that the reference does not stand for it."""
        if self.bulk is None:
            return []
        water = self._density("water")
        doubts = []
        if self.kind == WATER and self.arrangements < FEWEST_ARRANGEMENTS:
            doubts.append(
                f"with about {self.arrangements} arrangements of the water the pattern is largely noise, and the ions "
                f"have hardly moved, which the errors cannot show; it takes at least {FEWEST_ARRANGEMENTS}"
            )
        flooded = np.mean(water.values_at(self.positions[self.atoms.radii > 0]) > 0.7 * self.bulk.density)
        if flooded > 0.25:
            fact = f"water fills the place of {flooded:.0%} of the atoms drawn"
            meaning = "the molecule has moved away from its reference structure, and the map is blurred there"
            doubts.append(Message("{}: {}; choose a rigid part with {solute}", fact, meaning))
        near = water._replace(values=smooth(water.values, water.spacing, WIDTH, False))
        dry = np.average(near.values_at(self.points.positions) < 0.02 * self.bulk.density, weights=self.points.areas)
        if dry > 0.1 and self.kind == WATER:
            doubts.append(f"no water comes near {dry:.0%} of the surface, as in a membrane: white there means unknown")
        return doubts
