"""The surface study's page and files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap.analysis.surfaces import PROBE_RADIUS
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.pdb import write_pdb
from openmmpotmap.formats.pqr import write_pqr
from openmmpotmap.messages import refusal
from openmmpotmap.options import option
from openmmpotmap.pictures.figures import Panel, draw_profiles
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict, with_error
from openmmpotmap.pictures.plots import check_limit
from openmmpotmap.pictures.surface import ColoredSurface, draw_residues, draw_surface, turnable_surface
from openmmpotmap.pictures.viewers import viewer_scripts
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import reporting
from openmmpotmap.studies.reporting import STUDY, Report, angstroms
from openmmpotmap.studies.surface.analysis import (
    NAMES,
    PATCH_LEVEL,
    POISSON,
    WATER,
    SurfaceAnalysis,
    to_molar,
)
from openmmpotmap.studies.surface.interface import Interface
from openmmpotmap.studies.surface.patches import SurfacePatches
from openmmpotmap.studies.surface.wording import define_water, describe_methods, describe_potential, introduce
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity, to_kelvins

_KEYS_LEFT_OUT = ("Lowest", "Highest")  # Of the summary's top level.


@dataclass(frozen=True, kw_only=True)
class SurfaceReport(Report[PotentialMap]):
    """`method`, `salt` and `temperature` replace those that the study was set up with."""

    method: str | None = None
    salt: float | None = None
    temperature: Any = None
    # fmt: off
    limit: float | None = option(
        None, STUDY, "real", "colours run from -KT to KT kT/e (default: to suit the values)", metavar="KT")
    patch_level: float = option(
        PATCH_LEVEL, STUDY, "real", "a patch lies beyond -KT or KT kT/e (default: 2)", metavar="KT")
    cavities: bool = option(False, STUDY, "switch", "count the walls of closed cavities as surface")
    pictures: bool = option(True, STUDY, "off", "write only the tables and the result", flag="--no-pictures")
    # fmt: on

    def __post_init__(self) -> None:
        if self.limit is not None:
            check_limit(self.limit)
        if not 0 < self.patch_level < np.inf:
            raise refusal("{patch_level} must be above 0, not {:g} kT/e", self.patch_level)

    def analyse(self, result: PotentialMap) -> SurfaceAnalysis:
        return SurfaceAnalysis(result, self.method, self.salt, self.temperature, self.cavities)

    def choices(self) -> dict[str, Any]:
        salt = None if self.salt is None else to_molar(self.salt)
        temperature = None if self.temperature is None else to_kelvins(self.temperature)
        return vars(self) | {"salt": salt, "temperature": temperature, "limit": None, "pictures": None}

    def picture(self, result: PotentialMap) -> bytes:
        return draw_surface(SurfaceAnalysis(result).colored())

    def write(self, result: PotentialMap, folder: Path) -> Page:
        study = self.analyse(result)
        verdict = reporting.verdict_of(study.convergence, result.num_samples)
        patches = SurfacePatches(study, self.patch_level)
        interface = Interface(study, study.state.partners) if study.state.partners else None
        numbers = _answers(study) | patches.answers() | (interface.answers() if interface else {})
        keyed = {key: answer for key, answer in numbers.items() if key not in _KEYS_LEFT_OUT}
        files = _write_tables(study, folder) | patches.write(folder)
        methods = [describe_methods(study), patches.describe(), interface.describe() if interface else None]
        methods.append(reporting.describe_errors(study.convergence) if result.num_samples > 1 else None)
        water = None
        if study.kind == POISSON and study.has_enough_water:
            water = replace(self, method=WATER).analyse(result)
            _write_residues(water, folder / "water-residues.csv")
            files["water-residues.csv"] = "the table of residues for the water-weighted potential"
            methods.append(f"For the water-weighted potential: {describe_potential(water)}")

        page = Page(
            title="Surface potential",
            introduction=introduce(study),
            numbers=[answer for answer in numbers.values() if not np.isnan(answer.value)],
            key_numbers=reporting.key_numbers(keyed) | {"patches": patches.records()},
            verdict=verdict,
            warnings=result.warnings,
            tables=[patches.table(verdict)] * bool(patches.num_shown) + [_table(study, verdict)],
            found=study.state.facts_about(result),
            methods=" ".join(filter(None, methods)),
            files=files
            | {"surface.npz": "all that was sampled; PotentialMap.load(...).report(folder) makes this report again"},
        )
        if not self.pictures:
            return reporting.conclude(page, study.doubts())

        surface = study.colored(self.limit)
        main, bars = _draw(study, surface, verdict)
        figures = {"surface.png": main}
        figures |= {"interface.png": interface.picture()} if interface else {}
        figures |= {"patches.png": patches.picture(surface)} if patches.num_shown else {}
        pictures = [*figures.values(), bars, *(_draw_water(water) if water else [])]
        files = {", ".join(figures): "the figures of the surface"} | _write_maps(study, water, folder)
        # Ions are slower than water, so a run too short for the one says nothing of the other.
        if study.state.ions and study.has_enough_water:
            pictures.append(_draw_ions(study))
            files |= _write_ions(study, folder)
        scripts = viewer_scripts("structure.pdb", "potential.dx", surface.limit, "kT/e")
        files[", ".join(scripts)] = "run one here with PyMOL, VMD or ChimeraX to colour the surface"
        page = replace(page, turnable=turnable_surface(surface), pictures=pictures, files={**files, **page.files})
        images = {name: picture.png for name, picture in figures.items()}
        return reporting.write_files(folder, page, images | scripts, study.doubts())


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
            draw_residues(study.labels, exposed[0], exposed[1], "Potential (kT/e)"),
            f"The mean {name} potential on the solvent-accessible surface of each exposed residue.{bars}",
        ),
    ]


def _draw_water(water: SurfaceAnalysis) -> list[Picture]:
    """The second part of a report, with a verdict of its own."""
    verdict = reporting.verdict_of(water.convergence, water.result.num_samples)
    surface, residues = _draw(water, water.colored(), verdict)
    return [
        Picture(surface.png, " ".join([surface.caption, define_water(water), *water.doubts()])),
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


def _write_tables(study: SurfaceAnalysis, folder: Path) -> dict[str, str]:
    _write_residues(study, folder / "residues.csv")
    files = {"residues.csv": "the table of residues, in the order of the sequence"}
    if study.state.charges is not None:
        write_pqr(folder / "structure.pqr", study.atoms, study.positions, np.array(study.state.charges))
        files["structure.pqr"] = "the molecule with the charges and radii that were used"
    return files


def _write_maps(study: SurfaceAnalysis, water: SurfaceAnalysis | None, folder: Path) -> dict[str, str]:
    """What a viewer needs."""
    study.shown.save(folder / "potential.dx", "kT/e", study.temperature)
    remark = "THE B FACTOR IS THE RESIDUE'S SURFACE POTENTIAL IN KT/E; 0 IF IT IS BURIED"
    write_pdb(folder / "structure.pdb", study.atoms, study.positions, study.residues.potentials, remark)
    files = {
        "potential.dx": f"the potential shown, in kT/e at {study.temperature:g} K",
        "structure.pdb": "the molecule, whole and in the map's frame, with each residue's potential as its B factor",
    }
    if water is not None:
        water.shown.save(folder / "water-potential.dx", "kT/e", water.temperature)
        files["water-potential.dx"] = "the water-weighted potential"
    return files


def _write_ions(study: SurfaceAnalysis, folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    for name in study.state.ions:
        file = f"density-{re.sub(r'[^A-Za-z0-9+-]', '_', name)[:40]}.dx"
        file = file if file not in files else f"{file[:-3]}-{len(files)}.dx"
        study.result.of_group(name, Quantity.NUMBER_DENSITY).save(folder / file, "M")
        files[file] = f"the concentration of {name}, in mol/l"
    return files


def _answers(study: SurfaceAnalysis) -> dict[str, Answer]:
    values, charge = study.residues, study.net_charge
    candidates = np.where(values.is_exposed, values.potentials, np.nan)
    answers = {"mean": Answer("Mean over the surface", values.mean, values.mean_error, "kT/e")}
    for words, index in ("Lowest", np.nanargmin(candidates)), ("Highest", np.nanargmax(candidates)):
        title = f"{words}: {study.labels[index]}"
        answers[words] = Answer(title, values.potentials[index], values.errors[index], "kT/e")
    answers["net_charge"] = Answer("Net charge", charge, np.nan, "e", 0 if round(charge, 2).is_integer() else 2)
    return answers


def whole_numbers(study: SurfaceAnalysis, patch_level: float) -> dict[str, Answer]:
    """Those of a report that belong to no one residue, by their keys in the summary."""
    numbers = _answers(study) | SurfacePatches(study, patch_level).answers()
    numbers |= Interface(study, study.state.partners).answers() if study.state.partners else {}
    return {key: answer for key, answer in numbers.items() if key not in _KEYS_LEFT_OUT}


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
