"""The page and files for the difference of two surfaces."""

from pathlib import Path
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.formats.csv import write_table
from openmmpotmap.formats.pdb import write_pdb
from openmmpotmap.grid import lattice_planes
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.preparation.account import listed
from openmmpotmap.molecules.sequences import is_mutated
from openmmpotmap.pictures.page import Answer, Page, Picture, Table, Verdict, signed, with_error
from openmmpotmap.pictures.surface import draw_comparison, draw_residues, turnable_surface
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies import comparing, reporting
from openmmpotmap.studies.comparing import Comparison, Side, Test
from openmmpotmap.studies.reporting import angstroms
from openmmpotmap.studies.surface.analysis import NAMES, POISSON, SCREENED, WATER, SurfaceAnalysis
from openmmpotmap.studies.surface.matching import LEAST_AREA, SurfacePair
from openmmpotmap.studies.surface.report import SurfaceReport, whole_numbers
from openmmpotmap.studies.surface.wording import describe_methods, name_radii, name_salt
from openmmpotmap.units import ANGSTROMS_PER_NM

_RESOLUTION = 0.1  # kT/e. Turning a molecule on its grid changes all but a few residues by less.
_POOR_FIT = 0.3  # nm
_MOST_MARKED = 4  # Mutations that a figure names.
_SOLVER = {
    "equation": "the equation",
    "solute_dielectric": "the solute's permittivity",
    "solvent_dielectric": "the solvent's permittivity",
    "probe_radius": "the probe's radius in nm",
    "ion_radius": "the ions' radius in nm",
}


class SurfaceComparison(Comparison[PotentialMap, SurfaceReport]):
    options = "method", "limit", "patch_level", "cavities"

    def __init__(self, a: Side[PotentialMap, SurfaceReport], b: Side[PotentialMap, SurfaceReport]) -> None:
        super().__init__(a, b)
        self._studies = first, second = a.report.analyse(a.result), b.report.analyse(b.result)
        self._check_methods(first, second)
        self._pair = SurfacePair(first, second)
        is_exposed, self._areas, self._means = self._pair.by_residue()
        self._rows = np.flatnonzero(is_exposed)
        self._difference = self._means[1].minus(self._means[0])
        self._test = Test(self._difference, [first.convergence, second.convergence], _RESOLUTION)

    def _check_methods(self, a: SurfaceAnalysis, b: SurfaceAnalysis) -> None:
        if a.kind != b.kind:
            fact = f"A and B cannot be compared: A shows the {NAMES[a.kind]} potential, and B the {NAMES[b.kind]} one"
            shared = [kind for kind in (WATER, SCREENED) if all(_holds(study, kind) for study in (a, b))]
            if shared:
                raise refusal("{}; give {method} {}, which both hold", fact, " or ".join(shared))
            raise refusal("{}; sample both with the same {method}", fact)
        settings: dict[str, Any] = {"the temperature": [f"{study.temperature:g} K" for study in (a, b)]}
        if a.kind != WATER:
            settings["the salt"] = [f"{study.salt:g} mol/l" for study in (a, b)]
        for name, words in _SOLVER.items() if a.kind == POISSON else ():
            settings[words] = [getattr(study.result.method, name) for study in (a, b)]
        settings["the patches' level"] = [f"{side.report.patch_level:g} kT/e" for side in self.sides]
        settings["whether cavities count"] = ["yes" if study.has_cavities else "no" for study in (a, b)]
        self.check_same(settings)

    def _spread_out(self, values: Any, filler: Any = np.nan) -> Any:
        """From the exposed pairs to all of them."""
        whole = np.full(len(self._pair.pairs), filler, dtype=object if isinstance(filler, str) else None)
        whole[self._rows] = values
        return whole

    def write(self, folder: Path) -> Page:
        (a, b), pairs = self._studies, self._pair.pairs
        verdict = self._test.verdict(comparing.count_found(self._test.marks(), "exposed residue"))
        labels = [b.labels[index] for index in pairs[:, 1]]
        mutated = np.array([is_mutated(a.atoms.residues[i], b.atoms.residues[j]) for i, j in pairs])
        values, errors = map(self._spread_out, (self._difference.values, self._difference.errors))
        self._write_files(folder, values, errors)

        surfaces = self._pair.colored(self.sides[0].report.limit)
        sites = pairs[mutated] if mutated.sum() <= _MOST_MARKED else pairs[:0]
        titles = [*(side.title for side in self.sides), "B − A"]
        main = Picture(
            draw_comparison(surfaces, titles, [sites[:, 0], sites[:, 1], sites[:, 1]]),
            f"The {NAMES[a.kind]} potential of A and of B, and their difference on B's surface, all on one scale. "
            "The upper row faces the largest change, and the lower row is the back."
            + " What is tan has no counterpart in A."
            * bool(np.isnan(surfaces[2].values).any()),
        )
        marks = [
            ("significant", "*", self._spread_out(self._test.marks(), False)),
            ("differs in sequence", "v", mutated),
        ]
        lines = "" if self._difference.blocks is None else f" Lines span {reporting.describe_bands(verdict)}."
        bars = Picture(
            draw_residues(labels, values, errors, "B − A (kT/e)", marks),
            f"The difference on the accessible surface of each residue that is exposed in both.{lines}",
        )
        numbers, whole = self._answers(labels), self._whole_surfaces(verdict)
        at_sites = [
            Answer(f"At {labels[row]}", values[row], errors[row], "kT/e")
            for row in np.flatnonzero(np.isin(pairs[:, 1], sites[:, 1]))
        ]
        significant = [labels[row] for row in self._rows[self._test.marks()]]
        page = Page(
            title="Two surface potentials compared",
            introduction=(
                f"This is B − A for the {NAMES[a.kind]} potential{f' with {name_salt(a)}' * (a.kind != WATER)}. It is "
                "positive where B is the more positive."
            ),
            numbers=[answer for answer in (*numbers.values(), *at_sites) if not np.isnan(answer.value)],
            key_numbers=reporting.key_numbers(whole[0] | numbers)
            | {
                "significant": None if self._test.found is None else significant,
                "mutations": comparing.name_mutations(a.atoms.residues, b.atoms.residues, pairs),
                "rmsd": self._pair.rmsd * ANGSTROMS_PER_NM,
            },
            verdict=verdict,
            warnings=self.warnings([a.doubts(), b.doubts()]),
            turnable=turnable_surface(surfaces[2], "B − A", face_extremes=True),
            pictures=[main, bars],
            tables=[self._table(labels, verdict), whole[1]],
            found=self._facts(),
            methods=self._methods(),
            files={
                "comparison.png, residues.png": "the figures above",
                "residues.csv": "the difference for each residue that both have, under its name in B",
                "difference.dx": "B − A in kT/e on B's grid; 0 beyond A's",
                "structure.pdb": "B, with each residue's difference as its B factor",
            },
        )
        return reporting.write_files(
            folder, page, {"comparison.png": main.png, "residues.png": bars.png}, self._doubts()
        )

    def _write_files(self, folder: Path, values: Array, errors: Array) -> None:
        (a, b), pairs = self._studies, self._pair.pairs
        columns = {
            **reporting.residue_columns([b.atoms.residues[index] for index in pairs[:, 1]]),
            "difference (kT/e)": values,
            "standard error (kT/e)": errors,
            "significant": self._spread_out(self._test.words(), "unknown" if self._test.found is None else "no"),
            "A (kT/e)": self._spread_out(self._means[0].values),
            "B (kT/e)": self._spread_out(self._means[1].values),
            "in A": [a.labels[index] for index in pairs[:, 0]],
        }
        write_table(folder / "residues.csv", columns)
        factors = np.append(values, np.nan)[self._pair.places(1)]
        remark = "THE B FACTOR IS B - A ON THE RESIDUE'S SURFACE IN KT/E; 0 IF IT IS BURIED"
        write_pdb(folder / "structure.pdb", b.atoms, b.positions, factors, remark)

        change, onto_a = np.zeros(b.shown.shape), self._pair.onto_b.inverse()
        for plane, own, points in zip(change, b.shown.values, lattice_planes(b.shown.coordinates()), strict=True):
            is_held = a.shown.grid.holds(points := onto_a(points))
            plane.reshape(-1)[is_held] = own.reshape(-1)[is_held] - a.shown.values_at(points[is_held])
        history = (*b.shown.history, "minus another surface, superposed")
        difference = b.shown._replace(values=change, blocks=None, groups={}, history=history)
        difference.save(folder / "difference.dx", "kT/e", b.temperature)

    def _answers(self, labels: list[str]) -> dict[str, Answer]:
        difference, (a, b) = self._difference, self._studies
        overall = difference.then(lambda at: [np.average(at, weights=self._areas), np.sqrt(np.mean(at**2))])
        answers = {
            "mean": Answer("Mean difference", overall.values[0], overall.errors[0], "kT/e"),
            "rms": Answer("Rms difference by residue", overall.values[1], overall.errors[1], "kT/e", is_signed=False),
        }
        for key, row in ("lowest", difference.values.argmin()), ("highest", difference.values.argmax()):
            title = f"{key.capitalize()}: {labels[self._rows[row]]}"
            answers[key] = Answer(title, difference.values[row], difference.errors[row], "kT/e")
        charge = b.net_charge - a.net_charge
        answers["net_charge"] = Answer(
            "Change in net charge", charge, np.nan, "e", 0 if round(charge, 2).is_integer() else 2
        )
        return answers

    def _whole_surfaces(self, verdict: Verdict) -> tuple[dict[str, Answer], Table]:
        """The differences of the numbers in the two reports, by key, and their table."""
        ours, theirs = (whole_numbers(study, self.sides[0].report.patch_level) for study in self._studies)
        changes, rows = {}, []
        for key in (key for key in ours if key in theirs and not np.isnan(ours[key].value + theirs[key].value)):
            changes[key] = theirs[key].minus(ours[key])
            rows.append(
                [ours[key].title, *(str(item.judged(verdict)) for item in (ours[key], theirs[key], changes[key]))]
            )
        note = "As in the two reports."
        if self._difference.num_samples > 1:
            note += " A run's surface is that of one frame, which these errors do not allow for."
        return changes, Table("Whole surfaces", ("", "A", "B", "B − A"), rows, note)

    def _table(self, labels: list[str], verdict: Verdict) -> Table:
        values, errors, words = self._difference.values, self._difference.errors, self._test.words()
        rows = [
            (
                labels[self._rows[row]],
                *(signed(means.values[row], 1) for means in self._means),
                with_error(values[row], errors[row], is_rough=verdict.is_rough),
                words[row],
            )
            for row in np.argsort(-np.abs(values), kind="stable")
        ]
        header = "Residue", "A (kT/e)", "B (kT/e)", "B − A (kT/e)", "Significant"
        width = len(header) - (self._test.found is None)
        note = f"From the largest difference to the smallest. {reporting.describe_column(verdict)}"
        return Table("Residues", header[:width], [row[:width] for row in rows], note)

    def _facts(self) -> dict[str, str]:
        (a, b), pair = self._studies, self._pair
        facts = self.describe_sides() | comparing.describe_sequences(a.atoms.residues, b.atoms.residues, pair.pairs)
        steps = b.residue_charges[pair.pairs[:, 1]] - a.residue_charges[pair.pairs[:, 0]]
        changed = [(b.labels[j], step) for j, step in zip(pair.pairs[:, 1], steps, strict=True) if abs(step) > 0.5]
        if changed:
            facts["Differences in charge"] = listed([f"{label} ({signed(step, 0)} e)" for label, step in changed])
        return facts | {"Superposed": f"by {pair.fitted}, to {pair.rmsd * ANGSTROMS_PER_NM:.1f} Å RMSD"}

    def _doubts(self) -> list[str]:
        doubts = []
        if self._pair.rmsd > _POOR_FIT:
            fact = f"the molecules have other shapes, {angstroms(self._pair.rmsd)} apart in RMSD"
            doubts.append(f"{fact}, so the differences include that motion; to leave it out, study a rigid part alone")
        ours, theirs = map(name_radii, self._studies)
        if ours != theirs and any(study.atoms.has_guessed_radii for study in self._studies):
            doubts.append(f"A has {ours}, and B {theirs}, which makes a part of the difference")
        return doubts

    def _methods(self) -> str:
        runs = [side.letter for side in self.sides if side.result.num_samples > 1]
        where = "Each structure was read on its own surface."
        if runs:
            where = "Both maps were read on " + (
                "both reference surfaces." if len(runs) == 2 else "the structure's surface."
            )
        return (
            f"{comparing.join_methods(*map(describe_methods, self._studies))} Residues were matched by sequence, and A "
            f"was superposed on B by {self._pair.fitted}. {where} Residues with at least "
            f"{LEAST_AREA * ANGSTROMS_PER_NM**2:g} Å² of accessible surface in both were compared. "
            + self._test.describe("kT/e")
        )


def _holds(study: SurfaceAnalysis, kind: str) -> bool:
    """A run in water keeps what the water-weighted and the screened potential need."""
    return study.kind == kind or (study.has_enough_water if kind == WATER else not study.state.why_screened)
