"""The constructors that set a Force up for a study."""

from collections.abc import Iterable
from typing import Any, Self

from openmmpotmap.studies.field_setup import set_up_field
from openmmpotmap.studies.membrane_setup import set_up_membrane
from openmmpotmap.studies.surface_setup import set_up_surface


class MapPresets:
    """Of CutoffPotentialMap. `getMap(context).report(folder)` then writes the answer."""

    @classmethod
    def forSurface(
        cls,
        topology: Any,
        positions: Any,
        *,
        solute: Any = None,
        water: Any = None,
        salt: Any = 0.15,
        temperature: Any = 300,
        method: str = "auto",
    ) -> Self:
        """A map for the potential on a molecule's surface. Its result's `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`. If it has a box, a molecule that the box splits is joined.
            positions: Of every particle. They give the surface, and each sample is superposed on them.
            solute: The molecule's particles. By default all but water, lipids, free ions and cosolvent.
            water: The water's particles. By default it is found by name or by its atoms.
            salt: In mol/l, for the screened potential.
            temperature: The T of kT/e, in K.
            method: "water" for the potential that the water feels, "screened" for the molecule's own in a uniform
                solution, or "auto" for the first if there is water and the run is long enough.
        """
        options = {"solute": solute, "water": water, "salt": salt, "temperature": temperature, "method": method}
        set_up_surface(force := cls(), topology, positions, box=_box_of(topology), **options)
        return force

    @classmethod
    def forMembrane(
        cls,
        topology: Any,
        positions: Any = None,
        *,
        lipids: Any = None,
        water: Any = None,
        axis: str = "z",
        field: Any = None,
        pore: Any = None,
        pore_radius: Any = 0.4,
    ) -> Self:
        """A map for the profiles across a membrane, by part. Its result's `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`.
            positions: Needed only with two bilayers, so that the map follows one.
            lipids, water: Their particles. By default they are found by name or by their atoms.
            axis: The membrane's normal.
            field: The uniform field that drives the run, as a vector in kJ/mol/nm/e or a Quantity. It is not applied.
            pore: The particles of a channel, whose centroid lies on the pore. With `field`, by default the solute.
            pore_radius: Of the cylinder that the pore's potential is averaged in.
        """
        options = {"lipids": lipids, "water": water, "axis": axis, "field": field, "pore": pore}
        set_up_membrane(force := cls(), topology, positions, box=_box_of(topology), pore_radius=pore_radius, **options)
        return force


class ProbePresets:
    """Of FieldProbes. `getReadings(context).report(folder)` then writes the answer."""

    @classmethod
    def forBonds(
        cls, topology: Any, pairs: Iterable[Any], *, excluded: Any = (), water: Any = None, lipids: Any = None
    ) -> Self:
        """Probes for the field along bonds, split by residue. Their readings' `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`.
            pairs: Of particle indices or of the topology's atoms. The field is projected from the first to the second.
            excluded: Particles whose charges are left out, beside each bond's own two.
            water, lipids: Their particles, whose shares are summed. By default they are found by name or by atoms.
        """
        set_up_field(force := cls(), topology, pairs, excluded=excluded, water=water, lipids=lipids)
        return force


def _box_of(topology: Any) -> Any:
    """A Topology that is none is refused later, in better words."""
    return topology.getPeriodicBoxVectors() if hasattr(topology, "getPeriodicBoxVectors") else None
