#pragma once

#include "Loops.h"
#include "SourceBins.h"
#include "Workers.h"

namespace PotMap {

/**
 * The remainder of Mesh. It is too narrow to fill PairSum's tiles, so each source is added to the rows around it, in
 * an order that does not depend on the threads. The loops and workers must outlive this.
 */
class RemainderSum {
public:
    RemainderSum(const PairKernel& kernel, const Remainder& remainder, const Loops& loops, Workers& workers)
        : loops(loops), workers(workers), radius(remainder.radius), function(remainderFunction(kernel, remainder)) {}

    void bin(const HostSample& sample);
    void add(const Grid& grid, double* potential);

    std::size_t memory() const { return bins.memory(); }

private:
    const Loops& loops;
    Workers& workers;
    /** In nm. */
    double radius;
    PairFunction function;
    SourceBins bins;
};

}  // namespace PotMap
