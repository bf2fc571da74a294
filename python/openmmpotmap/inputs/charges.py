"""Charges from outside the structure: a force field, an OpenMM System, or numbers."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import openmm

from openmmpotmap._arguments import to_charges, to_reals
from openmmpotmap._files import check_readable, is_path
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array, Indices
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.solver import Solver
from openmmpotmap.messages import from_engine, refusal
from openmmpotmap.molecules.atoms import to_pairs
from openmmpotmap.readers.openmm_files import read_system
from openmmpotmap.readers.structure import Structure


class Sources(NamedTuple):
    """What is known of the charges beside those that the structure holds."""

    rows: Array | None = None  # Of charges, one for each frame.
    solver: Solver | None = None  # With one, the structure's charges are only the fixed part.
    is_periodic: bool | None = None  # Known only from a System.


def assign_charges(structure: Structure, options: InputOptions) -> Sources:
    """Replace the structure's charges, if the options name others."""
    if options.charges is not None:
        given = _read_charges(options.charges)
        rows = given if given.ndim == 2 and len(given) else None
        charges = to_charges(given if rows is None else rows[0]).copy()
        if len(charges) != structure.num_atoms:
            count = structure.num_atoms
            raise refusal("there are {} {charges}, but {} has {} atoms", len(charges), structure.path, count)
        structure.charges = charges
        return Sources(rows)
    if options.forcefield is not None:
        return Sources(None, _adopt(structure, _apply_force_field(structure, options.forcefield), structure.path))
    if options.system is not None:
        name = os.fspath(options.system) if is_path(options.system) else "the System"
        system = read_system(name) if is_path(options.system) else options.system
        if not isinstance(system, openmm.System):
            raise ValueError(f"{name}: holds a serialized {type(system).__name__}, not a System")
        return Sources(None, _adopt(structure, system, name), system.usesPeriodicBoundaryConditions())
    return Sources()


def _read_charges(given: Any) -> Array:
    if not is_path(given):
        return to_reals(given, "charges", "elementary_charge")
    check_readable(path := os.fspath(given))
    # Rows for a long trajectory need not fit in memory.
    rows: Array = attempt(path, "read a NumPy array of charges", lambda: np.lib.format.open_memmap(path, "r"))
    return rows


def _apply_force_field(structure: Structure, field: Any) -> Any:
    from openmm import app

    if structure.topology is None:
        raise refusal("{}: {forcefield} applies to PDB and mmCIF files only", structure.path)
    if not isinstance(field, app.ForceField):
        names = [os.fspath(name) for name in ([field] if is_path(field) else field)]
        field = attempt(", ".join(names), "load the force field", lambda: app.ForceField(*names))
    return attempt(structure.path, "apply the force field", lambda: field.createSystem(structure.topology))


def _adopt(structure: Structure, system: Any, name: str) -> Solver | None:
    """Take the charges and the molecules that a simulation of `system` has."""
    from openmmpotmap._engine import core  # Reports import this module, and must work without the engine.

    if system.getNumParticles() != structure.num_atoms:
        raise ValueError(f"{name} has {system.getNumParticles()} atoms, but {structure.path} has {structure.num_atoms}")
    try:
        structure.charges = np.array(core.findCharges(system), dtype=np.float64)
    except openmm.OpenMMException as error:
        raise refusal("{}: {}, or use a structure that has charges, such as PQR", name, from_engine(error)) from None
    field = np.array(core.findAppliedField(system))
    solvents = openmm.GBSAOBCForce, openmm.CustomGBForce, openmm.AmoebaGeneralizedKirkwoodForce
    structure.conditions = replace(
        structure.conditions,
        dielectric=None,
        applied_field=field if field.any() else None,
        has_implicit_solvent=any(isinstance(force, solvents) for force in system.getForces()),
    )
    solver = Solver.find(system)
    if not structure.charges.any() and solver is None:
        raise ValueError(
            f"{name}: all charges of the NonbondedForce are 0; if another Force holds them, use a PQR file"
        )
    structure.atoms = replace(structure.atoms, bonds=_bonds_of(system))
    structure.hosts = np.arange(structure.num_atoms)
    for extra, host in _hosts_of(system):
        if structure.atoms.elements[extra] != "H":  # A hydrogen that is a virtual site is still an atom.
            structure.hosts[extra] = host
    return solver


def _hosts_of(system: Any) -> list[list[int]]:
    """Each Drude particle and virtual site, with its atom."""
    drudes = (force for force in system.getForces() if isinstance(force, openmm.DrudeForce))
    pairs = [force.getParticleParameters(i)[:2] for force in drudes for i in range(force.getNumParticles())]
    sites = filter(system.isVirtualSite, range(system.getNumParticles()))
    return pairs + [[site, system.getVirtualSite(site).getParticle(0)] for site in sites]


def _bonds_of(system: Any) -> Indices:
    pairs = [system.getConstraintParameters(i)[:2] for i in range(system.getNumConstraints())]
    for force in system.getForces():
        if isinstance(force, openmm.HarmonicBondForce | openmm.CustomBondForce):
            pairs += [force.getBondParameters(i)[:2] for i in range(force.getNumBonds())]
        elif isinstance(force, openmm.DrudeForce):
            pairs += [force.getParticleParameters(i)[:2] for i in range(force.getNumParticles())]
    sites = filter(system.isVirtualSite, range(system.getNumParticles()))
    return to_pairs(pairs + [[site, system.getVirtualSite(site).getParticle(0)] for site in sites])
