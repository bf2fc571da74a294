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

}  // namespace PotMap
