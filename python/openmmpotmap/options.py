"""An option is declared once, as a dataclass field. Its keyword, its flag and the wording of errors follow."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from openmmpotmap.messages import Message


class Declaration(NamedTuple):
    """`kind` names a row of the command line's table of parsers, or is the tuple of choices; None gives no flag."""

    section: str
    kind: str | tuple[str, ...] | None
    help: str
    metavar: str | tuple[str, ...] | None = None
    flag: str | None = None
    setter: str | None = None  # The Force's method that takes the value as it is.
    stands_for: str | None = None  # The Force's method that the option leads to in some other way.
    implausible: float | None = None  # From this many nm on, a plain number was probably meant in Å.


def option(default: Any, section: str, kind: str | tuple[str, ...] | None, help: str, **more: Any) -> Any:
    """A dataclass field with its `Declaration`. `help` is the template of a Message."""
    declaration = Declaration(section, kind, Message(help), **more)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


def declarations(options: type) -> Iterator[tuple[str, Any, Declaration]]:
    """The name, default and declaration of each option of a dataclass. Each has its flag."""
    for field in dataclasses.fields(options):
        if (declared := field.metadata.get("declaration")) is not None:
            yield field.name, field.default, declared._replace(flag=declared.flag or flag_of(field.name))


def describe_fields(options: type) -> str:
    """A list of the keywords, for a docstring."""
    return "".join(f"\n    {name}: {declared.help}" for name, _, declared in declarations(options))


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
