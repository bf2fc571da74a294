#include "potmap/core/poisson/PoissonSettings.h"

#include <stdexcept>

#include "potmap/core/Text.h"
#include "potmap/core/settings/Channels.h"

namespace PotMap {
namespace {

/** The particles in a cubic nm at 1 mol/l. */
constexpr double PerMolar = 0.602214076;

void checkRange(const std::string& name, double value, double least, double most, const char* unit) {
    if (!(value >= least && value <= most))
        throw std::invalid_argument(
            text("setPoissonBoltzmann: ", name, " must be from ", least, " to ", most, unit, ", but is ", value));
}

}  // namespace

double PoissonSettings::thermalUnit() const {
    return GasConstant * temperature;
}

double PoissonSettings::sourceUnit() const {
    return 4 * Pi * CoulombConstant / thermalUnit();
}

double PoissonSettings::screening() const {
    return 2 * PerMolar * salt * sourceUnit();
}

void PoissonSettings::validate() const {
    if (radii.empty())
        throw std::invalid_argument("setPoissonBoltzmann: the list of radii is empty; give one per particle");
    for (std::size_t i = 0; i < radii.size(); i++)
        if (!(radii[i] >= 0 && radii[i] <= 10))
            checkRange(text("the radius of particle ", i), radii[i], 0, 10, " nm");
    checkRange("the salt concentration", salt, 0, 10, " mol/l");
    checkRange("the temperature", temperature, 100, 1000, " K");
    checkRange("the solute's dielectric constant", soluteDielectric, 1, 1000, "");
    checkRange("the solvent's dielectric constant", solventDielectric, 1, 1000, "");
    checkRange("the probe's radius", probeRadius, 0, 1, " nm");
    checkRange("the ions' radius", ionRadius, 0, 1, " nm");
}

}  // namespace PotMap
