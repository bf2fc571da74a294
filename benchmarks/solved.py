"""What a map costs where OpenMM solves for the sources: a capacitor, and DHFR with AMOEBA."""

import argparse
import runpy
from pathlib import Path

import numpy as np
import openmm
import systems
from _slices import describe_cost, grow_blocks, time_slice
from openmm import app
from openmmpotmap import CutoffPotentialMap, fastest_platform

Case = tuple[openmm.System, openmm.Integrator, systems.Array, CutoffPotentialMap]


def capacitor() -> Case:
    """The example's cell and profile, with plates of 16 by 16 atoms."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "capacitor.py"))
    system, topology, positions = example["create_cell"](2, 16)
    return system, openmm.LangevinMiddleIntegrator(300, 1, 0.004), positions, example["create_profile"](topology)


def amoeba() -> Case:
    """With the settings of OpenMM's own benchmark, and a map at 0.1 nm."""
    pdb = systems.read_pdb("DHFR")
    options = {"vdwCutoff": 0.9, "ewaldErrorTolerance": 7.5e-4, "mutualInducedTargetEpsilon": 1e-5}
    system = app.ForceField("amoeba2009.xml").createSystem(pdb.topology, app.PME, 0.7, **options)
    for force in system.getForces():
        force.setForceGroup(int(isinstance(force, openmm.AmoebaMultipoleForce | openmm.AmoebaVdwForce)))
    potential = CutoffPotentialMap()
    potential.setRange(potential.FullRange)
    potential.setSmearing(0.1)
    potential.setGridSpacing(0.1)
    return system, openmm.MTSLangevinIntegrator(300, 1, 0.002, [(0, 2), (1, 1)]), pdb.positions, potential


def amoeba_with_plain_steps() -> Case:
    """Such a step does not end with the forces, so a sample must solve for the dipoles."""
    system, _, positions, potential = amoeba()
    return system, openmm.LangevinMiddleIntegrator(300, 1, 0.001), positions, potential


CASES = {"capacitor": capacitor, "AMOEBA": amoeba, "AMOEBA-plain": amoeba_with_plain_steps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, help="default: all on a GPU, and else the capacitor")
    parser.add_argument("--platform", help="default: the fastest")
    parser.add_argument("--samples", type=int, default=10, help="in a slice, 10 steps apart (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=10, help="default: %(default)s")
    arguments = parser.parse_args()
    platform = openmm.Platform.getPlatformByName(arguments.platform) if arguments.platform else fastest_platform()
    properties = {"Precision": "mixed"} if "Precision" in platform.getPropertyNames() else {}
    print(f"{platform.getName()}: µs a step; what a sample every 10 steps adds; its quartiles")
    for name in arguments.cases or (CASES if properties else ["capacitor"]):
        system, integrator, positions, potential = CASES[name]()
        potential.setSampleInterval(10)
        system.addForce(potential)
        context = openmm.Context(system, integrator, platform, properties)
        context.setPositions(positions)
        if name == "capacitor":  # Its liquid is built too close to the plates.
            openmm.LocalEnergyMinimizer.minimize(context, tolerance=100)
        time_slice(context, potential, 10, True)  # This compiles the kernels and makes the plan.
        grow_blocks(context, potential)
        slices = [False, True] * arguments.rounds
        seconds = [time_slice(context, potential, 10 * arguments.samples, samples) for samples in slices]
        print(f"  {name:12} {len(positions):6} atoms {describe_cost(np.reshape(seconds, (-1, 2)))}", flush=True)


if __name__ == "__main__":
    main()
