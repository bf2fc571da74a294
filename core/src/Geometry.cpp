#include "potmap/core/Geometry.h"

#include <algorithm>
#include <numeric>

namespace PotMap {

Region boundingRegion(const std::vector<Vector3>& positions, const std::vector<int>& chosen) {
    Region region{positions[chosen[0]], positions[chosen[0]]};
    for (const int i : chosen)
        for (int k = 0; k < 3; k++) {
            region.low[k] = std::min(region.low[k], positions[i][k]);
            region.high[k] = std::max(region.high[k], positions[i][k]);
        }
    return region;
}

Vector3 centroid(const std::vector<Vector3>& positions, const std::vector<int>& chosen) {
    Vector3 sum{};
    for (const int i : chosen)
        for (int k = 0; k < 3; k++)
            sum[k] += positions[i][k];
    for (double& component : sum)
        component /= static_cast<double>(chosen.size());
    return sum;
}

std::vector<int> allIndices(std::size_t count) {
    std::vector<int> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
}

}  // namespace PotMap
