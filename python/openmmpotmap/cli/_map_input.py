"""The options that ``plot``, ``profile``, ``diff`` and ``info`` share: which map, and what to do to it first."""

from __future__ import annotations

import argparse
import re
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openmmpotmap.results.map import PotentialMap

MAP_HELP = "a .npz, .dx, .dx.gz, .mrc, .ccp4 or .cube file; .npz has errors and groups"
AUTOMATIC_BLOCKS_NEEDED = "an .npz file made with --samples-per-block auto"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that shows one map."""
    parser.add_argument("map", metavar="MAP", help=MAP_HELP)
    parser.add_argument(
        "--units",
        default="kT/e",
        help="kT/e (default), V, mV, kJ/mol/e, kcal/mol/e, e/A or hartree/e; "
        "for densities e/A^3 and 1/A^3 (default), e/nm^3, 1/nm^3 or M",
    )
    parser.add_argument("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    add_reading_arguments(parser)

    group = parser.add_argument_group("changes to the map, in this order")
    group.add_argument("--minus", metavar="MAP", help="subtract this map")
    add_resample_argument(group)
    group.add_argument(
        "--symmetrize", choices=list("xyz"), help="average with the mirror image about the centred group"
    )
    group.add_argument(
        "--field", type=float, nargs=3, metavar=("X", "Y", "Z"), help="add the ramp of this applied field, in mV/Å"
    )
    add_zero_argument(group)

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


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read` uses."""
    parser.add_argument("--input-units", metavar="UNITS", help="the unit of a map that does not state its own")
    parser.add_argument("--group", metavar="NAME", help="use this group's map; 'potmap info' lists the groups")
    parser.add_argument(
        "--quantity",
        type=lambda text: text.replace("-", "_").removesuffix("_density"),
        choices=("potential", "charge", "number"),
        help="the group's potential, charge density or number density (default: the first that it has)",
    )
    add_drop_argument(parser)


def add_drop_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--drop-start", type=_parse_share, metavar="SHARE", help="leave out the start of each run, such as 0.2 or 20%%"
    )


def add_resample_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--resample", action="store_true", help="interpolate the subtracted map on the other's grid")


def add_zero_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--zero",
        type=_parse_region,
        metavar="REGION",
        help="shift the mean of a region to 0: 'mean' for the whole map, or ranges in Å such as z=-5:5 or x=0:9,y=0:9",
    )


def _parse_share(text: str) -> float:
    found = re.fullmatch(r"(\d*\.?\d+)(%?)", text)
    if found is None or (share := float(found[1]) / (100 if found[2] else 1)) >= 1:
        raise argparse.ArgumentTypeError(f"expected a share below 1, such as 0.2 or 20%, not '{text}'")
    return share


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


def read(path: str, arguments: argparse.Namespace, *, keep_groups: bool = False) -> PotentialMap:
    """The chosen map of a file, less its start."""
    from openmmpotmap.results.map import PotentialMap

    result = PotentialMap.load(path, arguments.input_units, arguments.temperature)
    wanted = arguments.quantity
    if arguments.group not in (None, result.group):
        if arguments.group not in result.groups:
            held = f"it has {', '.join(map(repr, result.groups))}" if result.groups else "only .npz files keep groups"
            raise ValueError(f"{path}: there is no group {arguments.group!r}; {held}")
        maps = result.groups[arguments.group].maps()
        result = next((item for key, item in maps.items() if key.startswith(wanted or "")), next(iter(maps.values())))
    if not result.quantity.startswith(wanted or ""):
        words = wanted if wanted == "potential" else f"{wanted} density"
        owner = "the map itself; choose one with --group" if result.group is None else f"the group {result.group!r}"
        raise ValueError(f"{path}: there is no {words} of {owner}")
    return drop_start(result if keep_groups else result._replace(groups=None), path, arguments)


def drop_start(source: PotentialMap, path: str, arguments: argparse.Namespace) -> PotentialMap:
    """Apply --drop-start."""
    from openmmpotmap.analysis.block_means import BlockMeans

    if arguments.drop_start is None:
        return source
    if not isinstance(source.blocks, BlockMeans):
        raise ValueError(f"{path}: --drop-start needs {AUTOMATIC_BLOCKS_NEEDED}")
    return source.without_start(arguments.drop_start)


def subtract(first: PotentialMap, second: PotentialMap, arguments: argparse.Namespace) -> PotentialMap:
    """The difference. Its doubts are among its `warnings`, for `warn` to give."""
    from openmmpotmap._warnings import PotentialMapWarning
    from openmmpotmap.results.arithmetic import add
    from openmmpotmap.results.transforms import resampled

    with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):
        second = resampled(second, first, command_line=True) if arguments.resample else second
        return add(first, second, -1, command_line=True)


def zero(source: PotentialMap, arguments: argparse.Namespace) -> PotentialMap:
    """Apply --zero."""
    if arguments.zero is None:
        return source
    return source.zeroed(**{axis: to_nanometers(bounds) for axis, bounds in arguments.zero.items()})


def warn(source: PotentialMap) -> None:
    """Give the map's own warnings."""
    from openmmpotmap._warnings import PotentialMapWarning

    for message in source.warnings:
        warnings.warn(message, PotentialMapWarning, stacklevel=1)


def error_map(source: PotentialMap) -> PotentialMap:
    """The map of errors, refused in the words of the command line."""
    if source.blocks is None or source.blocks.num_blocks < 2:
        raise ValueError("the map has no errors: they need --samples-per-block and two whole blocks, and an .npz file")
    return source.error_map()


def load_unshifted(arguments: argparse.Namespace, *, keep_groups: bool = False) -> PotentialMap:
    """The map with the changes that come before --zero."""
    from openmmpotmap.units import ANGSTROMS_PER_NM, check_units, unit_size

    check_units(arguments.units, arguments.temperature)
    if arguments.resample and arguments.minus is None:
        raise ValueError("--resample needs --minus")
    result = read(arguments.map, arguments, keep_groups=keep_groups)
    result.quantity.unit(arguments.units, arguments.temperature)
    if arguments.minus is not None:
        result = subtract(result, read(arguments.minus, arguments, keep_groups=keep_groups), arguments)
    if arguments.symmetrize is not None:
        if result.centering_target is None or arguments.symmetrize not in (result.method.centering_axes or "xyz"):
            raise ValueError(f"--symmetrize needs a map that was made with --center along {arguments.symmetrize}")
        result = result.symmetrized(arguments.symmetrize)
    if arguments.field is not None:
        result = result.with_applied_field([part * unit_size("mV") * ANGSTROMS_PER_NM for part in arguments.field])
    return result


def load(arguments: argparse.Namespace) -> PotentialMap:
    """The map with the changes that the options ask for."""
    result = zero(load_unshifted(arguments), arguments)
    warn(result)
    return result


def profile_shape(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``PotentialMap.profile``."""
    return {"radius": to_nanometers(arguments.radius), "center": to_nanometers(arguments.center)}


def profile_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``PotentialMap.save_profile``, ``plot_profile`` and ``convergence``."""
    return profile_shape(arguments) | {"units": arguments.units, "temperature": arguments.temperature}
