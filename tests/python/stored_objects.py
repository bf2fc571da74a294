"""One of everything that a program can pickle. The samples in tests/data/pickles hold what `everything` gave."""

import dataclasses
from pathlib import Path

import numpy as np
import openmm
from gas import Gas, jumping_frames
from openmm import app
from openmmpotmap import (
    CutoffPotentialMap,
    FieldProbes,
    FieldProbesReporter,
    MapOptions,
    PotentialMapReporter,
    read_pqr,
)
from probe_support import gas
from study_support import WATER, build, ion, peptide, sample, write_pqr


def studies():
    """For each study its Force, and the topology, charges and frames to `sample`."""
    random = np.random.default_rng(0)
    topology, charges = build([ion("NA", "Na", 1)])
    surface = CutoffPotentialMap.forSurface(topology, [(0, 0, 0)], solute=[0], salt=0, method="screened")
    surface.setGrid((-0.6, -0.6, -0.6), 0.15, 9, 9, 9)
    made = {"surface": (surface, topology, charges, np.zeros((1, 1, 3)))}

    lipid = "POPC", [("N", "N", -0.1), ("C1", "C", 0.1), ("C2", "C", 0), ("C3", "C", 0)]
    waters = np.arange(1.3, 2.75, 0.1)
    topology, charges = build([lipid] * 2 + [WATER] * len(waters), (1.5, 1.5, 4))
    frames = random.uniform(0, 1.5, (1, len(charges), 3))
    frames[..., 2] = [1, 0.7, 0.4, 0.1, -1, -0.7, -0.4, -0.1, *np.repeat(waters, 3)]
    made["membrane"] = CutoffPotentialMap.forMembrane(topology, field=(0, 0, 1)), topology, charges, frames

    residues, positions = peptide()
    topology, charges = build(residues)
    frames = positions + random.normal(0, 0.005, (4, *positions.shape))
    made["field"] = FieldProbes.forBonds(topology, [(7, 8)], own_residues=True), topology, charges, frames
    for force, *_ in made.values():
        force.setSampleInterval(100)  # That of the oldest samples.
    return made


def result_of(force, context):
    return force.getReadings(context) if isinstance(force, FieldProbes) else force.getMap(context)


def simulation():
    """Free charges, with probes and a map that sample every second step."""
    system, probes = gas(interval=2)
    potential = CutoffPotentialMap()
    potential.setCharges(probes.getCharges())
    potential.setGrid((0, 0, 0), 0.5, 2, 2, 2)
    potential.setSampleInterval(2)
    system.addForce(potential)
    platform = openmm.Platform.getPlatform("Reference")
    made = app.Simulation(app.Topology(), system, openmm.VerletIntegrator(0.001), platform)
    made.context.setPositions(np.random.default_rng(0).uniform(0, 2, (12, 3)))
    return made


def everything():
    """This writes files in the working folder."""
    objects = {}
    for name, (force, *system) in studies().items():
        copy, context = sample(force, *system)
        objects[name] = {"force": force, "checkpoint": copy.createCheckpoint(context)}
        objects[name]["result"] = result_of(copy, context)
    readings = objects["field"]["result"]
    page = readings.report("report")  # The readings now hold what they have computed, too.
    objects["page"] = dataclasses.replace(page, pictures=[dataclasses.replace(page.pictures[0], png=b"picture")])
    objects |= {"reading": readings.mean, "probe": readings.probes[0], "verdict": readings.convergence()}

    run = Gas(setGridSize=(2, 3, 4), setSamplesPerBlock=2, groups={"all": (range(24), CutoffPotentialMap.Potential)})
    fixed = run.map(jumping_frames(0, 6))
    objects |= {"fixed": fixed, "group": fixed.groups["all"], "points": fixed.grid}
    objects |= {"grid": run.force.defineGrid(run.context), "timings": run.force.timeSamples(run.context, 1)}
    objects["pqr"] = read_pqr(write_pqr(Path("ion.pqr"), *build([ion("NA", "Na", 1)]), np.ones((1, 1, 3))))
    objects["options"] = MapOptions(range="full", spacing=0.1, step=2)

    reporters = PotentialMapReporter("map.dx", 4, units="V"), FieldProbesReporter("a.csv", 4, readingsFile="a.npz")
    for reporter in reporters:  # They make their paths absolute, and the sample must work in any folder.
        _make_relative(reporter)
    return objects | {"reporters": reporters}


def _make_relative(item):
    for name, value in vars(item).items():
        if isinstance(value, Path):
            setattr(item, name, Path(value.name))
        elif type(value).__module__.startswith("openmmpotmap"):
            _make_relative(value)
