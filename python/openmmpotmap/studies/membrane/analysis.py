"""From a sampled map to profiles across the membrane, its dipole potential and the voltage between its sides."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from openmmpotmap import registry
from openmmpotmap._types import Array
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.analysis.membranes import (
    Bath,
    background,
    check_layers,
    field_of,
    find_baths,
    find_gap,
    find_slabs,
    mirrored,
    slab_center,
    why_not_flat,
    wrapped,
)
from openmmpotmap.messages import Message, refusal
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.reporting import State, mean_and_error
from openmmpotmap.units import Quantity, to_field, unit_size

QUANTITIES = ("potential", "field", "charge density", "number density")
_VOLT = unit_size("V")
_TARGET_ERROR = 0.02  # V


@dataclass(frozen=True, kw_only=True, eq=False)
class MembraneState(State):
    """`field` and `allow_curved` are the options."""

    axis: str
    parts: list[str]  # The names of the map's groups.
    ions: list[str]  # Those of them that are ions.
    follows: str  # What the map is centred on: all the "lipids", one "bilayer" or monolayer, or the "pore".
    pore_radius: float | None  # In nm; None without a pore.
    field: list[float] | None
    allow_curved: bool = False
    is_pore_guessed: bool = False  # Whether the protein was taken for a channel, for lack of positions.
    needs_uniform_field: bool = True  # The Force then refuses any other at its first sample.


def applied_field_of(result: PotentialMap) -> Array:
    """The one that the study was given, or else the System's. An earlier release's result does not record that."""
    known = (MembraneState.of(result).field, result.run.applied_field, (0, 0, 0))
    return np.array(next(field for field in known if field is not None), dtype=np.float64)


class MembraneAnalysis:
    """Finds the bilayer and the bulk water once. Its functions of a map then serve for the mean and for each block.

    Potentials are in V and lengths in nm. Profiles are in the order of `heights`.

    Attributes:
        heights: The planes' distances from the bilayer's centre, rising.
        applied: The applied field along the normal, in V/nm.
        core: What lies at the height 0: a bilayer's "centre", or the "air" between two monolayers.
        pore_radius: None if there is no pore.
        doubts: What a reader should be warned of.
    """

    def __init__(
        self, result: PotentialMap, field: Any = None, symmetrize: bool = False, allow_curved: bool = False
    ) -> None:
        state = MembraneState.of(result)
        if result.applied_field is not None:
            raise refusal("report the map as it was sampled, and give {field} to the report")
        if not set(state.parts) <= set(result.groups) or not result.is_cell or result.centering_target is None:
            raise ValueError("the map has lost the groups or the periodic cell that forMembrane gave it")
        self.result, self.state, self.is_symmetrized = result, state, symmetrize
        self.parts = state.parts
        self.axis = state.axis
        self._normal = "xyz".index(self.axis)
        self._step = float(result.spacing[self._normal])
        self.length = self._step * result.shape[self._normal]
        self.doubts: list[str] = []
        self.core, self.are_monolayers = "centre", False
        vector = (applied_field_of(result) if field is None else to_field(field)) / _VOLT
        if np.isnan(vector).any():
            raise refusal("the run's applied field was not uniform; give the report a uniform one as {field}")
        self.applied = float(vector[self._normal])
        if np.delete(vector, self._normal).any():
            self.doubts.append(f"only the applied field's component along {self.axis} is counted")

        lipids, water = (self._planes(result.of_group(name, Quantity.NUMBER_DENSITY)) for name in ("lipids", "water"))
        if not (allow_curved or state.allow_curved):
            if state.follows == "pore" and why_not_flat(lipids, water, self._step):
                advice = Message("if they are no channel, give positions, or an empty list as {pore}")
                raise refusal("the membrane is not flat, or does not move with the atoms of the pore; {}", advice)
            check_layers(lipids, water, self._step, self.axis)
        elif reason := why_not_flat(lipids, water, self._step):
            self.doubts.append(f"the membrane is not flat, so these are not the potentials across it: {reason}")
        heights = result.coordinates()[self._normal]
        self.center = self._locate(heights, lipids, water, float(result.centering_target[self._normal]))
        heights = wrapped(heights - self.center, self.length)
        self._order = np.argsort(heights)
        self.heights: Array = heights[self._order]
        self.lipids: Array = lipids[self._order]
        self.pore_radius = state.pore_radius
        if state.is_pore_guessed and self.pore_radius is not None:
            rest = self._profile(result.of_group("rest", Quantity.NUMBER_DENSITY))
            self.pore_radius = self.pore_radius if np.interp(0, self.heights, rest) > 0.01 * rest.max() else None
        self.baths = find_baths(self.heights, self.lipids, water[self._order], self._step)
        if not self.baths.are_bulk:
            self.doubts.append("lipids reach every plane of water, so the zero is in the wettest planes, not in bulk")
        if symmetrize and (self.applied or not self.baths.are_one):
            raise refusal("{symmetrize} would erase the voltage of an applied field or between two compartments")

    def _planes(self, item: PotentialMap) -> Array:
        means: Array = item.values.mean(axis=tuple(axis for axis in range(3) if axis != self._normal))
        return means

    def _locate(self, heights: Array, lipids: Array, water: Array, target: float) -> float:
        """The centre of the bilayer that is nearest to the centring target, or of the gap between two monolayers."""
        slabs = find_slabs(lipids, water, self._step)
        if not slabs:
            return target
        centers = [slab_center(slab, lipids, heights, self._step) for slab in slabs]
        nearest = int(np.abs(wrapped(np.array(centers) - target, self.length)).argmin())
        slab, offset = slabs[nearest], float(wrapped(np.array(centers[nearest] - target), self.length))
        if len(gap := find_gap(slab, lipids, self._step)):
            matter = sum(self._planes(self.result.of_group(name, Quantity.NUMBER_DENSITY)) for name in self.parts)
            self.core = "air" if len(find_gap(slab, np.asarray(matter), self._step)) else "centre"
            self.are_monolayers = True
            return float(heights[gap[0]] + self._step * (len(gap) - 1) / 2)
        if self.state.follows == "lipids" and len(slabs) == 1:
            # Centring follows only some of the atoms, whose centroid is a little off.
            return target + offset + float(np.average(wrapped(heights - target - offset, self.length), weights=lipids))
        return target + offset

    def _profile(self, item: PotentialMap) -> Array:
        values = self._planes(item)[self._order]
        return (values + mirrored(values, self.heights, self._step)) / 2 if self.is_symmetrized else values

    def _level(self, periodic: Array, bath: Bath) -> float:
        """The mean in a bath of a periodic potential with the applied field's ramp."""
        return float(np.mean(periodic[bath.planes] - self.applied * bath.heights))

    def _zero(self, potential: Array) -> float:
        """All the bulk water; but where the two sides differ, the lower one."""
        baths = [self.baths.lower] if self.applied or not self.baths.are_one else [self.baths.lower, self.baths.upper]
        return float(np.mean(potential[np.concatenate([bath.planes for bath in baths])]))

    @property
    def ramp(self) -> Array:
        """The applied field's potential."""
        ramp: Array = -self.applied * (self.heights - self.baths.lower.heights.mean())
        return ramp

    def potential(self, item: PotentialMap) -> Array:
        periodic = self._profile(item) / _VOLT
        return periodic - self._zero(periodic) + self.ramp

    def convergence(self) -> Convergence | None:
        total = Estimate.of(self.result._replace(groups={}), self.potential)
        return total.convergence(_TARGET_ERROR, "the total potential's worst plane", "V")

    def lipid_ranges(self) -> Array:
        """The lowest and the highest height of each layer."""
        edges = np.flatnonzero(np.diff(self.lipids > 0.3 * self.lipids.max(), prepend=False, append=False))
        ranges: Array = self.heights[edges.reshape(-1, 2) - [0, 1]]
        return ranges

    def profiles(self, item: PotentialMap) -> Array:
        """Indexed [the total and then each part, QUANTITIES, plane]. The parts and the ramp add up to the total."""
        rows = []
        for name in self.parts:
            periodic, charge, number = (self._profile(item.of_group(name, quantity)) for quantity in Quantity)
            periodic = periodic / _VOLT
            parabola, slope = (
                part / _VOLT / (self.result.method.dielectric or 1)
                for part in background(charge, self.heights, self._step)
            )
            potential, field = periodic - parabola, field_of(periodic, self._step) - slope
            rows.append([potential - self._zero(potential), field, charge, number])
        field = field_of(self._profile(item) / _VOLT, self._step) + self.applied
        return np.array([[self.potential(item), field, *np.sum(rows, axis=0)[2:]], *rows])

    def numbers(self, item: PotentialMap) -> Array:
        """The dipole potential (the centre minus the mean of the sides), and the upper side minus the lower."""
        periodic = self._profile(item) / _VOLT
        lower, upper = self._level(periodic, self.baths.lower), self._level(periodic, self.baths.upper)
        return np.array([np.interp(0, self.heights, periodic) - (lower + upper) / 2, upper - lower])

    @functools.cached_property
    def net_charges(self) -> Array:
        """Of each part, in e."""
        volume = np.prod(self.result.spacing * self.result.shape)
        densities = (self.result.of_group(name, Quantity.CHARGE_DENSITY) for name in self.parts)
        return np.array([density.values.mean() * volume for density in densities])

    def pore_potential(self, item: PotentialMap) -> Array:
        """Inside the cylinder, with the zero and the ramp of `potential`."""
        _, means = item.profile(self.axis, radius=self.pore_radius, center=self.result.centering_target)
        inside: Array = (means[self._order] - self._zero(self._profile(item))) / _VOLT + self.ramp
        return inside

    def pore_share(self, baseline: PotentialMap | None) -> tuple[Array, Array]:
        """How much of the applied voltage has dropped up to each plane of the pore, and its error.

        `baseline` is a run of the same system at another field, usually none. It takes the pore's own potential out.
        """
        values, errors = mean_and_error(self.result, self.pore_potential)
        voltage = -self.applied * self.length
        if baseline is not None:
            other = MembraneAnalysis(baseline) if registry.name_of(baseline) == "membrane" else None
            if other is None or (other.axis, other.pore_radius) != (self.axis, self.pore_radius):
                raise refusal("{baseline} must be a membrane study with the same {pore}, {pore_radius} and {axis}")
            if other.applied == self.applied:
                raise refusal("{baseline} must be a run at another field, usually none")
            own = mean_and_error(baseline, other.pore_potential)
            own_values, own_errors = (np.interp(self.heights, other.heights, line) for line in own)
            values, errors = values - own_values, np.hypot(errors, own_errors)
            voltage += other.applied * other.length
        return values / voltage, errors / abs(voltage)
