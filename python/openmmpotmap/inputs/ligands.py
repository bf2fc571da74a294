"""The options for a deposited structure, checked, and with the files that they name read."""

import contextlib
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any

from openmmpotmap._files import check_readable, is_path, open_text
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.preparation.elements import guess_element, symbol_of
from openmmpotmap.molecules.preparation.requests import Charged, Given, MolBlock, Requests
from openmmpotmap.readers.registry import extension_of, open_structure

_MOST_CHARGE = 100


def to_requests(options: InputOptions) -> Requests:
    if options.ph is not None and not (isinstance(options.ph, numbers.Real) and 0 <= float(options.ph) <= 14):
        raise refusal("{ph} must be a number from 0 to 14, not {!r}", options.ph)
    ligands = options.ligands or {}
    if not isinstance(ligands, Mapping):
        raise refusal("{ligands} must be a dict, such as {!r}", {"LIG": "CC(=O)O"})
    leave_out = [options.leave_out] if isinstance(options.leave_out, str) else list(options.leave_out or ())
    given = {str(key): _to_given(value) for key, value in ligands.items()}
    return Requests(options.ph, given, leave_out, options.may_lack_names)


def _to_given(value: Any) -> Given:
    with contextlib.suppress(ValueError):
        value = float(value.replace("−", "-")) if isinstance(value, str) and re.search(r"\d\s*$", value) else value
    if isinstance(value, numbers.Real):
        if not abs(number := float(value)) <= _MOST_CHARGE or number != round(number):
            raise refusal("{ligands}: a net charge must be a small whole number, not {:g}", number)
        return round(number)
    if not is_path(value):
        raise refusal("{ligands} takes a SMILES, a net charge or a file, not {}", type(value).__name__)
    text = os.fspath(value)
    if extension_of(text) in ("sdf", "mol"):
        check_readable(text)
        with open_text(text) as file:
            return MolBlock(os.path.basename(text), file.read())
    return _read_charged(text) if extension_of(text) in ("mol2", "pqr") else text


def _read_charged(path: str) -> Charged:
    structure = open_structure(path)
    if not structure.charges.any():
        raise refusal("{ligands}: {} has no partial charges; give the ligand's SMILES or SDF file instead", path)
    # Antechamber's MOL2 files have types, not elements.
    pairs = zip(structure.atoms.elements.tolist(), structure.atoms.names.tolist(), strict=True)
    named = [(symbol_of(element), guess_element(name, False)) for element, name in pairs]
    elements = [
        stated if stated and stated[0] == guess[:1] and len(guess) > 1 else guess or stated for stated, guess in named
    ]
    return Charged(os.path.basename(path), elements, structure.own_frames().first().positions, structure.charges)
