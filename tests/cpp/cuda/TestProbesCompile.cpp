#include "Compile.h"
#include "potmap/common/ProbeSource.h"

namespace PotMap {
namespace {

void expectCompilesInEachPrecision(const ProbePlan& plan) {
    for (const std::string precision : {"SINGLE", "MIXED", "DOUBLE"})
        expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(precision == "DOUBLE")), precision, Hopper);
    expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(false)), "MIXED", oldest());
}

TEST(CudaKernels, ProbePairsCompile) {
    ProbePlan plan;
    expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(true)), "DOUBLE", oldest());
    plan.truncation = {{1, 2, 1}, {2, 3, 2}, 1};
    expectCompilesInEachPrecision(plan);
}

TEST(CudaKernels, ProbeMeshCompiles) {
    ProbePlan plan;
    plan.mesh.emplace().order = 6;
    expectCompilesInEachPrecision(plan);
}

}  // namespace
}  // namespace PotMap
