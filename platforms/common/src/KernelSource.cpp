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

namespace {

std::string mapSource(bool periodic, const ThreadLayout& layout) {
    return text(commonSource(layout), defineMacro("PERIODIC", periodic), KernelText::frame, KernelText::hash,
                KernelText::sources);
}

}  // namespace

std::string fitSource(const SamplePlan& plan, const ThreadLayout& layout) {
    return text(mapSource(plan.periodic, layout), defineMacro("FIT_THREADS", layout.groupSize()),
                defineMacro("ALIGNS", plan.fit.rotates()), defineMacro("CENTERS", plan.fit.rule.axes != 0),
                KernelText::fit, KernelText::fitting);
}

std::string sumSource(const SumPlan& plan, const ThreadLayout& layout) {
    std::string source = mapSource(plan.periodic, layout) + KernelText::pair;
    const auto define = [&](const char* name, const auto& value) { source += defineMacro(name, value); };
    const bool hasStrays = plan.mesh && plan.mesh->hasStrays;
    define("CELL_MESH", plan.hasCellMesh());
    define("HAS_STRAYS", hasStrays);
    define("LAYERED", plan.layers.size() > 1);
    if (plan.line)
        return text(source, KernelText::mesh, KernelText::line, KernelText::listing, KernelText::planes);
    define("SMEARED", plan.kernel.smearing > 0);
    if (!plan.mesh)
        return text(source, KernelText::binning, KernelText::direct);
    define("ORDER", plan.mesh->order);
    define("NUM_LEVELS", plan.mesh->levels.size());
    define("HAS_REMAINDER", plan.mesh->remainder.radius > 0);
    define("CELL_TURNS", plan.convolvesEachSample());
    // What is left out spares registers: up to 40 let all the groups that OpenMM launches run at once.
    // Each of these is set only where it changes the code, so that more plans share a program.
    define("IS_DENSITY", plan.kernel.isDensity && plan.mesh->remainder.radius > 0);
    define("IS_SCREENED", (hasStrays || plan.kernel.smearing == 0) && plan.kernel.screening > 0);
    return text(source, KernelText::mesh, KernelText::listing, KernelText::scatter, KernelText::draining,
                KernelText::convolution);
}

}  // namespace PotMap
