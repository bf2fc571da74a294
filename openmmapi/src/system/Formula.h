#pragma once

// The energy expressions of custom Forces, read with OpenMM's own parser.

#include <map>
#include <string>
#include <vector>

#include "lepton/ParsedExpression.h"

namespace PotMap {

using Formula = Lepton::ParsedExpression;
using Variables = std::map<std::string, double>;

/** Each of these functions, given with its number of arguments, is taken to be 1 everywhere. */
Formula parseFormula(const std::string& text, const std::map<std::string, int>& opaqueFunctions = {});

/** The terms whose sum it is. */
std::vector<Formula> splitTerms(const Formula& formula);

bool usesVariable(const Formula& formula, const std::string& name);

/** A value that makes no usual factor vanish, as 0 and 1 do. */
inline constexpr double GenericValue = 0.7;

/** A custom Force's global parameters at their defaults, but with none switched off. */
template <class CustomForce>
Variables activeGlobals(const CustomForce& force) {
    Variables variables;
    for (int i = 0; i < force.getNumGlobalParameters(); i++) {
        const double value = force.getGlobalParameterDefaultValue(i);
        variables[force.getGlobalParameterName(i)] = value != 0 ? value : GenericValue;
    }
    return variables;
}

}  // namespace PotMap
