#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace PotMap {

inline constexpr double Pi = 3.14159265358979323846;

using Vector3 = std::array<double, 3>;
using Index3 = std::array<int, 3>;

/** Periodic box vectors a, b and c as rows, in nm. OpenMM's reduced form makes the matrix lower triangular. */
using Box = std::array<Vector3, 3>;

inline double length(const Vector3& v) {
    return std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

inline double dot(const Vector3& a, const Vector3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Vector3 difference(const Vector3& a, const Vector3& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

inline bool isFinite(const Vector3& v) {
    return std::isfinite(v[0]) && std::isfinite(v[1]) && std::isfinite(v[2]);
}

inline double volume(const Box& box) {
    return box[0][0] * box[1][1] * box[2][2];
}

/** An orthogonal lattice of points. Arrays over it are indexed [x][y][z], z fastest. */
struct Grid {
    Vector3 origin{};   ///< the position of point (0, 0, 0), in nm
    Vector3 spacing{};  ///< in nm
    Index3 size{};

    std::size_t numPoints() const { return static_cast<std::size_t>(size[0]) * size[1] * size[2]; }
    std::size_t index(int x, int y, int z) const { return (static_cast<std::size_t>(x) * size[1] + y) * size[2] + z; }
    /** From the origin to a point, in nm. */
    Vector3 offsetOf(int x, int y, int z) const { return {x * spacing[0], y * spacing[1], z * spacing[2]}; }
    /** The distance from the first point to the last along each axis, in nm. */
    Vector3 extent() const {
        return {(size[0] - 1) * spacing[0], (size[1] - 1) * spacing[1], (size[2] - 1) * spacing[2]};
    }
};

/** An axis-aligned region of space, in nm. */
struct Region {
    Vector3 low{};
    Vector3 high{};

    Vector3 extent() const { return difference(high, low); }
    Region padded(double margin) const {
        return {{low[0] - margin, low[1] - margin, low[2] - margin},
                {high[0] + margin, high[1] + margin, high[2] + margin}};
    }
    bool contains(const Vector3& point) const {
        return point[0] >= low[0] && point[0] <= high[0] && point[1] >= low[1] && point[1] <= high[1] &&
               point[2] >= low[2] && point[2] <= high[2];
    }
};

/** The smallest region that holds the chosen positions, of which there is at least one. */
Region boundingRegion(const std::vector<Vector3>& positions, const std::vector<int>& chosen);

Vector3 centroid(const std::vector<Vector3>& positions, const std::vector<int>& chosen);

/** 0, 1, ..., count - 1. */
std::vector<int> allIndices(std::size_t count);

}  // namespace PotMap
