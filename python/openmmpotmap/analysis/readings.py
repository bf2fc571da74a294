"""The readings of FieldProbes as plain arrays, and what follows from them."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.jackknife import last_mean, standard_error
from openmmpotmap.analysis.timeline import Timeline

Integers = npt.NDArray[np.int64]
Kind = Literal["particle", "bond", "midpoint", "point"]
_KINDS: tuple[Kind, ...] = ("particle", "bond", "midpoint", "point")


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
    """From an array indexed [..., probe, value, group]. The projection, the fifth value, is absent without bonds."""
    values = np.swapaxes(values, -1, -2) if by_group else values.sum(axis=-1, dtype=np.float64)
    counts = is_bond[:, None] if by_group else is_bond
    return Reading(values[..., 0].copy(), values[..., 1:4].copy(), np.where(counts, values[..., -1], np.nan))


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

    def after(self, count: int) -> Self:
        """All but the first `count`."""
        values = None if self.values is None else self.values[count:]
        return type(self)(self.first + count, self.steps[count:], self.weights[count:], values, self.by_group)


@dataclass(eq=False, repr=False, kw_only=True)
class ReadingsData:
    """What `ProbeReadings` holds. Arrays of readings are indexed [..., probe, value, group]."""

    table: ProbeTable
    shares: Array
    has_groups: bool
    block_means: npt.NDArray[np.float32]
    block_weights: Array
    block_samples: Integers
    rows: Rows
    num_samples: int
    num_skipped: int
    weight: float
    effective_samples: float
    settings: dict[str, str]
    warnings: tuple[str, ...] = ()
    metadata: str = ""
    probe_names: tuple[str, ...] | None = None
    group_names: tuple[str, ...] | None = None
    charges: Array | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """From the named arrays that the C++ Force returns."""
        shape = len(record["probe_kinds"]), record["num_values"], max(record["num_groups"], 1)
        shares = np.reshape(record["mean"], shape)
        timeline = Timeline.of(record["block_samples"], record["block_weights"])
        means = np.reshape(record["block_means"], (len(timeline), *shape))
        timeline = timeline.completed(record["num_samples"], record["weight"], record["effective_samples"])
        if len(means) < len(timeline):
            means = np.concatenate([means, [last_mean(shares, means, timeline.weights)]])
        return cls(
            table=ProbeTable.from_arrays(record),
            shares=shares,
            has_groups=record["num_groups"] > 0,
            block_means=means,
            block_weights=timeline.weights,
            block_samples=timeline.samples,
            charges=record.get("charges"),
            rows=Rows.from_record(record),
            settings={name[5:]: value for name, value in record.items() if name.startswith("text/")},
            warnings=tuple(record["warnings"]),
            **{
                name: record[name] for name in ("num_samples", "num_skipped", "weight", "effective_samples", "metadata")
            },
        )

    def to_record(self) -> dict[str, Any]:
        """The inverse of `from_record`, but for the names."""
        rows = self.rows
        return {
            **self.table.to_arrays(),
            **{f"text/{setter}": value for setter, value in self.settings.items()},
            **{name: getattr(self, name) for name in ("block_means", "block_weights", "block_samples", "metadata")},
            **{name: getattr(self, name) for name in ("num_samples", "num_skipped", "weight", "effective_samples")},
            "mean": self.shares,
            "charges": self.charges,
            "num_groups": self.num_groups,
            "num_values": self.shares.shape[1],
            "first_row": rows.first,
            "steps": rows.steps,
            "weights": rows.weights,
            "series_kept": 0 if rows.values is None else 1 + rows.by_group,
            "series": np.empty(0) if rows.values is None else rows.values,
            "warnings": list(self.warnings),
        }

    @functools.cached_property
    def probes(self) -> tuple[Probe, ...]:
        """What each probe reads."""
        return self.table.unpack()

    @property
    def num_groups(self) -> int:
        """One more than the largest label; 0 without groups."""
        return self.shares.shape[2] if self.has_groups else 0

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
        return to_reading(self.shares, self.table.is_bond, False)

    @functools.cached_property
    def group_mean(self) -> Reading | None:
        """Each group's share of the mean, indexed [probe, group]; None without groups."""
        return to_reading(self.shares, self.table.is_bond, True) if self.has_groups else None

    @functools.cached_property
    def standard_error(self) -> Reading:
        """Of the mean, from the blocks; NaN with fewer than two."""
        return self._error(self.block_means.sum(axis=-1, dtype=np.float64, keepdims=True), False)

    @functools.cached_property
    def group_standard_error(self) -> Reading | None:
        """Of each share. Shares are correlated, so these do not add up to the total's."""
        return self._error(self.block_means, True) if self.has_groups else None

    @functools.cached_property
    def series(self) -> Reading | None:
        """Indexed [sample, probe]; None with NoSeries."""
        return None if self.rows.values is None else to_reading(self.rows.values, self.table.is_bond, False)

    @functools.cached_property
    def group_series(self) -> Reading | None:
        """Indexed [sample, probe, group]; None unless GroupSeries was set."""
        values = self.rows.values if self.rows.by_group else None
        return None if values is None else to_reading(values, self.table.is_bond, True)

    def _error(self, block_means: npt.NDArray[Any], by_group: bool) -> Reading:
        errors = standard_error(block_means, self.block_weights)
        errors = np.full(block_means.shape[1:], np.nan) if errors is None else errors
        return to_reading(errors, self.table.is_bond, by_group)

    def set_names(self, probes: Sequence[str] | None, groups: Sequence[str] | None) -> None:
        """None leaves a list as it is."""
        self.probe_names = _check_names(probes, len(self.shares), "probes") or self.probe_names
        self.group_names = _check_names(groups, self.num_groups, "groups") or self.group_names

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
