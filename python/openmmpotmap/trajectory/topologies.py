"""Choosing the reader of a structure file."""

import functools
import io
import os
import shutil
from collections.abc import Callable
from typing import Any

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.trajectory import lammps
from openmmpotmap.trajectory._libraries import PlainFile, as_stream, attempt, check_readable, mdanalysis, open_text
from openmmpotmap.trajectory.amber import read_prmtop
from openmmpotmap.trajectory.atoms import Structure, from_topology, from_universe
from openmmpotmap.trajectory.binary_readers import read_tpr_box
from openmmpotmap.trajectory.frames import FrameFile
from openmmpotmap.trajectory.kinds import read_head, structure_format
from openmmpotmap.trajectory.labels import Labels, to_numbers
from openmmpotmap.trajectory.readers import FrameList, StoredFrames, open_frames, to_cell
from openmmpotmap.trajectory.text_readers import Mol2Frames, PqrFrames

_MISNAMED = "if its name misleads, give `structure_format`"
_COORDINATES_ONLY = ("DCD", "XTC", "TRR", "NCDF", "MDCRD", "RESTART", "NAMDBIN", "CHARMM_RESTART")


def read_structure(path: str, named: str | None = None, needs_charges: bool = False) -> Structure:
    """`named` overrides the extension. With `needs_charges`, a format that has none is refused unread."""
    check_readable(path)
    form = structure_format(path, named)

    def no_frames() -> FrameFile:
        raise ValueError(f"{path}: a topology needs coordinates; name a trajectory after it")

    if form in _COORDINATES_ONLY:
        raise ValueError(f"{path}: holds only coordinates; name a structure with charges first, and this after it")
    if form == "XML" and b"<System" in read_head(path):
        raise ValueError(f"{path}: a System has no names; give it as `system`, with a PDB file as the structure")
    if form in ("PDB", "CIF"):
        if needs_charges:
            raise ValueError(f"{path}: the structure has no charges; give `forcefield` or `system`, or use a PQR file")
        return _read_with_openmm(path, form)
    if form == "PQR":
        return _read_pqr(path)
    if form in ("PRMTOP", "OLD_PRMTOP"):
        return read_prmtop(path, form == "OLD_PRMTOP", no_frames)
    if form == "GROMACS":
        remedy = "use the TPR file, or the .top file without includes that 'gmx grompp -pp' writes"
        return _parse(path, lambda: _parse_gromacs(path), no_frames, remedy)
    if form == "DATA":
        data = lammps.DataFile(path)
        return _with_cell(_parse(path, data.parse, lambda: FrameList(path, [data.read_frame()])))
    if form == "DUMP":
        dump = lammps.DumpFrames(path)
        return _with_cell(_parse(path, dump.parse, lambda: dump))
    if form == "MOL2":
        molecules = Mol2Frames(path, gives_charges=True)
        return _with_cell(_parse(path, molecules.parse, lambda: molecules))
    return _read_with_mdanalysis(path, form, no_frames)


def _parse(path: str, parse: Callable[[], Any], frames: Callable[[], FrameFile], remedy: str = _MISNAMED) -> Structure:
    library = mdanalysis()
    universe = attempt(path, "read a structure", lambda: library.Universe(parse(), to_guess=()), remedy)
    return from_universe(path, universe, frames)


def _with_cell(structure: Structure) -> Structure:
    """Let the structure's own first frame state its box."""

    def find_cell() -> Array | None:
        try:
            (frame,) = structure.open_frames().read(range(1))
        except ValueError:  # Only a warning depends on it, and the frames in use come from another file.
            return None
        return None if frame.box is None else to_cell(list(frame.box))

    structure.find_cell = find_cell
    return structure


def _read_pqr(path: str) -> Structure:
    frames = PqrFrames(path)
    atoms = frames.atoms
    labels = functools.partial(Labels.from_table, atoms.labels())
    return _with_cell(Structure(path, frames.num_atoms, atoms.charges(), labels, lambda: frames, radii=atoms.radii()))


def _read_with_mdanalysis(path: str, form: str, no_frames: Callable[[], FrameFile]) -> Structure:
    try:
        parser = mdanalysis().topology.core.get_parser_for(path, format=form)
    except ValueError:
        raise ValueError(
            f"{path}: unknown extension or `structure_format` for a structure; pqr, prmtop, psf, tpr, top, data, dump, "
            "pdb and cif are known, and those of MDAnalysis"
        ) from None
    if form == "TPR":
        read_tpr_box(path)
    plain = PlainFile(path)

    def own_frames() -> FrameFile:
        return open_frames(path, structure.num_atoms, form)

    remedy = "write it again with a later GROMACS, or use the .top file" if form == "TPR" else _MISNAMED
    structure = _parse(path, lambda: parser(plain.name).parse(), no_frames if form == "PSF" else own_frames, remedy)
    return _with_cell(structure)


def _parse_gromacs(path: str) -> Any:
    """Includes are found where GROMACS looks: beside the file, under $GMXLIB, or in its installation."""
    installed = os.path.join(os.path.dirname(os.path.dirname(shutil.which("gmx") or "")), "share", "gromacs")
    folder = os.environ.get("GMXLIB") or os.path.join(os.environ.get("GMXDATA", installed), "top")
    return mdanalysis().topology.ITPParser.ITPParser(path).parse(include_dir=folder.split(os.pathsep)[0])


def _read_with_openmm(path: str, form: str) -> Structure:
    from openmm import app

    is_pdb = form == "PDB"
    text, has_more_models = attempt(path, "read a structure", lambda: _read_text(path, first_model_only=is_pdb))
    reader = app.PDBFile if is_pdb else app.PDBxFile
    file = attempt(path, "read a structure", lambda: reader(io.StringIO(text)), _MISNAMED)
    topology = file.topology

    def own_frames() -> FrameFile:
        if has_more_models:
            return open_frames(path, topology.getNumAtoms(), form)
        positions = [file.getPositions(frame=index) for index in range(file.getNumFrames())]
        box = topology.getPeriodicBoxVectors()
        return attempt(path, "read the box", lambda: StoredFrames(path, positions, box))

    structure = from_topology(path, topology, own_frames)
    if is_pdb:
        structure.create_file_universe = lambda: _universe_of_pdb(text, topology)
    cell = to_cell(topology.getPeriodicBoxVectors())
    structure.find_cell = lambda: None if cell is None or max(cell[:3]) <= 1 else cell  # 1 Å means no box.
    return structure


def _universe_of_pdb(text: str, topology: Any) -> Any:
    """As MDAnalysis reads it, less the alternate locations that OpenMM left out; None if the two disagree."""
    library = mdanalysis()
    try:
        universe = attempt("", "", lambda: library.Universe(as_stream(text, "atoms.pdb")))
    except ValueError:
        return None
    atoms = universe.atoms
    if len(atoms) != topology.getNumAtoms():
        atoms = atoms[np.isin(atoms.ids, to_numbers(str(atom.id) for atom in topology.atoms()))]
        universe = library.Merge(atoms) if len(atoms) == topology.getNumAtoms() else None
    return universe


def _read_text(path: str, first_model_only: bool) -> tuple[str, bool]:
    """The text, and whether models were left out. OpenMM would keep them all in memory."""
    lines = []
    has_ended = has_more_models = False
    with open_text(path) as file:
        for line in file:
            if not has_ended or line.startswith("CONECT"):
                lines.append(line)
            has_more_models |= has_ended and line.startswith(("ATOM", "HETATM"))
            has_ended |= first_model_only and line.startswith("END")
    return "".join(lines), has_more_models
