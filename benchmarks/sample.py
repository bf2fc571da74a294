"""What a sample costs alone, and as the system, the cutoff and the spacing change."""

import argparse
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import openmm
import systems
from openmmpotmap import CutoffPotentialMap, PotentialMapWarning, fastest_platform
from systems import Molecules

TIP3P_OXYGEN = -0.834


def make_force(
    molecules: Molecules, method: str, smearing: float = 0, periodic: bool = False, spacing: float = 0.05
) -> CutoffPotentialMap:
    """`method` is Direct, Mesh or FullRange. An open map lies on Parboil's lattice, a periodic one fills the cell."""
    force = CutoffPotentialMap()
    force.setCharges(molecules.charges)
    force.setSmearing(smearing)
    force.setAlgorithm(force.Direct if method == "Direct" else force.Mesh)
    force.setRange(force.FullRange if method == "FullRange" else force.ShortRange)
    if periodic:
        force.setBoundary(force.Periodic)
        force.setGridSpacing(spacing)
    else:
        systems.use_parboil_lattice(force, molecules.positions, spacing)
    return force


def split_in_four(force: CutoffPotentialMap, molecules: Molecules) -> CutoffPotentialMap:
    """Adds groups that partition the particles: the solute's two halves, and the water's."""
    solute = np.setdiff1d(np.arange(len(molecules.charges)), water_oxygens(molecules)[:, None] + np.arange(3))
    water = np.setdiff1d(np.arange(len(molecules.charges)), solute)
    for name, indices in zip("abcd", np.array_split(solute, 2) + np.array_split(water, 2), strict=True):
        force.addGroup(name, indices)
    return force


def water_oxygens(molecules: Molecules) -> np.ndarray:
    return np.flatnonzero(np.isclose(molecules.charges, TIP3P_OXYGEN))


class Bench:
    def __init__(self, platform: str) -> None:
        self.platform = openmm.Platform.getPlatformByName(platform)
        self.is_gpu = "Precision" in self.platform.getPropertyNames()
        self.properties = {"Precision": "mixed"} if self.is_gpu else {}
        self.repeats = 64 if self.is_gpu else 1

    def context(self, system: openmm.System, molecules: Molecules) -> openmm.Context:
        integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.004)
        context = openmm.Context(system, integrator, self.platform, self.properties)
        context.setPositions(molecules.positions)
        return context

    def time_maps(
        self, molecules: Molecules, forces: dict[str, CutoffPotentialMap], repeats: int = 0
    ) -> dict[str, tuple[float, float]]:
        """Print the cost of each map of a still frame, and return its seconds and evaluated pairs."""
        system = systems.bare_system(len(molecules.charges), molecules.box)
        for force in forces.values():
            system.addForce(force)
        context = self.context(system, molecules)
        results = {}
        for force in forces.values():
            force.addSample(context)
            force.getMap(context)
        for label, force in forces.items():
            runs = sorted(force.timeSamples(context, repeats or self.repeats) for _ in range(3))
            start = time.perf_counter()
            points = force.getMap(context).values.size
            read = time.perf_counter() - start
            total, binning, pairs, memory = runs[1]
            print(
                f"{molecules.name:8} {label:38} {1e3 * total:8.4f} ms (binning {1e3 * binning:6.4f})"
                f"  {1e9 * total / len(molecules.charges):6.2f} ns/atom  read {1e3 * read:4.0f} ms"
                f"  {memory / points:5.1f} B/point  {memory / len(molecules.charges):5.0f} B/atom"
            )
            results[label] = total, pairs
        return results

    def samples(self, molecules: Molecules, parboil: Path | None) -> None:
        forces = {f"{method}, open": make_force(molecules, method) for method in ("Direct", "Mesh", "FullRange")}
        for method in ("Direct", "Mesh", "FullRange"):
            forces[f"{method}, periodic"] = make_force(molecules, method, periodic=True)
        forces["FullRange, periodic, sigma 0.1"] = make_force(molecules, "FullRange", 0.1, periodic=True)
        aligned = {
            "Direct, open, aligned": make_force(molecules, "Direct"),
            "Mesh, open, aligned": make_force(molecules, "Mesh"),
            "FullRange, aligned, sigma 0.1, h 0.1": make_force(molecules, "FullRange", 0.1, True, 0.1),
        }
        for force in aligned.values():
            force.setAlignment(molecules.alpha_carbons, molecules.positions)
        seconds, evaluated = self.time_maps(molecules, forces | aligned)["Direct, open"]
        pairs = systems.count_pairs(molecules.positions, molecules.charges)
        print(
            f"{molecules.name:8} Direct, open: {pairs:.4g} pairs inside the cutoff, {pairs / seconds:.3g} a second, "
            f"{pairs / evaluated:.1%} of those evaluated"
        )
        if parboil:
            peer = time_parboil(parboil, molecules)
            print(f"{molecules.name:8} Parboil takes {1e3 * peer:.3f} ms, {peer / seconds:.2f} times as long")

    def groups(self, molecules: Molecules) -> None:
        for spacing in (0.05, 0.1):
            one, four = (make_force(molecules, "FullRange", 0.1, True, spacing) for _ in range(2))
            forces = {f"one map, h {spacing}": one, f"four groups, h {spacing}": split_in_four(four, molecules)}
            (alone, _), (split, _) = self.time_maps(molecules, forces, repeats=64).values()
            print(f"{molecules.name:8} four groups cost {split / alone:.2f} times one map")

    def changing_box(self, molecules: Molecules) -> None:
        """The worst case at constant pressure: a new box, and so a convolution, in every sample."""
        system = systems.bare_system(len(molecules.charges), molecules.box)
        force = make_force(molecules, "FullRange", 0.1, periodic=True)
        system.addForce(force)
        context = self.context(system, molecules)
        vectors = boxes(molecules)
        for count in (40, 4 * self.repeats):
            start = time.perf_counter()
            for i in range(count):
                context.setPeriodicBoxVectors(*vectors[i % 2])
                force.addSample(context)
            force.getNumSamples(context)
        seconds = (time.perf_counter() - start) / count
        print(
            f"{molecules.name:8} FullRange, sigma 0.1, a new box in every sample: {1e3 * seconds:.4f} ms, from Python"
        )

    def scaling(self, molecules: Molecules) -> None:
        methods = ("Direct", "Mesh")
        large = replicate(molecules, (2, 2, 3))
        for subject in (molecules, large):
            self.time_maps(subject, {f"{method}, open": make_force(subject, method) for method in methods})

    def settings(self, molecules: Molecules) -> None:
        forces = {}
        for method in ("Direct", "Mesh"):
            for cutoff, spacing in [(rc, 0.05) for rc in (0.8, 1.2, 1.6, 2.0)] + [(1.2, h) for h in (0.025, 0.1, 0.2)]:
                force = make_force(molecules, method, spacing=spacing)
                force.setCutoffDistance(cutoff)
                forces[f"{method}, cutoff {cutoff}, spacing {spacing}"] = force
        self.time_maps(molecules, forces)


def boxes(molecules: Molecules) -> list[list[openmm.Vec3]]:
    x, y, z = molecules.box
    return [[openmm.Vec3(s * x, 0, 0), openmm.Vec3(0, s * y, 0), openmm.Vec3(0, 0, s * z)] for s in (1, 1.001)]


def replicate(molecules: Molecules, copies: tuple[int, int, int]) -> Molecules:
    """Copies side by side, each in its own bounding box, so that the atoms have as many points each as before."""
    extent = np.ptp(molecules.positions, axis=0)
    positions = np.concatenate([molecules.positions + extent * shift for shift in np.ndindex(copies)])
    charges = np.tile(molecules.charges, np.prod(copies))
    return Molecules(f"{len(charges)}", positions, charges, extent * copies, openmm.System(), [])


def time_parboil(program: Path, molecules: Molecules) -> float:
    """The seconds that Parboil reports for its GPU kernels or, in a CPU build, for computing."""
    with tempfile.TemporaryDirectory() as folder:
        systems.write_pqr(Path(folder, "in.pqr"), molecules.positions, molecules.charges)
        command = [str(program.resolve()), "-i", "in.pqr", "-o", "out.dat"]
        output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    timers = {name: float(value) for name, value in re.findall(r"^(Kernel|Compute)\s*:\s*([\d.]+)", output, re.M)}
    return timers.get("Kernel") or timers["Compute"]


def main() -> None:
    parts = ["samples", "groups", "changing_box", "scaling", "settings"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {parts}; default: all on a GPU, else samples")
    parser.add_argument("--platform", default=fastest_platform().getName())
    parser.add_argument("--systems", nargs="+", choices=list(systems.FILES), default=list(systems.FILES))
    parser.add_argument("--parboil", type=Path, help="a cutcp binary to compare with")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts {sorted(unknown)}; choose from {parts}")
    warnings.simplefilter("ignore", PotentialMapWarning)

    bench = Bench(arguments.platform)
    chosen = arguments.parts or (parts if bench.is_gpu else ["samples"])
    probe = openmm.Context(systems.bare_system(1, np.ones(3)), openmm.VerletIntegrator(1), bench.platform)
    device = bench.platform.getPropertyValue(probe, "DeviceName") if bench.is_gpu else "the host"
    del probe
    print(f"{arguments.platform} on {device}; times are for one sample")
    for name in arguments.systems:
        molecules = systems.load(name)
        if "samples" in chosen:
            bench.samples(molecules, arguments.parboil)
        for part in ("groups", "changing_box"):
            if part in chosen:
                getattr(bench, part)(molecules)
        if "settings" in chosen and name == "DHFR":
            bench.settings(molecules)
        if "scaling" in chosen and name == "ApoA1":
            bench.scaling(molecules)


if __name__ == "__main__":
    main()
