"""What MDAnalysis passes over in a TPR file: the box, the residues' numbers, and the settings of the run.

The layout is that of `tpxio.cpp` in GROMACS. Numbers such as 103 are the versions of the format at which it changed.
"""

from typing import Any

import numpy as np

from openmmpotmap._files import open_bytes
from openmmpotmap._libraries import attempt, mdanalysis
from openmmpotmap._types import Array
from openmmpotmap.readers.frames import Frame, FrameList
from openmmpotmap.readers.structure import Conditions, slab_doubt
from openmmpotmap.units import unit_size

REMEDY = "write it again with a later GROMACS, or use the .top file"
_NUM_GROUP_KINDS = 10
_NO_PERIOD, _PERIOD_IN_XY = 1, 2
_LAST = 10**6

# The input record, from its time-step levels to the Ewald sum's geometry: (fields, type, first and last version).
_SETTINGS = (
    ("mass_repartition_factor", "real", 131, _LAST),
    ("ensemble_temperature_setting", "int", 129, _LAST),
    ("ensemble_temperature", "real", 129, _LAST),
    ("nstcalcenergy", "int", 67, _LAST),
    ("cutoff_scheme", "int", 81, _LAST),
    ("ns_type nstlist ndelta", "int", 0, _LAST),
    ("rtpi", "real", 0, _LAST),
    ("nstcomm comm_mode", "int", 0, _LAST),
    ("nstcheckpoint", "int", 0, 99),
    ("nstcgsteep nbfgscorr nstlog nstxout nstvout nstfout nstenergy nstxout_compressed", "int", 0, _LAST),
    ("tinit dt", "real", 0, 58),
    ("tinit dt", "double", 59, _LAST),
    ("compressed_x_precision", "real", 0, _LAST),
    ("verlet_buffer_tolerance", "real", 81, _LAST),
    ("verlet_buffer_pressure_tolerance", "real", 133, _LAST),
    ("rlist", "real", 0, _LAST),
    ("rlistlong", "real", 67, 107),
    ("nstcalclr", "int", 82, _LAST),
    ("coulombtype", "int", 0, _LAST),
    ("coulomb_modifier", "int", 81, _LAST),
    ("rcoulomb_switch rcoulomb", "real", 0, _LAST),
    ("vdwtype", "int", 0, _LAST),
    ("vdw_modifier", "int", 81, _LAST),
    ("rvdw_switch rvdw", "real", 0, _LAST),
    ("dispcorr", "int", 0, _LAST),
    ("epsilon_r epsilon_rf table_extension", "real", 0, _LAST),
    ("gb_algorithm nstgbradii", "int", 0, 112),
    ("rgbradii gb_saltconc", "real", 0, 112),
    ("implicit_solvent", "int", 0, 112),
    ("gb_epsilon_solvent gb_obc_alpha gb_obc_beta gb_obc_gamma", "real", 0, 112),
    ("gb_dielectric_offset", "real", 60, 112),
    ("sa_algorithm", "int", 60, 112),
    ("sa_surface_tension", "real", 0, 112),
    ("fourier_spacing", "real", 81, _LAST),
    ("nx ny nz pme_order", "int", 0, _LAST),
    ("ewald_rtol", "real", 0, _LAST),
    ("ewald_rtol_lj", "real", 93, _LAST),
    ("ewald_geometry", "int", 0, _LAST),
)


class RunInput:
    """Reads the file once, from start to end.

    Attributes:
        residue_numbers: Of every residue, as its type of molecule has it; None if the file is too old to tell.
    """

    def __init__(self, path: str) -> None:
        self._path, self._tools = path, mdanalysis().topology.tpr.utils
        with open_bytes(path) as file:
            self._data = self._tools.TPXUnpacker(attempt(path, "decompress it", file.read))
        self._header = self._read_header()
        self._version = self._header.fver
        attempt(path, "read a structure", self._read_body, REMEDY)

    def frames(self) -> FrameList:
        if self._positions is None:
            raise ValueError(f"{self._path}: holds no coordinates; name a trajectory after it")
        return FrameList(self._path, [Frame.in_cell(self._positions, self._box)], self.conditions.is_open)

    def _read_header(self) -> Any:
        try:
            header = self._tools.read_tpxheader(self._data)
        except NotImplementedError as error:
            version = str(error).split(",")[0]
            raise ValueError(
                f"{self._path}: MDAnalysis {mdanalysis().__version__} cannot read this version of TPR ({version}); "
                "if a recent GROMACS wrote it, upgrade MDAnalysis. Or use the .top file that 'gmx grompp -pp' writes"
            ) from None
        except (ValueError, EOFError):
            raise ValueError(f"{self._path}: not a TPR file, or one older than GROMACS 4") from None
        if header.fver >= 119 and header.fgen >= 27:
            self._data = self._tools.TPXUnpacker2020.from_unpacker(self._data)
        return header

    def _read_body(self) -> None:
        header = self._header
        self._box = self._reals(27)[:9].reshape(3, 3) if header.bBox else np.zeros((3, 3))
        self._reals(header.ngtc * (2 if self._version < 69 else 1))
        self.residue_numbers = self._read_molecules()
        self._skip_rest_of_topology()
        self._positions = self._reals(3 * header.natoms).reshape(-1, 3) if header.bX else None
        self._reals(3 * header.natoms * (bool(header.bV) + bool(header.bF)))
        self.conditions = self._read_conditions() if header.bIr else Conditions()

    def _reals(self, count: int) -> Array:
        start = self._skip(count * self._header.precision)
        return np.frombuffer(self._data.get_buffer(), f">f{self._header.precision}", count, start).astype(np.float64)

    def _skip(self, size: int) -> int:
        """Returns where the skipped bytes start."""
        start: int = self._data.get_position()
        self._data.set_position(start + size)
        return start

    @property
    def _byte_size(self) -> int:
        return 1 if isinstance(self._data, self._tools.TPXUnpacker2020) else 4

    def _read_molecules(self) -> list[tuple[int, int]] | None:
        tools, data = self._tools, self._data
        symbols = tools.do_symtab(data)
        data.unpack_int()
        tools.do_ffparams(data, self._version)
        kinds = []
        for _ in range(data.unpack_int()):
            start = self._skip(4)
            count = tools.do_atoms(data, symbols, self._version).nres
            if self._version >= 63:  # The atoms end with each residue's name, number and insertion code.
                self._skip(-count * (8 + self._byte_size))
                kinds.append([(data.unpack_int(), data.unpack_int(), data.unpack_uchar())[1:] for _ in range(count)])
            data.set_position(start)
            tools.do_moltype(data, symbols, self._version)
        blocks = [tools.do_molblock(data) for _ in range(data.unpack_int())]
        return [row for block in blocks for row in kinds[block.molb_type] * block.molb_nmol] if kinds else None

    def _skip_rest_of_topology(self) -> None:
        data, version = self._data, self._version
        data.unpack_int()
        if version >= 103 and data.unpack_uchar():
            self._tools.do_ilists(data, version)
        if version < 128:
            num_types = data.unpack_int()
            self._skip(4 * num_types)
            self._reals(num_types * (0 if version >= 113 else 5 if version >= 60 else 3))
        if version >= 65:
            num_grids, side = data.unpack_int(), data.unpack_int()
            self._reals(4 * num_grids * side**2)
        for size in [4] * (_NUM_GROUP_KINDS + 1) + [self._byte_size] * _NUM_GROUP_KINDS:
            self._skip(size * data.unpack_int())
        if version >= 120:
            self._skip(4 * data.unpack_int64())

    def _read_conditions(self) -> Conditions:
        data, version = self._data, self._version
        period = data.unpack_int()
        self._skip(self._byte_size + 4 + (16 if version >= 62 else 8) + 4)
        if version >= 122 and data.unpack_uchar():
            self._skip(8 * data.unpack_int())
        settings = {
            name: getattr(data, f"unpack_{kind}")()
            for names, kind, first, last in _SETTINGS
            if first <= version <= last
            for name in names.split()
        }
        slab = "pbc = xy" if period == _PERIOD_IN_XY else "ewald-geometry = 3dc" * settings["ewald_geometry"]
        return Conditions(
            dielectric=float(f"{settings['epsilon_r']:.7g}") or np.inf,
            applied_field=self._read_field(),
            is_open=period == _NO_PERIOD,
            box_doubt=slab and slab_doubt(slab),
        )

    def _read_field(self) -> Array | None:
        """From GROMACS 2018 on, it is a branch of a tree of named values near the end."""
        data, key = self._data, b"electric-field"
        if (start := data.get_buffer().find(key, data.get_position())) < 0:
            return None
        data.set_position(start + len(key) + -len(key) % self._byte_size)
        tree = self._read_value()
        waves = [{"E0": 0, "omega": 0, "sigma": 0} | tree.get(axis, {}) for axis in "xyz"]
        field = [np.nan if wave["E0"] and (wave["omega"] or wave["sigma"]) else wave["E0"] for wave in waves]
        return np.array([float(f"{volts:.7g}") for volts in field]) * unit_size("V") if any(field) else None

    def _read_value(self) -> Any:
        data = self._data
        if (tag := chr(data.unpack_uchar())) == "O":
            return {data.do_string().decode(): self._read_value() for _ in range(data.unpack_int())}
        return {"f": data.unpack_float, "d": data.unpack_double}[tag]()
