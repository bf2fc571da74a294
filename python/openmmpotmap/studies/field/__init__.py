"""What is the field on this bond, and which residues make it?

Writes report.html, the field along each bond in every frame, its histogram, its mean with an error, its
correlation time, and the residues ranked by what they contribute. The field is that of the environment: each bond
leaves out its own residues, whose share is shown apart. Selections use MDAnalysis's language.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._types import Indices, Mask
from openmmpotmap.inputs.options import DIELECTRIC_HELP, FIELD_HELP
from openmmpotmap.molecules.atoms import Atoms, Residue, label_residues
from openmmpotmap.molecules.composition import Composition, describe, find_composition
from openmmpotmap.molecules.extras import with_extras
from openmmpotmap.options import option
from openmmpotmap.studies.field.comparison import FieldComparison
from openmmpotmap.studies.field.neighbours import Neighbours, check_are_residues
from openmmpotmap.studies.field.report import FieldReport, FieldState
from openmmpotmap.studies.reporting import STUDY
from openmmpotmap.studies.study import ProbeStudy, Subject

if TYPE_CHECKING:
    from openmmpotmap.forces.probe_force import FieldProbes

_MOST_NAMED = 4
_SAMPLE_INTERVAL = 25  # steps; docs/performance.md has the measurement.


@dataclass(frozen=True, kw_only=True)
class FieldStudy(ProbeStudy):
    name = "field"
    report_type = FieldReport
    comparison_type = FieldComparison
    files = "field.png series.csv residues.csv correlation*.png"

    # fmt: off
    bonds: Any = option(
        None, STUDY, "pairs", "one atom each, such as 'resid 12 and name C' 'resid 12 and name O'; may be repeated",
        flag="--bond")
    exclude: Any = option(None, STUDY, "selection", "charges to leave out, beside the own residues", metavar="SEL")
    own_residues: bool = option(False, STUDY, "switch", "count the residues with an atom within two bonds of the bond")
    dielectric: float | None = option(None, STUDY, "real", DIELECTRIC_HELP, metavar="EPS")
    applied_field: Any = option(None, STUDY, "field", FIELD_HELP)
    lipids: Any = option(
        None, STUDY, "selection", "the lipids, which are summed (default: found by name or by their atoms)",
        metavar="SEL")
    # fmt: on

    def set_up(self, force: FieldProbes, subject: Subject) -> FieldState:
        atoms, source, given = subject.atoms, subject.source, () if self.bonds is None else self.bonds
        bonds = list(map(_to_pair, given)) if source is None else source.select_pairs(given)
        if not bonds:
            raise ValueError("there is no bond to probe; give at least one pair of atoms")
        atoms.mask(np.ravel(bonds), "`pairs`")
        left_out = atoms.mask([] if self.exclude is None else self.exclude, "`excluded`")
        own = list(map(Neighbours(subject).own_residues, bonds))
        is_probed = atoms.count_by_residue(np.any(own, axis=0)) > 0

        groups, singles, pools = _group(atoms, find_composition(atoms, self.water, self.lipids), is_probed)
        residues = [atoms.residues[index] for index in singles]
        names = [*label_residues(residues), *pools]

        def name_bond(first: int, second: int) -> str:
            other = "" if groups[first] == groups[second] else f"{names[groups[second]]} "
            return f"{names[groups[first]]} {atoms.names[first]}→{other}{atoms.names[second]}"

        for bond in bonds:  # Unless the own residues count, these are the companions that tell their share.
            force.addBondProbe(
                *bond, np.setdiff1d(with_extras([*bond, *np.flatnonzero(left_out)], subject.hosts), bond)
            )
        for bond, mask in () if self.own_residues else zip(bonds, own, strict=True):
            check_are_residues(atoms, mask)
            force.addBondProbe(*bond, np.flatnonzero(left_out | mask[subject.hosts]))
        force.setGroups(groups)
        force.setSampleInterval(_SAMPLE_INTERVAL)
        subject.set_medium(force, self.dielectric)
        if self.applied_field is not None:
            force.setAppliedField(self.applied_field)
        found = {"Bonds": "; ".join(f"{name_bond(*bond)} (particles {bond[0]} and {bond[1]})" for bond in bonds[:20])}
        found["Split by residue"] = describe(atoms, groups < len(singles))
        found |= {f"Summed as {name}": describe(atoms, mask) for name, mask in pools.items()}
        found["Left out"] = "each bond's two atoms" if self.own_residues else "each bond's own residues"
        if not self.own_residues and len(bonds) <= _MOST_NAMED:
            found["Left out"] += f" ({'; '.join(_name(atoms, mask) for mask in own)})"
        found["Left out"] += f", and {_name(atoms, left_out)}" if left_out.any() else ""
        return FieldState(
            found=found,
            bonds=[name_bond(*bond) for bond in bonds],
            groups=names,
            own_groups=[sorted(set(groups[list(bond)].tolist())) for bond in bonds],
            bonded_groups=[sorted(set(groups[mask & ~left_out].tolist())) for mask in own],
            num_companions=0 if self.own_residues else len(bonds),
            residues=[*residues, *(Residue(name, "", "") for name in pools)],
            clock="Step" if source is None else "Frame",
            time_step=None if source is None else source.time_step,
            awaits=["time_step"] if source is None else [],
        )


study_field = FieldStudy.run


def _group(atoms: Atoms, parts: Composition, is_probed: Mask) -> tuple[Indices, Indices, dict[str, Mask]]:
    """Each atom's group. The first groups are these single residues, and the others these pools."""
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
    return groups, singles, pools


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
