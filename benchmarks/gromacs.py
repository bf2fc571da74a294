"""The membrane study against `gmx potential`, which must be on the PATH: the same frames and groups, on one core.

Times are CPU times a frame, from the difference between a long and a short pass, so that start-up cancels.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from _clock import children_cpu_time
from numpy.typing import NDArray
from openmmpotmap import PotentialMap
from openmmpotmap.studies.membrane import MembraneStudy
from openmmpotmap.studies.membrane.analysis import MembraneAnalysis
from openmmpotmap.studies.reporting import mean_and_error
from openmmpotmap.trajectory.options import JobOptions
from scipy.ndimage import gaussian_filter1d

Array = NDArray[np.float64]

SLICES = 4000  # With fewer, rounding the charges to a slice adds noise.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("structure", type=Path, help="a TPR file of a bilayer in water, across z")
    parser.add_argument("trajectory", type=Path, help="an XTC file")
    parser.add_argument("--copies", type=int, default=10, help="of the trajectory in the long pass (default: 10)")
    parser.add_argument("--repeats", type=int, default=3, help="of each pass (default: 3)")
    arguments = parser.parse_args()
    structure, trajectory = arguments.structure.resolve(), arguments.trajectory.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("topol.tpr").symlink_to(structure)
        Path("short.xtc").symlink_to(trajectory)
        write_copies(arguments.copies)
        times, counts = np.empty((arguments.repeats, 2, 2)), {}
        for repeat in times:
            for row, frames in zip(repeat, ("long.xtc", "short.xtc"), strict=True):
                row[0], result, parts = our_pass(frames)
                row[1], counts[frames] = their_pass(frames, parts), result.num_samples
        compare(result, np.loadtxt("potential.xvg", comments=("#", "@")))
    per_frame = 1000 * (times[:, 0] - times[:, 1]) / (counts["long.xtc"] - counts["short.xtc"])
    ours, theirs = np.median(per_frame, axis=0)
    ratios = ", ".join(f"{ratio:.2f}" for ratio in per_frame[:, 0] / per_frame[:, 1])
    print(
        f"CPU time a frame for the total and {len(parts)} parts: potmap {ours:.2f} ms, gmx {theirs:.2f} ms, "
        f"ratio {ours / theirs:.2f} (each repeat: {ratios})"
    )


def write_copies(count: int) -> None:
    """Each copy is moved sideways, since potmap leaves out a frame that it has seen."""
    with open("long.xtc", "wb") as file:
        for copy in range(count):
            gmx(f"trjconv -f short.xtc -o copy.xtc -trans {0.01 * copy} 0 0 -t0 {copy * 1e5}", "0\n")
            file.write(Path("copy.xtc").read_bytes())


def our_pass(frames: str) -> tuple[float, PotentialMap, dict[str, list[int]]]:
    """What `potmap membrane` does before it writes its report. Returns its CPU time, result and parts."""
    job, _ = MembraneStudy().open_job("topol.tpr", [frames], JobOptions(platform="CPU", threads=1))
    force = job.sampler.force
    start = time.process_time()
    result = job.complete()
    seconds = time.process_time() - start
    return seconds, result, dict(force.getGroupParameters(index)[:2] for index in range(force.getNumGroups()))


def their_pass(frames: str, parts: dict[str, list[int]]) -> float:
    groups = {"total": np.sort(np.concatenate(list(parts.values()))), **parts}
    with open("index.ndx", "w") as file:
        for name, indices in groups.items():
            np.savetxt(file, np.add(indices, 1), "%d", header=f"[ {name} ]", comments="")
    answers = "\n".join([*map(str, range(len(groups))), "lipids", ""])
    return gmx(f"potential -f {frames} -n -center -sl {SLICES} -ng {len(groups)}", answers)


def gmx(command: str, answers: str) -> float:
    """Returns its CPU time."""
    before = children_cpu_time()
    outcome = subprocess.run(["gmx", "-nobackup", *command.split()], input=answers, text=True, capture_output=True)
    if outcome.returncode != 0:
        raise SystemExit(outcome.stderr[-2000:])
    return children_cpu_time() - before


def compare(result: PotentialMap, table: Array) -> None:
    """GROMACS's profiles get our smearing and level in the bulk, and equal ends, as a periodic potential has."""
    study = MembraneAnalysis(result)
    values, errors = mean_and_error(result, lambda item: study.profiles(item)[:, 0])
    share = (np.arange(SLICES) + 0.5) / SLICES
    inner = np.abs(study.heights) < study.length / 2 - 0.2  # A charged part has a kink at the boundary.
    bulk = np.concatenate([study.baths.lower.planes, study.baths.upper.planes])
    bulk = bulk[inner[bulk]]
    print(f"{result.num_samples} frames, in V.")
    print("| Part | At the centre | gmx | Largest difference | Median standard error |\n|---|---|---|---|---|")
    for name, ours, error, theirs in zip(["total", *study.parts], values, errors, table.T[1:], strict=True):
        periodic = theirs - (theirs[-1] - theirs[0]) * share
        smeared = gaussian_filter1d(periodic, result.method.smearing / study.length * SLICES, mode="wrap")
        theirs = np.interp(study.heights / study.length + 0.5, share, smeared)
        theirs += (ours - theirs)[bulk].mean()
        centers = " | ".join(f"{np.interp(0, study.heights, line):.3f}" for line in (ours, theirs))
        print(f"| {name} | {centers} | {np.abs(ours - theirs)[inner].max():.3f} | {np.median(error):.3f} |")


if __name__ == "__main__":
    main()
