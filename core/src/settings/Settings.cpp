#include "potmap/core/settings/Settings.h"

#include <algorithm>
#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** Beyond this, the screened potential of a Gaussian charge overflows on the way. */
constexpr double MaxSmearingPerDebyeLength = 10;

bool hasDensity(const Settings::Group& group) {
    return (group.quantities & (Settings::ChargeDensity | Settings::NumberDensity)) != 0;
}

void validatePoisson(const Settings& settings, int numParticles) {
    checkLength("setPoissonBoltzmann", "radii", settings.poisson->radii.size(), numParticles);
    if (settings.averagesPlanes() || settings.hasGroupPlanes())
        throw std::invalid_argument(
            "setPoissonBoltzmann solves for a molecule in an open solution, which has no periodic planes; leave out "
            "setPlaneAverage and setGroupPlaneAverage");
    if (settings.exclusionRadius > 0)
        throw std::invalid_argument("setPoissonBoltzmann takes no exclusion radius; call setExclusionRadius(0)");
    if (!settings.hasCoulombSum() && (settings.dielectric != 1 || settings.debyeLength > 0))
        throw std::invalid_argument("setPoissonBoltzmann has a solvent and salt of its own; leave out setScreening");
}

}  // namespace

std::string Settings::centeredAxesText() const {
    return text(centeredAxes[0] ? "x" : "", centeredAxes[1] ? "y" : "", centeredAxes[2] ? "z" : "");
}

bool Settings::hasDensities() const {
    return std::any_of(groups.begin(), groups.end(), [](const Group& group) { return hasDensity(group); });
}

bool Settings::hasCoulombSum() const {
    return !poisson || std::any_of(groups.begin(), groups.end(),
                                   [](const Group& group) { return (group.quantities & CoulombPotential) != 0; });
}

std::vector<int> Settings::usedParticles() const {
    std::vector<int> particles = sources;
    for (std::size_t i = 0; !sources.empty() && i < groups.size(); i++)
        particles.insert(particles.end(), groups[i].particles.begin(), groups[i].particles.end());
    return particles;
}

Settings Settings::withoutPoisson() const {
    Settings plain = *this;
    plain.poisson.reset();
    plain.range = FullRange;
    const auto whole = std::find_if(plain.groups.begin(), plain.groups.end(),
                                    [](const Group& group) { return group.quantities == CoulombPotential; });
    if (whole != plain.groups.end()) {
        plain.sources = whole->particles.size() < poisson->radii.size() ? whole->particles : std::vector<int>();
        plain.groups.erase(whole);
    } else {
        plain.dielectric = poisson->solventDielectric;
        plain.debyeLength = poisson->salt > 0 ? poisson->debyeLength() : 0;
        plain.hasMedium = true;
    }
    return plain;
}

void Settings::validate(int numParticles) const {
    checkLength("setCharges", "charges", charges.size(), numParticles);
    checkLength("setAlignment", "reference positions", referencePositions.size(), numParticles);
    checkIndices("setSourceParticles", sources, numParticles);
    checkIndices("setCentering", centeredParticles, numParticles);
    for (const Group& group : groups) {
        checkIndices("addGroup: in the group \"" + group.name + "\"", group.particles, numParticles);
        if (hasDensity(group) && smearing == 0)
            throw std::invalid_argument("addGroup: a density, as asked of the group \"" + group.name +
                                        "\", needs a smearing above 0; call setSmearing");
    }
    if (poisson)
        validatePoisson(*this, numParticles);
    if (debyeLength > 0 && !isFullRange())
        throw std::invalid_argument("setScreening: a Debye length needs FullRange; call setRange");
    if (debyeLength > 0 && smearing > MaxSmearingPerDebyeLength * debyeLength)
        throw std::invalid_argument(text("setScreening: the Debye length, ", debyeLength, " nm, is under 1/",
                                         MaxSmearingPerDebyeLength, " of the smearing; lower that with setSmearing"));
    if (averagesPlanes() && aligns())
        throw std::invalid_argument(
            "setPlaneAverage and setAlignment exclude each other, since a turned plane is not periodic; follow the "
            "group with setCentering instead");
    if (averagesPlanes() && exclusionRadius > 0)
        throw std::invalid_argument("setPlaneAverage gives exact means, which need no setExclusionRadius; set it to 0");
    if (range == FullRange && algorithm == Direct)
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
