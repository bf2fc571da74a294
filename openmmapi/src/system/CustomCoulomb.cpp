// A Coulomb term is known by its dependence on the distance, whatever its parameters are called.

#include "system/CustomCoulomb.h"

#include <algorithm>
#include <cmath>

#include "openmm/ATMForce.h"
#include "openmm/CustomBondForce.h"
#include "openmm/CustomCVForce.h"
#include "openmm/CustomNonbondedForce.h"
#include "openmm/NonbondedForce.h"
#include "system/Formula.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

/** In nm. Damping and cutoffs leave Coulomb's law alone at the first distance, and soft cores at the second. */
constexpr double Near = 1e-4, Far = 1e3;

/** A pair energy, whose global parameters are tried at several values since each may switch a term off. */
class PairEnergy {
public:
    template <class CustomForce>
    PairEnergy(const CustomForce& force, const std::vector<std::string>& pairVariables,
               const std::map<std::string, int>& functions = {})
        : energy(parseFormula(force.getEnergyFunction(), functions)), trials(3, activeGlobals(force)) {
        for (int i = 0; i < force.getNumGlobalParameters(); i++) {
            trials[1][force.getGlobalParameterName(i)] = 0;
            trials[2][force.getGlobalParameterName(i)] = 1;
        }
        for (Variables& trial : trials)
            for (const std::string& name : pairVariables)
                trial[name] = GenericValue;
    }

    /** Whether it multiplies a term that falls as 1/r, or as 1/r^2 in a dielectric that grows with the distance. */
    bool isCharge(const std::string& variable) const {
        const Formula share = energy.differentiate(variable).optimize();
        return fallsBy(share, Near, 2, 4) || fallsBy(share, Far, 2, 4);
    }
    /** Whether the term that it multiplies is left at a great distance. */
    bool isUndamped(const std::string& variable) const {
        return fallsBy(energy.differentiate(variable).optimize(), Far, 0, 4);
    }
    bool hasCoulombTail() const { return fallsBy(energy.differentiate("r").optimize(), Far, 4, 4); }

private:
    /** Whether doubling the distance divides the formula by a factor in this range. */
    bool fallsBy(const Formula& formula, double r, double least, double most) const {
        return std::any_of(trials.begin(), trials.end(), [&](Variables variables) {
            variables["r"] = r;
            const double value = formula.evaluate(variables);
            variables["r"] = 2 * r;
            const double factor = value / formula.evaluate(variables);
            return factor > 0.98 * least && factor < 1.02 * most;
        });
    }

    Formula energy;
    std::vector<Variables> trials;
};

std::map<std::string, int> listFunctions(const OpenMM::CustomNonbondedForce& force) {
    std::map<std::string, int> functions;
    for (int i = 0; i < force.getNumTabulatedFunctions(); i++) {
        const OpenMM::TabulatedFunction& function = force.getTabulatedFunction(i);
        const int numArguments = hasTypeNamed(function, "3D") ? 3 : hasTypeNamed(function, "2D") ? 2 : 1;
        functions[force.getTabulatedFunctionName(i)] = numArguments;
    }
    return functions;
}

bool addsCharges(const OpenMM::CustomNonbondedForce& force, const OrdinaryCharges& charges) {
    std::vector<std::string> variables;
    for (int i = 0; i < force.getNumPerParticleParameters(); i++)
        for (const char* suffix : {"1", "2"})
            variables.push_back(force.getPerParticleParameterName(i) + suffix);
    for (int i = 0; i < force.getNumComputedValues(); i++) {
        std::string name, expression;
        force.getComputedValueParameters(i, name, expression);
        variables.insert(variables.end(), {name + "1", name + "2"});
    }
    const PairEnergy energy(force, variables, listFunctions(force));

    const int numParticles = std::min(force.getNumParticles(), static_cast<int>(charges.base.size()));
    bool hasChargeParameter = false;
    bool adds = false;
    std::vector<double> parameters;
    for (int column = 0; column < force.getNumPerParticleParameters(); column++) {
        const std::string name = force.getPerParticleParameterName(column) + "1";
        if (!energy.isCharge(name))
            continue;
        bool hasAny = false, differs = false, isMissing = false;
        for (int i = 0; i < numParticles; i++) {
            force.getParticleParameters(i, parameters);
            const double charge = parameters.at(column);
            hasAny = hasAny || charge != 0;
            differs = differs || (charge != 0 && std::abs(charge - charges.base[i]) > 1e-6);
            isMissing = isMissing || (charge != 0 && !charges.isCharged[i]);
        }
        // These are the NonbondedForce's charges, so any other factor of the term only selects pairs.
        if (hasAny && !differs)
            return false;
        hasChargeParameter = true;
        adds = adds || isMissing || (differs && energy.isUndamped(name));
    }
    // Else the charges may be constants, tables or computed values.
    return hasChargeParameter ? adds : energy.hasCoulombTail();
}

/** Scaled 1-4 pairs often lie in such a Force, so only a term on a particle without a charge counts. */
bool addsCharges(const OpenMM::CustomBondForce& force, const OrdinaryCharges& charges) {
    std::vector<std::string> names(force.getNumPerBondParameters());
    for (int i = 0; i < force.getNumPerBondParameters(); i++)
        names[i] = force.getPerBondParameterName(i);
    const PairEnergy energy(force, names);
    std::vector<int> factors;
    for (int i = 0; i < force.getNumPerBondParameters(); i++)
        if (energy.isCharge(names[i]))
            factors.push_back(i);
    if (factors.empty() && !energy.hasCoulombTail())
        return false;
    std::vector<double> parameters;
    for (int bond = 0; bond < force.getNumBonds(); bond++) {
        int first = 0, second = 0;
        force.getBondParameters(bond, first, second, parameters);
        const bool isOn = std::all_of(factors.begin(), factors.end(), [&](int i) { return parameters.at(i) != 0; });
        if (isOn && !(charges.isCharged.at(first) && charges.isCharged.at(second)))
            return true;
    }
    return false;
}

bool addsCharges(const OpenMM::NonbondedForce& force, const OrdinaryCharges& charges) {
    for (int i = 0; i < force.getNumParticles(); i++) {
        double charge = 0, sigma = 0, epsilon = 0;
        force.getParticleParameters(i, charge, sigma, epsilon);
        if (charge != 0 && !charges.isCharged.at(i))
            return true;
    }
    return false;
}

std::string findIn(const OpenMM::Force& force, const OrdinaryCharges& charges) {
    if (const auto* pairs = dynamic_cast<const OpenMM::CustomNonbondedForce*>(&force))
        return addsCharges(*pairs, charges) ? "a CustomNonbondedForce" : "";
    if (const auto* bonds = dynamic_cast<const OpenMM::CustomBondForce*>(&force))
        return addsCharges(*bonds, charges) ? "a CustomBondForce" : "";
    if (const auto* nonbonded = dynamic_cast<const OpenMM::NonbondedForce*>(&force))
        return addsCharges(*nonbonded, charges) ? "a NonbondedForce" : "";
    if (const auto* variables = dynamic_cast<const OpenMM::CustomCVForce*>(&force))
        for (int i = 0; i < variables->getNumCollectiveVariables(); i++)
            if (const std::string inner = findIn(variables->getCollectiveVariable(i), charges); !inner.empty())
                return inner + " inside a CustomCVForce";
    if (const auto* transfer = dynamic_cast<const OpenMM::ATMForce*>(&force))
        for (int i = 0; i < transfer->getNumForces(); i++)
            if (const std::string inner = findIn(transfer->getForce(i), charges); !inner.empty())
                return inner + " inside an ATMForce";
    return "";
}

}  // namespace

std::string findCustomCoulomb(const OpenMM::System& system, const OrdinaryCharges& charges) {
    for (int i = 0; i < system.getNumForces(); i++)
        if (std::string found = findIn(system.getForce(i), charges); !found.empty())
            return found;
    return "";
}

}  // namespace PotMap
