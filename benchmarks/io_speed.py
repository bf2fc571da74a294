"""Times reading a PQR file against MDAnalysis, and writing a DX file against gridData. Figures are CPU seconds."""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import gridData
import MDAnalysis
import numpy as np
from _water_files import write_pqr
from openmmpotmap import PotentialMap, read_pqr


def best_time(function: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def compare(task: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], repeats: int) -> None:
    our_time, their_time = best_time(ours, repeats), best_time(theirs, repeats)
    print(f"{task}: {our_time:.3f} s; {peer} {their_time:.3f} s; ratio {our_time / their_time:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atoms", type=int, default=1_000_002)
    parser.add_argument("--side", type=int, default=200, help="grid points along each axis")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        pqr, dx = Path(folder, "water.pqr"), str(Path(folder, "map.dx"))
        write_pqr(pqr, arguments.atoms // 3)
        compare(
            f"reading {arguments.atoms // 3 * 3} atoms",
            lambda: read_pqr(pqr),
            f"MDAnalysis {MDAnalysis.__version__}",
            lambda: MDAnalysis.Universe(pqr, to_guess=()),
            arguments.repeats,
        )
        values = np.random.default_rng(0).normal(size=[arguments.side] * 3)
        compare(
            f"writing {arguments.side}^3 points",
            lambda: PotentialMap(values=values, origin=[0, 0, 0], spacing=[0.05] * 3).save(dx),
            f"gridData {gridData.__version__}",
            lambda: gridData.Grid(values, origin=[0, 0, 0], delta=0.5).export(dx),
            arguments.repeats,
        )


if __name__ == "__main__":
    main()
