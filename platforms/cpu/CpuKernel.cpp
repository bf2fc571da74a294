// The kernel of OpenMM's CPU platform, which also serves every platform that has none of its own.

#include <algorithm>
#include <optional>
#include <vector>

#include "CpuMesh.h"
#include "PairSum.h"
#include "potmap/host/HostKernel.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

/**
 * One sample touches so little of a grid or mesh that fetching them from memory would take most of its time. Mesh is
 * linear in the charges, so samples wait in a batch until there is a source for this many values.
 */
constexpr std::size_t ValuesPerSource = 48;

/** A batch's remainder is summed in single precision. */
constexpr int MaxBatchSamples = 32;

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
        meshes.clear();
        if (!plan.mesh || plan.mesh->remainder.radius > 0)
            pairs.emplace(plan, loops, workers);
        if (plan.mesh)
            for (const MeshLevel& level : plan.mesh->levels)
                meshes.emplace_back(level, plan.mesh->order, loops, workers);
        batch = {};
        batchSamples = 0;
        batchSources = pairs ? plan.geometry.grid.numPoints() / ValuesPerSource : 0;
        if (plan.mesh)
            for (const MeshLevel& level : plan.mesh->levels)
                batchSources += level.numNodes() / ValuesPerSource;
    }

    /** With a mesh, the grid changes only after a convolution, which ends the batch. */
    void bin(HostSample& sample) override {
        if (meshes.empty())
            return binAll(sample);
        const std::size_t numImages = batch.images.size();
        const std::size_t numInCell = batch.inCell.size();
        try {
            batch.grid = sample.grid;
            batch.images.insert(batch.images.end(), sample.images.begin(), sample.images.end());
            batch.inCell.insert(batch.inCell.end(), sample.inCell.begin(), sample.inCell.end());
            isBatchDue = std::max(batch.images.size(), batch.inCell.size()) >= batchSources ||
                         batchSamples + 1 == MaxBatchSamples || getPlan().convolvesEachSample();
            if (isBatchDue)
                binAll(batch);
        } catch (...) {
            batch.images.resize(numImages);
            batch.inCell.resize(numInCell);
            throw;
        }
        batchSamples++;
    }

    void binAll(const HostSample& sources) {
        if (pairs)
            pairs->bin(sources);
        for (CpuMesh& mesh : meshes)
            mesh.bin(sources);
    }

    double accumulate(const HostSample& sample, double* potential) override {
        if (meshes.empty()) {
            const std::int64_t numPairs = pairs ? pairs->add(sample.grid, potential) : 0;
            return getPlan().mesh ? 0 : static_cast<double>(numPairs);
        }
        if (isBatchDue)
            addBatch(potential);
        if (!sample.strays.empty())
            workers.forEach(sample.grid.size[0], [&](std::size_t x, int /*thread*/) {
                addStrays(sample, getPlan().kernel, static_cast<int>(x), potential);
            });
        return 0;
    }

    void addBatch(double* potential) {
        if (pairs)
            pairs->add(batch.grid, potential);
        for (CpuMesh& mesh : meshes)
            mesh.spread();
        batch.images.clear();
        batch.inCell.clear();
        batchSamples = 0;
    }

    void finishBatch(double* potential) {
        if (batchSamples == 0)
            return;
        binAll(batch);
        addBatch(potential);
    }

    void convolveMeshes(const HostSample& sample, double* potential) override {
        finishBatch(potential);
        for (CpuMesh& mesh : meshes)
            mesh.convolve(sample, potential);
    }

    std::size_t ownMemory() const override {
        std::size_t bytes = memoryOf(batch.images) + memoryOf(batch.inCell) + (pairs ? pairs->memory() : 0);
        for (const CpuMesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

    Loops loops;
    Workers workers;
    std::optional<PairSum> pairs;
    std::vector<CpuMesh> meshes;
    /** The sources of the samples that wait, and how many make a full batch. */
    HostSample batch;
    std::size_t batchSources = 0;
    int batchSamples = 0;
    bool isBatchDue = false;
};

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY(PotMap::CpuKernel, "CPU")
