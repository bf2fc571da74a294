"""The permittivity that divides every potential and field."""

from openmmpotmap.messages import Message, refusal
from openmmpotmap.molecules.atoms import Atoms
from openmmpotmap.readers.structure import Conditions


def find_dielectric(atoms: Atoms, conditions: Conditions) -> float:
    """For a run whose user names none."""
    if conditions.has_implicit_solvent:
        advice = Message("give {dielectric}: 78.5 for uniform water, or 1 for the vacuum")
        raise refusal("the System has an implicit solvent, so values in a vacuum would be far too large; {}", advice)
    if conditions.dielectric is None and atoms.is_coarse:
        advice = Message(
            "give it as {dielectric}: 15 for Martini, or 2.5 with its polarisable water; or use the TPR file"
        )
        raise refusal("the system is coarse-grained, and the relative permittivity of its run is unknown; {}", advice)
    return conditions.dielectric or 1.0
