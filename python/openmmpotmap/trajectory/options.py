"""What can be asked of a map of a trajectory."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from openmmpotmap._types import PathLike
from openmmpotmap.force import CutoffPotentialMap
from openmmpotmap.map import PotentialMap

_RANGES = {"short": CutoffPotentialMap.ShortRange, "full": CutoffPotentialMap.FullRange}
_ALGORITHMS = {
    "auto": CutoffPotentialMap.AutomaticAlgorithm,
    "direct": CutoffPotentialMap.Direct,
    "mesh": CutoffPotentialMap.Mesh,
}
_EXCLUSIVE = (
    ("forcefield", "system"),
    ("align", "center"),
    ("grid_origin", "grid_center"),
    ("grid_origin", "padding"),
    *(("like", other) for other in ("spacing", "padding", "grid_size", "grid_center", "grid_origin")),
)
_NEEDS = (("reference", "align"), ("center_axes", "center"), ("center_target", "center"), ("grid_origin", "grid_size"))


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """The keywords of `map_trajectory`. Lengths are in nm, or are Quantities. None leaves the Force's default."""

    forcefield: PathLike | Sequence[PathLike] | None = None
    """OpenMM force field files that give a PDB or mmCIF structure its charges."""
    system: PathLike | None = None
    """A serialized OpenMM System to take the charges from."""
    select: str | None = None
    """The atoms whose charges count, as an MDAnalysis selection. Selections are made once, in the first frame used."""

    start: int | None = None
    stop: int | None = None
    step: int = 1
    """The frames to use, as a slice of all the trajectories together."""

    range: str = "short"
    """Either "short" or "full"."""
    boundary: str = "auto"
    """Either "open" or "periodic". "auto" follows `system` if given, and is else periodic if there is a box."""
    cutoff: Any = None
    smearing: Any = None
    exclusion: Any = None
    algorithm: str = "auto"
    """Either "auto", "direct" or "mesh"."""
    tolerance: float | None = None

    spacing: Any = None
    padding: Any = None
    grid_center: Any = None
    grid_size: Sequence[int] | None = None
    grid_origin: Any = None
    """With `grid_size` and `spacing`, a grid fixed in space."""
    like: PathLike | PotentialMap | None = None
    """A map whose grid, and centring target, to reuse."""

    align: str | None = None
    """A selection to fit to the reference in each frame."""
    reference: PathLike | None = None
    """A coordinate file with the same atoms. By default the reference is the first frame used."""
    center: str | None = None
    """A selection whose centroid to follow without rotating."""
    center_axes: str | None = None
    center_target: Any = None
    samples_per_block: int | None = None

    checkpoint: PathLike | None = None
    """A file that records the progress. If it exists, the run resumes from it."""
    checkpoint_interval: float = 300
    """In seconds."""
    platform: str | None = None
    device: int | None = None
    threads: int | None = None
    progress: bool = False
    """Whether to show progress on standard error."""

    def __post_init__(self) -> None:
        for first, second in _EXCLUSIVE:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise ValueError(f"`{first}` and `{second}` exclude each other")
        for option, needed in _NEEDS:
            if getattr(self, option) is not None and getattr(self, needed) is None:
                raise ValueError(f"`{option}` needs `{needed}`")
        choices: Mapping[str, Any] = {
            "range": _RANGES,
            "algorithm": _ALGORITHMS,
            "boundary": ("auto", "open", "periodic"),
        }
        for option, known in choices.items():
            if getattr(self, option) not in known:
                raise ValueError(f"`{option}` must be one of {', '.join(known)}, not {getattr(self, option)!r}")
        for option in "step", "threads":
            if getattr(self, option) is not None and getattr(self, option) < 1:
                raise ValueError(f"`{option}` must be at least 1, not {getattr(self, option)}")
        if self.range == "full" and self.algorithm == "direct":
            raise ValueError("the full range needs the mesh; leave out `algorithm`")
        if self.range == "full" and self.cutoff is not None:
            raise ValueError("the full range has no cutoff; leave out `cutoff`")
        if self.exclusion and (self.range == "full" or self.algorithm == "mesh"):
            raise ValueError("`exclusion` needs the short range and the direct sum; use `smearing` instead")

    def frames_of(self, count: int) -> builtins.range:
        """The frames chosen from `count`."""
        chosen = builtins.range(count)[self.start : self.stop : self.step]
        if not chosen:
            raise ValueError(f"`start` and `stop` leave none of the {count} frames, which count from 0")
        return chosen

    def create_force(self) -> CutoffPotentialMap:
        """A Force with the settings that depend on no file."""
        force = CutoffPotentialMap()
        force.setRange(_RANGES[self.range])
        force.setAlgorithm(_ALGORITHMS[self.algorithm])
        force.setSamplesPerBlock(self.samples_per_block or 0)
        for setter, value in (
            (force.setCutoffDistance, self.cutoff),
            (force.setSmearing, self.smearing),
            (force.setExclusionRadius, self.exclusion),
            (force.setErrorTolerance, self.tolerance),
            (force.setGridSpacing, self.spacing),
            (force.setGridPadding, self.padding),
            (force.setGridCenter, self.grid_center),
            (force.setCenteringTarget, self.center_target),
        ):
            if value is not None:
                setter(value)
        if self.grid_size is not None:
            nx, ny, nz = self.grid_size
            if self.grid_origin is None:
                force.setGridSize(nx, ny, nz)
            else:
                force.setGrid(self.grid_origin, force.getGridSpacing(), nx, ny, nz)
        return force
