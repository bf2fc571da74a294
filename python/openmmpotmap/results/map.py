"""A finished map: a value that is independent of the Context that produced it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from openmmpotmap import formats, registry
from openmmpotmap._migration import with_study
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis import interpolation
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.profiles import Profile
from openmmpotmap.formats import npz
from openmmpotmap.formats.csv import write_curve
from openmmpotmap.formats.header import check_version
from openmmpotmap.formats.record import Record, from_record, to_record
from openmmpotmap.pictures import plots, viewers
from openmmpotmap.pictures.figures import small_png
from openmmpotmap.pictures.page import Page
from openmmpotmap.results import merging
from openmmpotmap.results.arithmetic import Arithmetic
from openmmpotmap.results.transforms import Transforms


class PotentialMap(Transforms, Arithmetic):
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
        study: What a study's report needs, as text; empty for any other map.
        run: The run's `applied_field`, and the `steps` and thermostat `temperatures` that were sampled.
        reference, aligned_particles: The positions [particle, 3] that alignment used, and the fitted ones; or None.
        charge_signature, frames: What tells this map's charges and samples from others, or None if unknown.
    """

    def __repr__(self) -> str:
        points = "x".join(map(str, self.shape))
        spacing = "x".join(f"{step:.4g}" for step in self.spacing)
        content = self.content + f" of {self.group!r}" * (self.group is not None)
        content = "" if content == "potential" else f"{content}, "
        return f"<PotentialMap: {content}{points} points, spacing {spacing} nm, {self.num_samples} samples>"

    def __getstate__(self) -> tuple[int, Record]:
        return npz.VERSION, to_record(self)

    def __setstate__(self, state: tuple[int, Record] | dict[str, Any]) -> None:
        if isinstance(state, tuple):
            check_version(state[0], npz.VERSION)
            state = vars(from_record(type(self), state[1]))
        # Earlier releases pickled the attributes. The constructor fills in those that came later.
        MapData.__init__(self, **{name: state[name] for name in self.__dataclass_fields__ if name in state})
        vars(self).update(with_study(state))

    # Files

    save = formats.write

    save_groups = formats.write_groups

    @staticmethod
    def load(path: PathLike, units: str | None = None, temperature: Any = None) -> PotentialMap:
        """Read a file that `save` or another program wrote. Raises ValueError, naming the file, if it is unusable.

        `units` and `temperature` apply only where the file does not state its own. They default to kT/e, with a
        warning, and 300 K.
        """
        return formats.read(PotentialMap, path, units, temperature)

    # Several maps

    @staticmethod
    def merge(
        maps: Iterable[PotentialMap],
        names: Sequence[str] | None = None,
        *,
        consecutive: bool = False,
        insist: bool = False,
    ) -> PotentialMap:
        """The mean of replicas or of parts of a run, by the weight of their samples, with their blocks pooled.

        Raises ValueError, with the setting that would make them match, unless their settings agree and their points
        coincide.

        Args:
            maps: It may be a generator, so that they need not all be in memory.
            names: For messages.
            consecutive: Whether they are the parts of one run in order, so that only the first has a start to drop.
            insist: Merge, with a warning, what is otherwise refused: other charges, cells or applied fields, shared
                frames, and weighted maps with plain ones.
        """
        return merging.merge(maps, names, consecutive, insist)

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

    save_profile = write_curve

    # Studies

    def report(self, folder: PathLike, **options: Any) -> Page:
        """Write report.html and its files for a map made by `forSurface` or `forMembrane`. Printing it gives the gist.

        Args:
            folder: It is created if need be.
            options: For a surface, `limit` (of the colours) and `patch_level` in kT/e, `cavities`, `pictures`,
                `method`, `salt` and `temperature`. For a membrane, `symmetrize`, `field`, `allow_curved`, and
                `baseline` (the map of a run without the field).
        """
        return registry.study_of(self).report(self, folder, **options)

    def _repr_png_(self) -> bytes:
        """What a notebook shows: a study's figure, or else a slice or a profile."""
        return registry.picture_of(self) or small_png(lambda ax: self.plot(ax=ax))

    # Pictures

    plot = plots.plot_slice

    plot_profile = plots.plot_profile

    save_viewer_scripts = viewers.write_scripts
