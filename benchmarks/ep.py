"""Times potmap-ep beside other implementations of NAS EP, in alternating runs.

Each time is the one that the program itself reports for its computation. Only verified runs count.
"""

from __future__ import annotations

import argparse
import functools
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from _clock import CPU_TIME_HELP, without_waiting
from openmmpotmap import _ep


def time_own(name: str, *options: str) -> float:
    report = _ep.query(name, *options)
    if not report["verified"]:
        raise RuntimeError(f"potmap-ep failed: {'; '.join(report['failures'])}")
    return float(report["seconds"])


def time_peer(program: Path, name: str) -> float:
    output = subprocess.run([program.resolve()], capture_output=True, text=True, check=True).stdout
    if not re.search(rf"class\w*\s*=\s*{name}\b", output, re.IGNORECASE):
        raise RuntimeError(f"{program} was not built for class {name}")
    # This line has more digits than the one in NPB's result block.
    seconds = re.search(r"[CG]PU Time\s*=\s*([\d.]+)", output)
    if not seconds or not re.search(r"Verification\s*=\s*SUCCESSFUL", output):
        raise RuntimeError(f"{program} printed no verified result")
    return float(seconds[1])


def compare(title: str, contenders: dict[str, Callable[[], float]], repeats: int) -> None:
    times: dict[str, list[float]] = {label: [] for label in contenders}
    for _ in range(repeats):
        for label, measure in contenders.items():
            times[label].append(measure())
    baseline = statistics.median(next(iter(times.values())))
    print(f"\n{title}\n{'':<24}{'median ms':>11}{'least':>10}{'most':>10}{'speed-up':>10}")
    for label, values in times.items():
        median = statistics.median(values)
        print(f"{label:<24}{1e3 * median:11.1f}{1e3 * min(values):10.1f}{1e3 * max(values):10.1f}", end="")
        print(f"{baseline / median:10.2f}")


def run(arguments: argparse.Namespace) -> None:
    listing = _ep.query("--list-devices")
    names = {device["platform"]: device["name"] for device in listing["devices"] if device["index"] == 0}

    contenders: dict[str, Callable[[], float]] = {}
    if arguments.serial:
        contenders["NPB serial Fortran"] = functools.partial(time_peer, arguments.serial, "A")
    for threads in [1] if arguments.cpu_time else arguments.threads:
        contenders[f"potmap-ep --threads {threads}"] = functools.partial(time_own, "A", "--threads", str(threads))
    if arguments.cpu_time:
        contenders = {label: functools.partial(without_waiting, measure) for label, measure in contenders.items()}
    compare(f"Class A on the CPU ({names['CPU']})", contenders, arguments.repeats)

    if listing["cuda_unavailable"]:
        print(f"\nNo GPU figures: {listing['cuda_unavailable']}")
        return
    contenders = {"NPB-GPU": functools.partial(time_peer, arguments.npb_gpu, "D")} if arguments.npb_gpu else {}
    contenders["potmap-ep"] = functools.partial(time_own, "D", "--platform", "CUDA")
    compare(f"Class D on the GPU ({names['CUDA']})", contenders, arguments.repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serial", type=Path, metavar="PATH", help="NASA's serial EP, built for class A")
    parser.add_argument("--npb-gpu", type=Path, metavar="PATH", help="NPB-GPU's CUDA EP, built for class D")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], metavar="N", help="default: 1 2")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--cpu-time", action="store_true", help=CPU_TIME_HELP)
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    try:
        run(arguments)
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"ep.py: {error}")


if __name__ == "__main__":
    main()
