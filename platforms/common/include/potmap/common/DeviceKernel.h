#pragma once

#include <memory>
#include <string>
#include <vector>

#include "openmm/internal/ContextImpl.h"
#include "potmap/common/Device.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** The kernel of every GPU platform. Positions and sums stay on the device until the map is read. */
class DeviceKernel : public SampleKernel {
public:
    DeviceKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device);
    DeviceKernel(const DeviceKernel&) = delete;
    DeviceKernel& operator=(const DeviceKernel&) = delete;
    ~DeviceKernel() override;

    std::string getBackend() const override { return backend; }
    bool canRun() const override { return device->canRun(); }
    bool usesDoublePrecision() const override { return device->getContext().getUseDoublePrecision(); }
    void configure(const SamplePlan& plan) override;
    void setCharges(const std::vector<double>& charges) override;
    bool addSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) override;
    bool loadPositions(const double* coordinates) override;
    void count(Sums& sums) override;
    void collect(Sums& sums) override;
    std::function<void()> beginCollection(Sums& sums) override;
    SampleTimings timeSamples(const SampleGeometry& geometry, int count, double weight, Sums& sums) override;

private:
    /** Everything that belongs to one plan. */
    struct State;
    class Turn;

    std::string backend;
    std::unique_ptr<Device> device;
    std::unique_ptr<State> state;
};

}  // namespace PotMap
