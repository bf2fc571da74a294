#pragma once

#include <vector>

#include "potmap/core/poisson/PoissonPlan.h"

namespace PotMap {

/** The few operations on a Lattice that the solver is written over. The host and the device each have their own. */
class PoissonBackend {
public:
    /** The entries of the sums that steps add to. */
    static constexpr int NumSums = 512;

    /** Set the clearances and the gaps of portable/surface.h. */
    virtual void markSurface(const PlacedAtoms& atoms) = 0;
    /** Zero the sums, and all of the finest level's arrays but the media. Then spread the atoms' sources. */
    virtual void placeSources(const PlacedAtoms& atoms) = 0;
    /** Do these steps in turn. A device only enqueues them. */
    virtual void run(const std::vector<Poisson::Step>& steps) = 0;
    /** This waits for the steps so far. */
    virtual std::vector<double> readSums() = 0;

protected:
    ~PoissonBackend() = default;
};

/**
 * Solve for these atoms, which leaves the potential where solutionAt() reads it.
 * Throws std::runtime_error if it does not converge.
 *
 * @param tolerance  about the relative L2 error, outside the molecule, that ending the iteration may add
 */
void solvePoisson(PoissonBackend& backend, const PoissonPlan& plan, const PlacedAtoms& atoms, double tolerance);

}  // namespace PotMap
