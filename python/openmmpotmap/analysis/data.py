"""A map as a plain record, which analysis, files and pictures work on. `PotentialMap` adds the methods."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
import numpy.typing as npt

from openmmpotmap._migration import former_names
from openmmpotmap._types import Array
from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.average import Average, mean_of
from openmmpotmap.analysis.sketches import BUCKETS
from openmmpotmap.grid import Grid
from openmmpotmap.messages import warn
from openmmpotmap.settings import DEFAULT_MAX_BLOCKS, Settings
from openmmpotmap.units import Quantity, Unit, to_field, to_nanometers

Map = TypeVar("Map", bound="MapData")

# The last entry of the history of a map of errors.
STANDARD_ERROR = "standard error"
ERROR_BOUND = "standard error at most"


@dataclass(frozen=True)
class Group(Generic[Map]):
    """The maps of one group of particles; those that were not asked for are None.

    Attributes:
        size: The number of particles.
        fingerprint: Text that is equal for groups of the same particles.
    """

    potential: Map | None = None
    charge_density: Map | None = None
    number_density: Map | None = None
    size: int = 0
    fingerprint: str = ""

    def maps(self) -> dict[Quantity, Map]:
        return {quantity: item for quantity in Quantity if (item := getattr(self, quantity)) is not None}

    def changed(self, change: Callable[[Map], Map | None]) -> Group[Map]:
        """The group with `change` made to each of its maps."""
        maps = {quantity.value: change(item) for quantity, item in self.maps().items()}
        return Group(**maps, size=self.size, fingerprint=self.fingerprint)


@dataclass(eq=False, repr=False, kw_only=True)
class MapData(Average):
    """The fields of a map, converted and checked. `PotentialMap` describes them."""

    origin: Array
    spacing: Array
    is_cell: bool = False
    box: Array | None = None
    centering_target: Array | None = None
    applied_field: Array | None = None
    quantity: Quantity = Quantity.POTENTIAL
    group: str | None = None
    groups: dict[str, Group[Self]] = field(default_factory=dict)
    mesh_error: float | None = None
    reference: Array | None = None
    aligned_particles: npt.NDArray[np.int64] | None = None
    charge_signature: Array | None = None
    frames: npt.NDArray[np.int64] | None = None
    _method: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        """A C-contiguous float64 array of `values` is not copied."""
        self.values = np.ascontiguousarray(self.values, dtype=np.float64)
        self.origin, self.spacing = _lengths(self.origin, "origin", (3,)), _lengths(self.spacing, "spacing", (3,))
        self.num_samples, self.num_skipped = int(self.num_samples), int(self.num_skipped)
        self.is_cell, self.quantity = bool(self.is_cell), Quantity(self.quantity)
        self.settings, self.groups = dict(self.settings or {}), dict(self.groups or {})
        self.warnings, self.history = tuple(self.warnings), tuple(self.history)
        self.box = _lengths(self.box, "box", (3, 3))
        self.centering_target = _lengths(self.centering_target, "target", (3,))
        self.applied_field = None if self.applied_field is None else to_field(self.applied_field)
        self.reference = _array(self.reference, np.float64, (-1, 3))
        self.aligned_particles = _array(self.aligned_particles, np.int64, (-1,))
        self.charge_signature = _array(self.charge_signature, np.float64, (4,))
        self.frames = _array(self.frames, np.int64, (BUCKETS,))
        if self.values.ndim != 3 or self.values.size == 0:
            raise ValueError(f"values must be indexed [x, y, z] and not be empty, but the shape is {self.shape}")
        if (self.spacing <= 0).any():
            raise ValueError(f"spacing must be positive, not {self.spacing.tolist()} nm")
        if self.num_samples < 1:
            raise ValueError(f"a map needs at least one sample, not {self.num_samples}")
        if self.box is not None and (np.triu(self.box, 1).any() or (np.diag(self.box) <= 0).any()):
            raise ValueError(f"box must be in OpenMM's reduced form, with a along x and b in the xy plane: {self.box}")
        if self.weighting is not None and not all(0 < number < np.inf for number in self.weighting):
            raise ValueError(f"the samples' weights must add up to a positive, finite number, not {self.weight:g}")
        if self.blocks is not None:
            self.blocks.check_shape(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of points along x, y and z."""
        return self.values.shape

    @property
    def method(self) -> Settings:
        """The `settings` as typed values."""
        if self._method.text != self.settings:  # The words are public, and a program may have changed them.
            self._method = Settings.from_text(self.settings)
        return self._method

    @property
    def grid(self) -> Grid:
        """Where the points lie."""
        axis = self.method.plane_axis
        plane_axis = axis if axis is not None and self.values.size == self.shape[axis] else None
        return Grid(self.origin, self.spacing, self.shape, self.is_cell, self.box, plane_axis, self.applied_field)

    @property
    def errors_are_bounds(self) -> bool:
        """Whether the errors of points and planes are upper bounds, since the blocks did not give them exactly."""
        return self.blocks is not None and self.blocks.is_bound

    @property
    def holds_errors(self) -> bool:
        """Whether the values are themselves standard errors."""
        return self.history[-1:] in ((STANDARD_ERROR,), (ERROR_BOUND,))

    @property
    def is_of_study(self) -> bool:
        """The maps of a study's groups and errors inherit its state, but are not its result."""
        return bool(self.study) and self.group is None and not self.holds_errors

    @property
    def content(self) -> str:
        """What the values are, for every file, table and picture."""
        is_short = self.quantity is Quantity.POTENTIAL and self.method.range == "ShortRange"
        return "short-range " * is_short + self.quantity.words

    def _shown_unit(self, units: str, temperature: Any) -> Unit:
        """The unit of a profile or a picture. Volts invite a comparison with experiment, which needs the full range."""
        if units in ("V", "mV") and self.quantity is Quantity.POTENTIAL and self.method.range == "ShortRange":
            message = (
                "this map is short-range: it leaves out all charges beyond the cutoff, so its volts are not a "
                "physical voltage; sample with the full range for that"
            )
            warn(message, 3)
        return self.quantity.unit(units, temperature)

    def coordinates(self) -> tuple[Array, ...]:
        """The positions of the grid's planes: three arrays, for x, y and z."""
        return self.grid.coordinates()

    def of_group(self, name: str, quantity: Quantity) -> Self:
        """A group's map that must be there."""
        if name not in self.groups or quantity not in self.groups[name].maps():
            raise ValueError(f"the map lacks the {quantity.words} of a group {name!r}")
        return self.groups[name].maps()[quantity]

    def channels(self) -> Iterator[Self]:
        """This map, and then every map of its groups."""
        yield self
        for group in self.groups.values():
            yield from group.maps().values()

    def _in_every_channel(self, change: Callable[[Self], Self]) -> Self:
        return change(self)._replace(groups={name: group.changed(change) for name, group in self.groups.items()})

    def _in_shared_channels(self, other: Self, combine: Callable[[Self, Self], Self]) -> Self:
        def group(one: Group[Self], two: Group[Self]) -> Group[Self]:
            planes = {item.grid.plane_axis for item in one.maps().values()}
            theirs = {quantity: item for quantity, item in two.maps().items() if item.grid.plane_axis in planes}
            both = one.changed(lambda item: combine(item, theirs[item.quantity]) if item.quantity in theirs else None)
            return both if one.fingerprint == two.fingerprint else replace(both, fingerprint="")

        groups = {name: group(own, other.groups[name]) for name, own in self.groups.items() if name in other.groups}
        return combine(self, other)._replace(groups={name: item for name, item in groups.items() if item.maps()})

    def _merged_fields(self, other: Self, share: float) -> dict[str, Any]:
        averaged = "origin", "spacing", "box", "centering_target"
        known = "reference", "aligned_particles", "charge_signature"
        return (
            {name: mean_of(getattr(self, name), getattr(other, name), share) for name in averaged}
            | {name: getattr(other, name) for name in known if getattr(self, name) is None}
            | self._joint_facts(other)
        )

    def _joint_facts(self, other: MapData) -> dict[str, Any]:
        """What a map made of the two knows about its samples."""
        measured = [item.mesh_error for item in (self, other) if item.mesh_error is not None]
        return {"frames": sketches.union(self.frames, other.frames), "mesh_error": max(measured, default=None)}

    @property
    def _most_blocks(self) -> int:
        return self.method.max_blocks or DEFAULT_MAX_BLOCKS


def _lengths(value: Any, name: str, shape: tuple[int, ...]) -> Any:
    array = None if value is None else to_nanometers(value, name)
    if array is not None and array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def _array(value: npt.ArrayLike | None, dtype: type, shape: tuple[int, ...]) -> Any:
    return None if value is None else np.asarray(value, dtype=dtype).reshape(shape)


if not TYPE_CHECKING:
    __getattr__ = former_names(__name__)
