#include "Compile.h"
#include "potmap/common/ProbeSource.h"

namespace PotMap {
namespace {

TEST(CudaKernels, ProbePairsCompile) {
    ProbePlan plan;
    expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(true)), "DOUBLE", "-arch=sm_75");
    plan.truncation = {{1, 2, 1}, {2, 3, 2}, 1};
    expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(false)), "MIXED", "-arch=sm_90");
}

TEST(CudaKernels, ProbeMeshCompiles) {
    ProbePlan plan;
    plan.mesh.emplace().order = 6;
    expectSourceCompiles(probeSource(plan, ThreadLayout::ofWarps(false)), "MIXED", "-arch=sm_90");
}

}  // namespace
}  // namespace PotMap
