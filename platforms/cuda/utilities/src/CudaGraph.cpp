#include "potmap/cuda/CudaGraph.h"

#include <CudaContext.h>
#include <cuda.h>

#include <exception>
#include <memory>

#include "potmap/cuda/CudaCheck.h"

namespace PotMap {
namespace {

using Graph = std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)>;

/** The default stream cannot be captured, so this uses one of its own. */
Graph capture(OpenMM::CudaContext& context, const std::function<void()>& enqueue) {
    const OpenMM::ComputeQueue former = context.getCurrentQueue();
    context.setCurrentQueue(context.createQueue());
    CUstream stream = context.getCurrentStream();
    std::exception_ptr failure;
    try {
        // In the relaxed mode, other threads' Contexts go on undisturbed.
        checkCuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "starting to record kernels");
        enqueue();
    } catch (...) {
        failure = std::current_exception();
    }
    CUgraph captured = nullptr;
    const CUresult result = cuStreamEndCapture(stream, &captured);
    Graph graph(captured, cuGraphDestroy);
    context.setCurrentQueue(former);
    if (failure)
        std::rethrow_exception(failure);
    checkCuda(result, "recording kernels");
    return graph;
}

}  // namespace

std::function<void()> recordCudaGraph(OpenMM::CudaContext& context, const std::function<void()>& enqueue) {
    CUgraphExec instance = nullptr;
    checkCuda(cuGraphInstantiateWithFlags(&instance, capture(context, enqueue).get(), 0), "preparing recorded kernels");
    return [&context, graph = std::shared_ptr<CUgraphExec_st>(instance, cuGraphExecDestroy)] {
        checkCuda(cuGraphLaunch(graph.get(), context.getCurrentStream()), "launching recorded kernels");
    };
}

}  // namespace PotMap
