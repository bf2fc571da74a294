#pragma once

#include <cstdint>
#include <vector>

#include "Loops.h"
#include "SourceBins.h"
#include "Workers.h"

namespace PotMap {

/**
 * The whole cutoff potential, pair by pair. A patch's sum is in single precision, and in an order that does not depend
 * on the threads. The plan, loops and workers must outlive this.
 */
class PairSum {
public:
    PairSum(const SumPlan& plan, const Loops& loops, Workers& workers);

    void bin(const HostSample& sample);
    /** Return the number of pairs evaluated. */
    std::int64_t add(const Grid& grid, double* potential);

    std::size_t memory() const {
        return bins.memory() + memoryOf(closeSources) + closeBins.memory() + memoryOf(patches);
    }

private:
    /** The points of a patch. */
    struct Place {
        Index3 first;
        Index3 size;
        Region region;
    };

    void preparePatch(const Grid& grid, const Place& place, Patch& patch) const;
    std::int64_t addSources(const Place& place, Patch& patch) const;
    void treatClosePairs(const Grid& grid, const Place& place, Patch& patch) const;

    const SumPlan& plan;
    const Loops& loops;
    Workers& workers;
    /** The cutoff, in nm. */
    double range;
    PairFunction function;
    /** The points of a whole patch along each axis. */
    Index3 patchSize{};
    SourceBins bins;
    /** The few sources that all but touch a grid point. */
    std::vector<Source> closeSources;
    SourceBins closeBins;
    /** One for each thread. */
    std::vector<Patch> patches;
};

}  // namespace PotMap
