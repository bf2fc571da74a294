#include "CudaContext.h"
#include "potmap/common/DeviceKernel.h"
#include "potmap/common/DevicePoissonKernel.h"
#include "potmap/common/DeviceProbeKernel.h"
#include "potmap/cuda/CudaCheck.h"
#include "potmap/cuda/CudaDevices.h"
#include "potmap/cuda/CudaGraph.h"
#include "potmap/cuda/CudaTimer.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

class WarpDevice : public Device {
public:
    explicit WarpDevice(OpenMM::CudaContext& context)
        : Device(context, ThreadLayout::ofWarps(context.getUseDoublePrecision())),
          cuda(context),
          numProcessors(describeCudaDevice(context.getDeviceIndex()).multiprocessors) {}

    double freeMemory() const override { return static_cast<double>(freeCudaMemory()); }

    bool overlapsQueues() const override { return true; }
    int groupsBesideSimulation() const override { return numProcessors; }

    std::function<void()> record(const std::function<void()>& enqueue) override {
        return recordCudaGraph(cuda, enqueue);
    }

    double time(const std::function<void()>& enqueue) override {
        CudaTimer timer(cuda);
        timer.start();
        enqueue();
        timer.stop();
        return timer.seconds();
    }

    std::shared_ptr<void> allocateOnHost(std::size_t bytes) override {
        void* memory = nullptr;
        checkCuda(cuMemHostAlloc(&memory, bytes, 0), "allocating page-locked memory");
        return {memory, cuMemFreeHost};
    }

private:
    OpenMM::CudaContext& cuda;
    int numProcessors;
};

using CudaKernel = OnFirstDevice<DeviceKernel, OpenMM::CudaPlatform, WarpDevice>;
using CudaPoissonKernel = OnFirstDevice<DevicePoissonKernel, OpenMM::CudaPlatform, WarpDevice>;
using CudaProbeKernel = OnFirstDevice<DeviceProbeKernel, OpenMM::CudaPlatform, WarpDevice>;

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("CUDA", PotMap::CudaKernel, PotMap::CudaProbeKernel, PotMap::CudaPoissonKernel)
