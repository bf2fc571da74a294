"""Arguments that several subcommands share."""

import argparse
import decimal
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openmmpotmap.map import PotentialMap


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
        if len(values) not in (3, 6, 9):
            raise argparse.ArgumentError(self, "needs 3 sides, 3 sides and 3 angles, or the 9 numbers of 3 vectors")
        rows = [[number / 10 for number in values[i : i + 3]] for i in (0, 3, 6)]
        setattr(namespace, self.dest, [rows] if len(values) == 9 else rows[0] + values[3:])


# How argparse reads each kind of option that trajectory/options.py declares.
KINDS: dict[str, dict[str, Any]] = {
    "text": {},
    "words": {"nargs": "+", "action": "extend"},
    "named": {"action": _Named},
    "files": {"nargs": "+", "action": "extend"},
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


def add_device_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("device")
    group.add_argument("--platform", metavar="P", help="CUDA, HIP, OpenCL, CPU or Reference (default: the fastest)")
    group.add_argument("--device", type=int, metavar="N", help="the platform's device, as 'potmap devices' lists them")
    group.add_argument("--threads", type=count, metavar="N", help="threads of the CPU platform (default: all cores)")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        action="append",
        required=True,
        metavar="OUT",
        help="a .dx, .dx.gz, .mrc, .ccp4, .cube or .npz file; may be repeated; only .npz keeps errors",
    )
    group.add_argument("--error-map", metavar="OUT", help="write the standard errors as a map too")
    group.add_argument("--units", default="kT/e", metavar="U", help="kT/e (default), V, mV, kJ/mol/e, kcal/mol/e, e/A")
    group.add_argument("--temperature", type=float, default=300, metavar="K", help="the T of kT/e (default: 300)")
    group.add_argument("--comment", default="", metavar="TEXT", help="a remark for the file's header")
    group.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")


def output_paths(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.output, *filter(None, [arguments.error_map])]


def check_distinct(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse to write one file twice, or over an input."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise ValueError(f"{path}: named for two purposes, so one would overwrite the other")
        taken.add(os.path.realpath(path))


def check_map_outputs(arguments: argparse.Namespace) -> None:
    from openmmpotmap.formats import check_output

    for path in output_paths(arguments):
        check_output(path, arguments.units, arguments.temperature)


def save_map(result: "PotentialMap", path: str, arguments: argparse.Namespace) -> None:
    result.save(path, arguments.units, arguments.temperature, comment=arguments.comment)
