"""The options that ``plot`` and ``profile`` share: which map, what to do to it first, and which profile."""

from __future__ import annotations

import argparse
import re
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the shared options."""
    parser.add_argument("map", metavar="MAP", help="a .npz, .dx, .dx.gz, .mrc, .ccp4 or .cube file; .npz has errors")
    parser.add_argument("--units", default="kT/e", help="kT/e (default), V, mV, kJ/mol/e, kcal/mol/e or e/A")
    parser.add_argument("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    parser.add_argument("--input-units", metavar="UNITS", help="the unit of a map that does not state its own")

    group = parser.add_argument_group("changes to the map, in this order")
    group.add_argument("--minus", metavar="MAP", help="subtract this map")
    group.add_argument(
        "--field", type=float, nargs=3, metavar=("X", "Y", "Z"), help="add the ramp of this applied field, in mV/Å"
    )
    group.add_argument(
        "--zero",
        type=_parse_region,
        metavar="REGION",
        help="shift the mean of a region to 0: 'mean' for the whole map, or ranges in Å such as z=-5:5 or x=0:9,y=0:9",
    )

    group = parser.add_argument_group("profiles")
    group.add_argument(
        "--radius", type=float, metavar="Å", help="average inside a cylinder; for the axis r, the largest distance"
    )
    group.add_argument(
        "--center",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="a point on the cylinder's axis, or the centre for the axis r, in Å (default: the middle of the map)",
    )


def _parse_region(text: str) -> dict[str, tuple[float, float]]:
    ranges: dict[str, tuple[float, float]] = {}
    for part in [] if text == "mean" else text.split(","):
        found = re.fullmatch(r"\s*([xyz])\s*=\s*([-+]?\d*\.?\d+)\s*:\s*([-+]?\d*\.?\d+)\s*", part.lower())
        if found is None or found[1] in ranges:
            raise argparse.ArgumentTypeError(f"expected 'mean' or one range an axis, such as z=-5:5, not '{text}'")
        ranges[found[1]] = (float(found[2]), float(found[3]))
    return ranges


def to_nanometers(angstroms: Any) -> Any:
    """An option's number or numbers in the package's unit. None stays None."""
    import numpy as np

    from openmmpotmap.units import ANGSTROMS_PER_NM

    return None if angstroms is None else np.divide(angstroms, ANGSTROMS_PER_NM)


def load(arguments: argparse.Namespace) -> PotentialMap:
    """The map with the changes that the options ask for."""
    from openmmpotmap.results.map import PotentialMap, PotentialMapWarning
    from openmmpotmap.units import ANGSTROMS_PER_NM, unit_size

    unit_size(arguments.units, arguments.temperature)
    result = PotentialMap.load(arguments.map, arguments.input_units, arguments.temperature)
    if arguments.minus is not None:
        result -= PotentialMap.load(arguments.minus, arguments.input_units, arguments.temperature)
    if arguments.field is not None:
        result = result.with_applied_field([part * unit_size("mV") * ANGSTROMS_PER_NM for part in arguments.field])
    if arguments.zero is not None:
        result = result.zeroed(**{axis: to_nanometers(bounds) for axis, bounds in arguments.zero.items()})
    for message in result.warnings:
        warnings.warn(message, PotentialMapWarning, stacklevel=1)
    return result


def profile_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``PotentialMap.save_profile`` and ``plot_profile``."""
    return {
        "radius": to_nanometers(arguments.radius),
        "center": to_nanometers(arguments.center),
        "units": arguments.units,
        "temperature": arguments.temperature,
    }
