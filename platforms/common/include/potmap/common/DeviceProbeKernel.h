#pragma once

#include <memory>
#include <string>
#include <vector>

#include "potmap/common/Device.h"
#include "potmap/internal/ProbeKernel.h"

namespace PotMap {

/** The probes on every GPU platform. The blocks' sums stay on the device, and the series leaves it in batches. */
class DeviceProbeKernel : public ProbeKernel {
public:
    DeviceProbeKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device);
    DeviceProbeKernel(const DeviceProbeKernel&) = delete;
    DeviceProbeKernel& operator=(const DeviceProbeKernel&) = delete;
    ~DeviceProbeKernel() override;

    std::string getBackend() const override { return backend; }
    bool canRun() const override { return device->canRun(); }
    bool usesDoublePrecision() const override { return device->getContext().getUseDoublePrecision(); }
    ProbeCosts getCosts(double tolerance) const override;
    int allocate(const ProbeLayout& layout, bool periodic, double tolerance) override;
    void setPlan(const ProbePlan& plan) override;
    void setCharges(const std::vector<double>& charges) override;
    void addSample(const Sample& sample) override;
    void endBatch() override;
    Batch takeBatch() override;
    void mergeBlocks() override;
    std::vector<double> getBlock(int block) override;
    void setBlock(int block, std::vector<double> sums) override;

private:
    /** Everything that belongs to one average. */
    struct State;

    std::string backend;
    std::unique_ptr<Device> device;
    std::unique_ptr<State> state;
};

}  // namespace PotMap
