"""Seeded property tests of read_pqr, on files written in randomly chosen dialects."""

import numpy as np
import pytest
from openmmpotmap import read_pqr

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies

pytestmark = pytest.mark.filterwarnings("ignore:.*net charge")
seeded = hypothesis.settings(derandomize=True, database=None, deadline=None, max_examples=150)

# In thousandths, so that every format below holds them exactly.
coordinates = st.one_of(st.integers(-999_999, 9_999_999), st.integers(-20, 20).map(lambda n: n * 1000))
atoms = st.fixed_dictionaries(
    {
        "record": st.sampled_from(["ATOM", "HETATM"]),
        "serial": st.sampled_from(["1", "99999", "A000Z", "*****", "186a0"]),
        "name": st.sampled_from(["N", "1HB", "H5''", "O5*", "HD21", "E1"]),
        "residue": st.sampled_from(["A", "ALA", "TIP3", "DC5", "1PE", "001"]),
        "chain": st.sampled_from(["", "A", "e", "1"]),
        "number": st.integers(-99, 9999),
        "insertion": st.sampled_from(["", "A", "E"]),
        "values": st.tuples(coordinates, coordinates, coordinates, st.integers(-2000, 2000), st.integers(0, 9999)),
        "element": st.sampled_from(["", " H", " Na", "  PROA  C"]),
    }
)


def in_columns(atom, tail):
    x, y, z, charge, radius = (value / 1000 for value in atom["values"])
    labels = "{record:6}{serial:>5} {name:4} {residue:4}{chain:1}{number:4}{insertion:1}   ".format(**atom)
    return f"{labels}{x:8.3f}{y:8.3f}{z:8.3f}{tail.format(charge, radius)}{atom['element']}"


def in_words(atom, separator, style):
    labels = "{record} {serial} {name} {residue} {chain} {number}{insertion}".format(**atom).split()
    return separator.join([*labels, *(format(value / 1000, style) for value in atom["values"])]) + atom["element"]


@st.composite
def files(draw):
    """The text of a file, and x, y, z and charge of its atoms."""
    chosen = draw(st.lists(atoms, min_size=1, max_size=4))
    if draw(st.booleans()):
        tail = draw(st.sampled_from(["{:8.4f}{:7.4f}", " {:.3f} {:.3f}", "{:12.8f}{:8.3f}"]))
        lines = [in_columns(atom, tail) for atom in chosen]
    else:
        separator = draw(st.sampled_from([" ", "\t", "   "]))
        style = draw(st.sampled_from([".3f", "8.3f", "10.5f", "+.4f", ".7e", ".7E", ".8g"]))
        lines = [in_words(atom, separator, style) for atom in chosen]
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = newline.join(lines) + draw(st.sampled_from(["", newline, f"{newline}TER{newline}END"]))
    text = text.replace(".", draw(st.sampled_from(".,")))
    return draw(st.sampled_from([text, text.lower()])), np.array([atom["values"][:4] for atom in chosen]) / 1000


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("properties") / "atoms.pqr"

    def read(text):
        path.write_bytes(text.encode())
        pqr = read_pqr(path)
        return np.column_stack([pqr.positions[0] * 10, pqr.charges])

    return read


@seeded
@hypothesis.given(files())
def test_every_dialect_is_read_exactly(read, file):
    text, expected = file
    np.testing.assert_allclose(read(text), expected, rtol=1e-14)


@seeded
@hypothesis.given(files(), st.integers(1, 60))
def test_a_cut_file_is_refused_or_gives_only_true_atoms(read, file, cut):
    text, expected = file
    try:
        found = read(text[:-cut])
    except ValueError as error:
        assert "line " in str(error) or "no atoms" in str(error)
    else:
        np.testing.assert_allclose(found, expected[: len(found)], rtol=1e-14)
