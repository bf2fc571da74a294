#include "potmap/internal/Errors.h"

#include <algorithm>

#include "potmap/internal/ContextState.h"

namespace PotMap {

Vector3 checkedPoint(const char* setter, const char* name, const OpenMM::Vec3& value) {
    constexpr double farthest = 1e9;
    require(length(toVector3(value)) <= farthest, setter, "the ", name, " must be finite and within ", farthest,
            " nm of (0, 0, 0), but is ", value);
    return toVector3(value);
}

void checkParticles(const char* setter, std::vector<int> indices) {
    require(!indices.empty(), setter, "the list of particles is empty");
    std::sort(indices.begin(), indices.end());
    require(indices[0] >= 0, setter, "particle index ", indices[0], " is out of range: it is negative");
    if (const auto repeated = std::adjacent_find(indices.begin(), indices.end()); repeated != indices.end())
        require(false, setter, "particle ", *repeated, " is listed more than once");
}

}  // namespace PotMap
