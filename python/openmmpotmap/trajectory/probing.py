"""Reading the potential and field along a trajectory."""

import copy
import dataclasses
import numbers
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.forces.probe_force import FieldProbes
from openmmpotmap.results.merged_readings import merge_readings
from openmmpotmap.results.readings import ProbeReadings
from openmmpotmap.trajectory.feeding import Job, Share, blaming_input, report_skipped
from openmmpotmap.trajectory.frames import Frame
from openmmpotmap.trajectory.inputs import Input
from openmmpotmap.trajectory.probe_options import SERIES, ProbeOptions
from openmmpotmap.units import to_nanometers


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
        return ProbeJob(structure, trajectories, ProbeOptions(**options)).complete()


class ProbeJob(Job[ProbeReadings]):
    """One process's part in probing a trajectory."""

    def __init__(
        self,
        structure: Any,
        trajectories: Sequence[Any],
        options: ProbeOptions,
        share: Share | None = None,
        create_force: Callable[[Input], FieldProbes] | None = None,
    ) -> None:
        """`create_force` gives the Force to start from; the options add to it."""
        with blaming_input():
            force = FieldProbes() if options.probes is None else copy.deepcopy(FieldProbes.cast(options.probes))
            force = FieldProbes.cast(force)
            source = Input(structure, trajectories, _with_settings_of(force, options))
            if create_force is not None:
                force = create_force(source)
            _add_probes(force, options, source)
            self._group_names = _set_groups(force, options, source)
            options.apply_setters(force)
            if options.series is not None:
                force.setSeries(getattr(force, SERIES[options.series]))
        self._is_source = np.ones(source.structure.num_atoms, dtype=bool)
        for chosen in source.group, None if options.select is None else source.select(options.select):
            if chosen is not None:
                self._is_source &= np.isin(np.arange(len(self._is_source)), chosen)
        if source.structure.solver is not None and not self._is_source.all():
            raise ValueError(
                f"the sources of a {source.structure.solver.name} cannot be chosen with `select` or an AtomGroup; "
                "split them with `groups`"
            )
        super().__init__(source, force, share)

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
        with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):  # See conclude.
            result: ProbeReadings = self.sampler.force.getReadings(self.sampler.context)
        return result.named(groups=self._group_names)

    @staticmethod
    def merge(parts: Iterable[ProbeReadings]) -> ProbeReadings:
        return merge_readings(parts, trusted=True)

    def conclude(self, result: ProbeReadings, num_done: int) -> None:
        report_skipped(result, num_done)


def _with_settings_of(force: FieldProbes, options: ProbeOptions) -> ProbeOptions:
    """A given Force's boundary and charges hold unless the options have their own."""
    if options.boundary == "auto" and force.getBoundary() != force.AutomaticBoundary:
        options = dataclasses.replace(options, boundary="open" if force.getBoundary() == force.Open else "periodic")
    has_charges = any(given is not None for given in (options.charges, options.system, options.forcefield))
    if len(force.getCharges()) > 0 and not has_charges:
        options = dataclasses.replace(options, charges=force.getCharges())
    return options


def _add_probes(force: FieldProbes, options: ProbeOptions, source: Input) -> None:
    excluded = [] if options.exclude is None else source.select(options.exclude)
    num_given = force.getNumProbes()
    for pair in () if options.bonds is None else options.bonds:
        ends = list(pair) if np.iterable(pair) and not isinstance(pair, str) else []
        if len(ends) != 2:
            raise ValueError(f"`bonds` must be a list of pairs of atoms, but holds {pair!r:.60}")
        force.addBondProbe(_one_atom(ends[0], source), _one_atom(ends[1], source), excluded, options.midpoint)
    for atom in () if options.atoms is None else source.select(options.atoms):
        force.addParticleProbe(atom, excluded)
    for point in () if options.points is None else np.atleast_2d(to_nanometers(options.points, "`points`")):
        force.addPointProbe(point, excluded)
    if force.getNumProbes() == 0:
        raise ValueError("there is no probe; give `bonds`, `atoms`, `points` or `probes`")
    if excluded and force.getNumProbes() == num_given:
        raise ValueError("`exclude` applies to `bonds`, `atoms` and `points`; a FieldProbes has its own exclusions")
    if source.is_turned and any(force.getProbeParameters(i).kind == "point" for i in range(force.getNumProbes())):
        raise ValueError("the cell is rotated, so a point in the file's axes would be misplaced; probe atoms or bonds")


def _one_atom(selection: Any, source: Input) -> int:
    index = selection if isinstance(selection, numbers.Integral) else getattr(selection, "ix", None)
    atoms = source.select([index] if isinstance(index, numbers.Integral) else selection)
    if len(atoms) != 1:
        raise ValueError(f"each end of a bond must be one atom, but {selection!r:.60} selects {len(atoms)}")
    return atoms[0]


def _set_groups(force: FieldProbes, options: ProbeOptions, source: Input) -> list[str] | None:
    """Returns the groups' names, if they have any."""
    if not isinstance(options.groups, str):
        if options.groups is not None:
            force.setGroups(options.groups)
        return None
    if options.groups != "residues":
        raise ValueError(f'`groups` must be "residues" or one label for each atom, not {options.groups!r}')
    labels = source.structure.labels
    residues = labels.residue_indices()
    force.setGroups(residues)
    return [
        f"{labels.chains[i]} {labels.residue_names[i]} {labels.residue_numbers[i]}{labels.insertion_codes[i]}".strip()
        for i in np.unique(residues, return_index=True)[1]
    ]
