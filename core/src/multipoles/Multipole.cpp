#include "potmap/core/multipoles/Multipole.h"

namespace PotMap {
namespace {

constexpr double TwoOverRootPi = 1.1283791670955126;
/** Below this (beta r)^2 the recurrence would divide rounding errors by r^6. The series then needs this many terms. */
constexpr double SeriesRange = 0.04;
constexpr int SeriesLength = 9;

// Both ways follow from the equation that K obeys: its Laplacian is kappa^2 K less 4 pi times the Gaussian.

RadialTerms nearCenter(const PairKernel& kernel, double r2) {
    const double beta = kernel.beta();
    std::array<double, SeriesLength + 3> atCenter{kernel(0)};
    double gaussian = 2 * TwoOverRootPi * beta * beta * beta;
    for (int n = 1; n < SeriesLength + 3; n++, gaussian *= 2 * beta * beta)
        atCenter[n] = (gaussian - kernel.screening * kernel.screening * atCenter[n - 1]) / (2 * n + 1);
    RadialTerms terms{};
    for (int m = SeriesLength - 1; m >= 0; m--)
        for (int n = 0; n < 4; n++)
            terms[n] = atCenter[n + m] - terms[n] * r2 / (2 * (m + 1));
    return terms;
}

}  // namespace

RadialTerms radialTerms(const PairKernel& kernel, double r2) {
    const double beta = kernel.beta();
    const double growth = 2 * beta * beta;
    if (kernel.isDensity) {
        const double value = kernel(r2);
        return {value, growth * value, growth * growth * value, growth * growth * growth * value};
    }
    if (beta == 0 && r2 < COINCIDENT_DISTANCE_SQUARED)
        return {};
    if (beta > 0 && beta * beta * r2 < SeriesRange)
        return nearCenter(kernel, r2);
    const double kappa = kernel.screening;
    const double r = std::sqrt(r2);
    const double value = kernel(r2);
    const double gaussian = beta > 0 ? TwoOverRootPi * beta * std::exp(-beta * beta * r2) : 0;
    double slope = gaussian;  // of r K
    if (kappa > 0 && beta > 0) {
        const double a = kappa / (2 * beta);
        slope -= kappa * (std::exp(a * a - kappa * r) * std::erfc(a - beta * r) - r * value);
    } else {
        slope -= kappa * r * value;
    }
    const double inverse2 = 1 / r2;
    const double first = (value - slope) * inverse2;
    const double second = (3 * first + kappa * kappa * value - growth * gaussian) * inverse2;
    return {value, first, second, (5 * second + kappa * kappa * first - growth * growth * gaussian) * inverse2};
}

RadialTerms nearTerms(const PairKernel& kernel, const PairKernel& wide, double r2) {
    RadialTerms terms = radialTerms(kernel, r2);
    const RadialTerms far = radialTerms(wide, r2);
    const double share = kernel.screening > 0 ? kernel.shareOf(wide) : 1;
    for (int n = 0; n < 4; n++)
        terms[n] -= share * far[n];
    return terms;
}

void addReading(const Multipole& source, const Vector3& d, const RadialTerms& terms, double factor, PointReading& sum) {
    Vector3 pulled;
    multiply(source.moments.quadrupole.data(), d.data(), pulled.data());
    const double dipolar = dot(source.moments.dipole, d);
    const double quadrupolar = dot(pulled, d);
    sum[0] += factor * (source.charge * terms[0] + dipolar * terms[1] + quadrupolar * terms[2]);
    const double outward = source.charge * terms[1] + dipolar * terms[2] + quadrupolar * terms[3];
    for (int k = 0; k < 3; k++)
        sum[k + 1] += factor * (outward * d[k] - source.moments.dipole[k] * terms[1] - 2 * pulled[k] * terms[2]);
}

}  // namespace PotMap
