"""The Force that reads the potential and field at atoms, bonds and points while a simulation runs."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex

import numpy as np
import numpy.typing as npt
import openmm

from openmmpotmap import registry
from openmmpotmap._arguments import to_context, to_indices, to_integer, to_real, to_vector
from openmmpotmap._engine import core
from openmmpotmap.analysis.readings import Probe, ProbeTable, Rows, fold_companions
from openmmpotmap.forces.sampling import Number, Numbers, SamplingForce
from openmmpotmap.formats.readings import readings_from_record
from openmmpotmap.formats.record import Record
from openmmpotmap.messages import warn
from openmmpotmap.results.readings import ProbeReadings


class FieldProbes(SamplingForce):
    """Reads the electrostatic potential and field at atoms, bonds and points. It adds no energy and no force.

    The charges are not smeared and have their full range. In a periodic box that is the Ewald sum with a conducting
    surround and a mean of zero, to a tolerance of 1e-4 by default. A probe's own particles are always excluded,
    and an excluded atom takes its Drude particle and virtual sites along.
    Excluding a particle removes its nearest image, as OpenMM's exceptions do; its other images count.

    Add it to a System before creating the Context, which copies the settings. Plain numbers are in nm and e. Indices
    are checked against the System at the first step or sample. A bad value raises OpenMMException, and a wrong type
    TypeError.
    """

    NoSeries = core.FieldProbes.NoSeries
    TotalSeries = core.FieldProbes.TotalSeries
    GroupSeries = core.FieldProbes.GroupSeries

    _cpp: core.FieldProbes
    _create = staticmethod(core.createProbes)
    _view = staticmethod(core.viewProbes)

    @classmethod
    def forBonds(cls, topology: Any, pairs: Iterable[Any], *, excluded: Any = (), **options: Any) -> Self:
        """Probes for the field along bonds, split by residue. Their readings' `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`.
            pairs: Of particle indices or of the topology's atoms. The field is projected from the first to the second.
            excluded: Particles whose charges are left out, beside each bond's own residues.
            own_residues: Whether those count after all. They are the ones with an atom within two bonds of the bond.
            dielectric: The run's relative permittivity, which a coarse-grained model or an implicit solvent needs.
            applied_field: As for `setAppliedField`.
            water, lipids: Their particles, whose shares are summed. By default they are found by name or by atoms.
        """
        return registry.set_up("field", cls(), topology, bonds=pairs, exclude=excluded, **options)

    @property
    def _num_companions(self) -> int:
        """A study's probes that come first in the engine, and that only its report shows."""
        return int(json.loads(self._cpp.getStudyState() or "{}").get("num_companions", 0))

    def _folded(self, record: Record) -> Record:
        return fold_companions(record, count) if (count := self._num_companions) else record

    def addParticleProbe(self, particle: SupportsIndex, excluded: Iterable[SupportsIndex] = ()) -> int:
        """Read at a particle, and return the probe's index."""
        index = self._cpp.addParticleProbe(to_integer(particle, "the particle"), to_indices(excluded))
        return index - self._num_companions

    def addBondProbe(
        self, a: SupportsIndex, b: SupportsIndex, excluded: Iterable[SupportsIndex] = (), midpoint: bool = False
    ) -> int:
        """Read the mean of the values at two particles, or the value halfway, and return the probe's index.

        Its projection is the field along the unit vector from `a` to the nearest image of `b`.
        """
        if not isinstance(midpoint, bool | np.bool_):
            raise TypeError(f"midpoint must be True or False, not {midpoint!r:.60}")
        ends = to_integer(a, "particle a"), to_integer(b, "particle b")
        return self._cpp.addBondProbe(*ends, to_indices(excluded), bool(midpoint)) - self._num_companions

    def addPointProbe(self, position: Numbers, excluded: Iterable[SupportsIndex] = ()) -> int:
        """Read at a position fixed in space, and return the probe's index."""
        return self._cpp.addPointProbe(to_vector(position, "the position"), to_indices(excluded)) - self._num_companions

    def getNumProbes(self) -> int:
        """Get the number of probes."""
        return self._cpp.getNumProbes() - self._num_companions

    def getProbeParameters(self, index: SupportsIndex) -> Probe:
        """Get a probe's kind, particles, position and exclusions."""
        place = to_integer(index, "the index")
        return ProbeTable.from_arrays(
            self._cpp.getProbeParameters(place + (place >= 0) * self._num_companions)
        ).unpack()[0]

    def setGroups(self, labels: Iterable[SupportsIndex]) -> None:
        """Split every reading: a group's share is the reading with all other charges set to 0.

        Args:
            labels: One integer from 0 up for each particle, such as its residue's index. An empty list means no groups.
        """
        self._cpp.setGroups(_to_labels(labels))

    def getGroups(self) -> list[int]:
        """Get the labels given to `setGroups`; empty by default."""
        return self._cpp.getGroups()

    def setScreening(self, dielectric: Number) -> None:
        """Put the charges in a uniform medium, which divides their part of each reading. Implicit solvent needs it."""
        self._cpp.setScreening(to_real(dielectric, "the dielectric constant", "dimensionless"))

    def hasScreening(self) -> bool:
        """Whether `setScreening` has named a medium, which may be the vacuum."""
        return self._cpp.hasScreening()

    def getDielectric(self) -> float:
        """Get the dielectric constant of the medium."""
        return self._cpp.getDielectric()

    def setSeries(self, series: SupportsIndex) -> None:
        """Set which readings are kept for each sample: NoSeries, TotalSeries (the default) or GroupSeries."""
        self._cpp.setSeries(to_integer(series, "the series"))

    def getSeries(self) -> int:
        """Get NoSeries, TotalSeries or GroupSeries."""
        return self._cpp.getSeries()

    def setSeriesLimit(self, size: Number) -> None:
        """Set the most bytes that the series may take. The default, 0, means an eighth of the machine's memory.

        A sample beyond a limit that was set is refused. At the default one, the oldest rows are dropped instead.
        """
        self._cpp.setSeriesLimit(to_real(size, "the limit", "dimensionless"))

    def getSeriesLimit(self) -> float:
        """Get the bytes given to `setSeriesLimit`."""
        return self._cpp.getSeriesLimit()

    def getReadings(self, context: openmm.Context) -> ProbeReadings:
        """Get the readings so far as an independent value; sampling goes on undisturbed.

        This raises if there is no sample, and gives a PotentialMapWarning for each of the result's `warnings`.
        """
        result = readings_from_record(ProbeReadings, self._folded(self._cpp.getReadings(to_context(context))))
        result.study = self._with_run_facts(result.study, context)
        with contextlib.suppress(openmm.OpenMMException):  # The System may have changed since the Context was made.
            result.charges = self._find_charges(context)
        for message in result.warnings:
            warn(message)
        return result

    def resetReadings(self, context: openmm.Context) -> None:
        """Discard the means and the series."""
        self._cpp.resetReadings(to_context(context))

    def discardSeries(self, context: openmm.Context, end: SupportsIndex | None = None) -> None:
        """Free the series, or its samples before number `end`, once it is stored. Means and errors stay whole."""
        count = self.getNumSamples(context) if end is None else to_integer(end, "the end")
        self._cpp.discardSeries(to_context(context), count)

    def _rows_from(self, context: openmm.Context, first: int) -> tuple[ProbeTable, Rows]:
        """The series from sample `first` on, or from the first that is kept. A long run costs no more."""
        record = self._folded(self._cpp.getSeriesFrom(to_context(context), first))
        return ProbeTable.from_arrays(record), Rows.from_record(record)


def _to_labels(labels: Iterable[SupportsIndex]) -> npt.NDArray[np.intc]:
    items = labels.tolist() if isinstance(labels, np.ndarray) else labels
    return np.array([to_integer(label, "a group's label") for label in items], dtype=np.intc)
