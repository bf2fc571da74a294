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
    bool canRun() const override;
    bool usesDoublePrecision() const override { return device->getContext().getUseDoublePrecision(); }
    void configure(const SamplePlan& plan) override;
    void setCharges(const std::vector<double>& charges) override;
    bool addSample(const SampleGeometry& geometry, bool report, Sums& sums) override;
    void convolve(Sums& sums) override;
    void count(Sums& sums) override;
    void collect(Sums& sums) override;
    SampleTimings timeSamples(const SampleGeometry& geometry, int count, Sums& sums) override;

private:
    /** Everything that belongs to one plan. */
    struct State;

    void place(const SampleGeometry& geometry);

    std::string backend;
    std::unique_ptr<Device> device;
    /** Shared with a listener that OpenMM owns. */
    std::shared_ptr<bool> reordered;
    std::unique_ptr<State> state;
};

/** The kernel on a GPU platform's first device, which holds the positions also when there are several. */
template <class GpuPlatform, class GpuDevice>
class PlatformKernel : public DeviceKernel {
public:
    PlatformKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : DeviceKernel(platform,
                       std::make_unique<GpuDevice>(
                           *static_cast<typename GpuPlatform::PlatformData*>(context.getPlatformData())->contexts[0])) {
    }
};

}  // namespace PotMap
