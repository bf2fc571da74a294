"""The number formatter behind the DX and cube writers."""

import numpy as np
import pytest
from openmmpotmap._io import format_values


def test_values_read_as_printf_writes_them():
    random = np.random.default_rng(1)
    powers = 10.0 ** np.arange(-29, 40)
    scattered = random.normal(size=20_000) * 10.0 ** random.integers(-24, 40, 20_000)
    binary = 2.0 ** np.arange(-99, 120) * (1 + 1e-12)  # Off the exact ties, which printf rounds to even.
    values = np.concatenate([scattered, powers, powers * 0.99999996, powers * 0.99999994, binary])
    assert format_values(values, 1, 3, 0).decode().split() == [f"{value:.6e}" for value in values]


def test_extreme_values():
    values = np.array([-9e-31, -0.0, 5e-324, -1.7e308, np.inf, np.nan])
    assert format_values(values, 1, 6, 0) == b"0.000000e+00 " * 3 + b"-1.700000e+308 inf nan\n"


@pytest.mark.parametrize(
    ("per_line", "row_length", "lengths"), [(3, 0, [3, 3, 2]), (3, 4, [3, 1, 3, 1]), (2, 4, [2] * 4), (1, 8, [1] * 8)]
)
def test_lines_end_when_full_and_with_each_row(per_line, row_length, lengths):
    text = format_values(np.ones(8), -2, per_line, row_length).decode()
    assert text == "".join(" ".join(["-2.000000e+00"] * length) + "\n" for length in lengths)


@pytest.mark.parametrize("values", [np.ones(4, np.float32), np.ones(4, np.int64), np.ones(4, ">f8"), np.ones(8)[::2]])
def test_other_arrays_are_refused(values):
    with pytest.raises(ValueError, match=r"float64|contiguous"):
        format_values(values, 1, 3, 0)
