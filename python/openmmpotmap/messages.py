"""Errors and warnings that Python and the command line word differently.

A message keeps its parts. It reads as Python wants it, and the command line spells the parts in its own way.
"""

import re
import string
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

# A name in quotes is the user's own.
_ENGINE_NAME = re.compile(r"(?<![^\s(])(call )?((?:set|add)[A-Z]\w+|\w+Range|Direct|Mesh)(?![\w\"'])")


class PotentialMapWarning(UserWarning):
    """Something to know before trusting a map."""


@dataclass(frozen=True)
class Keyword:
    """An option, by its name in Python."""

    name: str

    def __str__(self) -> str:
        return f"`{self.name}`"


@dataclass(frozen=True)
class EngineName:
    """A setter or a constant of a Force, perhaps with the advice to call it."""

    name: str
    is_advised: bool = False

    def __str__(self) -> str:
        return "call " * self.is_advised + self.name


@dataclass(frozen=True)
class Either:
    """Words that have nothing in common between the two."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python


class Message(str):
    """From a template in which `{name}` is a Keyword, and each `{}` takes a value, as in `str.format`.

    A value is a part of one of the kinds above, another Message, or plain data. Users' text is always a value.
    """

    _template: str
    _values: tuple[object, ...]

    def __new__(cls, template: str, *values: object) -> Self:
        message = super().__new__(cls, _fill(template, values, lambda part: part))
        message._template, message._values = template, values
        return message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def spelled(self, spell: Callable[[object], object]) -> str:
        """With what `spell` makes of each part."""
        return _fill(self._template, self._values, spell)


def _fill(template: str, values: Iterable[object], spell: Callable[[object], object]) -> str:
    keywords = {name: spell(Keyword(name)) for _, name, _, _ in string.Formatter().parse(template) if name}
    parts = (value.spelled(spell) if isinstance(value, Message) else spell(value) for value in values)
    return template.format(*parts, **keywords)


def refusal(template: str, *values: object) -> ValueError:
    """The error for bad input, with a Message."""
    return ValueError(Message(template, *values))


def joined(separator: str, parts: Iterable[object]) -> Message:
    """Like `str.join`, without the parts that are empty."""
    kept = list(filter(None, parts))
    return Message(separator.join(["{}"] * len(kept)), *kept)


def from_engine(text: object) -> Message:
    """The C++ library has only text, in which this marks the names of its setters and constants."""
    first, *rest = _ENGINE_NAME.split(str(text))
    parts: list[object] = [first]
    for advice, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [EngineName(name, bool(advice)), after]
    return joined("", parts)


def message_of(error: BaseException | str) -> str:
    """What an exception or a warning says; its Message, if it has one."""
    if isinstance(error, str):
        return error
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], Message) else str(error)


def warn(message: str, stacklevel: int = 2) -> None:
    """Give a PotentialMapWarning. `stacklevel` counts from the caller, as that of `warnings.warn` does."""
    warnings.warn(PotentialMapWarning(message), stacklevel=stacklevel + 1)
