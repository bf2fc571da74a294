"""Setting probes up for the field on bonds, split by residue."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from openmmpotmap.molecules.atoms import Atoms, Mask, Residue, label_residues
from openmmpotmap.molecules.composition import describe, find_composition
from openmmpotmap.studies.notes import write_notes

_MOST_NAMED = 4


def set_up_field(
    force: Any,
    topology: Any,
    pairs: Iterable[Any],
    *,
    excluded: Any = (),
    water: Any = None,
    lipids: Any = None,
    clock: str = "Step",
) -> None:
    """See `FieldProbes.forBonds`. `clock` says what the Context's steps count."""
    atoms = Atoms.of(topology)
    bonds = [_to_pair(pair) for pair in pairs]
    if not bonds:
        raise ValueError("`pairs` names no bond")
    is_probed = atoms.count_by_residue(atoms.mask(np.ravel(bonds), "`pairs`")) > 0
    left_out = atoms.mask(list(excluded), "`excluded`")
    parts = find_composition(atoms, water, lipids)

    # Molecules of the solvent swap places, so only their sum means anything. A probed one keeps its own share.
    pools = {"water": parts.water, "lipids": parts.lipids, "cosolvent": parts.cosolvent}
    pools |= {f"{name} ions": mask for name, mask in parts.ions.items() if np.count_nonzero(mask) > 1}
    pools = {name: pool for name, mask in pools.items() if (pool := mask & ~is_probed[atoms.residue_indices]).any()}
    is_single = ~np.any([*pools.values(), np.zeros(len(atoms), dtype=bool)], axis=0)
    singles, labels = np.unique(atoms.residue_indices[is_single], return_inverse=True)
    groups = np.empty(len(atoms), dtype=np.intp)
    groups[is_single] = labels
    for label, mask in enumerate(pools.values(), len(singles)):
        groups[mask] = label
    residues = [atoms.residues[index] for index in singles]
    names = [*label_residues(residues), *pools]

    def name_bond(first: int, second: int) -> str:
        other = "" if groups[first] == groups[second] else f"{names[groups[second]]} "
        return f"{names[groups[first]]} {atoms.names[first]}→{other}{atoms.names[second]}"

    for first, second in bonds:
        force.addBondProbe(first, second, np.flatnonzero(left_out))
    force.setGroups(groups)
    found = {"Bonds": "; ".join(f"{name_bond(*bond)} (particles {bond[0]} and {bond[1]})" for bond in bonds[:20])}
    found["Split by residue"] = describe(atoms, is_single)
    found |= {f"Summed as {name}": describe(atoms, mask) for name, mask in pools.items()}
    found["Left out"] = "each bond's two atoms" + (f", and {_name(atoms, left_out)}" if left_out.any() else "")
    write_notes(
        force,
        "field",
        found,
        bonds=[name_bond(*bond) for bond in bonds],
        own_groups=[sorted(set(groups[list(bond)].tolist())) for bond in bonds],
        bonded_groups=[sorted(set(groups[_near(atoms, bond) & ~left_out].tolist())) for bond in bonds],
        groups=names,
        clock=clock,
        residues=[*residues, *(Residue(name, "", "") for name in pools)],
    )


def _near(atoms: Atoms, bond: tuple[int, int]) -> Mask:
    """The atoms within two bonds, whose charges a force field itself leaves out."""
    near = atoms.mask(bond, "`pairs`")
    for _ in range(2):
        near[atoms.bonds[near[atoms.bonds].any(axis=1)]] = True
    return near


def _name(atoms: Atoms, mask: Mask) -> str:
    """A few residues by their labels, and more by their kinds."""
    held = np.flatnonzero(atoms.count_by_residue(mask))
    if len(held) > _MOST_NAMED:
        return describe(atoms, mask)
    count = np.count_nonzero(mask)
    return f"{count} atom{'s' * int(count > 1)} of {', '.join(label_residues(atoms.residues[i] for i in held))}"


def _to_pair(pair: Any) -> tuple[int, int]:
    """Two indices, or two of a Topology's atoms, as in one of its bonds."""
    if not np.iterable(pair) or len(ends := list(pair)) != 2:
        raise ValueError(f"`pairs` must be a list of pairs of particles, such as [(4, 5)], but holds {pair!r:.60}")
    first, second = (end.index if hasattr(end, "residue") else end for end in ends)
    return first, second
