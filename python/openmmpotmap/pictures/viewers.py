"""Scripts that colour a molecular surface by a map in PyMOL, VMD and ChimeraX.

The folder holds copies of both inputs under fixed names. It can then go from a cluster to a laptop, and no path of the
user's needs quoting in three script languages.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from openmmpotmap import formats
from openmmpotmap._files import atomic_write
from openmmpotmap._types import PathLike
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.profiles import RADIAL
from openmmpotmap.molecules.composition import MOST_BOUND_LIPIDS, SALT_ELEMENTS, find_composition
from openmmpotmap.pictures.plots import check_limit
from openmmpotmap.units import Quantity, unit_label, unit_size

_PYMOL = """\
# In this folder, run: pymol surface.pml
# Red is -$limit and blue is +$limit $units, read 1.4 A outside the surface.
load $structure, molecule
load $map, potential
remove not ($pymol_solute)
set surface_mode, 1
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
mol modselect 0 top "$vmd_solute"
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
surface $chimerax_solute enclose $chimerax_solute include $chimerax_solute
color sample #1 map #2 palette -$limit,red:0,white:$limit,blue offset 1.4 key true
set bgColor white
view
"""


def viewer_scripts(structure: str, map: str, limit: float, units: str, hidden: Sequence[str] = ()) -> dict[str, bytes]:
    """Each script by its file's name. All residues are drawn, ligands too, but those whose names are `hidden`."""
    words = {"structure": structure, "map": map, "limit": f"{limit:g}", "units": units}
    words |= {"pymol_solute": "all", "vmd_solute": "all", "chimerax_solute": "#1"}
    if hidden:
        words["pymol_solute"] = "not resn " + "+".join(name.replace("+", "\\+") for name in hidden)
        words["vmd_solute"] = "not resname " + " ".join(f"'{name}'" for name in hidden)
        words["chimerax_solute"] = "#1 & ~(" + " | ".join(f'::name="{name}"' for name in hidden) + ")"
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
    words = unit_label(units, temperature) + f" of the {source.content}" * (source.content != "potential")
    files |= viewer_scripts(f"surface{suffix}", "surface.dx", limit, words, _find_solvent(structure))
    _check_replaceable(Path(folder), files)

    Path(folder).mkdir(exist_ok=True)
    formats.write(source, Path(folder, "surface.dx"), units, temperature)
    for name, contents in files.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(contents)


def _find_solvent(structure: PathLike) -> list[str]:
    """The names, as the file has them, of its water, its salt, and the lipids of a membrane."""
    from openmmpotmap.readers.registry import open_structure

    atoms = open_structure(structure).atoms_as_named()
    parts = find_composition(atoms)
    is_hidden = parts.water | parts.cosolvent | (np.isin(atoms.elements, SALT_ELEMENTS) & ~parts.rest & ~parts.lipids)
    is_hidden |= parts.lipids & (np.count_nonzero(atoms.count_by_residue(parts.lipids)) > MOST_BOUND_LIPIDS)
    names = {atoms.residues[index].name for index in np.unique(atoms.residue_indices[is_hidden])}
    return [] if is_hidden.all() else sorted(name for name in names if re.fullmatch(r"[A-Za-z0-9+-]+", name))


def _check_replaceable(folder: Path, files: dict[str, bytes]) -> None:
    """A structure or a script that is already there must be one that an earlier call wrote."""
    script = folder / "surface.pml"
    if not (script.is_file() and b"load surface.dx, potential" in script.read_bytes()):
        for name, contents in files.items():
            if (folder / name).is_file() and (folder / name).read_bytes() != contents:
                raise ValueError(f"{folder / name} would be replaced; choose another folder")
