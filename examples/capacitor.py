"""The potential and the ions in salt water between two metal plates that are held at a voltage."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import openmm
from matplotlib.figure import Figure
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap, PotentialMap, fastest_platform

VOLT = 96.48533212331001  # kJ/mol/e
PITCH, LAYERS = 0.28, 3  # The metal's lattice in nm, and the layers of each plate.
RELAXED_FORCE = 100  # kJ/mol/nm, as a root mean square. The liquid is built too close to the plates.
LIQUID, CLEARANCE = 3.6, 0.12  # nm
LENGTH = LIQUID + 2 * CLEARANCE + (2 * LAYERS - 1) * PITCH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path("capacitor-output"), help="default: %(default)s")
    parser.add_argument("--volts", type=float, default=2, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=250_000, help="steps of 4 fs (default: %(default)s)")
    parser.add_argument("--equilibration", type=int, default=25_000, help="steps before those (default: %(default)s)")
    parser.add_argument("--sample-interval", type=int, default=10, help="in steps (default: %(default)s)")
    arguments = parser.parse_args()
    folder = arguments.output_dir
    folder.mkdir(parents=True, exist_ok=True)

    system, topology, positions = create_cell(arguments.volts)
    potential = create_profile(topology)
    potential.setSampleInterval(arguments.sample_interval)
    system.addForce(potential)
    integrator = openmm.LangevinMiddleIntegrator(300 * unit.kelvin, 1 / unit.picosecond, 4 * unit.femtoseconds)
    context = openmm.Context(system, integrator, fastest_platform())
    context.setPositions(positions)
    openmm.LocalEnergyMinimizer.minimize(context, RELAXED_FORCE)
    integrator.step(arguments.equilibration)
    potential.resetMap(context)
    integrator.step(arguments.steps)

    warnings.filterwarnings("ignore", ".*with_applied_field adds it")
    result = potential.getMap(context).with_applied_field(field_for(arguments.volts))
    result.save(folder / "capacitor.npz")
    error = np.nan if result.profile_error() is None else result.error_of(drop)
    print(f"The potential drops by {drop(result):.4f} ± {error:.4f} V. See {folder / 'capacitor.png'}.")
    draw(result).savefig(folder / "capacitor.png", dpi=150)


def field_for(volts: float) -> openmm.Vec3:
    """The plates touch across the periodic boundary, so a uniform field makes up the voltage between them."""
    return openmm.Vec3(0, 0, -volts * VOLT / LENGTH)


def create_cell(volts: float, across: int = 8) -> tuple[openmm.System, app.Topology, np.ndarray]:
    """The topology holds the liquid, whose particles come first. A plate is `across` atoms wide."""
    force_field = app.ForceField("amber14/spce.xml")
    liquid = app.Modeller(app.Topology(), [])
    size = openmm.Vec3(across * PITCH, across * PITCH, LIQUID)
    liquid.addSolvent(force_field, "spce", size, ionicStrength=1 * unit.molar)
    system = force_field.createSystem(liquid.topology, app.PME, 0.9, hydrogenMass=1.5, removeCMMotion=False)
    system.setDefaultPeriodicBoxVectors(*np.diag([*size[:2], LENGTH]))
    positions = np.array(liquid.positions.value_in_unit(unit.nanometer))
    positions[:, 2] += LENGTH / 2 - positions[:, 2].mean()

    # The charges move to the ConstantPotentialForce, and the NonbondedForce keeps the Lennard-Jones terms.
    electrostatics = openmm.ConstantPotentialForce()
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    nonbonded.setNonbondedMethod(nonbonded.CutoffPeriodic)
    for index in range(system.getNumParticles()):
        charge, sigma, epsilon = nonbonded.getParticleParameters(index)
        electrostatics.addParticle(charge)
        nonbonded.setParticleParameters(index, 0, sigma, epsilon)
    for index in range(nonbonded.getNumExceptions()):
        electrostatics.addException(*nonbonded.getExceptionParameters(index)[:3])

    plate = (np.indices((across, across, LAYERS)).reshape(3, -1).T + np.array([0.5, 0.5, 0.5])) * PITCH
    for sign, sites in (-1, plate), (1, plate * (1, 1, -1) + (0, 0, LENGTH)):
        atoms = {system.addParticle(0) for _ in sites}
        for _ in atoms:
            electrostatics.addParticle(0)
            nonbonded.addParticle(0, 0.26, 2)
        electrostatics.addElectrode(atoms, sign * volts / 2 * VOLT, 0.1, 0)
        positions = np.concatenate([positions, sites])
    electrostatics.setCutoffDistance(0.9)
    electrostatics.setConstantPotentialMethod(electrostatics.Matrix)
    electrostatics.setUseChargeConstraint(True)
    electrostatics.setExternalField(field_for(volts))
    system.addForce(electrostatics)
    return system, liquid.topology, positions


def create_profile(topology: app.Topology) -> CutoffPotentialMap:
    potential = CutoffPotentialMap()
    potential.setRange(potential.FullRange)
    potential.setPlaneAverage("z")
    potential.setSmearing(0.03)
    potential.setGridSpacing(0.02)
    potential.setGridCenter((0, 0, LENGTH / 2))
    potential.setSamplesPerBlock(potential.AutomaticBlocks)
    for element in app.element.sodium, app.element.chlorine:
        ions = [atom.index for atom in topology.atoms() if atom.element == element]
        potential.addGroup(element.symbol, ions, potential.NumberDensity)
    return potential


def drop(result: PotentialMap) -> float:
    """In volts, from the outermost layer of one plate to that of the other."""
    low, high = np.interp([PITCH / 2, LENGTH - PITCH / 2], *result.profile("z"))
    return float(high - low) / VOLT


def draw(result: PotentialMap) -> Figure:
    figure = Figure(figsize=(6.4, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    result.zeroed(z=(LENGTH / 2 - 0.5, LENGTH / 2 + 0.5)).plot_profile(units="V", ax=top)
    for name, group in result.groups.items():
        group.number_density.plot_profile(units="M", ax=bottom).get_lines()[-1].set_label(name)
    handles, labels = bottom.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    bottom.legend(once.values(), once.keys(), frameon=False, fontsize="small", loc="upper center")
    bottom.set(title="", ylabel="Concentration (M)")
    bottom.margins(y=0.25)
    bottom.set_ylim(bottom=0)
    for axes in top, bottom:
        for start in 0, LENGTH - LAYERS * PITCH:
            axes.axvspan(10 * start, 10 * (start + LAYERS * PITCH), color="0.9", zorder=0)
        axes.label_outer()
    return figure


if __name__ == "__main__":
    main()
