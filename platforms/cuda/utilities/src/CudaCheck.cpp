#include "potmap/cuda/CudaCheck.h"

#include <openmm/OpenMMException.h>

#include <string>

namespace PotMap {

void checkCuda(CUresult result, const char* action) {
    if (result == CUDA_SUCCESS) {
        return;
    }
    const char* name = nullptr;
    const char* description = nullptr;
    std::string reason = "CUDA error " + std::to_string(result);
    if (cuGetErrorName(result, &name) == CUDA_SUCCESS && cuGetErrorString(result, &description) == CUDA_SUCCESS) {
        reason = std::string(description) + " (" + name + ")";
    }
    throw OpenMM::OpenMMException(std::string("Error ") + action + ": " + reason);
}

}  // namespace PotMap
