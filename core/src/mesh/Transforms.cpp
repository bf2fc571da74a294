#include "mesh/Transforms.h"

#include <algorithm>
#include <array>
#include <complex>

namespace PotMap {
namespace {

double sinc(double x) {
    return x == 0 ? 1 : std::sin(x) / x;
}

/** The shell from `inner` to `outer`, by 8-point Gauss-Legendre rules on panels of under one wavelength. */
double transformShell(const PairKernel& kernel, double inner, double outer, double k) {
    constexpr std::array nodes{0.1834346424956498, 0.5255324099163290, 0.7966664774136267, 0.9602898564975363};
    constexpr std::array weights{0.3626837833783620, 0.3137066458778873, 0.2223810344533745, 0.1012285362903763};
    const int numPanels = 3 + static_cast<int>(k * (outer - inner) / 6);
    const double halfWidth = (outer - inner) / (2 * numPanels);
    // Not K itself, whose hole around a coincident charge is no part of the smooth function.
    const auto timesDistance = [inverseCutoff2 = kernel.taper(), beta = kernel.beta()](double r) {
        const double taper = 1 - r * r * inverseCutoff2;
        return taper * taper * (beta > 0 && beta * r < 5 ? std::erf(beta * r) : 1);
    };
    // Phases advance by rotation, which spares a sine at every node. The floor makes sin(k r)/k tend to r.
    const double wave = std::max(k, 1e-100);
    std::array<std::complex<double>, nodes.size()> offsets;
    for (std::size_t i = 0; i < nodes.size(); i++)
        offsets[i] = std::polar(1.0, wave * halfWidth * nodes[i]);
    const std::complex<double> advance = std::polar(1.0, 2 * wave * halfWidth);
    std::complex<double> phase = std::polar(1.0, wave * (inner + halfWidth));
    double sum = 0;
    for (int panel = 0; panel < numPanels; panel++, phase *= advance) {
        const double middle = inner + halfWidth * (2 * panel + 1);
        for (std::size_t i = 0; i < nodes.size(); i++) {
            const double above = timesDistance(middle + halfWidth * nodes[i]);
            const double below = timesDistance(middle - halfWidth * nodes[i]);
            sum += weights[i] * ((above + below) * phase.imag() * offsets[i].real() +
                                 (above - below) * phase.real() * offsets[i].imag());
        }
    }
    return 4 * Pi * halfWidth * sum / wave;
}

/** j_n(x) / x^n for the spherical Bessel functions n = 0, ..., last. */
std::vector<double> scaledBessels(int last, double x) {
    std::vector<double> values(last + 1);
    if (x > last + 1) {  // The upward recurrence is stable here.
        values[0] = std::sin(x) / x;
        values[1] = (values[0] - std::cos(x)) / (x * x);
        for (int n = 1; n < last; n++)
            values[n + 1] = ((2 * n + 1) * values[n] - values[n - 1]) / (x * x);
        return values;
    }
    double leading = 1;
    for (int n = 0; n <= last; n++) {
        leading /= 2 * n + 1;
        double term = leading;
        for (int m = 1; std::abs(term) > 1e-18 * leading; m++) {
            values[n] += term;
            term *= -x * x / (2 * m * (2 * n + 2 * m + 1));
        }
    }
    return values;
}

/** The power of a spline's transform at all aliases of a frequency, relative to the power at the frequency itself. */
double aliasRatio(int order, double cycles) {
    double sum = 0;
    for (int m = 1; m <= 8 + static_cast<int>(cycles); m++)
        for (const double alias : {cycles - m, cycles + m}) {
            const double ratio2 = std::min(cycles * cycles / (alias * alias), 1e20);
            double power = 1;
            for (int i = 0; i < order; i++)
                power *= ratio2;
            sum += power;
        }
    return sum;
}

}  // namespace

double transformInside(const PairKernel& kernel, double radius, double k) {
    // A narrow Gaussian needs panels of its own.
    const double core = std::min(radius, 7 * kernel.smearing);
    return (core > 0 ? transformShell(kernel, 0, core, k) : 0) +
           (core < radius ? transformShell(kernel, core, radius, k) : 0);
}

double transform(const PairKernel& kernel, double k) {
    if (kernel.cutoff > 0 && !kernel.isDensity)
        return transformInside(kernel, kernel.cutoff, k);
    const double variance = kernel.smearing * kernel.smearing;
    const double gaussian = std::exp(-0.5 * k * k * variance);
    if (kernel.isDensity)
        return std::pow(2 * Pi * variance, 1.5) * gaussian;
    return 4 * Pi * gaussian / (k * k + kernel.screening * kernel.screening);
}

double transform(const PairKernel& kernel, const Remainder& remainder, double k) {
    if (remainder.radius == 0)
        return 0;
    double result = transformInside(kernel, remainder.radius, k);
    const auto powers = transformPowers(remainder.radius, static_cast<int>(remainder.polynomial.size()) - 1, k);
    for (std::size_t j = 0; j < powers.size(); j++)
        result -= remainder.polynomial[j] * powers[j];
    return result;
}

std::vector<double> transformPowers(double radius, int degree, double k) {
    const std::vector<double> bessels = scaledBessels(degree + 1, k * radius);
    std::vector<double> result(degree + 1);
    double factor = 4 * Pi * radius * radius * radius;
    for (int j = 0; j <= degree; j++) {
        result[j] = factor * bessels[j + 1];
        factor *= 2 * (j + 1);
    }
    return result;
}

double aliasedShare(int order, double cycles) {
    if (cycles >= 1)
        return 1;
    const double ratio = aliasRatio(order, cycles);
    return ratio / (1 + ratio);
}

double sharpeningFactor(int order, double cycles) {
    return std::pow(sinc(Pi * cycles), -2 * order) * std::pow(1 + aliasRatio(order, std::abs(cycles)), -2);
}

double fftSize(double least) {
    if (least > MaxGridPoints)
        return least;
    for (int size = std::max(MAX_SPLINE_ORDER, static_cast<int>(std::ceil(least)));; size++) {
        int rest = size;
        for (const int factor : {2, 3, 5, 7})
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1 && size % 2 == 0)
            return size;
    }
}

}  // namespace PotMap
