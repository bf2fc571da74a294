"""Tables of numbers in text: CSV, PLUMED's COLVAR, GROMACS's xvg, and plain columns."""

import csv
import re
from dataclasses import dataclass

import numpy as np

from openmmpotmap._files import open_text
from openmmpotmap._libraries import attempt
from openmmpotmap._types import Array

_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # But not a spreadsheet's error.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_XVG_LABEL = re.compile(r'@\s*(?:(xaxis|yaxis)\s+label|s(\d+)\s+legend|legend\s+string\s+(\d+))\s+"(.*)"')
_WORD = re.compile(r'"([^"]*)"|(\S+(?:\s+[(\[][^)\]]*[)\]])?)')  # A unit in brackets belongs to the word before.


@dataclass(frozen=True)
class Table:
    """`headings` is empty if the file has none. `remark` is the last comment above the rows, split as they are."""

    path: str
    headings: list[str]
    remark: list[str]
    rows: list[list[str]]
    line_numbers: list[int]

    def column(self, index: int) -> Array:
        """A comma is a decimal mark or groups thousands, whichever the whole column allows."""
        cells = [row[index] for row in self.rows]
        with_commas = [cell for cell in cells if "," in cell]
        are_grouped = all(map(_GROUPED.fullmatch, with_commas))
        has_points = any("." in cell for cell in cells)
        if with_commas and are_grouped != has_points:
            where = f"{self.path}: line {self.line_numbers[cells.index(with_commas[0])]}"
            raise ValueError(f"{where}: the comma in '{with_commas[0]:.40}' is ambiguous; use decimal points")
        numbers = []
        for cell, line in zip(cells, self.line_numbers, strict=True):
            try:
                numbers.append(float(cell.replace(",", "" if has_points else ".").lower().replace("d", "e")))
            except ValueError:
                raise ValueError(f"{self.path}: line {line}: '{cell:.40}' is not a number") from None
        return np.array(numbers)


def read_table(path: str) -> Table:
    with open_text(path) as file:
        lines = [line.strip("\r\n ") for line in attempt(path, "read a table", file.readlines)]
    contents = {number: _COMMENT.split(line)[0] for number, line in enumerate(lines, 1) if line[:1] not in "@&"}
    contents = {number: line for number, line in contents.items() if line.strip(",;\t ")}
    if all(line.endswith((",", ";")) for line in contents.values()):
        contents = {number: line[:-1] for number, line in contents.items()}
    delimiter = _delimiter_of(list(contents.values()))
    cells = {number: _split(line, delimiter) for number, line in contents.items()}
    first = next((number for number, row in cells.items() if _is_data(row)), None)
    if first is None:
        raise ValueError(f"{path}: there is no row of numbers")
    width = len(cells[first])
    above = [row for number, row in cells.items() if number < first]
    headings = _stated_headings(path, lines, width) or (above[-1] if above else [])
    comments = [line.lstrip("#") for line in lines[:first] if line.startswith("#")]
    remark = _split(comments[-1], delimiter) if comments else []
    if headings and len(headings) == width - 1:  # R leaves out the heading of the rows' names.
        headings = ["", *headings]
    if headings and len(headings) != width:
        if delimiter is not None or width > 1:
            raise ValueError(f"{path}: line {first} has {width} columns, but there are {len(headings)} headings")
        headings = [" ".join(headings)]
    rows = {number: row for number, row in cells.items() if number >= first and row != headings}
    for number, row in rows.items():
        if len(row) != width:
            raise ValueError(f"{path}: line {number} has {len(row)} columns, but line {first} has {width}")
    if delimiter == "," and not (headings or len(remark) == width) and "." not in "".join(contents.values()):
        raise ValueError(f"{path}: line {first}: the comma in '{contents[first]:.40}' is ambiguous; use decimal points")
    return Table(path, headings, remark, list(rows.values()), list(rows))


def _delimiter_of(lines: list[str]) -> str | None:
    """None for spaces. A delimiter parts the headings too, which a decimal comma does not."""
    bare = [re.sub('"[^"]*"', "x", line).strip(" ") for line in lines]
    first = next((i for i, line in enumerate(bare) if _is_data(re.split(r"[\s;,]+", line))), 0)
    tried = bare[max(first - 1, 0) : first + 1] + bare[first + 1 : first + 2] * (first == 0)
    for delimiter in ";", "\t", ",":
        is_decimal_mark = delimiter == "," and any(re.search(r"\d,\d+\s+[-\d]", line) for line in tried)
        if all(delimiter in line for line in tried) and not is_decimal_mark:
            return delimiter if delimiter != "\t" or first > 0 else None
    return None


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [quoted or word for quoted, word in _WORD.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _is_data(row: list[str]) -> bool:
    """Beside its numbers, a row may have a name or a path."""
    filled = list(filter(None, row))
    return bool(filled) and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) >= len(filled)


def _stated_headings(path: str, lines: list[str], width: int) -> list[str]:
    """Those of a COLVAR or an xvg file."""
    fields = {tuple(line.split()[2:]) for line in lines if line.split()[:2] == ["#!", "FIELDS"]}
    if len(fields) > 1:
        raise ValueError(f"{path}: its FIELDS change from one part to another; give the parts the same columns")
    if fields:
        return list(fields.pop())
    labels = {found[1] or found[2] or found[3]: found[4] for line in lines if (found := _XVG_LABEL.match(line))}
    if not labels:
        return []
    alone = labels.get("yaxis", "") if width == 2 else ""
    return [labels.get("xaxis", ""), *(labels.get(str(index), alone) for index in range(width - 1))]
