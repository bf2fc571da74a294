"""What a map can hold, the units in which it is written, and conversions from OpenMM's."""

import enum
import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

ANGSTROMS_PER_NM = 10.0
BOHRS_PER_NM = 1 / 0.0529177210903

_MOLAR_GAS_CONSTANT = 8.31446261815324e-3  # kJ/mol/K
_FARADAY = 96.48533212331001  # kJ/mol/e per V
_ONE_4PI_EPS0 = 138.935457644  # kJ nm/mol/e²

MV_PER_CM = _FARADAY / 10
"""One of it in kJ/mol/nm/e."""

# One of each in kJ/mol/e.
_FIXED_UNITS = {
    "V": _FARADAY,
    "mV": _FARADAY / 1000,
    "kJ/mol/e": 1.0,
    "kcal/mol/e": 4.184,
    "e/A": _ONE_4PI_EPS0 * ANGSTROMS_PER_NM,
    "hartree/e": _ONE_4PI_EPS0 * BOHRS_PER_NM,
}
UNITS = ("kT/e", *_FIXED_UNITS)

# One of each in e/nm³ or 1/nm³. The first is the default of files and pictures, and the second the unit inside.
_DENSITY_UNITS = {
    "charge_density": {"e/A^3": ANGSTROMS_PER_NM**3, "e/nm^3": 1.0},
    "number_density": {"1/A^3": ANGSTROMS_PER_NM**3, "1/nm^3": 1.0, "M": 0.602214076},
}


class Unit(NamedTuple):
    """A unit's name, its size in the units used inside, and its ASCII label for a reader."""

    name: str
    size: float
    label: str

    @property
    def typeset(self) -> str:
        """The label for a picture."""
        return self.label.replace("/A", "/Å").replace("^3", "³")


class Quantity(enum.StrEnum):
    """What a map holds: a potential in kJ/mol/e, a charge density in e/nm³ or a number density in 1/nm³."""

    POTENTIAL = "potential"
    CHARGE_DENSITY = "charge_density"
    NUMBER_DENSITY = "number_density"

    @property
    def words(self) -> str:
        """The name in a sentence."""
        return self.replace("_", " ")

    @property
    def unit_names(self) -> tuple[str, ...]:
        """The units that it can be written in. The first is the default."""
        return UNITS if self is Quantity.POTENTIAL else tuple(_DENSITY_UNITS[self])

    @property
    def own_unit(self) -> Unit:
        """The unit of a map's values."""
        return self.unit("kJ/mol/e" if self is Quantity.POTENTIAL else self.unit_names[1])

    def unit(self, units: str = "kT/e", temperature: Any = 300) -> Unit:
        """The unit called `units`. A potential's unit leaves a density at its default, so one name serves a run."""
        if self is Quantity.POTENTIAL:
            return Unit(units, unit_size(units, temperature), unit_label(units, temperature))
        known = _DENSITY_UNITS[self]
        name = next(iter(known)) if units in UNITS else units
        if name not in known:
            raise ValueError(f"unknown unit {units!r} for a {self.words}; use one of {', '.join(known)}")
        return Unit(name, known[name], name)


def check_units(units: str, temperature: Any = 300) -> None:
    """Raise ValueError unless `units` is a unit of some quantity."""
    unit_size("kT/e" if any(units in known for known in _DENSITY_UNITS.values()) else units, temperature)


def unit_size(units: str, temperature: Any = 300) -> float:
    """One of `units` in kJ/mol/e: divide a map's values by it. Only kT/e depends on `temperature`, in K."""
    kelvins = to_kelvins(temperature)
    if units == "kT/e":
        return _MOLAR_GAS_CONSTANT * kelvins
    if units not in _FIXED_UNITS:
        raise ValueError(f"unknown unit {units!r}; use one of {', '.join(UNITS)}")
    return _FIXED_UNITS[units]


def unit_label(units: str, temperature: Any = 300) -> str:
    """The unit as a reader needs it: kT/e means nothing without its temperature."""
    return f"kT/e at {to_kelvins(temperature):g} K" if units == "kT/e" else units


def to_kelvins(temperature: Any) -> float:
    """A number in K, or a Quantity, as a checked number."""
    kelvins = float(strip_units(temperature, "temperature", "kelvin"))
    if not 0 < kelvins < math.inf:
        raise ValueError(f"the temperature must be above 0 K and finite, not {kelvins:g}")
    return kelvins


def to_nanometers(lengths: Any, name: str) -> Array:
    """Numbers in nm, or Quantities, as a new array of finite numbers. Errors call the argument `name`."""
    array = np.array(strip_units(lengths, name, "nanometer"), dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def to_potential(potential: Any, name: str) -> float:
    """A number in kJ/mol/e, or a Quantity in such units or in volts, as a number."""
    return float(_strip_potential(potential, name, per_length=False))


def to_field_strength(strength: Any, name: str) -> float:
    """A number in kJ/mol/nm/e, or a Quantity in such units or in volts per length, as a number."""
    return float(_strip_potential(strength, name, per_length=True))


def to_field(field: Any) -> Array:
    """A vector in kJ/mol/nm/e, or a Quantity in such units or in volts per length, as three finite numbers."""
    vector = np.array(_strip_potential(field, "the field", per_length=True), dtype=np.float64)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise ValueError(f"the field must be three finite numbers, not {vector.tolist()}")
    return vector


def strip_units(value: Any, name: str, unit_name: str) -> Any:
    """`value` with every Quantity in it replaced by its number in the unit `openmm.unit.<unit_name>`."""
    if isinstance(value, list | tuple):
        return [strip_units(item, name, unit_name) for item in value]
    if not hasattr(value, "value_in_unit"):
        return value
    import openmm.unit  # Already loaded if there is a Quantity; reading and drawing maps does without it.

    return _in_unit(value, name, getattr(openmm.unit, unit_name))


def _strip_potential(value: Any, name: str, per_length: bool) -> Any:
    if isinstance(value, list | tuple):
        return [_strip_potential(item, name, per_length) for item in value]
    if not hasattr(value, "value_in_unit"):
        return value
    from openmm import unit

    length = unit.nanometer if per_length else unit.dimensionless
    # OpenMM counts the mole as a dimension, so volts need a conversion of their own.
    if value.unit.is_compatible(unit.volt / length):
        return np.multiply(value.value_in_unit(unit.volt / length), _FARADAY)
    return _in_unit(value, name, unit.kilojoule_per_mole / unit.elementary_charge / length)


def _in_unit(quantity: Any, name: str, unit: Any) -> Any:
    if not quantity.unit.is_compatible(unit):
        raise TypeError(f"{name} is in {quantity.unit}, which does not convert to {unit}")
    return quantity.value_in_unit(unit)


def from_angstroms(angstroms: npt.ArrayLike) -> Array:
    """Lengths from a file, in nm."""
    positions: Array = np.divide(angstroms, ANGSTROMS_PER_NM, dtype=np.float64, order="C")
    return positions
