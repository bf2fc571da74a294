#include "potmap/common/ProbeSource.h"

#include "KernelText.h"
#include "ProbeText.h"

namespace PotMap {

std::string probeSource(const ProbePlan& plan, const ThreadLayout& layout) {
    const Exact::Truncation& cut = plan.truncation;
    const auto list = [](const int* three) { return text("{", three[0], ", ", three[1], ", ", three[2], "}"); };
    const std::string shared =
        text(commonSource(layout), defineMacro("GROUP_SIZE", probeGroupSize(layout)),
             defineMacro("TRUNCATION", text("{", list(cut.images), ", ", list(cut.waves), ", ", cut.isSkewed, "}")),
             defineMacro("NUM_WAVES", plan.numWaves()), KernelText::frame, KernelText::mesh, KernelText::pair,
             KernelText::erfc, KernelText::probeDialect, KernelText::green, KernelText::probe, KernelText::probes);
    if (!plan.mesh)
        return shared + KernelText::probePairs;
    return text(shared, defineMacro("ORDER", plan.mesh->order), KernelText::pme, KernelText::probeMesh);
}

}  // namespace PotMap
