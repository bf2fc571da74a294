"""Measures the peak memory of `potmap map` on trajectories of 100 and 1,000 frames."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from _water_files import write_pqr, write_trajectory

# The process reports its own peak: the one that wait4 gives starts from this process's size at the fork.
_RUN_AND_REPORT = """
import sys
from openmmpotmap.cli import main
code = main(sys.argv[1:])
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(code)
"""


def peak_mebibytes(*arguments: object) -> float:
    command = [sys.executable, "-c", _RUN_AND_REPORT, "map", "--quiet", *map(str, arguments)]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to potmap map.")
    parser.add_argument("--atoms", type=int, default=24_000)
    parser.add_argument("--formats", nargs="+", default=["dcd", "xtc", "trr", "nc"])
    arguments, options = parser.parse_known_args()
    options = options or ["--cutoff", "4", "--spacing", "2", "--samples-per-block", "10"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pqr(folder / "water.pqr", arguments.atoms // 3)
        for extension in arguments.formats:
            for frames in 100, 1000:
                path = folder / f"run.{extension}"
                write_trajectory(path, arguments.atoms // 3, frames)
                peak = peak_mebibytes(folder / "water.pqr", path, "-o", folder / "map.npz", *options)
                size = path.stat().st_size / 2**20
                print(f"{extension:3} {frames:5} frames ({size:4.0f} MiB): peak {peak:.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
