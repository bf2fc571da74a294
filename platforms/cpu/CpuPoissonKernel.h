#pragma once

#include "PoissonLoops.h"
#include "Workers.h"
#include "potmap/host/HostPoissonKernel.h"

namespace PotMap {

/** The host's solver, with vectors and threads. */
class CpuPoissonKernel : public HostPoissonKernel {
public:
    CpuPoissonKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostPoissonKernel(platform, context), loops(choosePoissonLoops()), workers(platform, context) {}

    std::string getBackend() const override { return "CPU"; }
    void configure(const PoissonPlan& newPlan) override;

private:
    void forEach(std::size_t count, const std::function<void(std::size_t)>& task) override;
    void forEachSlab(int count, const std::function<void(int, int)>& task) override {
        workers.forEachSlab(count, task);
    }
    void findExposed(const Poisson::Atom& atom, const std::vector<Poisson::Atom>& others,
                     std::vector<Poisson::Atom>& points) const override;
    void markCube(const Poisson::Cube& cube, const Poisson::Atom& sphere, bool isGap, float* marks) const override;
    double stepPlane(const Poisson::Step& step, int x, float factor) override;

    PoissonLoops loops;
    Workers workers;
    /** For each level. */
    std::vector<std::array<RowTicks, 2>> rowTicks;
    Spiral spiral;
};

}  // namespace PotMap
