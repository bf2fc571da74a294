"""What an mmCIF file says of its atoms, sequences and bonds. Chains and numbers are the author's."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from openmmpotmap._files import open_text
from openmmpotmap._libraries import attempt
from openmmpotmap.molecules.atoms import Residue
from openmmpotmap.molecules.preparation.deposit import Definition, Deposit, Row, Site
from openmmpotmap.molecules.preparation.elements import symbol_of
from openmmpotmap.units import ANGSTROMS_PER_NM


class _Table:
    """A category, whose columns may be absent or have gaps."""

    def __init__(self, block: Any, name: str) -> None:
        self._columns = {key.lower(): values for key, values in block.get_mmcif_category(name).items()}
        self.size = len(next(iter(self._columns.values()), ()))

    def column(self, *keys: str) -> list[str]:
        """Each value is from the first of the columns that has one, or else empty."""
        values = [""] * self.size
        for key in keys:
            if key in self._columns and not all(values):
                values = [value or other or "" for value, other in zip(values, self._columns[key], strict=True)]
        return values

    def rows(self, *keys: str) -> Iterator[tuple[str, ...]]:
        return zip(*(self.column(*key.split()) for key in keys), strict=True)


def _parse(path: str, text: str) -> Any:
    """The block that has the atoms."""
    from gemmi import cif

    document = attempt(path, "read it as mmCIF", lambda: cif.read_string(text))
    block = next((block for block in document if block.find_values("_atom_site.Cartn_x")), None)
    if block is None:
        raise ValueError(f"{path}: there is no table _atom_site with Cartesian coordinates")
    return block


def name_chains_as_authors(path: str, text: str, topology: Any) -> None:
    """OpenMM's reader takes the archive's own names of chains wherever those are more."""
    chains = dict(zip(*map(_Table(_parse(path, text), "_atom_site").column, ("id", "auth_asym_id")), strict=True))
    for chain in topology.chains():
        chain.id = chains.get(next(chain.atoms()).id) or chain.id


def read_cif_deposit(path: str) -> Deposit:
    with open_text(path) as file:
        block = _parse(path, file.read())
    sites = _Table(block, "_atom_site")
    models = defaultdict(list)
    for model, row in zip(sites.column("pdbx_pdb_model_num"), _rows(path, sites), strict=True):
        models[model].append(row)

    of_entity: dict[str, dict[str, str]] = defaultdict(dict)
    for entity, number, name in _Table(block, "_entity_poly_seq").rows("entity_id", "num", "mon_id"):
        of_entity[entity].setdefault(number, name)
    chains = dict.fromkeys(sites.rows("auth_asym_id label_asym_id", "label_entity_id"))
    return Deposit(
        path=path,
        num_models=len(models),
        read_model=list(models.values()).__getitem__,
        sequences={
            chain: list(of_entity[entity].values()) for chain, entity in reversed(chains) if entity in of_entity
        },
        links=frozenset(_links(_Table(block, "_struct_conn"))),
        definitions=_definitions(block),
        method=" ".join(_Table(block, "_exptl").column("method")).upper(),
        is_archived=any(_Table(block, name).size for name in ("_pdbx_audit_revision_history", "_database_PDB_rev")),
    )


def _rows(path: str, sites: _Table) -> Iterator[Row]:
    residues = sites.rows(
        "auth_comp_id label_comp_id", "auth_seq_id label_seq_id", "auth_asym_id label_asym_id", "pdbx_pdb_ins_code"
    )
    names = sites.rows("auth_atom_id label_atom_id", "type_symbol", "label_alt_id", "group_pdb", "label_asym_id")
    numbers = sites.rows("cartn_x", "cartn_y", "cartn_z", "occupancy", "pdbx_formal_charge")
    parts: dict[str, int] = {}
    for count, (residue, texts, values) in enumerate(zip(residues, names, numbers, strict=True), 1):
        name, element, alternate, record, molecule = texts
        try:
            x, y, z = (float(value) / ANGSTROMS_PER_NM for value in values[:3])
            occupancy, charge = float(values[3] or 1), round(float(values[4] or 0))
            if not math.isfinite(x + y + z):
                raise ValueError
        except ValueError:
            raise ValueError(f"{path}: row {count} of _atom_site lacks a number: {' '.join(values)}") from None
        part = parts.setdefault(molecule, len(parts))
        is_hetero = record == "HETATM"
        yield Row(name, symbol_of(element), Residue(*residue), (x, y, z), alternate, occupancy, charge, is_hetero, part)


def _links(table: _Table) -> Iterator[frozenset[Site]]:
    def sites(end: str) -> Iterator[Site]:
        keys = f"{end}_auth_asym_id {end}_label_asym_id", f"{end}_auth_seq_id {end}_label_seq_id"
        rows = table.rows(*keys, f"pdbx_{end}_pdb_ins_code", f"{end}_label_atom_id")
        return ((chain, number + code, name) for chain, number, code, name in rows)

    for kind, first, second in zip(table.column("conn_type_id"), sites("ptnr1"), sites("ptnr2"), strict=True):
        if kind.lower().startswith(("covale", "disulf", "modres")):
            yield frozenset((first, second))


def _definitions(block: Any) -> dict[str, Definition | str]:
    """The archive lists the atoms and bonds of each component, and AlphaFold 3 its SMILES."""
    smiles = _Table(block, "_chem_comp").rows("id", "pdbx_smiles")
    found: dict[str, Definition | str] = {code: text for code, text in smiles if text}
    atoms, bonds = defaultdict(list), defaultdict(list)
    for code, name, element in _Table(block, "_chem_comp_atom").rows("comp_id", "atom_id", "type_symbol"):
        atoms[code].append((name, symbol_of(element) or "X"))
    for code, one, other, kind in _Table(block, "_chem_comp_bond").rows(
        "comp_id", "atom_id_1", "atom_id_2", "value_order"
    ):
        bonds[code].append((one, other, kind[:4]))
    for code, rows in atoms.items():
        names, elements = zip(*rows, strict=True)
        # Charges follow from the valences, so the hydrogens must be there.
        if "H" in elements and all(kind.upper() in ("SING", "DOUB", "TRIP") for *_, kind in bonds[code]):
            found[code] = Definition(names, elements, bonds[code])
    return found
