#include "potmap/cuda/CudaReduction.h"

#include <CudaUtilitySources.h>

namespace PotMap {

const char* cudaReductionSource() {
    return CudaUtilitySources::reduction;
}

}  // namespace PotMap
