"""What FieldProbes returns."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TextIO

import numpy as np
import numpy.typing as npt

from openmmpotmap import registry
from openmmpotmap._migration import readings_record
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis import errors
from openmmpotmap.analysis.block_means import BlockMeans, Series
from openmmpotmap.analysis.convergence import Convergence, assess_largest, check_target
from openmmpotmap.analysis.readings import APPLIED_FIELD, ReadingsData, to_reading
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.header import check_version
from openmmpotmap.formats.readings import (
    VERSION,
    extension_of,
    make_table,
    read_npz,
    readings_from_record,
    readings_to_record,
    write_npz,
)
from openmmpotmap.formats.record import Record
from openmmpotmap.pictures import readings as pictures
from openmmpotmap.pictures.figures import small_png
from openmmpotmap.pictures.page import Page
from openmmpotmap.results import merging
from openmmpotmap.units import MV_PER_CM, to_field_strength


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
        study: What a study's report needs, as text; empty for any other readings.
        charges: Those of the Force or its System when it was read, which `merge` compares; None if unknown.
        run: The run's `applied_field`, and the `steps` and thermostat `temperatures` that were sampled.
        applied_group: The index of the last group if that is the share of an applied field, else None.
        probe_names, group_names: For tables and plots; None until `named` gives them.
    """

    def __repr__(self) -> str:
        return f"<ProbeReadings of {len(self.values)} probes, {self.num_groups} groups, {self.num_samples} samples>"

    def __getstate__(self) -> tuple[int, Record]:
        return VERSION, readings_to_record(self)

    def __setstate__(self, state: tuple[int, Record] | dict[str, Any]) -> None:
        version, record = state if isinstance(state, tuple) else (1, readings_record(state))
        check_version(version, VERSION)
        vars(self).update(vars(readings_from_record(type(self), record)))

    def named(self, probes: Sequence[str] | None = None, groups: Sequence[str] | None = None) -> Self:
        """The same readings with a name for each probe or each group, which tables, plots and npz files keep."""
        if groups is not None and not isinstance(groups, str) and len(groups) == self.applied_group:
            groups = [*groups, APPLIED_FIELD]
        given = {"probe_names": probes, "group_names": groups}
        return self._replace(**{field: names for field, names in given.items() if names is not None})

    def error_of(self, function: Callable[[Self], npt.ArrayLike]) -> Array | float | None:
        """The jackknife standard error of `function(readings)`, a number or an array; None below two blocks.

        The function may use `mean` and `group_mean`. This is how to get the error of a sum of groups or a difference
        of probes, whose errors are not independent.
        """
        without_series = self._replace(rows=dataclasses.replace(self.rows.after(len(self.steps)), values=None))
        error = errors.block_means_of(self, "error_of").error(errors.changes_of(without_series, function))
        return float(error) if error is not None and error.ndim == 0 else error

    def without_start(self, fraction: float) -> Self:
        """The readings less the blocks that cover this share of the samples; of merged ones, of each replica's.

        The result can still be merged. Of a series that was discarded in part, only the last sample is kept. Warns if
        a whole replica is lost.
        """
        result, timeline = merging.without_start(self, fraction), self.block_series.timeline
        if self.rows.first == 0:
            return result._replace(rows=self.rows.select(np.repeat(timeline.after_start(fraction), timeline.samples)))
        last = self.rows.after(max(len(self.steps) - 1, 0))
        return result._replace(rows=dataclasses.replace(last, first=result.num_samples - len(last.steps)))

    def convergence(self, target_error: Any = MV_PER_CM, probe: int | None = None) -> Convergence | None:
        """Whether more sampling is needed, in words and numbers in MV/cm; None below two blocks.

        Args:
            target_error: For each bond's projection and each other probe's field, in kJ/mol/nm/e or as a Quantity.
                The default is 1 MV/cm.
            probe: The only probe to judge.
        """
        chosen = slice(None) if probe is None else [range(len(self.values))[probe]]
        is_bond = self.table.is_bond[chosen]
        target = to_field_strength(target_error, "the target error") / MV_PER_CM
        check_target(target)
        if self.blocks is None or self.blocks.num_blocks < 2:
            return None
        series = self.block_series
        means = to_reading(np.array([mean[chosen] for mean in series.means]), is_bond, False)
        fields = np.where(is_bond[:, None], means.projection[..., None], means.field) / MV_PER_CM
        blocks = BlockMeans((Series(series.timeline, tuple(np.nan_to_num(fields))),))
        return dataclasses.replace(assess_largest(blocks, self.num_samples, target, "the field"), unit="MV/cm")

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
                `tuning_rate`, in cm⁻¹ per MV/cm, adds the frequency shift and its spread.
        """
        return registry.study_of(self).report(self, folder, **options)

    def _repr_png_(self) -> bytes:
        """What a notebook shows: a study's figure, or else the first probe's series."""
        return registry.picture_of(self) or small_png(lambda ax: self.plot_series(ax=ax))

    plot = pictures.plot_all

    plot_series = pictures.plot_series

    plot_groups = pictures.plot_groups

    @classmethod
    def merge(
        cls,
        parts: Iterable[Self],
        names: Sequence[str] | None = None,
        *,
        consecutive: bool = False,
        insist: bool = False,
    ) -> Self:
        """As `PotentialMap.merge`. The probes, groups, boundary and kind of series must agree. Series are joined."""
        return merging.merge(parts, names, consecutive, insist)
