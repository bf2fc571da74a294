#pragma once

#include <future>
#include <memory>
#include <vector>

#include "openmm/internal/ContextImpl.h"
#include "potmap/host/HostSum.h"
#include "potmap/host/PlaneSum.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** A kernel that computes on the host, for a Context of any platform: the source stage, and an accumulator a layer. */
class HostKernel : public SampleKernel {
public:
    HostKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : SampleKernel(platform), context(context) {}

    void configure(const SamplePlan& newPlan) final;
    void setCharges(const std::vector<double>& newCharges) final;
    void setMoments(const std::vector<Poles>& newMoments) final;
    bool addSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) final;
    double boxSlack() const final;
    void leaveSums() noexcept final;
    void count(Sums& /*sums*/) final { awaitSample(); }
    void collect(Sums& sums) final;
    SampleTimings timeSamples(const SampleGeometry& geometry, int count, double weight, Sums& sums) final;

protected:
    virtual std::unique_ptr<HostSum> createSum(const SumPlan& plan, const SumPlan::Layer& layer) = 0;

private:
    /** Add `positions`. */
    void compute(const SampleGeometry& geometry, double weight, Sums& sums);
    /** Wait for a sample that is being computed beside the simulation, and throw what it threw. */
    void awaitSample() const;

    OpenMM::ContextImpl& context;
    SamplePlan plan;
    Crowds crowds;
    std::vector<std::unique_ptr<HostSum>> accumulators;
    std::vector<double> charges;
    std::vector<Poles> moments;
    std::vector<Vector3> positions;
    /** Of the latest sample. */
    SampleTimings timings;
    mutable std::future<void> running;
};

}  // namespace PotMap
