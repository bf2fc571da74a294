"""MRC and CCP4 maps, through mrcfile. Lengths are in Å, and values in single precision."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import atomic_path
from openmmpotmap._optional import require
from openmmpotmap._types import PathLike
from openmmpotmap._warnings import PotentialMapWarning
from openmmpotmap.formats import header
from openmmpotmap.units import ANGSTROMS_PER_NM

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

_NUM_LABELS = 10
_LABEL_LENGTH = 80


def library() -> Any:
    """The mrcfile module."""
    return require("mrcfile", "MRC and CCP4 files")


def write(source: PotentialMap, path: PathLike, scale: float, description: header.Header) -> None:
    """Write `source.values * scale`."""
    line = description.line(_NUM_LABELS * _LABEL_LENGTH).encode("ascii")
    labels = [line[start : start + _LABEL_LENGTH] for start in range(0, len(line), _LABEL_LENGTH)]
    steps = source.origin / source.spacing
    on_lattice = np.abs(steps - np.rint(steps)).max() < 1e-4 and np.abs(steps).max() < 2**30
    if not on_lattice and not os.fspath(path).lower().endswith(".mrc"):
        message = f"PyMOL will misplace {os.fspath(path)}, whose origin is not a whole number of steps; use .mrc or .dx"
        warnings.warn(message, PotentialMapWarning, stacklevel=4)
    data = np.empty(source.shape[::-1], dtype=np.float32)
    np.multiply(source.values.T, scale, out=data)
    with atomic_path(path) as temporary, library().new(temporary, data, overwrite=True) as file:
        file.voxel_size = tuple(source.spacing * ANGSTROMS_PER_NM)
        # Readers disagree on what it means to set both of these.
        if on_lattice:
            file.nstart = tuple(np.rint(steps).astype(int))
        else:
            file.header.origin = tuple(source.origin * ANGSTROMS_PER_NM)
        file.header.label[: len(labels)] = [label.ljust(_LABEL_LENGTH) for label in labels]
        file.header.nlabl = len(labels)


def read(path: PathLike) -> dict[str, Any]:
    """The map's fields, with values in the file's unit."""
    with library().open(os.fspath(path)) as file:
        head, data = file.header, file.data
    axes = [int(head.mapc) - 1, int(head.mapr) - 1, int(head.maps) - 1]  # Those of columns, rows and sections.
    if sorted(axes) != [0, 1, 2] or data.ndim > 3 or np.iscomplexobj(data) or min(head.mx, head.my, head.mz) < 1:
        raise ValueError("the file is not one real-valued volume")
    if not np.allclose(head.cellb.item(), 90, atol=1e-3):
        raise ValueError(f"the cell's angles are {head.cellb.item()}; only orthogonal grids can be read")
    order = np.argsort(axes)
    spacing = np.array(head.cella.item()) / [head.mx, head.my, head.mz] / ANGSTROMS_PER_NM
    origin = np.array(head.origin.item()) / ANGSTROMS_PER_NM
    if not origin.any():
        origin = np.array([head.nxstart, head.nystart, head.nzstart])[order] * spacing
    fields = header.parse([head.label[: head.nlabl].tobytes().decode("ascii", "replace").replace("\0", " ")])
    values = data.reshape(head.nz, head.ny, head.nx).T.transpose(order)
    return fields | {"values": np.array(values, dtype=np.float64, order="C"), "origin": origin, "spacing": spacing}
