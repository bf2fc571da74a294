#pragma once

// The host's view of the mathematics that it shares with the GPU kernels.

#include "potmap/core/portable/dialect.h"

namespace PotMap {
#include "potmap/core/portable/frame.h"
#include "potmap/core/portable/hash.h"
#include "potmap/core/portable/mesh.h"
#include "potmap/core/portable/pair.h"

// These build on those above.
#include "potmap/core/portable/fit.h"
#include "potmap/core/portable/line.h"
}  // namespace PotMap
