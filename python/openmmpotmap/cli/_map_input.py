"""The options that ``plot``, ``profile``, ``diff`` and ``info`` share: which map, and what to do to it first."""

import argparse
import re
import warnings
from typing import Any

from openmmpotmap import registry
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.cli.arguments import KINDS, coordinate
from openmmpotmap.formats.readings import holds_readings
from openmmpotmap.messages import PotentialMapWarning, message_of, refusal, warn
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.units import check_units

MAP_HELP = "a .npz, .dx, .dx.gz, .mrc, .ccp4 or .cube file; .npz has errors and groups"
ZERO_HELP = "shift the mean of a region to 0: 'mean' for the whole map, or ranges in Å such as z=-5:5 or x=0:9,y=0:9"
_UNITS_HELP = (
    "kT/e (default), V, mV, kJ/mol/e, kcal/mol/e, e/A or hartree/e; "
    "for densities e/A^3 and 1/A^3 (default), e/nm^3, 1/nm^3 or M"
)
AUTOMATIC_BLOCKS_NEEDED = "an .npz file made with --samples-per-block auto"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that shows one map."""
    add = parser.add_argument
    add("map", metavar="MAP", help=MAP_HELP)
    add("--units", default="kT/e", help=_UNITS_HELP)
    add("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    add_reading_arguments(parser)

    group = parser.add_argument_group("changes to the map, in this order")
    add = group.add_argument
    add("--minus", metavar="MAP", help="subtract this map")
    add_subtracting_arguments(group)
    add("--symmetrize", choices=list("xyz"), help="average with the mirror image about the centred group")
    add("--field", help="add the ramp of this applied field, in mV/Å", **KINDS["field"])
    add("--run-field", action="store_true", help="add the ramp of the field that the map records for its run")
    add("--zero", type=parse_region, metavar="REGION", help=ZERO_HELP)

    add = parser.add_argument_group("profiles").add_argument
    add("--radius", help="average inside a cylinder; for the axis r, the largest distance", **KINDS["length"])
    center = "a point on the cylinder's axis, or the centre for the axis r, in Å (default: the middle of the map)"
    add("--center", metavar=("X", "Y", "Z"), help=center, **KINDS["point"])


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read` uses."""
    add = parser.add_argument
    add("--input-units", metavar="UNITS", help="the unit of a map that does not state its own")
    add("--group", metavar="NAME", help="use this group's map; 'potmap info' lists the groups")
    add(
        "--quantity",
        type=lambda text: text.replace("-", "_").removesuffix("_density"),
        choices=("potential", "charge", "number"),
        help="the group's potential, charge density or number density (default: the first that it has)",
    )
    add("--raw", action="store_true", help="of a surface study, the map as it was sampled and not the potential shown")
    add("--drop-start", type=_parse_share, metavar="SHARE", help="leave out the start of each run, such as 0.2 or 20%%")


def add_subtracting_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--resample", action="store_true", help="interpolate the subtracted map on the other's grid")
    parser.add_argument("--insist", action="store_true", help="go ahead where the result is refused as misleading")


def _parse_share(text: str) -> float:
    found = re.fullmatch(r"(\d*\.?\d+)(%?)", text)
    if found is None or (share := float(found[1]) / (100 if found[2] else 1)) >= 1:
        raise argparse.ArgumentTypeError(f"expected a share below 1, such as 0.2 or 20%, not '{text}'")
    return share


def parse_region(text: str) -> dict[str, tuple[float, float]]:
    ranges: dict[str, tuple[float, float]] = {}
    for part in [] if text == "mean" else text.split(","):
        found = re.fullmatch(r"\s*([xyz])\s*=\s*([-+]?\d*\.?\d+)\s*:\s*([-+]?\d*\.?\d+)\s*", part.lower())
        if found is None or found[1] in ranges:
            raise argparse.ArgumentTypeError(f"expected 'mean' or one range an axis, such as z=-5:5, not '{text}'")
        ranges[found[1]] = (coordinate(found[2]), coordinate(found[3]))
    return ranges


def read(path: str, arguments: argparse.Namespace, *, keep_groups: bool = False) -> PotentialMap:
    """The chosen map of a file, less its start, as its study shows it."""
    result = shown(read_sampled(path, arguments), arguments)
    return result if keep_groups else result._replace(groups=None)


def shown(result: PotentialMap, arguments: argparse.Namespace) -> PotentialMap:
    try:
        return result if arguments.raw else registry.shown_by(result)
    except ValueError as error:
        raise refusal("{}; --raw takes the map as it was sampled", message_of(error)) from None


def read_sampled(path: str, arguments: argparse.Namespace) -> PotentialMap:
    if path.endswith(".npz") and holds_readings(path):
        raise ValueError(f"{path}: this holds the readings of probes, and no map; 'potmap compare' takes two such")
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
    if arguments.drop_start is not None and not isinstance(result.blocks, BlockMeans):
        raise ValueError(f"{path}: --drop-start needs {AUTOMATIC_BLOCKS_NEEDED}")
    return result if arguments.drop_start is None else result.without_start(arguments.drop_start)


def subtract(first: PotentialMap, second: PotentialMap, arguments: argparse.Namespace) -> PotentialMap:
    """The difference. Its doubts are among its `warnings`, for `give_warnings` to give."""

    are_surfaces = {registry.name_of(first), registry.name_of(second)} == {"surface"}
    try:
        if are_surfaces and first.history[:1] != second.history[:1] and not arguments.insist:
            raise ValueError("the two surface studies show other potentials")
        with warnings.catch_warnings(action="ignore", category=PotentialMapWarning):
            second = second.resampled(first, insist=arguments.insist) if arguments.resample else second
            return first.minus(second, insist=arguments.insist)
    except ValueError as error:
        if are_surfaces:
            raise refusal("'potmap compare' superposes two surfaces; as plain maps, {}", message_of(error)) from None
        raise


def zero(source: PotentialMap, arguments: argparse.Namespace) -> PotentialMap:
    if arguments.zero is None:
        return source
    return source.zeroed(**arguments.zero)


def give_warnings(source: PotentialMap) -> None:

    for message in source.warnings:
        warn(message)


def changed(arguments: argparse.Namespace, *, keep_groups: bool = False) -> PotentialMap:
    """The map with the changes that the options ask for."""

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
    if arguments.field is not None or arguments.run_field:
        result = result.with_applied_field(arguments.field)
    return zero(result, arguments)


def load(arguments: argparse.Namespace) -> PotentialMap:
    """The same, after giving its warnings."""
    give_warnings(result := changed(arguments))
    return result


def profile_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``PotentialMap.save_profile``, ``plot_profile`` and ``convergence``."""
    return {name: getattr(arguments, name) for name in ("radius", "center", "units", "temperature")}
