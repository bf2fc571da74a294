"""An option is declared once, as a dataclass field. Its keyword, its flag and the wording of errors follow."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_OTHER_WORDS = {
    "FullRange": "--range full",
    "ShortRange": "--range short",
    "Direct": "--algorithm direct",
    "Mesh": "--algorithm mesh",
    "setScreening": "--dielectric or --debye-length",
    "setCharges": "a PQR file",
}
# A word in quotes or in a path is the user's own.
_PYTHON_WORD = re.compile(r"(?<![^\s(])(call )?((?:set|add)?[A-Z]\w+)(?=[\s,;:()]|\.?$|\. )")


class Declaration(NamedTuple):
    """`kind` names a row of the command line's table of parsers, or is the tuple of choices; None gives no flag."""

    section: str
    kind: str | tuple[str, ...] | None
    help: str
    metavar: str | tuple[str, ...] | None
    flag: str | None
    setter: str | None
    """The Force's method that takes the value as it is."""
    stands_for: str | None
    """The Force's method that the option leads to in some other way."""
    implausible: float | None
    """From this many nm on, a plain number was probably meant in Å."""


def option(
    default: Any,
    section: str,
    kind: str | tuple[str, ...] | None,
    help: str,
    *,
    metavar: str | tuple[str, ...] | None = None,
    flag: str | None = None,
    setter: str | None = None,
    stands_for: str | None = None,
    implausible: float | None = None,
) -> Any:
    """A dataclass field with its `Declaration`. Other options are named in backquotes in `help`."""
    declaration = Declaration(section, kind, help, metavar, flag, setter, stands_for, implausible)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


def declarations(options: Any) -> Iterator[tuple[str, Any, Declaration]]:
    """The name, default and declaration of each option of a class or an instance. Each has its flag."""
    for field in dataclasses.fields(options):
        if (declared := field.metadata.get("declaration")) is not None:
            yield field.name, field.default, declared._replace(flag=declared.flag or _flag_of(field.name))


def in_flags(text: str, options: Any) -> str:
    """Reword a message that names keywords (in backquotes) or the Force's setters for the command line."""
    named: dict[str, list[str]] = {}
    for name, _, declared in declarations(options):
        for word in filter(None, (name, declared.setter, declared.stands_for)):
            named.setdefault(word, []).append(str(declared.flag))
    flags = _OTHER_WORDS | {word: " or ".join(choices) for word, choices in named.items()}
    text = re.sub(r"`([a-z_]+)`", lambda match: flags.get(match[1], _flag_of(match[1])), text)
    return _PYTHON_WORD.sub(
        lambda word: "give " * bool(word[1]) + flags[word[2]] if word[2] in flags else word[0], text
    )


def describe_fields(options: Any) -> str:
    """A list of the keywords, for a docstring."""
    return "".join(f"\n    {name}: {declared.help}" for name, _, declared in declarations(options))


def _flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
