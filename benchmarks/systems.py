"""The benchmark systems, which OpenMM's conda package ships, and Parboil's lattice rule."""

import functools
import gzip
import inspect
import pickle
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from openmmpotmap._files import atomic_write

Array = NDArray[np.float64]

_AMBER14 = ["amber14/protein.ff14SB.xml", "amber14/lipid17.xml", "amber14/tip3p.xml"]
FILES = {
    "DHFR": ("5dfr_solv-cube_equil.pdb", ["amber99sb.xml", "tip3p.xml"]),
    "ApoA1": ("apoa1.pdb", _AMBER14),
}
BILAYER = "POPC"
"""The patch that OpenMM builds membranes from. `load` takes this name too."""
CACHE = Path(__file__).resolve().parents[1] / "build" / "systems"


@dataclass
class Molecules:
    """Lengths are in nm. `box` holds the sides of a rectangular box."""

    name: str
    positions: Array
    charges: Array
    box: Array
    system: openmm.System
    alpha_carbons: list[int]
    residues: list[int] = field(default_factory=list)
    carbonyls: list[tuple[int, int]] = field(default_factory=list)

    @functools.cached_property
    def topology(self) -> app.Topology:
        return read_pdb(self.name).topology


def load(name: str) -> Molecules:
    """A solvated protein, set up for 4 fs steps with PME at 0.9 nm. Building it is slow, so it is kept in `CACHE`."""
    recipe = zlib.crc32(f"{openmm.__version__} {FILES.get(name)} {inspect.getsource(_build)}".encode())
    path = CACHE / f"{name}-{recipe:08x}.pickle.gz"
    if path.exists():
        molecules: Molecules = pickle.loads(gzip.decompress(path.read_bytes()))
        return molecules
    molecules = _build(name)
    CACHE.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(gzip.compress(pickle.dumps(molecules), compresslevel=3))
    return molecules


def read_pdb(name: str) -> app.PDBFile:
    if name == BILAYER:
        return app.PDBFile(str(Path(app.__file__).parent / "data" / "POPC.pdb"))
    folder = Path(openmm.version.openmm_library_path).parent / "share/openmm/examples/benchmarks"
    return app.PDBFile(str(folder / FILES[name][0]))


def _build(name: str) -> Molecules:
    pdb = read_pdb(name)
    system = app.ForceField(*(_AMBER14 if name == BILAYER else FILES[name][1])).createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, constraints=app.HBonds, hydrogenMass=1.5 * unit.amu
    )
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    charges = [nonbonded.getParticleParameters(i)[0]._value for i in range(system.getNumParticles())]
    return Molecules(
        name,
        np.array(pdb.positions.value_in_unit(unit.nanometer)),
        np.array(charges),
        np.array(pdb.topology.getUnitCellDimensions().value_in_unit(unit.nanometer)),
        system,
        [atom.index for atom in pdb.topology.atoms() if atom.name == "CA"],
        [atom.residue.index for atom in pdb.topology.atoms()],
        [(a.index, b.index) for a, b in pdb.topology.bonds() if (a.name, b.name) == ("C", "O")],
    )


def start(molecules: Molecules, platform_name: str) -> openmm.Context:
    """Langevin steps of 4 fs at 300 K. On CUDA they start from a minimum of the energy."""
    platform = openmm.Platform.getPlatformByName(platform_name)
    properties = {"Precision": "mixed"} if "Precision" in platform.getPropertyNames() else {}
    context = openmm.Context(molecules.system, openmm.LangevinMiddleIntegrator(300, 1, 0.004), platform, properties)
    context.setPositions(molecules.positions)
    if platform_name == "CUDA":
        openmm.LocalEnergyMinimizer.minimize(context, maxIterations=30)
    context.setVelocitiesToTemperature(300, 1)
    return context


def bare_system(num_particles: int, box: Array) -> openmm.System:
    """Particles without forces, for a map that is given its charges."""
    system = openmm.System()
    for _ in range(num_particles):
        system.addParticle(1)
    system.setDefaultPeriodicBoxVectors(*np.diag(box))
    return system


def parboil_lattice(positions: Array, spacing: float = 0.05) -> tuple[Array, list[int]]:
    """The origin and the counts of a lattice that reaches 0.05 nm beyond the atoms."""
    origin = positions.min(axis=0) - 0.05
    return origin, [int(n) + 1 for n in (positions.max(axis=0) + 0.05 - origin) / spacing]


def use_parboil_lattice(force: CutoffPotentialMap, positions: Array, spacing: float = 0.05) -> None:
    origin, counts = parboil_lattice(positions, spacing)
    force.setGrid(origin, [spacing] * 3, *counts)
    force.setBoundary(CutoffPotentialMap.Open)


def count_pairs(positions: Array, charges: Array, cutoff: float = 1.2, spacing: float = 0.05) -> int:
    """The pairs of a charged atom and a point of Parboil's lattice that are within the cutoff."""
    origin, counts = parboil_lattice(positions, spacing)
    x, y, z = ((positions[charges != 0] - origin) / spacing).T
    radius = cutoff / spacing
    offsets = np.arange(-int(radius) - 1, int(radius) + 2)
    rows = np.floor(y)[:, None] + offsets
    total = 0
    for offset in offsets:
        plane = np.floor(x) + offset
        chord2 = radius**2 - ((plane - x) ** 2)[:, None] - (rows - y[:, None]) ** 2
        valid = (chord2 > 0) & (rows >= 0) & (rows < counts[1]) & ((plane >= 0) & (plane < counts[0]))[:, None]
        chord, center = np.sqrt(chord2[valid]), z[valid.nonzero()[0]]
        last = np.minimum(np.floor(center + chord), counts[2] - 1)
        total += int(np.maximum(last - np.maximum(np.ceil(center - chord), 0) + 1, 0).sum())
    return total


def write_pqr(path: Path, positions: Array, charges: Array) -> None:
    """A PQR file in the fixed columns that Parboil reads."""
    with path.open("w") as file:
        for i, ((x, y, z), charge) in enumerate(zip(10 * positions, charges, strict=True)):
            file.write(f"ATOM  {i % 100_000:5d}  C   UNK     1    {x:8.3f}{y:8.3f}{z:8.3f} {charge:7.4f} 1.0000\n")
