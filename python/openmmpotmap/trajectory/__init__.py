"""Maps of structures and finished trajectories, computed by the same Force as during a simulation."""

import warnings
from typing import Any

from openmmpotmap._types import PathLike
from openmmpotmap.map import PotentialMap
from openmmpotmap.trajectory.job import MapJob
from openmmpotmap.trajectory.options import MapOptions as MapOptions


def map_trajectory(structure: PathLike, *trajectories: PathLike, **options: Any) -> PotentialMap:
    """Average the potential over the frames of trajectories, or of the structure if there are none.

    This is `potmap map` as a function. Lengths are in nm, or are Quantities.

    Args:
        structure: A file with charges (PQR, prmtop, PSF, TPR), or a PDB or mmCIF file with `forcefield` or `system`.
        trajectories: DCD, XTC, TRR, NetCDF or other coordinate files, read one after the other.
        options: The fields of `MapOptions`, which are the command's options with underscores for hyphens.

    Raises:
        ValueError: A file or an option is unusable.
        OSError: A file cannot be opened.
    """
    with warnings.catch_warnings():  # The job adds a filter for MDAnalysis.
        job = MapJob(structure, trajectories, MapOptions(**options))
        result = job.run()
        assert result is not None
        job.conclude(result, job.num_done)
    return result
