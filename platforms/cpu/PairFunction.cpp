#include "PairFunction.h"

#include <algorithm>

#include "Polynomial.h"

namespace PotMap {
namespace {

/** Beyond this x^2, erf(x) is 1 to within 4e-7. */
constexpr double SmearingEnd = 13;

template <std::size_t Size>
void setCoefficients(const std::vector<double>& polynomial, double scale, std::array<float, Size>& coefficients) {
    std::transform(polynomial.rbegin(), polynomial.rend(), coefficients.begin(),
                   [&](double c) { return static_cast<float>(scale * c); });
}

PairFunction makeFunction(const PairKernel& kernel, double range, double coreRadius) {
    const double range2 = range * range;
    PairFunction function;
    function.taper = static_cast<float>(range2 * kernel.taper());
    function.core2 = function.near2 = static_cast<float>(coreRadius * coreRadius / range2);
    function.coincident2 = static_cast<float>(COINCIDENT_DISTANCE_SQUARED / range2);
    function.atSource = static_cast<float>(2 * range * kernel.screening);
    if (kernel.smearing > 0) {
        // erf(x)/x = 1/sqrt(x^2 + softening), and the softening is a smooth function of x^2 that soon vanishes.
        const double unit2 = 2 * kernel.smearing * kernel.smearing / range2;
        const auto softening = [](double t) {
            const double x2 = (t + 1) * SmearingEnd / 2;
            return x2 / std::pow(std::erf(std::sqrt(x2)), 2) - x2;
        };
        function.isSmeared = true;
        setCoefficients(fitPolynomial(SofteningDegree, -1, 1, softening), unit2, function.softening);
        function.softeningScale = static_cast<float>(2 / (SmearingEnd * unit2));
        function.near2 = std::max(function.near2, static_cast<float>(SmearingEnd * unit2));
    }
    return function;
}

}  // namespace

PairFunction wholeFunction(const PairKernel& kernel, double coreRadius) {
    return makeFunction(kernel, kernel.cutoff, coreRadius);
}

PairFunction remainderFunction(const PairKernel& kernel, const Remainder& remainder) {
    const double range = remainder.radius;
    if (kernel.isDensity) {
        PairFunction function;
        function.isDensity = true;
        function.degree = MAX_SPLINE_ORDER;
        const auto root = [&](double s) { return std::pow(2 * range * kernel.nearPart(s * range * range), 1.0 / 8); };
        setCoefficients(fitPolynomial(function.degree, 0, 1, root), 1, function.polynomial);
        return function;
    }
    // This core only keeps the root finite.
    PairFunction function = makeFunction(kernel, range, 1e-17 * range);
    // Centring the variable keeps the coefficients, and so the rounding, small.
    const auto smooth = [&](double t) { return remainder.smoothPart((0.5 - t) * range * range); };
    function.degree = static_cast<int>(remainder.polynomial.size()) - 1;
    setCoefficients(fitPolynomial(function.degree, -0.5, 0.5, smooth), 2 * range, function.polynomial);
    return function;
}

}  // namespace PotMap
