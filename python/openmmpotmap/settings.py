"""The settings that a map was sampled with, as typed values. To add one, add a field to `Settings`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

AUTOMATIC_BLOCKS = -2
DEFAULT_MAX_BLOCKS = 32
POISSON_SETTER = "setPoissonBoltzmann"
# These need not agree in a merge: groups are compared one by one, and the number of blocks changes no meaning.
FREE_SETTERS = ("addGroup", "setMaxBlocks")


class Row(NamedTuple):
    """What is known about one setting.

    Attributes:
        setter: The Force's call, which is also the key of the setting's text.
        option: The option of `potmap map`.
        migrate: The value from the text, which is all that old files and the headers of viewer formats have.
        is_length: Whether the command line gives it in Å.
        defines_values: Whether two maps that differ in it are not the same physical quantity.
        unset: The value of a map that has settings, but not this one.
    """

    setter: str
    option: str
    migrate: Callable[[str], Any]
    is_length: bool = False
    defines_values: bool = False
    unset: Any = None


def _row(*arguments: Any, **keywords: Any) -> Any:
    return field(default=None, metadata={"row": Row(*arguments, **keywords)})


def _unless(word: str, convert: Callable[[str], Any] = str, meaning: Any = None) -> Callable[[str], Any]:
    return lambda text: meaning if text == word else convert(text)


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.replace(",", " ").split()))


def _solver_row(name: str, option: str, is_length: bool = False) -> Any:
    """A number of `setPoissonBoltzmann`, whose text is a list such as "linear, salt 0.15, temperature 300"."""

    def find(text: str) -> float:
        return float(text.partition(f", {name} ")[2].partition(",")[0])

    return _row(POISSON_SETTER, option, find, is_length, defines_values=True)


@dataclass(frozen=True)
class Settings:
    """A map's settings in nm. None means unused or unknown, as in a map from another program.

    `sources`, `alignment` and `centering` are fingerprints of the particles, and `radii` of theirs. `equation` is
    "linear" or "nonlinear" for a Poisson–Boltzmann potential, and else empty. `text` holds the same settings in words,
    by setter; equal words mean equal settings in every version of every format.
    """

    range: str | None = _row("setRange", "--range", str, defines_values=True)
    boundary: str | None = _row("setBoundary", "--boundary", str, defines_values=True)
    algorithm: str | None = _row("setAlgorithm", "--algorithm", str)
    smearing: float | None = _row("setSmearing", "--smearing", float, is_length=True, defines_values=True)
    cutoff: float | None = _row("setCutoffDistance", "--cutoff", float, is_length=True, defines_values=True)
    exclusion_radius: float | None = _row(
        "setExclusionRadius", "--exclusion", float, is_length=True, defines_values=True
    )
    error_tolerance: float | None = _row("setErrorTolerance", "--tolerance", float)
    samples_per_block: int | None = _row(
        "setSamplesPerBlock", "--samples-per-block", _unless("automatic", int, AUTOMATIC_BLOCKS)
    )
    max_blocks: int | None = _row("setMaxBlocks", "--max-blocks", int)
    dielectric: float | None = _row(
        "setScreening", "--dielectric", lambda text: _numbers(text)[0], defines_values=True, unset=1.0
    )
    debye_length: float | None = _row(
        "setScreening", "--debye-length", lambda text: _numbers(text)[1], True, defines_values=True, unset=0.0
    )
    equation: str | None = _row(
        POISSON_SETTER, "--poisson-boltzmann", lambda text: text.partition(",")[0], defines_values=True, unset=""
    )
    salt: float | None = _solver_row("salt", "--salt")
    temperature: float | None = _solver_row("temperature", "--temperature")
    solute_dielectric: float | None = _solver_row("solute_dielectric", "--solute-dielectric")
    solvent_dielectric: float | None = _solver_row("solvent_dielectric", "--solvent-dielectric")
    probe_radius: float | None = _solver_row("probe_radius", "--probe-radius", is_length=True)
    ion_radius: float | None = _solver_row("ion_radius", "--ion-radius", is_length=True)
    radii: str | None = _row(POISSON_SETTER, "the radii", lambda text: ", ".join(text.split(", ")[-2:]))
    solver_spacing: float | None = _row("setSolverSpacing", "--solver-spacing", float, is_length=True)
    plane_axis: int | None = _row("setPlaneAverage", "--plane-average", "xyz".index)
    group_plane_axis: int | None = _row("setGroupPlaneAverage", "the groups' plane average", "xyz".index)
    sources: str | None = _row("setSourceParticles", "--select", _unless("all"))
    alignment: str | None = _row("setAlignment", "--align or --reference", _unless("none"))
    centering: str | None = _row("setCentering", "--center", _unless("none", lambda text: text.partition(", ")[2]))
    centering_axes: str | None = _row(
        "setCentering", "--center-axes", _unless("none", lambda text: text.partition(",")[0])
    )
    centering_target: tuple[float, ...] | None = _row(
        "setCenteringTarget", "--center-target", _unless("first sample", _numbers), is_length=True
    )
    text: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_text(cls, text: Mapping[str, str]) -> Settings:
        """The one place where words become values. Words that mean nothing leave their setting unknown."""
        values = {}
        for name, row in TABLE.items():
            try:
                values[name] = row.migrate(text[row.setter]) if row.setter in text else row.unset if text else None
            except (ValueError, IndexError):
                values[name] = None
        return cls(**values, text=dict(text))

    @classmethod
    def from_values(cls, values: Mapping[str, Any], text: Mapping[str, str]) -> Settings:
        """From the entries of a record. Names that this version does not know are ignored."""
        known = {name: values.get(name, row.unset) for name, row in TABLE.items()}
        if known["centering_target"] is not None:
            known["centering_target"] = tuple(np.asarray(known["centering_target"]).tolist())
        return cls(**known, text=dict(text))

    def values(self) -> dict[str, Any]:
        """The settings that are in use, by name."""
        return {name: value for name in TABLE if (value := getattr(self, name)) is not None}

    def as_fields(self) -> dict[str, Any]:
        """For the constructor of a map."""
        return {"settings": self.text, "_method": self}

    def without_solver(self) -> Settings:
        """For what a Poisson–Boltzmann map holds beside that potential."""
        setters = POISSON_SETTER, "setSolverSpacing"
        cleared = {name: row.unset for name, row in TABLE.items() if row.setter in setters}
        return replace(self, **cleared, text={key: words for key, words in self.text.items() if key not in setters})

    def shared_with(self, other: Settings) -> Settings:
        """Only the settings in which both agree."""
        unknown: dict[str, Any] = {name: None for name in TABLE if getattr(self, name) != getattr(other, name)}
        text = {setter: words for setter, words in self.text.items() if other.text.get(setter) == words}
        return replace(self, **unknown, text=text)


TABLE: dict[str, Row] = {item.name: item.metadata["row"] for item in fields(Settings) if item.metadata}
