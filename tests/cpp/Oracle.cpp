#include "Oracle.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

namespace Testing {
namespace {

constexpr double CoincidenceRadius = 5e-5;
/** Both halves of the Ewald sum stop where their Gaussian has fallen to exp(-EwaldWidths^2). */
constexpr double EwaldWidths = 4.7;

struct Charge {
    Vec3 position;
    double charge;
};

double volume(const BoxVectors& box) {
    return box[0].dot(box[1].cross(box[2]));
}

BoxVectors reciprocal(const BoxVectors& box) {
    const double scale = 1 / volume(box);
    return {box[1].cross(box[2]) * scale, box[2].cross(box[0]) * scale, box[0].cross(box[1]) * scale};
}

/** Every charge and image that may lie within `reach` of one of the points. */
std::vector<Charge> listCharges(const Frame& frame, const std::vector<Vec3>& points, double reach) {
    std::vector<Charge> charges;
    for (size_t i = 0; i < frame.positions.size(); i++) {
        if (frame.charges[i] != 0) {
            charges.push_back({frame.positions[i], frame.charges[i]});
        }
    }
    if (!frame.box) {
        return charges;
    }
    const BoxVectors& box = *frame.box;
    const BoxVectors normals = reciprocal(box);
    Vec3 low = toFractional(box, points.front());
    Vec3 high = low;
    for (const Vec3& point : points) {
        for (int axis = 0; axis < 3; axis++) {
            const double margin = reach * std::sqrt(normals[axis].dot(normals[axis]));
            low[axis] = std::min(low[axis], point.dot(normals[axis]) - margin);
            high[axis] = std::max(high[axis], point.dot(normals[axis]) + margin);
        }
    }
    std::vector<Charge> images;
    for (const auto& [position, charge] : charges) {
        const Vec3 first = low - toFractional(box, position);
        const Vec3 last = high - toFractional(box, position);
        for (long a = std::lround(std::ceil(first[0])); a <= std::lround(std::floor(last[0])); a++) {
            for (long b = std::lround(std::ceil(first[1])); b <= std::lround(std::floor(last[1])); b++) {
                for (long c = std::lround(std::ceil(first[2])); c <= std::lround(std::floor(last[2])); c++) {
                    const Vec3 cell(static_cast<double>(a), static_cast<double>(b), static_cast<double>(c));
                    images.push_back({position + fromFractional(box, cell), charge});
                }
            }
        }
    }
    return images;
}

/** The sum of charge times `kernel(r)` over all charges closer than `reach`. */
template <class Kernel>
std::vector<double> sumPairs(const Frame& frame, const std::vector<Vec3>& points, double reach, Kernel kernel) {
    const std::vector<Charge> charges = listCharges(frame, points, reach);
    std::vector<double> sums(points.size());
    for (size_t i = 0; i < points.size(); i++) {
        for (const auto& [position, charge] : charges) {
            const Vec3 delta = points[i] - position;
            if (const double r2 = delta.dot(delta); r2 < reach * reach) {
                sums[i] += kernel(charge, std::sqrt(r2));
            }
        }
    }
    return sums;
}

/** g(r): the potential of a unit charge with Gaussian width `sigma`. */
double smearedCoulomb(double r, double sigma) {
    if (sigma == 0) {
        return r < CoincidenceRadius ? 0 : 1 / r;
    }
    return r < 1e-9 ? std::sqrt(2 / Pi) / sigma : std::erf(r / (std::sqrt(2.0) * sigma)) / r;
}

struct Wave {
    std::array<int, 3> index;
    double weight;
    std::complex<double> structureFactor;
};

/** Calls `visit(wave, exp(i k.position))` for each wave. No index exceeds `limit` in size. */
template <class Visit>
void forEachPhase(std::vector<Wave>& waves, int limit, const Vec3& fractions, Visit visit) {
    std::array<std::vector<std::complex<double>>, 3> phases;
    for (int axis = 0; axis < 3; axis++) {
        for (int n = -limit; n <= limit; n++) {
            phases[axis].push_back(std::polar(1.0, 2 * Pi * n * (fractions[axis] - std::floor(fractions[axis]))));
        }
    }
    for (Wave& wave : waves) {
        const auto& [a, b, c] = wave.index;
        visit(wave, phases[0][a + limit] * phases[1][b + limit] * phases[2][c + limit]);
    }
}

/** Adds the periodic potential, with zero mean, of the charges smeared to `width`. */
void addReciprocalSum(const Frame& frame, const BoxVectors& box, double width, const std::vector<Vec3>& points,
                      std::vector<double>& sums) {
    const double kMax = std::sqrt(2.0) * EwaldWidths / width;
    int limit = 0;
    for (const Vec3& edge : box) {
        limit = std::max(limit, static_cast<int>(kMax * std::sqrt(edge.dot(edge)) / (2 * Pi)));
    }
    const BoxVectors normals = reciprocal(box);
    std::vector<Wave> waves;
    for (int a = 0; a <= limit; a++) {
        for (int b = -limit; b <= limit; b++) {
            for (int c = -limit; c <= limit; c++) {
                const Vec3 k = fromFractional(normals, Vec3(a, b, c)) * (2 * Pi);
                if (const double k2 = k.dot(k); k2 > 0 && k2 < kMax * kMax) {
                    const double copies = a == 0 ? 1 : 2;  // k stands for -k too
                    waves.push_back({{a, b, c}, copies * 4 * Pi * std::exp(-k2 * width * width / 2) / k2, 0});
                }
            }
        }
    }
    for (size_t i = 0; i < frame.positions.size(); i++) {
        const double density = frame.charges[i] / volume(box);
        forEachPhase(waves, limit, toFractional(box, frame.positions[i]),
                     [&](Wave& wave, std::complex<double> phase) { wave.structureFactor += density * conj(phase); });
    }
    for (size_t i = 0; i < points.size(); i++) {
        forEachPhase(waves, limit, toFractional(box, points[i]), [&](const Wave& wave, std::complex<double> phase) {
            sums[i] += wave.weight * (wave.structureFactor * phase).real();
        });
    }
}

std::vector<double> ewaldSum(const Frame& frame, const BoxVectors& box, double sigma, const std::vector<Vec3>& points) {
    const double width = std::max(sigma, 0.09 * std::cbrt(volume(box)));
    std::vector<double> sums(points.size());
    if (width > sigma) {
        sums = sumPairs(frame, points, std::sqrt(2.0) * EwaldWidths * width, [&](double charge, double r) {
            return charge * (smearedCoulomb(r, sigma) - smearedCoulomb(r, width));
        });
    }
    addReciprocalSum(frame, box, width, points, sums);
    double meanOfPairSum = 0;
    for (const double charge : frame.charges) {
        meanOfPairSum += charge * 2 * Pi * (width * width - sigma * sigma) / volume(box);
    }
    for (double& sum : sums) {
        sum -= meanOfPairSum;
    }
    return sums;
}

}  // namespace

std::vector<double> exactPotential(const Frame& frame, const Definition& definition, const std::vector<Vec3>& points) {
    const double cutoff = definition.fullRange ? std::numeric_limits<double>::infinity() : definition.cutoff;
    const auto pair = [&](double charge, double r) {
        const double taper = 1 - (r * r / (cutoff * cutoff));
        return charge * smearedCoulomb(r, definition.smearing) * taper * taper;
    };
    std::vector<double> values = definition.fullRange && frame.box
                                     ? ewaldSum(frame, *frame.box, definition.smearing, points)
                                     : sumPairs(frame, points, cutoff, pair);
    const std::vector<bool> excluded = nearCharges(frame, points, definition.exclusionRadius);
    for (size_t i = 0; i < points.size(); i++) {
        values[i] = excluded[i] ? 0 : Coulomb * values[i];
    }
    return values;
}

std::vector<double> sumOverPairs(const Frame& frame, const std::vector<Vec3>& points, double reach,
                                 const std::function<double(double)>& kernel) {
    return sumPairs(frame, points, reach, [&](double charge, double r) { return charge * kernel(r); });
}

std::vector<bool> nearCharges(const Frame& frame, const std::vector<Vec3>& points, double radius) {
    if (radius == 0) {
        return std::vector<bool>(points.size());
    }
    const std::vector<double> counts = sumPairs(frame, points, radius, [](double, double) { return 1; });
    return {counts.begin(), counts.end()};
}

Vec3 toFractional(const BoxVectors& box, const Vec3& position) {
    const BoxVectors normals = reciprocal(box);
    return {position.dot(normals[0]), position.dot(normals[1]), position.dot(normals[2])};
}

Vec3 fromFractional(const BoxVectors& box, const Vec3& fractions) {
    return box[0] * fractions[0] + box[1] * fractions[1] + box[2] * fractions[2];
}

}  // namespace Testing
