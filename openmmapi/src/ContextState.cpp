#include "potmap/internal/ContextState.h"

#include <algorithm>

namespace PotMap {

bool readPositions(OpenMM::ContextImpl& context, std::vector<Vector3>& positions) {
    std::vector<OpenMM::Vec3> vectors;
    context.getPositions(vectors);
    positions.resize(vectors.size());
    std::transform(vectors.begin(), vectors.end(), positions.begin(), toVector3);
    return std::all_of(positions.begin(), positions.end(), isFinite);
}

Box readBox(OpenMM::ContextImpl& context) {
    std::array<OpenMM::Vec3, 3> vectors;
    context.getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
    return {toVector3(vectors[0]), toVector3(vectors[1]), toVector3(vectors[2])};
}

}  // namespace PotMap
