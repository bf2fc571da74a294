"""The probes' readings as a record, as npz, and as tables with fields in MV/cm."""

import io
import itertools
import os
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from openmmpotmap._files import atomic_write
from openmmpotmap._migration import with_study
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.average import Weighting, weighting_of
from openmmpotmap.analysis.block_means import BlockMeans, Series, last_mean
from openmmpotmap.analysis.readings import ProbeTable, Reading, ReadingsData, Rows, to_reading
from openmmpotmap.analysis.run_log import RunLog
from openmmpotmap.formats import naming
from openmmpotmap.formats.archive import read_archive, read_format, write_archive
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.header import check_version
from openmmpotmap.formats.record import Record, below, read_timelines, write_timeline
from openmmpotmap.units import MV_PER_CM, unit_label, unit_size

VERSION = 2
TABLES = ("series", "group_series", "mean", "groups")

_SIGNATURE = "openmm-potmap probe readings"
_AS_THEY_ARE = ("num_samples", "num_skipped", "metadata", "study", "probe_names", "group_names", "charges")
_Data = TypeVar("_Data", bound=ReadingsData)
_Columns = dict[str, Any]


def extension_of(path: PathLike) -> str:
    """Raises ValueError unless it is .csv or .npz."""
    extension = Path(path).suffix.lower()
    if extension not in (".csv", ".npz"):
        raise ValueError(f"{os.fspath(path)}: unknown extension for the probes' readings; use .csv or .npz")
    return extension


def readings_from_record(kind: type[_Data], record: Record) -> _Data:
    """From the named values that the engine gives, or that `readings_to_record` gave."""
    record = with_study(record)
    shape = len(record["probe_kinds"]), record["num_values"], max(record["num_groups"], 1)
    values = np.reshape(record["mean"], shape)
    weighting = Weighting(record["weight"], record["effective_samples"])
    (timeline,) = read_timelines(record, weighting)
    means = list(np.reshape(record["block_means"], (len(record["block_samples"]), *shape)))
    if len(means) < len(timeline):
        means.append(last_mean(values, means, timeline.weights))
    return kind(
        table=ProbeTable.from_arrays(record),
        values=values,
        has_groups=record["num_groups"] > 0,
        blocks=BlockMeans((Series(timeline, tuple(means)),)),
        rows=Rows.from_record(record),
        weighting=weighting_of(record["num_samples"], *weighting),
        settings=below(record, "text/"),
        warnings=tuple(record["warnings"]),
        run=RunLog.from_record(record),
        applied_group=None if (applied_group := record.get("applied_group", -1)) < 0 else applied_group,
        **{name: record[name] for name in _AS_THEY_ARE if name in record},
    )


def readings_to_record(readings: ReadingsData) -> dict[str, Any]:
    return {
        **readings.table.to_arrays(),
        **readings.rows.to_record(),
        **write_timeline(readings.block_series.timeline),
        **{f"text/{setter}": value for setter, value in readings.settings.items()},
        **{name: getattr(readings, name) for name in (*_AS_THEY_ARE, "weight", "effective_samples")},
        **readings.run.to_record(),
        "applied_group": -1 if readings.applied_group is None else readings.applied_group,
        "mean": readings.values,
        "block_means": np.array(readings.block_series.means),
        "num_groups": readings.num_groups,
        "num_values": readings.values.shape[1],
        "warnings": list(readings.warnings),
    }


def write_npz(readings: ReadingsData, path: PathLike) -> None:
    """Everything, in OpenMM's units."""
    record = readings_to_record(readings)
    arrays = {name: record.pop(name) for name in list(record) if isinstance(record[name], np.ndarray)}
    write_archive(path, {"format": _SIGNATURE, "version": VERSION, **record}, arrays)


def holds_readings(path: PathLike) -> bool:
    """Without reading the arrays. It is False for a damaged file too."""
    return read_format(path) == _SIGNATURE


def read_npz(cls: type[_Data], path: PathLike) -> _Data:
    """Raises ValueError, naming the file, if it is damaged, newer or something else."""
    with naming(path):
        description, arrays = read_archive(path)
        if description.get("format") != _SIGNATURE:
            raise ValueError("it holds no readings of FieldProbes; PotentialMap.load reads a map")
        try:
            check_version(description["version"], VERSION)
            return readings_from_record(cls, description | arrays)
        except (KeyError, TypeError) as error:
            raise ValueError(f"the archive is incomplete: {error}") from None


def make_table(readings: ReadingsData, table: str | None, units: str, temperature: Any) -> _Columns:
    """The columns of one of `TABLES`; by default the series, if one was kept, and else the means."""
    if table is None:
        table = "mean" if readings.rows.values is None else "series"
    if table not in TABLES:
        raise ValueError(f"unknown table {table!r}; use one of {', '.join(TABLES)}")
    by_group = table in ("groups", "group_series")
    names = {"probe": readings.probe_names, "group": readings.group_names}
    if table in ("series", "group_series"):
        if readings.rows.values is None or (by_group and not readings.rows.by_group):
            raise ValueError(f"the table {table!r} was not kept; see FieldProbes.setSeries")
        return _series_table(readings.table, readings.rows, by_group, names, units, temperature)
    mean = readings.group_mean if by_group else readings.mean
    error = readings.group_standard_error if by_group else readings.standard_error
    if mean is None or error is None:
        raise ValueError("the readings have no groups; see FieldProbes.setGroups")
    columns = _index_columns(mean.potential.shape, ("probe", "group"), names)
    values, errors = (_value_columns(reading, units, temperature) for reading in (mean, error))
    for title, column in values.items():
        columns |= {title: column, f"standard error of {title}": errors[title]}
    return columns


def _series_table(
    probes: ProbeTable, rows: Rows, by_group: bool, names: dict[str, Any], units: str, temperature: Any
) -> _Columns:
    assert rows.values is not None
    series = to_reading(rows.values, probes.is_bond, by_group)
    indices = _index_columns(series.potential.shape, ("sample", "probe", "group"), names)
    samples = indices.pop("sample")
    values = _value_columns(series, units, temperature)
    return {"step": rows.steps[samples], **indices, **values, "weight": rows.weights[samples]}


def _index_columns(shape: tuple[int, ...], titles: tuple[str, ...], names: dict[str, Any]) -> _Columns:
    columns: _Columns = {}
    for title, indices in zip(titles, np.indices(shape).reshape(len(shape), -1), strict=False):
        columns[title] = indices
        if names.get(title) is not None:
            columns[f"{title} name"] = [names[title][index] for index in indices.tolist()]
    return columns


def _value_columns(reading: Reading, units: str, temperature: Any) -> _Columns:
    return {
        f"potential ({unit_label(units, temperature)})": reading.potential.ravel() / unit_size(units, temperature),
        **{f"field {axis} (MV/cm)": reading.field[..., i].ravel() / MV_PER_CM for i, axis in enumerate("xyz")},
        "projection (MV/cm)": reading.projection.ravel() / MV_PER_CM,
    }


class SeriesFile:
    """A table of the series that grows. It holds numbers alone, so that each row is one line."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, probes: ProbeTable, rows: Rows) -> None:
        """Returns once the rows are on the disk."""
        if len(rows.steps) > 0:
            with open(self.path, "ab") as file:
                file.write(self._format(probes, rows).partition(b"\n")[2])
                file.flush()
                os.fsync(file.fileno())

    def continue_with(self, probes: ProbeTable, rows: Rows) -> None:
        """Keep the samples before `rows`, which the file must hold, and replace the rest by them."""
        if rows.first == 0:
            with atomic_write(self.path) as file:
                file.write(self._format(probes, rows))
            return
        assert rows.values is not None
        num_lines = 1 + rows.first * rows.values.shape[1] * rows.values.shape[3]
        with open(self.path, "rb+") as file:
            last = next(itertools.islice(file, num_lines - 1, None), b"")
            end, following = file.tell(), file.readline()
            is_other_run = following.endswith(b"\n") and any(
                not following.startswith(b"%d," % step) for step in rows.steps[:1]
            )
            if not last.endswith(b"\n") or is_other_run:
                raise ValueError(f"{self.path} lacks this run's first {rows.first} samples, which are no longer kept")
            file.truncate(end)
        self.append(probes, rows)

    @staticmethod
    def _format(probes: ProbeTable, rows: Rows) -> bytes:
        text = io.StringIO()
        write_table(text, _series_table(probes, rows, rows.by_group, {}, "V", 300))
        return text.getvalue().encode()
