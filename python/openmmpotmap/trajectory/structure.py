"""Structure files: the atoms' charges, bonds and names."""

import functools
import gzip
import io
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import openmm
from openmm.unit import elementary_charge

from openmmpotmap._types import Array
from openmmpotmap.map import PotentialMapWarning
from openmmpotmap.trajectory._libraries import attempt, check_readable, extension_of, mdanalysis
from openmmpotmap.trajectory.frames import Frame, FrameFile
from openmmpotmap.trajectory.labels import Labels
from openmmpotmap.trajectory.molecules import Indices
from openmmpotmap.trajectory.options import MapOptions
from openmmpotmap.trajectory.readers import PDB_EXTENSIONS, PqrFrames, StoredFrames, open_frames
from openmmpotmap.units import ANGSTROMS_PER_NM

_MMCIF = (".cif", ".mmcif", ".pdbx")


@dataclass
class Structure:
    """The parts that are slow to make, or need MDAnalysis, are functions, since many runs do without them."""

    path: str
    num_atoms: int
    charges: Array
    """Empty if the file has none."""
    find_bonds: Callable[[Frame], Indices]
    open_frames: Callable[[], FrameFile]
    create_universe: Callable[[], Any]
    is_periodic: bool | None = None
    """Known only from a serialized System."""

    @functools.cached_property
    def _universe(self) -> Any:
        return self.create_universe()

    def select(self, selection: str, frame: Frame) -> list[int]:
        """The atoms of an MDAnalysis selection, with distances measured in `frame`."""
        library = mdanalysis()
        cell = None if frame.box is None else library.lib.mdamath.triclinic_box(*frame.box * ANGSTROMS_PER_NM)
        self._universe.load_new(frame.positions * ANGSTROMS_PER_NM, dimensions=cell)
        atoms = attempt(self.path, f"select '{selection}'", lambda: self._universe.select_atoms(selection))
        if len(atoms) == 0:
            raise ValueError(f"{self.path}: the selection '{selection}' is empty")
        return list(atoms.indices.tolist())


def read_structure(path: str, options: MapOptions) -> Structure:
    """Read a structure, with the charges of the force field or System in `options` if there is one."""
    check_readable(path)
    extension = extension_of(path)
    if extension in PDB_EXTENSIONS + _MMCIF:
        structure = _read_with_openmm(path, options)
    elif options.forcefield is not None:
        raise ValueError(f"{path}: `forcefield` applies to PDB and mmCIF files only")
    else:
        structure = _read_pqr(path) if extension == ".pqr" else _read_with_mdanalysis(path)
    if options.system is not None:
        name = os.fspath(options.system)
        system = _read_system(name)
        _adopt(structure, system, name)
        structure.is_periodic = system.usesPeriodicBoundaryConditions()
    if len(structure.charges) == 0:
        raise ValueError(f"{path}: the structure has no charges; use a PQR, prmtop, PSF or TPR file, or give `system`")
    if not structure.charges.any():
        raise ValueError(f"{path}: the structure has no charges: all are 0")
    return structure


def _read_pqr(path: str) -> Structure:
    frames = PqrFrames(path)
    labels = functools.cache(lambda: Labels.from_table(frames.atoms.labels()))
    return Structure(
        path,
        frames.num_atoms,
        frames.atoms.charges(),
        find_bonds=lambda frame: labels().guess_bonds(frame),
        open_frames=lambda: frames,
        create_universe=lambda: labels().to_universe(),
    )


def _read_with_mdanalysis(path: str) -> Structure:
    library = mdanalysis()
    try:
        parser = library.topology.core.get_parser_for(path)
    except ValueError:
        known = ".pqr, .prmtop, .psf, .tpr, .pdb or .cif"
        raise ValueError(f"{path}: unknown extension for a structure; use {known}") from None
    universe = attempt(path, "read a structure", lambda: library.Universe(parser(path).parse(), to_guess=()))
    num_atoms = len(universe.atoms)

    def find_bonds(_: Frame) -> Indices:
        # Universe.bonds would build an object for each.
        return _to_pairs(getattr(getattr(universe._topology, "bonds", None), "values", []))

    def own_frames() -> FrameFile:
        if extension_of(path) in (".prmtop", ".parm7", ".top", ".psf", ".itp", ".tpr"):
            raise ValueError(f"{path}: a topology needs coordinates; name a trajectory after it")
        return open_frames(path, num_atoms)

    charges = np.array(getattr(universe.atoms, "charges", []), dtype=np.float64)
    return Structure(path, num_atoms, charges, find_bonds, own_frames, lambda: universe)


def _read_with_openmm(path: str, options: MapOptions) -> Structure:
    from openmm import app

    if options.forcefield is None and options.system is None:
        raise ValueError(f"{path}: the structure has no charges; give `forcefield` or `system`, or use a PQR file")
    is_pdb = extension_of(path) in PDB_EXTENSIONS
    text, has_more_models = attempt(path, "read a structure", lambda: _read_text(path, first_model_only=is_pdb))
    file = attempt(path, "read a structure", lambda: (app.PDBFile if is_pdb else app.PDBxFile)(io.StringIO(text)))
    topology = file.topology

    def own_frames() -> FrameFile:
        if has_more_models:
            return open_frames(path, topology.getNumAtoms())
        positions = [file.getPositions(frame=index) for index in range(file.getNumFrames())]
        return attempt(path, "read the box", lambda: StoredFrames(path, positions, topology.getPeriodicBoxVectors()))

    structure = Structure(
        path,
        topology.getNumAtoms(),
        np.empty(0),
        find_bonds=lambda _: _to_pairs([(first.index, second.index) for first, second in topology.bonds()]),
        open_frames=own_frames,
        create_universe=lambda: Labels.from_topology(topology).to_universe(),
    )
    if options.forcefield is not None:
        names = options.forcefield if isinstance(options.forcefield, Sequence) else [options.forcefield]
        names = [names] if isinstance(names, str) else [os.fspath(name) for name in names]
        field = attempt(", ".join(map(str, names)), "load the force field", lambda: app.ForceField(*names))
        _adopt(structure, attempt(path, "apply the force field", lambda: field.createSystem(topology)), path)
    return structure


def _read_text(path: str, first_model_only: bool) -> tuple[str, bool]:
    """The text, and whether models were left out. OpenMM would keep them all in memory."""
    lines = []
    has_ended = has_more_models = False
    with (gzip.open if path.lower().endswith(".gz") else open)(path, "rt", errors="replace") as file:
        for line in file:
            if not has_ended or line.startswith("CONECT"):
                lines.append(line)
            has_more_models |= has_ended and line.startswith(("ATOM", "HETATM"))
            has_ended |= first_model_only and line.startswith("END")
    return "".join(lines), has_more_models


def _read_system(path: str) -> Any:
    check_readable(path)
    system = attempt(path, "read a System", lambda: openmm.XmlSerializer.deserialize(_read_text(path, False)[0]))
    if not isinstance(system, openmm.System):
        raise ValueError(f"{path}: holds a serialized {type(system).__name__}, not a System")
    return system


def _adopt(structure: Structure, system: Any, name: str) -> None:
    """Take the charges and the molecules that a simulation of `system` has."""
    if system.getNumParticles() != structure.num_atoms:
        raise ValueError(f"{name} has {system.getNumParticles()} atoms, but {structure.path} has {structure.num_atoms}")
    forces = system.getForces()
    nonbonded = [force for force in forces if isinstance(force, openmm.NonbondedForce)]
    if len(nonbonded) != 1:
        raise ValueError(f"{name}: charges need exactly one NonbondedForce, and the System has {len(nonbonded)}")
    if any(isinstance(force, openmm.GBSAOBCForce | openmm.CustomGBForce) for force in forces):
        warnings.warn(f"{name}: the map leaves out the implicit solvent's screening", PotentialMapWarning, stacklevel=2)
    structure.charges = _charges_of(nonbonded[0])
    structure.find_bonds = lambda _: _bonds_of(system)


def _charges_of(force: Any) -> Array:
    count = force.getNumParticles()
    charges = np.array([force.getParticleParameters(i)[0].value_in_unit(elementary_charge) for i in range(count)])
    defaults = {
        force.getGlobalParameterName(i): force.getGlobalParameterDefaultValue(i)
        for i in range(force.getNumGlobalParameters())
    }
    for i in range(force.getNumParticleParameterOffsets()):
        parameter, particle, scale, *_ = force.getParticleParameterOffset(i)
        charges[particle] += defaults[parameter] * scale
    return charges


def _bonds_of(system: Any) -> Indices:
    pairs = [system.getConstraintParameters(i)[:2] for i in range(system.getNumConstraints())]
    for force in system.getForces():
        if isinstance(force, openmm.HarmonicBondForce | openmm.CustomBondForce):
            pairs += [force.getBondParameters(i)[:2] for i in range(force.getNumBonds())]
        elif isinstance(force, openmm.DrudeForce):
            pairs += [force.getParticleParameters(i)[:2] for i in range(force.getNumParticles())]
    sites = filter(system.isVirtualSite, range(system.getNumParticles()))
    return _to_pairs(pairs + [[site, system.getVirtualSite(site).getParticle(0)] for site in sites])


def _to_pairs(pairs: Any) -> Indices:
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)
