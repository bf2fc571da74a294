"""The Force that averages the potential while a simulation runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex

import numpy as np
import numpy.typing as npt
import openmm
from openmm.unit import Quantity, kelvin, molar, nanometer

from openmmpotmap import registry
from openmmpotmap._arguments import (
    to_axes,
    to_context,
    to_indices,
    to_integer,
    to_positions,
    to_real,
    to_reals,
    to_vector,
)
from openmmpotmap._engine import core
from openmmpotmap._migration import former_names
from openmmpotmap._types import Mask
from openmmpotmap.forces.sampling import Number, Numbers, SamplingForce
from openmmpotmap.formats.record import from_record
from openmmpotmap.messages import warn
from openmmpotmap.results.map import PotentialMap


class GridArguments(NamedTuple):
    """An orthogonal lattice, in the order of `setGrid`'s arguments. The origin is the position of point (0, 0, 0)."""

    origin: Quantity
    spacing: Quantity
    nx: int
    ny: int
    nz: int


class PoissonBoltzmannArguments(NamedTuple):
    """In the order of `setPoissonBoltzmann`'s arguments."""

    radii: Quantity
    salt: Quantity
    temperature: Quantity
    soluteDielectric: float
    solventDielectric: float
    probeRadius: Quantity
    ionRadius: Quantity
    linear: bool


class SampleTimings(NamedTuple):
    """What `timeSamples` measured.

    Attributes:
        total: Seconds a sample. Convolutions that Mesh defers until the map is read are not in it.
        binning: The part of `total` spent placing the sources and sorting them into bins.
        evaluatedPairs: Pairs of a source and a grid point that Direct evaluated in one sample, in range or not.
        memory: The bytes of working memory that the kernel holds: on the device for a GPU, else on the host.
    """

    total: float
    binning: float
    evaluatedPairs: float
    memory: int


class CutoffPotentialMap(SamplingForce):
    """Averages the electrostatic potential on a 3D grid while a simulation runs. It adds no energy and no force.

    Add it to a System before creating the Context, which copies the settings. Plain numbers are in nm and e. Each
    setter checks its own value; combinations are checked at the first step or sample. A bad value raises
    OpenMMException, a wrong type or dimension TypeError, and a wrong shape ValueError.
    """

    ShortRange = core.CutoffPotentialMap.ShortRange
    FullRange = core.CutoffPotentialMap.FullRange
    AutomaticAlgorithm = core.CutoffPotentialMap.AutomaticAlgorithm
    Direct = core.CutoffPotentialMap.Direct
    Mesh = core.CutoffPotentialMap.Mesh
    Potential = core.CutoffPotentialMap.Potential
    ChargeDensity = core.CutoffPotentialMap.ChargeDensity
    NumberDensity = core.CutoffPotentialMap.NumberDensity
    CoulombPotential = core.CutoffPotentialMap.CoulombPotential
    AutomaticBlocks = core.CutoffPotentialMap.AutomaticBlocks

    _cpp: core.CutoffPotentialMap
    _create = staticmethod(core.create)
    _view = staticmethod(core.view)

    @classmethod
    def forSurface(cls, topology: Any, positions: Any, **options: Any) -> Self:
        """A map for the potential on a molecule's surface. Its result's `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`. If it has a box, a molecule that the box splits is joined.
            positions: Of every particle. They give the surface, and each sample is superposed on them.
            solute: The molecule's particles. By default all but water, lipids, free ions and cosolvent.
            water: The water's particles. By default it is found by name or by its atoms.
            salt: In mol/l; 0.15 by default.
            temperature: In K; 300 by default.
            method: By default "auto": the Poisson–Boltzmann potential, and in water also the potential that the water
                feels and the ions' densities. "poisson-boltzmann" and "water" sample one of the two, and "screened"
                the molecule's charges in a uniform solution.
            linear, solute_dielectric: As for `setPoissonBoltzmann`.
            radii: One per particle. By default those of the elements.
            interface: The particles of two partners. Each is also solved alone, for their complementarity.
        """
        return registry.set_up("surface", cls(), topology, positions, **options)

    @classmethod
    def forMembrane(cls, topology: Any, positions: Any = None, **options: Any) -> Self:
        """A map for the profiles across a membrane, by part. Its result's `report` writes the answer.

        Args:
            topology: An `openmm.app.Topology`.
            positions: They show the normal, the layers and a channel, and let a curved membrane be refused at once.
            lipids, water: Their particles. By default they are found by name or by their atoms.
            axis: The membrane's normal. By default it is found from `positions`, and without them it is "z".
            allow_curved: Whether to average over planes even if the membrane is not flat.
            dielectric: The run's relative permittivity, which a coarse-grained model needs.
            field: Replaces the uniform field that the System applies; in kJ/mol/nm/e or a Quantity. It is not applied.
            pore: The particles of a channel, whose centroid lies on the pore. With `field`, by default the protein.
            pore_radius: Of the cylinder that the pore's potential is averaged in; 0.4 nm by default.
        """
        return registry.set_up("membrane", cls(), topology, positions, **options)

    def setCutoffDistance(self, distance: Number) -> None:
        """Set the cutoff of ShortRange. The default is 1.2 nm."""
        self._cpp.setCutoffDistance(to_real(distance, "the cutoff distance"))

    def getCutoffDistance(self) -> Quantity:
        """Get the cutoff of ShortRange."""
        return self._cpp.getCutoffDistance() * nanometer

    def setGridSpacing(self, spacing: Number) -> None:
        """Set the spacing of an automatic grid; a periodic one rounds it down to fit. The default is 0.05 nm."""
        self._cpp.setGridSpacing(to_real(spacing, "the grid spacing"))

    def getGridSpacing(self) -> Quantity:
        """Get the spacing asked of an automatic grid."""
        return self._cpp.getGridSpacing() * nanometer

    def setGridPadding(self, padding: Number) -> None:
        """Set the margin around the atoms of an automatic open or aligned grid. The default is 0.5 nm."""
        self._cpp.setGridPadding(to_real(padding, "the grid padding"))

    def getGridPadding(self) -> Quantity:
        """Get the margin around the atoms of an automatic open or aligned grid."""
        return self._cpp.getGridPadding() * nanometer

    def setGridCenter(self, center: Numbers) -> None:
        """Set the centre of an automatic grid. It is rounded so that the origin is a whole number of steps."""
        self._cpp.setGridCenter(to_vector(center, "the grid center"))

    def getGridCenter(self) -> Quantity | None:
        """Get the centre given to `setGridCenter`, or None."""
        center = self._cpp.getGridCenter()
        return None if center is None else _vec3(center)

    def setGridSize(self, nx: SupportsIndex, ny: SupportsIndex, nz: SupportsIndex) -> None:
        """Set the number of points of an automatic grid along each axis."""
        self._cpp.setGridSize(to_integer(nx, "nx"), to_integer(ny, "ny"), to_integer(nz, "nz"))

    def getGridSize(self) -> tuple[int, int, int] | None:
        """Get the numbers of points given to `setGridSize`, or None."""
        return self._cpp.getGridSize()

    def setGrid(
        self, origin: Numbers, spacing: Numbers, nx: SupportsIndex, ny: SupportsIndex, nz: SupportsIndex
    ) -> None:
        """Replace the automatic grid by one fixed in space. Atoms outside it still count.

        Args:
            origin: The position of point (0, 0, 0).
            spacing: One length for each axis, or one for all.
            nx, ny, nz: The numbers of points.
        """
        self._cpp.setGrid(
            to_vector(origin, "the grid origin"),
            to_vector(spacing, "the grid spacing", or_scalar=True),
            to_integer(nx, "nx"),
            to_integer(ny, "ny"),
            to_integer(nz, "nz"),
        )

    def getGrid(self) -> GridArguments | None:
        """Get the arguments given to `setGrid`, or None if the grid is automatic."""
        grid = self._cpp.getGrid()
        return None if grid is None else _grid(*grid)

    def setSourceParticles(self, indices: Iterable[SupportsIndex]) -> None:
        """Set the particles whose charges count, each named once. By default all count."""
        self._cpp.setSourceParticles(to_indices(indices))

    def getSourceParticles(self) -> list[int]:
        """Get the particles given to `setSourceParticles`; empty by default."""
        return self._cpp.getSourceParticles()

    def setExclusionRadius(self, radius: Number) -> None:
        """In each sample, make a point 0 if it is closer than this to a charged source. Needs Direct. Default 0."""
        self._cpp.setExclusionRadius(to_real(radius, "the exclusion radius"))

    def getExclusionRadius(self) -> Quantity:
        """Get the distance from a charged source within which a point is 0."""
        return self._cpp.getExclusionRadius() * nanometer

    def setRange(self, range: SupportsIndex) -> None:
        """Set ShortRange (switched off at the cutoff; the default) or FullRange (the Ewald sum if periodic)."""
        self._cpp.setRange(to_integer(range, "the range"))

    def getRange(self) -> int:
        """Get ShortRange or FullRange."""
        return self._cpp.getRange()

    def setSmearing(self, sigma: Number) -> None:
        """Spread each charge into a Gaussian with this standard deviation. The default, 0, means point charges."""
        self._cpp.setSmearing(to_real(sigma, "the smearing"))

    def getSmearing(self) -> Quantity:
        """Get the standard deviation of each Gaussian charge."""
        return self._cpp.getSmearing() * nanometer

    def setAlgorithm(self, algorithm: SupportsIndex) -> None:
        """Set Direct (exact), Mesh (within the tolerance) or AutomaticAlgorithm (Mesh only for FullRange; default)."""
        self._cpp.setAlgorithm(to_integer(algorithm, "the algorithm"))

    def getAlgorithm(self) -> int:
        """Get AutomaticAlgorithm, Direct or Mesh."""
        return self._cpp.getAlgorithm()

    def setAlignment(self, indices: Iterable[SupportsIndex], referencePositions: Numbers) -> None:
        """Average in the frame of a solute: each sample moves the lattice by the best fit of these particles.

        Args:
            indices: At least three particles, not on one line.
            referencePositions: One position per particle of the System, wrapped into the box or whole.
        """
        self._cpp.setAlignment(to_indices(indices), to_positions(referencePositions, "the reference positions"))

    def getAlignment(self) -> tuple[list[int], Quantity]:
        """Get the arguments given to `setAlignment`; both are empty if there is no alignment."""
        return self.getAlignmentParticles(), self.getAlignmentReference()

    def getAlignmentParticles(self) -> list[int]:
        """Get the particles that are fitted."""
        return self._cpp.getAlignmentParticles()

    def getAlignmentReference(self) -> Quantity:
        """Get the reference positions, as a list of Vec3."""
        return Quantity([openmm.Vec3(*position) for position in self._cpp.getAlignmentReference()], nanometer)

    def setCentering(self, indices: Iterable[SupportsIndex], axes: str | int | Iterable[int] = "xyz") -> None:
        """Follow the centroid of these particles without rotating.

        Args:
            indices: The particles, such as those of a membrane.
            axes: Letters ("z"), indices (2 or [0, 1]), or three booleans.
        """
        self._cpp.setCentering(to_indices(indices), to_axes(axes))

    def getCentering(self) -> tuple[list[int], str]:
        """Get the arguments given to `setCentering`; both are empty if there is no centring."""
        return self.getCenteringParticles(), self.getCenteringAxes()

    def getCenteringParticles(self) -> list[int]:
        """Get the particles whose centroid is followed."""
        return self._cpp.getCenteringParticles()

    def getCenteringAxes(self) -> str:
        """Get the letters of the axes along which the centroid is followed."""
        return self._cpp.getCenteringAxes()

    def setCenteringTarget(self, target: Numbers) -> None:
        """Set where centring holds the centroid. By default it stays where the first sample found it."""
        self._cpp.setCenteringTarget(to_vector(target, "the centering target"))

    def getCenteringTarget(self) -> Quantity | None:
        """Get the point given to `setCenteringTarget`, or None."""
        target = self._cpp.getCenteringTarget()
        return None if target is None else _vec3(target)

    def addGroup(self, name: str, indices: Iterable[SupportsIndex], quantities: SupportsIndex = Potential) -> int:
        """Also map these particles on their own, as `result.groups[name]`, and return the group's index.

        Args:
            name: Any text that is not blank. A second call with the same name gives other quantities other particles.
            indices: The particles. Groups may overlap, and need not be sources.
            quantities: Potential, ChargeDensity and NumberDensity, combined with `|`. A density needs smearing.
                With `setPoissonBoltzmann`, Potential solves for the group alone, and CoulombPotential in its place
                gives the full range of the group's charges.
        """
        if not isinstance(name, str):
            raise TypeError(f"the name of a group must be text, not {name!r:.60}")
        return self._cpp.addGroup(name, to_indices(indices), to_integer(quantities, "the quantities"))

    def _add_atoms(self, name: str, indices: npt.ArrayLike, quantities: int, is_extra: Mask) -> None:
        """A group whose number density does not count the Drude particles and virtual sites among the particles."""
        particles = np.asarray(indices, dtype=np.intp)
        atoms = particles[~is_extra[particles]]
        if not quantities & self.NumberDensity or len(atoms) in (0, len(particles)):
            self.addGroup(name, particles, quantities)
            return
        if quantities != self.NumberDensity:
            self.addGroup(name, particles, quantities & ~self.NumberDensity)
        self.addGroup(name, atoms, self.NumberDensity)

    def getNumGroups(self) -> int:
        """Get the number of groups."""
        return self._cpp.getNumGroups()

    def getGroupParameters(self, index: SupportsIndex) -> tuple[str, list[int], int]:
        """Get the arguments given to `addGroup`."""
        return self._cpp.getGroupParameters(to_integer(index, "the group's index"))

    def _group_channels(self) -> list[tuple[str, str]]:
        """The group and the quantity of each further map."""
        bits = {"potential": self.Potential, "charge_density": self.ChargeDensity, "number_density": self.NumberDensity}
        groups = map(self.getGroupParameters, range(self.getNumGroups()))
        return [(name, quantity) for name, _, asked in groups for quantity, bit in bits.items() if asked & bit]

    def setPlaneAverage(self, axis: str | int | None) -> None:
        """Give the grid one point across the other two axes, with the mean over the whole periodic plane.

        Args:
            axis: "x", "y" or "z", or 0, 1 or 2. None, the default, maps the whole grid.
        """
        self._cpp.setPlaneAverage(_plane_index(axis))

    def getPlaneAverage(self) -> str | None:
        """Get the letter of the axis that the planes lie across, or None."""
        axis = self._cpp.getPlaneAverage()
        return None if axis < 0 else "xyz"[axis]

    def setGroupPlaneAverage(self, axis: str | int | None) -> None:
        """Like `setPlaneAverage` for the groups alone, which then take almost no memory. The total stays whole."""
        self._cpp.setGroupPlaneAverage(_plane_index(axis))

    def getGroupPlaneAverage(self) -> str | None:
        """Get the letter of the axis that the groups' planes lie across, or None."""
        axis = self._cpp.getGroupPlaneAverage()
        return None if axis < 0 else "xyz"[axis]

    def setScreening(self, dielectric: Number, debyeLength: Number = 0) -> None:
        """Put the charges in a uniform medium, where a point charge gives k exp(-r/λ) / (ε r). The default is vacuum.

        Args:
            dielectric: ε.
            debyeLength: λ; 0 for no salt. Salt needs FullRange.
        """
        self._cpp.setScreening(
            to_real(dielectric, "the dielectric constant", "dimensionless"), to_real(debyeLength, "the Debye length")
        )

    def hasScreening(self) -> bool:
        """Whether `setScreening` has named a medium, which may be the vacuum."""
        return self._cpp.hasScreening()

    def getScreening(self) -> tuple[float, Quantity]:
        """Get the arguments given to `setScreening`."""
        return self.getDielectric(), self.getDebyeLength()

    def getDielectric(self) -> float:
        """Get the dielectric constant of the medium."""
        return self._cpp.getDielectric()

    def getDebyeLength(self) -> Quantity:
        """Get the Debye length of the medium; 0 for no salt."""
        return self._cpp.getDebyeLength() * nanometer

    def setPoissonBoltzmann(
        self,
        radii: Numbers,
        salt: Number = 0.15,
        temperature: Number = 300,
        soluteDielectric: Number = 2,
        solventDielectric: Number = 78.54,
        probeRadius: Number = 0.14,
        ionRadius: Number = 0.2,
        linear: bool = False,
    ) -> None:
        """Average the Poisson–Boltzmann potential of the sources, joined into one molecule, in a solution of 1:1 salt.

        The range and the cutoff do not apply, and the grid's padding counts from the atoms' surfaces.

        Args:
            radii: One per particle; 0 is allowed.
            salt: In mol/l.
            temperature: In K.
            soluteDielectric, solventDielectric: Inside the solvent-excluded surface, and outside it.
            probeRadius: Of the solvent molecule that traces that surface.
            ionRadius: Ions keep this far from the atoms' surfaces.
            linear: Whether to solve the linearised equation.
        """
        radii = to_reals(radii, "the radii", "nanometer")
        if radii.ndim != 1:
            raise ValueError(f"the radii must be one number per particle, but have the shape {radii.shape}")
        self._cpp.setPoissonBoltzmann(
            radii,
            to_real(salt, "the salt concentration", "molar"),
            to_real(temperature, "the temperature", "kelvin"),
            to_real(soluteDielectric, "the solute's dielectric constant", "dimensionless"),
            to_real(solventDielectric, "the solvent's dielectric constant", "dimensionless"),
            to_real(probeRadius, "the probe's radius"),
            to_real(ionRadius, "the ions' radius"),
            bool(linear),
        )

    def getPoissonBoltzmann(self) -> PoissonBoltzmannArguments | None:
        """Get the arguments given to `setPoissonBoltzmann`, or None."""
        if (given := self._cpp.getPoissonBoltzmann()) is None:
            return None
        radii, salt, temperature, solute, solvent, probe, ion, linear = given
        return PoissonBoltzmannArguments(
            radii * nanometer,
            salt * molar,
            temperature * kelvin,
            solute,
            solvent,
            probe * nanometer,
            ion * nanometer,
            linear,
        )

    def setSolverSpacing(self, spacing: Number) -> None:
        """Have the solver divide the grid's spacing until it is no wider than this. The default is 0.1 nm."""
        self._cpp.setSolverSpacing(to_real(spacing, "the solver's spacing"))

    def getSolverSpacing(self) -> Quantity:
        """Get the widest spacing that the solver may use."""
        return self._cpp.getSolverSpacing() * nanometer

    def setSolveInterval(self, steps: SupportsIndex) -> None:
        """In a run, let one solve stand for the samples of this many steps, though never for those of two blocks.

        The default, 0, solves for every sample.
        """
        self._cpp.setSolveInterval(to_integer(steps, "the solve interval"))

    def getSolveInterval(self) -> int:
        """Get the steps that one solve may stand for."""
        return self._cpp.getSolveInterval()

    def setInteriorFilled(self, filled: bool) -> None:
        """Give each point inside the solute the Poisson–Boltzmann potential of the nearest solvent, and not its own.

        Then the mean is not swamped where charges pass through a point in some samples. The default is False.
        """
        self._cpp.setInteriorFilled(bool(filled))

    def getInteriorFilled(self) -> bool:
        """Get whether points inside the solute take the potential of the nearest solvent."""
        return self._cpp.getInteriorFilled()

    def setSolverFallback(self, allowed: bool) -> None:
        """Give AMOEBA and electrodes, which the Poisson–Boltzmann solver refuses, a FullRange map in its place.

        It is of the first group that has only a CoulombPotential, or else of the sources in the screening solvent.
        """
        self._cpp.setSolverFallback(bool(allowed))

    def getSolverFallback(self) -> bool:
        """Get whether AMOEBA and electrodes get a FullRange map in the place of a refusal."""
        return self._cpp.getSolverFallback()

    def setSamplesPerBlock(self, samples: SupportsIndex) -> None:
        """Set the length of the blocks that standard errors come from. The default, 0, keeps no error estimate.

        With AutomaticBlocks the blocks grow with the run, and the map keeps their means.
        """
        self._cpp.setSamplesPerBlock(to_integer(samples, "the samples per block"))

    def getSamplesPerBlock(self) -> int:
        """Get the length of the blocks that standard errors come from."""
        return self._cpp.getSamplesPerBlock()

    def setMaxBlocks(self, count: SupportsIndex) -> None:
        """Set how many automatic blocks there are when neighbours merge in pairs: an even number, by default 32."""
        self._cpp.setMaxBlocks(to_integer(count, "the number of blocks"))

    def getMaxBlocks(self) -> int:
        """Get how many automatic blocks there are when neighbours merge in pairs."""
        return self._cpp.getMaxBlocks()

    def getMap(self, context: openmm.Context) -> PotentialMap:
        """Get the average so far as an independent value; sampling goes on undisturbed.

        This raises if there is no sample, and gives a PotentialMapWarning for each of the map's `warnings`.
        """
        record = self._cpp.getMap(to_context(context))
        record["study"] = self._with_run_facts(record["study"], context)
        result = from_record(PotentialMap, record)
        for message in result.warnings:
            warn(message)
        return result

    def resetMap(self, context: openmm.Context) -> None:
        """Discard the average. The next sample chooses the automatic grid afresh."""
        self._cpp.resetMap(to_context(context))

    def defineGrid(self, context: openmm.Context) -> GridArguments:
        """Choose the automatic grid and the centring target now, as the first sample would, and return the grid.

        Once they are chosen this changes nothing. It lets several Contexts share one grid.
        """
        return _grid(*self._cpp.defineGrid(to_context(context)))

    def timeSamples(self, context: openmm.Context, count: SupportsIndex) -> SampleTimings:
        """Add `count` samples of the current positions, each computed from scratch, and time them."""
        return SampleTimings(*self._cpp.timeSamples(to_context(context), to_integer(count, "the count")))


def _plane_index(axis: str | int | None) -> int:
    letter = None if axis is None else to_axes(axis).lower()
    if letter not in (None, "x", "y", "z"):
        raise ValueError(f'a plane average needs one axis, such as "z", not {axis!r}')
    return -1 if letter is None else "xyz".index(letter)


def _vec3(components: Iterable[float]) -> Quantity:
    return Quantity(openmm.Vec3(*components), nanometer)


def _grid(origin: Iterable[float], spacing: Iterable[float], size: tuple[int, int, int]) -> GridArguments:
    return GridArguments(_vec3(origin), _vec3(spacing), *size)


if not TYPE_CHECKING:
    __getattr__ = former_names(__name__)
