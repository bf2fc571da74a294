#include "CpuPoissonKernel.h"

namespace PotMap {

void CpuPoissonKernel::configure(const PoissonPlan& newPlan) {
    HostPoissonKernel::configure(newPlan);
    rowTicks.clear();
    for (const Poisson::Level& level : plan->levels) {
        const std::vector<float> zeros(level.rowLength);
        auto& halves = rowTicks.emplace_back();
        halves.fill({zeros, zeros, zeros});
        for (int z = 0; z < level.size[2]; z++) {
            const Poisson::Tick& tick = plan->ticks[level.firstTick[2] + z];
            halves[z % 2].widths[z / 2] = tick.width;
            halves[z % 2].toPrevious[z / 2] = tick.toPrevious;
            halves[z % 2].toNext[z / 2] = tick.toNext;
        }
    }
    spiral = {};
    for (std::size_t i = 0; i < plan->turns.size(); i++)
        (i % 2 == 0 ? spiral.cosines : spiral.sines).push_back(plan->turns[i]);
}

void CpuPoissonKernel::forEach(std::size_t count, const std::function<void(std::size_t)>& task) {
    workers.forEach(count, [&](std::size_t index, int /*thread*/) { task(index); });
}

void CpuPoissonKernel::findExposed(const Poisson::Atom& atom, const std::vector<Poisson::Atom>& others,
                                   std::vector<Poisson::Atom>& points) const {
    loops.findExposed(plan->core, spiral, atom, others, points);
}

void CpuPoissonKernel::markCube(const Poisson::Cube& cube, const Poisson::Atom& sphere, bool isGap,
                                float* marks) const {
    loops.markCube(plan->core, plan->levels[0], cube, sphere, isGap, marks);
}

double CpuPoissonKernel::stepPlane(const Poisson::Step& step, int x, float factor) {
    if (step.operation == COARSEN_MEDIA)
        return HostPoissonKernel::stepPlane(step, x, factor);
    return loops.stepPlane({lattice, plan->levelsOf(step), rowTicks[step.level], step, x, factor}, plan->core);
}

}  // namespace PotMap
