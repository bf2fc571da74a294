"""Whether the frames are periodic. A box that may not be the run's is refused."""

from collections.abc import Mapping

import numpy as np

from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.overlap import count_clashes
from openmmpotmap.messages import Message, refusal, warn
from openmmpotmap.readers.frames import Frame, FrameFile
from openmmpotmap.readers.structure import Structure


def choose_periodic(
    options: InputOptions, structure: Structure, files: list[FrameFile], frames: list[Frame], by_system: bool | None
) -> bool:
    """`files` are as they were read, `frames` some of those used, and `by_system` what a System says."""
    conditions, box = structure.conditions, frames[0].box
    is_periodic = any(frame.box is not None for frame in frames)
    # A run in vacuum that starts from a crystal structure writes the crystal's cell into its frames.
    is_crystal = conditions.crystal is not None and box is not None and np.allclose(box, conditions.crystal, atol=1e-3)
    is_open = options.boxes is None and (conditions.is_open or files[0].is_open or is_crystal)
    is_periodic = is_periodic and not is_open if by_system is None else by_system
    if options.boundary == "open" and is_periodic:
        warn("the input is periodic, but an open boundary counts each atom only where it is stored")
    if options.boundary != "auto":
        return options.boundary == "periodic"
    if options.boxes is None:
        doubts = [(structure.path, conditions.box_doubt), *((file.path, file.box_doubt) for file in files)]
        for path, doubt in doubts:
            if doubt:
                raise refusal("{}: {}", path, doubt)
    if not is_periodic and not is_open and by_system is None and conditions.crystal is None:
        _check_has_no_cell(structure, files[0].path)
    return is_periodic


def _check_has_no_cell(structure: Structure, path: str) -> None:
    """A barostat changes the box, so the structure's need not be the frames'."""
    if (cell := structure.find_cell()) is not None:
        numbers = " ".join(f"{number:.7g}" for number in cell)
        fact = f"{path} has no box, though {structure.path} has one ({numbers}, in Å and degrees)"
        raise refusal("{}; give the run's as {boxes}, or make {boundary} open if it had none", fact)


def check_fit(frames: Mapping[str, Frame]) -> None:
    """Refuse frames, by their places, whose atoms overlap their periodic images."""
    for place, (positions, box, *_) in frames.items():
        if box is not None and np.isfinite(positions).all() and (clashes := count_clashes(positions, box)):
            advice = Message(
                "If the frames were fitted, use the original ones, with {align} for a map; else give the true vectors "
                "as {boxes}. For a system that was only just built, give {allow_overlap}"
            )
            fact = f"{place}: about {clashes} atoms overlap periodic images, so the box does not fit the atoms"
            raise refusal("{}. {}", fact, advice)
