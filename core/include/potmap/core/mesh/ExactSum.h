#pragma once

#include <vector>

#include "potmap/core/PairKernel.h"
#include "potmap/core/Sources.h"

namespace PotMap {

/**
 * The sum of strength times K at a few hundred points, with no mesh: pair by pair, or as an Ewald sum.
 *
 * @param accuracy  the share of a term at which an Ewald sum's two halves end
 */
std::vector<double> exactSum(const PairKernel& kernel, const Scene& scene, const std::vector<Vector3>& points,
                             double accuracy);

}  // namespace PotMap
