"""The lists of numbers that DX and cube files share."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from openmmpotmap._types import Array

MAX_POINTS = 10**9
LONGEST_LINE = 1 << 16
_VALUES_PER_CHUNK = 1 << 18
# Fortran writes D for E in double precision, and no letter at all before an exponent of three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)|(?<=\d)(?=[-+]\d{3}(?![\d.]))")
# In fixed columns a negative number can touch the one before it.
_FUSED_SIGN = re.compile(r"[-+]\d{2,3}(?=-\d?\.)")


def format_values(values: Array, scale: float, per_line: int, row_length: int = 0) -> Iterator[bytes]:
    """`values * scale` as text, in chunks. A line ends after `per_line` values, and with each row if rows are given."""
    from openmmpotmap import _io

    flat = np.ascontiguousarray(values, dtype=np.float64).reshape(-1)
    whole = row_length or per_line
    size = max(_VALUES_PER_CHUNK // whole, 1) * whole
    for start in range(0, len(flat), size):
        yield _io.format_values(flat[start : start + size], scale, per_line, row_length)


def check_shape(shape: Sequence[int]) -> None:
    """Refuse a header's point counts before any value is read."""
    if min(shape) < 1 or math.prod(shape) > MAX_POINTS:
        raise ValueError(f"a grid of {'×'.join(map(str, shape))} points is outside the limits, 1 to {MAX_POINTS:,}")


def parse_values(text: str, shape: Sequence[int], first_line: int) -> Array:
    """The numbers in `text`, z fastest. `text` starts on line `first_line` of its file."""
    values = _numbers(text)
    if values is None or len(values) != math.prod(shape):
        text = _FORTRAN_EXPONENT.sub("e", _FUSED_SIGN.sub(r"\g<0> ", text))
        values = _numbers(text)
    if values is None:
        raise ValueError(_describe_bad_value(text, first_line))
    if len(values) != math.prod(shape):
        cause = "truncated" if len(values) < math.prod(shape) else "inconsistent"
        raise ValueError(f"the file is {cause}: it has {len(values)} values for {'×'.join(map(str, shape))} points")
    # A number that is cut off is still a number, unless it has its whole exponent.
    if not re.search(r"(\s|[eE][-+]\d\d)\Z", text[-4:]):
        raise ValueError("the file may be truncated: no line end follows its last value")
    return values.reshape(shape)


def _numbers(text: str) -> Array | None:
    try:
        # NumPy reads blank text as one value.
        return np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except ValueError:
        return None


def _describe_bad_value(text: str, first_line: int) -> str:
    for word in re.finditer(r"\S+", text):
        try:
            float(word[0])
        except ValueError:
            line = first_line + text.count("\n", 0, word.start())
            cause = "; the file is truncated" if word.end() == len(text) else ""
            return f"line {line}: {word[0][:40]!r} is not a number{cause}"
    return "the values are not all plain numbers"


def spacing_of(axes: Array) -> Array:
    """The steps of a grid whose three step vectors are the rows of `axes`, which must lie along x, y and z."""
    steps: Array = np.diag(axes).copy()
    if np.abs(axes - np.diag(steps)).max() > 1e-6 * np.abs(steps).max():
        raise ValueError("the grid's axes are not x, y and z; only such orthogonal grids can be read")
    return steps
