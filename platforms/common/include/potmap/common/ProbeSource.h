#pragma once

#include <string>

#include "potmap/common/KernelSource.h"
#include "potmap/core/probes/ProbePlan.h"

namespace PotMap {

/** The probes' program for a plan. Only the truncation of the pairs' sum or the order of the splines is built in. */
std::string probeSource(const ProbePlan& plan, const ThreadLayout& layout);

/** The size of a work-group in that program. */
inline int probeGroupSize(const ThreadLayout& layout) {
    return layout.hasWarpTeams ? 128 : 64;
}

}  // namespace PotMap
