// The kernel of OpenMM's CPU platform, which also serves every platform that has none of its own.

#include <algorithm>
#include <optional>
#include <vector>

#include "CpuMesh.h"
#include "CpuProbeKernel.h"
#include "PairSum.h"
#include "RemainderSum.h"
#include "potmap/host/HostKernel.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

/**
 * One sample touches so little of a grid or mesh that fetching them from memory would take most of its time. Mesh is
 * linear in the charges, so samples wait in a batch until there is a source for this many values.
 */
constexpr std::size_t ValuesPerSource = 48;

class CpuKernel : public HostKernel {
public:
    CpuKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostKernel(platform, context), loops(chooseLoops()), workers(platform, context) {}

    std::string getBackend() const override { return "CPU"; }
    bool usesDoublePrecision() const override { return false; }
    void collect(Sums& sums) override { finishBatch(sums.potential.data()); }

private:
    void allocate() override {
        const SamplePlan& plan = getPlan();
        pairs.reset();
        remainder.reset();
        meshes.clear();
        batch = {};
        batchSources = 0;
        if (!plan.mesh || plan.mesh->levels.empty()) {
            pairs.emplace(plan, loops, workers);
            return;
        }
        if (plan.mesh->remainder.radius > 0) {
            remainder.emplace(plan.kernel, plan.mesh->remainder, loops, workers);
            batchSources = plan.geometry.grid.numPoints() / ValuesPerSource;
        }
        for (const MeshLevel& level : plan.mesh->levels) {
            meshes.emplace_back(level, plan.mesh->order, loops, workers);
            batchSources += level.numNodes() / ValuesPerSource;
        }
    }

    /** With a mesh, the grid changes only after a convolution, which ends the batch. */
    void bin(HostSample& sample) override {
        if (pairs)
            return pairs->bin(sample);
        const std::size_t numImages = batch.images.size();
        const std::size_t numInCell = batch.inCell.size();
        try {
            batch.grid = sample.grid;
            batch.images.insert(batch.images.end(), sample.images.begin(), sample.images.end());
            batch.inCell.insert(batch.inCell.end(), sample.inCell.begin(), sample.inCell.end());
            if (isBatchDue())
                binBatch();
        } catch (...) {
            batch.images.resize(numImages);
            batch.inCell.resize(numInCell);
            throw;
        }
    }

    double accumulate(const HostSample& sample, double* potential) override {
        if (pairs) {
            const std::int64_t numPairs = pairs->add(sample.grid, potential);
            return getPlan().mesh ? 0 : static_cast<double>(numPairs);
        }
        if (isBatchDue())
            addBatch(potential);
        if (!sample.strays.empty())
            workers.forEach(sample.grid.size[0], [&](std::size_t x, int /*thread*/) {
                addStrays(sample, getPlan().kernel, static_cast<int>(x), potential);
            });
        return 0;
    }

    std::size_t numWaiting() const { return std::max(batch.images.size(), batch.inCell.size()); }
    bool isBatchDue() const { return numWaiting() >= batchSources || getPlan().convolvesEachSample(); }

    void binBatch() {
        if (remainder)
            remainder->bin(batch);
        for (CpuMesh& mesh : meshes)
            mesh.bin(batch);
    }

    void addBatch(double* potential) {
        if (remainder)
            remainder->add(batch.grid, potential);
        for (CpuMesh& mesh : meshes)
            mesh.spread();
        batch.images.clear();
        batch.inCell.clear();
    }

    void finishBatch(double* potential) {
        if (numWaiting() == 0)
            return;
        binBatch();
        addBatch(potential);
    }

    void convolveMeshes(const HostSample& sample, double* potential) override {
        finishBatch(potential);
        for (CpuMesh& mesh : meshes)
            mesh.convolve(sample, potential);
    }

    std::size_t ownMemory() const override {
        std::size_t bytes = memoryOf(batch.images) + memoryOf(batch.inCell) + (pairs ? pairs->memory() : 0) +
                            (remainder ? remainder->memory() : 0);
        for (const CpuMesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

    Loops loops;
    Workers workers;
    /** Either this, or meshes and perhaps a remainder. */
    std::optional<PairSum> pairs;
    std::optional<RemainderSum> remainder;
    std::vector<CpuMesh> meshes;
    /** The sources of the samples that wait, and how many make a full batch. */
    HostSample batch;
    std::size_t batchSources = 0;
};

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("CPU", PotMap::CpuKernel, PotMap::CpuProbeKernel)
