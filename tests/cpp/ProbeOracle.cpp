#include "ProbeOracle.h"

#include <algorithm>
#include <cmath>

namespace Testing {
namespace {

/** Both sums end where their Gaussian is exp(-Reach^2). */
constexpr double Reach = 5.3;

double norm(const Vec3& v) {
    return std::sqrt(v.dot(v));
}

/** The integer combinations of three vectors that are no longer than `radius`. `duals` are their reciprocals. */
std::vector<Vec3> latticeWithin(const BoxVectors& vectors, const BoxVectors& duals, double radius) {
    const auto most = [&](int axis) { return static_cast<int>(radius * norm(duals[axis])); };
    std::vector<Vec3> lattice;
    for (int i = -most(0); i <= most(0); i++)
        for (int j = -most(1); j <= most(1); j++)
            for (int k = -most(2); k <= most(2); k++)
                if (const Vec3 point = vectors[0] * i + vectors[1] * j + vectors[2] * k; norm(point) <= radius)
                    lattice.push_back(point);
    return lattice;
}

}  // namespace

SiteOracle::SiteOracle(Frame given) : frame(std::move(given)) {
    if (!frame.box)
        return;
    const BoxVectors& box = *frame.box;
    const double volume = box[0].dot(box[1].cross(box[2]));
    const BoxVectors duals{box[1].cross(box[2]) / volume, box[2].cross(box[0]) / volume, box[0].cross(box[1]) / volume};
    cutoff = 1.3 * std::cbrt(volume);
    alpha = Reach / cutoff;
    translations = latticeWithin(box, duals, cutoff + (norm(box[0]) + norm(box[1]) + norm(box[2])) / 2);
    for (const double charge : frame.charges)
        background -= Pi * charge / (alpha * alpha * volume);
    for (const Vec3& frequency : latticeWithin(duals, box, Reach * alpha / Pi)) {
        const Vec3 k = frequency * (2 * Pi);
        if (k.dot(k) == 0)
            continue;
        std::complex<double> structure;
        for (size_t i = 0; i < frame.charges.size(); i++)
            if (frame.charges[i] != 0)
                structure += frame.charges[i] * std::polar(1.0, -k.dot(frame.positions[i]));
        waves.push_back({k, structure * (4 * Pi / volume * std::exp(-k.dot(k) / (4 * alpha * alpha)) / k.dot(k))});
    }
}

Vec3 SiteOracle::wrapped(const Vec3& d) const {
    if (!frame.box)
        return d;
    const Vec3 f = toFractional(*frame.box, d);
    return d - fromFractional(*frame.box, {std::round(f[0]), std::round(f[1]), std::round(f[2])});
}

Vec3 SiteOracle::nearestImage(const Vec3& d) const {
    const Vec3 start = wrapped(d);
    return start + *std::min_element(translations.begin(), translations.end(),
                                     [&](const Vec3& a, const Vec3& b) { return norm(start + a) < norm(start + b); });
}

void SiteOracle::addImage(const Vec3& d, double charge, bool isLeftOut, SiteValues& sum) const {
    const double r = norm(d);
    const double peak = 2 * alpha / std::sqrt(Pi);
    if (r < 5e-5) {
        sum.potential -= charge * peak * (1 - alpha * alpha * r * r / 3);
        sum.field -= d * (charge * peak * 2 * alpha * alpha / 3);
        return;
    }
    const double screened = (isLeftOut ? -std::erf(alpha * r) : std::erfc(alpha * r)) / r;
    sum.potential += charge * screened;
    sum.field += d * (charge * (screened + peak * std::exp(-alpha * alpha * r * r)) / (r * r));
}

SiteValues SiteOracle::at(const Vec3& site, const std::vector<int>& excluded) const {
    SiteValues sum{background, {}};
    for (int i = 0; i < static_cast<int>(frame.charges.size()); i++) {
        if (frame.charges[i] == 0)
            continue;
        const Vec3 d = wrapped(site - frame.positions[i]);
        const bool isExcluded = std::count(excluded.begin(), excluded.end(), i) > 0;
        const Vec3 nearest = isExcluded ? nearestImage(d) : d;
        for (const Vec3& translation : translations) {
            const Vec3 image = d + translation;
            const bool isLeftOut = isExcluded && image == nearest;
            if (isLeftOut || !frame.box || image.dot(image) < cutoff * cutoff)
                addImage(image, frame.charges[i], isLeftOut, sum);
        }
    }
    for (const Wave& wave : waves) {
        const std::complex<double> term = wave.amplitude * std::polar(1.0, wave.k.dot(site));
        sum.potential += term.real();
        sum.field += wave.k * term.imag();
    }
    return {Coulomb * sum.potential, sum.field * Coulomb};
}

}  // namespace Testing
