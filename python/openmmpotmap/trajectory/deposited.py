"""Charges for a structure as the Protein Data Bank holds it: no hydrogens, and ligands that no force field knows."""

import random
from typing import Any, NamedTuple

import numpy as np
import openmm

from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.molecules.composition import describe, find_composition, polymer_residues
from openmmpotmap.trajectory._libraries import attempt, warn
from openmmpotmap.trajectory.atoms import Structure

USUAL_FORCE_FIELD = ("amber14-all.xml", "amber14/tip3p.xml")
_CYX_ATOMS = 10
_REMEDY = "if atoms are missing or a residue is modified, make a PQR file with PDB2PQR"


class Completed(NamedTuple):
    topology: Any
    positions: Array
    system: Any


def lacks_hydrogens(structure: Structure) -> bool:
    """Whether a PDB or mmCIF file has a polymer without any."""
    assert structure.find_topology is not None
    atoms = Atoms.of(structure.find_topology())
    in_polymer = polymer_residues(atoms)[atoms.residue_indices]
    return bool(in_polymer.any() and not (atoms.elements[in_polymer] == "H").any())


def complete(structure: Structure) -> Completed:
    """The polymers and ions of the first model, with hydrogens for pH 7, in the usual force field."""
    from openmm import app, unit

    assert structure.find_topology is not None
    topology = structure.find_topology()
    models = structure.open_frames()
    if models.num_frames > 1:
        warn(f"{structure.path}: the {models.num_frames} models have no hydrogens, so only the first is used")
    (frame,) = models.read(range(1))
    atoms = Atoms.of(topology)
    parts = find_composition(atoms)
    is_kept = np.any([polymer_residues(atoms)[atoms.residue_indices], *parts.ions.values()], axis=0)
    if (unknown := ~is_kept & ~parts.water).any():
        warn(f"{structure.path}: left out {describe(atoms, unknown)}, whose charges are unknown; a PQR file gives them")
    modeller = app.Modeller(topology, [openmm.Vec3(*position) for position in frame.as_stored()] * unit.nanometer)
    # A metal's bonds would match no template.
    modeller.delete([bond for bond in topology.bonds() if min(len(atom.residue) for atom in bond) == 1])
    modeller.delete([atom for atom, kept in zip(modeller.topology.atoms(), is_kept, strict=True) if not kept])
    modeller.topology.setPeriodicBoxVectors(None)

    state = random.getstate()
    random.seed(0)  # The hydrogens start from random places.
    try:
        platform = openmm.Platform.getPlatformByName("CPU")
        attempt(structure.path, "add hydrogens", lambda: modeller.addHydrogens(platform=platform), _REMEDY)
    finally:
        random.setstate(state)

    # A chain often ends before its terminus, so bonds between residues are ignored. Only they tell CYX from CYM.
    whole = modeller.topology
    bridged = {residue: "CYX" for residue in whole.residues() if residue.name == "CYS" and len(residue) == _CYX_ATOMS}
    field = app.ForceField(*USUAL_FORCE_FIELD)
    system = attempt(
        structure.path,
        "apply the force field",
        lambda: field.createSystem(whole, ignoreExternalBonds=True, residueTemplates=bridged),
        _REMEDY,
    )
    return Completed(whole, np.array(modeller.positions.value_in_unit(unit.nanometer)), system)
