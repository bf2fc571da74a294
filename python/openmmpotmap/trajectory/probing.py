"""Reading the potential and field along a trajectory."""

import copy
import dataclasses
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from openmmpotmap._libraries import blaming_input
from openmmpotmap.forces.probe_force import FieldProbes
from openmmpotmap.inputs.options import DIELECTRIC_HELP, FIELD_HELP, INPUT, POTENTIAL
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import Message, refusal
from openmmpotmap.molecules.extras import extras_by_host
from openmmpotmap.options import describe_fields, option
from openmmpotmap.readers.frames import Frame
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.trajectory.job import Job
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.ranks import ALONE, Share
from openmmpotmap.units import to_nanometers

SERIES = {"none": "NoSeries", "total": "TotalSeries", "groups": "GroupSeries"}
_PROBES = "probes"


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(JobOptions):
    """The keywords of `probe_trajectory`. None leaves the Force's default.

    Lengths are in nm and fields in kJ/mol/nm/e, or are Quantities. The mV/Å below is the commands' unit.
    A selection is MDAnalysis's text, made once in the first frame used, or indices, a mask or an AtomGroup.
    Probes are numbered in the order of these keywords.
    """

    # fmt: off
    probes: FieldProbes | None = option(None, _PROBES, None, "a FieldProbes to start from, which is left as it is")
    bonds: Any = option(None, _PROBES, None, "pairs of atoms, each an index or a selection of one atom")
    atoms: Any = option(None, _PROBES, None, "a selection; each of its atoms gets a probe")
    points: Any = option(None, _PROBES, None, "positions fixed in space")
    midpoint: Any = option(False, _PROBES, None, "whether {bonds} read halfway, instead of at both ends")
    exclude: Any = option(None, _PROBES, None, "a selection that {bonds}, {atoms} and {points} leave out")
    groups: Any = option(None, _PROBES, None, '"residues", or one label from 0 up for each atom')
    series: Any = option(None, _PROBES, None, 'what is kept of each frame: "none", "total" (default) or "groups"')
    select: Any = option(None, INPUT, "text", "the atoms whose charges count (default: all)",
        metavar="SEL")
    tolerance: float | None = option(
        None, POTENTIAL, "real", "the Ewald sum's relative L2 error (default: 0.0001)", metavar="E",
        setter="setErrorTolerance")
    dielectric: float | None = option(None, POTENTIAL, "real", DIELECTRIC_HELP, setter="setScreening")
    applied_field: Any = option(None, POTENTIAL, "field", FIELD_HELP, setter="setAppliedField")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.series is not None and self.series not in SERIES:
            raise ValueError(f"`series` must be one of {', '.join(SERIES)}, not {self.series!r}")


ProbeOptions.__doc__ = f"{ProbeOptions.__doc__}{describe_fields(ProbeOptions)}"


def probe_trajectory(structure: Any, *trajectories: Any, **options: Any) -> ProbeReadings:
    """Read the potential and field at bonds, atoms or points in each frame, as FieldProbes does during a run.

    The result's `steps` are the numbers of the frames.

    Args:
        structure, trajectories: As for `map_trajectory`.
        options: The fields of `ProbeOptions`. Give the probes as `bonds`, `atoms` or `points`, or as a FieldProbes in
            `probes`. The keywords for charges, frames, checkpoints and devices are those of `map_trajectory`.

    Raises:
        ValueError: A file or an option is unusable.
        OSError: A file cannot be opened.
    """
    with warnings.catch_warnings():  # The job adds a filter for MDAnalysis.
        return ProbeJob.open(structure, trajectories, ProbeOptions(**options)).complete()


class ProbeJob(Job[FieldProbes, ProbeReadings]):
    """One process's part in probing a trajectory."""

    def __init__(
        self,
        source: Input,
        force: FieldProbes,
        options: JobOptions,
        share: Share = ALONE,
        selected: list[int] | None = None,
    ) -> None:
        """The Force's settings are final. Only the charges of the `selected` atoms count."""
        self._group_names: list[str] | None = None
        self._is_source = np.ones(source.structure.num_atoms, dtype=bool)
        for chosen in source.structure.group, selected:
            if chosen is not None:
                self._is_source &= np.isin(np.arange(len(self._is_source)), chosen)
        if source.solver is not None and not self._is_source.all():
            raise ValueError(
                f"the sources of a {source.solver.name} cannot be chosen with `select` or an AtomGroup; "
                "split them with `groups`"
            )
        if (water := source.four_site_water) is not None:
            probed = [atom for i in range(force.getNumProbes()) for atom in force.getProbeParameters(i).particles]
            if np.isin(probed, water.oxygens).any():
                raise ValueError("an oxygen of LAMMPS's TIP4P water stands for its fourth site, and cannot be probed")
        super().__init__(source, force, options, share)
        if self.has_unknown_field:
            advice = Message("give its value at the probes as {applied_field}, or 0 0 0 to leave it out")
            raise refusal("the run's applied field is not uniform and constant on all charges; {}", advice)

    @classmethod
    def open(cls, structure: Any, trajectories: Sequence[Any], options: ProbeOptions, share: Share = ALONE) -> Self:
        """With the Force that the options describe."""
        with blaming_input():
            force = FieldProbes.cast(
                FieldProbes() if options.probes is None else copy.deepcopy(FieldProbes.cast(options.probes))
            )
            source = Input(structure, trajectories, _with_settings_of(force, options))
            _add_probes(force, options, source)
            group_names = _set_groups(force, options, source)
            options.apply_setters(force)
            if options.series is not None:
                force.setSeries(getattr(force, SERIES[options.series]))
        job = cls(
            source, force, options, share, None if options.select is None else source.select_whole(options.select)
        )
        job._group_names = group_names
        return job

    def begin(self) -> None:
        self.sampler.force.getNumSamples(self.sampler.context)  # Checks the probes against the atoms.

    def translate(self, frame: Frame) -> Frame:
        if frame.charges is None or self._is_source.all():
            return frame
        return frame._replace(charges=frame.charges * self._is_source)

    def sample(self, index: int) -> None:
        # The Force notes the step count. A checkpoint needs it back at 0, where a resumed Context starts.
        self.sampler.context.setStepCount(index)
        super().sample(index)
        self.sampler.context.setStepCount(0)

    def read(self) -> ProbeReadings:
        return self.sampler.force.getReadings(self.sampler.context).named(groups=self._group_names)


def _with_settings_of(force: FieldProbes, options: ProbeOptions) -> ProbeOptions:
    """A given Force's boundary and charges hold unless the options have their own."""
    if options.boundary == "auto" and force.getBoundary() != force.AutomaticBoundary:
        options = dataclasses.replace(options, boundary="open" if force.getBoundary() == force.Open else "periodic")
    has_charges = any(given is not None for given in (options.charges, options.system, options.forcefield))
    if len(force.getCharges()) > 0 and not has_charges:
        options = dataclasses.replace(options, charges=force.getCharges())
    return options


def _add_probes(force: FieldProbes, options: ProbeOptions, source: Input) -> None:
    excluded = [] if options.exclude is None else source.select_whole(options.exclude)
    num_given, extras = force.getNumProbes(), extras_by_host(source.hosts)
    for first, second in source.select_pairs(() if options.bonds is None else options.bonds):
        force.addBondProbe(first, second, [*excluded, *extras[first], *extras[second]], options.midpoint)
    for atom in () if options.atoms is None else source.select(options.atoms):
        force.addParticleProbe(atom, [*excluded, *extras[atom]])
    for point in () if options.points is None else np.atleast_2d(to_nanometers(options.points, "`points`")):
        force.addPointProbe(point, excluded)
    if force.getNumProbes() == 0:
        raise ValueError("there is no probe; give `bonds`, `atoms`, `points` or `probes`")
    if excluded and force.getNumProbes() == num_given:
        raise ValueError("`exclude` applies to `bonds`, `atoms` and `points`; a FieldProbes has its own exclusions")
    if source.is_turned and any(force.getProbeParameters(i).kind == "point" for i in range(force.getNumProbes())):
        raise ValueError("the cell is rotated, so a point in the file's axes would be misplaced; probe atoms or bonds")


def _set_groups(force: FieldProbes, options: ProbeOptions, source: Input) -> list[str] | None:
    """Returns the groups' names, if they have any."""
    if not isinstance(options.groups, str):
        if options.groups is not None:
            force.setGroups(options.groups)
        return None
    if options.groups != "residues":
        raise ValueError(f'`groups` must be "residues" or one label for each atom, not {options.groups!r}')
    atoms = source.structure.atoms
    force.setGroups(atoms.residue_indices)
    return [f"{residue.chain} {residue.label()}".strip() for residue in atoms.residues]
