"""The topologies of GROMACS, through MDAnalysis, with the residue numbers that GROMACS's own tools show."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from openmmpotmap._files import open_text
from openmmpotmap._libraries import mdanalysis
from openmmpotmap._types import Indices
from openmmpotmap.molecules.elements import symbols_of
from openmmpotmap.readers.libraries import PlainFile, as_stream
from openmmpotmap.readers.structure import Structure, from_parser
from openmmpotmap.readers.tpr import REMEDY, RunInput


def read_tpr(path: str) -> Structure:
    run, plain = RunInput(path), PlainFile(path)

    def parse() -> Any:
        topology = mdanalysis().topology.TPRParser.TPRParser(plain.name).parse()
        if run.residue_numbers is not None:
            _label_residues(topology, *np.transpose(run.residue_numbers))
        return topology

    structure = from_parser(path, parse, run.frames, REMEDY)
    structure.conditions = run.conditions
    return structure


def read_top(path: str) -> Structure:
    remedy = "use the TPR file, or the .top file without includes that 'gmx grompp -pp' writes"
    return from_parser(path, lambda: _parse_top(path), None, remedy)


def _parse_top(path: str) -> Any:
    library = mdanalysis()
    with tempfile.NamedTemporaryFile("w", prefix="potmap-", suffix=".top", errors="replace") as whole:
        whole.write("\n".join(_for_parser(_read_lines(path))))
        whole.flush()
        topology = (parser := library.topology.ITPParser.ITPParser(whole.name)).parse()
    numbers, codes = np.divmod(np.concatenate([parser.molecules[name].resids for name in parser.system_molecules]), 128)
    _label_residues(topology, numbers, codes)
    # The library guesses elements from the types' names, so that OPLS's are all oxygen.
    atomic_numbers = {name: int(row["atomic_number"] or 0) for name, row in parser.atomtypes.items()}
    elements = symbols_of([atomic_numbers.get(name, 0) for name in topology.types.values])
    _replace(topology, library.core.topologyattrs.Elements(np.array(elements, dtype=object)))
    return topology


def _read_lines(path: str) -> list[str]:
    """With the includes, which are found as grompp finds them: beside the file, under $GMXLIB, or in GROMACS."""
    program = shutil.which("gmx") or shutil.which("gmx_mpi") or shutil.which("gmx_d") or ""
    data = os.environ.get("GMXDATA") or os.path.join(os.path.dirname(os.path.dirname(program)), "share", "gromacs")
    folders = [*filter(None, os.environ.get("GMXLIB", "").split(os.pathsep)), os.path.join(data, "top")]
    reading = [path]

    class Preprocessor(mdanalysis().topology.ITPParser.GmxTopIterator):  # type: ignore[misc]
        def find_path(self, name: str) -> Any:
            places = [os.path.join(folder, name) for folder in (os.path.dirname(reading[-1]), *folders)]
            if (found := next(filter(os.path.isfile, places), None)) is None:
                raise OSError(f"the include {name} is neither beside {os.path.basename(reading[-1])} nor under $GMXLIB")
            reading.append(found)
            with open_text(found) as file:
                return as_stream(file.read().replace("\\\n", " "), os.path.basename(found) + ".itp")

        def iter_from_file(self, name: str) -> Any:
            yield from super().iter_from_file(name)
            reading.pop()

    return list(Preprocessor(os.path.basename(path), "", {}))


def _for_parser(lines: list[str]) -> Iterator[str]:
    """The parser takes no insertion codes, so each goes into its residue's number, which is multiplied by 128."""
    section = ""
    for line in lines:
        words = line.split()
        if line.startswith("["):
            section = line.strip("[ ]").lower()
            words = [f"[ {section} ]"]
        elif section == "atoms" and (found := re.fullmatch(r"(-?\d+)([A-Za-z]?)", "".join(words[2:3]))):
            words[2] = str(128 * int(found[1]) + ord(found[2] or " "))
        elif section == "bonds" and len(words) == 2:
            words.append("1")
        if section == "intermolecular_interactions":  # The parser would give its bonds to the last molecule.
            return
        yield " ".join(words)


def _label_residues(topology: Any, own_numbers: Indices, insertion_codes: Indices) -> None:
    """A chain keeps its numbers. Molecules of one residue count on from the highest of those."""
    numbers, molecules = np.array(own_numbers), topology.molnums.values
    is_single = np.bincount(molecules)[molecules] == 1
    if len(numbers) > 1:
        numbers[is_single] = numbers[~is_single].max(initial=0) + 1 + np.arange(np.count_nonzero(is_single))
    kinds, kind_of_residue = np.unique(topology.moltypes.values.astype(str), return_inverse=True)
    chains = np.array(
        [re.sub(r"^\w+?_chain_(?=.)", "", kind) for kind in kinds], dtype=object
    )  # As pdb2gmx names them.
    codes = [chr(code).strip("\0 ") for code in insertion_codes.tolist()]
    fields = mdanalysis().core.topologyattrs
    for field in fields.Resids(numbers), fields.Resnums(numbers.copy()), fields.ICodes(np.array(codes, dtype=object)):
        _replace(topology, field)
    _replace(topology, fields.ChainIDs(chains[kind_of_residue][topology.tt.atoms2residues(slice(None))]))


def _replace(topology: Any, field: Any) -> None:
    if hasattr(topology, field.attrname):
        topology.del_TopologyAttr(getattr(topology, field.attrname))
    topology.add_TopologyAttr(field)
