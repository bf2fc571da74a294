#include "potmap/cuda/CudaDevices.h"

#include <array>

#include "potmap/cuda/CudaCheck.h"

namespace PotMap {
namespace {

void startDriver() {
    checkCuda(cuInit(0), "starting the CUDA driver");
}

int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    checkCuda(cuDeviceGetAttribute(&value, which, device), "reading a property of a CUDA device");
    return value;
}

}  // namespace

std::vector<CudaDevice> listCudaDevices() {
    startDriver();
    int count = 0;
    checkCuda(cuDeviceGetCount(&count), "counting the CUDA devices");
    std::vector<CudaDevice> devices;
    devices.reserve(count);
    for (int index = 0; index < count; index++) {
        devices.push_back(describeCudaDevice(index));
    }
    return devices;
}

CudaDevice describeCudaDevice(int index) {
    startDriver();
    CUdevice handle = 0;
    checkCuda(cuDeviceGet(&handle, index), "finding a CUDA device");
    std::array<char, 256> name{};
    checkCuda(cuDeviceGetName(name.data(), name.size() - 1, handle), "reading the name of a CUDA device");

    CudaDevice device;
    device.index = index;
    device.name = name.data();
    device.computeMajor = attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    device.computeMinor = attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device.multiprocessors = attribute(handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    checkCuda(cuDeviceTotalMem(&device.memoryBytes, handle), "reading the memory size of a CUDA device");
    return device;
}

std::size_t freeCudaMemory() {
    std::size_t available = 0;
    std::size_t total = 0;
    checkCuda(cuMemGetInfo(&available, &total), "reading the free memory of a CUDA device");
    return available;
}

}  // namespace PotMap
