"""Charges from outside the structure: a force field, an OpenMM System, or numbers."""

import os
from typing import Any

import numpy as np
import openmm

from openmmpotmap._types import Array
from openmmpotmap.forces.arguments import to_charges, to_reals
from openmmpotmap.forces.sampling import core
from openmmpotmap.trajectory._libraries import attempt, check_readable, is_path, open_text, warn
from openmmpotmap.trajectory.atoms import Structure, to_pairs
from openmmpotmap.trajectory.frames import Indices
from openmmpotmap.trajectory.options import InputOptions
from openmmpotmap.trajectory.solver import Solver


def assign_charges(structure: Structure, options: InputOptions) -> Array | None:
    """Replace the structure's charges, if the options name others. Returns the rows, if there is one for each frame."""
    if options.charges is not None:
        given = _read_charges(options.charges)
        rows = given if given.ndim == 2 and len(given) else None
        charges = to_charges(given if rows is None else rows[0]).copy()
        if len(charges) != structure.num_atoms:
            raise ValueError(
                f"there are {len(charges)} `charges`, but {structure.path} has {structure.num_atoms} atoms"
            )
        structure.charges = charges
        return rows
    if options.forcefield is not None:
        _adopt(structure, _apply_force_field(structure, options.forcefield), structure.path)
    elif options.system is not None:
        name = os.fspath(options.system) if is_path(options.system) else "the System"
        system = _read_system(name) if is_path(options.system) else options.system
        if not isinstance(system, openmm.System):
            raise ValueError(f"{name}: holds a serialized {type(system).__name__}, not a System")
        _adopt(structure, system, name)
        structure.is_periodic = system.usesPeriodicBoundaryConditions()
    return None


def _read_charges(given: Any) -> Array:
    if not is_path(given):
        return to_reals(given, "charges", "elementary_charge")
    check_readable(path := os.fspath(given))
    # Rows for a long trajectory need not fit in memory.
    rows: Array = attempt(path, "read a NumPy array of charges", lambda: np.lib.format.open_memmap(path, "r"))
    return rows


def _apply_force_field(structure: Structure, field: Any) -> Any:
    from openmm import app

    if (find_topology := structure.find_topology) is None:
        raise ValueError(f"{structure.path}: `forcefield` applies to PDB and mmCIF files only")
    if not isinstance(field, app.ForceField):
        names = [os.fspath(name) for name in ([field] if is_path(field) else field)]
        field = attempt(", ".join(names), "load the force field", lambda: app.ForceField(*names))
    return attempt(structure.path, "apply the force field", lambda: field.createSystem(find_topology()))


def _read_system(path: str) -> Any:
    check_readable(path)
    with open_text(path) as file:
        return attempt(path, "read a System", lambda: openmm.XmlSerializer.deserialize(file.read()))


def _adopt(structure: Structure, system: Any, name: str) -> None:
    """Take the charges and the molecules that a simulation of `system` has."""
    if system.getNumParticles() != structure.num_atoms:
        raise ValueError(f"{name} has {system.getNumParticles()} atoms, but {structure.path} has {structure.num_atoms}")
    try:
        structure.charges = np.array(core.findCharges(system), dtype=np.float64)
    except openmm.OpenMMException as error:
        raise ValueError(
            f"{name}: {str(error).partition(';')[0]}; use a structure that has them, such as PQR"
        ) from None
    if any(isinstance(force, openmm.GBSAOBCForce | openmm.CustomGBForce) for force in system.getForces()):
        warn(f"{name}: the map leaves out the implicit solvent's screening")
    structure.solver = Solver.find(system)
    if not structure.charges.any() and structure.solver is None:
        raise ValueError(
            f"{name}: all charges of the NonbondedForce are 0; if another Force holds them, use a PQR file"
        )
    structure.stated_bonds = lambda: _bonds_of(system)


def _bonds_of(system: Any) -> Indices:
    pairs = [system.getConstraintParameters(i)[:2] for i in range(system.getNumConstraints())]
    for force in system.getForces():
        if isinstance(force, openmm.HarmonicBondForce | openmm.CustomBondForce):
            pairs += [force.getBondParameters(i)[:2] for i in range(force.getNumBonds())]
        elif isinstance(force, openmm.DrudeForce):
            pairs += [force.getParticleParameters(i)[:2] for i in range(force.getNumParticles())]
    sites = filter(system.isVirtualSite, range(system.getNumParticles()))
    return to_pairs(pairs + [[site, system.getVirtualSite(site).getParticle(0)] for site in sites])
