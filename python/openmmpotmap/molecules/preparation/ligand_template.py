"""A protonated ligand's template: its hydrogens by name, and its charges."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.charging import partial_charges
from openmmpotmap.molecules.preparation.complexes import charge_metals
from openmmpotmap.molecules.preparation.components import Component
from openmmpotmap.molecules.preparation.elements import amber_radii
from openmmpotmap.molecules.preparation.group import Shape, Template
from openmmpotmap.molecules.preparation.grouping import free_name
from openmmpotmap.molecules.preparation.ligand import Ligand
from openmmpotmap.units import ANGSTROMS_PER_NM

_SHAPES = {Chem.HybridizationType.SP: Shape.LINEAR, Chem.HybridizationType.SP2: Shape.PLANAR}


def to_template(ligand: Ligand, given: int | None, remark: str) -> Template:
    """`given` is the net charge that the user asks for."""
    whole, component = Chem.AddHs(ligand.molecule), ligand.component
    charges, method = partial_charges(whole)
    formal = ligand.charge + (charge_metals(ligand, charges, given) if ligand.metals else 0)
    names, taken = {index: ligand.names[index] for index in ligand.kept}, set(ligand.names)
    for carrier in map(whole.GetAtomWithIdx, ligand.kept):
        for other in carrier.GetNeighbors():
            if other.GetAtomicNum() == 1:
                names[other.GetIdx()] = _hydrogen_name(carrier, names[carrier.GetIdx()], taken)
    place = {index: number for number, index in enumerate(names)}
    own = charges[list(names)]
    # What the caps hold returns to the atoms that they hang on.
    linked = [place[ligand.index[link.atom]] for link in ligand.group.links] or list(place.values())
    np.add.at(own, linked, (formal - own.sum()) / len(linked))

    pairs = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in whole.GetBonds()]
    bonds = [(place[i], place[j]) for i, j in (*pairs, *component.metal_bonds) if i in place and j in place]
    atoms = list(map(whole.GetAtomWithIdx, names))
    elements = [atom.GetSymbol() for atom in atoms]
    return Template(
        names=list(names.values()),
        elements=elements,
        bonds=bonds,
        shapes=list(map(_shape, atoms)),
        charges=own,
        radii=amber_radii(elements, bonds),
        formal_charge=formal,
        source=f"{method} (bonds from {component.origin}{remark and ', '}{remark})",
        find_ideal=lambda: component.find_ideal() or _embed(component),
    )


def _embed(component: Component) -> Mapping[str, Array]:
    """A conformation for a component that the dictionary has none of. Empty if RDKit finds none either."""
    from rdkit.Chem import rdDistGeom

    whole = Chem.AddHs(component.molecule)
    with rdBase.BlockLogs():
        if component.metal_bonds or rdDistGeom.EmbedMolecule(whole, randomSeed=1, useRandomCoords=True) < 0:
            return {}
    return dict(zip(component.names, whole.GetConformer().GetPositions() / ANGSTROMS_PER_NM, strict=False))


def _shape(atom: Any) -> Shape:
    is_bent = atom.GetSymbol() not in ("C", "N", "B") or atom.GetDegree() > 3
    return Shape.TETRAHEDRAL if is_bent else _SHAPES.get(atom.GetHybridization(), Shape.TETRAHEDRAL)


def _hydrogen_name(carrier: Any, name: str, taken: set[str]) -> str:
    """After its carrier: HB1 on CB, and HO4 on O4."""
    stem = "H" + ("" if name == "N" else name.removeprefix("C"))
    if carrier.GetTotalNumHs(includeNeighbors=True) == 1 and stem not in taken and len(stem) <= 4:
        taken.add(stem)
        return stem
    return free_name(stem if len(stem) < 4 else "H", taken)
