#pragma once

#include <vector>

#include "ProbeLoops.h"
#include "Workers.h"
#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** The host's kernel with threads, and with the pairs in vectors of single precision. */
class CpuProbeKernel : public HostProbeKernel {
public:
    CpuProbeKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context);

    std::string getBackend() const override { return "CPU"; }
    int allocate(const ProbeLayout& layout, bool periodic, double tolerance) override;
    void setCharges(const std::vector<double>& values) override;

private:
    /** Below this, the pairs are summed in double precision. */
    static constexpr double LeastSingleTolerance = 1e-5;

    const std::vector<OpenMM::Vec3>& readPositions() override {
        return positions != nullptr ? *positions : HostProbeKernel::readPositions();
    }

    void forEach(std::size_t count, const std::function<void(std::size_t)>& task) override {
        workers.forEach(count, [&](std::size_t index, int /*thread*/) { task(index); });
    }

    bool canEstimate(double wanted) const override { return wanted >= LeastSingleTolerance; }

    void prepareEstimates(const ProbeSample& sample) override;

    bool estimatePairs(const ProbeSample& sample, const LocatedProbe& probe, int first, Strip& terms) const override {
        return loop(sample, probe, first, tables, charges.data() + first, terms);
    }

    /** What ImagePolynomial stands for, at each of its nodes, from Ewald's sum. */
    std::vector<double> sumAtNodes(const ProbeSample& sample) const;

    /** The Context's own, unless this kernel stands in on a platform that keeps them on a device. */
    const std::vector<OpenMM::Vec3>* positions = nullptr;
    ProbeLoop loop;
    Workers workers;
    double tolerance = 0;
    bool wantsPolynomial = false;
    GreenTables tables;
    Vector3 sidesOfTables{};
    /** Padded to a whole number of strips. */
    std::vector<float> charges;
};

}  // namespace PotMap
