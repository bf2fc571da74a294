"""Type names that the package shares."""

import os

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
Indices = npt.NDArray[np.intp]
Mask = npt.NDArray[np.bool_]
PathLike = str | os.PathLike[str]
