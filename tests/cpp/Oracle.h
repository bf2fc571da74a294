#pragma once

// The definitions of the potential, as plain sums. Nothing here includes or calls the product.

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "openmm/Vec3.h"

namespace Testing {

using OpenMM::Vec3;
using BoxVectors = std::array<Vec3, 3>;

inline constexpr double Pi = 3.14159265358979323846;
/** In kJ nm/mol/e^2. */
inline constexpr double Coulomb = 138.935457644;

/** Point charges, repeated without end if there is a box. */
struct Frame {
    std::vector<Vec3> positions;
    std::vector<double> charges;
    std::optional<BoxVectors> box;
};

/** Which potential is meant. Lengths are in nm. */
struct Definition {
    bool fullRange = false;
    double cutoff = 0;
    double smearing = 0;
    double exclusionRadius = 0;
};

/** The potential at each point, in kJ/mol/e. The Ewald sum is good to about 1e-9, and the others to rounding. */
std::vector<double> exactPotential(const Frame& frame, const Definition& definition, const std::vector<Vec3>& points);

/** At each point, the sum of charge times `kernel(r)` over the charges and images within `reach`. */
std::vector<double> sumOverPairs(const Frame& frame, const std::vector<Vec3>& points, double reach,
                                 const std::function<double(double)>& kernel);

/** For each point, whether a charge or one of its images lies within `radius`. */
std::vector<bool> nearCharges(const Frame& frame, const std::vector<Vec3>& points, double radius);

/** The coefficients of the box vectors that add up to `position`. */
Vec3 toFractional(const BoxVectors& box, const Vec3& position);
Vec3 fromFractional(const BoxVectors& box, const Vec3& fractions);

}  // namespace Testing
