#pragma once

#include <string>
#include <vector>

#include "potmap/core/poisson/Solver.h"
#include "potmap/internal/Collector.h"

namespace PotMap {

/**
 * What a platform implements to solve the Poisson-Boltzmann equation for one channel: the solver's operations, and a
 * sum of solutions. The lattices and that sum stay where the kernel computes.
 */
class PoissonKernel : public SamplingKernel, public PoissonBackend {
public:
    static std::string Name() { return "SolvePoissonBoltzmann"; }

    explicit PoissonKernel(const OpenMM::Platform& platform) : SamplingKernel(Name(), platform) {}

    bool usesDoublePrecision() const final { return false; }

    /** Name the particles whose positions are needed. With an open boundary, those are unwrapped. */
    virtual void choose(const std::vector<int>& particles, bool periodic) = 0;
    /** Set at least these in a list for all particles. Returns whether every position of the System is finite. */
    virtual bool readPositions(const Box& box, std::vector<Vector3>& positions) = 0;

    /** Allocate the lattices, in the place of any others. The plan stays valid, and the sum is kept. */
    virtual void configure(const PoissonPlan& plan) = 0;

    /** Add the latest solution, times a weight, to `sums`: at once, or by the next collect(). */
    virtual void addSolution(double weight, std::vector<double>& sums) = 0;
    virtual void collect(std::vector<double>& /*sums*/) {}
};

}  // namespace PotMap
