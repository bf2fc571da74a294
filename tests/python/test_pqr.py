"""read_pqr: every dialect gives the right numbers, and anything doubtful is refused."""

import csv
import gzip
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from openmmpotmap import read_pqr
from openmmpotmap._cell import reduced_box
from openmmpotmap.readers.pqr import ModelReader

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data" / "pqr"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is absent")

FIRST = "ATOM      1  NA  NA  A   1      11.125  -2.250   0.375  0.7500 1.8680\n"
SECOND = "ATOM      2  CL  CL  A   2     -14.500   5.625  26.750 -0.7500 2.4700\n"
PAIR = FIRST + SECOND
PAIR_ATOMS = [[11.125, -2.25, 0.375, 0.75], [-14.5, 5.625, 26.75, -0.75]]
CRYST1 = "CRYST1   20.000   30.000   40.000  90.00  90.00  90.00 P 1           1\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "atoms.pqr"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pqr(path)

    return read


def assert_atoms(pqr, frames):
    frames = np.array(frames, dtype=float)
    np.testing.assert_allclose(pqr.positions * 10, frames[:, :, :3], rtol=1e-14)
    np.testing.assert_array_equal(pqr.charges, frames[0, :, 3])


def cell_of(box):
    lengths = np.linalg.norm(box, axis=1)
    cosines = [box[i] @ box[j] / (lengths[i] * lengths[j]) for i, j in ((1, 2), (0, 2), (0, 1))]
    return [*lengths * 10, *np.degrees(np.arccos(cosines))]


@needs_shared
@pytest.mark.filterwarnings("ignore:.*net charge")
@pytest.mark.parametrize("path", sorted(SHARED.glob("cases/*.pqr")), ids=lambda path: path.stem)
def test_shared_cases(path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    if "error" in expected:
        with pytest.raises(ValueError, match=f"(?i){path.name}: .*{expected['error']}"):
            read_pqr(path)
        return
    pqr = read_pqr(path)
    assert_atoms(pqr, expected.get("frames") or [expected["atoms"]])
    assert pqr.box is None if "box" not in expected else cell_of(pqr.box) == pytest.approx(expected["box"])


@needs_shared
def test_files_of_real_programs():
    rows = list(csv.DictReader((SHARED / "real" / "SOURCES.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    assert len(rows) == len(list(SHARED.glob("real/*.pqr")))
    for row in rows:
        with warnings.catch_warnings(record=True, action="always") as caught:
            pqr = read_pqr(SHARED / "real" / row["file"])
        assert pqr.positions.shape == (1, int(row["atoms"]), 3)
        sums = [pqr.charges.sum(), *pqr.positions[0].sum(axis=0) * 10]
        assert sums == pytest.approx([float(row[key]) for key in ("net_charge", "sum_x", "sum_y", "sum_z")], abs=1e-6)
        assert len(caught) == row["file"].startswith("gromacs"), row["file"]


SAVED_OTHERWISE = {
    "crlf": PAIR.replace("\n", "\r\n"),
    "cr": PAIR.replace("\n", "\r"),
    "no final newline": PAIR.rstrip(),
    "byte-order marks": f"\ufeff{FIRST}\ufeff{SECOND}",
    "utf-16 le": ("\ufeffREMARK Å\r\n" + PAIR).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + PAIR.replace("-", "−")).encode("utf-16-be"),
    "latin-1 remark": ("REMARK in Å\n" + PAIR).encode("latin-1"),
    "typographic": PAIR.replace("-", "−").replace(" ", "\xa0"),
    "gzip": gzip.compress(PAIR.encode()),
    "two gzip members": gzip.compress(FIRST.encode()) + gzip.compress(SECOND.encode()),
    "lower case": PAIR.lower(),
    "indented": f"  {FIRST}\n \t\n\t{SECOND}",
    "titles": "Atomic charges, run 3\nModel of a salt\nAtom serial name x y z q r\nbox 1.5 2.5 3.5\n" + PAIR,
    "comments": f"# {FIRST}" + PAIR.replace("\n", "  # pH 7.0\n"),
    "segment and element": PAIR.replace("\n", "  ION1 Na\n"),
    "end of file mark": PAIR + "END\n\x1a",
    "crlf across chunks": "REMARK" + " " * (65536 - 7) + "\r\n" + PAIR,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAVED_OTHERWISE)
def test_how_a_file_was_saved_makes_no_difference(read, name):
    pqr = read(SAVED_OTHERWISE[name])
    assert_atoms(pqr, [PAIR_ATOMS])
    assert pqr.radii == pytest.approx([0.1868, 0.247])
    assert pqr.box is None


@pytest.mark.parametrize(
    ("line", "atom", "labels"),
    [
        ("ATOM 1 NA NA 7 1 2 -3 1 2", [1, 2, -3, 1], "NA|NA||7|"),
        ("ATOM 1 NA NA 3 7 1 2 -3 +1 2", [1, 2, -3, 1], "NA|NA|3|7|"),
        ("ATOM 1 NA NA AB -7 .5 -.25 3. 1e0 2", [0.5, -0.25, 3, 1], "NA|NA|AB|-7|"),
        ("ATOM 1 NA NA B 7 C 1.0 2.0 3.0 1.0 2.0", [1, 2, 3, 1], "NA|NA|B|7|C"),
        ("ATOM 1 NA NA B1007C 1.0 2.0 3.0 1.0 2.0", [1, 2, 3, 1], "NA|NA|B|1007|C"),
        ("ATOM 1 NA NA 7-100.50-200.25 3.00 1.0 2.0", [-100.5, -200.25, 3, 1], "NA|NA||7|"),
        ("ATOM 1 NA NA 7 0.12345678901234567890 2 3 1 2", [0.12345678901234568, 2, 3, 1], "NA|NA||7|"),
        ("ATOM  ***** HD21AASN B****       1.000   2.000   3.000  1.0000 2.0000", [1, 2, 3, 1], "HD21|ASN|B|****|"),
        ("HETATMA0000  OH2 TIP3W12345      1.000   2.000   3.000  1.0000 2.0000", [1, 2, 3, 1], "OH2|TIP3|W|12345|"),
        ("ATOM      1  N    MET A   1       1.000    2.000   3.000  1.000 2.000", [1, 2, 3, 1], "N|MET|A|1|"),
        ("ATOM      1  NA  NA      7       1.000   2.000   3.000 -1.000012.5000", [1, 2, 3, -1], "NA|NA||7|"),
        ("ATOM      1  NA  NA      7    -1000.0001002.000   3.000  1.000 2.000", [-1000, 1002, 3, 1], "NA|NA||7|"),
        (
            "ATOM      1  NA  NA      7      12.3456112.3456113.3456 1.0 2.0",
            [12.3456, 112.3456, 113.3456, 1],
            "NA|NA||7|",
        ),
        ("ATOM 1 NA NA 7           1.000   2.000   3.000   1.000   2.000", [1, 2, 3, 1], "NA|NA||7|"),
        ("ATOM 1 NA NA 7   1.000           2.000   3.000   1.000   2.000", [1, 2, 3, 1], "NA|NA||7|"),
        ("ATOM      1  NA  NA      7       1.000   2.000   3.000  1.00  3.00", [1, 2, 3, 1], "NA|NA||7|"),
    ],
)
def test_unusual_records(read, tmp_path, line, atom, labels):
    assert_atoms(read(line + "\n"), [[atom]])
    reader = ModelReader(tmp_path / "atoms.pqr")
    list(reader)
    (name,), (residue,) = reader.atoms().names, reader.atoms().residues
    assert "|".join([name, residue.name, residue.chain, residue.number, residue.insertion_code]) == labels


PDB_ATOM = "ATOM      1  {:3} GLY A   1       1.000   2.000   3.000  1.00{:6.2f}\n"
REFUSED = {
    "no radius": (FIRST[:62] + "\n", "line 1: .*radius is missing"),
    "no radius, free": ("ATOM 1 OH2 TIP3 5 1.5 2.5 3.5 0.4\n", "line 1: .*missing"),
    "no radius, numeric chain": ("ATOM 1 O HOH 1 5 1.5 2.5 3.5 -0.8\n", "line 1: the radius is negative"),
    "cut, numeric chain": ("ATOM 1 H HOH 1 5 1.5 2.5 3.5 0.4 1.0\nATOM 2 H HOH 1 5 1.5 2.5 3.5 0.4", "line 2"),
    "sixth number": (FIRST.rstrip() + " 0.2\n", "line 1: .*ambiguous"),
    "sixth number, free": ("ATOM 1 C LIG 1 1.5 2.5 3.5 0.4 1.7 0.2\n", "line 1: .*ambiguous"),
    "unequal decimals touch": ("ATOM 1 C LIG 1 1.5 2.5 3.1251.5 1.7\n", "line 1: .*ambiguous"),
    "thousands separator": ("ATOM 1 C LIG 1 1,012.500 2.500 3.500 0.4 1.7\n", "line 1: found '1,012.500'"),
    "infinity": (FIRST + SECOND.replace("-0.7500", "    inf"), "line 2: found 'inf'"),
    "overflow": ("ATOM 1 C LIG 1 1e999 2.5 3.5 0.4 1.7\n", "line 1: found '1e999'"),
    "huge": ("ATOM 1 C LIG 1 1.5 2.5 3.5 4e200 1.7\n", "line 1: .*limit"),
    "not text in a number": (b"ATOM 1 C LIG 1 1.\xff 2.5 3.5 0.4 1.7\n", "line 1: found '1.\ufffd'"),
    "joined lines": (" ".join(PAIR.split()) + "\n", "line 1: too many fields"),
    "joined to END": (FIRST + "END" + SECOND, "line 2: looks like an atom"),
    "misspelt": (FIRST + SECOND.replace("ATOM", "ATMO"), "line 2: looks like an atom"),
    "cut in the record name": (PAIR + "HETA", "line 3: .*truncated"),
    "cut between atoms": ("MODEL 1\n" + PAIR, "truncated: model 1"),
    "cut gzip": (gzip.compress(PAIR.encode())[:-9], "gzip data is truncated"),
    "corrupt gzip": (gzip.compress(PAIR.encode())[:-8] + bytes(8), "gzip data is corrupted"),
    "zeroed tail": (FIRST.encode() + bytes(70), "line 2: .*binary or damaged"),
    "long line": (FIRST + "x" * 70_000, "line 2: .*limit of 65536"),
    "empty": ("REMARK\n", "no atoms"),
    "short CRYST1": ("CRYST1 20 20 20\n" + PAIR, "line 1: CRYST1"),
    "flat CRYST1": (CRYST1.replace("40.000", " 0.000") + PAIR, "line 1: .*CRYST1"),
    "two molecules": (PAIR + "END\n" + FIRST, "model 2 has 1 atoms.*remove the END"),
    "charges change": (f"MODEL 1\n{PAIR}ENDMDL\nMODEL 2\n{SECOND}{FIRST}ENDMDL\n", "line 6: model 2 .*another charge"),
    "B-factors": (PDB_ATOM.format("N", 18.5) * 2, "PDB"),
    "B-factors of zero": (PDB_ATOM.format("N", 0) * 2, "PDB"),
    "small B-factors": ("".join(PDB_ATOM.format(name, 0.9) for name in ("N", "CA", "C", "O")), "PDB"),
    "touching B-factor": (PDB_ATOM.format("N", 118.5), "PDB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=rf"atoms\.pqr: .*{cause}"):
        read(content)


def test_unreadable_paths_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.pqr: No such file"):
        read_pqr(tmp_path / "absent.pqr")
    with pytest.raises(ValueError, match="Is a directory"):
        read_pqr(tmp_path)


@pytest.mark.parametrize("end", ["ENDMDL\n", ""])
def test_each_model_has_its_own_box(read, tmp_path, end):
    moved = PAIR.replace("11.125", "12.125")
    pqr = read(f"{CRYST1}MODEL 1\n{PAIR}{end}{CRYST1.replace('20.0', '21.0')}MODEL 2\n{moved}{end}END\n")
    assert pqr.positions[:, 0, 0] == pytest.approx([1.1125, 1.2125])
    np.testing.assert_array_equal(pqr.box, np.diag([2.0, 3.0, 4.0]))
    assert [box[0, 0] for _, box in ModelReader(tmp_path / "atoms.pqr")] == [2.0, 2.1]


def test_parts_between_end_records_are_frames_with_a_warning(read):
    with pytest.warns(UserWarning, match="read as frames"):
        assert_atoms(read(f"{PAIR}END\n" * 2), [PAIR_ATOMS] * 2)


@pytest.mark.parametrize(("chain", "shift", "cause"), [("B", 0, "other names, residues or chains"), ("A", 4, "side")])
def test_the_chains_of_a_dimer_are_no_frames(read, chain, shift, cause):
    def part(chain, y):
        return "".join(f"ATOM {i} C GLY {chain} {i} {i}.000 {y}.000 0.000 0.000 1.7\n" for i in range(100)) + "END\n"

    with pytest.raises(ValueError, match=f"{cause}.*remove the END"):
        read(part("A", 0) + part(chain, shift))


def test_rounded_charges_give_a_warning(read):
    with pytest.warns(UserWarning, match=r"net charge is \+0\.75 e, far from a whole number"):
        read(FIRST)
    water = "".join(f"ATOM 1 X SOL 1 1.0 2.0 3.0 {charge} 1.50\n" for charge in (-0.83, 0.42, 0.42))
    with pytest.warns(UserWarning, match=r"net charge is \+1\.00 e; the charges look rounded"):
        read(water * 100)


@pytest.mark.parametrize("cell", [(40, 40, 40, 60, 60, 90), (40, 40, 40, 59.99999, 60, 90), (30, 70, 50, 50, 140, 100)])
def test_boxes_are_reduced_and_keep_their_lattice(cell):
    box = reduced_box(cell)
    assert not np.triu(box, 1).any()
    assert all(2 * abs(box[row, axis]) <= box[axis, axis] for row, axis in ((1, 0), (2, 0), (2, 1)))
    cosines = np.cos(np.radians(cell[3:]))
    metric = np.outer(cell[:3], cell[:3]) * np.append(cosines, 1)[[[3, 2, 1], [2, 3, 0], [1, 0, 3]]] / 100
    combinations = np.linalg.cholesky(metric) @ np.linalg.inv(box)
    np.testing.assert_allclose(combinations, combinations.round(), atol=1e-5)
    assert np.linalg.det(combinations) == pytest.approx(1)
    assert np.allclose(combinations, np.eye(3), atol=1e-5) == (cell[0] == 40)
