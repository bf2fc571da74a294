#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace PotMap {

struct CudaDevice {
    int index = 0;  ///< As in the CUDA platform's DeviceIndex property.
    std::string name;
    int computeMajor = 0;
    int computeMinor = 0;
    int multiprocessors = 0;
    std::size_t memoryBytes = 0;
};

/** The devices that this process may use. Needs no context. Throws if the driver cannot start. */
std::vector<CudaDevice> listCudaDevices();

/** One device, for example that of CudaContext::getDeviceIndex(). Needs no context. */
CudaDevice describeCudaDevice(int index);

/** The bytes still free on the device of the current context. */
std::size_t freeCudaMemory();

}  // namespace PotMap
