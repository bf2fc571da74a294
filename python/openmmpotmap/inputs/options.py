"""What can be asked of an input."""

import builtins
from dataclasses import dataclass
from typing import Any, ClassVar

from openmmpotmap.messages import Keyword, refusal
from openmmpotmap.options import declarations, option

_Pairs = tuple[tuple[str, str], ...]
INPUT, POTENTIAL = "charges and frames", "potential"
DIELECTRIC_HELP = "the run's relative permittivity, such as Martini's 15 (default: a TPR file's, else 1)"
FIELD_HELP = "the uniform field that acted in the run, in mV/Å (default: that of the System or the TPR file)"
DEPOSITED = "a PDB or mmCIF file on its own, which is completed"


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """The keywords that choose the charges, the frames and the boundary."""

    EXCLUSIVE: ClassVar[_Pairs] = ("forcefield", "system"), ("forcefield", "charges"), ("system", "charges")
    NEEDS: ClassVar[_Pairs] = (("weights_column", "weights"),)

    # fmt: off
    forcefield: Any = option(None, INPUT, "words", "OpenMM force field for a PDB or mmCIF file", metavar="XML")
    system: Any = option(None, INPUT, "text", "take the sources from an OpenMM System", metavar="XML")
    charges: Any = option(
        None, INPUT, "text", "in e: one for each atom, or a row of them for each frame stored", metavar="NPY",
        stands_for="setCharges")
    ph: float | None = option(
        None, DEPOSITED, "real", "protonate it for this pH, with PROPKA (default: the usual states at pH 7)",
        metavar="PH")
    ligands: Any = option(
        None, DEPOSITED, "named", "a group's SMILES, net charge or SDF file, or a MOL2 or PQR file with its charges; "
        "may be repeated", metavar="NAME=WHAT", flag="--ligand")
    leave_out: Any = option(
        None, DEPOSITED, "words", "groups such as GOL or 'A:SO4 301', or a chain as B:", metavar="NAME")
    boxes: Any = option(
        None, INPUT, "cell", "replaces the frames' own: 3 sides, 3 sides and 3 angles, or 3 vectors", metavar="Å",
        flag="--box")
    structure_format: str | None = option(
        None, INPUT, "text", "such as prmtop or data (default: by the file's name)", metavar="F")
    format: str | None = option(
        None, INPUT, "text", "of the trajectories, such as mdcrd or dump (default: by their names)", metavar="F")
    start: int | None = option(
        None, INPUT, "integer", "the first frame, counted from 0; negative counts from the end", metavar="N")
    stop: int | None = option(None, INPUT, "integer", "the frame to stop before", metavar="N")
    step: int = option(1, INPUT, "count", "use every Nth frame", metavar="N")
    begin: Any = option(None, INPUT, "real", "leave out the frames before this time, in ps", metavar="PS")
    end: Any = option(None, INPUT, "real", "leave out the frames after this time, in ps", metavar="PS")
    weights: Any = option(
        None, INPUT, "text", "a table with a column headed weight, and perhaps times; or a number for each frame",
        metavar="FILE")
    weights_column: str | None = option(
        None, INPUT, "text", "the heading of the column of {weights}, if it has another", metavar="NAME")
    boundary: str = option(
        "auto", POTENTIAL, ("auto", "open", "periodic"), "auto: periodic if there is a box", stands_for="setBoundary")
    allow_overlap: bool = option(
        False, POTENTIAL, "switch", "accept atoms that overlap periodic images, as in a system that was just built")

    # fmt: on
    may_lack_names: bool = False  # Those of `ligands` and `leave_out`, as when many files share them.

    def __post_init__(self) -> None:
        for first, second in self.EXCLUSIVE:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise refusal("{} and {} exclude each other", Keyword(first), Keyword(second))
        for name, needed in self.NEEDS:
            if getattr(self, name) is not None and getattr(self, needed) is None:
                raise refusal("{} needs {}", Keyword(name), Keyword(needed))
        for name, default, declared in declarations(type(self)):
            value = getattr(self, name)
            if isinstance(declared.kind, tuple) and value is not default and value not in declared.kind:
                raise refusal("{} must be one of {}, not {!r}", Keyword(name), ", ".join(declared.kind), value)
            if name in ("step", "threads") and value is not None and value < 1:
                raise refusal("{} must be at least 1, not {}", Keyword(name), value)

    def frames_of(self, count: int) -> builtins.range:
        """The frames chosen from `count`."""
        chosen = builtins.range(count)[self.start : self.stop : self.step]
        if not chosen:
            raise refusal("{start} and {stop} leave none of the {} frames, which count from 0", count)
        return chosen
