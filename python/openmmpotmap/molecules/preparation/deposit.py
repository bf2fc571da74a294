"""What a PDB or mmCIF file says, before any of it is judged."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from openmmpotmap._types import Array
from openmmpotmap.molecules.atoms import Residue

WATER = re.compile(r"HOH|H2O|OH2|DOD|D2O|WAT|SOL|TIP.?|T[345]P.?|TP[345]|SPCE?|OPC3?|SWM[46]?")

Site = tuple[str, str, str]
"""An atom by its chain, its residue's id and its name."""


class Row(NamedTuple):
    """One atom's record."""

    name: str
    element: str  # Empty if the file does not say.
    residue: Residue
    position: tuple[float, float, float]  # In nm.
    alternate: str = ""
    occupancy: float = 1.0
    charge: int = 0  # Formal.
    is_hetero: bool = False
    part: int = 0  # Changes wherever the file ends a molecule, as by TER.


class Definition(NamedTuple):
    """A chemical component, hydrogens included, in the terms of the wwPDB's dictionary."""

    names: Sequence[str]
    elements: Sequence[str]
    bonds: Sequence[tuple[str, str, str]]  # Two names, and SING, DOUB or TRIP.
    charges: Sequence[int] | None = None
    former_names: Sequence[str] = ()
    leaving: frozenset[str] = frozenset()  # The atoms that go when it joins a polymer.


@dataclass(frozen=True, kw_only=True, eq=False)
class Deposit:
    """A model is parsed only when it is asked for.

    Attributes:
        sequences: By chain, the names of all its residues, resolved or not.
        links: The bonds that the file declares.
        definitions: By name, the components that the file itself defines, perhaps by a SMILES.
        method: Of the experiment, in capitals.
        is_archived: Whether it is as the Protein Data Bank gives it out.
        box: The vectors of a cell without symmetry.
    """

    path: str
    num_models: int
    read_model: Callable[[int], list[Row]]
    sequences: Mapping[str, Sequence[str]] = field(default_factory=dict)
    links: frozenset[frozenset[Site]] = frozenset()
    definitions: Mapping[str, Definition | str] = field(default_factory=dict)
    method: str = ""
    is_archived: bool = False
    box: Array | None = None

    @property
    def is_run(self) -> bool:
        """Whether its models are the frames of a simulation in water."""
        if self.num_models == 1 or self.method:
            return False
        rows = self.read_model(0)
        return 2 * sum(bool(WATER.fullmatch(row.residue.name.upper())) for row in rows) > len(rows)

    @property
    def has_meant_hydrogens(self) -> bool:
        """Those of an entry come from its refinement program's library, unless neutrons saw them."""
        return not self.is_archived or "NEUTRON" in self.method
