// A field is known by what it does, whatever its parameters are called: it pushes each particle in proportion to its
// charge, wherever that is. Restraints, walls, gravity and pulling do not.

#include "potmap/internal/AppliedField.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "openmm/ConstantPotentialForce.h"
#include "openmm/CustomExternalForce.h"
#include "potmap/internal/ContextState.h"
#include "system/Formula.h"

namespace PotMap {
namespace {

using OpenMM::CustomExternalForce;

constexpr std::array Axes{"x", "y", "z"};

/** Where a field that varies in space is looked for, in nm: high and low, in case it begins at a plane. */
constexpr std::array<Vector3, 3> TrialPlaces{{{0.3, 0.4, 0.6}, {2.7, 3.1, 3.7}, {9.1, 10.3, 11.9}}};

/** A field acts on at least this share of the charges. The others may be those that a free-energy run changes. */
constexpr double NearlyAll = 0.9;

/** The force on each particle that feels one. */
using Pushes = std::map<int, Vector3>;

/** One term of a CustomExternalForce's energy. */
class Term {
public:
    Term(const CustomExternalForce& force, const Formula& energy) {
        for (const char* axis : Axes)
            gradient.push_back(energy.differentiate(axis).optimize());
        for (int i = 0; i < force.getNumPerParticleParameters(); i++)
            names.push_back(force.getPerParticleParameterName(i));
        for (int i = 0; i < force.getNumGlobalParameters(); i++)
            defaults[force.getGlobalParameterName(i)] = force.getGlobalParameterDefaultValue(i);
    }

    /** Whether its force is the same everywhere. */
    bool isLinear() const {
        for (const Formula& component : gradient)
            for (const char* axis : Axes)
                if (usesVariable(component, axis))
                    return false;
        return true;
    }

    /** On a particle with these parameters of its own. */
    Vector3 forceOn(const std::vector<double>& own, Variables variables) const {
        variables.insert(defaults.begin(), defaults.end());
        for (std::size_t i = 0; i < names.size(); i++)
            variables[names[i]] = own.at(i);
        return {-gradient[0].evaluate(variables), -gradient[1].evaluate(variables), -gradient[2].evaluate(variables)};
    }

private:
    std::vector<Formula> gradient;
    std::vector<std::string> names;
    Variables defaults;
};

std::vector<Term> listTerms(const CustomExternalForce& force) {
    std::vector<Term> terms;
    for (const Formula& energy : splitTerms(parseFormula(force.getEnergyFunction(), {{"periodicdistance", 6}})))
        terms.emplace_back(force, energy);
    return terms;
}

void addTo(Vector3& sum, const Vector3& part, double factor = 1) {
    for (int k = 0; k < 3; k++)
        sum[k] += factor * part[k];
}

Pushes findPushes(const CustomExternalForce& force, const Term& term, const Vector3& place) {
    Variables variables = activeGlobals(force);
    for (int k = 0; k < 3; k++)
        variables[Axes[k]] = place[k];
    std::map<std::vector<double>, Vector3> known;
    Pushes pushes;
    std::vector<double> own;
    for (int i = 0, particle = 0; i < force.getNumParticles(); i++) {
        force.getParticleParameters(i, particle, own);
        const auto [entry, isNew] = known.try_emplace(own);
        if (isNew)
            entry->second = term.forceOn(own, variables);
        if (isFinite(entry->second) && length(entry->second) > 0)
            addTo(pushes[particle], entry->second);
    }
    return pushes;
}

/** How well one field explains some pushes. */
struct Fit {
    Fit(const Pushes& pushes, const std::vector<double>& charges);

    /** Whether the pushes could be a field's. Those on equal charges always could. */
    bool isElectric() const { return numAgreeing == numPushed || (hasSeveralCharges && 2 * numAgreeing >= numPushed); }

    int numPushed = 0;
    int numAgreeing = 0;
    /** Whether those that agree differ in their charges, which no other kind of force would bring about. */
    bool hasSeveralCharges = false;
    /** The one with the largest charge among them. */
    int witness = -1;
};

Fit::Fit(const Pushes& pushes, const std::vector<double>& charges) : numPushed(static_cast<int>(pushes.size())) {
    Vector3 median{};
    for (int k = 0; k < 3; k++) {
        std::vector<double> ratios;
        for (const auto& [particle, push] : pushes)
            if (charges.at(particle) != 0)
                ratios.push_back(push[k] / charges[particle]);
        if (ratios.empty())
            return;
        std::sort(ratios.begin(), ratios.end());
        median[k] = ratios[ratios.size() / 2];
    }
    for (const auto& [particle, push] : pushes) {
        const double charge = charges[particle];
        Vector3 rest = push;
        addTo(rest, median, -charge);
        // The Force may hold rounded copies of the charges.
        if (length(rest) > length(median) * (0.01 * std::abs(charge) + 1e-4))
            continue;
        numAgreeing++;
        if (witness >= 0 && std::abs(charge - charges[witness]) > 0.1 * std::abs(charges[witness]))
            hasSeveralCharges = true;
        if (witness < 0 || std::abs(charge) > std::abs(charges[witness]))
            witness = particle;
    }
}

/** Those that the Forces act on, which setCharges may have replaced in part. */
std::vector<double> findCharges(const OpenMM::System& system, const std::vector<double>& given) {
    try {
        return Charges::atDefaults(system);
    } catch (const OpenMM::OpenMMException&) {
        if (given.empty())
            throw;
        return given;
    }
}

/** Whether the field acts on all charges, or at least on all that can move. */
bool reachesAll(const Fit& fit, const OpenMM::System& system, const std::vector<double>& charges) {
    int numCharged = 0, numMobile = 0;
    for (int i = 0; i < system.getNumParticles(); i++) {
        numCharged += charges[i] != 0 ? 1 : 0;
        numMobile += charges[i] != 0 && (system.getParticleMass(i) > 0 || system.isVirtualSite(i)) ? 1 : 0;
    }
    return fit.numAgreeing >= NearlyAll * (fit.hasSeveralCharges && numMobile > 0 ? numMobile : numCharged);
}

}  // namespace

AppliedField::AppliedField(const OpenMM::System& system, const SamplingSettings& settings) {
    if (settings.appliedField) {
        constant = *settings.appliedField;
        return;
    }
    for (int i = 0; i < system.getNumForces(); i++)
        if (const auto* electrodes = dynamic_cast<const OpenMM::ConstantPotentialForce*>(&system.getForce(i))) {
            OpenMM::Vec3 field;
            electrodes->getExternalField(field);
            addTo(constant, toVector3(field));
        }
    readExternalForces(system, settings.charges);
}

void AppliedField::readExternalForces(const OpenMM::System& system, const std::vector<double>& givenCharges) {
    // A script may give each axis, or each kind of atom, a term or a Force of its own.
    std::vector<std::pair<const CustomExternalForce*, Term>> electric;
    std::vector<double> charges;
    Pushes total;
    for (int i = 0; i < system.getNumForces(); i++) {
        const auto* force = dynamic_cast<const CustomExternalForce*>(&system.getForce(i));
        if (force == nullptr)
            continue;
        if (charges.empty())
            charges = findCharges(system, givenCharges);
        for (const Term& term : listTerms(*force)) {
            if (!term.isLinear()) {
                for (const Vector3& place : TrialPlaces)
                    if (const Fit fit(findPushes(*force, term, place), charges); fit.hasSeveralCharges)
                        uniform = uniform && !fit.isElectric();
            } else if (const Pushes pushes = findPushes(*force, term, {}); Fit(pushes, charges).isElectric()) {
                electric.emplace_back(force, term);
                for (const auto& [particle, push] : pushes)
                    addTo(total[particle], push);
            }
        }
    }
    const Fit fit(total, charges);
    if (fit.witness < 0)
        return;
    if (!reachesAll(fit, system, charges)) {
        uniform = uniform && !fit.hasSeveralCharges;
        return;
    }

    // From now on, the push on one particle tells the field.
    std::vector<std::pair<Term, std::vector<double>>> parts;
    std::vector<double> own;
    for (const auto& [force, term] : electric)
        for (int i = 0, particle = 0; i < force->getNumParticles(); i++) {
            force->getParticleParameters(i, particle, own);
            if (particle == fit.witness)
                parts.emplace_back(term, own);
        }
    external = [parts, charge = charges[fit.witness]](const Parameters& parameters) {
        Vector3 field{};
        for (const auto& [term, ownParameters] : parts)
            addTo(field, term.forceOn(ownParameters, parameters), 1 / charge);
        return field;
    };
}

bool AppliedField::dependsOn(const OpenMM::Force& force) {
    const auto* custom = dynamic_cast<const CustomExternalForce*>(&force);
    if (custom == nullptr)
        return dynamic_cast<const OpenMM::ConstantPotentialForce*>(&force) != nullptr;
    const std::vector<Term> terms = listTerms(*custom);
    return std::any_of(terms.begin(), terms.end(), [](const Term& term) { return term.isLinear(); });
}

Vector3 AppliedField::at(const Parameters& parameters) const {
    constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
    Vector3 field = uniform ? constant : Vector3{unknown, unknown, unknown};
    if (external)
        addTo(field, external(parameters));
    return field;
}

}  // namespace PotMap
