#include "Charges.h"

#include <algorithm>
#include <numeric>

#include "SystemSurvey.h"
#include "openmm/NonbondedForce.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

const OpenMM::NonbondedForce& findNonbondedForce(const OpenMM::System& system) {
    const auto refuse = [](const std::string& cause) {
        return OpenMM::OpenMMException(cause + "; give the map one charge per particle with setCharges");
    };
    const OpenMM::NonbondedForce* found = nullptr;
    for (int i = 0; i < system.getNumForces(); i++) {
        const OpenMM::Force& force = system.getForce(i);
        if (hasOwnElectrostatics(force))
            throw refuse("the charges of the System's " + force.getName() + " cannot be read");
        if (const auto* nonbonded = dynamic_cast<const OpenMM::NonbondedForce*>(&force)) {
            if (found != nullptr)
                throw refuse("the System has several NonbondedForces, so its charges are ambiguous");
            found = nonbonded;
        }
    }
    if (found == nullptr)
        throw refuse("the System has no NonbondedForce to take charges from");
    if (found->getNumParticles() != system.getNumParticles())
        throw refuse("the NonbondedForce and the System have different numbers of particles");
    return *found;
}

void checkFinite(const std::vector<double>& charges) {
    for (std::size_t i = 0; i < charges.size(); i++)
        if (!std::isfinite(charges[i]))
            throw OpenMM::OpenMMException(text("the charge of particle ", i, " is not finite"));
}

}  // namespace

Charges::Charges(const Settings& settings, const OpenMM::System& system) : base(settings.charges) {
    std::vector<bool> isSource(system.getNumParticles(), settings.sources.empty());
    for (const int i : settings.sources)
        isSource[i] = true;
    if (base.empty()) {
        const OpenMM::NonbondedForce& nonbonded = findNonbondedForce(system);
        double sigma = 0;
        double epsilon = 0;
        base.resize(system.getNumParticles());
        for (int i = 0; i < system.getNumParticles(); i++)
            nonbonded.getParticleParameters(i, base[i], sigma, epsilon);
        for (int i = 0; i < nonbonded.getNumParticleParameterOffsets(); i++) {
            std::string name;
            Offset offset{};
            nonbonded.getParticleParameterOffset(i, name, offset.particle, offset.scale, sigma, epsilon);
            if (offset.scale == 0 || !isSource.at(offset.particle))
                continue;
            const auto known = std::find(parameterNames.begin(), parameterNames.end(), name);
            offset.parameter = static_cast<int>(known - parameterNames.begin());
            if (known == parameterNames.end())
                parameterNames.push_back(name);
            offsets.push_back(offset);
        }
    }
    for (std::size_t i = 0; i < base.size(); i++)
        base[i] = isSource[i] ? base[i] : 0;
    checkFinite(base);
    current = base;
    parameterValues.resize(parameterNames.size());
}

bool Charges::update(OpenMM::ContextImpl& context) {
    std::vector<double> latest;
    latest.reserve(parameterNames.size());
    for (const std::string& name : parameterNames)
        latest.push_back(context.getParameter(name));
    if (latest == parameterValues)
        return false;
    std::vector<double> charges = base;
    for (const Offset& offset : offsets)
        charges[offset.particle] += latest[offset.parameter] * offset.scale;
    checkFinite(charges);
    current = std::move(charges);
    parameterValues = std::move(latest);
    return true;
}

double Charges::net() const {
    return std::accumulate(current.begin(), current.end(), 0.0);
}

int Charges::numCharged() const {
    return static_cast<int>(std::count_if(current.begin(), current.end(), [](double q) { return q != 0; }));
}

std::string Charges::describe() const {
    return text(base.size(), " charges, checksum ", checksumText(base));
}

}  // namespace PotMap
