"""What can be asked of the probes' pass over a trajectory. Like `options`, this imports little."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from openmmpotmap.trajectory._table import describe_fields, option
from openmmpotmap.trajectory.options import InputOptions

SERIES = {"none": "NoSeries", "total": "TotalSeries", "groups": "GroupSeries"}
_PROBES = "probes"


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(InputOptions):
    """The keywords of `probe_trajectory`. None leaves the Force's default.

    Lengths are in nm, or are Quantities. A selection is MDAnalysis's text, made once in the first frame used, or
    indices, a mask or an AtomGroup. Probes are numbered in the order of these keywords.
    """

    # fmt: off
    probes: Any = option(None, _PROBES, None, "a FieldProbes to start from, which is left as it is")
    bonds: Any = option(None, _PROBES, None, "pairs of atoms, each an index or a selection of one atom")
    atoms: Any = option(None, _PROBES, None, "a selection; each of its atoms gets a probe")
    points: Any = option(None, _PROBES, None, "positions fixed in space")
    midpoint: Any = option(False, _PROBES, None, "whether `bonds` read halfway, instead of at both ends")
    exclude: Any = option(None, _PROBES, None, "a selection that `bonds`, `atoms` and `points` leave out")
    groups: Any = option(None, _PROBES, None, '"residues", or one label from 0 up for each atom')
    series: Any = option(None, _PROBES, None, 'what is kept of each frame: "none", "total" (default) or "groups"')
    select: Any = option(None, "charges and frames", "text", "the atoms whose charges count (default: all)",
        metavar="SEL")
    tolerance: float | None = option(
        None, "potential", "real", "the Ewald sum's relative L2 error (default: 0.0001)", metavar="E",
        setter="setErrorTolerance")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.series is not None and self.series not in SERIES:
            raise ValueError(f"`series` must be one of {', '.join(SERIES)}, not {self.series!r}")


ProbeOptions.__doc__ = f"{ProbeOptions.__doc__}{describe_fields(ProbeOptions)}"
