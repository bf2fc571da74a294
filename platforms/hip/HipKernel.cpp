// The common kernels on OpenMM's HIP platform. This compiles, but has never run on AMD hardware.

#include <string>

#include "HipContext.h"
#include "potmap/common/DeviceKernel.h"
#include "potmap/common/DevicePoissonKernel.h"
#include "potmap/common/DeviceProbeKernel.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

class HipDevice : public Device {
public:
    /** The portable thread layout, since a wavefront can have 32 or 64 threads. */
    explicit HipDevice(OpenMM::HipContext& context) : Device(context, ThreadLayout()) {}

    double freeMemory() const override {
        std::size_t available = 0;
        std::size_t total = 0;
        if (const hipError_t result = hipMemGetInfo(&available, &total); result != hipSuccess)
            throw OpenMM::OpenMMException(std::string("hipMemGetInfo failed: ") + hipGetErrorString(result));
        return static_cast<double>(available);
    }
};

using HipKernel = OnFirstDevice<DeviceKernel, OpenMM::HipPlatform, HipDevice>;
using HipPoissonKernel = OnFirstDevice<DevicePoissonKernel, OpenMM::HipPlatform, HipDevice>;
using HipProbeKernel = OnFirstDevice<DeviceProbeKernel, OpenMM::HipPlatform, HipDevice>;

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("HIP", PotMap::HipKernel, PotMap::HipProbeKernel, PotMap::HipPoissonKernel)
