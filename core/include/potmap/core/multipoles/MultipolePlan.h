#pragma once

// Plans for sources with dipoles and quadrupoles, which are spread with the derivatives of the splines.

#include "potmap/core/mesh/LinePlan.h"
#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/** For the full range or a density. Throws std::invalid_argument if there is no plan. */
MeshPlan planMultipoleMesh(MeshRequest request);

/** Likewise. The kernel's smearing is at least NarrowestLineCharge. */
LinePlan planMultipoleLine(const PairKernel& kernel, double tolerance, int axis, const Box& box);

}  // namespace PotMap
