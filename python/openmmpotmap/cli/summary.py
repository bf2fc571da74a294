"""The summary of a map, in Å and the units asked for."""

import argparse
import textwrap
from collections.abc import Mapping

from openmmpotmap.results.map import PotentialMap
from openmmpotmap.settings import Settings
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity


def _describe_range(method: Settings, quantity: Quantity) -> str:
    def angstroms(length: float | None) -> str:
        return f"{(length or 0) * ANGSTROMS_PER_NM:g} Å"

    if method.range is None or method.boundary is None:
        return ""
    text = f"{method.boundary.lower()} boundary, "
    if quantity is not Quantity.POTENTIAL:
        return f"{text}particles smeared by {angstroms(method.smearing)}"
    text += f"charges smeared by {angstroms(method.smearing)}" if method.smearing else "point charges"
    if method.dielectric not in (None, 1):
        text += f", dielectric {method.dielectric:g}"
    if method.debye_length:
        text += f", Debye length {angstroms(method.debye_length)}"
    if method.equation and quantity is Quantity.POTENTIAL:
        return f"Poisson–Boltzmann, {method.equation}, {method.salt:g} mol/l of salt"
    if method.range == "FullRange":
        return f"full, {text}"
    return (
        f"short, cutoff {angstroms(method.cutoff)}, {text}\nthe long-range part is left out; --range full includes it"
    )


def _describe_grid(result: PotentialMap) -> str:
    spacing, origin = result.spacing * ANGSTROMS_PER_NM, result.origin * ANGSTROMS_PER_NM
    if (axis := result.grid.plane_axis) is not None:
        return (
            f"{result.shape[axis]} planes along {'xyz'[axis]}, {spacing[axis]:.5g} Å apart, from {origin[axis]:.3f} Å"
        )
    return "{} x {} x {} points, spacing {:.5g} x {:.5g} x {:.5g} Å, origin ({:.3f}, {:.3f}, {:.3f}) Å".format(
        *result.shape, *spacing, *origin
    )


def _describe_mesh(result: PotentialMap) -> str:
    if result.mesh_error is None:
        return ""
    tolerance = result.method.error_tolerance
    return f"relative error {result.mesh_error:.1e}, measured against the exact sum" + (
        "" if tolerance is None else f"; tolerance {tolerance:g}"
    )


def describe(result: PotentialMap, arguments: argparse.Namespace) -> dict[str, str]:
    """The rows that every summary has, by title."""
    unit = result.quantity.unit(arguments.units, arguments.temperature)
    low, high = result.values.min() / unit.size, result.values.max() / unit.size
    content = "" if result.group is None else f", the {result.quantity.words} of {result.group!r}"
    return {
        "grid": _describe_grid(result),
        "range": _describe_range(result.method, result.quantity),
        "mesh": _describe_mesh(result),
        "values": f"{low:.5g} to {high:.5g} {unit.label}{content}",
        "groups": "\n".join(
            f"{name!r}, {group.size} particle{'s' * (group.size != 1)}: {', '.join(key.words for key in group.maps())}"
            for name, group in result.groups.items()
        ),
        "weight": f"the samples are worth {result.effective_samples:.1f} of equal weight" * bool(result.weighting),
    }


def print_rows(rows: Mapping[str, str]) -> None:
    """Print the rows that are not empty, under one another."""
    for title, text in rows.items():
        if text:
            print(f"{title + ':':8}{textwrap.indent(text, ' ' * 8).lstrip()}")


def print_facts(facts: Mapping[str, str]) -> None:
    """Rows of prose."""
    for title, text in facts.items():
        print(textwrap.fill(f"{title}: {text}", 110, subsequent_indent="  ", break_on_hyphens=False))


def print_summary(result: PotentialMap, arguments: argparse.Namespace, paths: list[str], **more: str) -> None:
    """`more` holds further rows, by title."""
    errors = result.convergence(units=arguments.units, temperature=arguments.temperature)
    print_rows({"wrote": ", ".join(paths), **describe(result, arguments), **more, "errors": str(errors or "")})
