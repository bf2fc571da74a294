#pragma once

// The host's view of the mathematics that it shares with the GPU kernels.

#include "potmap/core/portable/dialect.h"

namespace PotMap {
#include "potmap/core/portable/frame.h"
#include "potmap/core/portable/mesh.h"
#include "potmap/core/portable/pair.h"

// This one builds on frame.h.
#include "potmap/core/portable/fit.h"
}  // namespace PotMap
