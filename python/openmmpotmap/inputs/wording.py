"""What makes the potential, in words for a report's methods."""

import os
from collections.abc import Iterable
from typing import Any

import openmm

from openmmpotmap._files import is_path
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.molecules.preparation.account import CHARGES
from openmmpotmap.readers.structure import Structure

_GIVEN = "point charges that were given as numbers"


def describe_sources(forces: Iterable[Any] | None, origin: str = "the simulation's force field") -> str:
    """Those of a System with these Forces. None stands for charges that replace a System's."""
    if forces is None:
        return _GIVEN
    for force in forces:
        if isinstance(force, openmm.AmoebaMultipoleForce):
            return (
                f"AMOEBA's permanent charges, dipoles and quadrupoles from {origin}, with the dipoles induced in each "
                "sample"
            )
        if isinstance(force, openmm.ConstantPotentialForce):
            return f"the point charges of {origin}, with those of the electrodes solved for in each sample"
    return f"the point charges of {origin}"


def describe_input(structure: Structure, options: InputOptions, forces: Iterable[Any]) -> str:
    """The sources of frames. `forces` are those that solve for them."""
    if CHARGES in structure.account:
        return f"point charges from {structure.account[CHARGES]}"
    if options.charges is not None:
        return describe_sources((), _name(options.charges, "")) if is_path(options.charges) else _GIVEN
    if options.system is not None:
        return describe_sources(forces, _name(options.system, "an OpenMM System"))
    if (fields := options.forcefield) is not None:
        is_listed = isinstance(fields, list | tuple)
        names = (_name(field, "an OpenMM force field") for field in (fields if is_listed else [fields]))
        return describe_sources(forces, " and ".join(names))
    return describe_sources((), os.path.basename(structure.path))


def _name(item: Any, otherwise: str) -> str:
    return os.path.basename(item) if is_path(item) else otherwise
