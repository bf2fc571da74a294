#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "openmm/Platform.h"
#include "potmap/CutoffPotentialMap.h"
#include "potmap/core/SamplePlan.h"
#include "potmap/core/average/Sums.h"
#include "potmap/internal/Collector.h"
#include "potmap/internal/Memory.h"

namespace PotMap {

/**
 * What a platform implements: adding samples to sums. It never decides when to sample and computes no means.
 *
 * Every call that takes `sums` gets the same object, until collect(), with one value per channel and grid point. A
 * kernel may add to it at once, or keep its part elsewhere until collect(). A call that throws has added nothing.
 */
class SampleKernel : public SamplingKernel {
public:
    static std::string Name() { return "SamplePotentialMap"; }

    explicit SampleKernel(const OpenMM::Platform& platform) : SamplingKernel(Name(), platform) {}

    /** Allocate for this plan, and forget whatever has not been collected. */
    virtual void configure(const SamplePlan& plan) = 0;

    /** One charge per particle, in e. It follows every configure(). */
    virtual void setCharges(const std::vector<double>& charges) = 0;
    /** One per particle, after each setCharges(), for a plan that has moments. */
    virtual void setMoments(const std::vector<Poles>& /*moments*/) {}

    /**
     * Add the Context's current positions, or count them as skipped if one is not finite.
     *
     * @param report  whether the caller needs the result. If not, the sample may be computed while the run goes on.
     * @return false if `report` is set and the sample was skipped
     */
    virtual bool addSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) = 0;

    /** Whether it wants plans that interpolate with a lower order than they spread with. */
    virtual bool mixesOrders() const { return false; }

    /** The stretch of the box within which all cell meshes now share their convolutions. */
    virtual double boxSlack() const { return 0; }

    /** Return once no other thread of the kernel uses the sums. */
    virtual void leaveSums() noexcept {}

    /** Bring the tally in `sums` up to date. */
    virtual void count(Sums& sums) = 0;

    /** Bring all of `sums` up to date. */
    virtual void collect(Sums& sums) = 0;

    /**
     * As collect(), but the values may be left to the returned function. If there is one, the kernel leaves them alone
     * until the next collection, so that it can run on another thread while samples are added.
     */
    [[nodiscard]] virtual std::function<void()> beginCollection(Sums& sums) {
        collect(sums);
        return {};
    }

    /** Add `count` samples and time them. */
    virtual SampleTimings timeSamples(const SampleGeometry& geometry, int count, double weight, Sums& sums) = 0;
};

/** FFTW's planner is not thread-safe, and every platform library that uses it must take the same lock. */
std::mutex& fftPlannerMutex();

}  // namespace PotMap
