#include "potmap/core/mesh/MeshCheck.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "potmap/core/mesh/ExactSum.h"
#include "potmap/core/mesh/MeshPlan.h"
#include "potmap/core/multipoles/MultipoleField.h"

namespace PotMap {
namespace {

/** With this many, the estimate scatters by under a tenth. */
constexpr int NumCheckedPoints = 320;
/** The grid is cut into boxes of this many points a side, about as far as one source's error reaches. */
constexpr int BoxEdge = 4;
/** The share of the tolerance that the exact sum itself may miss by. */
constexpr double ExactShare = 0.03;
/** What counts as close to a source (nm). */
constexpr double CloseBy = 0.3;

struct CheckedPoint {
    Index3 index;
    /** How many of the grid's points it stands for. */
    double weight;
};

std::vector<CheckedPoint> choosePoints(const Scene& scene, const Grid& grid) {
    const int edge = grid.numPoints() <= NumCheckedPoints ? 1 : BoxEdge;
    Grid boxes;
    for (int k = 0; k < 3; k++)
        boxes.size[k] = (grid.size[k] + edge - 1) / edge;
    std::vector<double> power(boxes.numPoints());
    const double margin = *std::max_element(grid.spacing.begin(), grid.spacing.end()) / 2;
    scene.forEachIn(
        Region{{}, grid.extent()}.padded(std::min(margin, CloseBy)), [&](const Vector3& at, double strength) {
            const auto box = [&](int k) {
                return static_cast<int>(std::clamp(at[k] / grid.spacing[k] + 0.5, 0.0, grid.size[k] - 1.0)) / edge;
            };
            power[boxes.index(box(0), box(1), box(2))] += strength * strength;
        });
    const double totalPower = std::accumulate(power.begin(), power.end(), 0.0);

    // Boxes are visited in order, and one is drawn whenever their chances add up to another whole.
    std::vector<CheckedPoint> chosen;
    double due = 0.5;
    for (std::size_t box = 0; box < power.size(); box++) {
        Index3 first;
        Index3 size;
        for (std::size_t k = 3, rest = box; k-- > 0; rest /= boxes.size[k]) {
            first[k] = static_cast<int>(rest % boxes.size[k]) * edge;
            size[k] = std::min(edge, grid.size[k] - first[k]);
        }
        const double count = size[0] * size[1] * size[2];
        const double even = count / static_cast<double>(grid.numPoints());
        const double draws =
            edge == 1 ? 1 : NumCheckedPoints * (even + (totalPower > 0 ? power[box] / totalPower : even)) / 2;
        due += draws;
        while (due >= 1) {
            due--;
            CheckedPoint point{first, count / draws};
            for (int k = 0; k < 3; k++)
                point.index[k] += static_cast<int>(scramble(3 * chosen.size() + k + 1) % size[k]);
            chosen.push_back(point);
        }
    }
    return chosen;
}

/** `sum(points, accuracy)` gives the exact values. */
template <class Sum>
MeshError compare(const PairKernel& kernel, const Scene& scene, const Grid& grid, const std::vector<double>& values,
                  double tolerance, const Sum& sum) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const auto numPoints = static_cast<double>(values.size());
    const double signal = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / numPoints);
    if (!std::isfinite(signal))
        return {infinity, infinity, infinity};
    double strongest = 0;
    for (const Source& source : scene.sources)
        strongest = std::max(strongest, std::abs(source.charge));
    if (strongest == 0)
        return {};
    const double oneSource = strongest / (kernel.isDensity ? 1 : std::max(kernel.smearing, CloseBy));

    const std::vector<CheckedPoint> chosen = choosePoints(scene, grid);
    std::vector<Vector3> points;
    points.reserve(chosen.size());
    for (const auto& [index, weight] : chosen)
        points.push_back({index[0] * grid.spacing[0], index[1] * grid.spacing[1], index[2] * grid.spacing[2]});
    const double accuracy = ExactShare * tolerance * std::min(1.0, 3 * signal / oneSource);
    const std::vector<double> exact = sum(points, std::clamp(accuracy, 1e-13, 1e-4));
    double error2 = 0;
    double exact2 = 0;
    for (std::size_t i = 0; i < chosen.size(); i++) {
        const auto [x, y, z] = chosen[i].index;
        error2 += chosen[i].weight * std::pow(values[grid.index(x, y, z)] - exact[i], 2) / numPoints;
        exact2 += chosen[i].weight * exact[i] * exact[i] / numPoints;
    }
    // The whole map gives a better norm than a few points do, unless it is far off.
    const double error = std::sqrt(error2);
    const double norm = error < signal / 2 ? signal : std::sqrt(exact2);
    return {error == 0 ? 0 : error / std::max(norm, error * 1e-6), error, error / oneSource};
}

}  // namespace

MeshError measureError(const PairKernel& kernel, const Scene& scene, const Grid& grid,
                       const std::vector<double>& values, double tolerance) {
    return compare(kernel, scene, grid, values, tolerance, [&](const std::vector<Vector3>& points, double accuracy) {
        return exactSum(kernel, scene, points, accuracy);
    });
}

MeshError measureError(const PairKernel& kernel, Scene scene, const std::vector<Multipole>& sources, const Grid& grid,
                       const std::vector<double>& values, double tolerance) {
    // Each stands in the scene as the charge that is as strong close by.
    const double distance = std::max(kernel.smearing, CloseBy / 3);
    scene.sources.clear();
    for (const Multipole& source : sources) {
        const auto& [dipole, q] = source.moments;
        const double quadrupolar = std::sqrt(std::inner_product(q.begin(), q.end(), q.begin(), 0.0));
        scene.sources.push_back(
            {source.position, std::abs(source.charge) + (length(dipole) + quadrupolar / distance) / distance});
    }
    return compare(kernel, scene, grid, values, tolerance, [&](const std::vector<Vector3>& points, double accuracy) {
        const PairKernel whole = kernel.isDensity ? densityKernel(kernel.smearing, accuracy) : kernel;
        const MultipoleField field({whole, scene.frame, scene.periodic, accuracy}, sources, points);
        std::vector<double> potentials;
        for (const PointReading& reading : field.sum(0, sources.size()))
            potentials.push_back(reading[0]);
        return potentials;
    });
}

}  // namespace PotMap
