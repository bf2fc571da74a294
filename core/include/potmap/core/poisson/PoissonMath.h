#pragma once

// The host's view of the Poisson-Boltzmann solver's mathematics, which it shares with the GPU kernels.

#include <algorithm>

#include "potmap/core/Portable.h"

namespace PotMap::Poisson {

using std::copysign, std::log;

// On a device these are atomic.
inline void lowerShared(float* address, float value) {
    *address = std::min(*address, value);
}

inline void addFloat(float* address, float value) {
    *address += value;
}

// clang-format off
#include "potmap/core/portable/lattice.h"
#include "potmap/core/portable/surface.h"
#include "potmap/core/portable/multigrid.h"
#include "potmap/core/portable/solution.h"
// clang-format on

}  // namespace PotMap::Poisson
