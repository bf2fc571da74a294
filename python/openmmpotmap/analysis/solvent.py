"""The potential that the solvent feels around a molecule, from the water of a run or from a continuum in its place."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
from scipy import fft, ndimage

from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.units import ANGSTROMS_PER_NM, unit_size

WATER_DIELECTRIC = 78.5
PER_NM3_IN_MOLAR = 1 / 0.602214076

_COULOMB = unit_size("e/A") / ANGSTROMS_PER_NM  # kJ nm/mol/e²
_BULK_DISTANCE = 1.0  # nm from where water ends
_LEAST_BULK_DISTANCE = 0.7
_EVENING_WIDTH = 0.25  # nm; it evens one frame's water out to within 5%.
_FADING_DENSITY = 0.01  # of the bulk's
# The median deviation of one frame's water density from its evened one, over the mean, at a smearing of 0.1 nm. It is
# within 0.01 of this in OpenMM's boxes of TIP3P, SPC/E and TIP4P-Ew.
_GRAIN_OF_ONE_FRAME = 0.31


@dataclass(frozen=True, eq=False)
class Bulk:
    """The grid points that are far from anything but water."""

    mask: npt.NDArray[np.bool_]
    density: float
    arrangements: float
    """How many independent frames would leave the water as even as it is here. Only for a smearing of 0.1 nm."""


def smooth(values: Array, spacing: Array, width: float, wraps: bool) -> Array:
    """Convolve with a Gaussian. A grid that is no periodic cell is mirrored at its faces."""
    smoothed: Array = ndimage.gaussian_filter(values, width / spacing, mode="wrap" if wraps else "reflect")
    return smoothed


def find_bulk(water: Array, spacing: Array, wraps: bool) -> Bulk:
    """From the water's number density. Raises ValueError if the grid does not reach the bulk."""
    even = smooth(water, spacing, _EVENING_WIDTH, wraps)
    if not even.max() > 0:
        raise ValueError("no water came near the grid")
    level = float(np.median(even[even > even.max() / 2]))
    mask = even > level / 2
    if not mask.all():
        margins = np.minimum(np.ceil(_BULK_DISTANCE / spacing).astype(int), water.shape) * wraps
        padded = np.pad(mask, np.column_stack([margins, margins]), mode="wrap")
        inner = tuple(slice(margin, margin + count) for margin, count in zip(margins, water.shape, strict=True))
        distances = np.minimum(ndimage.distance_transform_edt(padded, sampling=spacing)[inner], 2 * _BULK_DISTANCE)
        if distances.max() < _LEAST_BULK_DISTANCE:
            raise ValueError(
                f"the grid does not reach bulk water, where the zero is: no point is {_LEAST_BULK_DISTANCE} nm inside "
                "the water; use more padding or more water"
            )
        mask = distances >= min(_BULK_DISTANCE, 0.8 * distances.max())
    grain = float(np.median(np.abs(water - even)[mask])) / level
    return Bulk(mask, level, (_GRAIN_OF_ONE_FRAME / grain) ** 2 if grain else math.inf)


def water_weighted(potential: Array, water: Array, bulk: Bulk, spacing: Array, width: float, wraps: bool) -> Array:
    """G∗(ρφ) / G∗ρ, measured from the bulk. It fades to 0 where there is next to no water."""
    zero = np.average(potential[bulk.mask], weights=water[bulk.mask])
    weights = np.maximum(smooth(water, spacing, width, wraps), _FADING_DENSITY * bulk.density)
    weighted: Array = smooth(water * (potential - zero), spacing, width, wraps) / weights
    return weighted


def debye_length(molarity: float, temperature: float = 300) -> float:
    """Of a 1:1 salt in water, in nm. Without salt it is 0, as `setScreening` takes it."""
    if not 0 <= molarity <= 10:
        raise refusal("{salt} must be from 0 to 10 mol/l, not {:g}; 150 mM is 0.15", molarity)
    bjerrum = _COULOMB / (WATER_DIELECTRIC * unit_size("kT/e", temperature))
    return 1 / math.sqrt(8 * math.pi * bjerrum * molarity / PER_NM3_IN_MOLAR) if molarity else 0.0


class Screening:
    """Turns a smooth charge density on an open grid into its potential in salt water, as `setScreening` would.

    The kernel is cut off beyond the grid's diagonal, which makes its spectrum smooth (Vico, Greengard and Ferrando).
    """

    def __init__(self, shape: tuple[int, ...], spacing: Array, length: float) -> None:
        sides = spacing * shape
        reach = float(np.linalg.norm(sides)) if length == 0 else min(float(np.linalg.norm(sides)), 6 * length)
        self._shape = shape
        self._padded = [fft.next_fast_len(int(count), True) for count in np.ceil((sides + reach) / spacing)]
        x, y, z = (2 * np.pi * np.fft.fftfreq(n, step) for n, step in zip(self._padded, spacing, strict=True))
        k = np.sqrt(x[:, None, None] ** 2 + y[:, None] ** 2 + z[: len(z) // 2 + 1] ** 2)
        k[0, 0, 0] = 1e-3 / reach  # The limit, to six digits.
        kappa = 1 / length if length else 0.0
        beyond = np.exp(-kappa * reach) * (np.cos(k * reach) + kappa * np.sin(k * reach) / k)
        self._spectrum = (4 * np.pi * _COULOMB / WATER_DIELECTRIC * (1 - beyond) / (k**2 + kappa**2)).astype(np.float32)

    def __call__(self, density: Array) -> Array:
        spectrum = fft.rfftn(density.astype(np.float32), self._padded) * self._spectrum
        return np.array(fft.irfftn(spectrum, self._padded)[tuple(map(slice, self._shape))], dtype=np.float64)
