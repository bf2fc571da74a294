"""Use an installed openmm-potmap as a newcomer would. Any fault ends this with an error.

usage: use_installation.py OPENMM_VERSION [STRUCTURE ...]

Each STRUCTURE is a deposited PDB or mmCIF file, which must give its report without the network.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import openmm
import openmmpotmap
from openmmpotmap import CutoffPotentialMap, FieldProbes, PotentialMap

COULOMB = 138.935457644
# A unit charge 0.5 nm away, with the default cutoff, in kJ/mol/e.
EXPECTED = COULOMB / 0.5 * (1 - (0.5 / 1.2) ** 2) ** 2
# The command, which ends at any attempt to reach the network.
OFFLINE = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "socket.sendto") and os._exit(9))
from openmmpotmap.cli import main
sys.exit(main())
"""


def value_beside_the_charge(potential_map: PotentialMap) -> float:
    index = np.rint((np.array([0.5, 0, 0]) - potential_map.origin) / potential_map.spacing).astype(int)
    return float(potential_map.values[tuple(index)])


def simulate(platform: str) -> None:
    system = openmm.System()
    system.addParticle(1)
    potential = CutoffPotentialMap()
    potential.setCharges([1])
    potential.setSampleInterval(5)
    system.addForce(potential)
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions([openmm.Vec3(0, 0, 0)])
    integrator.step(10)
    assert potential.getBackend(context) == platform, openmmpotmap.load_failures()
    assert potential.getNumSamples(context) == 2
    np.testing.assert_allclose(value_beside_the_charge(potential.getMap(context)), EXPECTED, rtol=1e-4)


def sample_amoeba() -> None:
    """A bare dipole, which only the library that reads AMOEBA can see."""
    system, multipoles = openmm.System(), openmm.AmoebaMultipoleForce()
    system.addParticle(1)
    multipoles.addMultipole(0, [0.01, 0, 0], [0] * 9, multipoles.NoAxisType, -1, -1, -1, 0.39, 0.1, 0)
    probes = FieldProbes()
    probes.addPointProbe((0.5, 0, 0))
    system.addForce(multipoles)
    system.addForce(probes)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions([openmm.Vec3(0, 0, 0)])
    probes.addSample(context)
    np.testing.assert_allclose(probes.getReadings(context).mean.potential, COULOMB * 0.01 / 0.5**2, rtol=1e-4)


def run_programs(folder: Path) -> None:
    programs = Path(sys.executable).parent
    (folder / "ion.pqr").write_text("ATOM      1  NA  ION     1       0.000   0.000   0.000  1.0000 1.0000\n")
    subprocess.run([programs / "potmap", "map", "ion.pqr", "--range", "short", "-o", "ion.dx"], cwd=folder, check=True)
    np.testing.assert_allclose(value_beside_the_charge(PotentialMap.load(folder / "ion.dx")), EXPECTED, rtol=1e-4)
    subprocess.run([programs / "potmap-ep", "S"], check=True, stdout=subprocess.DEVNULL)


def study_surface(folder: Path) -> None:
    """Around a ball of cations, the potential is positive."""
    corners = itertools.product((0, 2, 4), repeat=3)
    rows = (f"ATOM {i} C{i} BAL 1 {x}.0 {y}.0 {z}.0 {1 / 27:.6f} 1.7\n" for i, (x, y, z) in enumerate(corners, 1))
    (folder / "ball.pqr").write_text("".join(rows))
    command = [str(Path(sys.executable).parent / "potmap"), "surface", "ball.pqr", "-o", "ball", "--quiet"]
    subprocess.run(command, cwd=folder, check=True)
    for name in "report.html", "surface.png", "structure.pdb", "residues.csv":
        assert (folder / "ball" / name).stat().st_size > 0
    assert PotentialMap.load(folder / "ball" / "potential.dx").values.mean() > 0


def study_offline(structure: Path, report: Path, *options: str) -> dict[str, Any]:
    """Returns the report's summary."""
    arguments = ["surface", str(structure), *options, "-o", str(report), "--quiet"]
    subprocess.run([sys.executable, "-I", "-c", OFFLINE, *arguments], check=True)
    for name in "report.html", "surface.png":
        assert (report / name).stat().st_size > 0
    return dict(json.loads((report / "summary.json").read_text("utf-8")))


def study_deposited(folder: Path) -> None:
    """A glycine that lacks its OXT, beside a sulfate. That takes gemmi, the dictionary, RDKit and PROPKA."""
    atoms = [
        ("GLY", 1, *atom) for atom in (("N", 0, 0, 0), ("CA", 1.46, 0, 0), ("C", 2, 1.42, 0), ("O", 1.25, 2.39, 0))
    ]
    corners = (1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)
    atoms += [("SO4", 2, "S", -4, 0, 0)]
    atoms += [("SO4", 2, f"O{i}", 0.85 * x - 4, 0.85 * y, 0.85 * z) for i, (x, y, z) in enumerate(corners, 1)]
    columns = "label_comp_id auth_seq_id label_atom_id Cartn_x Cartn_y Cartn_z auth_asym_id"
    lines = ["data_XXXX", "loop_", *(f"_atom_site.{column}" for column in columns.split())]
    (folder / "entry.cif").write_text("\n".join(lines + [" ".join(map(str, (*atom, "A"))) for atom in atoms]) + "\n")
    summary = study_offline(folder / "entry.cif", folder / "entry", "--ph", "7")
    assert summary["net_charge"] == -2 and summary["mean"] < 0, summary
    assert "SO4 2 (−2 e)" in (folder / "entry" / "report.html").read_text("utf-8")


def check_libraries() -> None:
    """No library may come from the environment that built the package, which is still on this machine."""
    project = str(Path(__file__).resolve().parents[1])
    borrowed = [line for line in Path("/proc/self/maps").read_text().splitlines() if f"{project}/.env/" in line]
    assert not borrowed, borrowed[0]


if __name__ == "__main__":
    version = openmm.Platform.getOpenMMVersion()
    assert version.startswith(sys.argv[1]), version
    offered = {openmm.Platform.getPlatform(i).getName() for i in range(openmm.Platform.getNumPlatforms())}
    usable = [name for name in openmmpotmap._build.PLATFORMS if name in offered]
    assert "Reference" in usable and not set(usable) & set(openmmpotmap.load_failures()), openmmpotmap.load_failures()
    # A GPU platform can load on a machine that has no device for it.
    for name in {"Reference", "CPU", openmmpotmap.fastest_platform().getName()} & set(usable):
        simulate(name)
    sample_amoeba()
    with tempfile.TemporaryDirectory() as scratch:
        run_programs(Path(scratch))
        study_surface(Path(scratch))
        study_deposited(Path(scratch))
        for structure in map(Path, sys.argv[2:]):
            summary = study_offline(structure, Path(scratch) / structure.name)
            print(f"{structure.name}: net charge {summary['net_charge']:+g} e, mean {summary['mean']:+.2f} kT/e")
    check_libraries()
    platforms = ", ".join(openmmpotmap._build.PLATFORMS)
    print(f"Python {sys.version.split()[0]}, OpenMM {version}, built with {platforms}: works")
