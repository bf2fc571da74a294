"""What a vibrational spectrum shows of the field on a bond: its spread, its correlation time, and a frequency shift."""

import math
from dataclasses import replace

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array
from openmmpotmap.analysis.autocorrelation import Autocorrelation, autocorrelate
from openmmpotmap.analysis.estimates import Estimate
from openmmpotmap.pictures.field import BondField
from openmmpotmap.pictures.page import Answer

WAVENUMBERS = "cm⁻¹"


def spread_of(series: Array, weights: Array) -> Estimate:
    """The standard deviation over the first axis; NaN for one sample."""
    squares = (series - np.average(series, 0, weights)) ** 2 if len(series) > 1 else series * np.nan
    return Estimate.of_series(squares, weights).then(np.sqrt)


def frequencies(answers: dict[str, Answer], rate: float | None) -> dict[str, Answer]:
    """What a tuning rate makes of the "field" and its "spread"."""
    if rate is None:
        return {}
    label = answers["field"].title

    def scaled(answer: Answer, title: str) -> Answer:
        return replace(answer, title=title, value=answer.value * rate, error=answer.error * rate, unit=WAVENUMBERS)

    return {
        "shift": scaled(answers["field"], f"Frequency shift of {label}"),
        "shift_spread": scaled(answers["spread"], f"Spread of the frequency of {label}"),
    }


def correlation_of(bond: BondField, steps: npt.NDArray[np.int64], step: float | None) -> Autocorrelation:
    """In ps, if the length of a `step` is known."""
    found, scale = autocorrelate(bond.series, steps), step or 1
    return replace(found, lags=found.lags * scale, time=found.time * scale, error=found.error * scale)


def describe_bond(
    bond: BondField, weights: Array, correlation: Autocorrelation, time_unit: str, tuning_rate: float | None
) -> dict[str, Answer]:
    """By their keys in the summary."""
    found = spread_of(bond.series, weights)
    spread = Answer(f"Spread of {bond.label}", float(found.values), float(found.errors), "MV/cm", 1, is_signed=False)
    decimals = max(1 - math.floor(math.log10(correlation.time)), 0) if correlation.time > 0 else 0
    time = Answer(f"Correlation time of {bond.label}", correlation.time, correlation.error, time_unit, decimals, False)
    answers = {"field": bond.answer, "spread": spread, "correlation_time": replace(time, bound=correlation.bound)}
    return answers | frequencies(answers, tuning_rate)


def describe_methods(tuning_rate: float | None) -> str:
    return (
        "The spread is the field's standard deviation, and the correlation time the integral of its normalised "
        f"autocorrelation function, up to where that is first lost in noise. {describe_rate(tuning_rate)}"
    )


def describe_rate(rate: float | None) -> str:
    return f"Frequencies are the field times a Stark tuning rate of {rate:g} {WAVENUMBERS}/(MV/cm). " if rate else ""
