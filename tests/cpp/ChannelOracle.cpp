#include "ChannelOracle.h"

#include <cmath>

namespace Testing {
namespace {

/** Simpson's rule. */
template <class Function>
double integrate(double low, double high, int intervals, const Function& function) {
    const double step = (high - low) / intervals;
    double sum = function(low) + function(high);
    for (int i = 1; i < intervals; i++)
        sum += (i % 2 == 0 ? 2 : 4) * function(low + i * step);
    return sum * step / 3;
}

/** The inverse transform of 4 pi exp(-k^2 sigma^2 / 2) / (k^2 + 1 / lambda^2), tabulated by quadrature. */
std::function<double(double)> screenedCharge(double sigma, double lambda) {
    if (sigma == 0)
        return [lambda](double r) { return r < 5e-5 ? 0 : std::exp(-r / lambda) / r; };
    const double step = sigma / 100;
    std::vector<double> table;
    for (int i = 0; i <= 1001; i++) {
        const double r = std::max(1e-9, i * step);
        table.push_back(integrate(0, 8 / sigma, 4000, [&](double k) {
            return 2 / Pi * k * std::sin(k * r) / r * std::exp(-k * k * sigma * sigma / 2) /
                   (k * k + 1 / (lambda * lambda));
        }));
    }
    return [=](double r) {
        // Far out, any spherical charge has the potential of a point.
        if (r >= 1000 * step)
            return table[1000] * 1000 * step / r * std::exp((1000 * step - r) / lambda);
        const auto i = static_cast<std::size_t>(r / step);
        return table[i] + (r / step - static_cast<double>(i)) * (table[i + 1] - table[i]);
    };
}

/** A unit charge's plane mean times the plane's area, at the distance z from it along a period of this length. */
double sheet(const Definition& definition, double lambda, bool isDensity, double period, double z) {
    const double sigma = definition.smearing;
    z -= period * std::floor(z / period);
    double sum = 0;
    if (isDensity) {
        for (int image = -5; image <= 5; image++)
            sum += std::exp(-std::pow((z + image * period) / sigma, 2) / 2) / (std::sqrt(2 * Pi) * sigma);
    } else if (!definition.fullRange) {
        const double cutoff = definition.cutoff;
        for (int image = -5; image <= 5; image++)
            if (const double height = std::abs(z + image * period); height < cutoff)
                sum += integrate(height, cutoff, 400, [&](double r) {
                    return 2 * Pi * (sigma > 0 ? std::erf(r / (std::sqrt(2) * sigma)) : 1) *
                           std::pow(1 - r * r / (cutoff * cutoff), 2);
                });
    } else if (sigma > 0) {
        const double kappa2 = lambda > 0 ? 1 / (lambda * lambda) : 0;
        for (int n = lambda > 0 ? 0 : 1; 2 * Pi * n * sigma < 8 * period; n++) {
            const double k = 2 * Pi * n / period;
            sum += (n == 0 ? 1 : 2) * 4 * Pi / period * std::cos(k * z) * std::exp(-k * k * sigma * sigma / 2) /
                   (k * k + kappa2);
        }
    } else if (lambda > 0) {
        sum = 2 * Pi * lambda * std::cosh((z - period / 2) / lambda) / std::sinh(period / 2 / lambda);
    } else {
        sum = 2 * Pi * (z * z / period - z + period / 6);
    }
    return sum;
}

}  // namespace

std::vector<double> exactDensity(const Frame& frame, double sigma, const std::vector<Vec3>& points) {
    return sumOverPairs(frame, points, 7 * sigma, [&](double r) {
        return std::exp(-r * r / (2 * sigma * sigma)) / std::pow(2 * Pi * sigma * sigma, 1.5);
    });
}

std::vector<double> exactScreened(const Frame& frame, double sigma, double debyeLength,
                                  const std::vector<Vec3>& points) {
    const auto potential = screenedCharge(sigma, debyeLength);
    return sumOverPairs(frame, points, frame.box ? 14 * debyeLength + 5 * sigma : INFINITY,
                        [&](double r) { return Coulomb * potential(r); });
}

std::vector<double> exactPlaneMeans(const Frame& frame, const Definition& definition, double debyeLength,
                                    bool isDensity, int axis, const std::vector<Vec3>& points) {
    const BoxVectors& box = *frame.box;
    const double period = box[axis][axis];
    const double area = box[0][0] * box[1][1] * box[2][2] / period;
    std::vector<double> means(points.size());
    for (std::size_t i = 0; i < points.size(); i++)
        for (std::size_t j = 0; j < frame.charges.size(); j++)
            if (frame.charges[j] != 0)
                means[i] +=
                    (isDensity ? 1 : Coulomb) * frame.charges[j] / area *
                    sheet(definition, debyeLength, isDensity, period, points[i][axis] - frame.positions[j][axis]);
    return means;
}

}  // namespace Testing
