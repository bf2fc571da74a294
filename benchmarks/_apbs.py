"""Running APBS, which must be on the PATH, with PDB2PQR's usual settings in 150 mM salt at 300 K."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from openmmpotmap import PotentialMap
from systems import Array

PADDING = 1.2  # nm
_INPUT = """\
read
  mol pqr molecule.pqr
end
elec
  mg-auto
  dime {size}
  cglen {coarse}
  fglen {fine}
  cgcent mol 1
  fgcent mol 1
  mol 1
  {equation}
  bcfl sdh
  ion charge 1 conc 0.15 radius 2.0
  ion charge -1 conc 0.15 radius 2.0
  pdie 2.0
  sdie 78.54
  srfm smol
  chgm spl2
  sdens 10.0
  srad 1.4
  swin 0.3
  temp 300
  calcenergy no
  calcforce no
  {output}
end
quit
"""


class Molecule(NamedTuple):
    positions: Array
    charges: Array
    radii: Array


class Cost(NamedTuple):
    seconds: float  # Of CPU time.
    memory: float  # At its peak, in bytes.


def count_points(molecule: Molecule, spacing: float) -> Array:
    """The least that reach `PADDING` beyond the atoms. APBS needs a multiple of 32, plus one."""
    return 32 * np.ceil((np.ptp(molecule.positions, axis=0) + 2 * PADDING) / spacing / 32).astype(int) + 1


def solve(molecule: Molecule, spacing: float, linear: bool = True) -> PotentialMap:
    with tempfile.TemporaryDirectory() as folder:
        _run(Path(folder), molecule, spacing, linear, "write pot dx apbs")
        return PotentialMap.load(next(Path(folder).glob("apbs*.dx")), units="kT/e")


def measure(molecule: Molecule, spacing: float, linear: bool = True) -> Cost:
    """Without writing the map."""
    with tempfile.TemporaryDirectory() as folder:
        return _run(Path(folder), molecule, spacing, linear, "")


def _run(folder: Path, molecule: Molecule, spacing: float, linear: bool, output: str) -> Cost:
    rows = np.column_stack([10 * molecule.positions, molecule.charges, 10 * molecule.radii])
    np.savetxt(folder / "molecule.pqr", rows, "ATOM 1 C UNK 1 %.3f %.3f %.3f %.4f %.3f")
    size = count_points(molecule, spacing)
    fine = 10 * spacing * (size - 1)
    grid = {key: " ".join(map(str, row)) for key, row in {"size": size, "coarse": 1.7 * fine, "fine": fine}.items()}
    (folder / "apbs.in").write_text(_INPUT.format(equation="lpbe" if linear else "npbe", output=output, **grid))
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(["apbs", "apbs.in"], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise RuntimeError("APBS failed")
    return Cost(usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)
