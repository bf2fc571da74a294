// Without a GPU, the CUDA kernels can at least be compiled to machine code.

#include "Compile.h"
#include "potmap/common/KernelSource.h"
#include "potmap/common/PoissonSource.h"

namespace PotMap {
namespace {

void expectCompiles(const SumPlan& plan, const std::string& precision, int architecture) {
    expectSourceCompiles(sumSource(plan, ThreadLayout::ofWarps(precision == "DOUBLE")), precision, architecture);
}

TEST(CudaKernels, FitsCompile) {
    SamplePlan plan;
    plan.periodic = true;
    plan.fit.rule.axes = 1;
    expectSourceCompiles(fitSource(plan, ThreadLayout::ofWarps(true)), "DOUBLE", oldest());
    plan.fit.reference.emplace_back();
    expectSourceCompiles(fitSource(plan, ThreadLayout::ofWarps(false)), "MIXED", Hopper);
}

TEST(CudaKernels, DirectCompiles) {
    SumPlan plan;
    expectCompiles(plan, "MIXED", Hopper);
    plan.periodic = true;
    plan.kernel.smearing = 0.1;
    expectCompiles(plan, "DOUBLE", oldest());
}

TEST(CudaKernels, MeshCompiles) {
    SumPlan plan;
    MeshLevel window;
    window.window.emplace();
    plan.kernel.screening = 1;
    plan.mesh = MeshPlan{4, {}, {window, window}, true};
    expectCompiles(plan, "MIXED", Hopper);
    plan.periodic = plan.rotates = true;
    plan.kernel = densityKernel(0.1, 1e-3);
    plan.mesh = MeshPlan{6, {0.5, {0}}, {MeshLevel()}, false};
    expectCompiles(plan, "SINGLE", oldest());
}

TEST(CudaKernels, PoissonCompiles) {
    expectSourceCompiles(poissonSource(ThreadLayout::ofWarps(false)), "MIXED", Hopper);
    expectSourceCompiles(poissonSource(ThreadLayout::ofWarps(true)), "DOUBLE", oldest());
}

TEST(CudaKernels, PlanesCompile) {
    SumPlan plan;
    plan.periodic = true;
    plan.line.emplace();
    expectCompiles(plan, "MIXED", oldest());
}

}  // namespace
}  // namespace PotMap
