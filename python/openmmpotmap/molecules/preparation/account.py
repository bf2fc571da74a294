"""What the preparation did, for the report."""

from collections import Counter
from collections.abc import Iterable, Sequence

from openmmpotmap.molecules.preparation.group import Group

_MOST_LISTED = 12
MODELS, ADDED, ENDS, BONDS, PROTONATION = "Models", "Added", "Chain ends", "Cross-links", "Protonation"
LEFT_OUT, CHARGES, NET_CHARGE = "Left out of the file", "Charges", "Net charge"
ABSENT = "Named, but not in the file"


class Account:
    """Phrases under a few headings."""

    def __init__(self) -> None:
        headings = MODELS, ABSENT, LEFT_OUT, ADDED, ENDS, BONDS, PROTONATION, CHARGES
        self._phrases: dict[str, list[str]] = {heading: [] for heading in headings}

    def add(self, heading: str, phrase: str) -> None:
        self._phrases[heading].append(phrase)

    def add_for(self, heading: str, template: str, groups: Sequence[Group]) -> None:
        """A phrase that lists the groups, unless there are none."""
        if groups:
            self.add(heading, template.format(listed([group.label for group in groups])))

    def by_heading(self) -> dict[str, str]:
        return {heading: "; ".join(phrases) for heading, phrases in self._phrases.items() if phrases}


def listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items) if more < 2 else f"{', '.join(items[:_MOST_LISTED])} and {more:,} more"


def counted(groups: Iterable[Group]) -> str:
    """Such as "120 HOH, 2 NA"."""
    return listed([f"{count:,} {name}" for name, count in Counter(group.residue.name for group in groups).items()])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_e(charge: int) -> str:
    return f"{charge:+d} e".replace("-", "−") if charge else "0 e"
