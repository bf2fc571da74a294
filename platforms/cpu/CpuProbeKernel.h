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

    void estimatePairs(const ProbeSample& sample, const double* site, int first, Strip& terms) const override {
        loop(sample, waves.data(), site, first, terms);
    }

    ProbeLoop loop;
    Workers workers;
    std::vector<float> waves;
};

}  // namespace PotMap
