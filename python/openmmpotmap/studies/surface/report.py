"""The surface study's page and files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap.analysis.convergence import Convergence
from openmmpotmap.analysis.solvent import WATER_DIELECTRIC
from openmmpotmap.analysis.surfaces import PROBE_RADIUS
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.pdb import write_pdb
from openmmpotmap.formats.pqr import write_pqr
from openmmpotmap.molecules.preparation.account import PROTONATION
from openmmpotmap.options import option
from openmmpotmap.pictures.figures import Panel, draw_profiles
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict, with_error
from openmmpotmap.pictures.plots import check_limit
from openmmpotmap.pictures.surface import ColoredSurface, draw_residues, draw_surface, turnable_surface
from openmmpotmap.pictures.viewers import viewer_scripts
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import reporting
from openmmpotmap.studies.reporting import SOFTWARE, STUDY, Report, angstroms, count_samples
from openmmpotmap.studies.surface.analysis import (
    FEWEST_ARRANGEMENTS,
    NAMES,
    PATCH_LEVEL,
    POISSON,
    SCREENED,
    WATER,
    WIDTH,
    SurfaceAnalysis,
)
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity

# In kT/e, to suit each potential's amplitude and noise.
_TARGET_ERRORS = {POISSON: 0.3, WATER: 0.5, SCREENED: 0.2}


@dataclass(frozen=True, kw_only=True)
class SurfaceReport(Report[PotentialMap]):
    """`method`, `salt` and `temperature` replace those that the study was set up with."""

    method: str | None = None
    salt: float | None = None
    temperature: Any = None
    limit: float | None = option(
        None, STUDY, "real", "colours run from -KT to KT kT/e (default: to suit the values)", metavar="KT"
    )

    def __post_init__(self) -> None:
        if self.limit is not None:
            check_limit(self.limit)

    def picture(self, result: PotentialMap) -> bytes:
        return draw_surface(SurfaceAnalysis(result).colored())

    def write(self, result: PotentialMap, folder: Path) -> Page:
        study = SurfaceAnalysis(result, self.method, self.salt, self.temperature)
        surface, convergence = study.colored(self.limit), _judge(study)
        verdict = reporting.verdict_of(convergence, result.num_samples)
        pictures = _draw(study, surface, verdict)
        files = _write_data(study, folder)
        methods = _methods(study, convergence)
        if study.kind == POISSON and study.has_enough_water:
            water = SurfaceAnalysis(result, WATER, self.salt, self.temperature)
            pictures += _draw_water(water)
            files |= _write_water(water, folder)
            methods += f" For the water-weighted potential: {_describe_potential(water)}"
        # Ions are slower than water, so a run too short for the one says nothing of the other.
        if study.state.ions and study.has_enough_water:
            pictures.append(_draw_ions(study))
            files |= _write_ions(study, folder)

        numbers = _answers(study)
        scripts = viewer_scripts("structure.pdb", "potential.dx", surface.limit, "kT/e")
        page = Page(
            title="Surface potential",
            introduction=_introduce(study),
            numbers=[answer for answer in numbers.values() if not np.isnan(answer.value)],
            key_numbers={key: numbers[key].value for key in ("net_charge", "mean", "positive_area", "negative_area")},
            verdict=verdict,
            warnings=result.warnings,
            turnable=turnable_surface(surface),
            pictures=pictures,
            tables=[_table(study, verdict)],
            found=study.state.facts_about(result),
            methods=methods,
            files={
                "surface.png": "the figure above",
                **files,
                ", ".join(scripts): "run one here with PyMOL, VMD or ChimeraX to colour the surface",
                "surface.npz": "all that was sampled; PotentialMap.load(...).report(folder) makes this report again",
            },
        )
        return reporting.write_files(folder, page, {"surface.png": pictures[0].png, **scripts}, study.doubts())


def _judge(study: SurfaceAnalysis) -> Convergence | None:
    is_judged = study.residues.is_exposed[study.residues.areas > 0]
    convergence = reporting.convergence_of(
        study.shown,
        "the least certain exposed residue",
        _TARGET_ERRORS[study.kind],
        of=lambda item: study.exposed_means(item)[is_judged],
        units="kT/e",
        temperature=study.temperature,
    )
    return convergence and study.allowing_for_solves(convergence)


def _draw(study: SurfaceAnalysis, surface: ColoredSurface, verdict: Verdict) -> list[Picture]:
    values, name = study.residues, NAMES[study.kind]
    bars = "" if np.isnan(values.mean_error) else f" Lines span {reporting.describe_bands(verdict)}."
    exposed = np.where(values.is_exposed, np.array([values.potentials, values.errors]), np.nan)
    return [
        Picture(
            draw_surface(surface),
            f"The {name} potential on the molecular surface, from −{surface.limit:g} kT/e (red) to "
            f"+{surface.limit:g} kT/e (blue). It is read {angstroms(PROBE_RADIUS)} outside the surface.",
        ),
        Picture(
            draw_residues(study.labels, exposed[0], exposed[1], "kT/e"),
            f"The mean {name} potential on the solvent-accessible surface of each exposed residue.{bars}",
        ),
    ]


def _draw_water(water: SurfaceAnalysis) -> list[Picture]:
    """The second part of a report, with a verdict of its own."""
    verdict = reporting.verdict_of(_judge(water), water.result.num_samples)
    surface, residues = _draw(water, water.colored(), verdict)
    return [
        Picture(surface.png, " ".join([surface.caption, _define_water(water), *water.doubts()])),
        Picture(residues.png, f"{residues.caption} {verdict}"),
    ]


def _draw_ions(study: SurfaceAnalysis) -> Picture:
    distances, curves = study.ion_profiles()
    panel = Panel("Ions around the molecule", "Concentration (mol/l)", curves)
    png = draw_profiles(distances * ANGSTROMS_PER_NM, "Distance from the nearest atom (Å)", [panel])
    return Picture(png, "The concentration of ions around the molecule. Bands span two standard errors each way.")


def _write_residues(study: SurfaceAnalysis, path: Path) -> None:
    values = study.residues
    columns = {
        **reporting.residue_columns(study.atoms.residues),
        "potential (kT/e)": values.potentials,
        "standard error (kT/e)": values.errors,
        "accessible area (A^2)": values.areas * ANGSTROMS_PER_NM**2,
        "charge (e)": study.residue_charges,
    }
    write_table(path, columns)


def _write_data(study: SurfaceAnalysis, folder: Path) -> dict[str, str]:
    study.shown.save(folder / "potential.dx", "kT/e", study.temperature)
    remark = "THE B FACTOR IS THE RESIDUE'S SURFACE POTENTIAL IN KT/E; 0 IF IT IS BURIED"
    write_pdb(folder / "structure.pdb", study.atoms, study.positions, study.residues.potentials, remark)
    _write_residues(study, folder / "residues.csv")
    files = {
        "potential.dx": f"the potential shown, in kT/e at {study.temperature:g} K",
        "structure.pdb": "the molecule, whole and in the map's frame, with each residue's potential as its B factor",
        "residues.csv": "the table of residues, in the order of the sequence",
    }
    if study.state.charges is not None:
        write_pqr(folder / "structure.pqr", study.atoms, study.positions, np.array(study.state.charges))
        files["structure.pqr"] = "the same molecule with the charges and radii that were used"
    return files


def _write_water(water: SurfaceAnalysis, folder: Path) -> dict[str, str]:
    water.shown.save(folder / "water-potential.dx", "kT/e", water.temperature)
    _write_residues(water, folder / "water-residues.csv")
    return {"water-potential.dx, water-residues.csv": "the water-weighted potential, and its table"}


def _write_ions(study: SurfaceAnalysis, folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    for name in study.state.ions:
        file = f"density-{re.sub(r'[^A-Za-z0-9+-]', '_', name)[:40]}.dx"
        file = file if file not in files else f"{file[:-3]}-{len(files)}.dx"
        study.result.of_group(name, Quantity.NUMBER_DENSITY).save(folder / file, "M")
        files[file] = f"the concentration of {name}, in mol/l"
    return files


def _introduce(study: SurfaceAnalysis) -> str:
    samples = count_samples(study.result)
    if study.kind == SCREENED:
        return (
            f"This is the screened potential: the molecule's own charges in a uniform solution of {_salt(study)}, "
            f"without a dielectric boundary, from {samples}. It is shown because {study.why_screened}."
        )
    if study.kind == WATER:
        is_asked = (
            study.arrangements < FEWEST_ARRANGEMENTS or study.state.method == WATER or study.result.method.equation
        )
        why = "it was asked for" if is_asked else "the run is long enough"
        return (
            f"This is the water-weighted potential, from {samples}. {_define_water(study)} It is shown because {why}."
        )
    text = (
        f"This is the molecule's potential in water with {_salt(study)}, by the {study.result.method.equation} "
        f"Poisson–Boltzmann equation, from {samples}."
    )
    if study.has_enough_water:
        return f"{text} The potential that the simulation's own water feels follows it."
    if study.bulk is not None:
        return (
            f"{text} A longer run adds the potential that its own water feels: that takes {FEWEST_ARRANGEMENTS} "
            f"independent arrangements of the water, and this one has about {study.arrangements}."
        )
    return text


def _define_water(study: SurfaceAnalysis) -> str:
    return (
        "It is that of every charge in the simulation, water and ions included, as the water around the molecule "
        f"feels it. The samples hold about {study.arrangements:,} independent arrangements of the water."
    )


def _salt(study: SurfaceAnalysis) -> str:
    return f"{study.salt * 1000:g} mM salt" if study.salt else "no salt"


def _answers(study: SurfaceAnalysis) -> dict[str, Answer]:
    values, charge = study.residues, study.net_charge
    candidates = np.where(values.is_exposed, values.potentials, np.nan)
    answers = {"mean": Answer("Mean over the surface", values.mean, values.mean_error, "kT/e")}
    for words, index in ("Lowest", np.nanargmin(candidates)), ("Highest", np.nanargmax(candidates)):
        title = f"{words}: {study.labels[index]}"
        answers[words] = Answer(title, values.potentials[index], values.errors[index], "kT/e")
    answers["net_charge"] = Answer("Net charge", charge, np.nan, "e", 0 if round(charge, 2).is_integer() else 2)
    areas, errors = np.array(study.charged_areas()) * ANGSTROMS_PER_NM**2
    for side, (key, words) in enumerate([("positive_area", "above +"), ("negative_area", "below −")]):
        title = f"Area {words}{PATCH_LEVEL} kT/e"
        answers[key] = Answer(title, areas[side], errors[side], "Å²", decimals=0, is_signed=False)
    return answers


def _table(study: SurfaceAnalysis, verdict: Verdict) -> Table:
    values = study.residues
    rows = [
        (
            study.labels[i],
            with_error(values.potentials[i], values.errors[i], is_rough=verdict.is_rough),
            f"{values.areas[i] * 100:.0f}",
        )
        for i in np.argsort(values.potentials)
        if values.areas[i] > 0
    ]
    note = f"From the most negative to the most positive, without the buried ones. {reporting.describe_column(verdict)}"
    return Table("Residues", ("Residue", "Potential (kT/e)", "Accessible area (Å²)"), rows, note)


def _describe_potential(study: SurfaceAnalysis) -> str:
    method = study.result.method
    if study.kind == POISSON:
        filled = " In each sample, points inside the molecule took the potential of the nearest solvent."
        filled *= "setInteriorFilled" in study.result.settings
        return (
            f"The {method.equation} Poisson–Boltzmann equation was solved by multigrid for {_salt(study)}, with "
            f"relative permittivities of {method.solute_dielectric:g} inside the solvent-excluded surface and "
            f"{method.solvent_dielectric:g} outside. The probe's radius was {angstroms(method.probe_radius or 0)}, "
            f"and that of the ions {angstroms(method.ion_radius or 0)}. The atoms had "
            f"{_name_radii(study)}.{filled}"
        )
    text = f"Each atom was spread as a Gaussian with a standard deviation of {angstroms(method.smearing or 0)}. "
    if study.kind == SCREENED:
        length = f" (Debye length {angstroms(study.screening_length)})" if study.salt else ""
        return (
            f"{text}Only the molecule's atoms were counted, in a uniform medium with a relative permittivity of "
            f"{WATER_DIELECTRIC:g} and {_salt(study)}{length}."
        )
    ewald = " by Ewald summation" if method.boundary == "Periodic" else ""
    return (
        f"{text}All atoms were counted{ewald}, without a cutoff. The mean potential was weighted by the mean density "
        f"of water oxygens within a Gaussian window with a standard deviation of {angstroms(WIDTH)}, and measured "
        "from its value in bulk water."
    )


def _name_radii(study: SurfaceAnalysis) -> str:
    if study.atoms.has_guessed_radii:
        return "the radii of Bondi"
    is_completed = PROTONATION in study.state.found and "radii" not in study.state.options
    return "Amber's radii, as in PDB2PQR" if is_completed else "the radii of the input"


def _methods(study: SurfaceAnalysis, convergence: Convergence | None) -> str:
    result = study.result
    samples = count_samples(result)
    if result.num_samples > 1:
        samples += f", each superposed on the reference structure by {study.state.fitted}"
    text = (
        f"The electrostatic potential was computed with {SOFTWARE} from {samples}, on a grid of "
        f"{' × '.join(map(str, result.shape))} points {angstroms(result.spacing[0])} apart. "
    )
    if PROTONATION in (found := study.state.found):
        text += f"Missing atoms were added, and the protonation was {found[PROTONATION]}. "
    text += study.state.describe_sources()
    text += (
        f"{_describe_potential(study)} Values are in kT/e at {study.temperature:g} K. A residue's value is the mean "
        f"over its solvent-accessible surface, for a probe radius of {angstroms(PROBE_RADIUS)}."
    )
    return text if result.num_samples == 1 else f"{text} {reporting.describe_errors(convergence)}"
