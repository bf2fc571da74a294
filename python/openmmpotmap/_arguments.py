"""Turns the Force's arguments into plain values in OpenMM's units. The C++ setters check the values themselves.

OpenMM's own conversions would take any unit for a length, and refuse NumPy scalars.
"""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import openmm

from openmmpotmap._types import Array
from openmmpotmap.units import strip_units

_INT_LIMIT = int(np.iinfo(np.intc).max)


def to_reals(value: Any, name: str, unit: str) -> Array:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    array = np.asarray(strip_units(value, name, unit))
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be given in numbers or Quantities, not as {value!r:.60}")
    return np.asarray(array, dtype=np.float64, order="C")


def to_real(value: Any, name: str, unit: str = "nanometer") -> float:
    array = to_reals(value, name, unit)
    if array.ndim != 0:
        raise TypeError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array)


def to_vector(value: Any, name: str, *, or_scalar: bool = False) -> tuple[float, float, float]:
    array = to_reals(value, name, "nanometer")
    if or_scalar and array.ndim == 0:
        array = np.full(3, array)
    if array.shape != (3,):
        raise ValueError(f"{name} must have three components, not shape {array.shape}")
    x, y, z = array.tolist()
    return x, y, z


def to_charges(value: Any) -> Array:
    array = to_reals(value, "charges", "elementary_charge")
    if array.ndim != 1:
        raise ValueError(f"charges must be one number per particle, not shape {array.shape}")
    return array


def to_positions(value: Any, name: str) -> Array:
    array = to_reals(value, name, "nanometer")
    if array.shape[1:] != (3,):
        raise ValueError(f"{name} must have shape (particles, 3), not {array.shape}")
    return array


def to_integer(value: Any, name: str) -> int:
    # The type is asked, since a Quantity passes any attribute on to its value.
    if isinstance(value, bool | np.bool_) or not hasattr(type(value), "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r:.60}")
    integer = operator.index(value)
    if abs(integer) > _INT_LIMIT:
        raise openmm.OpenMMException(f"{name} is out of range: {integer} is beyond the limit of {_INT_LIMIT}")
    return integer


def to_indices(values: Iterable[Any]) -> npt.NDArray[np.intc]:
    items = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if any(isinstance(item, bool | np.bool_) for item in items):
        raise TypeError("particle indices must be integers, not booleans; numpy.flatnonzero converts a mask")
    return np.array([to_integer(item, "a particle index") for item in items], dtype=np.intc)


def to_axes(axes: Any) -> str:
    """The letters of axes that are given as letters, as indices or as three booleans."""
    if isinstance(axes, str):
        return axes
    items = list(axes) if np.iterable(axes) else [axes]
    if len(items) == 3 and all(isinstance(item, bool | np.bool_) for item in items):
        return "".join(letter for letter, chosen in zip("xyz", items, strict=True) if chosen)
    if all(isinstance(item, str) for item in items):
        return "".join(items)
    indices = [to_integer(item, "an axis") for item in items]
    # Refusing repeats keeps (0, 0, 1), meant as booleans, from being read as x and y.
    if len(set(indices)) < len(indices) or not set(indices) <= {0, 1, 2}:
        raise ValueError(f'axes must be letters such as "z", distinct indices 0 to 2, or three booleans, not {axes!r}')
    return "".join("xyz"[index] for index in indices)


def to_context(context: Any) -> openmm.Context:
    if not isinstance(context, openmm.Context):
        remedy = "; pass simulation.context" if hasattr(context, "context") else ""
        raise TypeError(f"expected an openmm.Context, not {type(context).__name__}{remedy}")
    return context
