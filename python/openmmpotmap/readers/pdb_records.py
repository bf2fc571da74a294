"""What a PDB file says of its atoms, sequences and bonds, as the archive and modelling programs write it."""

import contextlib
import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterator

from openmmpotmap._cell import reduced_box
from openmmpotmap._files import open_text
from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Residue
from openmmpotmap.molecules.preparation.deposit import Deposit, Row, Site
from openmmpotmap.molecules.preparation.elements import symbol_of
from openmmpotmap.units import ANGSTROMS_PER_NM

Line = tuple[int, str]
"""With its number."""

_ATOM = ("ATOM", "HETATM")
# An atom's record that has been indented, has lost its first letters or is in lower case.
_STRAY_ATOM = re.compile(
    r"(?i)\W*(?:ATOM|HETATM)\b.*?(?:-?\d+\.\d{3} *){3}|.{0,2}(?:TOM  |TATM).{18,28}(?:.{4}\.\d{3}){3}"
)
_AUTODOCK_TYPES = ("NA", "NS", "OS", "HS", "HO")  # These are also elements; the last is Amber's.
_SMALLEST_BOX = 2.0  # nm; a smaller cell is no simulation's.


def read_pdb_deposit(path: str) -> Deposit:
    models: list[list[Line]] = [[]]
    header: dict[str, list[str]] = defaultdict(list)
    has_model_records = False
    with open_text(path) as file:
        for number, text in enumerate(file, 1):
            line = text.lstrip(" \t\ufeff")  # As after pasting.
            check_record(path, number, line)
            if line.startswith((*_ATOM, "TER")):
                models[-1] += [(number, line.rstrip("\n"))] * bool(models[-1] or line[0] != "T")
            elif line.startswith(("END", "MODEL")) and not line.startswith(("ENDROOT", "ENDBRANCH")):
                has_model_records |= line.startswith(("ENDMDL", "MODEL"))
                models += [[]] * bool(models[-1])
            else:
                header[line[:6].strip()].append(line.rstrip("\n").ljust(80))
    models = list(filter(None, models))
    if not models:
        raise ValueError(f"{path}: there is no ATOM or HETATM record")
    # Files that were joined keep their END records. Frames all have the same atoms.
    if (
        not has_model_records
        and len({tuple(line[12:27] for _, line in model if line[0] != "T") for model in models}) > 1
    ):
        models = [[line for model in models for line in (*model, (0, "TER"))]]

    is_archived = bool(header["MASTER"] and header["REVDAT"])
    return Deposit(
        path=path,
        num_models=len(models),
        read_model=lambda index: list(_rows(path, models[index])),
        sequences=_sequences(path, header["SEQRES"]),
        links=frozenset(_links(header, models[0])),
        method=" ".join(line[10:] for line in header["EXPDTA"]).upper(),
        is_archived=is_archived,
        box=None if header["EXPDTA"] or not header["CRYST1"] else _box(header["CRYST1"][0]),
    )


def check_record(path: str, number: int, line: str) -> None:
    """Refuse an atom that readers would pass over."""
    if not line.startswith((*_ATOM, "ANISOU", "REMARK")) and _STRAY_ATOM.match(line):
        raise ValueError(f"{path}: line {number}: an atom's record must start with ATOM or HETATM in column 1")


def _rows(path: str, lines: list[Line]) -> Iterator[Row]:
    part, last_segment = 0, None
    for number, line in lines:
        segment = line[72:76]
        part += line[0] == "T" or segment != last_segment
        last_segment = segment
        if line[0] == "T":
            continue
        try:
            x, y, z = float(line[30:38]), float(line[38:46]), float(line[46:54])
            if len(line) < 54 or line[34] + line[42] + line[50] != "..." or not math.isfinite(x + y + z):
                raise ValueError
        except ValueError:
            raise ValueError(f"{path}: line {number}: there are no coordinates in columns 31 to 54") from None
        name = line[12:16].strip()
        yield Row(
            name,
            _element(line[76:78].strip(), name),
            _residue(line[17:27], segment.strip() if segment[:1].isalpha() else ""),
            (x / ANGSTROMS_PER_NM, y / ANGSTROMS_PER_NM, z / ANGSTROMS_PER_NM),
            line[16].strip(),
            _occupancy(line[54:60]),
            _charge(line[78:80]),
            line[0] == "H",
            part,
        )


@functools.lru_cache(maxsize=4096)
def _residue(text: str, segment: str = "") -> Residue:
    """From columns 18 to 27. A name may have four letters, and a number five digits or those of hybrid-36.

    CHARMM names its chains in the columns of the segment.
    """
    name, chain, number, code = text[:4].strip(), text[4].strip() or segment, text[5:9].strip(), text[9:10].strip()
    if code.isdigit():
        number, code = number + code, ""
    elif re.fullmatch(r"[A-Z][0-9A-Z]{3}", number):
        number = str(int(number, 36) - int("A000", 36) + 10_000)
    return Residue(name, number, chain, code)


@functools.cache
def _element(text: str, name: str) -> str:
    """Older files and docking programs have other things in these columns."""
    is_type = text.upper() in _AUTODOCK_TYPES and name.upper().rstrip("+0123456789") not in (text.upper(), "SOD")
    return "" if is_type or not text.isalpha() else symbol_of(text)


@functools.lru_cache(maxsize=4096)
def _occupancy(text: str) -> float:
    with contextlib.suppress(ValueError):
        return float(text)
    return 1.0


@functools.cache
def _charge(text: str) -> int:
    found = re.fullmatch(r"(\d)([-+])", text) or re.fullmatch(r"(\d)([-+])", text[::-1])
    return int(found[2] + found[1]) if found else 0


def _sequences(path: str, lines: list[str]) -> dict[str, list[str]]:
    """They decide which ends are charged, so a damaged one is refused."""
    sequences: dict[str, list[str]] = {}
    for line in lines:
        earlier = [] if line[7:10].strip() == "1" else sequences.get(line[11].strip(), [])
        sequences[line[11].strip()] = earlier + line[19:70].split()
    for chain, stated in {line[11].strip(): line[12:17].strip() for line in lines}.items():
        if stated not in ("", "0", str(count := len(sequences[chain]))):
            fact = f"SEQRES of chain {chain!r} lists {count} residues, but states {stated}"
            raise ValueError(f"{path}: {fact}; correct those records, or remove them")
    return sequences


def _site(name: str, residue: Residue) -> Site:
    return residue.chain, residue.id, name.strip().replace("*", "'")


def _links(header: dict[str, list[str]], first_model: list[Line]) -> Iterator[frozenset[Site]]:
    for line in header["LINK"]:
        yield frozenset(_site(line[at : at + 4], _residue(line[at + 5 : at + 15])) for at in (12, 42))
    for line in header["SSBOND"]:
        yield frozenset(_site("SG", _residue(line[at : at + 5] + line[at + 6 : at + 11])) for at in (11, 25))
    if header["CONECT"]:
        atoms = {line[6:11]: line for _, line in first_model if line[0] != "T"}
        for line in header["CONECT"]:
            center, *others = (atoms.get(line[at : at + 5]) for at in range(6, 31, 5))
            for other in filter(None, others):
                if center and center[17:27] != other[17:27]:
                    yield frozenset(_site(atom[12:16], _residue(atom[17:27])) for atom in (center, other))


def _box(line: str) -> Array | None:
    """That of a simulation, if the record could be one's."""
    with contextlib.suppress(ValueError):
        box = reduced_box([float(word) for word in line[6:54].split()])
        if box is not None and line[55:66].replace(" ", "") in ("P1", "") and box.diagonal().min() > _SMALLEST_BOX:
            return box
    return None
