#pragma once

#include <array>

#include "potmap/core/PairKernel.h"
#include "potmap/core/Sources.h"

namespace PotMap {

/** The higher moments of a source, which gives (q + dipole . D + D . quadrupole . D) K, with D the gradient by its
 * position. */
struct Poles {
    Vector3 dipole{};  ///< in e nm
    /** In e nm^2, by rows. It is symmetric, and in Cartesian axes it has no trace. */
    std::array<double, 9> quadrupole{};

    /** In the coordinates that this matrix, stored by rows, makes of a position; and times a factor. */
    Poles transformed(const double* matrix, double factor = 1) const {
        Poles result;
        std::array<double, 9> half{};
        multiply(matrix, dipole.data(), result.dipole.data());
        for (int i = 0; i < 9; i += 3)
            multiply(quadrupole.data(), matrix + i, half.data() + i);
        for (int i = 0; i < 9; i += 3)
            multiply(matrix, half.data() + i, result.quadrupole.data() + i);
        for (double& value : result.dipole)
            value *= factor;
        for (double& value : result.quadrupole)
            value *= factor;
        return result;
    }
};

/** A source that is more than a point charge. */
struct Multipole {
    Vector3 position{};
    double charge = 0;
    Poles moments;
    /** The sigma of a Gaussian that all of it is spread over, in nm. */
    double width = 0;

    Multipole scaled(double factor) const {
        constexpr std::array<double, 9> identity{1, 0, 0, 0, 1, 0, 0, 0, 1};
        return {position, factor * charge, factor == 1 ? moments : moments.transformed(identity.data(), factor), width};
    }
};

/** A source beyond this squared distance gives nothing, and its moments might overflow. */
inline constexpr double FarthestSquared = 1e200;

/** K at one distance, and then each term's derivative times -1/r. */
using RadialTerms = std::array<double, 4>;

/** For the full range or a density. */
RadialTerms radialTerms(const PairKernel& kernel, double r2);
/** Those of `kernel` less its share of `wide`: a potential that ends within a few of the wider sigma. */
RadialTerms nearTerms(const PairKernel& kernel, const PairKernel& wide, double r2);

/** The potential, then the field, with k = 1. */
using PointReading = std::array<double, 4>;

/** `d` leads from the source to the point. Only the first three terms count. */
inline double potentialOf(const Multipole& source, const Vector3& d, const RadialTerms& terms) {
    Vector3 pulled;
    multiply(source.moments.quadrupole.data(), d.data(), pulled.data());
    return source.charge * terms[0] + dot(source.moments.dipole, d) * terms[1] + dot(pulled, d) * terms[2];
}

void addReading(const Multipole& source, const Vector3& d, const RadialTerms& terms, double factor, PointReading& sum);

}  // namespace PotMap
