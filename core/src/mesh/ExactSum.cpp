#include "potmap/core/mesh/ExactSum.h"

#include <algorithm>

#include "mesh/PointCells.h"
#include "mesh/Transforms.h"
#include "mesh/Waves.h"

namespace PotMap {
namespace {

/** The time of a pair, in units of one source's part in one wave. */
constexpr double PairCost = 14;

double squaredDistance(const Vector3& a, const Vector3& b) {
    const Vector3 d = difference(a, b);
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/** Add strength times f(r^2) for the pairs within reach. Away from a source, f is smooth enough for a table. */
template <class Function>
void addPairs(const Scene& scene, const std::vector<Vector3>& points, double reach, const Function& function,
              std::vector<double>& sums) {
    constexpr int numSteps = 8192;
    constexpr int firstStep = numSteps / 32;
    const double stepsPerArea = numSteps / (reach * reach);
    std::vector<double> table(numSteps + 3);
    for (int i = firstStep; i < numSteps + 3; i++)
        table[i] = function((i - 1) / stepsPerArea);
    const PointCells cells(points, reach);
    scene.forEachIn(cells.region, [&](const Vector3& position, double strength) {
        for (const int point : cells.near(position)) {
            const double r2 = squaredDistance(points[point], position);
            const double steps = r2 * stepsPerArea;
            if (steps >= numSteps)
                continue;
            const int i = static_cast<int>(steps);
            sums[point] += strength * (i < firstStep ? function(r2)
                                                     : interpolateCubic(steps - i, table[i], table[i + 1], table[i + 2],
                                                                        table[i + 3]));
        }
    });
}

void addEwaldSum(const PairKernel& kernel, const Scene& scene, const std::vector<Vector3>& points, double accuracy,
                 std::vector<double>& sums) {
    const double widths = std::sqrt(-2 * std::log(accuracy));
    const auto numSources = static_cast<double>(scene.sources.size());
    const auto numPoints = static_cast<double>(points.size());
    const double width = balanceSplit(kernel, scene.frame, PairCost * numPoints * numSources, numSources + numPoints);
    const PairKernel wide{0, width, kernel.screening};
    const double share = kernel.shareOf(wide);
    if (width > kernel.smearing)
        addPairs(scene, points, widths * width, [&](double r2) { return kernel(r2) - share * wide(r2); }, sums);
    // Without salt, the zero mode cancels the mean of the pairs.
    Waves waves(scene.frame, widths / width, [&](double k) {
        return k == 0 && kernel.screening == 0 ? -kernel.excessOver(wide) : share * transform(wide, k);
    });
    for (const Source& source : scene.sources)
        waves.addSource(source);
    for (std::size_t i = 0; i < points.size(); i++)
        sums[i] += waves.valueAt(points[i]);
}

}  // namespace

std::vector<double> exactSum(const PairKernel& kernel, const Scene& scene, const std::vector<Vector3>& points,
                             double accuracy) {
    std::vector<double> sums(points.size());
    if (scene.sources.empty())
        return sums;
    if (kernel.cutoff > 0) {
        addPairs(scene, points, kernel.cutoff, kernel, sums);
    } else if (scene.periodic) {
        addEwaldSum(kernel, scene, points, accuracy, sums);
    } else {
        // Beyond this many widths a Gaussian charge acts as a point, which is much quicker.
        const double far2 = std::pow(kernel.smearing * (8 + kernel.screening * kernel.smearing), 2);
        const PairKernel point{0, 0, kernel.screening};
        const double farShare = std::exp(std::pow(kernel.screening * kernel.smearing, 2) / 2);
        for (const Source& source : scene.sources)
            for (std::size_t i = 0; i < points.size(); i++) {
                const double r2 = std::min(squaredDistance(points[i], source.position), 1e300);
                sums[i] +=
                    source.charge * (r2 > far2 + COINCIDENT_DISTANCE_SQUARED ? farShare * point(r2) : kernel(r2));
            }
    }
    return sums;
}

}  // namespace PotMap
