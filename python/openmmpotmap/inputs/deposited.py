"""A PDB or mmCIF file for which the user names no charges: it is completed."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from openmmpotmap._files import check_readable, is_path
from openmmpotmap._types import Array, PathLike
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.messages import Keyword, message_of, refusal
from openmmpotmap.molecules.preparation.account import NET_CHARGE, in_e
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.registry import identify
from openmmpotmap.readers.structure import Structure, to_universe

if TYPE_CHECKING:
    from openmmpotmap.molecules.preparation.deposit import Deposit
    from openmmpotmap.molecules.preparation.steps import Preparation


class PreparedStructure:
    """What `prepare` returns.

    Attributes:
        positions: Of the first conformation, in nm.
        charges: In e.
        radii: In nm. Like PDB2PQR's, they are Amber's, and 0 for the hydrogen of a hydroxyl.
        notes: What was left out, added and decided, and where the charges come from: a sentence for each.
    """

    def __init__(self, preparation: Preparation) -> None:
        self._atoms = preparation.layout.atoms
        self.positions: Array = preparation.conformation(0)
        self.charges: Array = preparation.layout.charges
        self.radii: Array = self._atoms.radii
        self.notes = [f"{heading}: {text}." for heading, text in preparation.account.by_heading().items()]

    @property
    def net_charge(self) -> int:
        return round(float(self.charges.sum()))

    @functools.cached_property
    def topology(self) -> Any:
        """OpenMM's, with the file's names and numbers of chains and residues."""
        from openmm import app

        topology, chain, residues = app.Topology(), None, []
        for residue in self._atoms.residues:
            chain = chain if chain is not None and chain.id == residue.chain else topology.addChain(residue.chain)
            residues.append(topology.addResidue(residue.name, chain, residue.number, residue.insertion_code))
        columns = self._atoms.names.tolist(), self._atoms.elements.tolist(), self._atoms.residue_indices.tolist()
        atoms = [
            topology.addAtom(name, None if symbol == "X" else app.Element.getBySymbol(symbol), residues[index])
            for name, symbol, index in zip(*columns, strict=True)
        ]
        for first, second in self._atoms.bonds.tolist():
            topology.addBond(atoms[first], atoms[second])
        return topology

    def __repr__(self) -> str:
        return f"<PreparedStructure: {len(self._atoms):,} atoms, net charge {self.net_charge:+d} e>"


def prepare(
    path: PathLike,
    ph: float | None = None,
    *,
    ligands: Mapping[str, Any] | None = None,
    leave_out: Iterable[str] = (),
) -> PreparedStructure:
    """Complete a PDB or mmCIF file, as the commands do: add its missing atoms, and give every atom a charge.

    Args:
        ph: PROPKA then decides the protonation. Without it, each group has its usual state at pH 7.
        ligands: For groups named as "LIG", "LIG 301" or "A:LIG 301": a SMILES, a net charge, an SDF file, or a MOL2
            or PQR file with partial charges.
        leave_out: Groups named so, or chains as "A:".
    """
    options = InputOptions(ph=ph, ligands=ligands, leave_out=leave_out)
    check_readable(name := os.fspath(path))
    if (read_deposit := identify(name).read_deposit) is None:
        raise ValueError(f"{name}: only a PDB or mmCIF file can be prepared")
    preparation = _prepare(read_deposit(name), options)
    with _blaming(name):
        return PreparedStructure(preparation)


def lacks_charges(item: Any, options: InputOptions) -> bool:
    """Whether it is a PDB or mmCIF file, and the options name no charges for it."""
    if not is_path(item) or any(given is not None for given in (options.forcefield, options.system, options.charges)):
        return False
    return identify(os.fspath(item), options.structure_format).read_deposit is not None


def completed(item: Any, trajectories: Sequence[Any], options: InputOptions) -> Any:
    """A Structure if `item` is to be completed, and else `item`. Frames in water are a run's, wherever they are."""
    if isinstance(item, Structure):
        return item
    wishes = [name for name in ("ph", "ligands", "leave_out") if getattr(options, name) not in (None, (), [], {})]
    if not trajectories and lacks_charges(item, options):
        read_deposit = identify(path := os.fspath(item), options.structure_format).read_deposit
        assert read_deposit is not None
        if not (deposit := read_deposit(path)).is_run or wishes:
            return _to_structure(path, _prepare(deposit, options))
    if wishes:
        alone = "a PDB or mmCIF file without a trajectory, and without {forcefield}, {system} or {charges}"
        raise refusal("{} applies only to " + alone, Keyword(wishes[0]))
    return item


def _prepare(deposit: Deposit, options: InputOptions) -> Preparation:
    from openmmpotmap.inputs.ligands import to_requests
    from openmmpotmap.molecules.preparation.steps import Preparation

    requests = to_requests(options)
    with _blaming(deposit.path):
        return Preparation(deposit, requests)


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise (
            error if str(error).startswith(path) else refusal("{}: {}", path, message_of(error))
        ) from error.__cause__


class _Conformations(FrameFile):
    is_on_disk = False  # The file alone does not say what the frames are.

    def __init__(self, path: str, preparation: Preparation) -> None:
        self.path, self._build = path, functools.lru_cache(maxsize=4)(preparation.conformation)
        self.num_atoms, self.num_frames = len(preparation.layout.atoms), len(preparation.models)

    def read(self, indices: range) -> Iterator[Frame]:
        for index in indices:
            with _blaming(self.path):
                positions = self._build(index).copy()
            yield Frame(positions, None)


def _to_structure(path: str, preparation: Preparation) -> Structure:
    atoms, frames = preparation.layout.atoms, _Conformations(path, preparation)

    def create_universe() -> Any:
        from openmmpotmap.molecules.preparation.elements import mass_of

        return to_universe(atoms, masses=np.array(list(map(mass_of, atoms.elements.tolist()))), bonds=atoms.bonds)

    structure = Structure(path, len(atoms), preparation.layout.charges, lambda: atoms, lambda: frames, create_universe)
    structure.account = {NET_CHARGE: in_e(round(structure.charges.sum())), **preparation.account.by_heading()}
    structure.is_one_molecule = preparation.deposit.box is None  # A snapshot may also have a membrane.
    return structure
