"""Reported errors against true ones, in bulk water with automatic blocks and no other setting.

The mean potential in a periodic box of liquid is 0 everywhere, so each value of the map is its own true error.
"""

import argparse

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, fastest_platform
from openmmpotmap.units import unit_size

STEP = 0.004  # ps
INTERVAL = 5
SIDE = 3.0  # nm
# The shares of the run after which the errors are compared.
STAGES = (1 / 16, 1 / 4, 1)


def start(platform: openmm.Platform, equilibration: int, seed: int) -> tuple[openmm.Context, CutoffPotentialMap]:
    force_field = app.ForceField("tip3p.xml")
    modeller = app.Modeller(app.Topology(), [])
    modeller.addSolvent(force_field, boxSize=openmm.Vec3(SIDE, SIDE, SIDE))
    system = force_field.createSystem(modeller.topology, app.PME, 0.9 * unit.nanometer, constraints=app.HBonds)
    potential = CutoffPotentialMap()
    potential.setRange(CutoffPotentialMap.FullRange)
    potential.setSmearing(0.1)
    potential.setSampleInterval(INTERVAL)
    potential.setSamplesPerBlock(CutoffPotentialMap.AutomaticBlocks)
    system.addForce(potential)
    integrator = openmm.LangevinMiddleIntegrator(300, 1, STEP)
    integrator.setRandomNumberSeed(seed)
    context = openmm.Context(system, integrator, platform)
    context.setPositions(modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=20)
    context.setVelocitiesToTemperature(300, seed)
    integrator.step(equilibration)
    potential.resetMap(context)
    return context, potential


def compare(result: PotentialMap) -> str:
    """One row of the table."""
    errors = result.standard_error
    if errors is None:
        return "fewer than two blocks"
    true, reported = (np.sqrt(np.mean(item**2)) / unit_size("kT/e") for item in (result.values, errors))
    covered = np.mean(np.abs(result.values) < 2 * errors)
    verdict = result.convergence()
    return (
        f"{verdict.num_blocks:6d} {true:8.3f} {reported:8.3f} {reported / true:6.2f} {covered:10.1%}  "
        f"{'reliable' if verdict.errors_are_reliable else 'flagged'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", help="default: the fastest")
    parser.add_argument("--picoseconds", type=float, default=400, help="the time sampled (default: 400)")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    platform = openmm.Platform.getPlatformByName(arguments.platform) if arguments.platform else fastest_platform()
    steps = round(arguments.picoseconds / STEP)
    context, potential = start(platform, steps // 20, arguments.seed)
    device = platform.getPropertyValue(context, "DeviceName") if "DeviceName" in platform.getPropertyNames() else "host"
    print(f"{context.getSystem().getNumParticles() // 3} TIP3P molecules on {platform.getName()} ({device})")
    print("Root mean square errors of a point, in kT/e")
    print("      ps blocks     true reported  ratio within two  verdict")
    done = 0
    for stage in STAGES:
        end = max(round(steps * stage), INTERVAL)
        context.getIntegrator().step(end - done)
        done = end
        result = potential.getMap(context)
        print(f"{done * STEP:8.2f} {compare(result)}", flush=True)
    print(result.convergence(units="kT/e"))


if __name__ == "__main__":
    main()
