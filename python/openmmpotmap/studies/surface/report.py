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
from openmmpotmap.options import option
from openmmpotmap.pictures.figures import Panel, draw_profiles
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, with_error
from openmmpotmap.pictures.plots import check_limit
from openmmpotmap.pictures.surface import draw_residues, draw_surface, turnable_surface
from openmmpotmap.pictures.viewers import viewer_scripts
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import reporting
from openmmpotmap.studies.reporting import BANDS, SOFTWARE, STUDY, Report, angstroms, count_samples
from openmmpotmap.studies.surface.analysis import FEWEST_ARRANGEMENTS, WIDTH, SurfaceAnalysis
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity

# In kT/e. The screened potential has a smaller amplitude.
_TARGET_ERROR, _SCREENED_TARGET_ERROR = 0.5, 0.2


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
        surface, values = study.colored(self.limit), study.residues
        is_judged = values.is_exposed[values.areas > 0]
        convergence = reporting.convergence_of(
            study.shown,
            "the least certain exposed residue",
            _SCREENED_TARGET_ERROR if study.why_screened else _TARGET_ERROR,
            of=lambda item: study.exposed_means(item)[is_judged],
            units="kT/e",
            temperature=study.temperature,
        )
        kind = "screened" if study.why_screened else "water-weighted"

        caption = (
            f"The {kind} electrostatic potential on the molecular surface, from −{surface.limit:g} kT/e (red) to "
            f"+{surface.limit:g} kT/e (blue). It is read {angstroms(PROBE_RADIUS)} outside the surface."
        )
        bars = "" if convergence is None else f" Lines span {BANDS}."
        exposed = np.where(values.is_exposed, np.array([values.potentials, values.errors]), np.nan)
        by_residue = f"The mean potential on the solvent-accessible surface of each exposed residue.{bars}"
        pictures = [Picture(draw_surface(surface), caption)]
        pictures.append(Picture(draw_residues(study.labels, exposed[0], exposed[1], "kT/e"), by_residue))
        # Ions are slower than water, so a run too short for the one says nothing of the other.
        has_ions = bool(study.state.ions) and not study.why_screened
        if has_ions:
            distances, curves = study.ion_profiles()
            panel = Panel("Ions around the molecule", "Concentration (mol/l)", curves)
            png = draw_profiles(distances * ANGSTROMS_PER_NM, "Distance from the nearest atom (Å)", [panel])
            pictures.append(Picture(png, f"The concentration of ions around the molecule. Bands span {BANDS}."))

        scripts = viewer_scripts("structure.pdb", "potential.dx", surface.limit, "kT/e")
        page = Page(
            title="Surface potential",
            introduction=_introduce(study),
            numbers=_answers(study),
            verdict=reporting.verdict_of(convergence, result.num_samples),
            warnings=result.warnings,
            turnable=turnable_surface(surface),
            pictures=pictures,
            tables=[_table(study)],
            found=study.state.facts_about(result),
            methods=_methods(study, convergence),
            files={
                "surface.png": "the figure above",
                **_write_data(study, folder, has_ions),
                ", ".join(scripts): "run one here with PyMOL, VMD or ChimeraX to colour the surface",
                "surface.npz": "all that was sampled; PotentialMap.load(...).report(folder) makes this report again",
            },
        )
        return reporting.write_files(folder, page, {"surface.png": pictures[0].png, **scripts}, study.doubts())


def _write_data(study: SurfaceAnalysis, folder: Path, has_ions: bool) -> dict[str, str]:
    values = study.residues
    study.shown.save(folder / "potential.dx", "kT/e", study.temperature)
    remark = "THE B FACTOR IS THE RESIDUE'S SURFACE POTENTIAL IN KT/E; 0 IF IT IS BURIED"
    write_pdb(folder / "structure.pdb", study.atoms, study.positions, values.potentials, remark)
    columns = {
        **reporting.residue_columns(study.atoms.residues),
        "potential (kT/e)": values.potentials,
        "standard error (kT/e)": values.errors,
        "accessible area (A^2)": values.areas * ANGSTROMS_PER_NM**2,
    }
    write_table(folder / "residues.csv", columns)
    files = {
        "potential.dx": f"the potential shown, in kT/e at {study.temperature:g} K",
        "structure.pdb": "the molecule, whole and in the map's frame, with each residue's potential as its B factor",
        "residues.csv": "the table of residues, in the order of the sequence",
    }
    for name in study.state.ions if has_ions else ():
        file = f"density-{re.sub(r'[^A-Za-z0-9+-]', '_', name)[:40]}.dx"
        file = file if file not in files else f"{file[:-3]}-{len(files)}.dx"
        study.result.of_group(name, Quantity.NUMBER_DENSITY).save(folder / file, "M")
        files[file] = f"the concentration of {name}, in mol/l"
    return files


def _introduce(study: SurfaceAnalysis) -> str:
    if study.why_screened:
        return (
            f"This is the screened potential: the molecule's own charges in a uniform solution of {_salt(study)}, "
            f"from {count_samples(study.result)}. It is shown because {study.why_screened}. Its pattern is close to a "
            "Poisson–Boltzmann solver's, at about half the amplitude. In a deep pocket it can be ten times too weak."
        )
    is_asked = study.arrangements < FEWEST_ARRANGEMENTS or study.state.method == "water"
    why = "it was asked for" if is_asked else "the run is long enough"
    return (
        "This is the water-weighted potential: that of every charge in the simulation, water and ions included, as the "
        f"water around the molecule feels it, from {count_samples(study.result)}. It is shown because {why}. The "
        f"samples hold about {study.arrangements:,} independent arrangements of the water."
    )


def _salt(study: SurfaceAnalysis) -> str:
    return f"{study.salt * 1000:g} mM salt" if study.salt else "no salt"


def _answers(study: SurfaceAnalysis) -> list[Answer]:
    values = study.residues
    candidates = np.where(values.is_exposed, values.potentials, np.nan)
    answers = [Answer("Mean over the surface", values.mean, values.mean_error, "kT/e")]
    for words, index in ("Lowest", np.nanargmin(candidates)), ("Highest", np.nanargmax(candidates)):
        title = f"{words}: {study.labels[index]}"
        answers.append(Answer(title, values.potentials[index], values.errors[index], "kT/e"))
    return answers


def _table(study: SurfaceAnalysis) -> Table:
    values = study.residues
    rows = [
        (study.labels[i], with_error(values.potentials[i], values.errors[i]), f"{values.areas[i] * 100:.0f}")
        for i in np.argsort(values.potentials)
        if values.areas[i] > 0
    ]
    note = "From the most negative to the most positive, with standard errors. Buried residues are left out."
    return Table("Residues", ("Residue", "Potential (kT/e)", "Accessible area (Å²)"), rows, note)


def _methods(study: SurfaceAnalysis, convergence: Convergence | None) -> str:
    result = study.result
    samples = count_samples(result)
    if result.num_samples > 1:
        samples += f", each superposed on the reference structure by {study.state.fitted}"
    text = (
        f"The electrostatic potential was computed with {SOFTWARE} from {samples}, on a grid of "
        f"{' × '.join(map(str, result.shape))} points {angstroms(result.spacing[0])} apart. Each atom was "
        f"spread as a Gaussian with a standard deviation of {angstroms(result.method.smearing or 0)}. "
    )
    if "Charges" in study.state.found:
        text += f"The charges were those of {study.state.found['Charges']}. "
    if study.why_screened:
        length = f" (Debye length {angstroms(study.screening_length)})" if study.salt else ""
        text += (
            "Only the molecule's atoms were counted, in a uniform medium with a relative permittivity of "
            f"{WATER_DIELECTRIC:g} and {_salt(study)}{length}. "
        )
    else:
        ewald = " by Ewald summation" if result.method.boundary == "Periodic" else ""
        text += (
            f"All atoms were counted{ewald}, without a cutoff. The mean potential was weighted by the mean density "
            f"of water oxygens within a Gaussian window with a standard deviation of {angstroms(WIDTH)}, and measured "
            "from its value in bulk water. "
        )
    text += (
        f"Values are in kT/e at {study.temperature:g} K. A residue's value is the mean over its solvent-accessible "
        f"surface, for a probe radius of {angstroms(PROBE_RADIUS)}."
    )
    return text if result.num_samples == 1 else f"{text} {reporting.describe_errors(convergence)}"
