"""Times `potmap map` alone and under mpirun, with one thread a rank, and compares the maps. Needs idle cores."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from _water_files import write_pqr, write_trajectory
from openmmpotmap import PotentialMap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to potmap map.")
    parser.add_argument("--atoms", type=int, default=6000)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--ranks", type=int, default=2)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pqr(folder / "water.pqr", arguments.atoms // 3)
        write_trajectory(folder / "run.dcd", arguments.atoms // 3, arguments.frames)
        command = [
            sys.executable,
            "-m",
            "openmmpotmap",
            "map",
            "water.pqr",
            "run.dcd",
            "-q",
            "--threads",
            "1",
            *options,
        ]
        seconds = []
        for launcher, output in ([], "one.npz"), (["mpirun", "-n", str(arguments.ranks)], "many.npz"):
            started = time.perf_counter()
            subprocess.run([*launcher, *command, "-o", output], cwd=folder, check=True)
            seconds.append(time.perf_counter() - started)
        one, many = (PotentialMap.load(folder / output).values for output in ("one.npz", "many.npz"))
    print(f"{arguments.frames} frames of {arguments.atoms} atoms, start-up included")
    print(f"1 process {seconds[0]:.1f} s; {arguments.ranks} ranks {seconds[1]:.1f} s; {seconds[0] / seconds[1]:.2f}x")
    print(f"relative L2 difference of the maps: {np.linalg.norm(many - one) / np.linalg.norm(one):.1e}")


if __name__ == "__main__":
    main()
