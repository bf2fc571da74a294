#pragma once

#include "potmap/core/mesh/LinePlan.h"
#include "potmap/host/RealFft.h"

namespace PotMap {

/** Turns the rows that addToLine() fills into plane means, for every platform. The plan must outlive this. */
class LineSolver {
public:
    explicit LineSolver(const LinePlan& plan) : plan(plan), fft({1, 1, plan.numNodes}) {}

    /** Add the means that a row gives in this geometry to `values`. */
    void solve(const SampleGeometry& geometry, const double* row, double* values);

    std::size_t memory() const { return fft.memory(); }

private:
    const LinePlan& plan;
    RealFft fft;
};

}  // namespace PotMap
