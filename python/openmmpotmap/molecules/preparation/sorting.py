"""Which groups are no part of the molecule."""

from collections import Counter, defaultdict

from openmmpotmap._types import Array
from openmmpotmap.messages import Either, refusal
from openmmpotmap.molecules.preparation.account import LEFT_OUT, Account, counted
from openmmpotmap.molecules.preparation.deposit import WATER
from openmmpotmap.molecules.preparation.elements import ALKALI_METALS, HALOGENS, is_metal
from openmmpotmap.molecules.preparation.group import Group, HeavyAtoms
from openmmpotmap.molecules.preparation.naming import CAPS

_DUMMIES = ("DUM", "DUMM", "UNX")  # Of OPM, and of unassigned density.

_SAME_PLACE = 0.1  # nm; less than any bond between heavy atoms.
_FEWEST_ATOMS = 3  # That fix where the others lie.


def is_water(group: Group) -> bool:
    if list(group.elements.values()) != ["O"]:
        return False
    return bool(WATER.fullmatch(group.residue.name.upper())) or group.count_hydrogens(*group.atoms) == 2


def without_solvent(groups: list[Group], account: Account) -> list[Group]:
    """Without water and dummy atoms."""

    def is_dummy(group: Group) -> bool:
        return group.residue.name.upper() in _DUMMIES

    water, dummies = list(filter(is_water, groups)), list(filter(is_dummy, groups))
    for words, left_out in ("water", water), ("dummy atoms", dummies):
        if left_out:
            account.add(LEFT_OUT, f"{words} ({counted(left_out)})")
    return without(groups, water + dummies)


def without_doubles(groups: list[Group], positions: Array, account: Account) -> list[Group]:
    """Of two groups that share a site by their occupancies, or that symmetry has doubled, the weaker goes."""
    atoms = HeavyAtoms(groups, positions)
    overlaps = Counter((atoms.groups[i], atoms.groups[j]) for _, i, j in atoms.pairs_between_groups(_SAME_PLACE))
    order = {group: index for index, group in enumerate(groups)}
    doubles: dict[Group, None] = {}
    for first, second in sorted(overlaps, key=lambda pair: (order[pair[0]], order[pair[1]])):
        if first in doubles or second in doubles:
            continue
        count = overlaps[first, second]
        is_covered = 2 * count > min(len(first.atoms), len(second.atoms))
        is_shared = 0 < first.occupancy + second.occupancy < 1.05
        is_copy = is_covered and first.residue.name == second.residue.name and not first.standard
        if (is_shared and (is_covered or not (first.standard and second.standard))) or is_copy:
            doubles[min(second, first, key=lambda group: (bool(group.standard), group.occupancy))] = None
        elif is_covered and count >= _FEWEST_ATOMS:
            raise refusal(
                "{} lies on top of {}, as in superposed structures; name one of each pair, or its chain as {!r}, in "
                "{leave_out}",
                second.label,
                first.label,
                f"{second.residue.chain}:",
            )
    account.add_for(LEFT_OUT, "{}, in the place of another group", list(doubles))
    return without(groups, list(doubles))


def without_stubs(groups: list[Group], account: Account) -> tuple[list[Group], list[Group]]:
    """The other groups, and the residues of which too little is resolved to build on. A chain of those is refused."""
    residues = [group for group in groups if group.standard and group.standard not in CAPS]
    stubs = [group for group in residues if len(group.atoms) < _FEWEST_ATOMS]
    sizes = Counter(group.residue.chain for group in residues)
    for chain, count in Counter(group.residue.chain for group in stubs).items():
        if count > max(2, sizes[chain] / 10) or count == sizes[chain]:
            first = next(group for group in stubs if group.residue.chain == chain)
            raise refusal(
                "{} has only {}, and {} more residues of its chain have as little. A trace has no surface: build the "
                "other atoms with a modelling program, or use {}",
                first.label,
                " and ".join(first.atoms),
                count - 1,
                Either(f"leave_out=['{chain}:']", f"--leave-out {chain}:"),
            )
    account.add_for(LEFT_OUT, "{}, with only one or two atoms resolved", stubs)
    return without(groups, stubs), stubs


def without_free_ions(groups: list[Group], wanted: set[Group], account: Account) -> list[Group]:
    """A metal stays if the molecule binds it, and a halide if such a metal does. Needs the groups' contacts."""
    ions = {group: element for group in groups if len(group.atoms) == 1 for element in group.elements.values()}
    donors = defaultdict(list)
    for group in groups:
        for contact in () if group in ions else group.contacts.values():
            donors[contact.partner].append(group)

    def is_free(group: Group) -> bool:
        element = ions.get(group, "")
        if group in wanted or not element:
            return False
        if element in HALOGENS:
            return all(
                contact.metal in ALKALI_METALS or is_free(contact.partner) for contact in group.contacts.values()
            )
        if element in ALKALI_METALS:  # Salt touches a carboxylate or a phosphate now and then.
            return len(set(donors[group])) < 2 and len(donors[group]) < 3
        return is_metal(element) and not donors[group]

    # With nothing to bind them, the ions are what the file is about.
    free = list(filter(is_free, groups)) if len(ions) < len(groups) else []
    if free:
        account.add(LEFT_OUT, f"free ions ({counted(free)})")
    kept, gone = without(groups, free), set(free)
    for group in kept:
        group.contacts = {atom: contact for atom, contact in group.contacts.items() if contact.partner not in gone}
    return kept


def without(groups: list[Group], others: list[Group]) -> list[Group]:
    gone = set(others)
    return [group for group in groups if group not in gone]
