#pragma once

#include <optional>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/**
 * The potential of all images of a unit charge but the eight around a site, in a rectangular box, with k = 1. With u
 * the displacement along a box vector, it is a smooth function of the three t = 4 |u| - 1.
 */
struct ImagePolynomial {
    static constexpr int LeastDegree = 4, MostDegree = 8;
    static constexpr int NodesPerAxis = MostDegree + 1;
    static constexpr int NumNodes = NodesPerAxis * NodesPerAxis * NodesPerAxis;

    /** The coordinates u at which `fit` needs the potential. */
    static Vector3 node(int index);

    /** Chebyshev's interpolation, less the degrees whose field is negligible. None if that needs a higher degree. */
    static std::optional<ImagePolynomial> fit(std::vector<double> potentials, const Vector3& sides, double tolerance);

    /** The largest sum of the three powers. */
    int degree = 0;
    /** In the order of Horner's rule: all powers fall, that of the third t fastest. */
    std::vector<float> coefficients;
};

}  // namespace PotMap
