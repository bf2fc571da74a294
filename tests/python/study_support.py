"""Small invented systems for the studies."""

import csv
import itertools
import json
import re
from pathlib import Path

import numpy as np
import openmm
from openmm import app

K = 138.935457644
VOLT = 96.48533212
KT = 8.31446261815324e-3 * 300

WATER = ("HOH", [("O", "O", -0.8), ("H1", "H", 0.4), ("H2", "H", 0.4)])


def amino_acid(name, charge):
    return name, [("N", "N", -0.2), ("CA", "C", 0.1), ("C", "C", 0.5), ("O", "O", -0.4), ("CB", "C", charge)]


def ion(name, element, charge):
    return name, [(name, element, charge)]


def build(residues, box=None):
    """A Topology and its charges from (name, [(atom, element, charge)]). Atoms and backbones are bonded in a row."""
    topology, charges, last_carbon = app.Topology(), [], None
    chain = topology.addChain("A")
    for name, rows in residues:
        residue = topology.addResidue(name, chain)
        atoms = [
            topology.addAtom(atom, element and app.Element.getBySymbol(element), residue) for atom, element, _ in rows
        ]
        charges += [charge for *_, charge in rows]
        for first, second in itertools.pairwise(atoms):
            topology.addBond(first, second)
        is_amino_acid = [atom.name for atom in atoms[:3]] == ["N", "CA", "C"]
        if is_amino_acid and last_carbon is not None:
            topology.addBond(last_carbon, atoms[0])
        last_carbon = atoms[2] if is_amino_acid else None
    if box is not None:
        topology.setUnitCellDimensions(box)
    return topology, np.array(charges)


def peptide(names=("LYS", "ALA", "ALA", "ASP")):
    """The residues and positions in nm of a zigzag with +1 e at one end and -1 e at the other."""
    residues = [amino_acid(name, charge) for name, charge in zip(names, (1, 0, 0, -1), strict=True)]
    shape = np.array([[0, 0, 0], [0.12, 0.07, 0], [0.24, 0, 0], [0.24, -0.12, 0], [0.12, 0.17, 0.11]])
    return residues, np.concatenate([shape * [1, (-1) ** i, 1] + [0.37 * i, 0, 0] for i in range(4)]) + 1.0


def write_pqr(path, topology, charges, frames, box=None):
    lines = []
    for index, positions in enumerate(frames):
        if box is not None:
            lines.append("CRYST1{:9.3f}{:9.3f}{:9.3f}  90.00  90.00  90.00".format(*np.multiply(box, 10)))
        lines.append(f"MODEL {index + 1}")
        for atom, (x, y, z), charge in zip(topology.atoms(), positions * 10, charges, strict=True):
            where = f"{atom.name} {atom.residue.name} {atom.residue.index + 1}"
            lines.append(f"ATOM {atom.index + 1} {where} {x:.4f} {y:.4f} {z:.4f} {charge:.4f} 1.7")
        lines.append("ENDMDL")
    path.write_text("\n".join(lines) + "\n")
    return path


def write_spheres(path, rows):
    """From (chain, position in Å, charge, radius in Å)."""
    lines = (
        f"ATOM {i} C BAL {chain} {i} {x:.3f} {y:.3f} {z:.3f} {charge:.4f} {radius:.3f}\n"
        for i, (chain, (x, y, z), charge, radius) in enumerate(rows, 1)
    )
    path.write_text("".join(lines))


def sample(force, topology, charges, frames):
    """A Context in which `force`, after a round trip through XML, has sampled the frames; and that copy."""
    force = type(force).cast(openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(force)))
    system = openmm.System()
    for _ in charges:
        system.addParticle(1)
    if (box := topology.getPeriodicBoxVectors()) is not None:
        system.setDefaultPeriodicBoxVectors(*box)
        force.setBoundary(force.Periodic)
    force.setCharges(charges)
    system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatform("CPU"), {"Threads": "1"})
    for positions in frames:
        context.setPositions(positions)
        force.addSample(context)
    return force, context


def read_table(path):
    """The columns by title; as arrays where they hold numbers."""
    with open(path, newline="", encoding="utf-8") as file:
        titles, *rows = csv.reader(file)
    columns = dict(zip(titles, zip(*rows, strict=True), strict=True))
    return {
        title: np.array(cells, float) if title.endswith(")") or "share" in title else cells
        for title, cells in columns.items()
    }


def page_text(folder):
    """The report without plotly's script and the pictures."""
    return re.sub(r"<script.*?</script>|base64,[^\"]*", "", (folder / "report.html").read_text("utf-8"), flags=re.S)


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_text("utf-8"))
