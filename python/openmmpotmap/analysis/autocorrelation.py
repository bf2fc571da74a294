"""How long a series remembers its values."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

FEWEST_SAMPLES = 20
_FEWEST_TIMES = 50  # A run of fewer correlation times underestimates them.


@dataclass(frozen=True, eq=False)
class Autocorrelation:
    """Lags and times are in the unit of the steps. `time` is the integral of `values`, and NaN if it is unknown.

    `bound` is "under" if the samples are too far apart to resolve the time, and "over" if the run is too short for it.
    """

    lags: Array
    values: Array
    time: float = np.nan
    error: float = np.nan
    bound: str = ""


def autocorrelate(series: Array, steps: npt.NDArray[np.int64]) -> Autocorrelation:
    """Only samples of one evenly spaced stretch are paired, so replicas and gaps do no harm."""
    gaps, counts = np.unique(np.diff(steps), return_counts=True)
    stride = gaps[counts.argmax()] if len(gaps) else 0
    if len(series) < FEWEST_SAMPLES or stride <= 0 or np.ptp(series) == 0:
        return Autocorrelation(np.empty(0), np.empty(0))
    stretches = np.split(series - series.mean(), np.flatnonzero(np.diff(steps) != stride) + 1)
    products, pairs = np.zeros((2, max(map(len, stretches))))
    for stretch in stretches:
        size = len(stretch)
        products[:size] += np.fft.irfft(np.abs(np.fft.rfft(stretch, 2 * size)) ** 2)[:size]
        pairs[:size] += np.arange(size, 0, -1)
    values = products / pairs / (products[0] / pairs[0])

    # Geyer's rule: beyond the first two neighbours whose sum is not positive there is only noise.
    is_noise = values[: len(values) // 2 * 2].reshape(-1, 2).sum(axis=1) <= 0
    window = 2 * int(is_noise.argmax()) if is_noise.any() else len(values)
    time = float(values[:window].sum() - 0.5)
    shown = values[: max(2 * window, 10)]
    lags = stride * np.arange(len(shown), dtype=np.float64)
    if time < 1:
        return Autocorrelation(lags, shown, float(stride), bound="under")
    if len(series) < _FEWEST_TIMES * time or not is_noise.any():
        return Autocorrelation(lags, shown, stride * time, bound="over")
    error = time * np.sqrt((4 * window + 2) / len(series))  # After Madras and Sokal.
    return Autocorrelation(lags, shown, stride * time, float(stride * error))
