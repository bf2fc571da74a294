"""Which residues of two molecules correspond, whatever their numbers, their chains' names and their protonation."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from openmmpotmap._types import Indices
from openmmpotmap.molecules.atoms import Residue, to_pairs
from openmmpotmap.molecules.preparation.naming import usual_name

_AMINO_ACIDS = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL MSE"
_LETTERS = dict(zip(_AMINO_ACIDS.split(), "ARNDCQEGHILKMFPSTWYVM", strict=True))
_LETTERS |= dict(zip("ACGTU", "acgtt", strict=True))
_GAP_PENALTIES = (-11, -1)  # BLAST's for BLOSUM62
_LEAST_IDENTITY = 0.25  # Unrelated proteins reach a fifth.
_LEAST_IDENTITY_OF_BASES = 0.75  # With four letters, unrelated strands reach over a half.
_SHORTEST_REST = 5  # residues
_MOST_PLAIN_MUTATIONS = 2


class _Stretch(NamedTuple):
    """Successive residues of one chain."""

    indices: range
    letters: str  # X for one that is not standard.


def match_residues(first: Sequence[Residue], second: Sequence[Residue]) -> Indices:
    """Pairs of indices, in the order of the second. Chains go by their sequences, and other groups by their names."""
    pairs = _match_chains(first, second)
    pairs |= _match_ends(first, second, pairs)
    return to_pairs(sorted(pairs | _match_groups(first, second, pairs), key=lambda pair: pair[1]))


def is_mutated(first: Residue, second: Residue) -> bool:
    return usual_name(first.name) != usual_name(second.name)


def is_polymer(residue: Residue) -> bool:
    """As far as its name tells."""
    return usual_name(residue.name) in _LETTERS


def _stretches(residues: Sequence[Residue]) -> list[_Stretch]:
    """Of each chain, from its first standard residue to its last."""
    found = []
    for _, group in itertools.groupby(range(len(residues)), lambda index: residues[index].chain):
        if standard := [index for index in group if is_polymer(residues[index])]:
            indices = range(standard[0], standard[-1] + 1)
            found.append(_Stretch(indices, "".join(_LETTERS.get(usual_name(residues[i].name), "X") for i in indices)))
    return found


def _match_chains(first: Sequence[Residue], second: Sequence[Residue]) -> set[tuple[int, int]]:
    """The best pair goes first. What is left of its chains may match others, since some files name no chains."""
    align = functools.cache(_align)
    ours, theirs = _stretches(first), _stretches(second)
    pairs: set[tuple[int, int]] = set()

    def merit(pair: tuple[_Stretch, _Stretch]) -> tuple[int, bool]:
        one, other = pair
        return align(one.letters, other.letters)[0], first[one.indices[0]].chain == second[other.indices[0]].chain

    while ours and theirs:
        one, other = max(itertools.product(ours, theirs), key=merit)
        if not (traces := align(one.letters, other.letters)[1]):
            break
        options = [[(one.indices[i], other.indices[j]) for i, j in trace.tolist()] for trace in traces]
        # A residue beside a gap may fit either end of it. Its number then tells.
        best = max(options, key=lambda option: sum(first[i].id == second[j].id for i, j in option))
        pairs.update(best)
        for pool, stretch, (start, end) in zip(
            (ours, theirs), (one, other), zip(best[0], best[-1], strict=True), strict=True
        ):
            parts = slice(start - stretch.indices[0]), slice(end + 1 - stretch.indices[0], None)
            rests = [_Stretch(stretch.indices[part], stretch.letters[part]) for part in parts]
            place = pool.index(stretch)
            pool[place : place + 1] = [rest for rest in rests if len(rest.letters) >= _SHORTEST_REST]
    return pairs


def _align(one: str, other: str) -> tuple[int, list[Indices]]:
    """The number of identical residues, and the equally good lists of pairs; none if they are unrelated."""
    if len(one) == len(other):
        same = sum(a == b for a, b in zip(one, other, strict=True))
        if len(one) - same <= min(_MOST_PLAIN_MUTATIONS, len(one) // 2):
            return same, [np.column_stack([np.arange(len(one))] * 2)]

    from biotite import sequence  # Slow to import.
    from biotite.sequence import align

    scores = align.SubstitutionMatrix.std_protein_matrix()
    count = len(scores.get_alphabet1())
    alphabet = sequence.LetterAlphabet([*scores.get_alphabet1(), *"acgt"])
    table = np.full((count + 4, count + 4), -4, dtype=np.int32)
    table[:count, :count] = scores.score_matrix()
    table[count:, count:] = 8 * np.eye(4) - 3
    sides = [sequence.GeneralSequence(alphabet, letters) for letters in (one, other)]
    matrix = align.SubstitutionMatrix(alphabet, alphabet, table)
    found = align.align_optimal(*sides, matrix, _GAP_PENALTIES, terminal_penalty=False, max_number=32)
    traces = [item.trace[(item.trace >= 0).all(axis=1)] for item in found]
    same = sum(one[i] == other[j] for i, j in traces[0].tolist())
    least = _LEAST_IDENTITY_OF_BASES if one.replace("X", "").islower() else _LEAST_IDENTITY
    return (same, traces) if same >= least * min(len(one), len(other)) else (0, [])


def _match_ends(
    first: Sequence[Residue], second: Sequence[Residue], pairs: set[tuple[int, int]]
) -> set[tuple[int, int]]:
    """A modified residue at a chain's end: it lies beside a pair, and has the number of a standard one."""
    ours, theirs = set(range(len(first))) - {i for i, _ in pairs}, set(range(len(second))) - {j for _, j in pairs}
    beside = {(i + side, j + side) for i, j in pairs for side in (-1, 1) if first[i].id == second[j].id}
    free = [(i, j) for i, j in beside if i in ours and j in theirs and first[i].id == second[j].id != ""]
    return {(i, j) for i, j in free if is_polymer(first[i]) or is_polymer(second[j])}


def _match_groups(
    first: Sequence[Residue], second: Sequence[Residue], pairs: set[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Those of one name: in their order if there are equally many, and else by chain and number."""
    named: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, residues in enumerate((first, second)):
        taken = {pair[side] for pair in pairs}
        for index, residue in enumerate(residues):
            if index not in taken and not is_polymer(residue):
                named[residue.name.upper()][side].append(index)
    found: set[tuple[int, int]] = set()
    for ours, theirs in named.values():
        if len(ours) == len(theirs):
            found.update(zip(ours, theirs, strict=True))
        else:
            places = {(first[i].chain, first[i].id): i for i in ours}
            found.update((places.pop(key), j) for j in theirs if (key := (second[j].chain, second[j].id)) in places)
    return found
