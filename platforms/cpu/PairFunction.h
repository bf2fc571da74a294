#pragma once

#include <array>

#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

inline constexpr int SofteningDegree = 14;

/**
 * The function f that the loops sum over pairs. Lengths are in units of its range, and s is the squared distance:
 *
 *     f(s) = 2 (1 - taper s)^2 / sqrt(max(s + softening(s), core2)) - polynomial(1/2 - s)
 *
 * For a density it is polynomial(s)^8 below s = 1 instead. The factor 2 saves a multiplication in Newton's method for
 * the root. Coefficients start with the highest power.
 */
struct PairFunction {
    bool isSmeared = false;
    bool isDensity = false;
    float taper = 0;
    float core2 = 0;
    /** Below this s, the first term is `atSource`. */
    float coincident2 = 0;
    float atSource = 0;
    /** From this s on, neither the core nor the smearing matters. */
    float near2 = 0;
    /** The softening is a polynomial in min(s * softeningScale, 2) - 1. */
    float softeningScale = 0;
    std::array<float, SofteningDegree + 1> softening{};
    /** 0, 4, 6 or 8. */
    int degree = 0;
    std::array<float, MAX_SPLINE_ORDER + 1> polynomial{};
};

/** All of a K that has a cutoff, but levelled off inside `coreRadius` (nm). */
PairFunction wholeFunction(const PairKernel& kernel, double coreRadius);

PairFunction remainderFunction(const PairKernel& kernel, const Remainder& remainder);

}  // namespace PotMap
