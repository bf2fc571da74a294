"""Arguments that several subcommands share."""

import argparse
import decimal
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from openmmpotmap.cli.errors import in_flags
from openmmpotmap.formats import check_output
from openmmpotmap.options import declarations
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.units import ANGSTROMS_PER_NM, check_units, unit_size


def coordinate(text: str) -> float:
    """A number in Å, as nm. Decimal division makes 0.7 Å the very 0.07 nm of a script, so that the maps merge."""
    try:
        number = decimal.Decimal(text) / 10
    except decimal.DecimalException:
        number = decimal.Decimal("nan")
    if not number.is_finite():
        raise argparse.ArgumentTypeError(f"'{text}' is not a finite number of Å")
    return float(number)


def length(text: str) -> float:
    if (value := coordinate(text)) < 0:
        raise argparse.ArgumentTypeError(f"{text} Å is negative")
    return value


def positive_length(text: str) -> float:
    if (value := length(text)) == 0:
        raise argparse.ArgumentTypeError("must be more than 0 Å")
    return value


def count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {2**31 - 1}")
    return int(text)


def count_or_auto(text: str) -> int | str:
    try:
        return text if text == "auto" else count(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, nor auto") from None


class _Named(argparse.Action):
    """Collects each NAME=TEXT in a dict."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, *_: Any, **__: Any) -> None:
        name, _sign, text = (part.strip() for part in values.partition("="))
        earlier = getattr(namespace, self.dest) or {}
        if not (name and text):
            raise argparse.ArgumentError(self, f"expected {self.metavar}, not {values!r}")
        if name in earlier:
            raise argparse.ArgumentError(self, f"the name {name!r} is given twice")
        setattr(namespace, self.dest, earlier | {name: text})


class _Cell(argparse.Action):
    """Three sides in Å, as nm, and perhaps three angles; or three vectors."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, *_: Any, **__: Any) -> None:
        from openmm.unit import nanometer

        if len(values) not in (3, 6, 9):
            raise argparse.ArgumentError(self, "needs 3 sides, 3 sides and 3 angles, or the 9 numbers of 3 vectors")
        rows = [[number / 10 * nanometer for number in values[i : i + 3]] for i in (0, 3, 6)]
        setattr(namespace, self.dest, [rows] if len(values) == 9 else rows[0] + values[3:])


def field_strength(text: str) -> float:
    """A number in mV/Å, as kJ/mol/nm/e."""
    return float(text) * (unit_size("mV") * ANGSTROMS_PER_NM)


# How argparse reads each kind of option that `options.option` declares.
KINDS: dict[str, dict[str, Any]] = {
    **{kind: {} for kind in ("text", "selection", "file")},
    "switch": {"action": "store_true"},
    "off": {"action": "store_false"},
    "selections": {"nargs": 2, "metavar": ("SEL", "SEL")},
    "pairs": {"nargs": 2, "action": "append", "required": True, "metavar": ("SEL", "SEL")},
    "field": {"type": field_strength, "nargs": 3, "metavar": ("X", "Y", "Z")},
    "words": {"nargs": "+", "action": "extend"},
    "named": {"action": _Named},
    "integer": {"type": int},
    "real": {"type": float},
    "count": {"type": count},
    "count_or_auto": {"type": count_or_auto},
    "counts": {"type": count, "nargs": 3},
    "length": {"type": length, "metavar": "Å"},
    "positive_length": {"type": positive_length, "metavar": "Å"},
    "point": {"type": coordinate, "nargs": 3},
    "cell": {"type": float, "nargs": "+", "action": _Cell},
}


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    formats = "a .dx, .dx.gz, .mrc, .ccp4, .cube or .npz file; may be repeated; only .npz keeps errors"
    add("-o", "--output", action="append", required=True, metavar="OUT", help=formats)
    add("--error-map", metavar="OUT", help="write the standard errors as a map too")
    add("--units", default="kT/e", metavar="U", help="kT/e (default), V, mV, kJ/mol/e, kcal/mol/e, e/A")
    add("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    add("--comment", default="", metavar="TEXT", help="a remark for the file's header")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def check_distinct(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse to write one file twice, or over an input."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise ValueError(f"{path}: named for two purposes, so one would overwrite the other")
        taken.add(os.path.realpath(path))


def add_declared(
    groups: Mapping[str, argparse._ArgumentGroup], options: type, only: Collection[str] | None = None
) -> None:
    """Add a flag for each declared field whose section has a group, or for `only` some of them."""
    for name, default, declared in declarations(options):
        if declared.kind is not None and declared.section in groups and (only is None or name in only):
            how = {"choices": declared.kind} if isinstance(declared.kind, tuple) else KINDS[declared.kind]
            how = how | ({"metavar": declared.metavar} if declared.metavar else {})
            groups[declared.section].add_argument(
                str(declared.flag), dest=name, default=default, help=in_flags(declared.help), **how
            )


def check_outputs(arguments: argparse.Namespace, *more: str, inputs: Iterable[str | None] = ()) -> None:
    """Those of `add_output_arguments`, and `more` maps."""
    paths = [*arguments.output, *filter(None, [arguments.error_map]), *more]
    check_distinct([*paths, getattr(arguments, "checkpoint", None)], inputs)
    check_units(arguments.units, arguments.temperature)
    for path in paths:
        check_output(path)


def save_maps(maps: Mapping[str, PotentialMap], arguments: argparse.Namespace, with_groups: bool = True) -> list[str]:
    """Write each map to its path, and return all that were written."""
    paths = []
    for path, item in maps.items():
        item.save(path, arguments.units, arguments.temperature, comment=arguments.comment)
        paths.append(path)
        if with_groups:
            paths += item.save_groups(path, arguments.units, arguments.temperature, comment=arguments.comment)
    return paths
