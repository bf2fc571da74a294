"""Charges for a structure as the Protein Data Bank holds it: no hydrogens, and ligands that no force field knows."""

import functools
import random
from typing import Any, NamedTuple

import numpy as np
import openmm

from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array
from openmmpotmap.messages import warn
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import describe, find_composition, polymer_residues

USUAL_FORCE_FIELD = ("amber14-all.xml", "amber14/tip3p.xml")
_CYX_ATOMS = 10
_REMEDY = "if atoms are missing or a residue is modified, make a PQR file with PDB2PQR"


class Completed(NamedTuple):
    topology: Any
    positions: Array
    system: Any


def lacks_hydrogens(atoms: Atoms) -> bool:
    """Whether there is a polymer without any."""
    in_polymer = polymer_residues(atoms)[atoms.residue_indices]
    return bool(in_polymer.any() and not (atoms.elements[in_polymer] == "H").any())


def complete(name: str, topology: Any, positions: Array) -> Completed:
    """The polymers and ions of OpenMM's Topology, with hydrogens for pH 7, in the usual force field."""
    from openmm import app, unit

    atoms = Atoms.from_topology(topology)
    parts = find_composition(atoms)
    is_kept = np.any([polymer_residues(atoms)[atoms.residue_indices], *parts.ions.values()], axis=0)
    if (unknown := ~is_kept & ~parts.water).any():
        warn(f"{name}: left out {describe(atoms, unknown)}, whose charges are unknown; a PQR file gives them")
    modeller = app.Modeller(topology, [openmm.Vec3(*position) for position in positions] * unit.nanometer)
    # A metal's bonds would match no template.
    modeller.delete([bond for bond in topology.bonds() if min(len(atom.residue) for atom in bond) == 1])
    modeller.delete([atom for atom, kept in zip(modeller.topology.atoms(), is_kept, strict=True) if not kept])
    modeller.topology.setPeriodicBoxVectors(None)

    state = random.getstate()
    random.seed(0)  # The hydrogens start from random places.
    try:
        platform = openmm.Platform.getPlatformByName("CPU")
        attempt(name, "add hydrogens", lambda: modeller.addHydrogens(platform=platform), _REMEDY)
    finally:
        random.setstate(state)

    # A chain often ends before its terminus, so bonds between residues are ignored. Only they tell CYX from CYM.
    whole = modeller.topology
    bridged = {residue: "CYX" for residue in whole.residues() if residue.name == "CYS" and len(residue) == _CYX_ATOMS}
    field = app.ForceField(*USUAL_FORCE_FIELD)
    create = functools.partial(field.createSystem, whole, ignoreExternalBonds=True, residueTemplates=bridged)
    system = attempt(name, "apply the force field", create, _REMEDY)
    return Completed(whole, np.array(modeller.positions.value_in_unit(unit.nanometer)), system)
