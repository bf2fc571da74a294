"""What the user asks of the preparation, and how a request names its groups."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from openmmpotmap._types import Array
from openmmpotmap.messages import Either, Keyword, Message, refusal
from openmmpotmap.molecules.preparation.group import Group

USUAL_PH = 7.0
_KEY = re.compile(r"(?:([^:]*):)?\s*([^\s:]*)[\s:]*(\S*)")


class Charged(NamedTuple):
    """A molecule with all its atoms and their partial charges, from a file."""

    origin: str
    elements: list[str]
    positions: Array
    charges: Array


class MolBlock(NamedTuple):
    """The text of an SDF or MOL file."""

    origin: str
    text: str


Given = int | str | MolBlock | Charged
"""A net charge, a SMILES, or a file's contents."""


@dataclass(frozen=True)
class Requests:
    """A key names groups as "LIG", "LIG 301" or "A:LIG 301", or a whole chain as "A:"."""

    ph: float | None = None
    ligands: Mapping[str, Given] = field(default_factory=dict)
    leave_out: Sequence[str] = ()

    def given_for(self, groups: list[Group]) -> dict[Group, Given]:
        """Where two keys name one group, the longer counts."""
        keys = sorted(self.ligands, key=len)
        return {group: self.ligands[key] for key in keys for group in named_by([key], groups, "ligands")}


def named_by(keys: Iterable[str], groups: list[Group], option: str) -> list[Group]:
    found = []
    for key in keys:
        parts = _KEY.fullmatch(key.strip())
        named = [group for group in groups if parts and key.strip() and _fits(group, *parts.groups())]
        if not named:
            others = dict.fromkeys(group.residue.name for group in groups if not group.standard)
            there = f"; beside standard residues it has {', '.join(list(others)[:20])}" if others else ""
            raise refusal("{} names {!r}, which the structure does not have{}", Keyword(option), key, there)
        found += named
    return found


def _fits(group: Group, chain: str | None, name: str, number: str) -> bool:
    residue = group.residue
    return chain in (None, residue.chain) and name.upper() in ("", residue.name.upper()) and number in ("", residue.id)


def unknown_charge(group: Group, reason: str) -> ValueError:
    """The refusal of a group, with the ways out."""
    name = group.residue.name
    give = Either(f"ligands={{{name!r}: ...}}", f"--ligand {name}=...")
    leave = Either(f"leave_out=[{name!r}]", f"--leave-out {name}")
    template = "the charge of {} cannot be worked out: {}. Give its SMILES, its net charge or its file as {}, or use {}"
    return ValueError(Message(template, group.label, reason, give, leave))
