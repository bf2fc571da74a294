"""The membrane study's page and files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.solvent import PER_NM3_IN_MOLAR
from openmmpotmap.formats.csv import write_table
from openmmpotmap.messages import Message, refusal
from openmmpotmap.options import option
from openmmpotmap.pictures.figures import INK, PART_COLORS, Curve, Panel, draw_profiles
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, signed, with_error
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import reporting
from openmmpotmap.studies.membrane.analysis import QUANTITIES, MembraneAnalysis
from openmmpotmap.studies.reporting import SOFTWARE, STUDY, Report, angstroms, count_samples, mean_and_error
from openmmpotmap.units import ANGSTROMS_PER_NM, to_field

_BASELINE_HELP = "the membrane.npz of a run with {pore} and no field, to subtract in the pore"
_UNITS = ("V", "V/nm", "e/nm^3", "1/nm^3")


@dataclass(frozen=True, kw_only=True)
class MembraneReport(Report[PotentialMap]):
    """`field` and `allow_curved` replace those that the study was set up with."""

    field: Any = None
    allow_curved: bool = False
    symmetrize: bool = option(False, STUDY, "switch", "average the two leaflets")
    baseline: PotentialMap | PathLike | None = option(None, STUDY, "file", _BASELINE_HELP, metavar="NPZ")

    def read_baseline(self) -> PotentialMap | None:
        return PotentialMap.load(self.baseline) if isinstance(self.baseline, str | os.PathLike) else self.baseline

    def analyse(self, result: PotentialMap) -> MembraneAnalysis:
        return MembraneAnalysis(result, self.field, self.symmetrize, self.allow_curved)

    def choices(self) -> dict[str, Any]:
        return vars(self) | {"field": None if self.field is None else to_field(self.field), "baseline": None}

    def picture(self, result: PotentialMap) -> bytes:
        study = MembraneAnalysis(result)
        return _draw(study, _panels(study, *mean_and_error(result, study.profiles)))

    def write(self, result: PotentialMap, folder: Path) -> Page:
        study, baseline = self.analyse(result), self.read_baseline()
        values, errors = mean_and_error(result, study.profiles)
        (dipole, voltage), (dipole_error, voltage_error) = mean_and_error(result, study.numbers)
        convergence = study.convergence()
        study.doubts += _doubt_sloping_water(study, values[0, 0], errors[0, 0])

        answers = [Answer(f"Dipole potential: {study.core} minus water", dipole, dipole_error, "V", 3)]
        if not self.symmetrize:
            answers.append(Answer("Voltage: upper side minus lower", 1000 * voltage, 1000 * voltage_error, "mV", 0))
        if study.applied:
            answers.append(Answer("Applied voltage", -1000 * study.applied * study.length, np.nan, "mV", 0))
        columns, panels = _columns(study, values, errors), _panels(study, values, errors)
        if study.pore_radius is not None:
            pore = mean_and_error(result, study.pore_potential)
            columns["pore potential (V)"], columns["pore potential standard error (V)"] = pore
            panels.append(Panel("Along the pore", "Potential (V)", [Curve("", *pore)]))
        if study.pore_radius is not None and study.applied:
            share = study.pore_share(baseline)
            columns["pore share of voltage"], columns["pore share standard error"] = share
            title = "Voltage dropped along the pore" if baseline else "The same, with the pore's own potential in it"
            panels.append(Panel(title, "Share of the applied voltage", [Curve("", *share)]))
            if baseline is None:
                fact = "the share of the voltage that drops along the pore needs the pore's own potential taken out"
                study.doubts.append(Message("{}; give a run without the field as {baseline}", fact))
            else:
                middle, error = (100 * float(np.interp(0, study.heights, line)) for line in share)
                answers.append(Answer("Share dropped at the pore's middle", middle, error, "%", 0))
        elif baseline is not None:
            raise refusal("{baseline} needs {field} and a pore")
        write_table(folder / "profiles.csv", columns)

        verdict = reporting.verdict_of(convergence, result.num_samples)
        bands = "" if convergence is None else f" Bands span {reporting.describe_bands(verdict)}."
        origin = "midway between the monolayers' tails" if study.are_monolayers else "the bilayer's centre"
        caption = (
            f"Electrostatics across the membrane. {study.axis} is measured from {origin}, and the "
            f"potential from bulk water. The lipids lie in the tinted range.{bands}"
        )
        png = _draw(study, panels)
        page = Page(
            title="Potential across the membrane",
            introduction=_introduce(study),
            numbers=answers,
            verdict=verdict,
            warnings=result.warnings,
            pictures=[Picture(png, caption)],
            tables=[_table(study, values, errors, verdict.is_rough)],
            found=study.state.facts_about(result),
            methods=describe_profiles(study) + reporting.describe_errors(convergence),
            files={
                "profiles.png": "the figure above",
                "profiles.csv": "every curve, with its standard error",
                "membrane.npz": "all that was sampled; PotentialMap.load(...).report(folder) makes this report again",
            },
        )
        return reporting.write_files(folder, page, {"profiles.png": png}, study.doubts)


def _doubt_sloping_water(study: MembraneAnalysis, potential: Array, errors: Array) -> list[str]:
    baths = [bath.planes for bath in (study.baths.lower, study.baths.upper)]
    rise = max(np.ptp(potential[planes]) for planes in baths)
    if study.applied or not rise > 0.1 + 5 * errors[np.concatenate(baths)].max():
        return []
    return [
        f"the potential changes by {rise:.2f} V within the water, as when it is thin or the run had no Ewald sum: "
        "quote the profile, since the dipole potential and the voltage depend on which water is averaged"
    ]


def _draw(study: MembraneAnalysis, panels: list[Panel]) -> bytes:
    ranges = study.lipid_ranges() * ANGSTROMS_PER_NM
    return draw_profiles(study.heights * ANGSTROMS_PER_NM, f"{study.axis} (Å)", panels, ranges.tolist())


def _columns(study: MembraneAnalysis, values: Array, errors: Array) -> dict[str, Array]:
    columns = {f"{study.axis} (A)": study.heights * ANGSTROMS_PER_NM}
    for row, part in enumerate(["", *study.parts]):
        for place, (quantity, unit) in enumerate(zip(QUANTITIES, _UNITS, strict=True)):
            name = f"{part} {quantity}".lstrip()
            columns[f"{name} ({unit})"] = values[row, place]
            columns[f"{name} standard error ({unit})" if row or place else "standard error (V)"] = errors[row, place]
    return columns


def _panels(study: MembraneAnalysis, values: Array, errors: Array) -> list[Panel]:
    ions = study.state.ions

    def total(place: int, label: str = "") -> list[Curve]:
        return [Curve(label, values[0, place], errors[0, place], INK)]

    def parts(place: int, names: list[str], scale: float = 1.0) -> list[Curve]:
        return [
            Curve(name, values[row, place] * scale, errors[row, place] * scale, PART_COLORS[(row - 1) % 7])
            for row, name in enumerate(study.parts, 1)
            if name in names
        ]

    bulky = [name for name in study.parts if name not in ions]
    panels = [
        Panel("Potential", "Potential (V)", total(0)),
        Panel("Potential by part", "Potential (V)", parts(0, study.parts) + total(0, "total")),
        Panel("Field", f"Field along {study.axis} (V/nm)", total(1)),
        Panel("Charge density", "Charge density (e/nm³)", parts(2, study.parts) + total(2, "total")),
        Panel("Number density", "Atoms per nm³", parts(3, bulky)),
    ]
    if ions:
        return [*panels, Panel("Ions", "Concentration (mol/l)", parts(3, ions, PER_NM3_IN_MOLAR))]
    return [*panels, Panel("Field by part", f"Field along {study.axis} (V/nm)", parts(1, study.parts))]


def _table(study: MembraneAnalysis, values: Array, errors: Array, is_rough: bool) -> Table:
    middle = int(np.abs(study.heights).argmin())

    def at_center(row: int) -> str:
        return with_error(values[row, 0, middle], errors[row, 0, middle], is_rough=is_rough)

    rows = [
        (name, signed(charge, 1), at_center(row))
        for row, (name, charge) in enumerate(zip(study.parts, study.net_charges, strict=True), 1)
    ]
    if study.applied:
        rows.append(("applied field", "", signed(study.ramp[middle], 2)))
    rows.append(("total", signed(study.net_charges.sum(), 1), at_center(0)))
    note = (
        "The parts largely cancel, and move together, so the total's error is smaller than theirs. The verdict is on "
        "the total: ions can take tens of nanoseconds to settle, and until then their errors are too small."
    )
    return Table("Parts", ("Part", "Net charge (e)", "Potential at the centre (V)"), rows, note)


def _introduce(study: MembraneAnalysis) -> str:
    text = f"The mean potential of every charge across the membrane, from {count_samples(study.result)}. "
    if study.are_monolayers:
        text += "There are two monolayers on a slab of water. "
    if (dielectric := study.result.method.dielectric) not in (None, 1):
        text += f"It is divided by the run's relative permittivity, {dielectric:g}. "
    if not study.baths.are_one:
        return text + "There are two compartments of water, and the zero is in the one below the bilayer."
    if study.applied:
        return text + "It includes the applied field, and its zero is in the water below the bilayer."
    if study.is_symmetrized:
        return text + "The two leaflets are averaged."
    return text + (
        "The water above and below is one periodic bath, and no field was applied, so the voltage between the sides "
        "should be 0 within its error."
    )


def describe_profiles(study: MembraneAnalysis) -> str:
    result, radius = study.result, study.pore_radius
    smearing = angstroms(result.method.smearing or 0)
    followed = "the pore's atoms" if radius else "the lipids"
    bulk = angstroms(study.length * len({*study.baths.lower.planes, *study.baths.upper.planes}) / len(study.heights))
    text = (
        f"The electrostatic potential was computed with {SOFTWARE} from {count_samples(result)} by Ewald summation "
        f"with conducting boundary conditions, and averaged over {len(study.heights)} planes normal to {study.axis}. "
        f"{study.state.describe_sources()}"
        f"Each particle was spread as a Gaussian with a standard deviation of {smearing}. "
        f"Every sample was centred on the centroid of {followed} and scaled to the mean box height of "
        f"{angstroms(study.length)}. The potential is measured from bulk water, of which {bulk} was averaged. The "
        "potential of a charged part leaves out that of its neutralising background, a parabola about the bilayer's "
        f"centre. The profiles were {'' if study.is_symmetrized else 'not '}symmetrised. "
    )
    if result.method.dielectric not in (None, 1):
        text += f"The charges' potential was divided by the run's relative permittivity, {result.method.dielectric:g}. "
    if study.applied:
        text += f"The linear potential of the applied field, {100 * study.applied:.4g} mV/Å, was added. "
    if radius:
        text += f"The pore's potential is the mean inside a cylinder of radius {angstroms(radius)}. "
    return text
