"""Checks that this installation computes correctly on every platform of this machine."""

import sys
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TextIO

import numpy as np
import openmm

from openmmpotmap import _build, _ep, _loader
from openmmpotmap._types import Array
from openmmpotmap.forces.map_force import CutoffPotentialMap

# Relative L2 differences from Reference. Two meshes may differ by as much as their default error tolerance allows.
_TOLERANCES = {"Direct": 1e-4, "Mesh": 2e-3}


class _Finding(NamedTuple):
    platform: str
    status: Literal["passed", "FAILED", "absent"]
    detail: str


def self_test(file: TextIO | None = None) -> bool:
    """Run NAS EP class W and compute a small map on each platform, and compare the results with Reference.

    Prints a line for each check to `file` (default: standard output), with the reason for each platform that does
    not load. Returns whether every check that ran passed: an absent platform is no failure.
    """

    def say(line: str) -> None:
        print(line, file=file or sys.stdout, flush=True)

    say(f"openmmpotmap {_build.VERSION} on OpenMM {openmm.Platform.getOpenMMVersion()}")
    failures = 0
    for title, findings in (("NAS EP, class W", _check_ep()), ("Potential map", _check_maps())):
        say(f"\n{title}")
        for platform, status, detail in findings:
            say(f"  {platform:<10} {status}  {detail}")
            failures += status == "FAILED"
    say(f"\nFailed checks: {failures}." if failures else "\nAll checks passed.")
    return failures == 0


def _check_ep() -> Iterator[_Finding]:
    reference: dict[str, Any] = {}
    for platform, options in (("Reference", []), ("CPU", []), ("CUDA", ["--device", "all"])):
        if platform == "CUDA" and reference.get("cuda_unavailable"):
            yield _Finding(platform, "absent", reference["cuda_unavailable"])
            continue
        try:
            report = _ep.query("W", "--platform", platform, *options)
        except RuntimeError as error:
            yield _Finding(platform, "FAILED", str(error))
            continue
        if platform == "Reference":
            reference = report
        for run in report["runs"]:
            label = f"CUDA {run['device']}" if platform == "CUDA" else platform
            if not run["verified"]:
                yield _Finding(label, "FAILED", "; ".join([run["device_name"], *run["failures"]]))
                continue
            detail = f"{run['device_name']}, {run['mops']:,.0f} Mop/s"
            if platform != "Reference" and reference.get("verified"):
                difference = max(abs(run[name] / reference[name] - 1) for name in ("sx", "sy"))
                detail += f"; the sums differ from Reference by {difference:.1e}"
            yield _Finding(label, "passed", detail)


def _check_maps() -> Iterator[_Finding]:
    present = [openmm.Platform.getPlatform(index) for index in range(openmm.Platform.getNumPlatforms())]
    present.sort(key=lambda platform: platform.getName() != "Reference")
    load_failures = _loader.load_failures()
    expected: dict[str, Array] = {}
    for platform in present:
        name = platform.getName()
        # Without its library, a platform's maps are computed on the host, and that is worth checking too.
        load_failure = load_failures.pop(name, None)
        if name in ("CUDA", "OpenCL", "HIP") and not platform.getDevices():
            yield _Finding(name, "absent", "the platform loads, but finds no device")
            continue
        try:
            backend, maps = _compute_maps(platform)
        except openmm.OpenMMException as error:
            yield _Finding(name, "FAILED", "; ".join(filter(None, [str(error), load_failure])))
            continue
        if name == "Reference":
            # Reference has nothing above it, so its two algorithms check each other.
            expected = maps
            difference = _difference(maps["Mesh"], maps["Direct"])
            passed = difference <= _TOLERANCES["Mesh"]
            yield _Finding(name, "passed" if passed else "FAILED", f"Mesh differs from Direct by {difference:.1e}")
        elif not expected:
            yield _Finding(name, "FAILED", "there is no map from Reference to compare with")
        else:
            finding = _compare(name, backend, maps, expected)
            yield finding._replace(detail=f"{finding.detail}, since {load_failure}") if load_failure else finding
    for name, reason in load_failures.items():
        yield _Finding(name, "absent", reason)


def _compare(platform: str, backend: str, maps: dict[str, Array], expected: dict[str, Array]) -> _Finding:
    differences = {algorithm: _difference(maps[algorithm], expected[algorithm]) for algorithm in _TOLERANCES}
    passed = all(difference <= _TOLERANCES[algorithm] for algorithm, difference in differences.items())
    detail = "differs from Reference by " + ", ".join(f"{value:.1e} ({name})" for name, value in differences.items())
    if backend != platform:
        detail += f"; computed by the {backend} kernel"
    return _Finding(platform, "passed" if passed else "FAILED", detail)


def _difference(values: Array, expected: Array) -> float:
    return float(np.linalg.norm(values - expected) / np.linalg.norm(expected))


def _compute_maps(platform: openmm.Platform) -> tuple[str, dict[str, Array]]:
    """Return the kernel's name and each algorithm's mean over two frames of random charges in a triclinic box."""
    random = np.random.default_rng(0)
    charges = random.uniform(-1, 1, 60)
    system = openmm.System()
    for _ in charges:
        system.addParticle(1)
    system.setDefaultPeriodicBoxVectors((2.0, 0, 0), (0.3, 2.2, 0), (-0.2, 0.4, 2.4))
    forces = {algorithm: CutoffPotentialMap() for algorithm in _TOLERANCES}
    for algorithm, force in forces.items():
        force.setAlgorithm(getattr(CutoffPotentialMap, algorithm))
        force.setBoundary(CutoffPotentialMap.Periodic)
        force.setCharges(charges)
        force.setCutoffDistance(0.9)
        force.setGridSpacing(0.08)
        force.setSampleInterval(0)
        system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform)
    for positions in random.uniform(-1, 3, (2, len(charges), 3)):
        context.setPositions(positions)
        for force in forces.values():
            force.addSample(context)
    maps = {algorithm: force.getMap(context).values for algorithm, force in forces.items()}
    return forces["Direct"].getBackend(context), maps
