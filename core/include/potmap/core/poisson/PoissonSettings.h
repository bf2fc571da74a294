#pragma once

#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace PotMap {

/** The arguments of CutoffPotentialMap::setPoissonBoltzmann, with their defaults. */
struct PoissonSettings {
    std::vector<double> radii;  ///< nm
    double salt = 0.15;         ///< mol/l
    double temperature = 300;   ///< K
    double soluteDielectric = 2;
    double solventDielectric = 78.54;
    double probeRadius = 0.14;  ///< nm
    double ionRadius = 0.2;     ///< nm
    bool linear = false;

    /** The numbers, with the names under which they are stored. */
    static constexpr std::array<std::pair<const char*, double PoissonSettings::*>, 6> numbers() {
        using P = PoissonSettings;
        return {{{"salt", &P::salt},
                 {"temperature", &P::temperature},
                 {"solute_dielectric", &P::soluteDielectric},
                 {"solvent_dielectric", &P::solventDielectric},
                 {"probe_radius", &P::probeRadius},
                 {"ion_radius", &P::ionRadius}}};
    }

    /** kT/e, in kJ/mol/e. */
    double thermalUnit() const;
    /** What a charge of 1 e is on the equation's right side, in nm. */
    double sourceUnit() const;
    /** The solvent's dielectric constant over the square of the Debye length, in 1/nm^2. */
    double screening() const;
    /** In nm; infinite without salt. */
    double debyeLength() const { return std::sqrt(solventDielectric / screening()); }

    /** Throw std::invalid_argument, naming the value and its limits, unless each is possible. */
    void validate() const;
};

}  // namespace PotMap
