"""Writers of tiny files in the formats of Amber, CHARMM, GROMACS and LAMMPS. Lengths are in nm."""

import itertools
import struct
from pathlib import Path

import numpy as np
from command_support import CHARGES, NAMES, ONE_4PI_EPS0, RESIDUES

OCTAHEDRON = 1.6 * np.array([[1, 0, 0], [-1 / 3, 8**0.5 / 3, 0], [-1 / 3, -(2**0.5) / 3, 6**0.5 / 3]])
TILTED = np.array([[1.5, 0, 0], [0.4, 1.7, 0], [-0.3, 0.5, 1.9]])
TURN = np.array([[0.6, 0.8, 0], [-0.48, 0.36, 0.8], [0.64, -0.48, 0.6]])


def error_of(result, frames, boxes=None, charges=CHARGES, cutoff=0.6):
    """The relative error of a short-range map of point charges, on a grid fixed in space, in any cell."""
    points = result.origin + result.spacing * np.moveaxis(np.indices(result.values.shape), 0, -1)
    charges = np.broadcast_to(charges, np.shape(frames)[:2])
    expected = np.zeros(result.values.shape)
    for index, positions in enumerate(frames):
        offsets, images = points[..., np.newaxis, :] - positions, [np.zeros(3)]
        if boxes is not None:
            box = np.broadcast_to(boxes, (len(frames), 3, 3))[index]
            offsets -= np.round(offsets @ np.linalg.inv(box)) @ box
            images = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ box
        for image in images:
            r = np.linalg.norm(offsets + image, axis=-1)
            r[r < 5e-5] = cutoff
            expected += (charges[index] / r * np.maximum(1 - r**2 / cutoff**2, 0) ** 2).sum(axis=-1)
    assert result.num_samples == len(frames)
    expected *= ONE_4PI_EPS0 / len(frames)
    return np.linalg.norm(result.values - expected) / np.linalg.norm(expected)


def rows(values, field, per_line):
    values = list(np.ravel(values))
    lines = [values[i : i + per_line] for i in range(0, len(values) or 1, per_line)]
    return "".join("".join(map(field.format, line)) + "\n" for line in lines)


def _pointers(has_box):
    pointers = [6, 1, 1, 1] + [0] * 26
    pointers[11], pointers[12], pointers[15], pointers[18], pointers[27] = 4, 1, 1, 1, has_box
    return pointers


def prmtop(angle=None, title="TITLE", scale=18.2223):
    integers, reals, words = ("10I8", "{:8d}", 10), ("5E16.8", "{:16.8E}", 5), ("20a4", "{:<4s}", 20)
    tables = {
        title: (words, ["salt"]),
        "POINTERS": (integers, _pointers(0 if angle is None else 1 if angle == 90 else 2)),
        "ATOM_NAME": (words, NAMES),
        "CHARGE": (reals, CHARGES * scale),
        "ATOMIC_NUMBER": (integers, [8, 1, 1, 11, 17, 17]),
        "MASS": (reals, [16.0, 1, 1, 23, 35.5, 35.5]),
        "RESIDUE_LABEL": (words, ["SOL", "NA", "CL", "CL"]),
        "RESIDUE_POINTER": (integers, [1, 4, 5, 6]),
        "BONDS_INC_HYDROGEN": (integers, [0, 3, 1, 0, 6, 1]),
        "BONDS_WITHOUT_HYDROGEN": (integers, []),
        "AMBER_ATOM_TYPE": (words, ["OW", "HW", "HW", "Na+", "Cl-", "Cl-"]),
    }
    if angle is not None:
        tables["BOX_DIMENSIONS"] = (reals, [angle, 16.0, 16.0, 16.0])
    parts = (f"%FLAG {flag}\n%FORMAT({form[0]})\n{rows(values, *form[1:])}" for flag, (form, values) in tables.items())
    return "%VERSION  VERSION_STAMP = V0001.000\n" + "".join(parts)


def old_prmtop():
    integers, reals, words = (
        lambda values, form=form: rows(values, *form) for form in (("{:6d}", 12), ("{:16.8E}", 5), ("{:<4s}", 20))
    )
    pointers = [6, 1] + [0] * 8 + [6, 4] + [0] * 6 + [1] + [0] * 9 + [3, 0]
    text = "salt\n" + integers(pointers) + words(NAMES) + reals(CHARGES * 18.2223) + reals([12.0] * 6)
    text += integers([1] * 6) * 2 + integers([1]) + words(["SOL", "NA", "CL", "CL"]) + integers([1, 4, 5, 6])
    text += "\n" * 7 + reals([0.0]) * 3 + "\n" * 6 + integers([0] * 6) + "\n" * 3
    return text + words(["X"] * 6) + words(["M"] * 6) + integers([0] * 6) * 2


def mdcrd(frames, cell=(), remark=""):
    """`cell` is the numbers of the box line, in Å and degrees."""
    box = rows(cell, "{:8.3f}", 10) if len(cell) else ""
    return "salt\n" + "".join(remark + rows(frame * 10, "{:8.3f}", 10) + box for frame in frames)


def gro(frames, box):
    numbers = box[[0, 1, 2, 0, 0, 1, 1, 2, 2], [0, 1, 2, 1, 2, 0, 2, 0, 1]]
    text = ""
    for index, frame in enumerate(frames):
        text += f"salt t= {2 * index}.00000 step= {index}\n6\n"
        for serial, (name, (residue, number), position) in enumerate(zip(NAMES, RESIDUES, frame, strict=True), 1):
            text += f"{number:5d}{residue:<5s}{name:>5s}{serial:5d}" + rows(position, "{:8.3f}", 3)
        text += rows(numbers, "{:10.5f}", 9)
    return text


def pdb_atoms(frame, names=NAMES, residues=RESIDUES, segment="SALT", chain=" "):
    return "".join(
        f"ATOM  {serial:5d} {name:<4s} {residue:<4s}{chain}{number:4d}    "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00      {segment}\n"
        for serial, (name, (residue, number), (x, y, z)) in enumerate(zip(names, residues, frame * 10, strict=True), 1)
    )


def mol2(frames, heading, cell=""):
    text = ""
    for frame in frames:
        text += f"# salt\n@<TRIPOS>MOLECULE\nsalt\n6 0 4 0 0\nSMALL\n{heading}\n\n@<TRIPOS>ATOM\n"
        for i, (x, y, z) in enumerate(frame * 10):
            text += f"{i + 1} {NAMES[i]} {x:.4f} {y:.4f} {z:.4f} Du {RESIDUES[i][1]} {RESIDUES[i][0]} {CHARGES[i]}\n"
        text += f"@<TRIPOS>CRYSIN\n{cell}\n" * bool(cell) or "  \n"
    return text


GROMACS_TOP = """; salt
#include "types.itp"
[ moleculetype ]
SOL 1
[ atoms ]
1 X 1 SOL OW 1 -0.75
2 X 1 SOL HW1 1 0.375
3 X 1 SOL HW2 1 0.375
[ settles ]
1 1 0.1 0.16
[ moleculetype ]
NA 1
[ atoms ]
1 X 1 NA NA 1 2
[ moleculetype ]
CL 1
[ atoms ]
1 X 1 CL CL 1 -1
[ system ]
salt
[ molecules ]
SOL 1
NA 1
CL 2
"""


def lammps_data(frame, box, low, style="full", note=None, title="salt"):
    (x, _, _), (xy, y, _), (xz, yz, z) = box * 10
    text = f"{title}\n\n6 atoms\n1 atom types\n\n"
    text += "".join(f"{a * 10} {a * 10 + side} {k}lo {k}hi\n" for a, side, k in zip(low, (x, y, z), "xyz", strict=True))
    text += f"{xy} {xz} {yz} xy xz yz\n\nAtom Type Labels\n\n1 X\n\nMasses\n\n1 12.0\n\n"
    text += f"Atoms{f' # {style}' if note is None else note}\n\n"
    for i in range(5, -1, -1):
        columns = {"full": [RESIDUES[i][1], 1, CHARGES[i]], "charge": [1, CHARGES[i]], "molecular": [1, 1]}[style]
        text += " ".join(map(str, [i + 1, *columns, *frame[i] * 10])) + "\n"
    return text


def lammps_dump(frames, box, low, charges=None, scaled=False, sides="pp pp pp", first_step=0):
    (x, _, _), (xy, y, _), (xz, yz, z) = box * 10
    a, b, c = np.multiply(low, 10)
    tilts = (0, xy, xz, xy + xz)
    bounds = (
        f"{a + min(tilts)} {a + x + max(tilts)} {xy}\n{b + min(0, yz)} {b + y + max(0, yz)} {xz}\n{c} {c + z} {yz}\n"
    )
    text = "ITEM: UNITS\nreal\n"
    for index, frame in enumerate(frames):
        text += f"ITEM: TIME\n{index}.0\nITEM: TIMESTEP\n{first_step + index}\nITEM: NUMBER OF ATOMS\n6\n"
        text += f"ITEM: BOX BOUNDS xy xz yz {sides}\n{bounds}ITEM: ATOMS id type "
        text += ("xs ys zs" if scaled else "x y z") + " q" * (charges is not None) + "\n"
        values = (frame - low) @ np.linalg.inv(box) if scaled else frame * 10
        for i in 3, 1, 5, 0, 2, 4:
            text += " ".join(map(str, [i + 1, 1, *values[i], *([] if charges is None else [charges[index][i]])])) + "\n"
    return text


def write_charmm_dcd(path, frames, matrix):
    """CHARMM stores the symmetric matrix of the box vectors."""

    def record(data):
        return struct.pack("<i", len(data)) + data + struct.pack("<i", len(data))

    data = record(struct.pack("<4s9if10i", b"CORD", len(frames), 1, 1, *[0] * 6, 1.0, 1, *[0] * 8, 39))
    data += record(struct.pack("<i80s", 1, b"salt")) + record(struct.pack("<i", frames.shape[1]))
    for frame in frames:
        data += record((matrix[np.tril_indices(3)] * 10).astype("<f8").tobytes())
        data += b"".join(record((column * 10).astype("<f4").tobytes()) for column in frame.T)
    Path(path).write_bytes(data)


def write_gromacs(path, frames, boxes, times=None):
    """XTC or TRR, with the box vectors as they are given."""
    from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile

    is_xtc = path.endswith(".xtc")
    boxes = np.broadcast_to(np.float32(boxes), (len(frames), 3, 3))
    with (XTCFile if is_xtc else TRRFile)(path, "w") as file:
        for frame, box, time in zip(np.float32(frames), boxes.copy(), times or range(len(frames)), strict=True):
            if is_xtc:
                file.write(frame, box, int(time), time, 1000)
            else:
                file.write(frame, None, None, box, int(time), time, 0.0, len(frame))
    return path
