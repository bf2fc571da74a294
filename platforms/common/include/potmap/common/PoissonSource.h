#pragma once

#include <string>

#include "potmap/common/KernelSource.h"

namespace PotMap {

/** The Poisson-Boltzmann solver's one program. Its kernel for an operation is called "step" and that number. */
std::string poissonSource(const ThreadLayout& layout);

/** The size of a work-group that marks the surface. */
inline int surfaceGroupSize(const ThreadLayout& layout) {
    return layout.hasWarpTeams ? 256 : 64;
}

}  // namespace PotMap
