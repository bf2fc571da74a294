"""The conditions under which the samples of an average were taken."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from openmmpotmap._types import Array

_FIELD_ROUNDING = 1e-6  # kJ/mol/nm/e
_PREFIX, _ENTRIES = "run/", ("applied_field", "step_ranges", "temperatures", "is_cut")


@dataclass(frozen=True, eq=False)
class RunLog:
    """What a result's `run` holds.

    Attributes:
        applied_field: The mean of the uniform field on the charges, in kJ/mol/nm/e. It is NaN if the field was not
            uniform, and None in a result that does not record it.
        steps: The first and the last step sampled, for each stage and replica. Empty for frames added one by one.
        temperatures: The thermostat's in K, rising. A run keeps 16, and then leaves out inner ones.
        is_cut: Whether samples at the start of those steps have been dropped since.
    """

    applied_field: Array | None = None
    steps: tuple[tuple[int, int], ...] = ()
    temperatures: tuple[float, ...] = ()
    is_cut: bool = False

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The engine's names have no prefix. In a stored map, `applied_field` is that of a ramp in its values."""
        prefix = "" if "step_ranges" in record else _PREFIX
        field, ends, temperatures, is_cut = (record.get(prefix + name, ()) for name in _ENTRIES)
        steps = tuple(map(tuple, np.reshape(ends, (-1, 2)).tolist()))
        return cls(
            np.array(field) if len(field) else None, steps, tuple(np.asarray(temperatures).tolist()), bool(is_cut)
        )

    def to_record(self) -> dict[str, Any]:
        field = np.empty(0) if self.applied_field is None else self.applied_field
        values = field, np.array(self.steps, np.int64).ravel(), np.array(self.temperatures), self.is_cut
        return {_PREFIX + name: value for name, value in zip(_ENTRIES, values, strict=True)}

    @property
    def known_field(self) -> Array | None:
        return None if self.applied_field is None or np.isnan(self.applied_field).any() else self.applied_field

    def combined(self, other: Self, own_factor: float, other_factor: float, consecutive: bool = False) -> Self:
        """That of a sum of the two averages with these factors. `consecutive` ones are parts of one run."""
        one, two = self.applied_field, other.applied_field
        field = None if one is None or two is None else own_factor * one + other_factor * two
        steps = (*self.steps, *other.steps) if self.steps and other.steps else ()
        if consecutive and steps and self.steps[-1][1] < other.steps[0][0]:
            steps = (*self.steps[:-1], (self.steps[-1][0], other.steps[0][1]), *other.steps[1:])
        temperatures = tuple(sorted({*self.temperatures, *other.temperatures})) if steps else ()
        return type(self)(field, steps, temperatures, self.is_cut or other.is_cut)

    def scaled(self, factors: float | Array) -> Self:
        return replace(self, applied_field=None if self.applied_field is None else self.applied_field * factors)

    def without_start(self, before: int, after: int) -> Self:
        """With `after` of its `before` samples left. One evenly sampled stage tells the new first step."""
        if before == after:
            return self
        if len(self.steps) == 1 and not self.is_cut:
            ((first, last),) = self.steps
            interval, rest = divmod(last - first, before - 1)
            if rest == 0:
                return replace(self, steps=((last - interval * (after - 1), last),))
        return replace(self, is_cut=True)


def are_other_fields(one: Array, other: Array) -> bool:
    tolerance = _FIELD_ROUNDING + 1e-3 * np.nan_to_num(np.linalg.norm(one))
    return not np.allclose(one, other, rtol=0, atol=tolerance, equal_nan=True)
