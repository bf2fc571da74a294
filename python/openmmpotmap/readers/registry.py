"""Which format a file has, and reading it as that."""

import os
import re
from typing import Any

from openmmpotmap._files import check_readable, is_path
from openmmpotmap._types import PathLike
from openmmpotmap.messages import refusal
from openmmpotmap.readers import amber, charmm, gromacs, lammps, memory, mol2, openmm_files, others, pqr
from openmmpotmap.readers.format import Format, read_head
from openmmpotmap.readers.frames import FrameFile
from openmmpotmap.readers.structure import Structure

# Where the first bytes suit two formats, the earlier one is taken.
FORMATS = (
    *pqr.FORMATS,
    *openmm_files.FORMATS,
    *charmm.FORMATS,
    *amber.FORMATS,
    *gromacs.FORMATS,
    *lammps.FORMATS,
    *mol2.FORMATS,
    *others.FORMATS,
)


def extension_of(path: str) -> str:
    """In lower case, without a compression's or a serial number. LAMMPS and Amber also put it first, or alone."""
    words = re.sub(r"((?<=\.pdb)\d+|(\.\d+)*)(\.gz|\.bz2)?$", "", os.path.basename(path).lower()).split(".")
    is_known = any(words[-1] in form.extensions.split() for form in FORMATS)
    return words[0] if words[0] in ("data", "dump") and not is_known else words[-1]


def identify(path: str, named: str | None = None) -> Format:
    """`named` overrides the extension. One that no module claims is taken for the name of a format of MDAnalysis."""
    extension = extension_of(path) if named is None else named.lower().lstrip(".")
    claims = [form for form in FORMATS if extension in form.extensions.split()]
    if claims and claims[0].may_be_piped:
        return claims[0]
    head = read_head(path)
    candidates = [form for form in FORMATS if form.signature and re.match(form.signature, head)]
    candidates += [form for form in claims if form.fits and re.match(form.fits, head)]
    candidates += [form for form in claims if not form.fits]
    return candidates[0] if candidates else others.format_named(extension)


def open_structure(item: Any, named: str | None = None, needs_charges: bool = False) -> Structure:
    """A file, or an object in memory. With `needs_charges`, a format that has none is refused unread."""
    if not is_path(item):
        return item if isinstance(item, Structure) else memory.to_structure(item)
    path, form = _readable(item, named)
    if form.read_structure is None:
        raise ValueError(f"{path}: holds only coordinates; name a structure with charges first, and this after it")
    if needs_charges and form.read_deposit is not None:
        raise refusal("{}: the structure has no charges; give {forcefield} or {system}, or use a PQR file", path)
    return form.read_structure(path)


def open_frames(item: Any, structure: Structure, named: str | None = None) -> FrameFile:
    """A file, or an object in memory, with coordinates for `structure`."""
    if not is_path(item):
        return memory.to_frames(item)
    path, form = _readable(item, named)
    if form.open_frames is None:
        raise ValueError(f"{path}: a topology has no coordinates; name it first, and a trajectory after it")
    return form.open_frames(path, structure)


def _readable(item: PathLike, named: str | None) -> tuple[str, Format]:
    check_readable(path := os.fspath(item))
    form = identify(path, named)
    if form.refusal:
        raise refusal("{}: {}", path, form.refusal)
    return path, form
