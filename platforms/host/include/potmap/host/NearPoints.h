#pragma once

#include <algorithm>
#include <cmath>

#include "potmap/core/Geometry.h"

namespace PotMap {

/** The indices from `first` up to, but not including, `end`. */
struct Span {
    int first;
    int end;
};

/** The grid points along one axis that are within `radius` of a coordinate. */
inline Span pointsNear(const Grid& grid, int axis, double coordinate, double radius) {
    const auto clamp = [&](double index) { return static_cast<int>(std::clamp<double>(index, 0, grid.size[axis])); };
    return {clamp(std::ceil((coordinate - radius) / grid.spacing[axis])),
            clamp(std::floor((coordinate + radius) / grid.spacing[axis]) + 1)};
}

/** Call visit(y, z, r^2) for each point of the plane `x` that is closer than `radius` to the position. */
template <class Visit>
void forEachPointNear(const Grid& grid, int x, const Vector3& position, double radius, Visit visit) {
    const double dx = x * grid.spacing[0] - position[0];
    const Span rows = pointsNear(grid, 1, position[1], radius);
    for (int y = rows.first; y < rows.end; y++) {
        const double dy = y * grid.spacing[1] - position[1];
        const double chord2 = radius * radius - dx * dx - dy * dy;
        if (chord2 < 0)
            continue;
        const Span points = pointsNear(grid, 2, position[2], std::sqrt(chord2));
        for (int z = points.first; z < points.end; z++) {
            const double dz = z * grid.spacing[2] - position[2];
            if (const double r2 = dx * dx + dy * dy + dz * dz; r2 < radius * radius)
                visit(y, z, r2);
        }
    }
}

}  // namespace PotMap
