"""What makes up the potential across this membrane?

Writes report.html, and profiles of potential, field, charge and number density by part, with errors. Gives the dipole
potential and the voltage between the two sides.
"""

import argparse
from typing import TYPE_CHECKING

from openmmpotmap.trajectory.options import MapOptions

from ._study import add_study_arguments, atoms_of, run_study, selections
from .arguments import positive_length
from .running import add_input_arguments, options_from

if TYPE_CHECKING:
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.trajectory.inputs import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = add_study_arguments(parser)
    add("--lipids", metavar="SEL", help="the membrane (default: found by name or by its atoms)")
    add("--axis", choices=list("xyz"), default="z", help="the membrane's normal (default: z)")
    add("--symmetrize", action="store_true", help="average the two leaflets")
    add("--field", type=float, nargs=3, metavar=("X", "Y", "Z"), help="the uniform field that drove the run, in mV/Å")
    add("--pore", metavar="SEL", help="the channel, whose centroid is on the pore (default with --field: the solute)")
    add("--pore-radius", type=positive_length, default=0.4, metavar="Å", help="of the pore's cylinder (default: 4)")
    add("--baseline", metavar="NPZ", help="the membrane.npz of a run with --pore and no field, to subtract in the pore")
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from openmmpotmap.results.map import PotentialMap
    from openmmpotmap.trajectory.job import MapJob

    if arguments.symmetrize and arguments.field is not None:
        raise ValueError("--symmetrize would erase the voltage that --field applies")
    if arguments.baseline is not None and arguments.field is None:
        raise ValueError("--baseline needs --field")
    baseline = None if arguments.baseline is None else PotentialMap.load(arguments.baseline)
    files = arguments.structure, arguments.trajectories
    run_study(
        arguments,
        ("membrane.npz",),
        lambda share: MapJob(*files, options_from(arguments, MapOptions), share, lambda s: _create_force(s, arguments)),
        lambda _: {"symmetrize": arguments.symmetrize, "baseline": baseline},
    )


def _create_force(source: "Input", arguments: argparse.Namespace) -> "CutoffPotentialMap":
    from openmmpotmap.forces.map_force import CutoffPotentialMap
    from openmmpotmap.studies.membrane_setup import set_up_membrane
    from openmmpotmap.units import ANGSTROMS_PER_NM, unit_size

    if source.first.box is None:
        raise ValueError(f"{source.structure.path}: a membrane needs a periodic box; give frames with one, or `boxes`")
    scale = unit_size("mV") * ANGSTROMS_PER_NM
    set_up_membrane(
        force := CutoffPotentialMap(),
        atoms_of(source),
        source.first.positions,
        box=source.first.box,
        axis=arguments.axis,
        field=None if arguments.field is None else [component * scale for component in arguments.field],
        pore_radius=arguments.pore_radius,
        **selections(source, arguments, "lipids", "water", "pore"),
    )
    return force
