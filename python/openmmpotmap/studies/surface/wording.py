"""What the surface study says that it shows, and how it was computed."""

from openmmpotmap.analysis.solvent import WATER_DIELECTRIC
from openmmpotmap.analysis.surfaces import PROBE_RADIUS
from openmmpotmap.molecules.preparation.account import PROTONATION
from openmmpotmap.studies.reporting import SOFTWARE, angstroms, count_samples
from openmmpotmap.studies.surface.analysis import FEWEST_ARRANGEMENTS, POISSON, SCREENED, WATER, WIDTH, SurfaceAnalysis


def introduce(study: SurfaceAnalysis) -> str:
    samples = count_samples(study.result)
    if study.kind == SCREENED:
        return (
            f"This is the screened potential: the molecule's own charges in a uniform solution of {name_salt(study)}, "
            f"without a dielectric boundary, from {samples}. It is shown because {study.why_screened}."
        )
    if study.kind == WATER:
        is_asked = (
            study.arrangements < FEWEST_ARRANGEMENTS or study.state.method == WATER or study.result.method.equation
        )
        why = "it was asked for" if is_asked else "the run is long enough"
        return f"This is the water-weighted potential, from {samples}. {define_water(study)} It is shown because {why}."
    text = (
        f"This is the molecule's potential in water with {name_salt(study)}, by the {study.result.method.equation} "
        f"Poisson–Boltzmann equation, from {samples}."
    )
    if study.has_enough_water:
        return f"{text} The potential that the simulation's own water feels follows it."
    if study.bulk is not None:
        return (
            f"{text} A longer run adds the potential that its own water feels: that takes {FEWEST_ARRANGEMENTS} "
            f"independent arrangements of the water, and this one has about {study.arrangements}."
        )
    return text


def define_water(study: SurfaceAnalysis) -> str:
    return (
        "It is that of every charge in the simulation, water and ions included, as the water around the molecule "
        f"feels it. The samples hold about {study.arrangements:,} independent arrangements of the water."
    )


def name_salt(study: SurfaceAnalysis) -> str:
    return f"{study.salt * 1000:g} mM salt" if study.salt else "no salt"


def describe_potential(study: SurfaceAnalysis) -> str:
    method = study.result.method
    if study.kind == POISSON:
        filled = " In each sample, points inside the molecule took the potential of the nearest solvent."
        filled *= "setInteriorFilled" in study.result.settings
        return (
            f"The {method.equation} Poisson–Boltzmann equation was solved by multigrid for {name_salt(study)}, with "
            f"relative permittivities of {method.solute_dielectric:g} inside the solvent-excluded surface and "
            f"{method.solvent_dielectric:g} outside. The probe's radius was {angstroms(method.probe_radius or 0)}, "
            f"and that of the ions {angstroms(method.ion_radius or 0)}. The atoms had "
            f"{name_radii(study)}.{filled}"
        )
    text = f"Each atom was spread as a Gaussian with a standard deviation of {angstroms(method.smearing or 0)}. "
    if study.kind == SCREENED:
        length = f" (Debye length {angstroms(study.screening_length)})" if study.salt else ""
        return (
            f"{text}Only the molecule's atoms were counted, in a uniform medium with a relative permittivity of "
            f"{WATER_DIELECTRIC:g} and {name_salt(study)}{length}."
        )
    ewald = " by Ewald summation" if method.boundary == "Periodic" else ""
    return (
        f"{text}All atoms were counted{ewald}, without a cutoff. The mean potential was weighted by the mean density "
        f"of water oxygens within a Gaussian window with a standard deviation of {angstroms(WIDTH)}, and measured "
        "from its value in bulk water."
    )


def name_radii(study: SurfaceAnalysis) -> str:
    if study.atoms.has_guessed_radii:
        return "the radii of Bondi"
    is_completed = PROTONATION in study.state.found and "radii" not in study.state.options
    return "Amber's radii, as in PDB2PQR" if is_completed else "the radii of the input"


def describe_methods(study: SurfaceAnalysis) -> str:
    """Without the sentence on errors."""
    result = study.result
    samples = count_samples(result)
    if result.num_samples > 1:
        samples += f", each superposed on the reference structure by {study.state.fitted}"
    text = (
        f"The electrostatic potential was computed with {SOFTWARE} from {samples}, on a grid of "
        f"{' × '.join(map(str, result.shape))} points {angstroms(result.spacing[0])} apart. "
    )
    if PROTONATION in (found := study.state.found):
        text += f"Missing atoms were added, and the protonation was {found[PROTONATION]}. "
    text += study.state.describe_sources()
    return text + (
        f"{describe_potential(study)} Values are in kT/e at {study.temperature:g} K. A residue's value is the mean "
        f"over its solvent-accessible surface, for a probe radius of {angstroms(PROBE_RADIUS)}, "
        f"{'with' if study.has_cavities else 'without'} closed cavities."
    )
