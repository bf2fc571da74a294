"""What is the potential on this molecule's surface?

Writes report.html, a picture, a table by residue, the map and scripts for viewers. A long run in water gives the
potential that its water feels; a structure, a short run or a dry one gives the molecule's own, screened by salt water.
A PDB or mmCIF file gets the charges of Amber14, and hydrogens for pH 7 if it has none.
"""

import argparse
from typing import TYPE_CHECKING, Any

from openmmpotmap.trajectory.options import MapOptions

from ._study import add_study_arguments, atoms_of, run_study, selections
from .running import add_input_arguments, options_from

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.trajectory.inputs import Input
    from openmmpotmap.trajectory.job import MapJob, Share


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = add_study_arguments(parser)
    add("--solute", metavar="SEL", help="the molecule (default: all but water, lipids, free ions and cosolvent)")
    add("--salt", type=float, default=0.15, metavar="M", help="in mol/l, for the screened potential (default: 0.15)")
    add("--method", choices=("auto", "water", "screened"), default="auto", help="which potential to show")
    add("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    add("--limit", type=float, metavar="KT", help="colours run from -KT to KT kT/e (default: to suit the values)")
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from openmmpotmap.pictures.plots import check_limit

    if arguments.limit is not None:
        check_limit(arguments.limit)
    run_study(
        arguments,
        ("structure.pdb", "surface.npz"),
        lambda share: _create_job(arguments, share),
        lambda _: {"limit": arguments.limit},
    )


def _create_job(arguments: argparse.Namespace, share: "Share") -> "MapJob":
    from openmmpotmap.trajectory import deposited
    from openmmpotmap.trajectory._libraries import warn
    from openmmpotmap.trajectory.inputs import open_structure
    from openmmpotmap.trajectory.job import MapJob
    from openmmpotmap.trajectory.kinds import structure_format

    structure, frames, origin = arguments.structure, arguments.trajectories, ""
    charges: dict[str, Any] = {}
    has_charges = any(given is not None for given in (arguments.forcefield, arguments.system, arguments.charges))
    if not has_charges and structure_format(structure, arguments.structure_format) in ("PDB", "CIF"):
        charges, origin = {"forcefield": deposited.USUAL_FORCE_FIELD}, "the Amber14 force field"
        if frames:
            warn(
                f"{structure}: the charges are taken from Amber14 with TIP3P; if the run had others, give `forcefield`"
            )
        elif deposited.lacks_hydrogens(stored := open_structure(structure, arguments.structure_format)):
            structure, positions, system = deposited.complete(stored)
            frames, charges = [positions], {"system": system}
            origin += ", after hydrogens were added for pH 7"
    options = options_from(arguments, MapOptions, **charges)
    return MapJob(structure, frames, options, share, lambda source: _create_force(source, arguments, origin))


def _create_force(source: "Input", arguments: argparse.Namespace, charges_from: str) -> "CutoffPotentialMap":
    from openmmpotmap._types import Array
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.molecules.joining import Joiner
    from openmmpotmap.studies.surface_setup import set_up_surface

    force, atoms, first = CutoffPotentialMap(), atoms_of(source), source.first
    solute = set_up_surface(
        force,
        atoms,
        first.positions,
        box=first.box,
        salt=arguments.salt,
        temperature=arguments.temperature,
        method=arguments.method,
        # A checkpoint must serve for more frames too.
        num_frames=None if arguments.checkpoint else len(source.frames),
        charges_from=charges_from,
        **selections(source, arguments, "solute", "water"),
    )
    if not source.structure.charges[solute].any():
        raise ValueError(f"{source.structure.path}: the molecule's charges are all 0; name another with `solute`")
    if force.getSourceParticles() and first.box is not None:
        # The screened potential is of one molecule, without its periodic images.
        joiner = Joiner(atoms.subset(solute), first.positions[solute], first.box)

        def join(positions: Array, box: Array | None) -> Array:
            joined = positions.copy()
            joined[solute] = positions[solute] if box is None else joiner.join(positions[solute], box)
            return joined

        source.open_boundary(join)
    return force
