"""A finished map: a value that is independent of the Context that produced it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.blocks import BlockStatistics


class PotentialMapWarning(UserWarning):
    """Something to know before trusting a map."""


class PotentialMap:
    """A time-averaged electrostatic potential on an orthogonal grid."""

    def __init__(
        self,
        *,
        values: npt.ArrayLike,
        origin: npt.ArrayLike,
        spacing: npt.ArrayLike,
        num_samples: int = 1,
        num_skipped: int = 0,
        is_cell: bool = False,
        box: npt.ArrayLike | None = None,
        centering_target: npt.ArrayLike | None = None,
        blocks: BlockStatistics | None = None,
        settings: Mapping[str, str] | None = None,
        warnings: Iterable[str] = (),
    ) -> None:
        """`values` is indexed [x, y, z] and is not copied. `blocks` is None until the first block ends."""
        self.values: Array = np.ascontiguousarray(values, dtype=np.float64)
        self.origin: Array = np.array(origin, dtype=np.float64)
        self.spacing: Array = np.array(spacing, dtype=np.float64)
        self.num_samples = int(num_samples)
        self.num_skipped = int(num_skipped)
        self.is_cell = bool(is_cell)
        self.box = None if box is None else np.array(box, dtype=np.float64)
        self.centering_target = None if centering_target is None else np.array(centering_target, dtype=np.float64)
        self.blocks = blocks
        self.settings = dict(settings or {})
        self.warnings = tuple(warnings)

    @property
    def standard_error(self) -> Array | None:
        """The standard error of each value in kJ/mol/e, or None below two blocks."""
        return None if self.blocks is None else self.blocks.standard_error(self.blocks.points)
