// Without a GPU, the CUDA kernels can at least be compiled to machine code.

#include "Compile.h"
#include "potmap/common/KernelSource.h"

namespace PotMap {
namespace {

void expectCompiles(const SamplePlan& plan, const std::string& precision, const char* architecture) {
    expectSourceCompiles(kernelSource(plan, ThreadLayout::ofWarps(precision == "DOUBLE")), precision, architecture);
}

TEST(CudaKernels, DirectCompiles) {
    SamplePlan plan;
    expectCompiles(plan, "MIXED", "-arch=sm_90");
    plan.periodic = true;
    plan.kernel.smearing = 0.1;
    plan.fit.centeredAxes = 1;
    expectCompiles(plan, "DOUBLE", "-arch=sm_75");
}

TEST(CudaKernels, MeshCompiles) {
    SamplePlan plan;
    MeshLevel window;
    window.window.emplace();
    plan.mesh = MeshPlan{4, {}, {window, window}, true};
    expectCompiles(plan, "MIXED", "-arch=sm_90");
    plan.periodic = true;
    plan.kernel.smearing = 0.1;
    plan.fit.parents = {-1};
    plan.mesh = MeshPlan{6, {}, {MeshLevel()}, false};
    expectCompiles(plan, "SINGLE", "-arch=sm_75");
}

}  // namespace
}  // namespace PotMap
