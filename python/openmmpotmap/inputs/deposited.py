"""A PDB or mmCIF file for which the user names no charges."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from openmmpotmap._files import is_path
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.source import Input
from openmmpotmap.messages import Message, warn
from openmmpotmap.molecules.completing import USUAL_FORCE_FIELD, complete, lacks_hydrogens
from openmmpotmap.readers.registry import identify, open_structure


def with_usual_charges(structure: Any, trajectories: Sequence[Any], options: InputOptions) -> Input:
    """The input, in which such a file has the usual force field's charges, and hydrogens if it had none."""
    is_given = any(given is not None for given in (options.forcefield, options.system, options.charges))
    if (
        is_given
        or not is_path(structure)
        or identify(path := os.fspath(structure), options.structure_format).has_charges
    ):
        return Input(structure, trajectories, options)
    origin = "the Amber14 force field"
    if trajectories:
        advice = Message("if the run had others, give {forcefield}")
        warn(Message("{}: the charges are taken from Amber14 with TIP3P; {}", path, advice))
    elif lacks_hydrogens((stored := open_structure(path, options.structure_format)).atoms):
        if (models := stored.own_frames()).num_frames > 1:
            warn(f"{path}: the {models.num_frames} models have no hydrogens, so only the first is used")
        topology, positions, system = complete(path, stored.topology, models.first().as_stored())
        return Input(
            topology, [positions], replace(options, system=system), f"{origin}, after hydrogens were added for pH 7"
        )
    return Input(structure, trajectories, replace(options, forcefield=USUAL_FORCE_FIELD), origin)
