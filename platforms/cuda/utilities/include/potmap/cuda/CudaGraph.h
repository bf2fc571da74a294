#pragma once

#include <functional>

namespace OpenMM {
class CudaContext;
}

namespace PotMap {

/**
 * Records the kernels that `enqueue` launches, without running them. The result gives them all to the current stream.
 *
 * The context must be current here, in each call of the result, and when the result is destroyed.
 */
std::function<void()> recordCudaGraph(OpenMM::CudaContext& context, const std::function<void()>& enqueue);

}  // namespace PotMap
