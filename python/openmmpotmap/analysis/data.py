"""A map as a plain record, which analysis, files and pictures work on. `PotentialMap` adds the methods."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.sketches import BUCKETS
from openmmpotmap.grid import Grid
from openmmpotmap.settings import Settings
from openmmpotmap.units import Quantity, to_field, to_nanometers

Map = TypeVar("Map", bound="MapData")

# The last entry of the history of a map of errors.
STANDARD_ERROR = "standard error"
ERROR_BOUND = "standard error at most"


class Weighting(NamedTuple):
    """Σw and (Σw)²/Σw² over the samples of a weighted map."""

    weight: float
    effective_samples: float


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
        """The maps that exist."""
        return {quantity: item for quantity in Quantity if (item := getattr(self, quantity)) is not None}

    def changed(self, change: Callable[[Map], Map | None]) -> Group[Map]:
        """The group with `change` made to each of its maps."""
        maps = {quantity.value: change(item) for quantity, item in self.maps().items()}
        return Group(**maps, size=self.size, fingerprint=self.fingerprint)


class MapData:
    """The fields of a map, checked. `PotentialMap` describes them."""

    def __init__(
        self,
        *,
        values: npt.ArrayLike,
        origin: Any,
        spacing: Any,
        num_samples: int = 1,
        num_skipped: int = 0,
        is_cell: bool = False,
        box: Any = None,
        centering_target: Any = None,
        blocks: BlockStatistics | BlockMeans | None = None,
        settings: Mapping[str, str] | Settings | None = None,
        warnings: Iterable[str] = (),
        applied_field: Any = None,
        history: Iterable[str] = (),
        quantity: str = Quantity.POTENTIAL,
        group: str | None = None,
        groups: Mapping[str, Group[Self]] | None = None,
        weighting: Weighting | None = None,
        mesh_error: float | None = None,
        metadata: str = "",
        reference: npt.ArrayLike | None = None,
        aligned_particles: npt.ArrayLike | None = None,
        charge_signature: npt.ArrayLike | None = None,
        frames: npt.ArrayLike | None = None,
    ) -> None:
        """A C-contiguous float64 array of `values` is not copied."""
        self.values: Array = np.ascontiguousarray(values, dtype=np.float64)
        self.origin = _lengths(origin, "origin", (3,))
        self.spacing = _lengths(spacing, "spacing", (3,))
        self.num_samples = int(num_samples)
        self.num_skipped = int(num_skipped)
        self.is_cell = bool(is_cell)
        self.box = None if box is None else _lengths(box, "box", (3, 3))
        self.centering_target = None if centering_target is None else _lengths(centering_target, "target", (3,))
        self.blocks = blocks
        self._method = settings if isinstance(settings, Settings) else Settings.from_text(settings or {})
        self.settings = dict(self._method.text)
        self.warnings = tuple(warnings)
        self.applied_field = None if applied_field is None else to_field(applied_field)
        self.history = tuple(history)
        self.quantity = Quantity(quantity)
        self.group = group
        self.groups: dict[str, Group[Self]] = dict(groups or {})
        self.weighting = weighting
        self.mesh_error = None if mesh_error is None else float(mesh_error)
        self.metadata = metadata
        self.reference: Array | None = _array(reference, np.float64, (-1, 3))
        self.aligned_particles: npt.NDArray[np.int64] | None = _array(aligned_particles, np.int64, (-1,))
        self.charge_signature: Array | None = _array(charge_signature, np.float64, (4,))
        self.frames: npt.NDArray[np.int64] | None = _array(frames, np.int64, (BUCKETS,))
        self._check()

    def _check(self) -> None:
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An old pickle lacks the later fields, which the constructor fills in.
        MapData.__init__(self, **{name: state[name] for name in _FIELDS if name in state})
        self.__dict__.update(state)

    def _fields(self) -> dict[str, Any]:
        """The arguments of the constructor that make this map again."""
        return {name: getattr(self, name) for name in _FIELDS} | {"settings": self.method}

    def _replace(self, **changes: Any) -> Self:
        """A map like this one, with some arguments of the constructor changed."""
        result = copy.copy(self)
        MapData.__init__(result, **(self._fields() | changes))
        return result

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
    def weight(self) -> float:
        """The sum of the samples' weights."""
        return float(self.num_samples) if self.weighting is None else self.weighting.weight

    @property
    def effective_samples(self) -> float:
        """(Σw)²/Σw²: the number of equally weighted samples that these are worth."""
        return float(self.num_samples) if self.weighting is None else self.weighting.effective_samples

    @property
    def errors_are_bounds(self) -> bool:
        """Whether the errors of points and planes are upper bounds, since the blocks did not give them exactly."""
        return self.blocks is not None and self.blocks.is_bound

    @property
    def holds_errors(self) -> bool:
        """Whether the values are themselves standard errors."""
        return self.history[-1:] in ((STANDARD_ERROR,), (ERROR_BOUND,))

    def coordinates(self) -> tuple[Array, ...]:
        """The positions of the grid's planes: three arrays, for x, y and z."""
        return self.grid.coordinates()

    def channels(self) -> Iterator[Self]:
        """This map, and then every map of its groups."""
        yield self
        for group in self.groups.values():
            yield from group.maps().values()

    def _in_every_channel(self, change: Callable[[Self], Self]) -> Self:
        """This map with `change` made to it and to every map of its groups."""
        return change(self)._replace(groups={name: group.changed(change) for name, group in self.groups.items()})


_FIELDS = tuple(inspect.signature(MapData).parameters)


def _lengths(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    array = to_nanometers(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def _array(value: npt.ArrayLike | None, dtype: type, shape: tuple[int, ...]) -> Any:
    return None if value is None else np.asarray(value, dtype=dtype).reshape(shape)
