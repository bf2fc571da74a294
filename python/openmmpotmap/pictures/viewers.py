"""Scripts that colour a molecular surface by a map in PyMOL, VMD and ChimeraX.

The folder holds copies of both inputs under fixed names. It can then go from a cluster to a laptop, and no path of the
user's needs quoting in three script languages.
"""

from pathlib import Path
from string import Template
from typing import Any

from openmmpotmap import formats
from openmmpotmap._files import atomic_write
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.profiles import RADIAL
from openmmpotmap.pictures.plots import check_limit
from openmmpotmap.units import Quantity, unit_label, unit_size

_PYMOL = """\
# In this folder, run: pymol surface.pml
# Red is -$limit and blue is +$limit $units, read 1.4 A outside the surface.
load $structure, molecule
load $map, potential
select solute, $pymol_solute
if cmd.count_atoms("solute") == 0: cmd.select("solute", "not solvent")
remove not solute
delete solute
hide everything, molecule
set_color negative, [0.78, 0.09, 0.11]
set_color positive, [0.08, 0.28, 0.75]
ramp_new scale, potential, [-$limit, 0, $limit], [negative, white, positive]
set surface_ramp_above_mode, 1
set surface_color, scale, molecule
show surface, molecule
bg_color white
set ambient, 0.3
set specular, 0.15
set ray_shadows, 0
set depth_cue, 0
orient molecule
zoom molecule, 2, complete=1
"""

_VMD = """\
# In this folder, run: vmd -e surface.tcl
# Red is -$limit and blue is +$limit $units, read on the surface.
mol new $structure waitfor all
mol addfile $map type dx waitfor all
set solute "$vmd_solute"
if {[[atomselect top $$solute] num] == 0} {set solute "not water"}
mol modselect 0 top $$solute
mol modstyle 0 top QuickSurf 1.0 0.5 0.5 3
mol modcolor 0 top Volume 0
mol scaleminmax top 0 -$limit $limit
color scale method RWB
color Display Background white
display depthcue off
axes location off
display resetview
"""

_CHIMERAX = """\
# Run: chimerax surface.cxc
# Red is -$limit and blue is +$limit $units, read 1.4 A outside the surface.
open $structure
open $map
volume #2 hide
hide #1 atoms
surface #1
color sample #1 map #2 palette -$limit,red:0,white:$limit,blue offset 1.4 key true
set bgColor white
view
"""


def viewer_scripts(structure: str, map: str, limit: float, units: str, is_solute: bool = False) -> dict[str, bytes]:
    """Each script by its file's name. `is_solute` says that the structure holds only what is to be drawn."""
    words = {"structure": structure, "map": map, "limit": f"{limit:g}", "units": units}
    words["pymol_solute"], words["vmd_solute"] = ("all", "all") if is_solute else ("polymer", "protein or nucleic")
    scripts = {"surface.pml": _PYMOL, "surface.tcl": _VMD, "surface.cxc": _CHIMERAX}
    return {name: Template(script).substitute(words).encode("ascii") for name, script in scripts.items()}


def write_scripts(
    source: MapData,
    folder: PathLike,
    structure: PathLike,
    *,
    units: str = "kT/e",
    temperature: Any = 300,
    limit: float | None = None,
) -> None:
    """Fill `folder` with all that PyMOL, VMD and ChimeraX need to colour a molecular surface by this map.

    Args:
        folder: Gets surface.pml, surface.tcl and surface.cxc, the map as surface.dx, and a copy of the structure.
        structure: A PDB or PQR file in the map's frame; for an aligned map, the reference.
        units, temperature: As for `save`.
        limit: The colours run from -limit (red) to limit (blue), in `units`. By default 5 kT/e.
    """
    if source.quantity is not Quantity.POTENTIAL:
        raise ValueError(f"the viewer scripts colour a surface by a potential, not by a {source.quantity.words}")
    source.grid.check_resolves(RADIAL, "a coloured surface")
    size = unit_size(units, temperature)
    if limit is None:
        limit = 5 * unit_size("kT/e", temperature) / size
    check_limit(limit)
    suffix = Path(structure).suffix.lower()
    if suffix not in (".pdb", ".pqr"):
        raise ValueError(f"{structure}: the structure must be a .pdb or .pqr file, which all three viewers read")
    files = {f"surface{suffix}": Path(structure).read_bytes()}
    files |= viewer_scripts(f"surface{suffix}", "surface.dx", limit, unit_label(units, temperature))

    Path(folder).mkdir(exist_ok=True)
    formats.write(source, Path(folder, "surface.dx"), units, temperature)
    for name, contents in files.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(contents)
