"""What a study consists of: its options, its input, the set-up of its Force, and its report.

A report must work where the engine does not load. So only the functions that make a Force import one.
"""

from __future__ import annotations

import abc
import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from openmmpotmap._files import without_folders
from openmmpotmap._libraries import blaming_input
from openmmpotmap._types import Array, Indices, Mask, PathLike
from openmmpotmap.analysis.average import unique
from openmmpotmap.inputs.medium import find_dielectric
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import PotentialMapWarning, message_of
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.extras import find_extras, stated_hosts, with_extras
from openmmpotmap.molecules.scale import check_nanometers
from openmmpotmap.options import declarations, option
from openmmpotmap.pictures.page import Page
from openmmpotmap.readers.structure import Conditions
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.studies.comparing import Comparison
from openmmpotmap.studies.folder import PAGE, drafting, keep_result, prepare_folder
from openmmpotmap.studies.reporting import SOFTWARE, STUDY, Report, Reported, State
from openmmpotmap.studies.summary import SUMMARY, facts_of, plain_options, write_summary
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.ranks import ALONE, Share
from openmmpotmap.units import to_nanometers

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.forces.probe_force import FieldProbes
    from openmmpotmap.forces.sampling import SamplingForce
    from openmmpotmap.trajectory.job import Job

Force = TypeVar("Force", bound="SamplingForce")


@dataclass(frozen=True)
class Subject:
    """The system that a study is set up for. Lengths are in nm."""

    atoms: Atoms
    positions: Array | None
    box: Array | None
    source: Input | None = None  # The frames to come, unless a simulation will make them.
    num_frames: int | None = None  # The most that there will ever be, if that is known.
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # As the user gave them, for the record.

    @property
    def is_extra(self) -> Mask:
        """The Drude particles and virtual sites."""
        return find_extras(self.atoms) if self.source is None else self.source.hosts != np.arange(len(self.atoms))

    @functools.cached_property
    def hosts(self) -> Indices:
        """For each particle, the atom that it is a part of."""
        return stated_hosts(self.atoms) if self.source is None else self.source.hosts

    def set_medium(self, force: SamplingForce, dielectric: float | None) -> None:
        """Without one, a job takes that of its input."""
        if dielectric is not None:
            force.setScreening(dielectric)
        elif self.source is None:
            find_dielectric(self.atoms, Conditions())  # It refuses a coarse-grained model.

    def checked_positions(self) -> Array:
        if self.positions is None or self.positions.shape != (len(self.atoms), 3):
            shape = () if self.positions is None else self.positions.shape
            raise ValueError(f"the topology has {len(self.atoms)} particles, but the positions have the shape {shape}")
        return self.positions


@dataclass(frozen=True, kw_only=True)
class Study(abc.ABC, Generic[Force, Reported]):
    """The fields are the study's options, which give its keywords and its command's flags.

    An option of the kind "selection" holds indices by the time of `set_up`, and one of the kind "selections" two lists
    of them.
    """

    name: ClassVar[str]
    report_type: ClassVar[type[Report[Any]]]
    comparison_type: ClassVar[type[Comparison[Any, Any]] | None] = None
    files: ClassVar[str] = ""  # Patterns for those that the report writes, beside its page and the result.

    water: Any = option(None, STUDY, "selection", "the water (default: found by name or by its atoms)", metavar="SEL")

    def read_input(self, structure: Any, trajectories: Sequence[Any], options: JobOptions) -> Input:
        return Input(structure, trajectories, options)

    @abc.abstractmethod
    def set_up(self, force: Force, subject: Subject) -> State:
        """Give a new Force its settings."""

    def check(self, report: Report[Reported], source: Input | None = None) -> None:
        """Refuse now what this report would refuse after the sampling: before the input is read, and after."""

    @abc.abstractmethod
    def _create_job(self, subject: Subject, source: Input, options: JobOptions, share: Share) -> Job[Force, Reported]:
        """`MapStudy` and `ProbeStudy` each have their kind."""

    def set_up_for_topology(self, force: Force, topology: Any, positions: Any) -> None:
        """For a simulation."""
        atoms, box = Atoms.from_topology(topology), topology.getPeriodicBoxVectors()
        numbers = None if positions is None else to_nanometers(positions, "the positions")
        box = None if box is None else to_nanometers(box, "the box")
        subject = Subject(atoms, numbers, box, options=plain_options(vars(self)))
        if positions is not None:
            check_nanometers(positions, subject.checked_positions())

        def select(given: Any, name: str) -> Any:
            is_chosen = atoms.mask(given if isinstance(given, str) else list(given), f"`{name}`")
            return with_extras(np.flatnonzero(is_chosen), subject.hosts)

        replace(self, **self._resolved(select))._attach(force, subject)

    def _resolved(self, select: Callable[[Any, str], Any]) -> dict[str, Any]:
        """The options that name atoms, with the indices that `select` finds."""
        chosen = {}
        for name, _, declared in declarations(type(self)):
            if (given := getattr(self, name)) is not None and declared.kind == "selection":
                chosen[name] = select(given, name)
            elif given is not None and declared.kind == "selections":
                chosen[name] = [select(part, name) for part in given]
        return chosen

    def open_job(
        self,
        structure: Any,
        trajectories: Sequence[Any],
        options: JobOptions,
        share: Share = ALONE,
        spell: Callable[[str], str] = str,
    ) -> tuple[Job[Force, Reported], list[str]]:
        """For frames. Also returns the warnings about them for the report's page, in the words of `spell`."""
        with warnings.catch_warnings(record=True) as caught, blaming_input():
            source = self.read_input(structure, trajectories, options)
            if source.structure.group is not None:
                raise ValueError("a study needs the whole Universe, not an AtomGroup; its options name the parts")
            chosen = self._resolved(lambda given, _: source.select_whole(given))
            # A checkpoint must serve for more frames too.
            num_frames = None if options.checkpoint else len(source.frames)
            given = plain_options(
                vars(self) | {name: getattr(options, name) for name, *_ in declarations(InputOptions)}
            )
            subject = Subject(source.atoms, source.first.positions, source.first.box, source, num_frames, given)
            job = replace(self, **chosen)._create_job(subject, source, options, share)
        doubts = [warning.message for warning in caught]
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=4)
        files = [file.path for file in source.trajectory.files]
        paths = [structure, source.structure.path, *files, *vars(options).values(), *vars(self).values()]
        texts = (spell(message_of(doubt)) for doubt in doubts if isinstance(doubt, PotentialMapWarning))
        return job, [without_folders(text, paths) for text in texts]

    def _attach(self, force: Force, subject: Subject) -> Force:
        state = self.set_up(force, subject)
        state = replace(state, options=subject.options)
        if (source := subject.source) is not None:
            paths = source.structure.path, *(file.path for file in source.trajectory.files)
            inputs = list(map(os.path.basename, dict.fromkeys(paths)))
            state = replace(state, found=source.structure.account | state.found, inputs=inputs)
            state = replace(state, sources=source.describe_sources())
        else:
            state = replace(state, awaits=[*state.awaits, "sources"])
        force._cpp.setStudyState(state.to_text(self.name))
        return force

    @classmethod
    def files_in(cls, folder: Path) -> list[Path]:
        """Those that a report would write there; of the ones whose names vary, those that exist."""
        names = [PAGE, SUMMARY, f"{cls.name}.npz", *cls.files.split()]
        return [path for name in names for path in (folder.glob(name) if "*" in name else [folder / name])]

    @classmethod
    def run(cls, structure: Any, *trajectories: Any, **keywords: Any) -> Reported:
        """What the study's command does, as a function. The result's `report(folder)` writes the answer.

        Args:
            structure, trajectories: As for `map_trajectory`.
            keywords: Those of `forSurface`, `forMembrane` or `forBonds`, whose `pairs` and `excluded` are `bonds` and
                `exclude` here. Also those of `map_trajectory` for charges, frames, checkpoints and devices. Atoms may
                be named by selections.
        """
        study = cls(**{name: keywords.pop(name) for name, *_ in declarations(cls) if name in keywords})
        with warnings.catch_warnings():  # The job adds a filter for MDAnalysis.
            job, doubts = study.open_job(structure, trajectories, JobOptions(**keywords))
            result = job.complete()
        result.warnings = unique(*doubts, *result.warnings)
        return result

    @classmethod
    def report(cls, result: Reported, folder: PathLike, **options: object) -> Page:
        """What a result's `report` does."""
        known = [field.name for field in dataclasses.fields(cls.report_type)]
        if unknown := sorted(options.keys() - known):
            raise TypeError(f"a {cls.name} report takes {', '.join(known) or 'no options'}, not {', '.join(unknown)}")
        report, folder = cls.report_type(**options), prepare_folder(folder)
        result = report.labelled(result)
        with drafting(folder, keep_result(folder, result, f"{cls.name}.npz"), cls.files_in(folder)) as draft:
            page = report.write(result, draft)
            choices = plain_options(report.choices())
            write_summary(draft, cls.name, page, SOFTWARE, **facts_of(result, vars(report)), report=choices)
            name = PAGE if (draft / PAGE).exists() else SUMMARY
        return replace(page, path=str(folder / name))

    @classmethod
    def picture(cls, result: Reported) -> bytes:
        return cls.report_type().picture(result)

    @classmethod
    def shown(cls, result: Reported) -> Reported:
        """What the commands on maps take for the result's values."""
        return result

    @classmethod
    def applied_field_of(cls, result: Reported) -> Array | None:
        return result.run.applied_field


class MapStudy(Study["CutoffPotentialMap", PotentialMap]):
    def _create_job(
        self, subject: Subject, source: Input, options: JobOptions, share: Share
    ) -> Job[CutoffPotentialMap, PotentialMap]:
        from openmmpotmap.forces.map_force import CutoffPotentialMap
        from openmmpotmap.trajectory.mapping import MapJob

        return MapJob(source, self._attach(CutoffPotentialMap(), subject), options, share)


class ProbeStudy(Study["FieldProbes", ProbeReadings]):
    def _create_job(
        self, subject: Subject, source: Input, options: JobOptions, share: Share
    ) -> Job[FieldProbes, ProbeReadings]:
        from openmmpotmap.forces.probe_force import FieldProbes
        from openmmpotmap.trajectory.probing import ProbeJob

        return ProbeJob(source, self._attach(FieldProbes(), subject), options, share)
