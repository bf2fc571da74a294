#pragma once

#include <optional>

#include "Backend.h"

namespace PotMap::EP {

struct Sums {
    double x;
    double y;
};

/** One of NPB's problem sizes, with its published results. */
struct ProblemClass {
    const char* name;
    const char* specName;  ///< SPEC ACCEL's workload of this size, or empty.
    int log2Pairs;
    Sums signedSums;
    Sums absoluteSums;
    std::uint64_t gaussianPairs;
    std::optional<Counts> counts;
};

/** Takes either name, in either case. Throws UsageError. */
const ProblemClass& findClass(const char* name);

/** One line for each way in which a tally differs from the published one. None means verified. */
std::vector<std::string> findMismatches(const ProblemClass& problem, bool absoluteSums, const Tally& tally);

}  // namespace PotMap::EP
