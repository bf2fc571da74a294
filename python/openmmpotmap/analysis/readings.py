"""The readings of FieldProbes as plain arrays, and what follows from them."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, Mask
from openmmpotmap.analysis.average import Average
from openmmpotmap.analysis.block_means import BlockMeans, Series

Integers = npt.NDArray[np.int64]
Kind = Literal["particle", "bond", "midpoint", "point"]
_KINDS: tuple[Kind, ...] = ("particle", "bond", "midpoint", "point")
_MOST_BLOCKS = 31
_NUM_VALUES = 5  # Of a bond: the potential, the field and the projection.
APPLIED_FIELD = "applied field"


class Probe(NamedTuple):
    """The arguments of the call that added a probe.

    Attributes:
        kind: "particle", "bond", "midpoint" (of a bond) or "point".
        particles: One index, two, or none for a point.
        position: Of a point, in nm; else None.
        excluded: The particles given as excluded, sorted. The probe's own are excluded as well.
    """

    kind: Kind
    particles: tuple[int, ...]
    position: tuple[float, ...] | None
    excluded: tuple[int, ...]

    def __str__(self) -> str:
        if self.position is not None:
            return "point ({:g}, {:g}, {:g}) nm".format(*self.position)
        return f"{self.kind} {'-'.join(map(str, self.particles))}"


@dataclass(frozen=True, eq=False)
class ProbeTable:
    """Probes as arrays, since there can be one for each atom. Missing particles are -1."""

    kinds: Integers
    particles: Integers
    positions: Array
    excluded: Integers
    excluded_counts: Integers

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(*(np.asarray(arrays[f"probe_{field.name}"]) for field in dataclasses.fields(cls)))

    def to_arrays(self) -> dict[str, Any]:
        return {f"probe_{field.name}": getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def is_bond(self) -> npt.NDArray[np.bool_]:
        return self.particles[1::2] >= 0

    def after(self, count: int) -> Self:
        """All but the first `count`."""
        excluded = self.excluded[self.excluded_counts[:count].sum() :]
        columns = self.kinds[count:], self.particles[2 * count :], self.positions[3 * count :]
        return type(self)(*columns, excluded, self.excluded_counts[count:])

    def unpack(self) -> tuple[Probe, ...]:
        excluded = iter(self.excluded.tolist())
        columns = self.kinds, self.particles.reshape(-1, 2), self.positions.reshape(-1, 3), self.excluded_counts
        return tuple(
            Probe(
                _KINDS[kind],
                tuple(end for end in ends if end >= 0),
                tuple(position) if _KINDS[kind] == "point" else None,
                tuple(itertools.islice(excluded, count)),
            )
            for kind, ends, position, count in zip(*(column.tolist() for column in columns), strict=True)
        )


class Reading(NamedTuple):
    """Arrays indexed [sample,] probe, [group,] and for the field x, y or z.

    Attributes:
        potential: In kJ/mol/e.
        field: In kJ/mol/nm/e.
        projection: The field along a bond, from its first particle to its second; NaN for other probes.
    """

    potential: Array
    field: Array
    projection: Array


def to_reading(values: npt.NDArray[Any], is_bond: npt.NDArray[np.bool_], by_group: bool) -> Reading:
    """From an array indexed [..., probe, value, group]. The projection, the last value, is absent without bonds."""
    values = np.swapaxes(values, -1, -2) if by_group else values.sum(axis=-1, dtype=np.float64)
    counts = is_bond[:, None] if by_group else is_bond
    return Reading(values[..., 0].copy(), values[..., 1:4].copy(), np.where(counts, values[..., -1], np.nan))


def fold_companions(record: Mapping[str, Any], count: int) -> dict[str, Any]:
    """The engine's record without its first `count` probes, which are the companions of the next `count`.

    A companion reads the same bond with its own residues. Its projection becomes that bond's last value but one.
    """
    table, num_groups = ProbeTable.from_arrays(record), max(record["num_groups"], 1)
    folded = dict(record) | table.after(count).to_arrays() | {"num_values": _NUM_VALUES + 1}
    widths = {"mean": num_groups, "block_means": num_groups, "series": num_groups if record["series_kept"] == 2 else 1}
    for name in widths.keys() & record.keys():
        values = np.reshape(record[name], (-1, len(table.kinds), _NUM_VALUES, widths[name]))
        whole = values[:, count:, -1].copy()
        whole[:, :count] = values[:, :count, -1]
        folded[name] = np.insert(values[:, count:], -1, whole, axis=2)
    return folded


@dataclass(frozen=True, eq=False)
class Rows:
    """Successive samples.

    Attributes:
        first: The number of samples before them.
        values: Indexed [sample, probe, value, group], with one group for the total; None if no series is kept.
    """

    first: int
    steps: Integers
    weights: Array
    values: Array | None
    by_group: bool

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        steps, by_group = np.asarray(record["steps"]), record["series_kept"] == 2
        shape = len(steps), len(record["probe_kinds"]), record["num_values"], record["num_groups"] if by_group else 1
        values = np.reshape(record["series"], shape) if record["series_kept"] else None
        return cls(record["first_row"], steps, np.asarray(record["weights"]), values, by_group)

    def to_record(self) -> dict[str, Any]:
        kept, series = (0, np.empty(0)) if self.values is None else (1 + self.by_group, self.values)
        record = {"first_row": self.first, "steps": self.steps, "weights": self.weights}
        return record | {"series_kept": kept, "series": series}

    def followed_by(self, other: Self) -> Self:
        values = None if self.values is None or other.values is None else np.concatenate([self.values, other.values])
        steps, weights = np.concatenate([self.steps, other.steps]), np.concatenate([self.weights, other.weights])
        return type(self)(self.first + other.first, steps, weights, values, self.by_group)

    def select(self, kept: Mask) -> Self:
        values = None if self.values is None else self.values[kept]
        return type(self)(self.first, self.steps[kept], self.weights[kept], values, self.by_group)

    def after(self, count: int) -> Self:
        """All but the first `count`."""
        values = None if self.values is None else self.values[count:]
        return type(self)(self.first + count, self.steps[count:], self.weights[count:], values, self.by_group)


@dataclass(eq=False, repr=False, kw_only=True)
class ReadingsData(Average):
    """What `ProbeReadings` holds. Its `values`, and the means of its blocks, are indexed [probe, value, group]."""

    table: ProbeTable
    has_groups: bool
    rows: Rows
    blocks: BlockMeans | None
    probe_names: tuple[str, ...] | None = None
    group_names: tuple[str, ...] | None = None
    charges: Array | None = None
    applied_group: int | None = None

    def __post_init__(self) -> None:
        self.probe_names = _check_names(self.probe_names, len(self.values), "probes")
        if self.group_names is None and self.applied_group is not None:
            self.group_names = (*(f"group {index}" for index in range(self.applied_group)), APPLIED_FIELD)
        self.group_names = _check_names(self.group_names, self.num_groups, "groups")

    def _merged_fields(self, other: Self, share: float) -> dict[str, Any]:
        return {
            "rows": self.rows.followed_by(other.rows),
            "charges": other.charges if self.charges is None else self.charges,
        }

    @property
    def _most_blocks(self) -> int:
        return _MOST_BLOCKS

    @property
    def block_series(self) -> Series:
        """The blocks. Only the readings that `error_of` makes up lack them."""
        assert self.blocks is not None
        return self.blocks.series[0]

    @functools.cached_property
    def probes(self) -> tuple[Probe, ...]:
        """What each probe reads."""
        return self.table.unpack()

    @property
    def num_groups(self) -> int:
        """One more than the largest label; 0 without groups."""
        return self.values.shape[2] if self.has_groups else 0

    @property
    def steps(self) -> Integers:
        """The step of each sample of the series; of a trajectory, its frame."""
        return self.rows.steps

    @property
    def weights(self) -> Array:
        """The weight of each sample of the series."""
        return self.rows.weights

    @functools.cached_property
    def mean(self) -> Reading:
        """The weighted mean over the samples, indexed by probe."""
        return to_reading(self.values, self.table.is_bond, False)

    @functools.cached_property
    def group_mean(self) -> Reading | None:
        """Each group's share of the mean, indexed [probe, group]; None without groups."""
        return to_reading(self.values, self.table.is_bond, True) if self.has_groups else None

    @functools.cached_property
    def standard_error(self) -> Reading:
        """Of the mean, from the blocks; NaN with fewer than two."""
        return self._error(by_group=False)

    @functools.cached_property
    def group_standard_error(self) -> Reading | None:
        """Of each share. Shares are correlated, so these do not add up to the total's."""
        return self._error(by_group=True) if self.has_groups else None

    @functools.cached_property
    def series(self) -> Reading | None:
        """Indexed [sample, probe]; None with NoSeries."""
        return None if self.rows.values is None else to_reading(self.rows.values, self.table.is_bond, False)

    @functools.cached_property
    def group_series(self) -> Reading | None:
        """Indexed [sample, probe, group]; None unless GroupSeries was set."""
        values = self.rows.values if self.rows.by_group else None
        return None if values is None else to_reading(values, self.table.is_bond, True)

    def _error(self, by_group: bool) -> Reading:
        def part(values: Array) -> Array:
            return values if by_group else values.sum(axis=-1, keepdims=True)

        errors = None if self.blocks is None else self.blocks.error(lambda series: map(part, series.changes()))
        return to_reading(part(self.values) * np.nan if errors is None else errors, self.table.is_bond, by_group)

    def with_own_residues(self) -> Self | None:
        """Readings whose projections include what a study left out as the bonds' own residues; None if it did not."""
        if self.values.shape[1] <= _NUM_VALUES:
            return None

        def drop_last(values: Array) -> Array:
            return values[..., :-1, :]

        blocks = self.blocks and self.blocks.transformed(drop_last)
        rows = dataclasses.replace(self.rows, values=None)
        return self._replace(values=drop_last(self.values), blocks=blocks, rows=rows)

    def name_probe(self, probe: int) -> str:
        """The probe's name, or else what it reads."""
        return str(self.probes[probe]) if self.probe_names is None else self.probe_names[probe]


def _check_names(names: Sequence[str] | None, count: int, what: str) -> tuple[str, ...] | None:
    """One text for each of `count` things."""
    if names is None:
        return None
    if isinstance(names, str) or len(names) != count:
        raise ValueError(f"give a list of one name for each of the {count} {what}, not {names!r:.60}")
    return tuple(map(str, names))
