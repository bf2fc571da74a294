"""Say what a map file holds, and whether it has converged.

A typical point is judged, or with --profile the largest error of that profile.
"""

import argparse

import numpy as np

from openmmpotmap.cli import _map_input
from openmmpotmap.cli.summary import describe, print_rows
from openmmpotmap.units import ANGSTROMS_PER_NM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", choices=list("xyzr"), help="judge the profile along this axis; r is radial")
    add("--target", type=float, metavar="ERROR", help="the error that is good enough, in --units (default: 1 kJ/mol/e)")
    _map_input.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.profile is None and (arguments.radius is not None or arguments.center is not None):
        raise ValueError("--radius and --center need --profile")
    source = _map_input.changed(arguments, keep_groups=True)
    method = source.method
    verdict = source.convergence(arguments.target, profile=arguments.profile, **_map_input.profile_options(arguments))
    errors = str(verdict or f"none, so convergence cannot be judged; that needs {_map_input.AUTOMATIC_BLOCKS_NEEDED}")
    if verdict is not None and verdict.drop_share > 0:
        errors += "\n--drop-start does that."
    box = "" if source.box is None else " x ".join(f"{side:.5g}" for side in np.diag(source.box) * ANGSTROMS_PER_NM)
    skewed = source.box is not None and np.tril(source.box, -1).any()
    print_rows(
        {
            "file": arguments.map,
            **describe(source, arguments),
            "box": box and f"{box} Å{', skewed' * bool(skewed)}{'; the grid is one whole cell' * source.is_cell}",
            "select": method.sources or "",
            "align": method.alignment or "",
            "center": f"along {method.centering_axes}, {method.centering}" if method.centering_axes else "",
            "frames": f"{source.num_samples}" + f", and {source.num_skipped} left out" * bool(source.num_skipped),
            "steps": "\n".join(source.history),
            "beware": "\n".join(source.warnings),
            "errors": errors,
        }
    )
