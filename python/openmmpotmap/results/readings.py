"""What FieldProbes returns."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TextIO

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis import jackknife
from openmmpotmap.analysis.convergence import Convergence, assess_series
from openmmpotmap.analysis.readings import ReadingsData, to_reading
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.readings import extension_of, make_table, read_npz, write_npz
from openmmpotmap.pictures import readings as pictures
from openmmpotmap.pictures.page import Page
from openmmpotmap.results.merged_readings import merge_readings
from openmmpotmap.studies import reports
from openmmpotmap.units import MV_PER_CM, to_field_strength

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ProbeReadings(ReadingsData):
    """The readings of FieldProbes, as an independent value. Potentials are in kJ/mol/e and fields in kJ/mol/nm/e.

    `mean`, `standard_error`, `series`, `group_mean`, `group_standard_error` and `group_series` each have a
    `potential`, a `field` and a `projection`, indexed [sample,] probe, [group,] [component].

    Attributes:
        num_samples: The samples in the means.
        num_skipped: Those left out because a position was not finite.
        weight, effective_samples: The sum of the samples' weights w, and (Σw)²/Σw².
        settings: The Force's settings as text, by the name of the setter.
        warnings: What a reader of the numbers should know.
        metadata: The text given to `setMetadata`.
        charges: Those of the Force or its System when it was read, which `merge` compares; None if unknown.
        probe_names, group_names: For tables and plots; None until `named` gives them.
    """

    def __repr__(self) -> str:
        return f"<ProbeReadings of {len(self.shares)} probes, {self.num_groups} groups, {self.num_samples} samples>"

    def named(self, probes: Sequence[str] | None = None, groups: Sequence[str] | None = None) -> Self:
        """The same readings with a name for each probe or each group, which tables, plots and npz files keep."""
        result = dataclasses.replace(self)
        result.set_names(probes, groups)
        return result

    def error_of(self, function: Callable[[Self], npt.ArrayLike]) -> Array | float | None:
        """The jackknife standard error of `function(readings)`, a number or an array; None below two blocks.

        The function may use `mean` and `group_mean`. This is how to get the error of a sum of groups or a difference
        of probes, whose errors are not independent.
        """
        weights = self.block_weights
        if np.count_nonzero(weights) < 2:
            return None
        without_series = dataclasses.replace(self.rows.after(len(self.steps)), values=None)

        def evaluate(change: Array | float) -> Array:
            changed = dataclasses.replace(self, shares=self.shares + change, rows=without_series)
            return np.asarray(function(changed), dtype=np.float64)

        whole = evaluate(0.0)
        changes = (evaluate(change) - whole for change in jackknife.leave_one_out(self.block_means, weights))
        error: Array = np.sqrt(jackknife.spread(changes, weights).variance)
        return float(error) if error.ndim == 0 else error

    def convergence(self, target_error: Any = MV_PER_CM, probe: int | None = None) -> Convergence | None:
        """Whether more sampling is needed, in words and numbers in MV/cm; None below two blocks.

        Args:
            target_error: For each bond's projection and each other probe's field, in kJ/mol/nm/e or as a Quantity.
                The default is 1 MV/cm.
            probe: The only probe to judge.
        """
        chosen = slice(None) if probe is None else [range(len(self.shares))[probe]]
        is_bond = self.table.is_bond[chosen]
        blocks = to_reading(self.block_means[:, chosen], is_bond, False)
        fields = np.where(is_bond[:, None], blocks.projection[..., None], blocks.field) / MV_PER_CM
        target = to_field_strength(target_error, "the target error") / MV_PER_CM
        return assess_series(fields, self.block_weights, self.block_samples, target, "MV/cm", "the field")

    def save(self, path: PathLike | TextIO, table: str | None = None, units: str = "V", temperature: Any = 300) -> None:
        """Write everything to an .npz file, or one table to a .csv file or an open text file.

        Args:
            path: The file. It is replaced whole or not at all.
            table: "series" (the default, if it was kept), "group_series", "mean" or "groups". The last two have errors.
            units, temperature: Of a table's potentials, as for a map. Its fields are in MV/cm.
        """
        if isinstance(path, str | os.PathLike) and extension_of(path) == ".npz":
            if table is not None:
                raise ValueError(f"an .npz file holds everything; write the table {table!r} to a .csv file")
            write_npz(self, path)
        else:
            write_table(path, make_table(self, table, units, temperature))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read an .npz file that `save` wrote. Raises ValueError if it is damaged, newer or something else."""
        if extension_of(path) != ".npz":
            raise ValueError(f"{os.fspath(path)}: only an .npz file holds whole readings")
        return read_npz(cls, path)

    def report(self, folder: PathLike, **options: Any) -> Page:
        """Write report.html and its files for the readings of `forBonds`. Printing it gives the gist.

        Args:
            folder: It is created if need be.
            options: `time_step`, the length of a step in ps or as a Quantity, gives the series a time axis.
        """
        return reports.write_report(self, folder, **options)

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows: a study's figure, or else the first probe's series."""
        return reports.notebook_picture(self, lambda figure: self.plot_series(ax=figure.add_subplot()))

    def plot(self, path: PathLike | None = None, probe: int = 0, quantity: str | None = None) -> Figure:
        """Draw one probe's series, its distribution and its largest groups, as far as they were kept.

        Args:
            path: A picture file to write, such as PNG or PDF.
            probe: Its index.
            quantity: "projection" (the default for a bond), "potential" (for others), or "x", "y" or "z" of the field.
        """
        return pictures.plot_all(pictures.Trace.choose(self, probe, quantity), path)

    def plot_series(
        self, path: PathLike | None = None, probe: int = 0, quantity: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the series alone, into `ax` if that is given. The other arguments are those of `plot`."""
        return pictures.plot_series(pictures.Trace.choose(self, probe, quantity), path, ax)

    def plot_groups(
        self,
        path: PathLike | None = None,
        probe: int = 0,
        quantity: str | None = None,
        count: int = 15,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the `count` largest shares as bars, and the sum of the others. See `plot_series`."""
        return pictures.plot_groups(pictures.Trace.choose(self, probe, quantity), path, count, ax)

    @classmethod
    def merge(cls, parts: Iterable[Self]) -> Self:
        """Successive parts of a run, or replicas, as one. Their series follow each other.

        Warns of other charges, of samples that count twice, and of weights in only some parts.

        Raises:
            ValueError: The probes, groups, boundary or kind of series differ, or a part is given twice.
        """
        return merge_readings(parts)
