"""Asking PROPKA which of a protein's groups hold a proton at a pH."""

import inspect
import io
import logging
from typing import Any

from propka.input import read_molecule_file, read_parameter_file
from propka.lib import loadOptions
from propka.molecular_container import MolecularContainer
from propka.parameters import Parameters

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.elements import is_metal
from openmmpotmap.molecules.preparation.group import Group, Template
from openmmpotmap.molecules.preparation.naming import CAPS
from openmmpotmap.units import ANGSTROMS_PER_NM

_NAME = "structure.pdb"
_PARTS = dict.fromkeys(("ASP", "GLU", "HIS", "CYS", "TYR", "LYS", "ARG"), "side") | {"N+": "N", "C-": "C"}
_CHAINS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_NUMBERS = 9999  # That the columns of one chain hold.
_IONS = {1: "1P", 2: "2P", 3: "FE"}  # PROPKA's names for ions of these charges.


def find_protonated(templates: dict[Group, Template], positions: Array, ph: float) -> dict[tuple[Group, str], bool]:
    """By group and "side", "N" or "C". PROPKA sees the completed protein and its metal ions, but no ligand."""
    groups = list(templates)
    if not any(group.standard and group.is_amino_acid for group in groups):
        return {}
    found = {}
    for site in _run(_to_pdb(templates, positions)):
        if part := _PARTS.get(site.residue_type):
            index = _CHAINS.index(site.atom.chain_id) * _NUMBERS + site.atom.res_num - 1
            found[groups[index], part] = site.pka_value > ph
    return found


def _run(text: str) -> list[Any]:
    """PROPKA's titratable groups."""
    options, parameters = loadOptions([_NAME]), Parameters()
    # PROPKA reads them from the instance, which has none from Python 3.14 on.
    parameters.__annotations__ = inspect.get_annotations(Parameters)
    # Its remarks would name residues by the numbers given here, and not by the file's.
    logger, silence = logging.getLogger("propka"), logging.NullHandler()
    propagates, logger.propagate = logger.propagate, False
    logger.addHandler(silence)
    try:
        molecule = MolecularContainer(read_parameter_file(options.parameters, parameters), options)
        read_molecule_file(_NAME, molecule, io.StringIO(text)).calculate_pka()
    finally:
        logger.propagate = propagates
        logger.removeHandler(silence)
    return list(molecule.conformations["AVR"].groups)


def _to_pdb(templates: dict[Group, Template], positions: Array) -> str:
    """Numbered afresh. PROPKA takes an N terminus for what follows TER or OXT, and a C terminus for OXT."""
    places = iter((positions - positions.mean(axis=0)) * ANGSTROMS_PER_NM)
    lines = []
    for index, (group, template) in enumerate(templates.items()):
        atoms = list(zip(template.names, template.elements, places, strict=False))
        if len(atoms) == 1 and is_metal(template.elements[0]) and template.formal_charge > 0:
            record, name = "HETATM", _IONS[min(template.formal_charge, 3)]
        elif group.standard and group.is_amino_acid and group.standard not in CAPS:
            record, name = "ATOM", group.standard
            lines += ["TER   "] * (not group.is_linked("N"))
        else:
            continue
        residue = f"{name:>3} {_CHAINS[index // _NUMBERS]}{index % _NUMBERS + 1:4}"
        for atom, element, (x, y, z) in atoms:
            columns = element.upper() if record == "HETATM" and len(element) == 2 else " " + atom.replace("SE", "SD")
            if element != "H":
                lines.append(f"{record:6}{0:5} {columns:4} {residue}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00")
    return "\n".join(lines) + "\n"
