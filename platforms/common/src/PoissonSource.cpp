#include "potmap/common/PoissonSource.h"

#include "PoissonText.h"
#include "potmap/core/poisson/PoissonMath.h"

namespace PotMap {

std::string poissonSource(const ThreadLayout& layout) {
    std::string source =
        text(commonSource(layout), defineMacro("STEP_THREADS", layout.groupSize()),
             defineMacro("SURFACE_THREADS", surfaceGroupSize(layout)), KernelText::poissonDialect, KernelText::lattice,
             KernelText::surface, KernelText::multigrid, KernelText::solution, KernelText::poisson);
    for (int operation = 0; operation < NUM_OPERATIONS; operation++)
        source += text("STEP_KERNEL(", operation, ")\n");
    return source;
}

}  // namespace PotMap
