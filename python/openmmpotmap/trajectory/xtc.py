"""Decoding XTC frames on several threads at once.

MDAnalysis's Python class holds the GIL while it decodes. Its extension module also exports the C functions of
GROMACS's xdrfile library, and ctypes releases the GIL for those.
"""

import ctypes
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from openmmpotmap.trajectory._libraries import mdanalysis
from openmmpotmap.trajectory.frames import Frame


@functools.cache
def load_library() -> Any:
    library = ctypes.CDLL(mdanalysis().lib.formats.libmdaxdr.__file__)
    library.xdrfile_open.restype = pointer = ctypes.c_void_p
    library.xdrfile_close.argtypes = [pointer]
    library.xdr_seek.argtypes = [pointer, ctypes.c_int64, ctypes.c_int]
    library.read_xtc.argtypes = [pointer, ctypes.c_int, *[pointer] * 5]
    return library


def decode(path: str, num_atoms: int, offsets: Iterable[int]) -> Iterator[Frame]:
    """The frames that start at these bytes. Each call has a file of its own."""
    library = load_library()
    file = library.xdrfile_open(os.fsencode(path), b"r")
    if not file:
        raise ValueError("the file can no longer be opened")
    unused = np.empty(1, np.float32)  # For the step, the time and the precision.
    box = np.empty((3, 3), np.float32)
    try:
        for offset in offsets:
            positions = np.full((num_atoms, 3), np.nan, np.float32)  # A frame with fewer atoms does not fill it.
            outputs = (array.ctypes.data for array in (unused, unused, box, positions, unused))
            if library.xdr_seek(file, offset, os.SEEK_SET) or library.read_xtc(file, num_atoms, *outputs):
                raise ValueError("the data is damaged")
            yield Frame.in_cell(positions.astype(np.float64), box)
    finally:
        library.xdrfile_close(file)
