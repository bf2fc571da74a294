"""The error of Mesh on one frame of DHFR in its periodic cell.

ShortRange is compared with Direct, and FullRange with itself at a tolerance of 1e-6, both in double precision. The C++
tests compare with independent sums, on smaller systems.
"""

import argparse
import warnings

import numpy as np
import openmm
import systems
from openmmpotmap import CutoffPotentialMap, PotentialMapWarning, fastest_platform
from sample import make_force

TOLERANCES = (1e-2, 1e-3, 1e-4)


def compute(
    molecules: systems.Molecules, forces: list[CutoffPotentialMap], platform_name: str, precision: str
) -> list[systems.Array]:
    system = systems.bare_system(len(molecules.charges), molecules.box)
    for force in forces:
        system.addForce(force)
    platform = openmm.Platform.getPlatformByName(platform_name)
    properties = {"Precision": precision} if "Precision" in platform.getPropertyNames() else {}
    context = openmm.Context(system, openmm.VerletIntegrator(1), platform, properties)
    context.setPositions(molecules.positions)
    for force in forces:
        force.addSample(context)
    return [force.getMap(context).values for force in forces]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default=fastest_platform().getName())
    platform = parser.parse_args().platform
    warnings.simplefilter("ignore", PotentialMapWarning)
    dhfr = systems.load("DHFR")

    def force(method: str, smearing: float, tolerance: float) -> CutoffPotentialMap:
        result = make_force(dhfr, method, smearing, periodic=True)
        result.setErrorTolerance(tolerance)
        return result

    methods = [("ShortRange", "Direct", "Mesh"), ("FullRange", "FullRange", "FullRange")]
    cases = [(*method, smearing) for method in methods for smearing in (0, 0.1, 0.3)]
    exact = [force(method, smearing, 1e-6) for _, method, _, smearing in cases]
    expected = compute(dhfr, exact, "Reference" if platform == "CPU" else platform, "double")
    tried = [force(method, smearing, tolerance) for _, _, method, smearing in cases for tolerance in TOLERANCES]
    maps = iter(compute(dhfr, tried, platform, "mixed"))
    print(f"Relative L2 error on {platform} at the tolerances {TOLERANCES}")
    for (name, _, _, smearing), values in zip(cases, expected, strict=True):
        errors = [np.linalg.norm(next(maps) - values) / np.linalg.norm(values) for _ in TOLERANCES]
        print(f"{name:10} sigma {smearing:3}", *(f"{error:9.1e}" for error in errors))


if __name__ == "__main__":
    main()
