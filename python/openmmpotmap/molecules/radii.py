"""Whether atoms' radii can give a molecule its dielectric boundary."""

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.messages import refusal
from openmmpotmap.molecules.atoms import Atoms

# In nm. An atom's nearest neighbour is closer than the first, and a coarse-grained bead's lies between the two.
_LONGEST_BOND, _LONGEST_BEAD_BOND = 0.22, 0.55
_FEWEST_BEADS = 10


def check_radii(molecule: Atoms, positions: Array) -> None:
    """Refuse beads that have only the radii of the elements that their names suggest."""
    if len(molecule) < _FEWEST_BEADS or not molecule.has_guessed_radii:
        return
    from scipy.spatial import KDTree

    distance = float(np.median(KDTree(positions).query(positions, 2)[0][:, 1]))
    if _LONGEST_BOND < distance < _LONGEST_BEAD_BOND:
        raise refusal(
            "the molecule is coarse-grained, with its particles {:.1f} Å apart, and the input has no radii for the "
            "Poisson–Boltzmann equation; give them in a PQR file, or with {radii}",
            distance * 10,
        )
