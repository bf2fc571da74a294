"""The closing summary of a map, in Å and the units asked for."""

import argparse
import textwrap

from openmmpotmap.results.map import PotentialMap
from openmmpotmap.units import ANGSTROMS_PER_NM, unit_label, unit_size


def _describe_range(settings: dict[str, str]) -> str:
    def angstroms(setter: str) -> float:
        return float(settings.get(setter, 0)) * ANGSTROMS_PER_NM

    text = f"{settings['setBoundary'].lower()} boundary, "
    text += f"charges smeared by {angstroms('setSmearing'):g} Å" if angstroms("setSmearing") else "point charges"
    if settings["setRange"] == "FullRange":
        return f"full, {text}"
    return (
        f"short, cutoff {angstroms('setCutoffDistance'):g} Å, {text}\n"
        "the long-range part is left out; --range full includes it"
    )


def print_summary(result: PotentialMap, arguments: argparse.Namespace, paths: list[str], **more: str) -> None:
    """`more` holds further rows, by title."""
    size = unit_size(arguments.units, arguments.temperature)
    rows = {
        "wrote": ", ".join(paths),
        "grid": "{} x {} x {} points, spacing {:.5g} x {:.5g} x {:.5g} Å, origin ({:.3f}, {:.3f}, {:.3f}) Å".format(
            *result.values.shape, *result.spacing * ANGSTROMS_PER_NM, *result.origin * ANGSTROMS_PER_NM
        ),
        "range": _describe_range(result.settings) if "setRange" in result.settings else "",
        "values": f"{result.values.min() / size:.5g} to {result.values.max() / size:.5g} "
        + unit_label(arguments.units, arguments.temperature),
        **more,
        "errors": str(result.convergence() or ""),
    }
    for title, text in rows.items():
        if text:
            print(f"{title + ':':8}{textwrap.indent(text, ' ' * 8).lstrip()}")
