"""A finished map: a value that is independent of the Context that produced it."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import numpy.typing as npt

from openmmpotmap import formats
from openmmpotmap._types import Array, PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import interpolation
from openmmpotmap.analysis.convergence import Convergence, assess
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.formats.csv import write_profile
from openmmpotmap.pictures import plots, viewers
from openmmpotmap.results import combining, transforms
from openmmpotmap.units import to_field, to_nanometers, to_potential

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["PotentialMap", "PotentialMapWarning"]


class PotentialMap:
    """A time-averaged electrostatic potential on an orthogonal grid.

    Arguments and results are in nm and kJ/mol/e; arguments may also be Quantities. Files and pictures are in Å and in
    the `units` asked for. No method changes the map.

    Attributes:
        values: The mean potential, indexed [x, y, z].
        origin: The position of point (0, 0, 0).
        spacing: The step along each axis; the mean step if the grid stretched with the box.
        num_samples: The samples in the mean.
        num_skipped: The samples left out because a position was not finite.
        is_cell: Whether the grid is one whole periodic cell, so that the map repeats with `box`.
        box: The mean box vectors as rows, or None if the boundary is open.
        centering_target: Where centring held the group's centroid, or None. Only the centred axes have meaning.
        blocks: What the errors come from, or None if no block has ended.
        settings: What must agree for two maps to merge, as text keyed by the name of the Force's setter.
        warnings: What to know before trusting the values.
        applied_field: The field in kJ/mol/nm/e whose ramp the values include, or None.
        history: What has been done to the values since they were sampled.
    """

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
        blocks: BlockStatistics | None = None,
        settings: Mapping[str, str] | None = None,
        warnings: Iterable[str] = (),
        applied_field: Any = None,
        history: Iterable[str] = (),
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
        self.settings = dict(settings or {})
        self.warnings = tuple(warnings)
        self.applied_field = None if applied_field is None else to_field(applied_field)
        self.history = tuple(history)
        if self.values.ndim != 3 or self.values.size == 0:
            raise ValueError(f"values must be indexed [x, y, z] and not be empty, but the shape is {self.shape}")
        if (self.spacing <= 0).any():
            raise ValueError(f"spacing must be positive, not {self.spacing.tolist()} nm")
        if self.num_samples < 1:
            raise ValueError(f"a map needs at least one sample, not {self.num_samples}")
        if self.box is not None and (np.triu(self.box, 1).any() or (np.diag(self.box) <= 0).any()):
            raise ValueError(f"box must be in OpenMM's reduced form, with a along x and b in the xy plane: {self.box}")
        if blocks is not None:
            blocks.check_shape(self.shape)

    def __repr__(self) -> str:
        points = "x".join(map(str, self.shape))
        spacing = "x".join(f"{step:.4g}" for step in self.spacing)
        return f"<PotentialMap: {points} points, spacing {spacing} nm, {self.num_samples} samples>"

    def _replace(self, **changes: Any) -> PotentialMap:
        # Users may have hung attributes of their own on the map.
        fields = {name: getattr(self, name) for name in inspect.signature(PotentialMap).parameters}
        return PotentialMap(**(fields | changes))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of points along x, y and z."""
        return self.values.shape

    def coordinates(self) -> tuple[Array, ...]:
        """The positions of the grid's planes: three arrays, for x, y and z."""
        return tuple(self.origin[axis] + self.spacing[axis] * np.arange(self.shape[axis]) for axis in range(3))

    # Files

    def save(self, path: PathLike, units: str = "kT/e", temperature: Any = 300, *, comment: str = "") -> None:
        """Write the map. If this fails, an existing file is untouched.

        Args:
            path: Ends in .dx, .dx.gz, .mrc, .ccp4, .map, .cube, .cub or .npz. Only .npz keeps the errors.
            units: "kT/e", "V", "mV", "kJ/mol/e", "kcal/mol/e" or "e/A". An .npz file is always in kJ/mol/e.
            temperature: The T of kT/e, in K.
            comment: Text for the header.
        """
        formats.write(self, path, units, temperature, comment)

    @staticmethod
    def load(path: PathLike, units: str | None = None, temperature: Any = None) -> PotentialMap:
        """Read a file that `save` or another program wrote. Raises ValueError, naming the file, if it is unusable.

        `units` and `temperature` apply only where the file does not state its own. They default to kT/e, with a
        warning, and 300 K.
        """
        with formats.naming(path):
            return PotentialMap(**formats.read(path, units, temperature))

    # Errors

    @property
    def standard_error(self) -> Array | None:
        """The standard error of each value, or None below two blocks."""
        return None if self.blocks is None else self.blocks.standard_error(self.blocks.points)

    def error_map(self) -> PotentialMap:
        """The standard errors as a map of their own, to save or draw. Raises ValueError below two blocks."""
        return transforms.error_map(self)

    def convergence(self, target_error: Any = 1.0) -> Convergence | None:
        """Whether a typical point's error is within `target_error` and can be trusted; None below two blocks."""
        return assess(self.blocks, self.num_samples, to_potential(target_error, "target_error"))

    # Several maps

    @staticmethod
    def merge(maps: Iterable[PotentialMap], names: Sequence[str] | None = None) -> PotentialMap:
        """The mean of replicas or of parts of a run, weighted by samples, with their blocks pooled.

        `maps` may be a generator, so that they need not all be in memory. Raises ValueError, with the maps' `names`
        and the setting that would make them match, unless their settings agree and their points coincide.
        """
        return combining.merge(maps, names)

    def __sub__(self, other: PotentialMap) -> PotentialMap:
        """The difference on this map's grid. The points must coincide. Errors add as for independent runs."""
        if not isinstance(other, PotentialMap):
            return NotImplemented
        return combining.subtract(self, other)

    def resampled(self, like: PotentialMap) -> PotentialMap:
        """This map interpolated on the grid of `like`, without errors."""
        return transforms.resampled(self, like)

    # The zero and applied fields

    def zeroed(self, mask: npt.ArrayLike | None = None, *, x: Any = None, y: Any = None, z: Any = None) -> PotentialMap:
        """This map shifted so that its mean over a region is 0; by default, over the whole map.

        The errors stay as they are: they leave out the uncertainty of the shift.

        Args:
            mask: The region as booleans indexed [x, y, z].
            x, y, z: The region as (low, high) along some axes. In a periodic cell a range may cross the boundary.
        """
        return transforms.zeroed(self, mask, (x, y, z))

    def with_applied_field(self, field: Any) -> PotentialMap:
        """This map plus the ramp -E·r of the uniform field E that acted in the run, 0 at the middle of the grid.

        Args:
            field: The vector E, in kJ/mol/nm/e or as a Quantity such as `Vec3(0, 0, 0.05) * volt / nanometer`.
        """
        return transforms.with_applied_field(self, field)

    # Values anywhere

    def values_at(self, points: Any) -> Array:
        """The potential at `points` [..., 3], interpolated trilinearly.

        A periodic cell repeats, triclinic ones included. Any other map raises ValueError for a point outside it.
        """
        return interpolation.interpolate(self, interpolation.to_steps(self, points))

    def electric_field(self, points: Any = None) -> Array:
        """The field [..., 3] in kJ/mol/nm/e, by central differences, at `points` or else at every grid point."""
        if points is None:
            return interpolation.field_on_grid(self)
        return interpolation.field_at(self, interpolation.to_steps(self, points))

    # Profiles

    def profile(self, axis: str | int = "z", *, radius: Any = None, center: Any = None) -> tuple[Array, Array]:
        """Positions along an axis, and the mean potential at each.

        Args:
            axis: "x", "y" or "z" (or 0, 1, 2) for means over planes; "r" for means over shells one step thick.
            radius: Along x, y or z, average only inside a cylinder of this radius. For "r", the largest distance;
                by default as far as the map allows.
            center: A point on the cylinder's axis, or the shells' centre. By default the middle of the grid.
        """
        return Profile.of(self, axis, radius, center).means()

    def profile_error(self, axis: str | int = "z", *, radius: Any = None, center: Any = None) -> Array | None:
        """The standard errors of the means that `profile` gives, or None below two blocks.

        For cylinders and shells this is an upper bound, the mean of the points' errors.
        """
        return Profile.of(self, axis, radius, center).errors()

    def save_profile(
        self,
        path: PathLike | TextIO,
        axis: str | int = "z",
        *,
        radius: Any = None,
        center: Any = None,
        units: str = "kT/e",
        temperature: Any = 300,
    ) -> None:
        """Write `profile` and its errors as CSV, in Å and `units`, to a path or an open text file."""
        write_profile(Profile.of(self, axis, radius, center), path, units, temperature)

    # Pictures

    def plot(
        self,
        path: PathLike | None = None,
        axis: str | int = "z",
        position: Any = None,
        *,
        units: str = "kT/e",
        temperature: Any = 300,
        limit: float | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw a slice, red where negative and blue where positive, with lengths in Å. Needs matplotlib.

        Args:
            path: The picture to write, such as a .png, .pdf or .svg file. Without it, pyplot holds the figure.
            axis: The axis that the slice cuts across.
            position: Where it cuts that axis. By default at the middle plane.
            units, temperature: As for `save`.
            limit: The colours run from -limit to limit, in `units`. By default 2% of the points lie beyond.
            ax: Draw here instead of in a new figure.
        """
        return plots.plot_slice(self, path, axis, position, units, temperature, limit, ax)

    def plot_profile(
        self,
        path: PathLike | None = None,
        axis: str | int = "z",
        *,
        radius: Any = None,
        center: Any = None,
        units: str = "kT/e",
        temperature: Any = 300,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw `profile` with a band of two standard errors each way. The other arguments are those of `plot`."""
        return plots.plot_profile(Profile.of(self, axis, radius, center), path, units, temperature, ax)

    def save_viewer_scripts(
        self,
        folder: PathLike,
        structure: PathLike,
        *,
        units: str = "kT/e",
        temperature: Any = 300,
        limit: float | None = None,
    ) -> None:
        """Fill `folder` with all that PyMOL, VMD and ChimeraX need to colour a molecular surface by this map.

        Args:
            folder: Gets surface.pml, surface.tcl and surface.cxc, the map as surface.dx, and a copy of the structure.
            structure: A PDB or PQR file in the map's frame; for an aligned map, the reference.
            units, temperature: As for `save`.
            limit: The colours run from -limit (red) to limit (blue), in `units`. By default 5 kT/e.
        """
        viewers.write_scripts(self, folder, structure, units, temperature, limit)


def _lengths(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    array = to_nanometers(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array
