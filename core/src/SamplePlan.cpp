#include "potmap/core/SamplePlan.h"

#include <algorithm>
#include <limits>

namespace PotMap {

Vector3 findStretch(const Box& from, const Box& to) {
    constexpr double rounding = 5e-7;  // of a box stored in single precision, as lengths and angles
    Vector3 stretch;
    for (int k = 0; k < 3; k++) {
        const double factor = to[k][k] / from[k][k];
        stretch[k] = factor - 1;
        for (int i = k + 1; i < 3; i++)
            if (std::abs(to[i][k] - factor * from[i][k]) > rounding * from[k][k])
                stretch[k] = std::numeric_limits<double>::infinity();
    }
    return stretch;
}

bool isWithin(double slack, const Box& from, const Box& to) {
    if (slack == 0)
        return from == to;
    const Vector3 stretch = findStretch(from, to);
    return std::all_of(stretch.begin(), stretch.end(), [&](double x) { return std::abs(x) <= slack; });
}

std::size_t SumPlan::numSources() const {
    std::size_t count = 0;
    for (const Layer& layer : layers)
        count += layer.particles.size();
    return count;
}

Region SumPlan::reach(const Grid& grid) const {
    const Region points{{}, grid.extent()};
    if (!mesh)
        return points.padded(std::max(kernel.cutoff, exclusionRadius));
    if (!mesh->levels.empty())
        if (const auto& window = mesh->levels.back().window)
            return window->region;
    return points.padded(mesh->remainder.radius);
}

double SumPlan::maxImages(const SampleGeometry& sample) const {
    if (!needsImages())
        return 0;
    if (!periodic)
        return 1;
    // The box is triangular: only c moves an image along z, then only b along y, then only a along x.
    const Vector3 extent = reach(sample.grid).extent();
    double count = 1;
    for (int k = 0; k < 3; k++)
        count *= std::floor((rotates ? length(extent) : extent[k]) / sample.box[k][k] + 1e-6) + 1;
    return count;
}

}  // namespace PotMap
