"""The methods of `PotentialMap` that concern its errors."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis import errors, judging
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.data import ERROR_BOUND, STANDARD_ERROR, MapData
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.messages import EngineName, refusal
from openmmpotmap.results.merging import without_start
from openmmpotmap.units import Quantity


class MapWithErrors(MapData):
    """Automatic blocks give everything its error by one jackknife. Fixed blocks give points and planes, and bounds."""

    @property
    def standard_error(self) -> Array | None:
        """The standard error of each value, or None below two blocks. See `errors_are_bounds`."""
        return errors.point_errors(self)

    def error_map(self) -> Self:
        """The standard errors as a map of their own, to save or draw. Raises ValueError below two blocks."""
        values = errors.point_errors(self)
        if values is None:
            raise refusal(
                "the map has no errors: they need {} and two whole blocks, and an .npz file",
                EngineName("setSamplesPerBlock"),
            )
        history = (*self.history, ERROR_BOUND if self.errors_are_bounds else STANDARD_ERROR)
        return self._replace(values=values, blocks=None, applied_field=None, groups=None, history=history)

    def derived(self, function: Callable[[Self], Any], description: str = "a function of the map") -> Self:
        """The map whose values are `function(map)`, with errors if the blocks are automatic.

        Args:
            function: Gives a value for each point from the map and its groups. It need not be linear. If it gives
                a map, such as a group's density, the result holds that map's quantity.
            description: The entry for `history`.
        """
        result = function(self)
        values = result.values if isinstance(result, MapData) else np.asarray(result)
        if values.shape != self.shape:
            raise ValueError(f"the function must give a value for each of the {self.shape} points, not {values.shape}")
        blocks = None
        if isinstance(self.blocks, BlockMeans) and self.blocks.num_blocks >= 2:
            changes = errors.changes_of(self, function)
            blocks = BlockMeans(tuple(series.from_changes(changes(series)) for series in self.blocks.series))
        # A map that the function returns knows what it holds, which may be a group's density.
        own = result if isinstance(result, MapData) else self
        meaning = {name: getattr(own, name) for name in ("quantity", "group", "applied_field")} | own.method.as_fields()
        return self._replace(values=values, blocks=blocks, groups=None, history=(*self.history, description), **meaning)

    def profile_error(self, axis: str | int = "z", *, radius: Any = None, center: Any = None) -> Array | None:
        """The standard errors of the means that `profile` gives, or None below two blocks.

        With fixed blocks, for cylinders and shells this is an upper bound, the mean of the points' errors.
        """
        return errors.profile_errors(self, Profile.of(self.grid, axis, radius, center))

    def electric_field_error(self, points: Any = None) -> Array | None:
        """The standard errors of `electric_field`; an upper bound with fixed blocks, and None below two blocks."""
        self._check_has_field()
        return errors.field_errors(self, None if points is None else self.grid.to_steps(points))

    def error_of(self, function: Callable[[Self], Any]) -> Any:
        """The jackknife standard error of `function(map)`, a number or an array. Needs automatic blocks.

        The function is called once for each block, with this map and its groups less that block.

        Raises:
            ValueError: The map has no block means, or fewer than two.
        """
        error = errors.block_means_of(self, "error_of").error(errors.changes_of(self, function))
        if error is None:
            raise ValueError("an error needs at least two blocks whose weight is above 0")
        return error[()]

    def without_start(self, fraction: float) -> Self:
        """The map less the blocks that cover this share of the samples; of a merged map, of each replica's.

        This needs automatic blocks. The result can still be merged. Warns if a whole replica is lost.
        """
        return without_start(self, fraction)

    significant = errors.significant

    def convergence(
        self,
        target_error: Any = None,
        *,
        profile: str | int | None = None,
        radius: Any = None,
        center: Any = None,
        region: Any = None,
        of: Callable[[Self], Any] | None = None,
        units: str | None = None,
        temperature: Any = 300,
    ) -> Convergence | None:
        """Whether an error is within `target_error` and can be trusted; None below two blocks.

        By default a typical point is judged, or the profile of a plane average.

        Args:
            target_error: In `units`. By default 1 kJ/mol/e, or for a density 5% of its largest value.
            profile, radius, center: Judge the largest error of the profile along this axis.
            region: Judge the mean over a mask, or over ranges such as `{"z": (0, 1)}`.
            of: Judge the largest error of this function of the map, which gives values in the map's unit. This needs
                automatic blocks.
            units, temperature: The unit of the target and the answer, as for `save`. By default the map's own.
        """
        if profile is None and (radius is not None or center is not None):
            raise ValueError("a radius or a center needs a profile")
        unit = self.quantity.own_unit if units is None else self.quantity.unit(units, temperature)
        asked = None if profile is None else Profile.of(self.grid, profile, radius, center)
        return judging.judge(self, target_error, unit, asked, region, of)

    def _check_has_field(self) -> None:
        if self.quantity is not Quantity.POTENTIAL:
            raise ValueError(f"only a potential has an electric field, and this map is a {self.quantity.words}")
