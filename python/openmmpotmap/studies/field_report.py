"""The field study's page and files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from openmmpotmap._types import Array, PathLike
from openmmpotmap.formats.csv import write_table
from openmmpotmap.pictures.field import BondField, draw_bonds
from openmmpotmap.pictures.page import Page, Picture, Table
from openmmpotmap.studies.reporting import (
    BANDS,
    SOFTWARE,
    as_numbers,
    count_samples,
    describe_errors,
    judge,
    prepare_folder,
    with_error,
    write_files,
)
from openmmpotmap.units import MV_PER_CM, strip_units

_TARGET_ERROR = 1.0  # MV/cm
_MOST_BONDS_SHOWN = 8
_MOST_ROWS = 25


def report_field(readings: Any, notes: Mapping[str, Any], folder: PathLike, *, time_step: Any = None) -> Page:
    """See `ProbeReadings.report`."""
    step = None if time_step is None else float(strip_units(time_step, "`time_step`", "picosecond"))
    if step is not None and not 0 < step < np.inf:
        raise ValueError(f"`time_step` must be a time above 0, not {step:g} ps")
    folder = prepare_folder(folder)
    readings = readings.named(probes=notes["bonds"], groups=notes["groups"])
    readings.save(folder / "field.npz")  # First, so that no later failure loses the run.
    bonds, rankings = _bonds(readings, notes)
    convergence = readings.convergence(_TARGET_ERROR * MV_PER_CM)

    series = {notes["clock"].lower(): readings.steps}
    times, clock = readings.steps, notes["clock"]
    if step is not None:
        series["time (ps)"] = times = readings.steps * step
        times, clock = (times / 1000, "Time (ns)") if times.max() >= 5000 else (times, "Time (ps)")
    if np.ptp(readings.weights) > 0:
        series["weight"] = readings.weights
    for place, bond in enumerate(bonds, 1):
        title = f"{bond.label.replace('→', '->')} (MV/cm)"
        series[title if title not in series else f"{place}: {title}"] = bond.series
    write_table(folder / "series.csv", series)
    names, numbers, chains = zip(*(notes["residues"][group] for group in np.concatenate(rankings)), strict=True)
    ranked: dict[str, Any] = {
        "bond": [bond.label.replace("→", "->") for bond in bonds for _ in bond.sources],
        "rank": np.tile(np.arange(1, len(notes["groups"]) + 1), len(bonds)),
        "chain": chains,
        "residue": names,
        "number": as_numbers(numbers),
        "field (MV/cm)": np.concatenate([bond.shares for bond in bonds]),
        "standard error (MV/cm)": np.concatenate([bond.share_errors for bond in bonds]),
    }
    write_table(folder / "residues.csv", ranked)

    shown = bonds[:_MOST_BONDS_SHOWN]
    png = draw_bonds(shown, times, readings.weights, clock)
    caption = (
        "The electric field along each bond. Left: its course, with means over short stretches, and its distribution; "
        f"the dashed line is the mean. Right: the largest contributions to the mean; lines span {BANDS}."
    )
    warnings = list(readings.warnings)
    if len(bonds) > len(shown):
        warnings.append(f"the figure and tables show the first {len(shown)} of {len(bonds)} bonds; the files hold all")
    page = Page(
        title="Electric field on bonds" if len(bonds) > 1 else f"Electric field on {bonds[0].label}",
        introduction=(
            f"The field along each bond, from {count_samples(readings)}. It is positive when it points from the first "
            "atom to the second, so a field that stabilises the dipole of a C→O bond is negative. Residues marked "
            "as own or bonded hold atoms within two bonds of it. They add a large, nearly constant part, which is "
            "often left out when comparing with a spectrum."
        ),
        answers={bond.label: bond.summary for bond in bonds},
        verdict=judge(convergence, readings.num_samples),
        warnings=warnings,
        pictures=[Picture(png, caption)],
        tables=list(map(_table, shown)),
        found=notes["found"],
        methods=_methods(readings, notes, convergence),
        files={
            "field.png": "the figure above",
            "series.csv": "the field along each bond in every sample",
            "residues.csv": "every residue's contribution to each bond, ranked",
            "field.npz": "all readings; ProbeReadings.load(...).report(folder) makes this report again",
        },
    )
    return write_files(folder, page, {"field.png": png})


def picture_of_field(readings: Any, notes: Mapping[str, Any]) -> bytes:
    return draw_bonds(_bonds(readings, notes)[0][:_MOST_BONDS_SHOWN], readings.steps, readings.weights, notes["clock"])


def _bonds(readings: Any, notes: Mapping[str, Any]) -> tuple[list[BondField], list[Any]]:
    """Each bond's field, and its groups from the largest contribution to the smallest."""
    if readings.series is None or readings.group_mean is None:
        raise ValueError("the report needs the series and the groups that forBonds turned on")

    def field(reading: Any) -> Array:
        projection: Array = reading.projection / MV_PER_CM
        return projection

    means, errors, series = map(field, (readings.mean, readings.standard_error, readings.series))
    shares, share_errors = field(readings.group_mean), field(readings.group_standard_error)
    bonds, rankings = [], []
    for probe, label in enumerate(notes["bonds"]):
        marks = dict.fromkeys(notes["bonded_groups"][probe], " (bonded)")
        marks |= dict.fromkeys(notes["own_groups"][probe], " (own)")
        order = np.argsort(-np.abs(shares[probe]), kind="stable")
        sources = [notes["groups"][group] + marks.get(group, "") for group in order]
        summary = with_error(means[probe], errors[probe], "MV/cm", 1)
        ranked = shares[probe, order], share_errors[probe, order]
        bonds.append(BondField(label, summary, means[probe], series[:, probe], sources, *ranked))
        rankings.append(order)
    return bonds, rankings


def _table(bond: BondField) -> Table:
    rows = [
        (source, with_error(share, error, decimals=1))
        for source, share, error in zip(bond.sources[:_MOST_ROWS], bond.shares, bond.share_errors, strict=False)
    ]
    if len(bond.sources) > _MOST_ROWS:
        rows.append(
            (f"the other {len(bond.sources) - _MOST_ROWS}", with_error(bond.shares[_MOST_ROWS:].sum(), 0, "", 1))
        )
    note = f"Ranked by size, with standard errors. The contributions add up to {bond.summary}."
    return Table(f"What makes the field on {bond.label}", ("Source", "Contribution (MV/cm)"), rows, note)


def _methods(readings: Any, notes: Mapping[str, Any], convergence: Any) -> str:
    is_periodic = readings.settings["setBoundary"] == "Periodic"
    summation = "by Ewald summation with conducting boundary conditions" if is_periodic else "by Coulomb's law"
    return (
        f"The electric field of the force field was computed with {SOFTWARE} from {count_samples(readings)}, "
        f"{summation} and without a cutoff. The field on a bond is the mean of the fields at its two atoms, projected "
        f"on the unit vector from the first to the second. Left out of the sources were "
        f"{notes['found']['Left out']}. "
        "A residue's contribution is the field of its atoms alone; the contributions add up to the total. "
        + describe_errors(convergence)
    )
