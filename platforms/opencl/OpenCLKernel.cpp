#include "OpenCLContext.h"
#include "potmap/common/DeviceKernel.h"
#include "potmap/common/DevicePoissonKernel.h"
#include "potmap/common/DeviceProbeKernel.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

class OpenCLDevice : public Device {
public:
    /** OpenCL does not say how much memory is free, so the total stands for it. */
    explicit OpenCLDevice(OpenMM::OpenCLContext& context)
        : Device(context, ThreadLayout()),
          totalMemory(static_cast<double>(context.getDevice().getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())) {}

    double freeMemory() const override { return totalMemory; }

private:
    double totalMemory;
};

using OpenCLKernel = OnFirstDevice<DeviceKernel, OpenMM::OpenCLPlatform, OpenCLDevice>;
using OpenCLPoissonKernel = OnFirstDevice<DevicePoissonKernel, OpenMM::OpenCLPlatform, OpenCLDevice>;
using OpenCLProbeKernel = OnFirstDevice<DeviceProbeKernel, OpenMM::OpenCLPlatform, OpenCLDevice>;

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("OpenCL", PotMap::OpenCLKernel, PotMap::OpenCLProbeKernel, PotMap::OpenCLPoissonKernel)
