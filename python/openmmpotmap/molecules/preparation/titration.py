"""A ligand's acids and bases, with the usual pKa of each kind in water."""

import functools
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from rdkit import Chem

from openmmpotmap.molecules.preparation.components import add_protons

# The first atom of a pattern gives up or takes the proton, and the first pattern that fits it counts. An acid with
# several such atoms on its second atom has a pKa for each.
_ACIDS = (
    ("[OX2H][$([P,As]([OX2H])([OX2H])[OX2H])]", (2.1, 6.8, 12.3)),
    ("[OX2H][$(P(=O)([#6])[#6])]", (2.5,)),
    ("[OX2H][$(P(=O)[#6])]", (2.0, 7.3)),
    ("[OX2H,SX2H][$(P=[O,S])]", (1.5, 6.4)),
    ("[OX2H][$([As]=O)]", (6.3, 9.0)),
    ("[OX2H][$([S,Se,Cl]=O)]", (-2.0, 2.0)),
    ("[OX2H][$([N+][O-]),$(N=O)]", (0.0,)),
    ("[OX2H,SX2H][CX3]=[O,S]", (4.0, 10.3)),
    ("[OX2H][$([#6]1~[#6]~[#6](=O)~[#8]~[#6]~1),$(c1cc(=O)occ1),$(C1=CC(=O)C1=O);X3]", (4.3, 11.5)),  # As ascorbate.
    (
        "[OX2H][$(c1c([N+](=O)[O-])cc([N+](=O)[O-])cc1),$(c1c([F,Cl,Br,I])cc([F,Cl,Br,I,$(C=O),$([N+])])cc1[F,Cl,Br,I])]",
        (5.0,),
    ),
    ("[OX2H]c1ccc([N+](=O)[O-])cc1", (7.2,)),
    ("[OX2H]c", (10.0,)),
    ("[OX2H]NC=O", (8.8,)),
    ("[SeX2H][#6]", (5.2,)),
    ("[SX2H]c", (6.5,)),
    ("[SX2H][#6]", (8.5,)),
    ("[nH;$(n1nnnc1),$(n1nncn1)]*", (4.9,)),
    ("[NX3H;$(NC=O)][$(S(=O)=O),NX4+]", (4.5,)),
    ("[NX3;!H0]S(=O)(=O)C(F)(F)F", (6.0,)),
    ("[NX3;!H0]S(=O)=O", (10.0,)),
)
_PLAIN = "!$(*~[O,S,P,N+]);!$(*C=[O,S]);!$(*C#N);!$(*N)"  # A nitrogen from which nothing draws the electrons.
_AMINE = "NX3;+0;!$(N~[!C]);!$(N[C;!X4])"
_BASES = (
    (f"[NX2;{_PLAIN}]=C([NX3;{_PLAIN}])[NX3;{_PLAIN}]", 12.5),
    ("[NX2;!$(N[!#6])]=C([NX3;$(NC=O)])[NX3]", 6.5),
    (f"[NX2;{_PLAIN};!$(Nc)]=[C;!$(C[O,S])][NX3;{_PLAIN};!$(Nc)]", 11.5),
    (f"[NX2;{_PLAIN};!$(Nc)]=C(S)[NX3;{_PLAIN};!$(Nc)]", 9.5),
    (f"[NX2;{_PLAIN}]=[C;$(C[#6]),H][NX3;{_PLAIN}]", 6.5),
    ("[NX2;!R;$(N[CX4])]=[C;!$(C(~[!#6])~[!#6])]", 8.0),  # A Schiff base.
    (f"[{_AMINE};$(NC[N,O,S]),$(NCC(F)F),$(NCC#N),$(N1CC1),$(NC1COC1),$(NCCS(=O)=O);!$(NCCS[OH])]", 5.0),
    (f"[{_AMINE};H0;$(N1CCOCC1);$(NCCS),$(NC[a,$(C=O)])]", 6.3),
    (f"[{_AMINE};H0;$(N(CCO)(CCO)C(CO)CO),$(N1CCN(S(=O)=O)CC1)]", 6.5),
    (f"[{_AMINE};$(NCC(=O)[#7]),$(NCC(=O)O[#6]),$(N1CC[O,N]CC1),$(N(CCO)CCO),$(NC(CO)CO)]", 7.8),
    (f"[{_AMINE};H0]", 9.3),
    (f"[{_AMINE}]", 10.0),
    ("[nX2;$(n1ccc([NX3;!$(NC=[O,S]);!$(NS)])cc1)]", 8.8),
    ("[nX2;R1;$(n1c([NH2])n[c;R1][c;R1]1)]", 8.5),
    ("[nX2;R1;$(n1[c;R1][nX3;R1][c;R1][c;R1]1)]", 6.5),
    ("[nX2;$(n1cccc[c;!$(c=O)]1),$(n1c[nX3]c2ccccc12)]", 5.0),
    ("[NX3;+0;$(Nc1ccccc1);!$(N[!#6]);!$(NC=*);!$(N(c)c)]", 4.6),
)
_WEAKENING = 5.0  # Of a base's pKa, by a cation this many bonds away or nearer:
_NEAR_AMINE, _NEAR_AMIDINE = 3, 4


class Site(NamedTuple):
    atom: int
    pka: float
    is_acid: bool  # Whether the neutral form holds the proton.


def neutralise(molecule: Any, fixed: Collection[int]) -> None:
    """As far as protons can. Charges that cancel, as in a nitro group, stay."""
    for atom in molecule.GetAtoms():
        charge = atom.GetFormalCharge()
        is_paired = any(other.GetFormalCharge() * charge < 0 for other in atom.GetNeighbors())
        if charge and not is_paired and atom.GetIdx() not in fixed and atom.GetSymbol() in ("N", "O", "S", "Se"):
            add_protons(atom, -min(charge, atom.GetNumExplicitHs()))


def find_sites(molecule: Any, fixed: Collection[int]) -> list[Site]:
    """Of a neutral molecule."""
    sites: dict[int, Site] = {}
    used: Counter[int] = Counter()
    for pattern, pkas in _ACIDS:
        for atom, center, *_ in molecule.GetSubstructMatches(_compiled(pattern), uniquify=False, maxMatches=10_000):
            if atom not in sites and atom not in fixed:
                sites[atom] = Site(atom, pkas[min(used[center], len(pkas) - 1)], True)
                used[center] += 1
    bases: dict[int, float] = {}
    for pattern, pka in _BASES:
        for atom, *_ in molecule.GetSubstructMatches(_compiled(pattern), uniquify=False, maxMatches=10_000):
            if atom not in sites and atom not in fixed:
                bases.setdefault(atom, pka)

    apart = Chem.GetDistanceMatrix(molecule, force=True)
    cations = [atom.GetIdx() for atom in molecule.GetAtoms() if _is_cation(atom)]
    for atom in sorted(bases, key=lambda atom: -bases[atom]):
        near = _NEAR_AMINE if molecule.GetAtomWithIdx(atom).GetTotalDegree() == 3 else _NEAR_AMIDINE
        is_weakened = any(apart[atom, other] <= near for other in cations)
        sites[atom] = Site(atom, min(bases[atom] - _WEAKENING, 6.5) if is_weakened else bases[atom], False)
        cations += [atom] * (not is_weakened)
    return list(sites.values())


def _is_cation(atom: Any) -> bool:
    return bool(atom.GetFormalCharge() > 0 and all(other.GetFormalCharge() >= 0 for other in atom.GetNeighbors()))


@functools.cache
def _compiled(pattern: str) -> Any:
    return Chem.MolFromSmarts(pattern)
