"""The one estimator of errors from block means: a jackknife that allows for correlated neighbours.

Blocks come one at a time, so that no temporary array is larger than one block. A block of weight 0 does not count.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from openmmpotmap._types import Array

Means: TypeAlias = Sequence[npt.NDArray[Any]] | npt.NDArray[Any]
Flags: TypeAlias = npt.NDArray[np.bool_]

# A correlation r between neighbours multiplies the variance of the mean by 1 + 2r. But the r of one quantity is noisy,
# and only its positive part is used, so that no error shrinks by chance. With this gain the errors of 16 to 31 blocks
# are 0.97 to 1.08 of the truth, from independent samples to a correlation time of a hundredth of the run.
_CORRELATION_GAIN = 1.5
# Fewer pairs of neighbours say nothing about their correlation.
_LEAST_PAIRS = 4


@dataclass(frozen=True, eq=False)
class Spread:
    """How much a quantity changes when one block is left out.

    Attributes:
        plain_variance: The jackknife's variance of the quantity, which is right for independent blocks.
        correlation: That of successive blocks, for each element of the quantity.
    """

    plain_variance: Array
    correlation: Array

    @property
    def variance(self) -> Array:
        """The squared standard error."""
        return self.plain_variance * (1 + _CORRELATION_GAIN * np.clip(self.correlation, 0, 1))

    @property
    def pooled_correlation(self) -> float:
        """The correlation of all elements together, each weighted by its variance."""
        total = np.nansum(self.plain_variance)
        return float(np.nansum(self.correlation * self.plain_variance) / total) if total > 0 else 0.0


def weighted_mean(means: Means, weights: Array) -> Array:
    """The mean of the blocks, in double precision."""
    shares = weights / weights.sum()
    total = np.zeros(np.shape(means[0]))
    for index in np.flatnonzero(shares).tolist():
        total += np.multiply(means[index], shares[index], dtype=np.float64)
    return total


def last_mean(whole: Array, means: Means, weights: Array) -> npt.NDArray[np.float32]:
    """The mean of the last block, from the `means` of the others and that of the `whole`."""
    if weights[-1] > 0 and weights[:-1].any():
        whole = whole + (whole - weighted_mean(means, weights[:-1])) * (weights[:-1].sum() / weights[-1])
    return whole.astype(np.float32)


def effective_count(weights: Array) -> float:
    """The number of equal weights that average as well: (Σw)²/Σw²."""
    return float(1 / ((weights / weights.sum()) ** 2).sum())


def leave_one_out(means: Means, weights: Array) -> Iterator[Array]:
    """For each block that counts, how the mean changes without it. At least two must count."""
    mean, shares = weighted_mean(means, weights), weights / weights.sum()
    for index in np.flatnonzero(weights).tolist():
        if shares[index] > 0.5:  # The usual form would cancel.
            yield weighted_mean(means, np.where(np.arange(len(weights)) == index, 0, weights)) - mean
        else:
            yield (mean - means[index]) * (shares[index] / (1 - shares[index]))


def spread(changes: Iterable[npt.ArrayLike], weights: Array, runs: npt.ArrayLike | None = None) -> Spread:
    """Sum up the change of a quantity without each block that counts. Only blocks of one run are neighbours."""
    labels = (np.zeros(len(weights)) if runs is None else np.asarray(runs))[weights > 0]
    follows = np.concatenate([[False], labels[1:] == labels[:-1]])
    squares: Any = 0.0
    products: Any = 0.0
    previous: Any = None
    for item, has_neighbor in zip(changes, follows, strict=True):
        change = np.asarray(item, dtype=np.float64)
        squares += change**2
        if has_neighbor:
            products += change * previous
        previous = change
    count, pairs = len(labels), int(follows.sum())
    correlation = np.zeros(np.shape(squares))
    if pairs >= _LEAST_PAIRS:
        np.divide(products * (count / pairs), squares, out=correlation, where=squares > 0)
        correlation += 1 / (count - 1)  # Deviations from their own mean are anticorrelated by this much.
    return Spread(np.asarray(squares * ((count - 1) / count)), correlation)


def standard_error(means: Means, weights: npt.ArrayLike, runs: npt.ArrayLike | None = None) -> Array | None:
    """The error of the weighted mean of `means` [block, ...], in order of time; None unless two blocks count."""
    weights = np.asarray(weights, dtype=np.float64)
    if np.count_nonzero(weights) < 2:
        return None
    if not all(np.isfinite(weights)) or len(weights) != len(means):
        raise ValueError(f"{len(means)} blocks need as many finite weights, not {weights.tolist()}")
    return np.sqrt(spread(leave_one_out(means, weights), weights, runs).variance)
