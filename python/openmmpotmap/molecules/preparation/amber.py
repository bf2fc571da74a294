"""Amber's amino acids and nucleotides, from the files that OpenMM ships. A ForceField takes long to load them."""

import functools
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openmm

from openmmpotmap.molecules.preparation.dictionary import ideal_positions
from openmmpotmap.molecules.preparation.group import Shape, Template

_FILES = {"protein.ff14SB.xml": "Amber ff14SB", "DNA.OL15.xml": "Amber OL15", "RNA.OL3.xml": "Amber OL3"}
_RADIUS_PER_SIGMA = 2 ** (1 / 6) / 2
_AMINE_TYPE = "protein-N3"
# Where the dictionary's names differ from Amber's.
_RENAMED = {"NME": {"CH3": "C"}, "MSE": {"SD": "SE"}}


@functools.cache
def find_template(name: str, code: str) -> Template | None:
    """Amber's residue of that name, standing for the dictionary's `code`: DAL has the charges of ALA."""
    if name not in _residues():
        return None
    template, renamed = _residues()[name], _RENAMED.get(code, {})
    names = [renamed.get(atom, atom) for atom in template.names]
    elements = ["Se" if atom == "SE" else element for atom, element in zip(names, template.elements, strict=True)]
    return replace(template, names=names, elements=elements, find_ideal=lambda: ideal_positions(code))


@functools.cache
def _residues() -> dict[str, Template]:
    templates = {}
    for file, source in _FILES.items():
        root = ElementTree.parse(Path(openmm.__file__).parent / "app" / "data" / "amber14" / file).getroot()
        elements = {kind.attrib["name"]: kind.attrib["element"] for kind in root.iterfind("AtomTypes/Type")}
        radii = {
            kind.attrib["type"]: _RADIUS_PER_SIGMA * float(kind.attrib["sigma"]) * (float(kind.attrib["epsilon"]) > 0)
            for kind in root.iterfind("NonbondedForce/Atom")
        }
        for residue in root.iterfind("Residues/Residue"):
            templates[residue.attrib["name"]] = _to_template(residue, elements, radii, source)
    return templates


def _to_template(
    residue: ElementTree.Element, elements: dict[str, str], radii: dict[str, float], source: str
) -> Template:
    names, kinds, charges = ([atom.attrib[key] for atom in residue.iter("Atom")] for key in ("name", "type", "charge"))
    bonds = [(names.index(b.attrib["atomName1"]), names.index(b.attrib["atomName2"])) for b in residue.iter("Bond")]
    ends = [atom for bond in bonds for atom in bond]
    ends += [names.index(bond.attrib["atomName"]) for bond in residue.iter("ExternalBond")]
    shapes = [
        Shape.PLANAR if ends.count(atom) == 3 and kind != _AMINE_TYPE else Shape.TETRAHEDRAL
        for atom, kind in enumerate(kinds)
    ]
    values = np.array(charges, dtype=np.float64)
    symbols, sizes = [elements[kind] for kind in kinds], np.array([radii[kind] for kind in kinds])
    return Template(names, symbols, bonds, shapes, values, sizes.round(6), round(values.sum()), source)
