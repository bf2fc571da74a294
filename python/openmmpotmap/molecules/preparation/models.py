"""A file's models: the subunits of one assembly, or conformations of one molecule."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from openmmpotmap._types import Array
from openmmpotmap.molecules.preparation.deposit import Deposit, Row

_OVERLAP = 0.2  # nm; atoms of two subunits come no closer.
_MOST_OVERLAP = 0.1  # The share of a subunit's atoms that may, as on an axis of symmetry.


def positions_of(rows: Sequence[Row]) -> Array:
    return np.array([row.position for row in rows], dtype=np.float64).reshape(-1, 3)


def as_assembly(deposit: Deposit) -> Deposit | None:
    """With all its models as one, if they lie side by side. The chain A of the second is A-2, as in the archive."""
    if deposit.num_models == 1 or "NMR" in deposit.method:
        return None
    models = []
    trees: list[KDTree] = []
    for index in range(deposit.num_models):
        models.append(deposit.read_model(index))
        tree = KDTree(positions_of(models[-1]))
        near = (other for other in trees if (other.mins < tree.maxes).all() and (tree.mins < other.maxes).all())
        if any(
            np.isfinite(other.query(tree.data, distance_upper_bound=_OVERLAP)[0]).mean() > _MOST_OVERLAP
            for other in near
        ):
            return None
        trees.append(tree)
    # Poses of a docked ligand, or frames of a few ions, also avoid each other.
    if not all(any(not row.is_hetero and row.name in ("CA", "P") for row in model) for model in models):
        return None

    rows, sequences, links = list(models[0]), dict(deposit.sequences), set(deposit.links)
    for number, model in enumerate(models[1:], 2):
        residues = {
            residue: residue._replace(chain=f"{residue.chain}-{number}") for residue in {r.residue for r in model}
        }
        rows += [row._replace(residue=residues[row.residue]) for row in model]
        sequences |= {f"{chain}-{number}": sequence for chain, sequence in deposit.sequences.items()}
        links |= {frozenset((f"{chain}-{number}", at, name) for chain, at, name in link) for link in deposit.links}
    return replace(deposit, num_models=1, read_model=lambda _: rows, sequences=sequences, links=frozenset(links))


def positions_like(first: Sequence[Row], rows: Sequence[Row]) -> Array:
    """Another conformation's positions in the order of the first's rows, with NaN for the atoms that it lacks."""
    found = dict(zip(_keys(rows), (row.position for row in rows), strict=True))
    return np.array([found.get(key, (np.nan,) * 3) for key in _keys(first)], dtype=np.float64)


def _keys(rows: Sequence[Row]) -> list[object]:
    """Names may repeat, so each row also counts those before it that are named alike."""
    seen: Counter[object] = Counter()
    keys: list[object] = []
    for row in rows:
        seen[key := (row.residue, row.name, row.alternate)] += 1
        keys.append((key, seen[key]))
    return keys
