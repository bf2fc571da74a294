"""LAMMPS's data files and dumps, through MDAnalysis, which must be told their columns."""

import itertools
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from openmmpotmap._files import open_text
from openmmpotmap._libraries import attempt, mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.readers.format import Format
from openmmpotmap.readers.frames import Frame, FrameList
from openmmpotmap.readers.libraries import as_stream
from openmmpotmap.readers.structure import Conditions, Structure, from_parser, slab_doubt
from openmmpotmap.readers.text import Span, TextFrames
from openmmpotmap.units import from_angstroms

_COLUMNS = {
    "id resid type charge x y z": ("full",),
    "id type charge x y z": ("charge", "dipole"),
    "id resid type x y z": ("molecular", "bond", "angle"),
    "id type x y z": ("atomic",),
}
_STYLES = {style: columns for columns, styles in _COLUMNS.items() for style in styles}
_OTHER_STYLES = re.compile(
    "amoeba|body|bpm|[emt]?dpd|electron|ellipsoid|hybrid|line|oxdna|peri|sph(ere)?|spin|template|tri"
)
_SECTION = re.compile(r"^[ \t]*([A-Z][A-Za-z0-9 ]*?)[ \t]*(?:#[ \t]*(\S*).*)?$", re.MULTILINE)
_DAMAGED_TILT = re.compile(
    r"^([^\S\n]*[-+.\deE]+[^\S\n]+){3}(?!xy[ \t]+xz[ \t]+yz|[abc]vec|abc origin)\S.*", re.MULTILINE
)
_POSITIONS = (("x", "y", "z"), ("xu", "yu", "zu"), ("xs", "ys", "zs"), ("xsu", "ysu", "zsu"))
_DIPOLES = ("mux", "muy", "muz", "mu")
_TIME_UNITS = {"real": 0.001, "metal": 1.0}  # ps
_HAS_DIPOLES = "its point dipoles cannot be summed; replace each by two close charges"


def _check_units(path: str, units: str) -> None:
    if units not in _TIME_UNITS:
        raise ValueError(f"{path}: LAMMPS's '{units}' units are not Å and e; convert it to 'real' or 'metal' units")


def _rows_of(section: str) -> list[list[str]]:
    return [row for line in section.splitlines() if (row := line.partition("#")[0].split())]


def _has_dipoles(style: str | None, rows: list[list[str]]) -> bool:
    """In a file that names no style, three whole numbers after the position are image flags."""
    words = [word for row in rows for word in row[6:9]]
    is_dipole = (style or "").startswith("dipole") or not all(re.fullmatch(r"[-+]?\d+", word) for word in words)
    return is_dipole and not all(re.fullmatch(r"[-+]?[0.]+([eE].*)?", word) for word in words)


class DataFile:
    """Only the header, atoms and bonds go to the parser, which stumbles over sections that it does not know."""

    def __init__(self, path: str) -> None:
        self._path = path
        with open_text(path) as file:
            title, (header, *parts) = file.readline(), _SECTION.split(file.read())
        if units := re.search(r"units = (\w+)", title):
            _check_units(path, units[1])
        sections = {name: (note, body) for name, note, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)}
        rows = _rows_of(sections.get("Atoms", ("", ""))[1])
        declared = re.search(r"^\s*(\d+)\s+atoms\b", header, re.MULTILINE)
        if not (rows and declared):
            raise ValueError(f"{path}: not a LAMMPS data file with an Atoms section")
        if len(rows) != int(declared[1]):
            raise ValueError(f"{path}: declares {declared[1]} atoms, but lists {len(rows)}")
        if damaged := _DAMAGED_TILT.search(header):  # The library would pass over it, and take the box for rectangular.
            raise ValueError(f"{path}: the header's line '{damaged[0].strip():.60}' must end in 'xy xz yz'")
        self._header = header
        self._columns = self._find_columns(sections["Atoms"][0], rows)
        if self._columns == _STYLES["dipole"] and _has_dipoles(sections["Atoms"][0], rows):
            raise ValueError(f"{path}: {_HAS_DIPOLES}")
        self._masses = _rows_of(sections.get("Masses", ("", ""))[1])
        pair_style = next(
            (sections[name][0] or "" for name in ("Pair Coeffs", "PairIJ Coeffs") if name in sections), ""
        )
        if pair_style.startswith("hybrid"):  # Each row names its own.
            pair_style = " ".join(sections[name][1] for name in ("Pair Coeffs", "PairIJ Coeffs") if name in sections)
        self.conditions = Conditions(pair_style=pair_style, time_unit=_TIME_UNITS[units[1]] if units else None)
        self._text = header + "".join(
            f"\n{name}\n{sections[name][1]}" for name in ("Atoms", "Bonds") if name in sections
        )
        self._count = len(rows)

    def _find_columns(self, style: str | None, rows: list[list[str]]) -> str:
        style = (style or "").partition("/")[0]
        if style in _STYLES:
            return _STYLES[style]
        if style == "dielectric":
            raise ValueError(
                f"{self._path}: in the atom style dielectric, the local permittivity scales each charge and the run "
                "induces others, so the file does not hold the sources"
            )
        style = style if _OTHER_STYLES.fullmatch(style) else ""  # Any other word is a mere comment.
        width = len(rows[0])
        if not style and width in (6, 9):  # The third column is a type, counted from 1, or a charge.
            style = "molecular" if all(row[2].isdecimal() and row[2] != "0" for row in rows) else "charge"
        style = style or {7: "full", 10: "full", 5: "atomic", 8: "atomic"}.get(width, "")
        if style not in _STYLES:
            raise ValueError(
                f"{self._path}: the atom style {style or f'of {width} columns'} is none of {', '.join(_STYLES)}; "
                "use a dump with the columns id q x y z instead"
            )
        return _STYLES[style]

    def parse(self) -> Any:
        """MDAnalysis's topology."""
        library = mdanalysis()
        topology = library.topology.LAMMPSParser.DATAParser(self._stream()).parse(atom_style=self._columns)
        masses = {row[0]: float(row[1]) for row in self._masses}
        if masses.keys() >= set(topology.types.values):  # They tell the elements.
            topology.add_TopologyAttr(library.core.topologyattrs.Masses([masses[key] for key in topology.types.values]))
        return topology

    def frames(self) -> FrameList:
        def read() -> Frame:
            reader = mdanalysis().coordinates.LAMMPS.DATAReader
            step = reader(self._stream(), n_atoms=self._count, atom_style=self._columns).ts
            return Frame.in_cell(from_angstroms(step.positions), from_angstroms(step.triclinic_dimensions))

        if "avec" in self._header:
            raise ValueError(f"{self._path}: a general triclinic box cannot be read; have LAMMPS write its usual kind")
        return FrameList(self._path, [attempt(self._path, "read coordinates", read, "write it again with write_data")])

    def _stream(self) -> Any:
        return as_stream(self._text, "atoms.data")


class DumpFrames(TextFrames):
    """Positions stay in the file's coordinates, where MDAnalysis moves them, and a column q gives the charges."""

    def __init__(self, path: str) -> None:
        self._flags: list[bytes] = []
        self._units = "real"
        super().__init__(path)
        _check_units(path, self._units)
        if b"abc" in self._flags:
            raise ValueError(f"{path}: a general triclinic box cannot be read; have LAMMPS write its usual kind")
        sides = [flag for flag in self._flags if flag not in (b"xy", b"xz", b"yz")]
        self.is_open = bool(sides) and b"pp" not in sides
        if not self.is_open and set(sides) - {b"pp"}:
            self.box_doubt = slab_doubt(f"boundary {b' '.join(sides).decode('ascii', 'replace')}")

    def _find(self, file: IO[bytes]) -> Iterator[Span]:
        start = 0
        for line in file:
            lines = [line]
            if line.startswith((b"ITEM: UNITS", b"ITEM: TIME")) and not line.startswith(b"ITEM: TIMESTEP"):
                lines.append(file.readline())
                self._units = lines[1].decode().strip() if b"UNITS" in line else self._units
            elif line.strip():
                lines += itertools.islice(file, 8)
                if len(lines) < 9:
                    yield Span(start, start, 0)
                    return
                if not (line.startswith(b"ITEM: TIMESTEP") and lines[8].startswith(b"ITEM: ATOMS")):
                    raise ValueError("it is not laid out as LAMMPS's 'dump atom' or 'dump custom' is")
                self._flags, count = lines[4].split()[3:], int(lines[3])
                lines += itertools.islice(file, count)
                is_whole = len(lines) == 9 + count and len(lines[-1].split()) == len(lines[8].split()) - 2
                yield Span(start, start + sum(map(len, lines)), count if is_whole else 0, float(lines[1]))
            start += sum(map(len, lines))

    def times(self) -> None:
        return None

    def clock(self) -> Array | None:
        return super().times()

    def parse(self) -> Any:
        """MDAnalysis's topology of the first frame."""
        parser = mdanalysis().topology.LAMMPSParser.LammpsDumpParser
        return parser(as_stream(next(self._texts(range(1))), "frame.lammpsdump")).parse()

    def _convert(self, text: str, span: Span) -> Frame:
        head = [line.split() for line in text.split("\n", 9)[:9]]
        columns = head[8][2:]
        names = next((names for names in _POSITIONS if set(names) <= set(columns)), None)
        if names is None or "id" not in columns:
            raise ValueError("the dump needs the columns id, x, y and z")
        wanted = [*names, *(name for name in ("q", *_DIPOLES) if name in columns)]
        reader_class = mdanalysis().coordinates.LAMMPS.DumpReader
        with reader_class(as_stream(text, "frame.lammpsdump"), additional_columns=wanted) as reader:
            values = reader.ts.data
        if any(values[name].any() for name in _DIPOLES if name in columns):
            raise ValueError(_HAS_DIPOLES)
        # A tilted box is given by the bounds that enclose it.
        (x, y, z), (xy, xz, yz) = np.array([row[:2] for row in head[5:8]], dtype=float), (0.0, 0.0, 0.0)
        if len(head[5]) > 2:
            xy, xz, yz = (float(row[2]) for row in head[5:8])
        x -= min(0, xy, xz, xy + xz), max(0, xy, xz, xy + xz)
        y -= min(0, yz), max(0, yz)
        box = np.array([[x[1] - x[0], 0, 0], [xy, y[1] - y[0], 0], [xz, yz, z[1] - z[0]]])
        positions = np.column_stack([values[name] for name in names])
        if names[0].startswith("xs"):
            positions = positions @ box + [x[0], y[0], z[0]]
        frame = Frame.in_cell(from_angstroms(positions), from_angstroms(box))
        return frame._replace(charges=values.get("q"))


def _read_data(path: str) -> Structure:
    data = DataFile(path)
    structure = from_parser(path, data.parse, data.frames)
    structure.conditions = data.conditions
    return structure


def _read_dump(path: str) -> Structure:
    dump = DumpFrames(path)
    structure = from_parser(path, dump.parse, lambda: dump)
    structure.conditions = Conditions(is_open=dump.is_open, box_doubt=dump.box_doubt, pair_style="")
    return structure


FORMATS = (
    Format("data lmp lammps", _read_data, lambda path, _: DataFile(path).frames(), signature=rb"(?s)LAMMPS.* atoms"),
    Format(
        "dump lammpsdump lammpstrj", _read_dump, lambda path, _: DumpFrames(path), signature=b"ITEM: ", has_names=False
    ),
)
