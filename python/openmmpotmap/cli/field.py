"""What is the field on this bond, and which residues make it?

Writes report.html, the field along each bond in every frame, its histogram, its mean with an error, and the residues
ranked by what they contribute. Selections use MDAnalysis's language.
"""

import argparse
from typing import TYPE_CHECKING

from openmmpotmap.trajectory.probe_options import ProbeOptions

from ._study import add_study_arguments, atoms_of, run_study, selections
from .running import add_input_arguments, options_from

if TYPE_CHECKING:
    from openmmpotmap.forces.probe_force import FieldProbes
    from openmmpotmap.trajectory.inputs import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = add_study_arguments(parser)
    add(
        "--bond",
        nargs=2,
        action="append",
        required=True,
        metavar=("SEL", "SEL"),
        help="one atom each, such as 'resid 12 and name C' 'resid 12 and name O'; may be repeated",
    )
    add("--exclude", dest="excluded", metavar="SEL", help="charges to leave out, beside the bond's own two")
    add("--lipids", metavar="SEL", help="the lipids, which are summed (default: found by name or by their atoms)")
    add_input_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from openmmpotmap.trajectory.probing import ProbeJob

    files, options = (arguments.structure, arguments.trajectories), options_from(arguments, ProbeOptions)
    run_study(
        arguments,
        ("series.csv", "field.npz"),
        lambda share: ProbeJob(*files, options, share, lambda source: _create_force(source, arguments)),
        lambda source: {"time_step": _time_step(source)},
    )


def _time_step(source: "Input") -> float | None:
    """From one stored frame to the next, if the files have times and these are even."""
    import numpy as np

    if source.times is None or len(source.frames) < 2:
        return None
    elapsed, counts = source.times - source.times[0], source.frames - source.frames[0]
    step = float(f"{elapsed[-1] / counts[-1]:.6g}")
    return step if step > 0 and np.allclose(elapsed, step * counts, rtol=1e-5, atol=0.1 * step) else None


def _create_force(source: "Input", arguments: argparse.Namespace) -> "FieldProbes":
    from openmmpotmap.forces.probe_force import FieldProbes
    from openmmpotmap.studies.field_setup import set_up_field

    atoms = atoms_of(source)

    def one_atom(selection: str) -> int:
        if len(chosen := source.select(selection)) != 1:
            some = (f"{atoms.residues[atoms.residue_indices[i]].label(True)} {atoms.names[i]}" for i in chosen[:4])
            listed = ", ".join(some) + ", ..." * (len(chosen) > 4)
            raise ValueError(f"each end of a bond must be one atom, but '{selection}' selects {len(chosen)}: {listed}")
        return chosen[0]

    pairs = [list(map(one_atom, ends)) for ends in arguments.bond]
    overrides = selections(source, arguments, "excluded", "water", "lipids")
    set_up_field(force := FieldProbes(), atoms, pairs, clock="Frame", **overrides)
    return force
