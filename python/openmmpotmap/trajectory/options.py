"""What can be asked of a pass over a trajectory. Every command words its messages by this, so it imports little."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from openmmpotmap.inputs.options import DEPOSITED, DIELECTRIC_HELP, FIELD_HELP, INPUT, POTENTIAL, InputOptions
from openmmpotmap.messages import Keyword, refusal, warn
from openmmpotmap.options import declarations, describe_fields, option

if TYPE_CHECKING:
    from openmmpotmap._types import PathLike
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.forces.sampling import SamplingForce
    from openmmpotmap.results.map import PotentialMap

_RANGES = {"short": "ShortRange", "full": "FullRange"}
_ALGORITHMS = {"auto": "AutomaticAlgorithm", "direct": "Direct", "mesh": "Mesh"}
_XYZ = ("X", "Y", "Z")
_QUANTITIES = {"potential": "Potential", "charge": "ChargeDensity", "number": "NumberDensity"}
_SOLVENT, _GRID = "Poisson–Boltzmann", "grid"
_SOLVER_ARGUMENTS = {
    "salt": "salt",
    "solute_dielectric": "soluteDielectric",
    "solvent_dielectric": "solventDielectric",
    "probe_radius": "probeRadius",
    "ion_radius": "ionRadius",
    "linear": "linear",
    "temperature": "temperature",
}
_FOLLOWING, _GROUPS, _LONG, _DEVICE = "following the solute", "groups", "long runs", "device"
SECTIONS = INPUT, DEPOSITED, POTENTIAL, _SOLVENT, _GRID, _FOLLOWING, _GROUPS, _LONG, _DEVICE
"""In the order of a command's help."""


@dataclass(frozen=True, kw_only=True)
class JobOptions(InputOptions):
    """The keywords of every pass over frames."""

    # fmt: off
    checkpoint: PathLike | None = option(
        None, _LONG, "text", "record progress here, and resume from it if it exists", metavar="FILE")
    checkpoint_interval: float = option(300, _LONG, "count", "in seconds (default: 300)", metavar="SECONDS")
    platform: str | None = option(
        None, _DEVICE, "text", "CUDA, HIP, OpenCL, CPU or Reference (default: the fastest)", metavar="P")
    device: int | None = option(
        None, _DEVICE, "integer", "the platform's device, as 'potmap devices' lists them", metavar="N")
    threads: int | None = option(
        None, _DEVICE, "count", "of the CPU platform, and to decode XTC files (default: all cores)", metavar="N")
    progress: bool = option(False, _LONG, None, "whether to show progress on standard error")
    # fmt: on

    def apply_setters(self, force: SamplingForce) -> None:
        """Pass on each option that was given and that a setter takes as it is."""
        for name, _, declared in declarations(type(self)):
            if declared.setter is not None and (value := getattr(self, name)) is not None:
                getattr(force, declared.setter)(value)

    def warn_of_angstroms(self) -> None:
        """For calls from Python, where a plain number is in nm."""
        for name, _, declared in declarations(type(self)):
            value = getattr(self, name)
            if declared.implausible and isinstance(value, numbers.Real) and float(value) >= declared.implausible:
                length = float(value)
                warn(
                    f"{name}={length:g} is in nm, which is {length * 10:g} Å; for {length:g} Å give {length / 10:g}, "
                    "or a Quantity to confirm the unit",
                    stacklevel=3,
                )


@dataclass(frozen=True, kw_only=True)
class MapOptions(JobOptions):
    """The keywords of `map_trajectory`. None leaves the Force's default.

    Lengths are in nm and fields in kJ/mol/nm/e, or are Quantities. The Å and mV/Å below are the command's units.
    A selection is MDAnalysis's text, made once in the first frame used, or indices, a mask or an AtomGroup.
    """

    EXCLUSIVE = (
        *InputOptions.EXCLUSIVE,
        ("align", "center"),
        ("align", "plane_average"),
        ("grid_origin", "grid_center"),
        ("grid_origin", "padding"),
        *(("like", other) for other in ("spacing", "padding", "grid_size", "grid_center", "grid_origin")),
    )
    NEEDS = (
        *InputOptions.NEEDS,
        ("reference", "align"),
        ("center_axes", "center"),
        ("center_target", "center"),
        ("grid_origin", "grid_size"),
        ("quantities", "groups"),
    )

    # fmt: off
    select: Any = option(
        None, INPUT, "text", "the atoms whose charges count (default: all)", metavar="SEL",
        stands_for="setSourceParticles")

    range: str | None = option(
        None, POTENTIAL, tuple(_RANGES),
        "full, at any distance (default); or short, which {cutoff}, {exclusion} and the direct sum imply",
        stands_for="setRange")
    cutoff: Any = option(
        None, POTENTIAL, "positive_length", "of the short range (default: 12 Å)", setter="setCutoffDistance",
        implausible=5)
    smearing: Any = option(
        None, POTENTIAL, "length", "standard deviation of Gaussian charges (default: 0, points)",
        setter="setSmearing", implausible=0.5)
    exclusion: Any = option(
        None, POTENTIAL, "length", "points this close to a charge are 0 in that frame", setter="setExclusionRadius",
        implausible=0.5)
    algorithm: str = option(
        "auto", POTENTIAL, tuple(_ALGORITHMS), "auto: mesh only for the full range, else direct",
        stands_for="setAlgorithm")
    tolerance: float | None = option(
        None, POTENTIAL, "real", "the mesh's relative L2 error (default: 0.001)", metavar="E",
        setter="setErrorTolerance")
    dielectric: float | None = option(
        None, POTENTIAL, "real", DIELECTRIC_HELP, metavar="EPS", stands_for="setScreening")
    applied_field: Any = option(None, POTENTIAL, "field", f"only recorded: {FIELD_HELP}", setter="setAppliedField")
    debye_length: Any = option(
        None, POTENTIAL, "length", "of salt in that medium, for the full range (default: 0, no salt)",
        stands_for="setScreening")

    poisson_boltzmann: bool = option(
        False, _SOLVENT, "switch", "solve this equation for the sources, as one molecule in salt water",
        stands_for="setPoissonBoltzmann")
    salt: Any = option(None, _SOLVENT, "real", "in mol/l (default: 0.15)", metavar="M")
    linear: bool = option(False, _SOLVENT, "switch", "solve the linearised equation")
    solute_dielectric: float | None = option(None, _SOLVENT, "real", "(default: 2)", metavar="EPS")
    solvent_dielectric: float | None = option(None, _SOLVENT, "real", "(default: 78.54)", metavar="EPS")
    probe_radius: Any = option(
        None, _SOLVENT, "length", "of the solvent that traces the surface (default: 1.4 Å)", implausible=0.5)
    ion_radius: Any = option(None, _SOLVENT, "length", "(default: 2 Å)", implausible=0.8)
    solver_spacing: Any = option(
        None, _SOLVENT, "positive_length", "the solver divides {spacing} down to this (default: 1 Å)",
        setter="setSolverSpacing")
    temperature: Any = option(300, _SOLVENT, None, "of the solution, in K")
    radii: Any = None  # One per atom, in the place of the file's or the elements'.

    spacing: Any = option(
        None, _GRID, "positive_length", "between points (default: 0.5 Å)", setter="setGridSpacing", implausible=0.5)
    padding: Any = option(
        None, _GRID, "length", "around the atoms of an open or aligned map (default: 5 Å)", setter="setGridPadding",
        implausible=4)
    grid_center: Any = option(
        None, _GRID, "point", "the centre of the automatic grid", metavar=_XYZ, setter="setGridCenter")
    grid_size: Sequence[int] | None = option(
        None, _GRID, "counts", "the numbers of points", metavar=("NX", "NY", "NZ"), stands_for="setGridSize")
    grid_origin: Any = option(
        None, _GRID, "point", "with {grid_size}, a grid fixed in space", metavar=_XYZ, stands_for="setGrid")
    plane_average: str | None = option(
        None, _GRID, ("x", "y", "z"), "keep only the exact mean of each periodic plane across this axis",
        setter="setPlaneAverage")
    like: PathLike | PotentialMap | None = option(
        None, _GRID, "text", "use this map's grid, so that the two can be merged or subtracted", metavar="MAP")

    align: Any = option(
        None, _FOLLOWING, "text", "average in the frame of these atoms, fitted to the reference", metavar="SEL",
        stands_for="setAlignment")
    reference: Any = option(
        None, _FOLLOWING, "text", "coordinates that hold at least the fitted atoms (default: the first frame used)",
        metavar="FILE")
    center: Any = option(
        None, _FOLLOWING, "text", "follow the centroid of these atoms without rotating", metavar="SEL",
        stands_for="setCentering")
    center_axes: str | None = option(None, _FOLLOWING, "text", "z for a membrane (default: xyz)", metavar="AXES")
    center_target: Any = option(
        None, _FOLLOWING, "point", "where to hold it (default: where it starts)", metavar=_XYZ,
        setter="setCenteringTarget")

    groups: Mapping[str, Any] | None = option(
        None, _GROUPS, "named", "selections by name, each of which also gets maps of its own", metavar="NAME=SEL",
        flag="--group", stands_for="addGroup")
    quantities: str | Sequence[str] | None = option(
        None, _GROUPS, "words", "of each group: potential (default), charge or number; a density needs {smearing}",
        metavar="Q", stands_for="addGroup")

    samples_per_block: int | str | None = option(
        None, _LONG, "count_or_auto", "estimate errors from blocks of N frames; auto chooses N and keeps the blocks",
        metavar="N", stands_for="setSamplesPerBlock")
    max_blocks: int | None = option(
        None, _LONG, "count", "the most automatic blocks, an even number (default: 32)", metavar="N",
        setter="setMaxBlocks")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range == "full" and self.algorithm == "direct":
            raise refusal("the full range needs the mesh; leave out {algorithm}")
        if self.range == "full" and self.cutoff is not None:
            raise refusal("the full range has no cutoff; leave out {cutoff}")
        if self.exclusion and (self.range == "full" or self.algorithm == "mesh"):
            raise refusal("{exclusion} needs the short range and the direct sum; use {smearing} instead")
        if isinstance(self.samples_per_block, str) and self.samples_per_block != "auto":
            raise refusal("{samples_per_block} must be a number or 'auto', not {!r}", self.samples_per_block)
        if self.groups is not None and not isinstance(self.groups, Mapping):
            raise refusal("{groups} must be a dict of selections by name, not {!r:.60}", self.groups)
        self.group_quantities()
        self._check_solver()

    def _check_solver(self) -> None:
        own = [*_SOLVER_ARGUMENTS.keys() - {"temperature"}, "solver_spacing", "radii"]
        others = ["cutoff", "exclusion", "dielectric", "debye_length", "plane_average"]
        for name in sorted(others if self.poisson_boltzmann else own):
            if (value := getattr(self, name)) is not None and value is not False:
                words = (
                    "{} does not apply to {poisson_boltzmann}"
                    if self.poisson_boltzmann
                    else "{} needs {poisson_boltzmann}"
                )
                raise refusal(words, Keyword(name))

    def solver_arguments(self) -> dict[str, Any]:
        """The keywords of `setPoissonBoltzmann` that were given."""
        given = {keyword: getattr(self, name) for name, keyword in _SOLVER_ARGUMENTS.items()}
        return {keyword: value for keyword, value in given.items() if value is not None}

    def group_quantities(self) -> set[str]:
        """The names of the Force's constants."""
        given = "potential" if self.quantities is None else self.quantities
        words = (given if isinstance(given, str) else ",".join(map(str, given))) if isinstance(given, Iterable) else ""
        # The results' own names, such as charge_density, are welcome too.
        chosen = {re.sub("[-_]density$", "", word.strip()) for word in words.split(",")}
        if not chosen <= _QUANTITIES.keys():
            raise refusal("{quantities} must be any of {}, not {!r:.60}", ", ".join(_QUANTITIES), given)
        return {_QUANTITIES[word] for word in chosen}

    def apply_to(self, force: CutoffPotentialMap) -> None:
        """Set what depends on no file."""
        is_short = self.cutoff is not None or self.exclusion is not None or self.algorithm == "direct"
        force.setRange(getattr(force, _RANGES[self.range or ("short" if is_short else "full")]))
        force.setAlgorithm(getattr(force, _ALGORITHMS[self.algorithm]))
        self.apply_setters(force)
        if self.samples_per_block is not None:
            length = self.samples_per_block
            force.setSamplesPerBlock(force.AutomaticBlocks if isinstance(length, str) else length)
        if self.dielectric is not None or self.debye_length is not None:
            dielectric = force.getDielectric() if self.dielectric is None else self.dielectric
            force.setScreening(dielectric, force.getDebyeLength() if self.debye_length is None else self.debye_length)
        if self.grid_size is not None:
            nx, ny, nz = self.grid_size
            if self.grid_origin is None:
                force.setGridSize(nx, ny, nz)
            else:
                force.setGrid(self.grid_origin, force.getGridSpacing(), nx, ny, nz)


MapOptions.__doc__ = f"{MapOptions.__doc__}{describe_fields(MapOptions)}"
