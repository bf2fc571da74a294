"""The field study's page and files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from openmmpotmap._types import Array, Indices
from openmmpotmap.analysis.readings import APPLIED_FIELD, Reading
from openmmpotmap.formats.csv import write_table
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Residue
from openmmpotmap.options import option
from openmmpotmap.pictures.field import BondField, draw_bonds, draw_spectra
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict, with_error
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies import reporting
from openmmpotmap.studies.field import spectrum
from openmmpotmap.studies.reporting import SOFTWARE, STUDY, Report, State, count_samples
from openmmpotmap.units import MV_PER_CM, strip_units

_TARGET_ERROR = 1.0  # MV/cm
MOST_BONDS_SHOWN = 8
MOST_ROWS = 25
_LEFT_OUT = (
    "It is the field of the environment. The bond's own residues, which hold the atoms within two bonds of it, are "
    "left out; their large, nearly constant share stands apart."
)
_INCLUDED = (
    "Residues marked as own or bonded hold atoms within two bonds of it. They add a large, nearly constant part, which "
    "is often left out when comparing with a spectrum."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class FieldState(State):
    """Each bond is a probe.

    Attributes:
        bonds, groups: Their names.
        own_groups, bonded_groups: For each bond, those that hold its atoms, and those with atoms within two bonds.
        residues: For each group, as a table names it.
        clock: What the readings' steps count: "Step" or "Frame".
        time_step: The length of one of those in ps, if it is known.
        num_companions: The Force's first probes, one for each bond, which read it with its own residues. 0 if those
            count in the bonds' own probes.
    """

    bonds: list[str]
    groups: list[str]
    own_groups: list[list[int]]
    bonded_groups: list[list[int]]
    residues: list[Residue]
    clock: str
    time_step: float | None = None
    num_companions: int = 0

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        record.update(residues=[Residue(*row) for row in record["residues"]])
        return cls(**record)

    def sources_in(self, readings: ProbeReadings) -> list[Residue]:
        """One for each group of the readings, which may have gained the applied field."""
        return self.residues + [Residue(APPLIED_FIELD, "", "")] * (readings.applied_group is not None)

    def names_in(self, readings: ProbeReadings) -> list[str]:
        return self.groups + [APPLIED_FIELD] * (readings.applied_group is not None)


@dataclass(frozen=True, kw_only=True)
class FieldReport(Report[ProbeReadings]):
    time_step: Any = None
    tuning_rate: float | None = option(
        None, STUDY, "real", "adds the frequency shift, for this Stark tuning rate in cm⁻¹ per MV/cm", metavar="R"
    )

    def __post_init__(self) -> None:
        if (step := self._given_step) is not None and not 0 < step < np.inf:
            raise ValueError(f"the time step must be above 0, not {step:g} ps")
        if self.tuning_rate is not None and not 0 < self.tuning_rate < np.inf:
            advice = "for the other sign, swap the bond's atoms"
            raise refusal("{tuning_rate} must be above 0, not {:g}; {}", self.tuning_rate, advice)

    def choices(self) -> dict[str, Any]:
        return {"tuning_rate": self.tuning_rate}

    @property
    def _given_step(self) -> float | None:
        return None if self.time_step is None else float(strip_units(self.time_step, "the time step", "picosecond"))

    def labelled(self, result: ProbeReadings) -> ProbeReadings:
        state = FieldState.of(result)
        return result.named(probes=state.bonds, groups=state.groups)

    def picture(self, result: ProbeReadings) -> bytes:
        state = FieldState.of(result)
        is_rough = reporting.verdict_of(result.convergence(), result.num_samples).is_rough
        bonds = _bonds(result, state, is_rough)[0][:MOST_BONDS_SHOWN]
        return draw_bonds(bonds, *_time_axis(result, state, self.step_of(result)), result.weights)

    def step_of(self, result: ProbeReadings) -> float | None:
        """In ps. Merged replicas start their counts again, each with a step of its own."""
        return self._given_step or (FieldState.of(result).time_step if (np.diff(result.steps) > 0).all() else None)

    def write(self, result: ProbeReadings, folder: Path) -> Page:
        state = FieldState.of(result)
        convergence = result.convergence(_TARGET_ERROR * MV_PER_CM)
        verdict = reporting.verdict_of(convergence, result.num_samples)
        bonds, rankings = _bonds(result, state, verdict.is_rough)
        apart = _own_shares(result, state)
        step = self.step_of(result)
        has_times = self.time_step is not None or state.clock == "Frame"  # A run's columns do not move unasked.
        write_table(folder / "series.csv", _series_columns(result, bonds, state.clock, step if has_times else None))
        write_table(folder / "residues.csv", _ranked_columns(bonds, rankings, state.sources_in(result)))

        shown = bonds[:MOST_BONDS_SHOWN]
        png = draw_bonds(shown, *_time_axis(result, state, step), result.weights)
        caption = (
            "The electric field along each bond. Left: its course, with means over short stretches, and its "
            "distribution; the dashed line is the mean. Right: the largest contributions to the mean; lines span "
            f"{reporting.describe_bands(verdict)}."
        )
        figures = {"field.png": Picture(png, caption)}
        unit = "ps" if step else f"{state.clock.lower()}s"
        correlations = [spectrum.correlation_of(bond, result.steps, step) for bond in bonds]
        described = [
            spectrum.describe_bond(bond, result.weights, correlation, unit, self.tuning_rate)
            for bond, correlation in zip(bonds, correlations, strict=True)
        ]
        if len(correlations[0].lags):
            caption = "How the field forgets its value. The correlation time is the area under the curve."
            caption += " Right: the frequency in each sample, which motion narrows in a spectrum." * bool(
                self.tuning_rate
            )
            png = draw_spectra(shown, correlations[: len(shown)], unit, result.weights, self.tuning_rate)
            figures["correlation.png"] = Picture(png, caption)
        more = [answer for answers in described[: len(shown)] for answer in list(answers.values())[1:]]
        warnings = list(result.warnings)
        if len(bonds) > len(shown):
            warnings.append(
                f"the figure and tables show the first {len(shown)} of {len(bonds)} bonds; the files hold all"
            )
        page = Page(
            title="Electric field on bonds" if len(bonds) > 1 else f"Electric field on {bonds[0].label}",
            introduction=(
                f"The field along each bond, from {count_samples(result)}. It is positive when it points from the "
                "first atom to the second, so a field that stabilises the dipole of a C→O bond is negative. "
                + (_LEFT_OUT if apart else _INCLUDED)
            ),
            numbers=[*(bond.answer for bond in bonds), *apart, *more],
            key_numbers={"bonds": [_record(answers) for answers in described]},
            verdict=verdict,
            warnings=warnings,
            pictures=list(figures.values()),
            tables=[_table(bond, verdict) for bond in shown],
            found=state.facts_about(result),
            methods=describe_field(result, state)
            + spectrum.describe_methods(self.tuning_rate)
            + reporting.describe_errors(convergence),
            files={
                ", ".join(figures): "the figures above",
                "series.csv": "the field along each bond in every sample",
                "residues.csv": "every residue's contribution to each bond, ranked",
                "field.npz": "all readings; ProbeReadings.load(...).report(folder) makes this report again",
            },
        )
        return reporting.write_files(folder, page, {name: picture.png for name, picture in figures.items()})


def _record(answers: dict[str, Answer]) -> dict[str, Any]:
    """A bond's entry in the summary."""
    time = answers["correlation_time"]
    about_time = {"time_unit": time.unit, "time_bound": time.bound or None}
    return {"bond": answers["field"].title, **reporting.key_numbers(answers), **about_time}


def _time_axis(readings: ProbeReadings, state: FieldState, step: float | None) -> tuple[Array, str]:
    times = readings.steps.astype(np.float64) * (step or 1)
    if step is None:
        return times, state.clock
    return (times / 1000, "Time (ns)") if times.max() >= 5000 else (times, "Time (ps)")


def _series_columns(readings: ProbeReadings, bonds: list[BondField], clock: str, step: float | None) -> dict[str, Any]:
    columns: dict[str, Any] = {clock.lower(): readings.steps}
    if step is not None:
        columns["time (ps)"] = readings.steps * step
    if np.ptp(readings.weights) > 0:
        columns["weight"] = readings.weights
    for place, bond in enumerate(bonds, 1):
        title = f"{bond.label.replace('→', '->')} (MV/cm)"
        columns[title if title not in columns else f"{place}: {title}"] = bond.series
    return columns


def _ranked_columns(bonds: list[BondField], rankings: list[Indices], residues: list[Residue]) -> dict[str, Any]:
    return {
        "bond": [bond.label.replace("→", "->") for bond in bonds for _ in bond.sources],
        "rank": np.tile(np.arange(1, len(residues) + 1), len(bonds)),
        **reporting.residue_columns([residues[group] for group in np.concatenate(rankings)]),
        "field (MV/cm)": np.concatenate([bond.shares for bond in bonds]),
        "standard error (MV/cm)": np.concatenate([bond.share_errors for bond in bonds]),
    }


def _bonds(readings: ProbeReadings, state: FieldState, is_rough: bool) -> tuple[list[BondField], list[Indices]]:
    """Each bond's field, and its groups from the largest contribution to the smallest."""
    if readings.series is None or readings.group_mean is None or readings.group_standard_error is None:
        raise ValueError("the report needs the series and the groups that forBonds turned on")

    def field(reading: Reading) -> Array:
        projection: Array = reading.projection / MV_PER_CM
        return projection

    means, errors, series = map(field, (readings.mean, readings.standard_error, readings.series))
    shares, share_errors = field(readings.group_mean), field(readings.group_standard_error)
    bonds, rankings, names = [], [], state.names_in(readings)
    for probe, label in enumerate(state.bonds):
        marks = dict.fromkeys(state.bonded_groups[probe], " (bonded)")
        marks |= dict.fromkeys(state.own_groups[probe], " (own)")
        order = np.argsort(-np.abs(shares[probe]), kind="stable")
        if state.num_companions:  # What is left of them is their periodic images.
            marks = dict.fromkeys(marks, " (own, left out)")
        sources = [names[group] + marks.get(group, "") for group in order]
        answer = Answer(label, means[probe], errors[probe], "MV/cm", 1, is_rough=is_rough)
        ranked = shares[probe, order], share_errors[probe, order]
        bonds.append(BondField(answer, series[:, probe], sources, *ranked))
        rankings.append(order)
    return bonds, rankings


def _own_shares(readings: ProbeReadings, state: FieldState) -> list[Answer]:
    """What each bond's own residues would add, if they were left out."""

    def shares(item: ProbeReadings) -> Array:
        whole = item.with_own_residues() or item
        differences: Array = (whole.mean.projection - item.mean.projection)[: state.num_companions] / MV_PER_CM
        return differences

    if not state.num_companions:
        return []
    errors = readings.error_of(shares)
    rows = zip(
        state.bonds,
        shares(readings),
        np.broadcast_to(np.nan if errors is None else errors, len(state.bonds)),
        strict=True,
    )
    return [Answer(f"Left out: the own residues of {label}", share, error, "MV/cm", 1) for label, share, error in rows]


def _table(bond: BondField, verdict: Verdict) -> Table:
    rows = [
        (source, with_error(share, error, decimals=1, is_rough=verdict.is_rough))
        for source, share, error in zip(bond.sources[:MOST_ROWS], bond.shares, bond.share_errors, strict=False)
    ]
    if len(bond.sources) > MOST_ROWS:
        rows.append((f"the other {len(bond.sources) - MOST_ROWS}", with_error(bond.shares[MOST_ROWS:].sum(), 0, "", 1)))
    note = f"Ranked by size. The contributions add up to {bond.answer}. {reporting.describe_column(verdict)}"
    return Table(f"What makes the field on {bond.label}", ("Source", "Contribution (MV/cm)"), rows, note)


def describe_field(readings: ProbeReadings, state: FieldState) -> str:
    is_periodic = readings.settings["setBoundary"] == "Periodic"
    summation = "by Ewald summation with conducting boundary conditions" if is_periodic else "by Coulomb's law"
    dielectric = readings.settings.get("setScreening", "1")
    medium = f"The charges' field was divided by a relative permittivity of {dielectric}. " * (dielectric != "1")
    medium += "The uniform field that was applied is included. " * (readings.applied_group is not None)
    return (
        f"The electric field was computed with {SOFTWARE} from {count_samples(readings)}, "
        f"{summation} and without a cutoff. {state.describe_sources()}"
        "The field on a bond is the mean of the fields at its two atoms, projected "
        f"on the unit vector from the first to the second. Left out of the sources were "
        f"{state.found['Left out']}. {medium}"
        "A residue's contribution is the field of its atoms alone; the contributions add up to the total. "
    )
