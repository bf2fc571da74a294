#include "BoxMoments.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace PotMap {
namespace {

/** An isotropic barostat needs the first of these stretches alone, and a membrane's the first two. */
constexpr std::array<Vector3, 3> Directions{{{1, 1, 1}, {0, 0, 1}, {0, 1, 0}}};
/** Of all stretches up to some size, these err the most. */
constexpr std::array<Vector3, 4> Corners{{{1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {-1, 1, 1}}};

// In units of the tolerance.
/** The error of second order that the largest stretch may cause. */
constexpr double ErrorShare = 0.3;
/** A smaller stretch is the rounding of a stored box. */
constexpr double NegligibleStretch = 0.003;

constexpr double MaxSlack = 0.02;
/** The stretch over which the curvature is measured. */
constexpr double MeasuredStretch = 0.01;

/** A row of modes times the kernel of a box that is stretched by `amount` times `direction`. */
std::vector<float> applyStretched(const CpuMesh& mesh, CpuMesh::Rows reciprocal, const Vector3& direction,
                                  double amount, int y, int z, const float* modes) {
    for (std::size_t i = 0; i < reciprocal.size(); i++)
        reciprocal[i] /= 1 + amount * direction[i % 3];
    std::vector<float> result(mesh.floatsPerModeRow() + 2 * MaxLanes);
    std::copy_n(modes, mesh.floatsPerModeRow(), result.begin());
    mesh.applyKernel(reciprocal, y, z, result.data());
    return result;
}

}  // namespace

void BoxMoments::setStretch(const Vector3& stretch) {
    const Vector3 factors{stretch[0], stretch[2] - stretch[0], stretch[1] - stretch[0]};
    for (std::size_t i = 0; i < moments.size(); i++) {
        const bool counts = std::abs(factors[i]) > NegligibleStretch * tolerance;
        if (counts && moments[i].values.empty())
            moments[i].values = mesh.makeTarget();
        moments[i].factor = counts ? factors[i] : 0;
    }
}

void BoxMoments::spread() {
    std::vector<SpreadTarget> targets;
    for (Moment& moment : moments)
        if (moment.factor != 0) {
            targets.push_back({moment.values.data(), static_cast<float>(moment.factor)});
            moment.hasCharge = true;
        }
    mesh.spread(std::move(targets));
}

void BoxMoments::convolve(const HostSample& reference, double* potential) {
    if (slack == 0)
        return measure(reference, potential);
    mesh.convolve(reference, potential);
    const CpuMesh::Rows reciprocal = reciprocalRows(level, reference.frame);
    const auto scale = static_cast<float>(1 / slack);
    for (std::size_t i = 0; i < moments.size(); i++) {
        if (!std::exchange(moments[i].hasCharge, false))
            continue;
        mesh.takeCharge(moments[i].values);
        mesh.convolve(reference, potential, [&](int y, int z, float* modes) {
            const auto larger = applyStretched(mesh, reciprocal, Directions[i], slack / 2, y, z, modes);
            const auto smaller = applyStretched(mesh, reciprocal, Directions[i], -slack / 2, y, z, modes);
            for (std::size_t x = 0; x < mesh.floatsPerModeRow(); x++)
                modes[x] = scale * (larger[x] - smaller[x]);
        });
    }
}

void BoxMoments::measure(const HostSample& reference, double* potential) {
    const CpuMesh::Rows reciprocal = reciprocalRows(level, reference.frame);
    // One thread has all rows of one y.
    std::vector<double> signal(level.size[1]);
    std::vector<std::vector<double>> curvatures(Corners.size(), signal);
    mesh.convolve(reference, potential, [&](int y, int z, float* modes) {
        const auto plain = applyStretched(mesh, reciprocal, {}, 0, y, z, modes);
        for (std::size_t i = 0; i < Corners.size(); i++) {
            const auto larger = applyStretched(mesh, reciprocal, Corners[i], MeasuredStretch, y, z, modes);
            const auto smaller = applyStretched(mesh, reciprocal, Corners[i], -MeasuredStretch, y, z, modes);
            for (std::size_t x = 0; x < mesh.floatsPerModeRow(); x++)
                curvatures[i][y] += std::pow((larger[x] + smaller[x]) / 2.0 - plain[x], 2);
        }
        std::copy_n(plain.begin(), mesh.floatsPerModeRow(), modes);
        for (std::size_t x = 0; x < mesh.floatsPerModeRow(); x++)
            signal[y] += std::pow(modes[x], 2);
    });
    const auto norm = [](const std::vector<double>& powers) {
        return std::sqrt(std::accumulate(powers.begin(), powers.end(), 0.0));
    };
    double error = 0;
    for (const std::vector<double>& powers : curvatures)
        error = std::max(error, norm(powers));
    const double allowed = ErrorShare * tolerance * norm(signal);
    if (error > 0)
        slack = std::min(MaxSlack, MeasuredStretch * std::sqrt(allowed / error));
}

std::size_t BoxMoments::memory() const {
    std::size_t bytes = 0;
    for (const Moment& moment : moments)
        bytes += moment.values.memory();
    return bytes;
}

}  // namespace PotMap
