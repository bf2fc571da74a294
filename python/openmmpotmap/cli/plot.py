"""Draw a slice or a profile of a map, or write scripts that colour a surface by it.

Without --slice or --profile, the picture is the middle slice across z, or the profile of a plane average.
"""

import argparse
import sys

from openmmpotmap.cli import _map_input
from openmmpotmap.cli.arguments import coordinate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="the picture: .png, .pdf, .svg and others")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--slice", choices=list("xyz"), help="draw a slice across this axis")
    kind.add_argument("--profile", choices=list("xyzr"), help="draw the profile along this axis; r is radial")
    add("--position", type=coordinate, metavar="Å", help="where the slice cuts its axis")
    add("--errors", action="store_true", help="draw a slice of the standard error instead")
    add(
        "--limit",
        type=float,
        help="colours run from -LIMIT to LIMIT, in --units (default: 98%% of a slice in range; 5 kT/e on a surface)",
    )
    add("--viewer-scripts", metavar="FOLDER", help="write scripts for PyMOL, VMD and ChimeraX, and their inputs, here")
    add("--structure", metavar="FILE", help="the .pdb or .pqr file whose surface they colour")
    _map_input.add_arguments(parser)


def _check(arguments: argparse.Namespace) -> None:
    """Refuse options that would have no effect."""
    if arguments.output is None and arguments.viewer_scripts is None:
        raise ValueError("nothing to write; give -o PICTURE, or --viewer-scripts FOLDER with --structure FILE")
    if (arguments.viewer_scripts is None) != (arguments.structure is None):
        raise ValueError("--viewer-scripts and --structure go together")
    if arguments.profile is None and (arguments.radius is not None or arguments.center is not None):
        raise ValueError("--radius and --center need --profile")
    if arguments.profile is not None and (arguments.position is not None or arguments.errors):
        raise ValueError("--position and --errors are for slices, not for --profile")
    if arguments.profile is not None and arguments.limit is not None and arguments.viewer_scripts is None:
        raise ValueError("--limit is for slices and surfaces, not for --profile")


def run(arguments: argparse.Namespace) -> None:
    """Write the picture, the scripts or both."""
    _check(arguments)
    source = _map_input.load(arguments)
    scale = {"units": arguments.units, "temperature": arguments.temperature, "limit": arguments.limit}
    if arguments.output is not None and arguments.profile is not None:
        source.plot_profile(arguments.output, arguments.profile, **_map_input.profile_options(arguments))
    elif arguments.output is not None:
        shown = source.error_map() if arguments.errors else source
        shown.plot(arguments.output, arguments.slice or "z", arguments.position, **scale)
    if arguments.viewer_scripts is not None:
        source.save_viewer_scripts(arguments.viewer_scripts, arguments.structure, **scale)
        print(
            f"In {arguments.viewer_scripts}, run 'pymol surface.pml', 'vmd -e surface.tcl' or 'chimerax surface.cxc'.",
            file=sys.stderr,
        )
