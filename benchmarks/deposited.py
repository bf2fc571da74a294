"""From a PDB file to its surface: `potmap surface`, pictures included, against PDB2PQR and APBS on the PATH.

Each program runs on one thread with its own defaults, and they take turns. Times are CPU seconds, the least of the
rounds. With --copies, `potmap surface` also gets an assembly of that many copies of each file, side by side.
With --each, `potmap surface --each --no-pictures` also gets that many copies as files; its time is that for one.
"""

import argparse
import itertools
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from _clock import children_cpu_time
from openmmpotmap._files import open_text

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
COMMANDS = {
    "PDB2PQR": ["pdb2pqr", "--ff=AMBER", "--drop-water", "--apbs-input", "apbs.in", "one.pdb", "one.pqr"],
    "APBS": ["apbs", "apbs.in"],
}


def potmap(*words: str) -> list[str]:
    return [sys.executable, "-m", "openmmpotmap", "surface", *words, "-o", "out", "--platform", "CPU", "--threads", "1"]


def cpu_seconds(command: list[str], folder: Path) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    before = children_cpu_time()
    subprocess.run(command, cwd=folder, env=os.environ | ONE_THREAD, check=True, capture_output=True)
    return children_cpu_time() - before


def assembly(text: str, copies: int) -> str:
    """Its atoms as models on a lattice."""
    lines = [line for line in text.partition("ENDMDL")[0].splitlines() if line.startswith(("ATOM", "HETATM"))]
    lines = [line for line in lines if line[17:20] != "HOH"]
    positions = np.array([[float(line[start : start + 8]) for start in (30, 38, 46)] for line in lines])
    side = math.ceil(copies ** (1 / 3))
    models = []
    for cell in itertools.islice(np.ndindex(side, side, side), copies):
        moved = positions + (np.ptp(positions, axis=0) + 2) * cell
        atoms = (
            f"{line[:30]}{x:8.3f}{y:8.3f}{z:8.3f}{line[54:]}\n" for line, (x, y, z) in zip(lines, moved, strict=True)
        )
        models.append(f"MODEL\n{''.join(atoms)}ENDMDL\n")
    return "".join(models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, nargs="*", default=[])
    parser.add_argument("--each", type=int, nargs="*", default=[])
    arguments = parser.parse_args()
    for path in arguments.files:
        with tempfile.TemporaryDirectory() as scratch, open_text(path) as file:
            folder, text = Path(scratch), file.read()
            (folder / "one.pdb").write_text(text)
            commands = COMMANDS | {"potmap": potmap("one.pdb")}
            for copies in arguments.copies:
                (folder / f"{copies}.pdb").write_text(assembly(text, copies))
                commands[f"potmap, {copies} copies"] = potmap(f"{copies}.pdb")
            for count in arguments.each:
                names = [shutil.copy(folder / "one.pdb", folder / f"copy-{index}.pdb").name for index in range(count)]
                commands[f"each of {count}"] = potmap("--each", *names, "--no-pictures")
            rounds = [[cpu_seconds(command, folder) for command in commands.values()] for _ in range(arguments.rounds)]
        times = dict(zip(commands, np.min(rounds, axis=0), strict=True))
        for count in arguments.each:
            times[f"each of {count}"] /= count
        peers = times["PDB2PQR"] + times["APBS"]
        print(path.name)
        for name, time in times.items():
            print(f"  {name}: {time:.1f} s" + (f", {peers / time:.1f} times as fast" if name not in COMMANDS else ""))


if __name__ == "__main__":
    main()
