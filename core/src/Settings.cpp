#include "potmap/core/Settings.h"

#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {

std::string Settings::centeredAxesText() const {
    return text(centeredAxes[0] ? "x" : "", centeredAxes[1] ? "y" : "", centeredAxes[2] ? "z" : "");
}

void Settings::validate(int numParticles) const {
    checkLength("setCharges", "charges", charges.size(), numParticles);
    checkLength("setAlignment", "reference positions", referencePositions.size(), numParticles);
    checkIndices("setSourceParticles", sources, numParticles);
    checkIndices("setCentering", centeredParticles, numParticles);
    if (isFullRange() && algorithm == Direct)
        throw std::invalid_argument(
            "FullRange cannot be computed with Direct; call setAlgorithm with Mesh or AutomaticAlgorithm");
    if (usesMesh() && exclusionRadius > 0)
        throw std::invalid_argument(
            "an exclusion radius cannot be used with Mesh, which FullRange always uses; call setExclusionRadius(0) "
            "and use setSmearing instead, or use ShortRange with Direct");
    if (aligns() && centers())
        throw std::invalid_argument("setAlignment and setCentering exclude each other; alignment already centres");
    if (centeringTarget && !centers())
        throw std::invalid_argument("setCenteringTarget needs a group to centre; call setCentering too");
}

}  // namespace PotMap
