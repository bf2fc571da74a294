"""MRC and CCP4 maps, through mrcfile. Lengths are in Å, and values in single precision."""

import os
import warnings
from typing import Any

import numpy as np

from openmmpotmap._files import atomic_path
from openmmpotmap._types import Array, PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.formats import header
from openmmpotmap.messages import warn
from openmmpotmap.units import ANGSTROMS_PER_NM

_NUM_LABELS = 10
_LABEL_LENGTH = 80
_CHIMERAX_REACH = 10
# Bytes into the header: CCP4's flag for a skew, which its matrix and its translation follow.
_SKEW_OFFSET = 96


def write(source: MapData, path: PathLike, scale: float, description: header.Header) -> None:
    """Write `source.values * scale`."""
    import mrcfile

    line = description.line(_NUM_LABELS * _LABEL_LENGTH).encode("ascii")
    labels = [line[start : start + _LABEL_LENGTH] for start in range(0, len(line), _LABEL_LENGTH)]
    steps = source.origin / source.spacing
    on_lattice = np.abs(steps - np.rint(steps)).max() < 1e-4 and np.abs(steps).max() < 2**30
    if not on_lattice and not os.fspath(path).lower().endswith(".mrc"):
        message = f"PyMOL will misplace {os.fspath(path)}, whose origin is not a whole number of steps; use .mrc or .dx"
        warn(message, 4)
    data = np.empty(source.shape[::-1], dtype=np.float32)
    np.multiply(source.values.T, scale, out=data)
    with atomic_path(path) as temporary, mrcfile.new(temporary, data, overwrite=True) as file:
        file.voxel_size = tuple(source.spacing * ANGSTROMS_PER_NM)
        # Readers disagree on what it means to set both of these.
        if on_lattice:
            file.nstart = tuple(np.rint(steps).astype(int))
            # ChimeraX drops a start beyond ten times both the map and its cell, so such a map is given a larger cell.
            if np.abs(steps).max() > _CHIMERAX_REACH * max(source.shape) - 1:
                intervals = np.maximum(source.shape, np.ceil(np.abs(steps) / _CHIMERAX_REACH).astype(int) + 1)
                file.header.mx, file.header.my, file.header.mz = intervals
                file.header.cella = tuple(intervals * source.spacing * ANGSTROMS_PER_NM)
        else:
            file.header.origin = tuple(source.origin * ANGSTROMS_PER_NM)
        file.header.label[: len(labels)] = [label.ljust(_LABEL_LENGTH) for label in labels]
        file.header.nlabl = len(labels)


def read(path: PathLike) -> dict[str, Any]:
    """The map's fields, with values in the file's unit."""
    import mrcfile

    # Old programs leave out the format's mark or the machine stamp, which mrcfile then only warns of.
    with warnings.catch_warnings(record=True, action="always") as said:
        file = mrcfile.open(os.fspath(path), permissive=True)
    with file:
        head, data = file.header, file.data
    if data is None or data.size == 0:
        raise ValueError(f"the file is truncated, or no MRC or CCP4 map ({said[-1].message if said else 'no values'})")
    axes = [int(head.mapc) - 1, int(head.mapr) - 1, int(head.maps) - 1]  # Those of columns, rows and sections.
    if sorted(axes) != [0, 1, 2] or data.ndim > 3 or np.iscomplexobj(data) or min(head.mx, head.my, head.mz) < 1:
        raise ValueError("the file is not one real-valued volume")
    if min(head.cella.item()) <= 0:
        raise ValueError("the header gives no size for the cell, so the spacing of the points is unknown")
    if any(head.cellb.item()) and not np.allclose(head.cellb.item(), 90, atol=1e-3):
        raise ValueError(f"the cell's angles are {head.cellb.item()}; only orthogonal grids can be read")
    order = np.argsort(axes)
    spacing = np.array(head.cella.item()) / [head.mx, head.my, head.mz] / ANGSTROMS_PER_NM
    origin = np.array(head.origin.item()) / ANGSTROMS_PER_NM
    if not origin.any():
        origin = np.array([head.nxstart, head.nystart, head.nzstart])[order] * spacing
    origin = origin + _skew_translation(head) / ANGSTROMS_PER_NM
    fields = header.parse([head.label[: head.nlabl].tobytes().decode("ascii", "replace").replace("\0", " ")])
    values = data.reshape(head.nz, head.ny, head.nx).T.transpose(order)
    return fields | {"values": np.array(values, dtype=np.float64, order="C"), "origin": origin, "spacing": spacing}


def _skew_translation(head: Any) -> Array:
    """The shift in Å that CCP4 keeps in words that MRC leaves free. PyMOL saves the origin of a DX map there."""
    raw = head.tobytes()
    flag = np.frombuffer(raw, head.nx.dtype, 1, _SKEW_OFFSET)[0]
    numbers = np.frombuffer(raw, head.dmin.dtype, 12, _SKEW_OFFSET + 4)
    matrix = numbers[:9].reshape(3, 3)
    # Other programs use these words for other things, which do not look like a matrix.
    if flag == 0 or not np.isfinite(numbers).all() or not 0.1 < abs(np.linalg.det(matrix.astype(np.float64))) < 10:
        return np.zeros(3)
    if not np.allclose(matrix, np.eye(3), atol=1e-5):
        raise ValueError("the header turns the map by a skew matrix; only grids along x, y and z can be read")
    return numbers[9:].astype(np.float64)
