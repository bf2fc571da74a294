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
    may_lack_names: bool = False

    def find_absent(self, groups: list[Group]) -> list[str]:
        """The keys that name no group. They are refused, unless the structure may lack them."""
        keys = [*(("ligands", key) for key in self.ligands), *(("leave_out", key) for key in self.leave_out)]
        absent = [(option, key) for option, key in keys if not named_by([key], groups)]
        if absent and not self.may_lack_names:
            others = dict.fromkeys(group.residue.name for group in groups if not group.standard)
            there = f"; beside standard residues it has {', '.join(list(others)[:20])}" if others else ""
            option, key = absent[0]
            raise refusal("{} names {!r}, which the structure does not have{}", Keyword(option), key, there)
        return [key for _, key in absent]

    def given_for(self, groups: list[Group]) -> dict[Group, Given]:
        """Where two keys name one group, the longer counts."""
        return {group: self.ligands[key] for key in sorted(self.ligands, key=len) for group in named_by([key], groups)}


def named_by(keys: Iterable[str], groups: list[Group]) -> list[Group]:
    patterns = [parts.groups() for key in keys if key.strip() and (parts := _KEY.fullmatch(key.strip()))]
    return [group for pattern in patterns for group in groups if _fits(group, *pattern)]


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
