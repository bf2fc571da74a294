"""Telling a chain's true ends, which are charged, from the places where its residues are missing."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from openmmpotmap.molecules.preparation.account import ENDS, Account
from openmmpotmap.molecules.preparation.group import Group, Link
from openmmpotmap.molecules.preparation.links import BACKBONE
from openmmpotmap.molecules.preparation.naming import CAPS

Piece = list[Group]
"""Successive residues, each bonded to the next."""


def mark_open_ends(
    groups: list[Group], stubs: list[Group], sequences: Mapping[str, Sequence[str]], account: Account
) -> None:
    """An end that is not true gets a link without a partner. `stubs` are residues left out, which prove a gap."""
    places = {(stub.residue.chain, _number(stub)) for stub in stubs}
    opened = []
    for chain in _chains([piece for piece in _pieces(groups) if _is_polymer(piece)], sequences):
        sequence = sequences.get(chain[0][0].residue.chain, ())
        for piece in chain:
            first, last = piece[0], piece[-1]
            is_start = piece is chain[0] and _lies_at(0, piece, sequence)
            is_start &= (first.residue.chain, _number(first) - 1) not in places
            is_end = piece is chain[-1] and _lies_at(-1, piece, sequence)
            is_end &= (last.residue.chain, _number(last) + 1) not in places
            # Who gave the file its hydrogens has decided on its ends too.
            if not is_start and first.count_hydrogens("N") < (2 if first.standard == "PRO" else 3):
                opened += _open(first, "N" if first.is_amino_acid else "P")
            if not is_end and last.is_amino_acid and not ("OXT" in last.atoms and last.hydrogens):
                opened += _open(last, "C")
    account.add_for(ENDS, "neutral at {}, beside residues that the file lacks", list(dict.fromkeys(opened)))


def _pieces(groups: list[Group]) -> list[Piece]:
    pieces = [groups[:1]]
    for last, group in itertools.pairwise(groups):
        links = (link for link in last.links if link.partner is group)
        if any(link.atom == tail or link.partner_atom == head for link in links for tail, head in BACKBONE):
            pieces[-1].append(group)
        else:
            pieces.append([group])
    return pieces


def _is_polymer(piece: Piece) -> bool:
    """An amino acid or a nucleotide on its own in HETATM records is a ligand."""
    has_unit = any(group.is_amino_acid or group.is_nucleotide for group in piece)
    return has_unit and (len(piece) > 1 or (bool(piece[0].standard) and not piece[0].is_hetero))


def _chains(pieces: list[Piece], sequences: Mapping[str, Sequence[str]]) -> list[list[Piece]]:
    """Several molecules may share a chain's name, and TER may stand at a gap."""
    chains = [[piece] for piece in pieces[:1]]
    for before, piece in itertools.pairwise(pieces):
        last, first = before[-1], piece[0]
        sequence, step = sequences.get(first.residue.chain, ()), _number(first) - _number(last)
        if last.residue.chain != first.residue.chain or last.is_amino_acid != first.is_amino_acid:
            goes_on = False
        elif _matches(before, sequence).any() and _matches(piece, sequence).any():
            goes_on = step >= 0 or not _lies_at(0, piece, sequence)
        else:
            is_closed = "OXT" in last.atoms or last.standard in CAPS or first.standard in CAPS
            goes_on = not is_closed and (step > 1 or (step >= 0 and last.part == first.part))
        if goes_on:
            chains[-1].append(piece)
        else:
            chains.append([piece])
    return chains


def _matches(piece: Piece, sequence: Sequence[str]) -> np.ndarray:
    """For each place of the piece in the sequence, the residues that agree; 0 where most do not."""
    listed, count = np.array(sequence, dtype=np.str_), max(len(sequence) - len(piece) + 1, 0)
    scores = np.zeros(count, dtype=np.intp)
    is_at = {name: listed == name for name in {group.code or group.residue.name for group in piece}}
    for offset, group in enumerate(piece if count else ()):
        scores += is_at[group.code or group.residue.name][offset : offset + count]
    return np.where(2 * scores > len(piece), scores, 0)


def _lies_at(end: int, piece: Piece, sequence: Sequence[str]) -> bool:
    """Whether the piece starts (0) or ends (-1) the sequence. One that is not in it has its own ends."""
    scores = _matches([group for group in piece if group.code in sequence or group.standard not in CAPS], sequence)
    return not scores.any() or bool(scores[end] == scores.max())


def _open(group: Group, atom: str) -> list[Group]:
    if (
        group.is_linked(atom)
        or group.standard in CAPS
        or (atom not in group.atoms and (atom == "P" or not group.standard))
    ):
        return []
    group.links.append(Link(atom))
    # Older entries name the next residue's first atom so.
    group.atoms.pop({"C": "OXT", "P": "OP3"}.get(atom, ""), None)
    return [group]


def _number(group: Group) -> int:
    number = group.residue.number
    return int(number) if number.removeprefix("-").isdecimal() else 0
