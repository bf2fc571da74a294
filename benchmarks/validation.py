"""Known values, reproduced by simulation with errors. Each case takes seconds on a GPU and many minutes on a CPU.

surface   the potential inside a slab of water, against the published values
voltage   the voltage across a membrane, against the one that an applied field sets
sampling  bulk water, whose true mean is 0: the true and the reported error for each sampling interval
"""

import argparse
import time
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, fastest_platform
from openmmpotmap.studies.membrane.analysis import MembraneAnalysis
from openmmpotmap.studies.reporting import mean_and_error
from openmmpotmap.units import unit_size

STEP = 0.004  # ps
VOLT = unit_size("V")
SURFACE_POTENTIALS = {"tip3p": -0.53, "spce": -0.60}  # V
SET_VOLTAGE = 0.5  # V
INTERVALS = (1, 5, 25, 100, 500, 2500)


def main() -> None:
    cases = {"surface": water_surface, "voltage": membrane_voltage, "sampling": sampling_intervals}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=cases, help="default: all")
    parser.add_argument("--picoseconds", type=float, default=400, help="of each run (default: %(default)s)")
    parser.add_argument("--equilibration", type=float, default=40, help="ps before those (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=120, help="end a run after this long (default: %(default)s)")
    parser.add_argument("--output-dir", type=Path, help="keep the profiles here")
    arguments = parser.parse_args()
    print(f"On {fastest_platform().getName()}; ± is one standard error.")
    for name in arguments.cases or cases:
        cases[name](arguments)


def water_surface(arguments: argparse.Namespace) -> None:
    for model, published in SURFACE_POTENTIALS.items():
        pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / f"{model}.pdb"))
        pdb.topology.setUnitCellDimensions((3, 3, 9))
        force = smeared_map(interval=25)
        force.setPlaneAverage("z")
        force.setCentering(range(0, pdb.topology.getNumAtoms(), 3), "z")
        force.setCenteringTarget((0, 0, 0))
        force.setGridCenter((0, 0, 0))
        (result,), length = simulate(create_system(pdb.topology, model), pdb.positions, [force], arguments)

        def step_into_water(item: PotentialMap) -> float:
            z, means = item.profile("z")
            return float(means[abs(z) < 0.6].mean() - means[abs(z) > 3].mean()) / VOLT

        measured = "{:.3f} ± {:.3f} V".format(*mean_and_error(result, step_into_water))
        print(f"Surface potential of {model}, {length:.0f} ps: {measured}; published: about {published:.2f} V")
        keep(result, model, arguments)


def membrane_voltage(arguments: argparse.Namespace) -> None:
    """Water screens the field, so its voltage drops across the membrane, here a wall of fixed atoms.

    A permittivity near 100 leaves 1% of it in the water between the two readings. Salt would take that out too, but a
    few ions need nanoseconds to average.
    """
    side, bath, wall = 2.6, 4.4, 1.5
    modeller = app.Modeller(app.Topology(), [])
    water = app.ForceField("amber14/tip3p.xml")
    modeller.addSolvent(water, boxSize=openmm.Vec3(side, side, bath))
    topology, positions = modeller.topology, np.array(modeller.positions.value_in_unit(unit.nanometer))
    topology.setUnitCellDimensions((side, side, bath + wall))
    system = create_system(topology, "tip3p")
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    field = -SET_VOLTAGE / (bath + wall) * VOLT
    pull = openmm.CustomExternalForce(f"-q*({field})*z")
    pull.addPerParticleParameter("q")
    for index in range(len(positions)):
        pull.addParticle(index, [nonbonded.getParticleParameters(index)[0]])
    system.addForce(pull)

    across = np.arange(10) * side / 10
    heights = positions[:, 2].mean() + bath / 2 + np.linspace(0.3, wall - 0.3, 4)
    sites = np.stack(np.meshgrid(across, across, heights), axis=-1).reshape(-1, 3)
    residue = topology.addResidue("WALL", topology.addChain())
    for _ in sites:
        topology.addAtom("C", app.element.carbon, residue)
        system.addParticle(0)
        nonbonded.addParticle(0, 0.34, 0.3)
    force = CutoffPotentialMap.forMembrane(topology, lipids=[a.index for a in residue.atoms()], field=(0, 0, field))
    force.setSampleInterval(25)
    (result,), length = simulate(system, np.vstack([positions, sites]), [force], arguments)
    study = MembraneAnalysis(result)
    measured = "{:.4f} ± {:.4f} V".format(*mean_and_error(result, lambda item: study.numbers(item)[1]))
    print(f"Voltage across a membrane, {length:.0f} ps: {measured}; set: {SET_VOLTAGE} V")
    keep(result, "voltage", arguments)


def sampling_intervals(arguments: argparse.Namespace) -> None:
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip3p.pdb"))
    forces = [smeared_map(interval) for interval in INTERVALS]
    results, length = simulate(create_system(pdb.topology, "tip3p"), pdb.positions, forces, arguments)
    print(f"Bulk TIP3P, {length:.0f} ps. Errors of a point in kT/e, as root mean squares over the grid.")
    print("| Every (steps) | Samples | True error | Reported | Ratio |\n|---|---|---|---|---|")
    for interval, result in zip(INTERVALS, results, strict=False):
        errors = np.nan if result.standard_error is None else result.standard_error
        true, reported = (np.sqrt(np.mean(np.square(x))) / unit_size("kT/e") for x in (result.values, errors))
        print(f"| {interval} | {result.num_samples} | {true:.3f} | {reported:.3f} | {reported / true:.2f} |")


def smeared_map(interval: int) -> CutoffPotentialMap:
    force = CutoffPotentialMap()
    force.setRange(CutoffPotentialMap.FullRange)
    force.setSmearing(0.1)
    force.setGridSpacing(0.1)
    force.setSampleInterval(interval)
    force.setSamplesPerBlock(CutoffPotentialMap.AutomaticBlocks)
    return force


def create_system(topology: app.Topology, model: str) -> openmm.System:
    field = app.ForceField(f"amber14/{model}.xml")
    return field.createSystem(topology, app.PME, 1.0 * unit.nanometer, removeCMMotion=False)


def simulate(
    system: openmm.System, positions: object, forces: list[CutoffPotentialMap], arguments: argparse.Namespace
) -> tuple[list[PotentialMap], float]:
    """At 300 K and constant volume. Returns the maps that have a sample, and the picoseconds that they cover."""
    integrator = openmm.LangevinMiddleIntegrator(300, 1, STEP)
    context = openmm.Context(system, integrator, fastest_platform())
    context.setPositions(positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=50)
    context.setVelocitiesToTemperature(300)
    advance(integrator, round(arguments.equilibration / STEP), arguments.seconds / 4)
    for force in forces:
        system.addForce(force)
    context.reinitialize(preserveState=True)
    context.setStepCount(0)
    steps = advance(integrator, round(arguments.picoseconds / STEP), arguments.seconds)
    return [force.getMap(context) for force in forces if force.getNumSamples(context)], steps * STEP


def advance(integrator: openmm.Integrator, steps: int, seconds: float) -> int:
    """Take the steps, or as many as fit in the time, and return how many."""
    deadline, done = time.monotonic() + seconds, 0
    while done < steps and (done == 0 or time.monotonic() < deadline):
        integrator.step(chunk := min(250, steps - done))
        done += chunk
    return done


def keep(result: PotentialMap, name: str, arguments: argparse.Namespace) -> None:
    if arguments.output_dir:
        arguments.output_dir.mkdir(parents=True, exist_ok=True)
        result.save(arguments.output_dir / f"{name}.npz")


if __name__ == "__main__":
    main()
