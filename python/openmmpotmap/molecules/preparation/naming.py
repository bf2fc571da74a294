"""Recognising the residues that Amber has charges for, under the names that programs give them."""

import re

from openmmpotmap.molecules.preparation.amber import find_template
from openmmpotmap.molecules.preparation.group import Group, Template

_D_FORMS = {"DAL": "ALA", "DAR": "ARG", "DSG": "ASN", "DAS": "ASP", "DCY": "CYS", "DGN": "GLN", "DGL": "GLU"}
_D_FORMS |= {"DHI": "HIS", "DIL": "ILE", "DLE": "LEU", "DLY": "LYS", "MED": "MET", "DPN": "PHE", "DPR": "PRO"}
_D_FORMS |= {"DSN": "SER", "DTH": "THR", "DTR": "TRP", "DTY": "TYR", "DVA": "VAL"}
CAPS = ("ACE", "NME", "NH2")
# The residue whose charges each of the dictionary's gets.
_STANDARD = {name: name for name in (*_D_FORMS.values(), "GLY", "HYP", *CAPS)} | _D_FORMS | {"MSE": "MET"}

# By residue and state, the names in Amber, CHARMM and GROMACS that ask for it.
_STATE_NAMES = {
    ("HIS", "HID"): "HID HSD HISD HISA HIS1",
    ("HIS", "HIE"): "HIE HSE HISE HISB",
    ("HIS", "HIP"): "HIP HSP HISH HISP",
    ("ASP", "ASH"): "ASH ASPH ASPP",
    ("GLU", "GLH"): "GLH GLUH GLUP",
    ("LYS", "LYN"): "LYN LSN LYSN",
    ("LYS", "LYS"): "LYSH LYP",
    ("CYS", "CYM"): "CYM",
    ("CYS", "CYX"): "CYX CYS2",
    ("CYS", "CYS"): "CYSH",
    ("TYR", "TYM"): "TYM",
    ("ARG", "ARN"): "ARN AR0 ARGN",
    ("NME", ""): "NMA NAC",
    ("NH2", ""): "NHE",
}
_STATES = {name: meaning for meaning, names in _STATE_NAMES.items() for name in names.split()}

_BASES = {"ADE": "A", "CYT": "C", "GUA": "G", "THY": "T", "URA": "U"}
_NUCLEOTIDE = re.compile(r"([DR]?)([ACGTU])[35N]?")

# Other programs' names of atoms.
_OF_ANY_AMINO_ACID = dict.fromkeys(("OT1", "OC1", "O1", "O'"), "O") | dict.fromkeys(
    ("OT2", "OC2", "O2", "OT", "O''"), "OXT"
)
_OF_ANY_NUCLEOTIDE = {"O1P": "OP1", "O2P": "OP2", "O3P": "OP3", "O5T": "OP3", "C5M": "C7", "C5A": "C7", "O1'": "O4'"}
_OF_ONE = {
    "ILE": {"CD": "CD1"},
    "ACE": {"CA": "CH3", "CAY": "CH3", "CY": "C", "OY": "O"},
    "NME": {"CH3": "C", "CA": "C", "CAT": "C", "NT": "N"},
    "MSE": {"SD": "SE"},
}


def usual_name(name: str) -> str:
    """Of the amino acid or the base, whatever its state and the program, as in HIS or A. Any other name stays."""
    name = name.upper()
    if found := _NUCLEOTIDE.fullmatch(_BASES.get(name, name)):
        return found[2]
    inner = name[1:] if len(name) == 4 and name[0] in "NC" and name not in _STATES else name
    code = _STATES.get(inner, (inner, ""))[0]
    return code if code in _STANDARD else name


def recognise(groups: list[Group]) -> None:
    """Mark the standard groups, and give their atoms the dictionary's names.

    The atoms have a say, since names such as HIP and HSE are also the dictionary's for other things.
    """
    with_ribose = {
        (group.residue.chain, group.part) for group in groups if "O2'" in group.atoms and not group.is_hetero
    }
    for group in groups:
        name = group.residue.name.upper()
        if found := _NUCLEOTIDE.fullmatch(_BASES.get(name, name)):
            sugar, base = found.groups()
            is_rna = "O2'" in group.atoms or base == "U" or sugar == "R"
            is_rna |= name == base != "T" and (group.residue.chain, group.part) in with_ribose
            code = base if is_rna else f"D{base}"
            if any("'" in atom for atom in group.atoms) or (name == code and not group.is_hetero):
                _adopt(group, code, code, _OF_ANY_NUCLEOTIDE, "OP3")
            continue
        if len(name) == 4 and name[0] in "NC" and name not in _STATES:  # GROMACS marks the ends so.
            name = name[1:]
        code, state = _STATES.get(name, (name, ""))
        code = "MSE" if code == "MET" and "SE" in group.atoms else code
        if code in _STANDARD and (code in (name, *CAPS) or "CA" in group.atoms):
            aliases = _OF_ANY_AMINO_ACID | _OF_ONE.get(code, {})
            _adopt(group, _STANDARD[code], code, aliases, "" if code in CAPS else "OXT")
            group.named_state = state if group.standard else ""


def inner_template(standard: str, code: str) -> Template | None:
    """That of the residue within a chain, in its usual state."""
    return find_template({"HIS": "HIE", "NH2": "NHE"}.get(standard, standard), code)


def _adopt(group: Group, standard: str, code: str, aliases: dict[str, str], terminal_oxygen: str) -> None:
    if (template := inner_template(standard, code)) is None:
        return
    names = [aliases.get(name, name) for name in group.atoms]
    if len(set(names)) == len(names) and all(name in template.hydrogens or name == terminal_oxygen for name in names):
        group.rename(aliases)
        group.standard, group.code = standard, code
        group.elements = {name: "Se" if name == "SE" else name[0] for name in names}
