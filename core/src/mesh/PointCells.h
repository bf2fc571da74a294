#pragma once

#include <algorithm>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/** The points within a distance of each cell of a coarse lattice. */
class PointCells {
public:
    PointCells(const std::vector<Vector3>& points, double reach)
        : region(boundingRegion(points, allIndices(points.size())).padded(reach)) {
        for (int k = 0; k < 3; k++) {
            lattice.size[k] = static_cast<int>(std::clamp(3 * region.extent()[k] / reach, 1.0, 32.0));
            lattice.spacing[k] = region.extent()[k] / lattice.size[k];
        }
        cells.resize(lattice.numPoints());
        for (std::size_t i = 0; i < points.size(); i++) {
            const Region around = Region{points[i], points[i]}.padded(reach);
            const Index3 low = cellOf(around.low);
            const Index3 high = cellOf(around.high);
            const auto gap2 = [&](int k, int cell) {
                const double offset = points[i][k] - region.low[k] - (cell + 0.5) * lattice.spacing[k];
                return std::pow(std::max(0.0, std::abs(offset) - lattice.spacing[k] / 2), 2);
            };
            for (int x = low[0]; x <= high[0]; x++)
                for (int y = low[1]; y <= high[1]; y++)
                    for (int z = low[2]; z <= high[2]; z++)
                        if (gap2(0, x) + gap2(1, y) + gap2(2, z) <= reach * reach)
                            cells[lattice.index(x, y, z)].push_back(static_cast<int>(i));
        }
    }

    const std::vector<int>& near(const Vector3& position) const {
        const auto [x, y, z] = cellOf(position);
        return cells[lattice.index(x, y, z)];
    }

    const Region region;

private:
    Index3 cellOf(const Vector3& position) const {
        Index3 cell;
        for (int k = 0; k < 3; k++)
            cell[k] = static_cast<int>(
                std::clamp((position[k] - region.low[k]) / lattice.spacing[k], 0.0, lattice.size[k] - 1.0));
        return cell;
    }

    Grid lattice;
    std::vector<std::vector<int>> cells;
};

}  // namespace PotMap
