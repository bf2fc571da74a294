#include "potmap/internal/Charges.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "openmm/NonbondedForce.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "potmap/core/settings/SamplingSettings.h"
#include "potmap/internal/ContextState.h"
#include "system/CustomCoulomb.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

std::int64_t nextVersion() {
    static std::atomic<std::int64_t> latest = 0;
    return ++latest;
}

OpenMM::OpenMMException refuse(const std::string& cause) {
    return OpenMM::OpenMMException(cause + "; give the Force one charge per particle with setCharges");
}

const OpenMM::NonbondedForce& findNonbondedForce(const OpenMM::System& system) {
    const OpenMM::NonbondedForce* found = nullptr;
    for (int i = 0; i < system.getNumForces(); i++) {
        const OpenMM::Force& force = system.getForce(i);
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
    : used(std::move(used)),
      isUsed(system.getNumParticles(), this->used.empty()),
      given(!given.empty()),
      version(nextVersion()),
      base(given) {
    checkLength("setCharges", "charges", given.size(), system.getNumParticles());
    for (const int i : this->used)
        isUsed[i] = true;
    if (given.empty())
        solved = findSolvedSources(system);
    if (solved)
        base = solved->fixedCharges;
    else if (given.empty())
        readNonbonded(system);
    for (std::size_t i = 0; i < base.size(); i++)
        base[i] = isUsed[i] ? base[i] : 0;
    checkFinite(base);
    current = base;
    parameterValues.resize(parameterNames.size());
}

void Charges::readNonbonded(const OpenMM::System& system) {
    const OpenMM::NonbondedForce& nonbonded = findNonbondedForce(system);
    double sigma = 0;
    double epsilon = 0;
    base.resize(system.getNumParticles());
    OrdinaryCharges ordinary{base, std::vector<bool>(base.size())};
    for (int i = 0; i < system.getNumParticles(); i++) {
        nonbonded.getParticleParameters(i, base[i], sigma, epsilon);
        ordinary.isCharged[i] = base[i] != 0;
    }
    for (int i = 0; i < nonbonded.getNumParticleParameterOffsets(); i++) {
        std::string name;
        Offset offset{};
        nonbonded.getParticleParameterOffset(i, name, offset.particle, offset.scale, sigma, epsilon);
        if (offset.scale != 0)
            ordinary.isCharged.at(offset.particle) = true;
        if (offset.scale == 0 || !isUsed[offset.particle])
            continue;
        const auto known = std::find(parameterNames.begin(), parameterNames.end(), name);
        offset.parameter = static_cast<int>(known - parameterNames.begin());
        if (known == parameterNames.end())
            parameterNames.push_back(name);
        offsets.push_back(offset);
    }
    if (const std::string other = findCustomCoulomb(system, ordinary); !other.empty())
        throw refuse("part of the System's Coulomb energy lies in " + other +
                     ", whose charges the NonbondedForce lacks, as in an alchemical System");
}

void Charges::replace(const OpenMM::System& system, const std::vector<double>& given) {
    Charges replacement(system, given, used);
    const SolvedSources* next = replacement.solver();
    if (solved && next != nullptr ? solved->widths != next->widths : solved || next != nullptr)
        throw OpenMM::OpenMMException(
            text("updateParametersInContext cannot change the widths of charges, nor "
                 "between setCharges and the ",
                 (solved ? *solved : *next).name, "; call reinitialize on the Context"));
    *this = std::move(replacement);
}

bool Charges::comeFrom(const OpenMM::Force& force) const {
    if (solved)
        return kindOfElectrostatics(force) == solved->name;
    return !given && dynamic_cast<const OpenMM::NonbondedForce*>(&force) != nullptr;
}

void Charges::setParameters(const Parameters& parameters) {
    std::vector<double> latest;
    latest.reserve(parameterNames.size());
    for (const std::string& name : parameterNames)
        latest.push_back(parameters.at(name));
    if (latest != parameterValues)
        apply(std::move(latest));
}

bool Charges::solve(OpenMM::ContextImpl& context) {
    if (!solved)
        return true;
    std::vector<Vector3> positions;
    if (!readPositions(context, positions))
        return false;
    solved->solve(context, positions, current, currentMoments);
    version = nextVersion();
    for (std::size_t i = 0; i < current.size(); i++) {
        current[i] = isUsed[i] ? current[i] : 0;
        // An undefined axis spoils the dipole too, even one of 0.
        if (isUsed[i] && !(std::isfinite(current[i]) && (!hasMoments() || isFinite(currentMoments[i].dipole))))
            throw OpenMM::OpenMMException(text("the ", solved->name, " gives particle ", i,
                                               " a charge or dipole that is not finite; atoms may overlap, or those "
                                               "of a local frame lie on a line"));
    }
    return true;
}

Multipole Charges::multipoleOf(int particle) const {
    return {{}, current[particle], hasMoments() ? currentMoments[particle] : Poles(), widthOf(particle)};
}

std::vector<double> Charges::atDefaults(const OpenMM::System& system) {
    Charges charges(system, {}, {});
    if (charges.solved)
        return charges.base;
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
    version = nextVersion();
}

std::string Charges::describe() const {
    const std::string fixed = text(base.size(), " charges, checksum ", checksumText(base));
    return solved ? text(fixed, ", and the rest of the ", solved->name, ", checksum ", checksumText(solved->traits))
                  : fixed;
}

}  // namespace PotMap
