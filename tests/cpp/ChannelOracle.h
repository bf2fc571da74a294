#pragma once

// The definitions of densities, screening and plane means, as plain sums. Nothing here includes or calls the product.

#include "Oracle.h"

namespace Testing {

/** The sum of charge times a normalised Gaussian, over all images. */
std::vector<double> exactDensity(const Frame& frame, double sigma, const std::vector<Vec3>& points);

/** The full-range potential in a salt solution with a dielectric constant of 1, in kJ/mol/e. */
std::vector<double> exactScreened(const Frame& frame, double sigma, double debyeLength,
                                  const std::vector<Vec3>& points);

/** The mean over the plane across `axis` through each point, of the potential or else of the density. */
std::vector<double> exactPlaneMeans(const Frame& frame, const Definition& definition, double debyeLength,
                                    bool isDensity, int axis, const std::vector<Vec3>& points);

}  // namespace Testing
