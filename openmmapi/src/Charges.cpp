#include "potmap/internal/Charges.h"

#include <algorithm>
#include <cmath>

#include "SystemSurvey.h"
#include "openmm/NonbondedForce.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/SamplingSettings.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

const OpenMM::NonbondedForce& findNonbondedForce(const OpenMM::System& system) {
    const auto refuse = [](const std::string& cause) {
        return OpenMM::OpenMMException(cause + "; give the Force one charge per particle with setCharges");
    };
    const OpenMM::NonbondedForce* found = nullptr;
    for (int i = 0; i < system.getNumForces(); i++) {
        const OpenMM::Force& force = system.getForce(i);
        if (hasOwnElectrostatics(force))
            throw refuse("the charges of the System's " + force.getName() +
                         " cannot be read, and fixed charges stand for only a part of its electrostatics");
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

Charges::Charges(const OpenMM::System& system, const std::vector<double>& given, std::vector<int> used)
    : used(std::move(used)), given(!given.empty()), base(given) {
    checkLength("setCharges", "charges", given.size(), system.getNumParticles());
    std::vector<bool> isSource(system.getNumParticles(), this->used.empty());
    for (const int i : this->used)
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

void Charges::replace(const OpenMM::System& system, const std::vector<double>& given) {
    Charges replacement(system, given, used);
    replacement.version = version + 1;
    *this = std::move(replacement);
}

void Charges::update(OpenMM::ContextImpl& context) {
    std::vector<double> latest;
    latest.reserve(parameterNames.size());
    for (const std::string& name : parameterNames)
        latest.push_back(context.getParameter(name));
    if (latest != parameterValues)
        apply(std::move(latest));
}

std::vector<double> Charges::atDefaults(const OpenMM::System& system) {
    Charges charges(system, {}, {});
    const OpenMM::NonbondedForce& nonbonded = findNonbondedForce(system);
    std::vector<double> defaults(charges.parameterNames.size());
    for (std::size_t i = 0; i < defaults.size(); i++)
        for (int j = 0; j < nonbonded.getNumGlobalParameters(); j++)
            if (nonbonded.getGlobalParameterName(j) == charges.parameterNames[i])
                defaults[i] = nonbonded.getGlobalParameterDefaultValue(j);
    charges.apply(std::move(defaults));
    return charges.current;
}

void Charges::apply(std::vector<double> parameters) {
    std::vector<double> charges = base;
    for (const Offset& offset : offsets)
        charges[offset.particle] += parameters[offset.parameter] * offset.scale;
    checkFinite(charges);
    current = std::move(charges);
    parameterValues = std::move(parameters);
    version++;
}

std::string Charges::describe() const {
    return text(base.size(), " charges, checksum ", checksumText(base));
}

}  // namespace PotMap
