"""Which format a file has. Programs share extensions such as .crd, .rst and .top, so the first bytes decide there."""

import os
import re

from openmmpotmap.trajectory._libraries import attempt, check_readable, open_bytes

# Any other extension is the name of a format of MDAnalysis.
_ALIASES = {
    "PDB": ("ent",),
    "CIF": ("mmcif", "pdbx"),
    "PRMTOP": ("parm7", "parm", "prm7", "top", "itp"),
    "NCDF": ("nc", "netcdf", "cdf"),
    "RESTART": ("inpcrd", "rst7", "restrt", "rst", "ncrst", "ncrestrt", "rs", "res"),
    "MDCRD": ("crd", "cor", "trj", "crds", "crdbox", "x"),
    "DUMP": ("lammpsdump", "lammpstrj"),
    "DATA": ("lmp", "lammps"),
    "NAMDBIN": ("coor",),
}
_FORMATS = {alias: name for name, aliases in _ALIASES.items() for alias in (name.lower(), *aliases)}
_WITH_NAMES = ("PDB", "CIF", "PQR", "GRO", "TPR", "CRD", "MOL2", "DATA", "PDBQT")
_OTHER_USUAL = ("PSF", "XTC", "TRR", "DCD", "XYZ", "XML", "GSD", "H5MD", "TNG", "TRZ", "DMS")
_ATOM_RECORD = re.compile(rb"^(ATOM  |HETATM|CRYST1|REMARK)", re.MULTILINE)
_RESTART_HEAD = re.compile(rb".*\n *\d+( +\S+)*? *\r?\n")


def extension_of(path: str) -> str:
    """In lower case, without a compression's or a serial number. LAMMPS and Amber also put it first, or alone."""
    words = re.sub(r"(\.\d+)*(\.gz|\.bz2)?$", "", os.path.basename(path).lower()).split(".")
    is_known = words[-1] in _FORMATS or words[-1].upper() in (*_WITH_NAMES, *_OTHER_USUAL)
    return words[0] if words[0] in ("data", "dump") and not is_known else words[-1]


def read_head(path: str) -> bytes:
    check_readable(path)
    with open_bytes(path) as file:
        return attempt(path, "decompress it", lambda: file.read(4096))


def structure_format(path: str, named: str | None = None) -> str:
    form = coordinate_format(path, named)
    if form == "PRMTOP" and b"%FLAG" not in (head := read_head(path)):
        return "GROMACS" if re.search(rb"^\s*[\[;#]", head, re.MULTILINE) else "OLD_PRMTOP"
    return form


def coordinate_format(path: str, named: str | None = None) -> str:
    """`named` overrides the extension."""
    extension = extension_of(path) if named is None else named.lower().lstrip(".")
    form = _FORMATS.get(extension, extension.upper())
    if form == "PQR":  # It may be a pipe, which can be read only once.
        return form
    head = read_head(path)
    if head.startswith(b"CDF"):
        return "RESTART" if b"AMBERRESTART" in head else "NCDF"
    if b"CORD" in (head[4:8], head[8:12]):
        return "DCD"
    if head.startswith((b"%VERSION", b"%FLAG")):
        return "AMOEBA_RESTART" if b"ATOMIC_COORDS" in head else "PRMTOP"
    if head.startswith(b"PSF") and b"!NTITLE" in head:
        return "PSF"
    if head.startswith(b"REST") and b"!NTITLE" in head:
        return "CHARMM_RESTART"
    if head.startswith(b"ITEM: "):
        return "DUMP"
    if head.startswith(b"LAMMPS") and b" atoms" in head:
        return "DATA"
    if form == "NAMDBIN" and _ATOM_RECORD.search(head):
        return "PDB"
    if form in ("MDCRD", "RESTART"):
        if re.match(rb"(\*.*\n)+ *\d+( +EXT)? *\r?\n +\d+ +\d+ ", head):
            return "CRD"
        return "RESTART" if _RESTART_HEAD.match(head) else form
    return form


def names_atoms(path: str) -> bool:
    """Whether a coordinate file is a structure too."""
    return coordinate_format(path) in _WITH_NAMES
