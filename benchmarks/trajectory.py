"""The rate at which `potmap map` takes a constant-pressure XTC file, beside that of one thread that only decodes it.

The decoder is MDAnalysis's. The frames are one structure, shaken and rescaled. Figures are medians, without the
start-up. Rates are frames a second of wall time. The limits follow each rate: reading alone, and the two steps of the
one thread that feeds the Context.
"""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import systems
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from openmmpotmap import MapOptions
from openmmpotmap.trajectory.job import _MOST_READERS
from openmmpotmap.trajectory.mapping import MapJob
from scipy.spatial.transform import Rotation

_DISTINCT_FRAMES = 50
_FIRST_FRAMES = 100


def write_xtc(path: Path, molecules: systems.Molecules, count: int, turns: bool) -> None:
    """Encoding is slow, so a few frames are written over and over. `turns` gives the protein random orientations."""
    protein, center = slice(molecules.alpha_carbons[-1] + 1), molecules.positions[molecules.alpha_carbons].mean(axis=0)
    random = np.random.default_rng(0)
    with XTCFile(str(path), "w") as file:
        for _ in range(_DISTINCT_FRAMES):
            scale = 1 + random.normal(0, 0.001)
            positions = molecules.positions * scale + random.normal(0, 0.003, molecules.positions.shape)
            if turns:
                positions[protein] = Rotation.random(rng=random).apply(positions[protein] - center) + center
            file.write(positions.astype(np.float32), np.diag(molecules.box * scale).astype(np.float32), 0, 0, 1000)
    frames = path.read_bytes()
    with path.open("ab") as file:
        file.writelines([frames] * (-(-count // _DISTINCT_FRAMES) - 1))


def time_frames(work: Callable[[], object], count: int) -> tuple[float, float]:
    """The wall time and the CPU time, in seconds a frame."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return (time.perf_counter() - wall) / count, (time.process_time() - cpu) / count


def time_decoding(path: Path) -> tuple[float, float]:
    with XTCFile(str(path)) as file:
        return time_frames(lambda: sum(1 for _ in file), len(file))


def time_mapping(job: MapJob) -> tuple[float, float]:
    """Once the mesh is planned for a changing box, and the kernels are compiled. Reading the map counts."""
    job.run(lambda: job.num_done == _FIRST_FRAMES)
    return time_frames(job.run, len(job.all_frames) - _FIRST_FRAMES)


def milliseconds(step: Callable[[], object], count: int) -> float:
    started = time.perf_counter()
    for _ in range(count):
        step()
    return 1e3 * (time.perf_counter() - started) / count


def describe_limits(job: MapJob, threads: int, alone: float) -> str:
    started = time.perf_counter()
    count = sum(job.source.trajectory.read_ahead(job.all_frames, lambda _: 1, min(threads, _MOST_READERS)))
    reading = count / (time.perf_counter() - started)
    setting = milliseconds(lambda: job.sampler.set_frame(job.source.first), count // 10 + 1)
    sampling = milliseconds(lambda: job.sample(0), count // 10 + 1)
    return f"reading alone {reading / alone:.2f} times; loading {setting:.2f} ms, addSample {sampling:.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", choices=systems.FILES, default="ApoA1")
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--platform")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 4, len(os.sched_getaffinity(0))])
    parser.add_argument("--align", action="store_true", help="turn the protein at random, and fit its alpha carbons")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    molecules = systems.load(arguments.system)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.xtc")
        write_xtc(path, molecules, _FIRST_FRAMES + arguments.frames, arguments.align)
        for threads in arguments.threads:
            options = MapOptions(
                system=molecules.system,
                range="full",
                smearing=0.1,
                spacing=0.1,
                align=molecules.alpha_carbons if arguments.align else None,
                allow_overlap=arguments.align,  # The turned protein lies across its water.
                platform=arguments.platform,
                threads=threads,
            )
            decoding, mapping = np.empty((2, arguments.repeats, 2))
            for repeat in range(arguments.repeats):
                job = MapJob.open(molecules.positions, [path], options)
                decoding[repeat], mapping[repeat] = time_decoding(path), time_mapping(job)
            alone, rate = 1 / np.median(decoding[:, 0]), 1 / np.median(mapping[:, 0])
            costs = mapping[:, 1] / decoding[:, 1]
            print(
                f"{molecules.name}, {threads} threads, {job.sampler.describe()}: {rate:.0f} frames/s, "
                f"{rate / alone:.2f} times decoding; {describe_limits(job, threads, alone)}\n"
                f"    CPU time over decoding's: {np.median(costs):.1f} ({costs.min():.1f} to {costs.max():.1f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
