#pragma once

#include <vector>

#include "ProbeLoops.h"
#include "Workers.h"
#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** The host's kernel with threads, and with the pairs in vectors of single precision. */
class CpuProbeKernel : public HostProbeKernel {
public:
    CpuProbeKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostProbeKernel(platform, context), loop(chooseProbeLoop()), workers(platform, context) {}

    std::string getBackend() const override { return "CPU"; }

    void setCharges(const std::vector<double>& values) override {
        HostProbeKernel::setCharges(values);
        charges.assign(values.begin(), values.end());
        charges.resize(values.size() + StripLength);
    }

private:
    /** Below this, the pairs are summed in double precision. */
    static constexpr double LeastSingleTolerance = 1e-5;

    void forEach(std::size_t count, const std::function<void(std::size_t)>& task) override {
        workers.forEach(count, [&](std::size_t index, int /*thread*/) { task(index); });
    }

    bool canEstimate(double tolerance) const override { return tolerance >= LeastSingleTolerance; }

    void prepareEstimates(const ProbeSample& sample) override {
        waves.assign(sample.waves.begin(), sample.waves.end());
    }

    bool estimatePairs(const ProbeSample& sample, const LocatedProbe& probe, int first, Strip& terms) const override {
        return loop(sample, probe, first, waves.data(), charges.data(), terms);
    }

    ProbeLoop loop;
    Workers workers;
    std::vector<float> waves, charges;
};

}  // namespace PotMap
