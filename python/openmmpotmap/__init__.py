"""Time-averaged electrostatic potential maps for OpenMM."""

import importlib
from typing import TYPE_CHECKING

from openmmpotmap import _build, _loader, _migration, registry
from openmmpotmap._loader import load_failures as load_failures

__version__ = _build.VERSION

# The module of each public name. It is imported at first use, since NumPy and OpenMM are slow to import.
_LAZY_NAMES = {
    "compare": "studies.comparing",
    "CutoffPotentialMap": "forces.map_force",
    "FieldProbes": "forces.probe_force",
    "FieldProbesReporter": "forces.probe_reporter",
    "ProbeReadings": "results.readings",
    "probe_trajectory": "trajectory.probing",
    "PotentialMap": "results.map",
    "PotentialMapReporter": "forces.map_reporter",
    "PotentialMapWarning": "messages",
    "PQRFile": "readers.pqr",
    "fastest_platform": "devices",
    "MapOptions": "trajectory.options",
    "map_trajectory": "trajectory.mapping",
    "PotentialMapAnalysis": "trajectory.analysis",
    "prepare": "inputs.deposited",
    "read_pqr": "readers.pqr",
    "self_test": "selftest",
    **{f"study_{name}": f"studies.{name}" for name in registry.STUDIES},
}

if TYPE_CHECKING:
    from openmmpotmap.devices import fastest_platform as fastest_platform
    from openmmpotmap.forces.map_force import CutoffPotentialMap as CutoffPotentialMap
    from openmmpotmap.forces.map_reporter import PotentialMapReporter as PotentialMapReporter
    from openmmpotmap.forces.probe_force import FieldProbes as FieldProbes
    from openmmpotmap.forces.probe_reporter import FieldProbesReporter as FieldProbesReporter
    from openmmpotmap.inputs.deposited import prepare as prepare
    from openmmpotmap.messages import PotentialMapWarning as PotentialMapWarning
    from openmmpotmap.readers.pqr import PQRFile as PQRFile
    from openmmpotmap.readers.pqr import read_pqr as read_pqr
    from openmmpotmap.results.map import PotentialMap as PotentialMap
    from openmmpotmap.results.readings import ProbeReadings as ProbeReadings
    from openmmpotmap.selftest import self_test as self_test
    from openmmpotmap.studies.comparing import compare as compare
    from openmmpotmap.studies.field import study_field as study_field
    from openmmpotmap.studies.membrane import study_membrane as study_membrane
    from openmmpotmap.studies.surface import study_surface as study_surface
    from openmmpotmap.trajectory.analysis import PotentialMapAnalysis as PotentialMapAnalysis
    from openmmpotmap.trajectory.mapping import map_trajectory as map_trajectory
    from openmmpotmap.trajectory.options import MapOptions as MapOptions
    from openmmpotmap.trajectory.probing import probe_trajectory as probe_trajectory
else:
    __all__ = ["load_failures", *_LAZY_NAMES]

    def __getattr__(name):
        if name not in _LAZY_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_LAZY_NAMES})


_migration.add_former_modules()
_loader.load_with_openmm()
