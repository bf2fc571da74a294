#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "openmm/Vec3.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/core/Geometry.h"

namespace PotMap {

inline Vector3 toVector3(const OpenMM::Vec3& v) {
    return {v[0], v[1], v[2]};
}

inline OpenMM::Vec3 toVec3(const Vector3& v) {
    return {v[0], v[1], v[2]};
}

inline std::optional<OpenMM::Vec3> optionalVec3(const std::optional<Vector3>& value) {
    return value ? std::optional(toVec3(*value)) : std::nullopt;
}

/** Whether the simulation itself is computed on the host. */
bool runsOnHost(OpenMM::ContextImpl& context);

/** The platform's own array of positions, which spares a copy. Null unless the simulation runs on the host. */
std::vector<OpenMM::Vec3>* hostPositions(OpenMM::ContextImpl& context);

/** Copy the unwrapped positions to the host, and return whether all are finite. */
bool readPositions(OpenMM::ContextImpl& context, std::vector<Vector3>& positions);

Box readBox(OpenMM::ContextImpl& context);

/** Put the virtual sites where their particles say, unless the box has split those of one. */
void placeVirtualSites(OpenMM::ContextImpl& context);

/** The pairs of particles that OpenMM makes its molecules of: bonds, constraints and virtual sites. */
std::vector<std::pair<int, int>> readBonds(OpenMM::ContextImpl& context);

}  // namespace PotMap
