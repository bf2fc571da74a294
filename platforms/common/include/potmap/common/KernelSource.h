#pragma once

#include <string>

#include "potmap/core/SamplePlan.h"
#include "potmap/core/Text.h"

namespace PotMap {

/** How a device's threads are grouped. */
struct ThreadLayout {
    static constexpr int TeamSize = 32;

    /** Whether a team is a CUDA warp. Otherwise it is a whole work-group. */
    bool hasWarpTeams = false;
    int teamsPerGroup = 1;

    /** The teams' queues must fit into a block's 48 kB of shared memory. */
    static ThreadLayout ofWarps(bool doublePrecision) { return {true, doublePrecision ? 4 : 8}; }

    /** The size of a work-group in kernels that have no teams. */
    int groupSize() const { return hasWarpTeams ? 256 : 64; }
};

/** A line that defines a macro. */
template <class Value>
std::string defineMacro(const char* name, const Value& value) {
    return text("#define ", name, " ", value, "\n");
}

/** What every program that reads positions starts with: kernels/dialect.cc and kernels/particles.cc. */
std::string commonSource(const ThreadLayout& layout);

std::string clearingSource();

// The map's programs, in OpenMM's Common Compute dialect. Sizes are arguments, so most plans share them.
std::string fitSource(const SamplePlan& plan, const ThreadLayout& layout);
std::string sumSource(const SumPlan& plan, const ThreadLayout& layout);

}  // namespace PotMap
