"""A ligand's protonation: by its metals, by the charge given, by the file's hydrogens, and else by the pH."""

from openmmpotmap.molecules.preparation.capping import pass_ring_proton
from openmmpotmap.molecules.preparation.components import add_protons
from openmmpotmap.molecules.preparation.elements import binds_tightly
from openmmpotmap.molecules.preparation.ligand import Ligand
from openmmpotmap.molecules.preparation.protonation import TIGHT_CONTACT
from openmmpotmap.molecules.preparation.requests import USUAL_PH
from openmmpotmap.molecules.preparation.titration import Site, find_sites

_WEAKEST_BOUND_ACID = 11.0  # The highest pKa of an acid whose proton a metal displaces.
_EASING = 2.0  # Of a pKa, by a metal on the same phosphate or carboxylate.
_STRONG_ACID = 3.0  # One that holds a proton got it from a program that only filled valences.


def protonate(ligand: Ligand, ph: float | None, charge: int | None) -> str | None:
    """Returns what decided, unless that is the pH; None if protons cannot give it `charge`, which metals always can."""
    sites = _yield_to_metals(ligand)
    if charge is not None and not ligand.metals:
        chosen, reason = _adding(ligand, sites, charge - ligand.charge), "net charge as given"
        if chosen is None:
            return None
    else:
        chosen = _by_hydrogens(ligand, sites) if ph is None and sites else None
        reason = "net charge as given" if charge is not None else "" if chosen is None else "protons from the file"
    if chosen is None:
        chosen = [site for site in sites if site.pka > (USUAL_PH if ph is None else ph)]
    for site in sites:
        add_protons(ligand.molecule.GetAtomWithIdx(site.atom), (site in chosen) - site.is_acid)
    ligand.check()
    return reason


def _yield_to_metals(ligand: Ligand) -> list[Site]:
    """An atom that binds a metal takes no proton, and may lose one. Returns the sites that are left."""
    sites, contacts = {site.atom: site for site in find_sites(ligand.molecule, ligand.fixed)}, ligand.group.contacts
    for name in (name for name in contacts if name in ligand.group.atoms and ligand.index[name] not in ligand.fixed):
        atom, site, (metal, distance, _) = ligand.atom(name), sites.get(ligand.index[name]), contacts[name]
        is_nitrogen = atom.GetSymbol() == "N"
        is_tight = binds_tightly(metal) and (distance < TIGHT_CONTACT or not is_nitrogen)
        if site is not None and (not site.is_acid or (is_tight and site.pka < _WEAKEST_BOUND_ACID)):
            add_protons(atom, -site.is_acid)
            del sites[site.atom]
        elif site is None and is_tight and is_nitrogen and atom.GetNumExplicitHs() and atom.GetDegree() == 2:
            if atom.GetIsAromatic() and (taker := pass_ring_proton(atom)) is not None:
                sites.pop(taker, None)
            else:
                add_protons(atom, -1)
    centers = [other for name in contacts if name in ligand.index for other in ligand.atom(name).GetNeighbors()]
    eased = {other.GetIdx() for center in centers for other in center.GetNeighbors()}
    return [site._replace(pka=site.pka - _EASING * (site.atom in eased)) for site in sites.values()]


def _adding(ligand: Ligand, sites: list[Site], change: int) -> list[Site] | None:
    """The sites to protonate so that the charge changes so much. Those that have the proton in the file come first."""

    def lacks_proton(site: Site) -> bool:
        protonated = ligand.molecule.GetAtomWithIdx(site.atom).GetNumExplicitHs() + (not site.is_acid)
        return bool(ligand.group.count_hydrogens(ligand.names[site.atom]) < protonated)

    count = change + sum(site.is_acid for site in sites)
    return sorted(sites, key=lambda site: (lacks_proton(site), -site.pka))[:count] if 0 <= count <= len(sites) else None


def _by_hydrogens(ligand: Ligand, sites: list[Site]) -> list[Site] | None:
    """The protonated sites, if the group has all its polar hydrogens in the file."""
    group, titrated = ligand.group, {site.atom for site in sites}
    if not group.hydrogens or len(group.atoms) < len(ligand.kept):
        return None
    change = 0
    for atom in map(ligand.molecule.GetAtomWithIdx, set(ligand.kept) - ligand.fixed):
        if atom.GetSymbol() != "C":
            extra = group.count_hydrogens(ligand.names[atom.GetIdx()]) - atom.GetNumExplicitHs()
            if extra < 0 and atom.GetIdx() not in titrated and not atom.GetIsAromatic():
                return None
            change += extra
    chosen = _adding(ligand, sites, change)
    return None if chosen is None or any(site.pka < _STRONG_ACID for site in chosen) else chosen
