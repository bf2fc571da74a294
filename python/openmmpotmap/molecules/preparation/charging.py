"""Partial charges for a molecule that Amber does not have."""

from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdForceFieldHelpers, rdPartialCharges
from rdkit.ForceField import rdForceField  # noqa: F401  Older releases define MMFF's class only here.

from openmmpotmap._types import Array

_LIKE = {34: 16, 52: 16, 33: 15, 51: 15, 32: 14}  # By atomic number, the lighter element that stands in.


def partial_charges(molecule: Any) -> tuple[Array, str]:
    """Of a molecule with all its hydrogens, and the method in words. Each part keeps its formal charge."""
    charges = np.array([atom.GetFormalCharge() for atom in molecule.GetAtoms()], dtype=np.float64)
    members: list[tuple[int, ...]] = []
    methods: dict[str, None] = {}
    for part, indices in zip(
        Chem.GetMolFrags(molecule, True, False, fragsMolAtomMapping=members), members, strict=True
    ):
        for atom in part.GetAtoms():
            atom.SetAtomicNum(_LIKE.get(atom.GetAtomicNum(), atom.GetAtomicNum()))
        for name, method in (("MMFF94", _mmff), ("Gasteiger's method", _gasteiger)) if len(indices) > 1 else ():
            with rdBase.BlockLogs():
                Chem.SanitizeMol(copy := Chem.Mol(part), catchErrors=True)
                values = method(copy)
            if abs(excess := values.sum() - charges[list(indices)].sum()) < 0.01:
                charges[list(indices)], methods[name] = values - excess / len(values), None
                break
    return charges, " and ".join(methods) or "formal charges"


def _mmff(molecule: Any) -> Array:
    """NaN if it has no type for an atom."""
    properties = rdForceFieldHelpers.MMFFGetMoleculeProperties(molecule)
    return np.array(
        [properties.GetMMFFPartialCharge(i) if properties else np.nan for i in range(molecule.GetNumAtoms())]
    )


def _gasteiger(molecule: Any) -> Array:
    rdPartialCharges.ComputeGasteigerCharges(molecule)
    return np.array([float(atom.GetProp("_GasteigerCharge")) for atom in molecule.GetAtoms()])
