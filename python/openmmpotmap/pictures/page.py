"""A study's report: one HTML file that loads nothing from elsewhere."""

import base64
import functools
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import Self

# The browser itself then refuses any request. plotly needs to evaluate code, and blobs to save a picture.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 58rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; line-height: 1.2; margin-bottom: .4rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; padding-bottom: .2rem; border-bottom: 1px solid #ddd }
#answers { display: flex; flex-wrap: wrap; gap: .7rem; margin: 1rem 0 }
#answers div { flex: 1 1 11rem; background: #f4f6f8; border-radius: 6px; padding: .6rem .9rem }
#answers dt, figcaption, .note { color: #555; font-size: .88rem }
#answers dd { margin: 0; font-size: 1.2rem; font-weight: 600; white-space: nowrap }
.box { border-left: 5px solid #c77700; background: #fff6e5; padding: .6rem .9rem; margin: .7rem 0 }
.box.good { border-color: #2e7d32; background: #edf7ee }
.box ul { margin: .2rem 0; padding-left: 1.2rem }
figure { margin: 1.2rem 0 } img { width: 100% }
.table { max-height: 26rem; max-width: 44rem; overflow: auto }
table { border-collapse: collapse; width: 100%; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: .2rem .7rem; border-bottom: 1px solid #eee }
.table td + td { white-space: nowrap }
th { position: sticky; top: 0; background: #f4f6f8 }
th:first-child, td:first-child, .facts td { text-align: left; vertical-align: top }
.facts td:first-child { width: 11rem; font-weight: 600 }
@media print { .table { max-height: none } }
"""


def signed(value: float, decimals: int) -> str:
    return f"{value:{'+' if round(value, decimals) else ''}z.{decimals}f}".replace("-", "−")


def with_error(value: float, error: float, unit: str = "", decimals: int = 2, is_rough: bool = False) -> str:
    """Such as "−0.53 ± 0.01 V", with the digits that the error supports; without one, with `decimals` places.

    An error that `is_rough` is probably too small. It is left out, and the value gets at most two digits.
    """
    if not error > 0:
        return f"{signed(value, decimals)} {unit}".rstrip()
    if is_rough:
        second_digit = 1 - math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else decimals
        places = min(-math.floor(math.log10(3 * error)), second_digit, decimals)
        return f"{signed(round(value, places), max(places, 0))} {unit}".rstrip()
    places = min(math.ceil(-math.log10(error / 3)), decimals + 2)
    shown = max(places, 0)
    return f"{signed(round(value, places), shown)} ± {round(error, places):.{shown}f} {unit}".rstrip()


@dataclass(frozen=True)
class Answer:
    """One of a study's numbers. The standard error is NaN if it is unknown.

    Attributes:
        is_rough: Whether the run is too short for its errors, which are then probably too small.
        bound: "under" or "over" if the value is only a limit.
    """

    title: str
    value: float
    error: float
    unit: str
    decimals: int = 2
    is_signed: bool = True
    is_rough: bool = False
    bound: str = ""

    def minus(self, other: Self) -> Self:
        """For independent errors. One that is unknown is that of a structure."""
        errors = [error for error in (self.error, other.error) if error > 0]
        return replace(self, value=self.value - other.value, error=math.hypot(*errors) or math.nan, is_signed=True)

    def judged(self, verdict: "Verdict") -> Self:
        return replace(self, is_rough=verdict.is_rough)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "unknown"
        text = with_error(self.value, self.error, self.unit, self.decimals, self.is_rough)
        text = text if self.is_signed else text.removeprefix("+")
        return f"{self.bound or 'about' * bool(self.is_rough and self.error > 0)} {text}".lstrip()


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Verdict:
    is_good: bool
    headline: str
    reason: str
    is_rough: bool = False  # Whether there are errors, but ones that cannot be trusted.
    advised_length: float = 1  # The run that it asks for, as a multiple of this one.

    def __str__(self) -> str:
        return f"{self.headline} {self.reason}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Page:
    """What `report` returns. Printing it gives the gist. Every string is plain text, but for `turnable`.

    Attributes:
        numbers: The answers, each with a `title`, a `value`, its standard `error` and a `unit`.
        answers: The same in words, by title.
        verdict: On convergence, with `is_good`, a `headline` and a `reason`.
        warnings: What to know before trusting the answers.
        found: What was found in the system, by title.
        methods: The methods paragraph.
        path: Where the page was written.
    """

    title: str
    introduction: str
    numbers: Sequence[Answer] = ()
    key_numbers: Mapping[str, object] = field(default_factory=dict)
    """By the names that programs find them under in the summary."""
    verdict: Verdict
    warnings: Sequence[str]
    found: Mapping[str, str]
    methods: str
    turnable: str = ""
    """HTML."""
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    path: str = ""

    @functools.cached_property
    def answers(self) -> dict[str, str]:
        """The numbers in words, by title."""
        return {answer.title: str(answer) for answer in self.numbers}

    def summarize(self, **more: str) -> str:
        """The answers for a terminal. `more` holds further rows, by title."""
        rows = {**self.found, **more, **self.answers, "Verdict": str(self.verdict), "Report": self.path}
        lines = [self.introduction, *(f"{title}: {text}" for title, text in rows.items())]
        return "\n".join(
            textwrap.fill(line, 110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
            for line in lines
        )

    def __str__(self) -> str:
        return self.summarize()

    def __repr__(self) -> str:
        return f"<Report {self.path}: {self.verdict.headline}>"

    def _repr_png_(self) -> bytes | None:
        return self.pictures[0].png if self.pictures else None


def render(page: Page) -> str:
    answers = "".join(f"<div>{_tag('dt', name)}{_tag('dd', text)}</div>" for name, text in page.answers.items())
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{_tag('title', page.title)}<style>{_STYLE}</style></head><body>",
        _tag("h1", page.title) + _tag("p", page.introduction),
        f'<dl id="answers">{answers}</dl>',
        f'<p id="verdict" class="box{" good" * page.verdict.is_good}">{_tag("b", page.verdict.headline)} '
        f"{escape(page.verdict.reason)}</p>",
    ]
    if page.warnings:
        items = "".join(_tag("li", warning) for warning in page.warnings)
        parts.append(f'<div id="warnings" class="box"><b>Warnings</b><ul>{items}</ul></div>')
    if page.turnable:
        hint = "Drag to turn and scroll to zoom. The pointer shows the residue and the value."
        parts.append(f"<figure>{page.turnable}{_tag('figcaption', hint)}</figure>")
    for picture in page.pictures:
        source = f"data:image/png;base64,{base64.b64encode(picture.png).decode()}"
        image = f'<img src="{source}" alt="{escape(picture.caption.partition(". ")[0])}">'
        parts.append(f"<figure>{image}{_tag('figcaption', picture.caption)}</figure>")
    for table in page.tables:
        rows = _row("th", table.header) + "".join(_row("td", row) for row in table.rows)
        parts.append(f'{_tag("h2", table.title)}<p class="note">{escape(table.note)}</p>')
        parts.append(f'<div class="table"><table>{rows}</table></div>')
    parts += [_facts("What was found", page.found), "<h2>Methods</h2>", f'<p id="methods">{escape(page.methods)}</p>']
    return "\n".join([*parts, _facts("Files beside this page", page.files), "</body></html>", ""])


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _row(cell: str, texts: Sequence[str]) -> str:
    return f"<tr>{''.join(_tag(cell, text) for text in texts)}</tr>"


def _facts(title: str, facts: Mapping[str, str]) -> str:
    return f'{_tag("h2", title)}<table class="facts">{"".join(_row("td", row) for row in facts.items())}</table>'
