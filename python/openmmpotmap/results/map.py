"""A finished map: a value that is independent of the Context that produced it."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy.typing as npt

from openmmpotmap import formats
from openmmpotmap._types import Array, PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.analysis import interpolation
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.formats.csv import write_curve
from openmmpotmap.pictures import plots, viewers
from openmmpotmap.pictures.page import Page
from openmmpotmap.results import arithmetic, combining, transforms
from openmmpotmap.results.uncertainty import MapWithErrors
from openmmpotmap.studies import reports
from openmmpotmap.studies.surface import solvent_potential
from openmmpotmap.units import Quantity, Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["PotentialMap", "PotentialMapWarning"]


class PotentialMap(MapWithErrors):
    """A time-averaged electrostatic potential, or a group's density, on an orthogonal grid.

    Arguments and results are in nm and kJ/mol/e; arguments may also be Quantities. Files and pictures are in Å and in
    the `units` asked for. No method changes the map. `a + b`, `a - b`, `a * x` and `a / x` give new maps.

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
        quantity: "potential", "charge_density" (e/nm³) or "number_density" (1/nm³).
        groups: By name, each group's `potential`, `charge_density` and `number_density`: maps, or None.
        group: The name of the group that this map belongs to, or None.
        mesh_error: The largest relative L2 error that was measured against the exact sum, or None without a mesh.
        metadata: The text given to the Force's `setMetadata`.
        reference, aligned_particles: The positions [particle, 3] that alignment used, and the fitted ones; or None.
        charge_signature, frames: What tells this map's charges and samples from others, or None if unknown.
    """

    # This makes NumPy's scalars leave `x * map` to the map.
    __array_ufunc__ = None

    def __repr__(self) -> str:
        points = "x".join(map(str, self.shape))
        spacing = "x".join(f"{step:.4g}" for step in self.spacing)
        content = f"{self.quantity.words} of {self.group!r}, " * (self.group is not None)
        return f"<PotentialMap: {content}{points} points, spacing {spacing} nm, {self.num_samples} samples>"

    # Files

    def save(self, path: PathLike, units: str = "kT/e", temperature: Any = 300, *, comment: str = "") -> None:
        """Write the map. If this fails, an existing file is untouched.

        Args:
            path: Ends in .dx, .dx.gz, .mrc, .ccp4, .map, .cube, .cub or .npz. Only .npz keeps errors and groups.
            units: "kT/e", "V", "mV", "kJ/mol/e", "kcal/mol/e", "e/A" or "hartree/e". A density is in "e/A^3" or
                "1/A^3" unless "e/nm^3", "1/nm^3" or "M" is given. An .npz file is always in the map's own unit.
            temperature: The T of kT/e, in K.
            comment: Text for the header.
        """
        formats.write(self, path, units, temperature, comment)

    def save_groups(
        self, path: PathLike, units: str = "kT/e", temperature: Any = 300, *, comment: str = ""
    ) -> list[str]:
        """Write each map of each group beside `path`, as in map.water.potential.dx, and return the paths.

        For an .npz file, which holds the groups itself, this writes nothing. The arguments are those of `save`; maps
        that `units` does not suit are written in their default unit.
        """
        return formats.write_groups(self, path, units, temperature, comment)

    @staticmethod
    def load(path: PathLike, units: str | None = None, temperature: Any = None) -> PotentialMap:
        """Read a file that `save` or another program wrote. Raises ValueError, naming the file, if it is unusable.

        `units` and `temperature` apply only where the file does not state its own. They default to kT/e, with a
        warning, and 300 K.
        """
        with formats.naming(path):
            return PotentialMap(**formats.read(path, units, temperature, PotentialMap))

    # Several maps

    @staticmethod
    def merge(
        maps: Iterable[PotentialMap], names: Sequence[str] | None = None, *, consecutive: bool = False
    ) -> PotentialMap:
        """The mean of replicas or of parts of a run, by the weight of their samples, with their blocks pooled.

        `maps` may be a generator, so that they need not all be in memory. Raises ValueError, with the maps' `names`
        and the setting that would make them match, unless their settings agree and their points coincide. Warns of
        other charges, other cells and frames that count twice. `consecutive` says that the maps are the parts of one
        run in order, so that only the first has a start to drop.
        """
        return combining.merge(maps, names, consecutive=consecutive)

    def __add__(self, other: PotentialMap) -> PotentialMap:
        """The sum. The points must coincide. The errors allow for samples that both maps hold."""
        return arithmetic.add(self, other, 1) if isinstance(other, PotentialMap) else NotImplemented

    def __radd__(self, other: int) -> PotentialMap:
        """Only 0, with which `sum` starts, can be added."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __sub__(self, other: PotentialMap) -> PotentialMap:
        """The difference, like the sum. Warns if the maps differ in method, frame or cell."""
        return arithmetic.add(self, other, -1) if isinstance(other, PotentialMap) else NotImplemented

    def __mul__(self, factor: float) -> PotentialMap:
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        return arithmetic.scale(self, float(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> PotentialMap:
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        return arithmetic.scale(self, 1 / float(divisor))

    def __neg__(self) -> PotentialMap:
        return arithmetic.scale(self, -1)

    def resampled(self, like: PotentialMap) -> PotentialMap:
        """This map interpolated on `like`'s grid. Only automatic blocks give it errors. Warns of unlike cells."""
        return transforms.resampled(self, like)

    def symmetrized(self, axis: str | int, center: Any = None) -> PotentialMap:
        """The mean of the map and its mirror image. An open map is cut to the part that has an image.

        Args:
            axis: The axis that the mirror reverses.
            center: The mirror's position on that axis, or a point in it. By default the centring target.
        """
        return transforms.symmetrized(self, axis, center)

    # The zero and applied fields

    def zeroed(self, mask: npt.ArrayLike | None = None, *, x: Any = None, y: Any = None, z: Any = None) -> PotentialMap:
        """This map shifted so that its mean over a region is 0; by default, over the whole map.

        The groups' potentials are shifted likewise. The errors include that of the shift: exactly with automatic
        blocks, and as an upper bound with fixed ones.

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
        return interpolation.interpolate(self.grid, self.values, self.grid.to_steps(points))

    def electric_field(self, points: Any = None) -> Array:
        """The field [..., 3] in kJ/mol/nm/e, by central differences, at `points` or else at every grid point.

        For the field at an atom or a bond use FieldProbes: a map includes the atom's own charge and cannot resolve a
        bond.
        """
        self._check_has_field()
        if points is None:
            return interpolation.field_on_grid(self.grid, self.values)
        return interpolation.field_at(self.grid, self.values, self.grid.to_steps(points))

    # Profiles

    def profile(self, axis: str | int = "z", *, radius: Any = None, center: Any = None) -> tuple[Array, Array]:
        """Positions along an axis, and the mean potential at each.

        Args:
            axis: "x", "y" or "z" (or 0, 1, 2) for means over planes; "r" for means over shells one step thick.
            radius: Along x, y or z, average only inside a cylinder of this radius. For "r", the largest distance;
                by default as far as the map allows.
            center: A point on the cylinder's axis, or the shells' centre. By default the middle of the grid.
        """
        return Profile.of(self.grid, axis, radius, center).average(self.values)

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
        write_curve(self, Profile.of(self.grid, axis, radius, center), path, self._shown_unit(units, temperature))

    # Studies

    def report(self, folder: PathLike, **options: Any) -> Page:
        """Write report.html and its files for a map made by `forSurface` or `forMembrane`. Printing it gives the gist.

        Args:
            folder: It is created if need be.
            options: For a surface, `limit` (of the colours, in kT/e), `method`, `salt` and `temperature`. For a
                membrane, `symmetrize`, `field`, and `baseline` (the map of a run without the field).
        """
        return reports.write_report(self, folder, **options)

    def solvent_potential(self, width: Any = 0.25) -> PotentialMap:
        """The potential that the water feels: G∗(ρφ) / G∗ρ, measured from the bulk, and 0 where no water comes.

        ρ is the number density of the group "water", and G a Gaussian with the standard deviation `width`. The map
        must be FullRange, and its grid must reach the bulk.
        """
        result: PotentialMap = solvent_potential(self, width)
        return result

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows: a study's figure, or else a slice or a profile."""
        return reports.notebook_picture(self, lambda figure: self.plot(ax=figure.add_subplot()))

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
        """Draw a slice, red where negative and blue where positive, with lengths in Å; of a plane average, its profile.

        Args:
            path: The picture to write, such as a .png, .pdf or .svg file. Without it, pyplot holds the figure.
            axis: The axis that the slice cuts across.
            position: Where it cuts that axis. By default at the middle plane.
            units, temperature: As for `save`.
            limit: The colours run from -limit to limit, in `units`. By default 2% of the points lie beyond.
            ax: Draw here instead of in a new figure.
        """
        return plots.plot_slice(self, path, axis, position, self._shown_unit(units, temperature), limit, ax)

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
        profile = Profile.of(self.grid, axis, radius, center)
        return plots.plot_profile(self, profile, path, self._shown_unit(units, temperature), ax)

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

    def _shown_unit(self, units: str, temperature: Any) -> Unit:
        """The unit of a profile or a picture. Volts invite a comparison with experiment, which needs the full range."""
        if units in ("V", "mV") and self.quantity is Quantity.POTENTIAL and self.method.range == "ShortRange":
            message = (
                "this map is short-range: it leaves out all charges beyond the cutoff, so its volts are not a "
                "physical voltage; sample with the full range for that"
            )
            warnings.warn(message, PotentialMapWarning, stacklevel=3)
        return self.quantity.unit(units, temperature)
