#include "potmap/common/KernelSource.h"

#include "KernelText.h"
#include "potmap/core/Text.h"

namespace PotMap {

std::string commonSource(const ThreadLayout& layout) {
    return text(layout.hasWarpTeams ? defineMacro("WARP_TEAMS", 1) : "",
                defineMacro("TEAMS_PER_GROUP", layout.teamsPerGroup), KernelText::dialect, KernelText::particles);
}

std::string clearingSource() {
    return KernelText::clearing;
}

std::string kernelSource(const SamplePlan& plan, const ThreadLayout& layout) {
    std::string source = commonSource(layout);
    const auto define = [&](const char* name, const auto& value) { source += defineMacro(name, value); };
    define("FIT_THREADS", layout.groupSize());
    define("PERIODIC", plan.periodic);
    define("ALIGNS", plan.fit.rotates());
    define("CENTERS", plan.fit.centeredAxes != 0);
    define("SMEARED", plan.kernel.smearing > 0);
    source += text(KernelText::frame, KernelText::fit, KernelText::pair, KernelText::sources);
    if (!plan.mesh)
        return source + KernelText::binning + KernelText::direct;
    define("ORDER", plan.mesh->order);
    define("NUM_LEVELS", plan.mesh->levels.size());
    define("CELL_MESH", plan.hasCellMesh());
    define("HAS_STRAYS", plan.mesh->hasStrays);
    return source + KernelText::mesh + KernelText::scatter + KernelText::convolution;
}

}  // namespace PotMap
