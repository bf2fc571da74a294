// The kernel of OpenMM's CPU platform, which also serves every platform that has none of its own.

#include <optional>
#include <vector>

#include "CpuMesh.h"
#include "PairSum.h"
#include "potmap/host/HostKernel.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

class CpuKernel : public HostKernel {
public:
    CpuKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostKernel(platform, context), loops(chooseLoops()), workers(platform, context) {}

    std::string getBackend() const override { return "CPU"; }
    bool usesDoublePrecision() const override { return false; }

private:
    void allocate() override {
        const SamplePlan& plan = getPlan();
        pairs.reset();
        meshes.clear();
        if (!plan.mesh || plan.mesh->remainder.radius > 0)
            pairs.emplace(plan, loops, workers);
        if (plan.mesh)
            for (const MeshLevel& level : plan.mesh->levels)
                meshes.emplace_back(level, plan.mesh->order, loops, workers);
    }

    void bin(HostSample& sample) override {
        if (pairs)
            pairs->bin(sample);
        for (CpuMesh& mesh : meshes)
            mesh.bin(sample);
    }

    double accumulate(const HostSample& sample, double* potential) override {
        const std::int64_t numPairs = pairs ? pairs->add(sample.grid, potential) : 0;
        for (CpuMesh& mesh : meshes)
            mesh.spread();
        if (!sample.strays.empty())
            workers.forEach(sample.grid.size[0], [&](std::size_t x, int /*thread*/) {
                addStrays(sample, getPlan().kernel, static_cast<int>(x), potential);
            });
        return getPlan().mesh ? 0 : static_cast<double>(numPairs);
    }

    void convolveMeshes(const HostSample& sample, double* potential) override {
        for (CpuMesh& mesh : meshes)
            mesh.convolve(sample, potential);
    }

    std::size_t ownMemory() const override {
        std::size_t bytes = pairs ? pairs->memory() : 0;
        for (const CpuMesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

    Loops loops;
    Workers workers;
    std::optional<PairSum> pairs;
    std::vector<CpuMesh> meshes;
};

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY(PotMap::CpuKernel, "CPU")
